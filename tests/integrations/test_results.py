"""`to_pages` and the vote on a page's angle, on results written out here. The engines' tests have more."""

from types import SimpleNamespace

import numpy as np
import pytest

from quadnms.integrations import to_pages
from quadnms.integrations._order import voted_angle
from tools.samples import rectangles


def rapidocr_line(text, pieces):
    """Each piece is 10 pixels wide."""
    boxes = rectangles(10 * np.arange(len(pieces)) + 5, 5, 10, 10).tolist()
    words = tuple((piece, 0.1, box) for piece, box in zip(pieces, boxes, strict=True))
    return SimpleNamespace(
        img=None, boxes=rectangles(50, 5, 100, 10), txts=(text,), scores=(0.9,), word_results=(words,)
    )


def test_letters_of_a_mixed_line_become_words():
    (page,) = to_pages(rapidocr_line("价格 12 kg", "价格12kg"), image_size=(10, 100))
    assert page.texts == ["价", "格", "12", "kg"] and page.text == "价格 12 kg"
    np.testing.assert_allclose(page.boxes[:, ::2], [[0, 10], [10, 20], [20, 40], [40, 60]])
    assert page.text_scores.tolist() == [0.9] * 4 and page.image_size == (10, 100)


@pytest.mark.parametrize("pieces", [["cd", "ab"], ["ab"]])
def test_a_line_that_its_words_do_not_spell_stays_whole(pieces):
    assert to_pages(rapidocr_line("ab cd", pieces))[0].texts == ["ab cd"]


def test_blank_pages_keep_their_place():
    word = (rectangles(20, 5, 40, 10)[0].tolist(), "word", 0.5)
    assert [len(page) for page in to_pages([[], [word, word], []])] == [0, 2, 0]
    assert [len(page) for page in to_pages([])] == [0]


@pytest.mark.parametrize(
    "result", [None, "page.png", ["only", "texts"], [["a", "b"]], {"a": 1}, np.ones((1, 4, 2))]
)
def test_refuses_what_is_no_result(result):
    with pytest.raises(TypeError, match="with its boxes, got"):
        to_pages(result)


def test_only_a_sure_majority_turns_a_page():
    lines = rectangles(0, [0, 20, 40], [900, 100, 100], 10, np.radians(3))
    assert voted_angle(lines, [180, 0, 0]) is None
    assert voted_angle(lines, [0, 180, 180]) == pytest.approx(183)
    assert voted_angle(lines, [0, 180, 180], scores=[0.9, 0.5, 0.5]) is None
    digits = rectangles(0, np.arange(6), 6, 10)
    assert voted_angle(np.concatenate([lines[:1], digits]), [0] + [90] * 6) is None
