"""The commands keep every field of a page that they do not change, and put regions on the right picture."""

import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import quadnms
from quadnms import Page, io
from quadnms._cli import main
from tests.layout.pages import paragraph, upright
from tests.page.samples import invoice
from tests.same import VALUES, assert_same
from tools.samples import DATA

RIM = np.exp(-1j * np.linspace(0, np.pi, 7))
ARC = np.append(100 * RIM, 80 * RIM[::-1])[:, None].view(np.float64)


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def through(page, command):
    io.write("in.json", page)
    name, *flags = command.split()
    assert main([name, "in.json", "-o", "out.json", *flags]) == 0
    return io.read_page("out.json")


@pytest.mark.parametrize("command", ["convert", "run", "run --method nms", "run --method greedy --by-class"])
def test_every_field_is_kept(command):
    assert_same(through(invoice(), command), invoice())


def test_a_region_has_the_fields_of_its_best_candidate():
    quads = upright((0, 0, 40, 10), (2, 0, 42, 10), (0, 0, 40, 10))
    page = Page(quads, scores=[0.25, 0.75, 0.5], classes=list("aab"), text_scores=[0.125, 0.25, 0.5])
    found = through(page, "run --by-class")
    assert (found.classes, found.text_scores.tolist(), found.boxes[0, 0]) == (["a", "b"], [0.25, 0.5], 1.5)


@pytest.mark.parametrize("method", ["union_find", "nms"])
def test_polygons_overlap_as_polygons(method, capsys):
    page = Page(
        [ARC, 0.78 * ARC, ARC + 1], scores=[0.9, 0.8, 0.7], texts=["outer", "inner", "copy"], name="a"
    )
    assert_same(through(page, f"run --method {method}"), page[:2])
    assert main(["compare", "in.json"]) == 1 and "never merged" in capsys.readouterr().err


def test_convert_orders_polygons_as_arrange_does():
    page = Page([ARC * scale + 200 for scale in (0.6, 1, 0.78)], texts=list("cab"), name="a")
    assert_same(through(page, "convert --reading-order words"), quadnms.arrange(page), VALUES)
    assert through(page, "convert --reading-order lines").line_ids is None


@pytest.mark.parametrize("command", ["convert", "run"])
@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ("", {}),
        ("--no-columns", {"columns": False}),
        ("--angle 180", {"angle": 180}),
        ("--right-to-left", {"right_to_left": True}),
    ],
)
def test_the_options_of_arrange(command, flags, options):
    quads = np.concatenate([paragraph(left, left + 200, 0, 9) for left in (0, 230)])
    page = Page(quads, scores=np.ones(len(quads)), texts=map(str, range(len(quads))))
    assert (
        through(page, f"{command} --reading-order words {flags}").text
        == quadnms.arrange(page, **options).text
    )
    assert not flags or main([command, "in.json", "-o", "other.json", *flags.split()]) == 2


@pytest.mark.parametrize("command", ["convert", "run"])
def test_regions_are_found_by_the_images_name(command, capsys):
    quads, around = paragraph(0, 200, 0, 4), upright((-5, -5, 205, 60))
    io.write("layout.json", [Page(around, classes=[kind], name=f"{kind}.png") for kind in ("title", "list")])
    flags = "--reading-order words --regions layout.json"
    page = Page(quads, scores=np.ones(len(quads)), name="list.jpg")
    assert through(page, f"{command} {flags}").blocks.kinds == ["list"]
    assert main([command, "in.json", "-o", "layout.json", *flags.split()]) == 2
    io.write("in.json", Page(page, name="other.jpg"))
    assert main([command, "in.json", "-o", "other.json", *flags.split()]) == 1
    assert "no page for the image 'other.jpg'" in capsys.readouterr().err


@pytest.mark.parametrize("name", ["out.xml", "out.hocr"])
def test_hebrew_keeps_its_order_and_loses_nothing(name):
    io.write(
        "in.json", Page(upright((0, 0, 40, 10), (50, 0, 90, 10)), texts=["עולם", "שלום"], image_size=(99, 99))
    )
    assert main(["convert", "in.json", "-o", name, "--reading-order", "words", "--strict"]) == 0
    text = Path(name).read_text("utf-8")
    assert text.index("שלום") < text.index("עולם") and ('dir="rtl"' in text or "right-to-left" in text)


def test_strict_names_the_fields_that_a_format_lacks(capsys):
    io.write("in.json", invoice().turned(2))
    assert main(["convert", "in.json", "-o", "out.txt", "--strict"]) == 1
    said = capsys.readouterr().err
    for words in (
        "recogniser's scores",
        "kinds of blocks",
        "cells",
        "way up",
        "from the right",
        "resolution",
    ):
        assert words in said


def save_maps(kind):
    """Of an input 192 wide and 96 high."""
    if kind == "east":
        score = np.zeros((24, 48), np.float32)
        score[12, 30] = 1
        np.savez("page.npz", score=score, geometry=np.broadcast_to([8.0, 20, 8, 20, 0], (24, 48, 5)))
    elif kind == "craft":
        region = np.pad(np.ones((8, 20), np.float32), ((20, 20), (50, 26)))
        np.savez("page.npz", region=region, affinity=0 * region)
    else:
        np.savez("page.npz", prob=np.pad(np.ones((16, 40), np.float32), ((40, 40), (100, 52))))


def run_maps(*flags):
    assert main(["run", "page.npz", "-o", "out.json", *flags]) == 0
    return io.read_page("out.json")


@pytest.mark.parametrize("kind", ["east", "craft", "db"])
def test_regions_of_maps_go_to_the_pictures_pixels(kind, capsys):
    save_maps(kind)
    Path("pictures").mkdir()
    Image.new("L", (576, 288)).save("pictures/page.png")
    boxes = run_maps().boxes
    for flags in (
        ["--image-size", "576x288"],
        ["--images", "pictures"],
        ["--image", "pictures/page.png", "--draw", "a.png"],
    ):
        page = run_maps(*flags)
        assert len(boxes) == 1 and page.image_size == (288, 576)
        np.testing.assert_allclose(page.boxes, 3 * boxes, rtol=1e-6)
    assert_same(run_maps("--image-size", "165x96").boxes, boxes)  # it was padded
    stretch = (190 / 192, 1) * 2 if kind == "db" else 1
    np.testing.assert_allclose(run_maps("--image-size", "190x96").boxes, boxes * stretch, rtol=1e-6)
    assert main(["run", "page.npz", "--image-size", "500x500"]) == 1
    assert "the image is 500 x 500, and the maps are of an input of 192 x 96" in capsys.readouterr().err


def test_labels_name_the_picture():
    save_maps("db")
    Path("pictures").mkdir()
    Image.new("L", (192, 96)).save("pictures/page.png")
    assert run_maps("--images", "pictures").name == "page.png"
    assert main(["run", "page.npz", "-o", "labels/", "--format", "labelme", "--images", "pictures"]) == 0
    assert json.loads(Path("labels/page.json").read_text())["imagePath"] == "../pictures/page.png"


def test_a_maps_own_image_size_holds():
    Path("page.npz").symlink_to(DATA / "db/page_skewed.npz")
    assert_same(run_maps("--image-size", "50x70"), run_maps())
