"""Pages and maps whose answers are known, and how results are compared."""

import importlib.util
import re

import cv2
import numpy as np
import pytest

from tools.samples import DATA, rectangles

DB_MAPS = ("curved", "journal", "page_skewed", "poster", "receipt", "vertical")
LEFT = ["The river rose at night", "and covered the low road.", "Nobody crossed for a week."]
RIGHT = ["Boats came on Monday", "with bread and 40 blankets.", "The school opened in May."]
BY_ROWS = [line for pair in zip(LEFT, RIGHT, strict=True) for line in pair]
TABLE = [
    ["Item", "Count", "Price", "Total"],
    ["Blue paper", "12", "1.50", "18.00"],
    ["Black ink", "30", "7.25", "217.50"],
    ["Large envelopes", "200", "0.10", "20.00"],
    ["Stamps", "45", "0.85", "38.25"],
]
#: Degrees counter-clockwise: all the way round, and closely on each side of vertical.
ANGLES = [*range(0, 360, 30), 45, 50, 55, 65, 70, 75, 80, 85, 88, 135, 225, 263, 267, 273, 277, 290, 315]


def needs(package):
    """Unlike `importorskip`, this lets an engine that is installed but cannot be imported fail."""
    missing = importlib.util.find_spec(package) is None
    return pytest.mark.skipif(missing, reason=f"needs {package}: python -m tools.engine_environments")


def _write(page, text, x, y):
    cv2.putText(page, text, (x, y), cv2.FONT_HERSHEY_SIMPLEX, 0.85, (0, 0, 0), 2, cv2.LINE_AA)


def _turned(image, degrees, fill=0):
    height, width = image.shape[:2]
    matrix = cv2.getRotationMatrix2D((width / 2, height / 2), degrees, 1)
    return cv2.warpAffine(image, matrix, (width, height), borderValue=(fill,) * 3)


def two_columns(degrees=0):
    page = np.full((736, 960, 3), 255, np.uint8)
    for x, lines in [(60, LEFT), (520, RIGHT)]:
        for row, line in enumerate(lines):
            _write(page, line, x, 320 + 48 * row)
    return _turned(page, degrees, 255)


def invoice():
    """A heading over a table with the rows of TABLE."""
    page = np.full((736, 960, 3), 255, np.uint8)
    _write(page, "Invoice for the month of May, payable within thirty days", 60, 120)
    for row, cells in enumerate(TABLE):
        for x, cell in zip((60, 440, 600, 780), cells, strict=True):
            _write(page, cell, x, 260 + 52 * row)
    return page


def assert_words_are_on_their_ink(page, quarters=0):
    """Of `two_columns()`, turned clockwise: each word's box starts and ends where the word does."""
    page, starts = page.turned(-quarters), [60] * 3 + [520] * 3
    assert page.texts == " ".join(LEFT + RIGHT).split()

    def width(text):
        return cv2.getTextSize(text, cv2.FONT_HERSHEY_SIMPLEX, 0.85, 2)[0][0]

    spans = [
        (x + width(line[: word.end()]) - width(word[0]), x + width(line[: word.end()]))
        for x, line in zip(starts, LEFT + RIGHT, strict=True)
        for word in re.finditer(r"\S+", line)
    ]
    np.testing.assert_allclose(page.boxes[:, ::2], spans, atol=14)  # a letter's width


def rising_lines():
    """A page with the six lines, rising at 50 to 80 degrees."""
    page = np.full((736, 960, 3), 255, np.uint8)
    for place, line in enumerate(LEFT + RIGHT):
        layer = np.full_like(page, 255)
        _write(layer, line, 310, 376)
        page = np.minimum(page, np.roll(_turned(layer, 50 + 6 * place, 255), 120 * place - 280, axis=1))
    return page


def all_the_way_round():
    """A page with the line `turned N` at each of ANGLES."""
    tiles = np.full((30, 192, 192, 3), 255, np.uint8)
    for tile, degrees in zip(tiles, ANGLES, strict=False):
        _write(tile, f"turned {degrees}", 20, 104)
        tile[:] = _turned(tile, degrees, 255)
    return np.vstack([np.hstack(row) for row in tiles.reshape(5, 6, 192, 192, 3)])


def angles_read(texts):
    texts = {text.replace(" ", "") for text in texts}
    return {degrees for degrees in ANGLES if f"turned{degrees}" in texts}


def db_map(name, degrees=0):
    """A stored map of PP-OCR's detector as (1, 1, H, W), and its source's size."""
    with np.load(DATA / "db" / f"{name}.npz") as archive:
        prob, size = archive["prob"].astype(np.float32), tuple(archive["image_hw"].tolist())
    return (_turned(prob, degrees) if degrees else prob)[None, None], size


