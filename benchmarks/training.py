"""Training targets, fusion and Soft-NMS beside their peers, and what test-time augmentation gains."""

from collections.abc import Iterator
from functools import partial

import cv2
import numpy as np
from ensemble_boxes import weighted_boxes_fusion

import quadnms
from benchmarks.harness import Table, duration, medians, ratio, show
from tools.samples import DATA, random_boxes, stored, upright
from tools.training_peers import ensemble_arguments, paddle_targets, whole_xywh

SIDE = 1024
PAGES = ("page_skewed", "page_rotated", "page_small_print")


def _truth(name: str) -> quadnms.Page:
    quads = stored(name)["truth"]
    return quadnms.Page(quads, ignore=((quads < 0) | (quads > SIDE)).any((1, 2)))


def _beside_peers() -> Table:
    truth, rng = _truth("page_rotated"), np.random.default_rng(0)
    words = truth.quads[~truth.ignore][:300].round()
    targets = partial(quadnms.db_targets, words, SIDE), partial(paddle_targets, words, (SIDE, SIDE))
    for ours, theirs in zip(targets[0](), targets[1](), strict=True):
        assert np.minimum(ours, theirs).sum() > 0.9 * np.maximum(ours, theirs).sum()  # it rounds corners

    boxes = [(upright(words) + rng.normal(size=(300, 4))).clip(0, SIDE) for _ in range(3)]
    pages = [
        quadnms.Page(quadnms.convert_boxes(each, "xyxy", "quad"), scores=rng.random(300)) for each in boxes
    ]
    fusion = partial(quadnms.fuse, pages), partial(weighted_boxes_fusion, *ensemble_arguments(pages, SIDE))
    np.testing.assert_allclose(fusion[0]().boxes, fusion[1]()[0] * SIDE, atol=1e-3)

    rows = []
    for job, peer, calls, target in [
        ("`db_targets`", "`MakeShrinkMap` and `MakeBorderMap` of PaddleOCR 2.10", targets, 30),
        ("`fuse`, three pages of their boxes", "ensemble-boxes", fusion, 50),
    ]:
        ours, theirs = medians(*calls, seconds=1)
        rows.append([job, duration(ours), peer, duration(theirs), ratio(theirs / ours, at_least=target)])
    rows.insert(
        1, ["`east_targets`", duration(*medians(partial(quadnms.east_targets, words, SIDE))), "", "", ""]
    )
    return Table(
        "Targets and fusion",
        f"300 turned words on a page of {SIDE:,} × {SIDE:,}, on one thread. Target: 30x and 50x.",
        ["job", "quadnms", "peer", "its time", "speed-up"],
        rows,
    )


def _soft_nms() -> Table:
    rows = []
    for count in (1_000, 10_000, 100_000):
        boxes, scores = random_boxes(count, side=30 * count**0.5)
        boxes = whole_xywh(boxes)
        quads = quadnms.convert_boxes(boxes, "xywh", "quad") @ np.float32([[0.8, 0.6], [-0.6, 0.8]])
        calls = [
            partial(quadnms.soft_nms, quads, scores),
            partial(quadnms.soft_nms, boxes, scores, fmt="xywh"),
        ]
        if count <= 10_000:
            calls.append(partial(cv2.dnn.softNMSBoxes, boxes, scores, 0.001, 0.5))
            np.testing.assert_allclose(calls[1]()[1], calls[2]()[0], rtol=1e-4)
        rows.append([f"{count:,}", *map(duration, medians(*calls, seconds=0.3, rounds=3)), ""][:4])
    return Table(
        "Soft-NMS",
        "Random boxes of 10 to 100 pixels at one density, with the Gaussian decay. Target: close to linear.",
        ["boxes", "as turned quads", "upright", "OpenCV, upright"],
        rows,
    )


def _augmentation() -> Table:
    network = cv2.dnn.readNetFromONNX(str(DATA / "demo_east.onnx"))

    def detect(image: np.ndarray, size: int) -> quadnms.Page:
        batch, transform = quadnms.letterbox(image, size, stride=16, bgr=True)
        network.setInput(batch)
        maps = network.forward(["score", "geometry"])
        found = quadnms.postprocess_east(*maps, iou_threshold=0.3, transform=transform)
        return quadnms.Page(found, image_size=image.shape[:2])

    def views(name: str, size: int) -> Iterator[quadnms.Page]:
        image = cv2.imread(str(DATA / "images" / f"{name}.jpg"))
        yield detect(image, size)
        yield detect(np.rot90(image, 2), size).turned(2)
        for angle in (-5, 5):
            matrix = cv2.getRotationMatrix2D((SIDE / 2, SIDE / 2), angle, 1)
            tilted = cv2.warpAffine(image, matrix, (SIDE, SIDE), borderValue=(255, 255, 255))
            yield detect(tilted, size).warped(cv2.invertAffineTransform(matrix), image_size=(SIDE, SIDE))

    truth, rows = list(map(_truth, PAGES)), []
    for size in (1024, 640):
        found = [list(views(name, size)) for name in PAGES]
        alone, fused = (
            [each[0] for each in found],
            [page[page.scores > 0.4] for page in map(quadnms.fuse, found)],
        )
        scores = [
            quadnms.evaluate(pages, truth, iou_threshold=t).f_score
            for pages in (alone, fused)
            for t in (0.5, 0.75)
        ]
        rows.append(
            [f"{size:,}", "{:.3f} / {:.3f}".format(*scores[:2]), "{:.3f} / {:.3f}".format(*scores[2:])]
        )
    return Table(
        "Test-time augmentation",
        "F at IoU 0.5 / 0.75 of the demo network on the three rendered pages, with the views of "
        "[the example](training.md#fusion), which were chosen on these pages.",
        ["input size", "one view", "four, fused"],
        rows,
    )


def tables() -> Iterator[Table]:
    cv2.setNumThreads(1)
    yield _beside_peers()
    yield _soft_nms()
    yield _augmentation()


if __name__ == "__main__":
    show(tables())
