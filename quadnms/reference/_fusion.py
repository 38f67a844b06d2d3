"""Soft-NMS and weighted box fusion, each shape against all others."""

from typing import Any

import numpy as np

from quadnms._core.call import Array, to_numpy
from quadnms._core.coercion import scored_quads
from quadnms._page.page import Page, as_page
from quadnms.reference._geometry import as_corners, box_corners, quad_iou
from quadnms.reference._suppression import _column, _mean_quad, _taking_part


def soft_nms(
    quads: Array,
    scores: Array = None,
    *,
    method: str = "gaussian",
    sigma: float = 0.5,
    iou_threshold: float = 0.5,
    score_threshold: float | None = 0.001,
    metric: str = "iou",
    groups: Array | None = None,
    max_output: int | None = None,
    fmt: str = "xyxy",
    on_invalid: str = "raise",
) -> tuple[np.ndarray, np.ndarray]:
    """Mirror `quadnms.soft_nms`."""
    quads, scores, groups = scored_quads(quads, scores, groups)
    quads = box_corners(quads, fmt) if to_numpy(quads).shape[1:] == (4,) else as_corners(quads)
    left = _taking_part(quads, scores, score_threshold, np.ones(len(quads)), on_invalid)
    given, ids = to_numpy(scores), _column(groups, 0, len(quads))
    least = np.promote_types(given.dtype, np.float32).type(score_threshold or 0)
    scores, kept = given.astype(np.float64), []
    while len(left):
        kept.append(best := left[scores[left].argmax()])
        left = left[left != best]
        if (ids[kept] == ids[best]).sum() > (len(quads) if max_output is None else max_output):
            kept.pop()
        others = left[ids[left] == ids[best]]
        overlap = quad_iou(quads[[best]], quads[others], metric=metric)[0]
        linear = np.where(overlap > iou_threshold + 1e-9, 1 - overlap, 1)
        scores[others] *= {"gaussian": np.exp(-(overlap**2) / sigma), "linear": linear}[method]
        left = left[scores[left] >= least]
    return np.array(kept, np.int64), scores[kept]


def fuse(pages: Any, *, weights: Array = None, iou_threshold: float = 0.55, score: str = "mean") -> Page:
    """Mirror the quads, scores and classes of `quadnms.fuse`."""
    pages = list(map(as_page, pages))
    weights = np.ones(len(pages)) if weights is None else to_numpy(weights).astype(np.float64)
    quads = np.concatenate([page.quads for page in pages]).astype(np.float64)
    products = np.concatenate([np.ones(len(page)) if page.scores is None else page.scores for page in pages])
    products = products * np.repeat(weights, list(map(len, pages)))
    classes = np.array([name for page in pages for name in page.classes or ["0"] * len(page)])
    clusters: dict[int, list[int]] = {}
    means = quads.copy()
    for row in np.argsort(-products, kind="stable"):
        alike = [leader for leader in clusters if classes[leader] == classes[row]]
        overlap = quad_iou(quads[[row]], means[alike])[0]
        leader = alike[overlap.argmax()] if overlap.max(initial=0) > iou_threshold + 1e-9 else row
        members = clusters[leader] = [*clusters.get(leader, []), row]
        means[leader] = _mean_quad(quads[members], products[members], np.ones(len(members)))

    def score_of(leader: int) -> float:
        own = products[clusters[leader]]
        mean = own.mean() * min(len(own), len(pages)) / weights.sum()
        return {"mean": mean, "max": own.max() / weights.max()}[score]

    rows = sorted(sorted(clusters), key=score_of, reverse=True)
    named = any(page.classes for page in pages)
    return Page(means[rows], scores=list(map(score_of, rows)), classes=classes[rows] if named else None)
