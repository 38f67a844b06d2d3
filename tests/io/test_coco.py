"""COCO's JSON."""

import dataclasses
import json

import numpy as np
import pytest
import shapely

import quadnms
from quadnms import io
from tests.io.samples import ARC, CLASSES, CURVED, QUADS, SIZE, content

FLAT = np.ravel(ARC).tolist()
BOX = [[1, 2], [11, 2], [11, 6], [1, 6]]


def document(*annotations):
    images = [{"id": 7, "file_name": "a.jpg", "height": 30, "width": 40}, {"id": 3, "file_name": "blank.jpg"}]
    annotations = [{"image_id": 7, "category_id": 5, "bbox": [1, 2, 10, 4]} | entry for entry in annotations]
    return json.dumps(
        {"images": images, "categories": [{"id": 5, "name": "sign"}], "annotations": annotations}
    )


def test_pycocotools_reads_it(tmp_path):
    coco = pytest.importorskip("pycocotools.coco")
    io.write(tmp_path / "a.json", [CURVED, dataclasses.replace(CURVED, classes=CLASSES)], format="coco")
    truth = coco.COCO(tmp_path / "a.json")
    entries = truth.loadAnns(truth.getAnnIds(imgIds=[2]))
    assert [truth.cats[entry["category_id"]]["name"] for entry in entries] == CLASSES
    for entry, outline in zip(entries, map(shapely.Polygon, CURVED.polygons), strict=True):
        left, top, right, bottom = outline.bounds
        assert (entry["area"], entry["bbox"]) == (outline.area, [left, top, right - left, bottom - top])
    assert len(truth.loadRes([entry | {"score": 1} for entry in entries]).anns) == 4


def test_outlines_boxes_texts_and_flags(read):
    text = document({"segmentation": [FLAT], "transcription": "a"}, {"image_id": 7.0, "iscrowd": 1})
    page, blank = read(text)
    assert content(page) == ([ARC, BOX], [], ["a", ""], [False, True])
    assert (page.classes, page.image_size, len(blank), blank.name) == (["sign"] * 2, (30, 40), 0, "blank.jpg")


@pytest.mark.parametrize(
    ("segmentation", "outlines", "message"),
    [
        ([FLAT, FLAT], [ARC, ARC], "several polygons"),
        ({"counts": "a", "size": [30, 40]}, [BOX], "run-length"),
    ],
)
def test_what_is_no_single_outline_warns(read, segmentation, outlines, message):
    with pytest.warns(UserWarning, match=message):
        assert content(read(document({"segmentation": segmentation}))[0])[0] == outlines


def test_coco_text_and_a_list_of_results(read):
    entry = {"image_id": 9, "mask": FLAT, "utf8_string": "a", "legibility": "illegible"}
    (page,) = read(json.dumps({"imgs": {"9": {"id": 9, "file_name": "a.jpg"}}, "anns": {"1": entry}}))
    assert content(page) == ([ARC], [], ["a"], [True])
    (page,) = read(json.dumps([{"image_id": 9, "category_id": 2, "bbox": [1, 2, 10, 4], "score": 0.5}]))
    assert (page.name, page.classes, content(page)[:2]) == ("9", ["2"], ([BOX], [0.5]))


@pytest.mark.filterwarnings("error")
def test_where_other_tools_put_things(read):
    cvat = {"segmentation": [], "attributes": {"rotation": 90.0, "text": "007", "difficult": True}}
    curves = [0, 0, 9, 0, 18, 0, 27, 0, 27, 5, 18, 5, 9, 5, 0, 5]
    entries = [
        cvat,
        {"polys": FLAT, "rec": [40, 73, 0, 1, 96, 96]},
        {"poly": FLAT[:8]},
        {"bezier_pts": curves},
    ]
    entries += [{"points": FLAT, "utf8_string": "."}, {"polygon": FLAT, "utf8_string": "."}]
    outlines, _, texts, ignore = content(read(document(*entries))[0])
    assert outlines[:3] + outlines[4:] == [[[8, -1], [8, 9], [4, 9], [4, -1]], ARC, ARC[:4], ARC, ARC]
    along = np.arange(0, 28, 3)
    np.testing.assert_allclose(outlines[3], np.c_[[*along, *along[::-1]], [0] * 10 + [5] * 10], atol=1e-9)
    assert (texts, np.flatnonzero(ignore).tolist()) == (["007", "Hi !", "", "", ".", "."], [0, 4])
    assert read(document({"rec": [1, 2, 37, 37]}))[0].texts is None  # another alphabet


def test_a_speck_is_left_out_or_gives_way_to_the_box(read):
    speck = [1, 2, 3, 4]
    with pytest.warns(UserWarning, match="fewer than three points .*: annotation 1; annotation 2"):
        page, _ = read(document({"segmentation": [speck, FLAT]}, {"segmentation": [speck]}))
    assert content(page)[0] == [ARC, BOX]


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"image_id": 8}, "no image has the id"),
        ({"category_id": 1}, "no category has the id"),
        ({"bbox": [1, 2, 10, 4, 30]}, "'bbox' must be x, y, width and height"),
        ({"segmentation": [FLAT[:-1]]}, "'segmentation' must be 3 or more"),
    ],
)
def test_an_error_names_the_annotation(read, entry, message):
    with pytest.raises(io.FormatError, match=rf"a\.txt: annotation 2: {message}"):
        read(document({}, entry))


def test_class_ids_become_categories(read):
    found = quadnms.Detections(
        np.reshape(QUADS[:2], (2, 4, 2)), np.ones(2), np.zeros(2, int), np.array([2, 0])
    )
    text = io.dumps(found, format="coco", image_size=SIZE, class_names=["car", "bus", "sign"])
    assert [category["name"] for category in json.loads(text)["categories"]] == ["car", "bus", "sign"]
    assert read(text)[0].classes == ["sign", "car"]
