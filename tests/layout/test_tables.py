"""Tables and their cells, from the boxes alone."""

import numpy as np
import pytest
import shapely

from quadnms import Page, arrange, merge_blocks, reading_order
from tests.layout.pages import paragraph, turn, upright

LEFTS = [0, 170, 260, 350]
ROWS = [
    ["Article", "Count", "Price", "Total"],
    ["Oak plank", "12", "4.50", "54.00"],
    ["Brass screws with slotted\nheads in a tin", "200", "0.05", "10.00"],
    ["Glue", "", "3.20", "3.20"],
    ["Sand paper", "5", "0.80", "4.00"],
    ["Linseed oil for use out of\ndoors", "1", "12.00", "12.00"],
    ["Delivery", "1", "", "9.00"],
]
FLAT = [[text.replace("\n", " ") for text in row] for row in ROWS]


def set_table(rows, words, top=0):
    """Return boxes and texts in reading order. Letters are half as wide as high."""
    boxes, texts = [], []
    for row in rows:
        for left, cell in zip(LEFTS, row, strict=True):
            for number, line in enumerate(cell.splitlines()):
                x, y = left, top + 12 * number
                for text in line.split() if words else [line]:
                    boxes.append((x, y, x + 5.2 * len(text), y + 10))
                    texts.append(text)
                    x += 5.2 * len(text) + 3
        top += 6 + 12 * max(len(cell.splitlines()) for cell in row)
    return upright(*boxes), texts


def between_paragraphs(words):
    quads, texts = set_table(ROWS, words, top=80)
    above, below = paragraph(0, 390, 0, 4, words), paragraph(0, 390, 255, 5, words)
    return Page(np.concatenate([above, quads, below]), texts=["a"] * len(above) + texts + ["b"] * len(below))


@pytest.mark.parametrize("words", [False, True])
@pytest.mark.parametrize("degrees", [0, 3, 90, 200])
@pytest.mark.parametrize("mirrored", [False, True])
def test_a_table_between_paragraphs(words, degrees, mirrored):
    given = between_paragraphs(words)
    given.quads = turn(given.quads * (-1 if mirrored else 1, 1), degrees)
    page = arrange(given[::-1], angle=degrees, right_to_left=mirrored)
    assert page.texts == given.texts and page.blocks.kinds == ["text", "table", "text"]
    assert [(table.block_id, table.rows) for table in page.tables()] == [(1, FLAT)]

    # The cells tile the table row by row, empty ones too, and each holds its words.
    assert page.cells.spans.tolist() == [[r, r + 1, c, c + 1] for r in range(7) for c in range(4)]
    cells, rows = shapely.polygons(page.cells.quads), page.cell_ids >= 0
    assert shapely.area(cells).sum() == pytest.approx(shapely.Polygon(page.blocks.quads[1]).area)
    assert shapely.covers(
        shapely.buffer(cells, 1e-6)[page.cell_ids[rows]], shapely.polygons(page.quads[rows])
    ).all()
    level = turn(page.cells.quads, -degrees)
    assert (level[:, 2] > level[:, 0]).all() and (level[:, 1, 0] > level[:, 3, 0]).all()


def test_words_that_line_up_share_their_cell():
    """With the tight boxes that Tesseract gives them."""
    lefts, widths = [42, 95, 421, 473, 803, 840, 1151], [42, 11, 40, 26, 26, 25, 66]
    heights = [23, 18, 23, 18, 18, 23, 18]
    row = list(zip(lefts, widths, heights, strict=True))
    quads = upright(*[(x, y, x + width, y + height) for y in range(42, 400, 36) for x, width, height in row])
    (table,) = arrange(Page(quads, texts=["Bay", "1", "Qty", "12", "12", "kg", "40.50"] * 10)).tables()
    assert table.rows == [["Bay 1", "Qty 12", "12 kg", "40.50"]] * 10


def test_low_words_after_numbers_are_neither_skew_nor_a_column():
    """In "25 years", the second word begins and ends lower than the first."""
    row = [(0, 0, 40, 26), (61, 6, 168, 32), (300, 0, 470, 30)]
    quads = upright(*[np.add(box, (0, y, 0, y)) for y in range(0, 1440, 48) for box in row])
    region = Page(upright((0, 0, 470, 1440)), classes=["table"])
    page = arrange(Page(quads, texts=["25", "years", "4,100"] * 30), regions=region)
    assert page.angle == 0 and [table.rows for table in page.tables()] == [[["25 years", "4,100"]] * 30]


