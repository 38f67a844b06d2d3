"""Small layouts for the tests of order, lines and blocks."""

import numpy as np

from quadnms import reading_order
from tools.samples import DATA


def load(name, key):
    with np.load(DATA / f"{name}.npz") as page:
        return page[key].astype(np.float64)


def upright(*boxes):
    return np.array(boxes, float)[:, [0, 1, 2, 1, 2, 3, 0, 3]].reshape(-1, 4, 2)


def turn(quads, degrees):
    points = quads @ (1, 1j) * np.exp(1j * np.radians(degrees))
    return np.stack([points.real, points.imag], 2)


def paragraph(left, right, top, n_lines, words=True, height=10):
    """Justified lines, as words of random widths or as whole lines."""
    rng, boxes = np.random.default_rng([left, top]), []
    for y in top + 1.3 * height * np.arange(n_lines):
        x = left
        while x < right:
            end = x + rng.uniform(1, 5) * height if words else right
            end = right if end > right - 1.5 * height else end
            boxes.append((x, y, end, y + height))
            x = end + 0.35 * height
    return upright(*boxes)


def table(n_rows, n_columns, pitch=90, missing=0.0):
    """Cells 1 to 5 heights long, flush left."""
    rng = np.random.default_rng(1)
    cells = [(pitch * column, 15 * row) for row in range(n_rows) for column in range(n_columns)]
    return upright(*[(x, y, x + rng.uniform(10, 50), y + 10) for x, y in cells if rng.random() >= missing])


def enclose(quads):
    return upright(*np.concatenate([quads.min(1), quads.max(1)], 1))


def read_shuffled(quads, **options):
    """Shuffle rows, first corners and windings. Returns the order, and the line ids, in the rows as given."""
    rng = np.random.default_rng(0)
    rows = rng.permutation(len(quads))
    corners = (rng.integers(0, 4, (len(quads), 1)) + rng.choice([-1, 1], (len(quads), 1)) * np.arange(4)) % 4
    found = reading_order(quads[rows[:, None], corners], **options)
    return rows[found.order], found.line_ids[np.argsort(rows)]


def assert_read_as_given(quads, **options):
    order, line_ids = read_shuffled(quads, **options)
    assert order.tolist() == list(range(len(quads)))
    return line_ids.tolist()
