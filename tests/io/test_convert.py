"""`quadnms convert`."""

import dataclasses
from pathlib import Path

import pytest
from PIL import Image

from quadnms import io
from quadnms._cli import main
from tests.io.samples import CLASSES, CURVED, QUAD, QUADS, WORDS, content


@pytest.fixture
def convert(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    return lambda command: (main(["convert", *command.split()]), capsys.readouterr().err)


def files(folder):
    return sorted(path.relative_to(folder).as_posix() for path in Path(folder).rglob("*") if path.is_file())


def test_a_chain_of_formats_loses_nothing(convert):
    io.write("a.json", CURVED)
    for source, target, format in (("a", "b", "coco"), ("b", "c", "labelme"), ("c", "d", "json")):
        said = f"read 4 regions on 1 page, and wrote 1 file as {format}\n"
        assert convert(f"{source}.json -o {target}.json --format {format} --strict") == (0, said)
    assert Path("d.json").read_text("utf-8") == Path("a.json").read_text("utf-8")


@pytest.mark.parametrize(
    ("format", "losses"),
    [
        ("json", []),
        ("coco", ["form a line (3 lines)", "form a block (2 blocks)"]),
        ("page-xml", ["classes (4 regions)"]),
        (
            "hocr",
            [
                "classes",
                "ignored regions, which are left out (1 region)",
                "the detector's",
                "whole percents (1 region)",
            ],
        ),
        ("paddle", ["size (1 page)", "classes", "a line", "a block", "the texts of ignored regions"]),
        ("icdar", ["name (1 page)", "size", "classes", "a line", "a block", "the texts of ignored regions"]),
        ("dota", ["name", "size", "polygons", "scores (4 regions)", "a line", "a block", "texts beside"]),
    ],
)
def test_it_says_what_the_target_cannot_hold(convert, format, losses):
    io.write("a.json", dataclasses.replace(WORDS, classes=CLASSES, texts=list("abcd")))
    status, said = convert(f"a.json --format {format}")
    assert status == 0 and len(said.splitlines()) == len(losses), said
    for line, loss in zip(said.splitlines(), losses, strict=True):
        assert line.startswith(f"quadnms: the {format} format cannot hold: ") and loss in line
    assert convert(f"a.json --format {format} -o out/ --strict")[0] == bool(losses)
    assert Path("out").exists() != bool(losses)


def test_it_says_what_it_did_not_read(convert):
    Path("a.xml").write_text(
        io.dumps(CURVED, format="page-xml").replace("<TextEquiv>", "<Baseline/><TextEquiv>", 2), "utf-8"
    )
    assert "not read: <Baseline> (2 elements)" in convert("a.xml -o a.json")[1]


def test_pictures_give_names_and_sizes(convert):
    for folder in ("labels", "pictures"):
        Path(folder).mkdir()
    exif = Image.Exif()
    exif[0x112] = 6  # stored on its side
    Image.new("L", (100, 200)).save("pictures/img_1.jpg", exif=exif)
    Image.new("L", (220, 50)).save("pictures/img.2.png")
    for name in ("gt_img_1.txt", "gt_img.2.txt"):
        Path("labels", name).write_text(f"{QUAD},EXIT\n")
    Path("labels/mets.xml").write_text("<mets/>")
    assert convert("labels -o yolo --format yolo-obb --images pictures")[0] == 0
    assert files("yolo") == ["img.2.txt", "img_1.txt"]
    assert Path("yolo/img_1.txt").read_text().startswith("0 0.05 0.2 0.55 0.22 ")
    assert convert("yolo -o drawn --format labelme --images pictures")[0] == 0
    page = io.read_page("drawn/img_1.json")
    assert (page.name, page.image_size) == ("../pictures/img_1.jpg", (100, 200))
    assert content(page)[0] == content(io.read_page("labels/gt_img_1.txt"))[0]
    status, said = convert("labels -o all.json --format coco")
    assert status == 1 and "needs the size" in said and not Path("all.json").exists()


def test_pages_stay_in_the_folder_and_apart(convert):
    names = ["../../a.jpg", "/b/a.jpg", "C:\\c\\a.jpg", "d.jpg", "d.png"]
    io.write("Label.txt", [io.Page(QUADS, name=name) for name in names])
    assert convert("Label.txt -o out --format icdar")[0] == 0
    assert files(".") == ["Label.txt", "out/a.txt", "out/b/a.txt", "out/c/a.txt", "out/d.txt", "out/d~2.txt"]
    assert convert("Label.txt -o one.txt")[0] == 2


def test_an_input_is_never_written_over(convert):
    Path("a.txt").write_text(f"{QUAD},EXIT\n")
    for command in ("a.txt -o a.txt --format dota", "a.txt -o . --format dota"):
        status, said = convert(command)
        assert status == 2 and "also an input" in said


def test_a_bad_file_or_text_costs_only_itself(convert):
    Path("in").mkdir()
    Path("in/damaged.txt").write_text("1,2,3\n")
    Path("in/unclear.txt").write_text(f"{QUAD},2015\n")
    io.write("in/lines.json", io.Page(QUADS[:1], texts=["two\nlines"]))
    io.write("in/good.xml", CURVED)
    status, said = convert("in -o out --format icdar")
    assert (status, files("out")) == (1, ["seal 1.txt"])
    assert all(cause in said for cause in ("damaged.txt, line 1", "--ninth", "line break", "3 failed"))


def test_reading_order(convert):
    words = {"two": (60, 0), "three": (0, 14), "one": (0, 0), "apart": (0, 150)}
    quads = [[x, y, x + 50, y, x + 50, y + 10, x, y + 10] for x, y in words.values()]
    io.write("a.txt", io.Page(quads, texts=list(words)))
    assert convert("a.txt -o a.xml --image-size 200x300 --reading-order words")[0] == 0
    page = io.read_page("a.xml", level="block")
    assert (page.texts, page.image_size) == (["one two\nthree", "apart"], (300, 200))