@pytest.mark.parametrize(("n_columns", "length"), [(3, 140), (5, 100), (5, 140)])
@pytest.mark.parametrize("n_rows", [2, 5, 20])
def test_a_known_table_of_long_even_cells_has_a_row_for_each_line(n_columns, length, n_rows):
    corners = [((length + 8) * column, 15 * row) for row in range(n_rows) for column in range(n_columns)]
    quads, texts = upright(*[(x, y, x + length, y + 10) for x, y in corners]), list(map(str, corners))
    page = arrange(Page(quads, texts=texts), regions=Page(upright((0, 0, 800, 300)), classes=["table"]))
    assert page.tables()[0].rows == np.reshape(texts, (n_rows, n_columns)).tolist()


def test_the_other_operations_agree():
    given = between_paragraphs(words=True)
    page = arrange(given)
    np.testing.assert_array_equal(merge_blocks(given).labels, page.block_ids)
    np.testing.assert_array_equal(reading_order(given).line_ids, page.line_ids)
    assert arrange(page, columns=False).cells is None and arrange(page).tables() == page.tables()


@pytest.mark.parametrize("region", [False, True])
def test_cells_that_span_columns_and_rows(region):
    lefts = [100, 160, 220, 280]
    cells = [("Place", 0, 8, 28), ("In summer", 115, 0, 60), ("In winter", 235, 0, 60)]
    cells += [(name, x, 16, 30) for name, x in zip(["low", "high"] * 2, lefts, strict=True)]
    for row in range(5):
        cells += [("town", 0, 34 + 16 * row, 40 + 7 * (row % 3))]
        cells += [(str(row), x + 6, 34 + 16 * row, 18) for x in lefts]
    page = Page(
        upright(*[(x, y, x + width, y + 10) for _, x, y, width in cells]), texts=[cell[0] for cell in cells]
    )
    page = arrange(page, regions=Page(upright((-5, -5, 320, 120)), classes=["Table"]) if region else None)
    assert page.cells.spans[:4].tolist() == [[0, 2, 0, 1], [0, 1, 1, 3], [0, 1, 3, 5], [1, 2, 1, 2]]
    assert page.tables()[0].rows[:3] == [
        ["Place", "In summer", "", "In winter", ""],
        ["", "low", "high", "low", "high"],
        ["town", "0", "0", "0", "0"],
    ]


@pytest.mark.parametrize("words", [False, True])
def test_columns_of_text_are_no_table(words):
    page = arrange(np.concatenate([paragraph(left, left + 200, 0, 20, words) for left in (0, 220, 440)]))
    assert page.cells is None and page.cell_ids is None and page.tables() == []


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("high", [1, 3, 1000])
@pytest.mark.parametrize("count", [1, 2, 200])
def test_cells_tile_any_boxes_that_are_called_a_table(high, count):
    quads = np.random.default_rng(count).integers(0, high, (count, 4, 2))
    page = arrange(quads, regions=Page(upright((-1, -1, 1001, 1001)), classes=["table"]))
    owners = np.zeros(page.cells.spans[:, 1::2].max(0), int)
    for row, row_stop, column, column_stop in page.cells.spans:
        owners[row:row_stop, column:column_stop] += 1
    assert (owners == 1).all() and len(page) == count and page.blocks.kinds[0] == "table"
    np.testing.assert_array_equal(page.cell_ids >= 0, page.block_ids == 0)
    assert page.cell_ids.min() >= 0


def test_rows_that_overlap_each_have_a_height():
    rng, region = np.random.default_rng(0), Page(upright((-5, -5, 300, 100)), classes=["table"])
    for corners in rng.integers(0, (12, 8), (300, 5, 2)) * (10, 2):
        boxes = np.c_[corners, corners + np.c_[rng.integers(20, 90, 5), np.full(5, 10)]]
        cells = arrange(upright(*boxes), regions=region, angle=0).cells
        assert shapely.area(shapely.polygons(cells.quads)).min() > 1
