"""The calls that `check` makes on both back ends: seeded inputs for every operation that has kernels."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

import quadnms


class Case(NamedTuple):
    """One call. Floats may differ by `tolerance` plus float32 rounding; integers may not differ at all."""

    function: Callable[..., Any]
    arguments: tuple[Any, ...]
    options: dict[str, Any]
    tolerance: float = 1e-4


def cases(tiny: bool) -> Iterator[Case]:
    """`tiny` is for the interpreter. A card gets sizes that span many programs and end inside one."""
    rng = np.random.default_rng(0)
    yield from _shape_cases(rng, 37 if tiny else 5003)
    yield from _map_cases(rng, 12 if tiny else 150)
    yield from _head_cases(rng, (32, 64) if tiny else (640, 608))
    yield from _image_cases(rng, 24 if tiny else 601)


def _words(rng: np.random.Generator, n_rows: int) -> np.ndarray:
    """Clusters of skewed quads that touch their neighbours. Some are concave or cross themselves."""
    n_words = n_rows // 12 + 1
    angles = rng.uniform(-0.6, 0.6, n_words)
    turns = np.stack([np.cos(angles), np.sin(angles), -np.sin(angles), np.cos(angles)], 1).reshape(-1, 2, 2)
    corners = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) * rng.uniform((15, 5), (50, 12), (n_words, 1, 2))
    words = corners @ turns + rng.uniform(0, 50 * n_words**0.5, (n_words, 1, 2))
    quads = words[rng.integers(n_words, size=n_rows)] + rng.normal(0, 2, (n_rows, 4, 2))
    quads[::5] = quads[::5, ::-1]
    quads[::11, 2] = quads[::11, :2].mean(1) * 0.8 + quads[::11, 3] * 0.2
    quads[::13] = quads[::13][:, [0, 2, 1, 3]]
    return quads.astype(np.float32)


def _shape_cases(rng: np.random.Generator, n_rows: int) -> Iterator[Case]:
    quads = _words(rng, n_rows)
    boxes = np.concatenate([quads.min(1), quads.max(1)], 1).round()  # whole pixels make exact ties
    scores = rng.random(n_rows, np.float32).round(2)
    grouped = {"groups": rng.integers(3, size=n_rows), "score_threshold": 0.2, "max_output": n_rows // 12}
    for iou, shapes in ((quadnms.quad_iou, quads), (quadnms.box_iou, boxes)):
        yield Case(iou, (shapes[:301], shapes), {})
        yield Case(iou, (shapes, shapes + 3), {"aligned": True, "metric": "ios"})
    yield Case(quadnms.quad_adjacency, (quads,), {})
    yield Case(quadnms.quad_adjacency, (quads,), {"metric": "ios", "groups": grouped["groups"]})
    yield Case(quadnms.merge_quads, (quads, scores), {})
    yield Case(quadnms.merge_quads, (quads, scores), {"iou_threshold": 0.3, "score": "sum", **grouped})
    yield Case(quadnms.merge_quads, (quads, scores), {"method": "greedy", "score": "max"})
    edges = rng.integers(n_rows, size=(n_rows // 2, 2))
    yield Case(quadnms.merge_from_adjacency, (quads, scores, edges), {})
    for nms, shapes in ((quadnms.quad_nms, quads), (quadnms.box_nms, boxes)):
        yield Case(nms, (shapes, scores), {})
        yield Case(nms, (shapes, scores), grouped)


def _map_cases(rng: np.random.Generator, side: int) -> Iterator[Case]:
    score = rng.random((2, 1, side, side + 1), np.float32) * 0.95
    # Whole, upright geometry decodes to the same bits everywhere, so the merges after it must agree exactly.
    geometry = rng.integers(2, 12, (2, 5, side, side + 1)).astype(np.float32)
    turned = geometry.copy()
    geometry[:, 4], turned[:, 4] = 0, rng.uniform(-0.7, 0.7, (2, side, side + 1))
    yield Case(quadnms.decode_rbox, (score, turned), {})
    yield Case(quadnms.decode_rbox, (score, turned.astype(np.float16)), {"convention": "nemotron"})
    yield Case(quadnms.decode_rbox, (score, np.concatenate([turned, geometry[:, :3]], 1)), {})
    yield Case(quadnms.postprocess_east, (score, geometry), {})


def _head_cases(rng: np.random.Generator, size: tuple[int, int]) -> Iterator[Case]:
    anchors, strides = quadnms.anchor_grid(size)
    yield Case(quadnms.anchor_grid, (size,), {"like": strides})
    distances = rng.random((2, 4, len(anchors)), np.float32) * 6
    logits = rng.standard_normal((2, 64, len(anchors)), np.float32) * 3
    angles = rng.standard_normal((2, len(anchors)), np.float32)
    pixels = 2e-3  # a card's exp, sin and cos differ in their last bits, which a stride of 32 enlarges
    yield Case(quadnms.decode_ltrb, (distances, anchors, strides), {})
    yield Case(quadnms.decode_dfl, (logits, anchors, strides), {}, pixels)
    yield Case(quadnms.decode_obb, (distances, angles, anchors, strides), {}, pixels)
    yield Case(quadnms.decode_obb, (logits, angles, anchors, strides), {"angle_logits": True}, pixels)
    boxes = np.concatenate([anchors.T * strides + distances[:, :2], distances[:, 2:] * 8 + 16], 1)
    output = np.concatenate([boxes, rng.random((2, 3, len(anchors)), np.float32) ** 4], 1)
    yield Case(quadnms.postprocess_yolo, (output,), {"iou_threshold": 0.45})
    oriented = np.concatenate([output, angles[:, None]], 1)
    yield Case(quadnms.postprocess_yolo, (oriented,), {"task": "obb", "class_agnostic": True}, pixels)


def _image_cases(rng: np.random.Generator, side: int) -> Iterator[Case]:
    image = rng.integers(256, size=(side, side * 3 // 2, 3), dtype=np.uint8)
    level = 1 / 255
    yield Case(quadnms.letterbox, ([image, image[:, ::2].copy()], side + 7), {"bgr": True}, level)
    yield Case(quadnms.letterbox, (image, side // 2), {"dtype": "float16"}, level)
    quads = _words(rng, side // 6) * 0.3
    yield Case(quadnms.crop_quads, (image, quads), {"height": min(side // 3, 48), "turn_ratio": 1.5}, level)
    transform = quadnms.Transform.for_letterbox(image.shape[:2], side + 7)
    yield Case(transform.quads_to_source, (quads,), {})
    yield Case(transform.boxes_to_input, (np.concatenate([quads.min(1), quads.max(1)], 1),), {})
