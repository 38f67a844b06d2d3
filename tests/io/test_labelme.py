"""labelme's JSON."""

import json

import numpy as np
import pytest

from quadnms import io
from tests.io.samples import ARC, AWKWARD, SIZE, content


def document(*shapes):
    return json.dumps({"shapes": shapes, "imagePath": "a.jpg", "imageHeight": 30, "imageWidth": 40})


@pytest.mark.parametrize("format", ["labelme", "coco"])
def test_a_page_comes_back(read, format):
    texts = [*AWKWARD, "\0\ud800"]
    page = io.Page([ARC] * len(texts), texts=texts, ignore=np.arange(len(texts)) % 2, name="a b/é.jpg")
    (back,) = read(io.dumps(page, format=format, image_size=SIZE))
    assert (content(back), back.name, back.image_size, back.classes) == (content(page), page.name, SIZE, None)


def test_rectangles_circles_and_shapes_without_an_outline(read):
    text = document(
        {"label": "box", "shape_type": "rectangle", "points": [[9, 4], [1, 2]]},
        {"label": "dot", "shape_type": "point", "points": [[1, 1]]},
        {"label": "seal", "shape_type": "circle", "points": [[10, 10], [13, 14]]},
        {"label": "from before shapes had types", "points": ARC},
    )
    with pytest.warns(UserWarning, match=r"not read: shapes of the type point \(1 shape\)"):
        (page,) = read(text)
    box, seal, arc = page.polygons
    assert (box.tolist(), arc.tolist(), page.image_size) == ([[1, 2], [9, 2], [9, 4], [1, 4]], ARC, (30, 40))
    np.testing.assert_allclose(np.hypot(*(seal - 10).T), 5)


def test_a_description_is_the_text_only_if_the_labels_are_not(read):
    for label, text in (("text", "EXIT"), ("door", "door")):
        assert read(document({"label": label, "description": "EXIT", "points": ARC}))[0].texts == [text]


def test_an_error_names_the_shape(read):
    with pytest.raises(io.FormatError, match=r"a\.txt: shape 2: 'points' must be 3 or more"):
        read(document({"label": "a", "points": ARC}, {"label": "b", "points": [1, 2, 3]}))
    with pytest.raises(io.FormatError, match=r"a\.txt: .*image_size"):
        read(json.dumps({"shapes": [], "imageHeight": 10**30, "imageWidth": 1}))


def test_an_odd_shape_costs_only_itself(read):
    shapes = [{"label": "a", "points": ARC, "score": 0.25}, {"label": "c", "points": ARC, "score": None}]
    specks = [{"label": "b", "points": ARC[:n], "score": 0.5} for n in range(3)]
    with pytest.warns(UserWarning) as caught:
        (page,) = read(document(*shapes, *specks))
    assert content(page)[:3] == ([ARC, ARC], [0.25, 1], ["a", "c"])
    assert "(3 regions): region 3 'b'; region 4" in str(caught[-1].message)
    with pytest.raises(io.FormatError, match="expected outlines of three or more points, got none"):
        read(document(*specks))


def test_x_anylabeling(read):
    base = {"points": ARC[:4], "shape_type": "quadrilateral", "kie_linking": []}
    shapes = [("question", "Total:", False), ("answer", None, True)]
    keys = ("label", "description", "difficult")
    (page,) = read(document(*(base | dict(zip(keys, shape, strict=True)) for shape in shapes)))
    assert content(page) == ([ARC[:4]] * 2, [], ["Total:", ""], [False, True])
    assert page.classes == ["question", "answer"]


@pytest.mark.parametrize("texts", [["Total:", ""], ["", ""]])
def test_classes_and_texts_are_both_written(read, texts):
    page = io.Page([ARC] * 2, texts=texts, classes=["question", "answer"], ignore=[0, 1], image_size=SIZE)
    text = io.dumps(page, format="labelme")
    shape = json.loads(text)["shapes"][0]
    assert (shape["label"], shape["description"]) == ("question", texts[0])
    assert (content(read(text)[0]), read(text)[0].classes) == (content(page), page.classes)
