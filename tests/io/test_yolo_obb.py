"""YOLO's oriented boxes."""

import json

import numpy as np
import pytest

from quadnms import io
from tests.detectors.yolo_peer import ultralytics
from tests.io.samples import CLASSES, QUAD, QUADS, SIZE

LINE = "2 0.25 0.1 0.5 0.1 0.5 0.2 0.25 -0.005"
CORNERS = [[[100, 20], [200, 20], [200, 40], [100, -1]]]


def test_fractions_are_of_the_width_and_the_height(read):
    (page,) = read(LINE, image_size=SIZE)
    assert (page.quads.tolist(), page.classes, page.scores, page.texts) == (CORNERS, ["2"], None, None)
    assert io.dumps(page, format="yolo-obb") == LINE + "\n"
    (page,) = read(f"{LINE} 0.75", image_size=SIZE, class_names=["a", "b", "c"])
    assert (page.classes, page.scores.tolist()) == (["c"], [0.75])


@pytest.mark.parametrize("name", ["a.txt", "gt_a.txt", "res_a.txt"])
@pytest.mark.parametrize("line", [LINE, f"{LINE} 0.75", "0 0.2 0.01 0.6 0.01 0.6 0.03 0.2 0.03"])
def test_it_is_never_read_without_the_size(read, name, line):
    for format in (None, "yolo-obb"):
        with pytest.raises(io.FormatError, match="image_size="):
            read(line, name, format=format)


def test_the_size_does_not_make_other_files_yolo(read):
    (page,) = read(f"{QUAD},0.5".replace(",", " "), image_size=SIZE)
    assert (page.quads[0, 0].tolist(), page.image_size) == ([10, 20], SIZE)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("0 " + QUAD.replace(",", " "), "expected fractions"),
        ("0 0.5 0.5 0.2 0.1", "expected a class's number"),
        (LINE + " 0.5", "expected a class's number"),
    ],
)
def test_errors(read, line, message):
    with pytest.raises(io.FormatError, match=f"line 2: {message}"):
        read(f"{LINE}\n{line}\n", format="yolo-obb", image_size=SIZE)


def test_names_need_their_numbers(read):
    options, names = {"format": "yolo-obb", "image_size": (300, 700)}, sorted(set(CLASSES))
    for page in (io.Page(QUADS, classes=CLASSES), io.Page(QUADS, texts=CLASSES)):
        (back,) = read(io.dumps(page, **options, class_names=names), **options, class_names=names)
        assert (back.classes, back.quads.tolist()) == (CLASSES, page.quads.tolist())
        with pytest.raises(ValueError, match="'ship' of row 2 is not among"):
            io.dumps(page, **options, class_names=["plane", "small-vehicle"])
    with pytest.raises(ValueError, match="list 'plane', of row 0, in class_names="):
        io.dumps(io.Page(QUADS, classes=CLASSES), **options)


def test_corners_outside_the_image():
    with pytest.warns(UserWarning, match="Ultralytics will not train"):
        io.dumps(io.Page(QUADS), format="yolo-obb", image_size=(100, 400))
    with pytest.raises(ValueError, match="far outside an image"):
        io.dumps(io.Page(QUADS), format="yolo-obb", image_size=(10, 40))


def test_what_ultralytics_saves(tmp_path):
    ultralytics()  # first, so that it is offline and leaves other libraries alone
    results = pytest.importorskip("ultralytics.engine.results")
    import torch

    boxes = torch.tensor([[100, 50, 80, 20, 0.3, 0.75, 1]])
    result = results.Results(np.zeros((*SIZE, 3), np.uint8), "a.jpg", {0: "a", 1: "b"}, obb=boxes)
    result.save_txt(tmp_path / "a.txt", save_conf=True)
    page = io.read_page(tmp_path / "a.txt", image_size=SIZE)
    np.testing.assert_allclose(page.quads, result.obb.xyxyxyxy, atol=1e-3)
    assert (page.classes, page.scores.tolist()) == (["1"], [0.75])
    (page,) = io.loads(json.dumps(result.summary()))  # what its to_json() writes
    np.testing.assert_allclose(page.quads, result.obb.xyxyxyxy, atol=1e-3)
    assert (page.classes, page.scores.tolist()) == (["b"], [0.75])
