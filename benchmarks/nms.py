"""NMS and IoU against torchvision, OpenCV, powerboxes and lsnms."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import cv2
import lsnms
import numpy as np
import powerboxes
import torch
import torchvision

import quadnms
from benchmarks.harness import Table, duration, medians, ratio, show
from quadnms import reference
from tools.samples import PAGES, candidates, random_boxes, rectangles, upright


def box_peers(boxes: np.ndarray, scores: np.ndarray) -> dict[str, Callable[[], Any]]:
    """Each with its input already in the form that it wants."""
    wide, sizes = (
        scores.astype(np.float64),
        np.hstack([boxes[:, :2], boxes[:, 2:] - boxes[:, :2]]).astype(np.float64),
    )
    return {
        "torchvision": partial(torchvision.ops.nms, torch.tensor(boxes), torch.tensor(scores), 0.5),
        "OpenCV": partial(cv2.dnn.NMSBoxes, sizes, scores, 0.0, 0.5),
        "powerboxes": partial(powerboxes.nms, boxes, wide, 0.5, 0.0),
        "powerboxes R-tree": partial(powerboxes.rtree_nms, boxes, wide, 0.5, 0.0),
        "lsnms": partial(lsnms.nms, boxes.astype(np.float64) - boxes.min(), wide, 0.5),  # no negative corners
    }


def upright_nms() -> Table:
    cases = {f"{size:,} random": random_boxes(size) for size in (100, 1000, 5000, 10_000)}
    for page in ("page_skewed", "journal", "receipt"):
        quads, scores = candidates(page)
        cases[page] = upright(quads), scores
    rows = []
    for name, (boxes, scores) in cases.items():
        peers, call = box_peers(boxes, scores), partial(quadnms.box_nms, boxes, scores)
        assert np.array_equal(call(), peers["torchvision"]())
        ours, *theirs = medians(call, *peers.values(), seconds=0.2, rounds=3)
        rows.append(
            (
                name,
                *map(duration, (ours, *theirs)),
                ratio(min(theirs) / ours, 1.2 if len(boxes) == 100 else 3),
            )
        )
    return Table(
        "Upright NMS",
        "`box_nms` at IoU 0.5, with torchvision's indices. Random boxes are 10 to 100 pixels on a square "
        "of 1,000; a page is its candidates' enclosing boxes. Targets: 3x the fastest peer, and 1.2x at 100 "
        "boxes.",
        ("boxes", "quadnms", *peers, "against the fastest"),
        rows,
    )


def rotated_nms() -> Table:
    rows = []
    for page in PAGES:
        quads, scores = candidates(page)
        turned = quadnms.convert_boxes(quads.astype(np.float64), "quad", "opencv")
        listed = [((x, y), (w, h), angle) for x, y, w, h, angle in turned.tolist()]
        call = partial(quadnms.quad_nms, quads, scores, iou_threshold=0.3)
        tree = partial(powerboxes.rtree_rotated_nms, turned, scores.astype(np.float64), 0.3, 0.0)
        part = quads[:2000], scores[:2000]
        assert np.array_equal(*(side.quad_nms(*part, iou_threshold=0.3) for side in (quadnms, reference)))
        opencv = partial(cv2.dnn.NMSBoxesRotated, listed, scores, 0.0, 0.3)
        ours, first, second = medians(call, tree, opencv, seconds=0.2, rounds=3)
        rows.append(
            (page, *map(duration, (ours, first, second)), ratio(first / ours, 30), ratio(second / ours, 50))
        )
    return Table(
        "Rotated NMS",
        "`quad_nms` at IoU 0.3, against `rtree_rotated_nms` and `NMSBoxesRotated`; a page's first 2,000 "
        "rows are checked against shapely. Targets: 30x powerboxes, 50x OpenCV.",
        ("page", "quadnms", "powerboxes", "OpenCV", "against powerboxes", "against OpenCV"),
        rows,
    )


def rotated_iou() -> Table:
    spread = np.random.default_rng(0).uniform([-5, -5, 40, 15, -1], [5, 5, 80, 30, 1], (500, 5))
    cases = {
        "all overlap": rectangles(*spread.T).astype(np.float32),
        "page_skewed": candidates("page_skewed")[0][:2000],
    }
    rows = []
    for name, quads in cases.items():
        turned = torch.tensor(quadnms.convert_boxes(quads, "quad", "torchvision"))
        call, peer = (
            partial(quadnms.quad_iou, quads, quads),
            partial(torchvision.ops.box_iou, turned, turned, "cxcywhr"),
        )
        assert np.allclose(call()[:40], reference.quad_iou(quads[:40], quads), atol=1e-6)
        ours, theirs = medians(call, peer, rounds=3)
        rows.append(
            (name, f"{len(quads) ** 2:,}", duration(ours), duration(theirs), ratio(theirs / ours, 35))
        )
    return Table(
        "Rotated IoU",
        "`quad_iou` of all pairs, against torchvision's rotated `box_iou`. Target: 35x.",
        ("quads", "pairs", "quadnms", "torchvision", "against torchvision"),
        rows,
    )


def small_calls() -> Table:
    quads, scores = (column[:10] for column in candidates("page_skewed"))
    calls = {
        "merge_quads": partial(quadnms.merge_quads, quads, scores),
        "quad_nms": partial(quadnms.quad_nms, quads, scores),
        "quad_iou": partial(quadnms.quad_iou, quads, quads),
    }
    theirs, *ours = medians(box_peers(*random_boxes(100))["torchvision"], *calls.values())
    return Table(
        "Small calls",
        f"A call on 10 quads, against torchvision's `nms` on 100 boxes ({duration(theirs)}). Target: a "
        "third.",
        ("operation", "time", "share"),
        [
            (f"`{name}`", duration(time), ratio(time / theirs, at_most=1 / 3))
            for name, time in zip(calls, ours, strict=True)
        ],
        published=False,
    )


def tables() -> Iterator[Table]:
    yield from (upright_nms(), rotated_nms(), rotated_iou(), small_calls())


if __name__ == "__main__":
    show(tables())
