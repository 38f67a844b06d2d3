"""Precision, recall and F of detected regions by the ICDAR 2015 protocol, and how well they were read."""

from collections import Counter
from dataclasses import dataclass, field, fields
from itertools import compress
from typing import Any

import numpy as np

from quadnms._core.call import Array, Call, as_array, to_numpy
from quadnms._core.checks import check_choice, check_number
from quadnms._core.contracts import TIE_MARGIN
from quadnms._core.inputs import as_column
from quadnms._core.outlines import POINT_SHAPES, as_outlines, is_list, leading_shape
from quadnms._core.regions import Regions, is_one_image
from quadnms._metrics.texts import composed, edit_distance, is_read
from quadnms._page.columns import brief
from quadnms._page.page import Page, as_page
from quadnms._polygons import Polygons
from quadnms._results import Detections

#: The kinds of match, and the field of a page that each needs.
MATCHES = {"shape": "", "text": "texts", "class": "classes"}


@dataclass(frozen=True)
class Evaluation:
    """The counts of `evaluate`. Add evaluations, with `+` or `sum`, to cover several pages.

    They are equal when their first three counts are. The others are None unless every page that has any
    region has their fields.

    Attributes
    ----------
    n_matches : pairs of one prediction and one true region
    n_predictions : predictions, less those that lie in ignored regions
    n_truth : true regions, less the ignored ones
    by_class : an evaluation for each class, in which a match also needs the class
    n_character_errors, n_characters : the two counts of `character_error_rate`
    n_successors_kept, n_successors : the two counts of `successors_kept`
    """

    n_matches: int = 0
    n_predictions: int = 0
    n_truth: int = 0
    by_class: dict[str, "Evaluation"] | None = field(default=None, compare=False, repr=False)
    n_character_errors: int | None = field(default=None, compare=False, repr=False)
    n_characters: int | None = field(default=None, compare=False, repr=False)
    n_successors_kept: int | None = field(default=None, compare=False, repr=False)
    n_successors: int | None = field(default=None, compare=False, repr=False)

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

    @property
    def character_error_rate(self) -> float | None:
        """Edits over true characters, with case. All of a missed or an invented region's text is wrong."""
        return (self.n_character_errors or 0) / self.n_characters if self.n_characters else None

    @property
    def successors_kept(self) -> float | None:
        """Among matched regions, the share that the same one follows on both pages.

        A page has an order if it has `line_ids` or `block_ids`, as `arrange` gives it.
        """
        return (self.n_successors_kept or 0) / self.n_successors if self.n_successors else None

    def __add__(self, other: "Evaluation") -> "Evaluation":
        if not isinstance(other, Evaluation):
            return NotImplemented
        if Evaluation() in (self, other):
            return other if self == Evaluation() else self
        return Evaluation(
            *(_sum(getattr(self, each.name), getattr(other, each.name)) for each in fields(self))
        )

    def __radd__(self, other: int) -> "Evaluation":
        return self if other == 0 else NotImplemented

    def __str__(self) -> str:
        shares = {"character error rate": self.character_error_rate, "successors kept": self.successors_kept}
        return (
            f"precision {self.precision:.4f}, recall {self.recall:.4f}, F {self.f_score:.4f} "
            f"({self.n_matches} matches, {self.n_predictions} predictions, {self.n_truth} true regions)"
        ) + "".join(f", {name} {share:.4f}" for name, share in shares.items() if share is not None)

    def __setstate__(self, state: Any) -> None:
        """Releases up to 0.2.0 pickled a list of the first three counts."""
        vars(self).update(state if isinstance(state, dict) else vars(Evaluation(*state)))


def _sum(first: Any, second: Any) -> Any:
    if first is None or second is None:
        return None
    if isinstance(first, dict):
        names = sorted(first | second)
        return {name: first.get(name, Evaluation()) + second.get(name, Evaluation()) for name in names}
    return first + second


def evaluate(
    predictions: Any, truth: Any, *, ignore: Array = None, iou_threshold: float = 0.5, match: str = "shape"
) -> Evaluation:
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
    match : "shape", "text" or "class"
        With "class", a true region takes only a prediction of its class. With "text", a pair counts only if
        it reads the same, by ICDAR's end-to-end rule: in any case, and with or without one mark of
        punctuation at each end of the true text. A page that lacks the field is an error.

    Returns
    -------
    Evaluation
        With `precision`, `recall` and `f_score`, from counts summed over the pages. Where the pages have the
        fields, also `by_class`, and from the pairs by shape `character_error_rate` and `successors_kept`.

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
    check_choice("match", match, MATCHES)
    found, true = _pages("predictions", predictions), _pages("truth", truth)
    if len(true) == 1 and is_one_image(predictions):
        found = _pages("predictions", [predictions])
    elif len(found) == 1 and is_one_image(truth):
        true = _pages("truth", [truth])
    if len(found) != len(true):
        raise ValueError(f"predictions and truth must have as many pages, got {len(found)} and {len(true)}")
    _require_fields("predictions", found, match)
    _require_fields("truth", true, match)
    if ignore is None:
        ignore = [None] * len(true)
    elif len(true) == 1 and as_array("ignore", ignore).ndim < 2:
        ignore = [ignore]
    elif len(ignore) != len(true):
        raise ValueError(f"ignore must have a mask for each of the {len(true)} pages, got {len(ignore)}")
    pages = zip(found, true, ignore, strict=True)
    return sum((_match(*page, threshold, match) for page in pages), Evaluation())


