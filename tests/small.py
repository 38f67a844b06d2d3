"""Small inputs, and views of padded results, that the tests of several subjects share."""

import numpy as np

import quadnms
from tools.samples import rectangles, reorder_corners, stored


def words(n_rows, seed=0):
    """Shuffled candidates around a few words, some of which touch."""
    rng = np.random.default_rng(seed)
    word = rng.integers(0, 9, n_rows)
    x, y = word % 3 * 45 + rng.normal(0, 3, n_rows), word // 3 * 24 + rng.normal(0, 2, n_rows)
    quads = rectangles(x, y, 50, 16, rng.normal(0.1, 0.03, n_rows))
    return reorder_corners(quads, rng).astype(np.float32), rng.random(n_rows, np.float32)


def patch(page="page_skewed"):
    return stored(page)["score"][40:52, 60:85].copy(), stored(page)["geometry"][:, 40:52, 60:85].copy()


def flags(result):
    return result.count.tolist(), result.overflow.tolist(), result.invalid.tolist()


def real_rows(padded, n_images=3):
    return quadnms.Detections(*(column[: padded.count] for column in padded[:4]), n_images)
