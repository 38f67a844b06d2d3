"""Weighted box fusion of several pages of one image."""

from collections.abc import Iterable
from itertools import chain
from typing import Any

import numpy as np

from quadnms._core.call import Array, Call, to_numpy
from quadnms._core.checks import check_choice, check_number
from quadnms._core.contracts import LARGEST_COORDINATE, TIE_MARGIN
from quadnms._core.inputs import as_column
from quadnms._core.regions import Regions
from quadnms._page.page import Page, as_page


def fuse(
    pages: Iterable[Any], *, weights: Array = None, iou_threshold: float = 0.55, score: str = "mean"
) -> Page:
    """Join what several detectors, or several views, found in one image, by weighted box fusion.

    By descending score × weight, each quad joins the fused quad of its class that it overlaps most, if by
    more than `iou_threshold`, or else starts one. A fused quad is its members' mean, weighted by that
    product, whatever corner each starts at. It computes on the CPU.

    Parameters
    ----------
    pages : a `Page` of quads, or one image's result, for each detector or view, all in the same pixels
        If none has scores, each row scores 1. Beside numbered classes, a page without any has class "0".
    weights : a number for each page, 1 by default
    score : "mean" or "max"
        The members' mean product × min(members, pages) / the sum of the weights, so what few pages found
        scores low. Or the greatest product / the greatest weight.

    Returns
    -------
    Page
        By descending score. A row has the class, text and first corner of its best member. Lines, blocks and
        cells are not kept.

    Examples
    --------
    >>> first = Page([[0, 0, 8, 0, 8, 2, 0, 2]], scores=[0.75])
    >>> second = Page([[10, 2, 0, 2, 0, 0, 10, 0], [20, 0, 28, 0, 28, 2, 20, 2]], scores=[0.25, 0.5])
    >>> fused = fuse([first, second])
    >>> fused.boxes.tolist(), fused.scores.tolist()
    ([[0.0, 0.0, 8.5, 2.0], [20.0, 0.0, 28.0, 2.0]], [0.5, 0.25])
    """
    views = _views(pages)
    weights = _weights(weights, len(views))
    threshold = check_number("iou_threshold", iou_threshold, 0, 1) + TIE_MARGIN
    check_choice("score", score, ("mean", "max"))
    image = _image_fields(views)
    filled = [page for page in views if len(page)] or views[:1]
    quads = np.concatenate([page.quads for page in filled])
    if float(abs(quads).max(initial=0)) > LARGEST_COORDINATE:
        raise ValueError(f"quads must be finite (within ±1e150), got {abs(quads).max():g}")
    products = _scores(views) * np.repeat(weights, list(map(len, views)))
    names, groups = _classes(views)

    means, kernels = quads.astype(np.float64), Call("cpu").kernels("suppression.fusion")
    leaders, totals, counts = kernels.fuse(means, products, groups, threshold)
    rows = np.flatnonzero(counts)
    if score == "max":
        scores = products[rows] / weights.max()
    else:
        scores = totals[rows] / counts[rows] * np.minimum(counts[rows], len(views)) / weights.sum()
    order = np.argsort(-scores, kind="stable")
    rows = rows[order]
    return Page(
        means.take(rows, 0).astype(quads.dtype, copy=False),
        scores=scores[order].astype(quads.dtype),
        classes=[names[group] for group in groups[rows].tolist()] if names else None,
        ignore=np.concatenate([page.ignore for page in filled])[rows],
        **_best_texts(filled, products, leaders, rows),
        **image,
    )


def _views(pages: Any) -> list[Page]:
    if isinstance(pages, (Regions, str)) or not isinstance(pages, Iterable):
        raise TypeError(f"pages must be a list, one for each detector or view, got {type(pages).__name__}")
    views = []
    for index, item in enumerate(pages):
        try:
            views.append(page := as_page(item))
            if page.polygons is not None:
                raise ValueError(
                    "polygons cannot be averaged. Use polygon_nms, or Page(page, polygons=page.quads)"
                )
        except (ValueError, TypeError) as error:
            raise type(error)(f"pages[{index}]: {error}") from None
    if not views:
        raise ValueError("pages must have at least one page")
    return views


def _weights(weights: Array, n_pages: int) -> np.ndarray:
    if weights is None:
        return np.ones(n_pages)
    values = to_numpy(as_column("weights", weights, n_pages)).astype(np.float64)
    if not ((values >= 0).all() and 0 < values.sum() < np.inf):
        raise ValueError(f"weights must be finite, not negative and not all 0, got {values.tolist()}")
    return values


def _image_fields(views: list[Page]) -> dict[str, Any]:
    """What tells of the image, from the first page that has it."""
    sizes = list(dict.fromkeys(page.image_size for page in views if page.image_size))
    if len(sizes) > 1:
        raise ValueError(
            f"pages must be in the pixels of one image, got the sizes {sizes[0]} and {sizes[1]}: bring each "
            "view back with its turned() or warped()"
        )
    names = ("name", "image_size", "dpi", "right_to_left")
    return {name: value for page in views[::-1] for name in names if (value := getattr(page, name))}


def _scores(views: list[Page]) -> np.ndarray:
    if all(page.scores is None for page in views if len(page)):
        return np.ones(sum(map(len, views)))
    for index, page in enumerate(views):
        if len(page) and page.scores is None:
            raise ValueError(f"pages[{index}] has no scores, and others have: pass Page(page, scores=...)")
        if page.scores is not None and (page.scores < 0).any():
            raise ValueError(
                f"pages[{index}] has the score {page.scores.min():g} in row {page.scores.argmin()}, but "
                "fusion weighs by score and expects none to be negative. If they are logits, apply a sigmoid"
            )
    return np.concatenate([page.scores for page in views if page.scores is not None])


def _classes(views: list[Page]) -> tuple[list[str], np.ndarray]:
    """The classes, and each row's place among them."""
    if not any(page.classes for page in views):
        return [], np.zeros(sum(map(len, views)), np.int64)
    # A page made from a result has no classes where all its ids were 0.
    classes = list(chain.from_iterable(page.classes or ["0"] * len(page) for page in views))
    places = {name: place for place, name in enumerate(dict.fromkeys(classes))}
    for index, page in enumerate(views):
        if len(page) and not page.classes and not all(map(str.isdecimal, places)):
            raise ValueError(f"pages[{index}] has no classes, and others have: pass Page(page, classes=...)")
    return list(places), np.fromiter(map(places.__getitem__, classes), np.int64, len(classes))


def _best_texts(
    pages: list[Page], products: np.ndarray, leaders: np.ndarray, rows: np.ndarray
) -> dict[str, Any]:
    """For each leader in `rows`, what was read of its best member that has a text."""
    if not any(page.texts for page in pages):
        return {}
    texts = list(chain.from_iterable(page.texts or [""] * len(page) for page in pages))
    ranked = np.lexsort((-products, np.array([not text for text in texts]), leaders))
    best = ranked[np.searchsorted(leaders[ranked], rows)]
    fields: dict[str, Any] = {"texts": [texts[row] for row in best.tolist()]}
    if all(page.text_scores is not None for page in pages if page.texts):
        scores = [
            np.zeros(len(page), "f4") if page.text_scores is None else page.text_scores for page in pages
        ]
        fields["text_scores"] = np.concatenate(scores)[best]
    return fields
