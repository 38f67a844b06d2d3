"""A back end's merge beside the shapely reference."""

import time
from dataclasses import dataclass
from typing import Any

import numpy as np

from quadnms._core.call import Array, to_numpy
from quadnms._results import Merged
from quadnms._suppression.merge import merge_quads

_FIELDS = ("quads", "scores", "counts", "groups", "labels")


@dataclass(eq=False)
class Comparison:
    """What `compare` found. `print` it for a summary.

    Attributes
    ----------
    result, reference : the back end's and shapely's `Merged`, as NumPy arrays
    differing_rows : the input rows whose region does not have the same members in both
    corner_error, score_error : the worst difference over the regions that do
    seconds, reference_seconds : the time of one warm call of each
    """

    result: Merged
    reference: Merged
    differing_rows: np.ndarray
    corner_error: float
    score_error: float
    seconds: float
    reference_seconds: float

    @property
    def same_regions(self) -> bool:
        """Whether every row has the same label."""
        return np.array_equal(self.result.labels, self.reference.labels)

    @property
    def ok(self) -> bool:
        """Whether the regions are the same, with corners and scores equal to within float32 rounding."""
        pairs = ((self.result.quads, self.reference.quads), (self.result.scores, self.reference.scores))
        return self.same_regions and all(np.allclose(a, b, rtol=1e-6, atol=1e-6) for a, b in pairs)

    def __str__(self) -> str:
        verdict = "the same" if self.same_regions else f"DIFFERENT for {len(self.differing_rows):,} rows"
        return (
            f"{len(self.result):,} regions, shapely {len(self.reference):,}: {verdict}\n"
            f"worst difference: corner {self.corner_error:.2g} px, score {self.score_error:.2g}\n"
            f"time: {self.seconds * 1e3:,.2f} ms, shapely {self.reference_seconds * 1e3:,.0f} ms"
        )


def compare(quads: Array, scores: Array = None, *, backend: str = "auto", **options: Any) -> Comparison:
    """Run `merge_quads` and `quadnms.reference.merge_quads` with the same options, and compare them.

    Examples
    --------
    >>> compare([[0, 0, 8, 0, 8, 2, 0, 2], [1, 0, 9, 0, 9, 2, 1, 2]], [0.75, 0.25]).ok
    True
    """
    from quadnms import reference

    merge_quads(quads, scores, backend=backend, **options)  # compiles, if it must
    start = time.perf_counter()
    merged = merge_quads(quads, scores, backend=backend, **options)
    result = Merged(*(to_numpy(getattr(merged, name)) for name in _FIELDS))  # and so waits for the device
    middle = time.perf_counter()
    expected = reference.merge_quads(quads, scores, **options)
    end = time.perf_counter()

    agrees = _same_members(result.labels, expected.labels)
    rows = agrees & (result.labels >= 0)
    ours, theirs = result.labels[rows], expected.labels[rows]
    return Comparison(
        result,
        expected,
        np.flatnonzero(~agrees),
        float(np.abs(result.quads[ours] - expected.quads[theirs]).max(initial=0)),
        float(np.abs(result.scores[ours] - expected.scores[theirs]).max(initial=0)),
        middle - start,
        end - middle,
    )


def _same_members(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """For each row, whether two labellings put it with the same rows, or both leave it out."""

    def sizes(labels: np.ndarray) -> np.ndarray:
        _, inverse, counts = np.unique(labels, return_inverse=True, return_counts=True)
        return counts[inverse]

    shared = sizes(a * (len(b) + 1) + b)
    return np.where((a < 0) | (b < 0), a == b, (shared == sizes(a)) & (shared == sizes(b)))
