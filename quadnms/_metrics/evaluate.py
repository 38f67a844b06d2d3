"""Precision, recall and F of detected quads, by the ICDAR 2015 protocol."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from quadnms._core.call import Array, as_array
from quadnms._core.checks import check_number
from quadnms._core.contracts import TIE_MARGIN
from quadnms._geometry.iou import quad_iou
from quadnms._results import Detections
from quadnms.io._page import Page, as_page, is_one_image

_PAIRS_AT_ONCE = 1 << 22


@dataclass(frozen=True, slots=True)
class Evaluation:
    """The counts of `evaluate`. Add evaluations, with `+` or `sum`, to cover several pages.

    Attributes
    ----------
    n_matches : pairs of one prediction and one true region
    n_predictions : predictions, less those that lie in ignored regions
    n_truth : true regions, less the ignored ones
    """

    n_matches: int = 0
    n_predictions: int = 0
    n_truth: int = 0

    @property
    def precision(self) -> float:
        """Matches over predictions, or 0 if there are none."""
        return self.n_matches / max(self.n_predictions, 1)

    @property
    def recall(self) -> float:
        """Matches over true regions, or 0 if there are none."""
        return self.n_matches / max(self.n_truth, 1)

    @property
    def f_score(self) -> float:
        """The harmonic mean of precision and recall, which ICDAR calls hmean."""
        return 2 * self.n_matches / max(self.n_predictions + self.n_truth, 1)

    def __add__(self, other: "Evaluation") -> "Evaluation":
        if not isinstance(other, Evaluation):
            return NotImplemented
        return Evaluation(
            self.n_matches + other.n_matches,
            self.n_predictions + other.n_predictions,
            self.n_truth + other.n_truth,
        )

    def __radd__(self, other: int) -> "Evaluation":
        return self if other == 0 else NotImplemented

    def __str__(self) -> str:
        return (
            f"precision {self.precision:.4f}, recall {self.recall:.4f}, F {self.f_score:.4f} "
            f"({self.n_matches} matches, {self.n_predictions} predictions, {self.n_truth} true regions)"
        )


def evaluate(predictions: Any, truth: Any, *, ignore: Array = None, iou_threshold: float = 0.5) -> Evaluation:
    """Score predicted quads against the true ones, as the ICDAR 2015 challenge does.

    A prediction with more than half of its area in one ignored region is left out. Then each true region,
    in order, takes the first free prediction whose IoU with it is above `iou_threshold`. Scores play no
    part. Unlike the challenge's script, this accepts either winding, and reads a self-crossing quad as its
    convex hull. It computes on the CPU.

    Parameters
    ----------
    predictions, truth : one page, or a list of pages in the same order
        A page is (N, 4, 2) or (N, 8) quads, lanms's (N, 9) rows, an `io.Page` or a `Merged`. `Detections`
        is one page for each image, and in a list must be of one image.
    ignore : (N,) bool, or a list of them for a list of pages, optional
        True regions to leave out, besides those that an `io.Page` marks itself.
    iou_threshold : float

    Returns
    -------
    Evaluation
        With `precision`, `recall` and `f_score`, from counts summed over the pages.

    Examples
    --------
    >>> import quadnms
    >>> word, other = [0, 0, 40, 0, 40, 10, 0, 10], [0, 50, 40, 50, 40, 60, 0, 60]
    >>> print(quadnms.evaluate([word], [word, other]))
    precision 1.0000, recall 0.5000, F 0.6667 (1 matches, 1 predictions, 2 true regions)
    >>> quadnms.evaluate([word], [word, other], ignore=[False, True]).f_score
    1.0
    """
    threshold = check_number("iou_threshold", iou_threshold, 0, 1) + TIE_MARGIN
    found, true = _pages("predictions", predictions), _pages("truth", truth)
    if len(true) == 1 and is_one_image(predictions):
        found = _pages("predictions", [predictions])
    elif len(found) == 1 and is_one_image(truth):
        true = _pages("truth", [truth])
    if len(found) != len(true):
        raise ValueError(f"predictions and truth must have as many pages, got {len(found)} and {len(true)}")
    if ignore is None:
        ignore = [None] * len(true)
    elif len(true) == 1 and as_array("ignore", ignore).ndim < 2:
        ignore = [ignore]
    elif len(ignore) != len(true):
        raise ValueError(f"ignore must have a mask for each of the {len(true)} pages, got {len(ignore)}")
    total = Evaluation()
    for predicted, page, mask in zip(found, true, ignore, strict=True):
        ignored = page.ignore | Page(page.quads, ignore=mask).ignore
        quads = page.quads.astype(np.float64)
        total += _match(
            _outside(predicted.quads.astype(np.float64), quads[ignored]), quads[~ignored], threshold
        )
    return total


def _pages(name: str, value: Any) -> list[Page]:
    items = value.per_image() if isinstance(value, Detections) else [value]
    if isinstance(value, (list, tuple)) and value:
        first = value[0]
        if hasattr(first, "quads") or as_array(name, first).shape not in ((), (2,), (4,), (8,), (9,), (4, 2)):
            items = list(value)
    try:
        return [as_page(item) for item in items]
    except (ValueError, TypeError) as error:
        raise type(error)(f"{name}: {error}") from None


def _outside(quads: np.ndarray, ignored: np.ndarray) -> np.ndarray:
    """The quads that have at most half of their area in each ignored region."""
    if not len(quads) or not len(ignored):
        return quads
    import shapely

    polygons = shapely.polygons(np.concatenate([quads, ignored]))
    polygons = np.where(shapely.is_valid(polygons), polygons, shapely.convex_hull(polygons))
    own, regions = polygons[: len(quads)], polygons[len(quads) :]
    rows, columns = shapely.STRtree(regions).query(own)
    inside = shapely.area(shapely.intersection(own[rows], regions[columns]))
    return np.delete(quads, rows[inside > (0.5 + TIE_MARGIN) * shapely.area(own[rows])], 0)


def _match(predictions: np.ndarray, truth: np.ndarray, threshold: float) -> Evaluation:
    free = np.ones(len(predictions), bool)
    step = max(_PAIRS_AT_ONCE // max(len(predictions), 1), 1)
    for start in range(0, len(truth), step):
        for close in quad_iou(truth[start : start + step], predictions) > threshold:
            free[np.flatnonzero(close & free)[:1]] = False
    return Evaluation(int((~free).sum()), len(predictions), len(truth))