def detect(engine, prob, size):
    """What RapidOCR's detector makes of a map."""
    engine.text_det.session = lambda batch: prob
    engine.text_det.limit_type, engine.text_det.limit_side_len = "max", 400
    return engine.text_det(np.broadcast_to(np.uint8(0), (*size, 3)))


def blobs_at_every_angle(length):
    """A (1, 1, H, W) map with a line at each degree of half a turn."""
    side, cells = length + 50, np.arange(180)
    lines = rectangles((cells % 15 + 0.5) * side, (cells // 15 + 0.5) * side, length, 12, np.radians(cells))
    prob = np.zeros((12 * side, 15 * side), np.float32)
    return cv2.fillPoly(prob, np.rint(lines).astype(np.int32), 0.9)[None, None]


def blobs_across_the_border():
    """A (1, 1, H, W) map with steep lines that leave its top and its bottom."""
    cells = np.arange(24)
    lines = rectangles(
        (cells // 2 + 0.5) * 120, 12 + 175 * (cells % 2), 90, 10, np.radians(35 + 10 * (cells // 2))
    )
    return cv2.fillPoly(np.zeros((200, 1440), np.float32), np.rint(lines).astype(np.int32), 0.9)[None, None]


def is_clockwise(quads):
    """Whether no corner of each quad turns the other way, as two do where its sides cross."""
    sides = (np.roll(quads, -1, axis=1) - quads).astype(float) @ (1, 1j)
    return ((sides.conj() * np.roll(sides, -1, axis=1)).imag >= 0).all(1)


def two_columns_of_words(degrees):
    """The (N, 4, 2) quads of a 1024-pixel page, and each one's column, line and place in the line."""
    column, line, word = np.indices((2, 12, 5)).reshape(3, -1)
    widths = np.random.default_rng(0).uniform(50, 85, (2, 12, 5))
    widths *= 330 / widths.sum(2, keepdims=True)
    x = (widths + 12).cumsum(2).ravel() - widths.ravel() / 2 + 450 * column - 425
    centres = (x + 1j * (36 * line - 200)) * np.exp(1j * np.radians(degrees)) + (512 + 512j)
    quads = rectangles(centres.real, centres.imag, widths.ravel(), 18, np.radians(degrees))
    return quads, np.column_stack([column, line, word])


def nearest(quads, among):
    """For each quad, the row of `among` whose centre is nearest."""
    centres, others = np.mean(quads, axis=1), np.mean(among, axis=1)
    return np.linalg.norm(centres[:, None] - others, axis=2).argmin(1)


def expected_order(places, columns):
    return np.lexsort(places.T[::-1] if columns else places.T[[2, 0, 1]]).tolist()


def assert_same_boxes(found, expected, share=1.0):
    """Pair the quads by place: `share` of them have the same corners, in the same order.

    The rest may be 2 pixels off: engines truncate OpenCV's float32 corners, where the last bit can decide.
    """
    found, expected = np.asarray(found, float), np.asarray(expected, float)
    assert found.shape == expected.shape and len(found)
    rows = nearest(expected, found)
    same = np.isclose(found[rows], expected, rtol=0, atol=1e-3).all((1, 2)).mean()
    assert same >= share, f"{same:.1%} of the boxes are the same"
    np.testing.assert_allclose(found[rows], expected, rtol=0, atol=2)
    return rows


def assert_same_corners_off_the_diagonals(found, expected, share=0.9):
    """At exactly 45 degrees, rounding picks the stock first corner. Ours makes the long side the top."""
    found, expected = np.asarray(found, float), np.asarray(expected, float)
    assert found.shape == expected.shape
    found = found[nearest(expected, found)]
    top, left = abs(found[:, 1] - found[:, 0]), abs(found[:, 3] - found[:, 0])
    diagonal = abs(top[:, 0] - top[:, 1]) < 0.01
    assert diagonal.mean() < 0.2 and (top[diagonal] >= left[diagonal] - 0.01).all()
    # Two of the 400 words of one stored page get another rectangle of nearly the same area.
    areas = [np.linalg.norm(quads[:, 1::2] - quads[:, :1], axis=2).prod(1) for quads in (found, expected)]
    tied = ~diagonal & (abs(found - expected).max((1, 2)) > 2) & np.isclose(*areas, rtol=0.15)
    assert tied.sum() <= 2
    assert_same_boxes(found[~diagonal & ~tied], expected[~diagonal & ~tied], share)
