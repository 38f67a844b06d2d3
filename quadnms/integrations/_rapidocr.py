"""RapidOCR: a `RapidOCR`, or its `TextDetector` alone."""

from typing import Any

import numpy as np

from quadnms._detectors.db import postprocess_db
from quadnms._layout.reading_order import reading_order
from quadnms.integrations._mixins import Mixin, Part
from quadnms.integrations._ppocr import in_reading_order, level_crop, score_mode


class PostProcess(Mixin):
    _reads = ("thresh", "box_thresh", "unclip_ratio", "min_size", "score_mode", "dilation_kernel")
    _replaces_all = True

    def __call__(self: Any, pred: np.ndarray, ori_shape: tuple[int, int]) -> tuple[np.ndarray, list[float]]:
        try:
            found = postprocess_db(
                pred[0, 0],
                preset="rapidocr",
                image_size=ori_shape,
                pixel_threshold=self.thresh,
                score_threshold=self.box_thresh,
                unclip_ratio=self.unclip_ratio,
                min_size=self.min_size,
                dilation=self.dilation_kernel is not None,
                score_mode=score_mode(self.score_mode),
            )
        except ValueError:  # the engine goes on after NaN, or with a threshold out of range
            boxes, scores = self._stock.__call__(pred, ori_shape)
            order = reading_order(boxes.reshape(-1, 4, 2), columns=self._recipe.columns).order
            return boxes[order], [scores[row] for row in order]
        return in_reading_order(found.quads.astype(np.float32), found.scores, self._recipe.columns)


class Detector(Mixin):
    def sorted_boxes(self: Any, dt_boxes: np.ndarray) -> np.ndarray:
        """`PostProcess` has ordered them: a sort here would part them from their scores."""
        return (
            dt_boxes if isinstance(self.postprocess_op, PostProcess) else self._stock.sorted_boxes(dt_boxes)
        )


class Pipeline(Mixin):
    def crop_text_regions(self, img: np.ndarray, det_boxes: np.ndarray) -> list[np.ndarray]:
        warp, crops = self._stock.crop_text_regions, [level_crop(img, box) for box in det_boxes]
        return [
            warp(img, [box])[0] if crop is None else crop for crop, box in zip(crops, det_boxes, strict=True)
        ]


def load_detector(engine: Any) -> None:
    if hasattr(engine, "_load_det_model"):
        engine._load_det_model()


def find_parts(engine: Any) -> list[Part]:
    alone = hasattr(engine, "postprocess_op")
    detector = engine if alone else getattr(engine, "text_det", None)
    parts = [
        Part("text_det", detector, Detector),
        Part("postprocess_op", getattr(detector, "postprocess_op", None), PostProcess),
    ]
    return parts if alone else [*parts, Part("pipeline", engine, Pipeline)]