def _pages(name: str, value: Any) -> list[Page]:
    items = value.per_image() if isinstance(value, (Detections, Polygons)) else [value]
    if isinstance(value, (list, tuple)) and value and _is_page(name, value[0]):
        items = list(value)
    try:
        return list(map(_as_page, items))
    except (ValueError, TypeError) as error:
        raise type(error)(f"{name}: {error}") from None


def _as_page(item: Any) -> Page:
    page = as_page(item)
    if page.classes is None and isinstance(item, (Detections, Polygons)):  # all its class ids are 0
        page.classes = ["0"] * len(page)
    return page


def _is_page(name: str, item: Any) -> bool:
    """Tell a page from one of a page's regions."""
    if isinstance(item, Regions):
        return True
    shape = leading_shape(item if is_list(item) else as_array(name, item))
    return shape == (0,) or (len(shape) > 1 and shape[1:] not in POINT_SHAPES)


def _require_fields(name: str, pages: list[Page], match: str) -> None:
    for index, page in enumerate(pages if match != "shape" else ()):
        if not _have([page], MATCHES[match]):
            which = brief(page.name) if page.name else index
            raise ValueError(
                f"matching by {match} needs {MATCHES[match]}, and page {which} of the {name} has none"
            )


def _have(pages: list[Page], *names: str) -> bool:
    """Whether each page has one of these fields. A page without regions lacks nothing."""
    return all(not len(page) or any(getattr(page, name) is not None for name in names) for page in pages)


def _match(predictions: Page, truth: Page, mask: Array, threshold: float, match: str) -> Evaluation:
    ignored, pages = truth.ignore, [predictions, truth]
    if mask is not None:
        ignored = ignored | (to_numpy(as_column("ignore", mask, len(truth))) != 0)
    kernels = Call("cpu").kernels("metrics.matching")
    outlines = [as_outlines("page", page).on_host() for page in pages]
    found_texts, true_texts = composed(predictions.texts), composed(truth.texts)

    def right_rows(partners: np.ndarray) -> list[int]:
        rows = np.flatnonzero(partners >= 0).tolist()
        if match == "text":
            return [row for row in rows if is_read(found_texts[row], true_texts[partners[row]])]
        return rows

    one_class = tuple(np.zeros(len(page), np.int64) for page in pages)
    partners = kernels.match(*outlines, ignored, one_class, threshold)
    counted, n_matches = partners != kernels.LEFT_OUT, len(right_rows(partners))
    more: dict[str, Any] = {}
    if _have(pages, "classes"):
        found, true = predictions.classes or [], truth.classes or []
        places = {name: place for place, name in enumerate({*found, *true})}
        ids = tuple(np.array([places[name] for name in names], np.int64) for names in (found, true))
        rows = right_rows(kernels.match(*outlines, ignored, ids, threshold) if len(places) > 1 else partners)
        hits = Counter(found[row] for row in rows)
        n_found, n_true = Counter(compress(found, counted)), Counter(compress(true, ~ignored))
        more["by_class"] = {
            name: Evaluation(hits[name], n_found[name], n_true[name]) for name in sorted(n_found | n_true)
        }
        n_matches = len(rows) if match == "class" else n_matches
    are_labels = bool(truth.texts) and truth.texts == truth.classes  # as DOTA's are: nothing was read
    if _have(pages, "texts") and not are_labels:
        read = {int(partners[row]): found_texts[row] for row in np.flatnonzero(partners >= 0)}
        wanted = list(compress(enumerate(true_texts), ~ignored))
        n_invented = sum(map(len, compress(found_texts, partners == kernels.UNMATCHED)))
        more["n_character_errors"] = n_invented + sum(
            edit_distance(read.get(row, ""), text) for row, text in wanted
        )
        more["n_characters"] = sum(len(text) for _, text in wanted)
    if _have(pages, "line_ids", "block_ids"):
        steps = np.diff(partners[partners >= 0].argsort())
        more |= {"n_successors_kept": int((steps == 1).sum()), "n_successors": len(steps)}
    return Evaluation(n_matches, int(counted.sum()), int((~ignored).sum()), **more)
