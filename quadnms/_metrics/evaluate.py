"""Precision, recall and F of detected regions, by the ICDAR 2015 protocol."""

from dataclasses import dataclass
from typing import Any

from quadnms._core.call import Array, Call, as_array, to_numpy
from quadnms._core.checks import check_number
from quadnms._core.contracts import TIE_MARGIN
from quadnms._core.inputs import as_column
from quadnms._core.outlines import POINT_SHAPES, as_outlines, is_list, leading_shape
from quadnms._core.regions import Regions, is_one_image
from quadnms._page.page import Page, as_page
from quadnms._polygons import Polygons
from quadnms._results import Detections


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
    """Score predicted quads or polygons against the true ones, as the ICDAR 2015 challenge does.

    A prediction with more than half of its area in one ignored region is left out. Then each true region,
    in order, takes the first free prediction whose IoU with it is above `iou_threshold`. Scores play no
    part. Unlike the challenge's script, this accepts either winding, and reads an outline that crosses
    itself as `polygon_iou` does. It computes on the CPU, in time close to linear in the number of regions.

    Parameters
    ----------
    predictions, truth : one page, or a list of pages in the same order
        A page is (N, 4, 2) or (N, 8) quads, lanms's (N, 9) rows, polygons as a list of (V, 2) arrays or as
        (N, V, 2), a `Page` or a `Merged`. `Detections` and `Polygons` are one page for each image, and
        in a list must be of one image.
    ignore : (N,) bool, or a list of them for a list of pages, optional
        True regions to leave out, besides those that a `Page` marks itself.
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
    pages = zip(found, true, ignore, strict=True)
    return sum((_match(predicted, page, mask, threshold) for predicted, page, mask in pages), Evaluation())


def _pages(name: str, value: Any) -> list[Page]:
    items = value.per_image() if isinstance(value, (Detections, Polygons)) else [value]
    if isinstance(value, (list, tuple)) and value and _is_page(name, value[0]):
        items = list(value)
    try:
        return [as_page(item) for item in items]
    except (ValueError, TypeError) as error:
        raise type(error)(f"{name}: {error}") from None


def _is_page(name: str, item: Any) -> bool:
    """Tell a page from one of a page's regions."""
    if isinstance(item, Regions):
        return True
    shape = leading_shape(item if is_list(item) else as_array(name, item))
    return shape == (0,) or (len(shape) > 1 and shape[1:] not in POINT_SHAPES)


def _match(predictions: Page, truth: Page, mask: Array, threshold: float) -> Evaluation:
    ignored = truth.ignore
    if mask is not None:
        ignored = ignored | (to_numpy(as_column("ignore", mask, len(truth))) != 0)
    found, true = as_outlines("page", predictions).on_host(), as_outlines("page", truth).on_host()
    n_matches, n_left_out = Call("cpu").kernels("metrics.matching").match(found, true, ignored, threshold)
    return Evaluation(n_matches, len(predictions) - n_left_out, int((~ignored).sum()))
