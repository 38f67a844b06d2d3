"""docTR and OnnxTR, which are built alike: an OCR or KIE predictor, a detection predictor, or its model."""

from typing import Any

import numpy as np

from quadnms._detectors.db import postprocess_db
from quadnms.integrations._mixins import Mixin, Part
from quadnms.integrations._order import voted_angle

#: The corners of a row of x0, y0, x1, y1.
_CORNERS = [[0, 1], [2, 1], [2, 3], [0, 3]]


class PostProcessor(Mixin):
    _reads = ("bin_thresh", "box_thresh", "unclip_ratio", "assume_straight_pages")
    _replaces_all = True

    def __call__(self: Any, proba_map: np.ndarray) -> list[list[np.ndarray]]:
        """For each page and class, rows of x0, y0, x1, y1, score, or of four corners and (0, score)."""
        try:
            found = postprocess_db(
                proba_map,
                preset="doctr",
                layout="channels_last",
                pixel_threshold=self.bin_thresh,
                score_threshold=self.box_thresh,
                unclip_ratio=self.unclip_ratio,
                upright=bool(self.assume_straight_pages),
            )
        except ValueError:  # the engine goes on after NaN, or with a threshold out of range
            return self._stock.__call__(proba_map)
        n_pages, height, width, n_classes = proba_map.shape
        corners, scores = found.quads / (width, height), found.scores
        if self.assume_straight_pages:
            rows = np.column_stack([corners[:, 0], corners[:, 2], scores])
        else:
            rows = np.concatenate([corners, (scores[:, None] * (0, 1))[:, None]], axis=1)
        return [
            [rows[(found.image_ids == page) & (found.class_ids == kind)] for kind in range(n_classes)]
            for page in range(n_pages)
        ]


class Builder(Mixin):
    def _sort_boxes(self, boxes: np.ndarray, shape: tuple[int, int] | None = None) -> tuple[np.ndarray, ...]:
        """Return the words' order, and level boxes from which the builder makes its lines.

        Each of our lines gets a row of its own in those, with its words from left to right and their real
        gaps. So the builder finds the same lines, and still splits them by its own `paragraph_break`.
        """
        _, level = self._stock._sort_boxes(boxes, shape)
        height, width = (1, 1) if shape is None else shape
        quads = (boxes if boxes.ndim == 3 else boxes[:, _CORNERS]) * (width, height)
        angle = voted_angle(quads)  # the crop classifier has moved each word's first corner to its top left
        upright = level[:, _CORNERS] * (width, height)
        is_turned = angle is not None or self._options.angle is not None
        order, line_ids = self._options.order(quads if is_turned else upright, angle)
        low, high = upright[order, 0] / width, upright[order, 2] / width
        lengths = (high - low)[:, 0].clip(1e-6)
        gaps = np.maximum(low[1:] - high[:-1], low[:-1] - high[1:]).max(1).clip(0)
        lefts = np.empty(len(order))
        lefts[order] = np.append(0, np.cumsum(lengths[:-1] + gaps))
        text_height = float(np.median(level[:, 3] - level[:, 1])) or 1.0
        tops, rights = 2 * text_height * line_ids, lefts + lengths[np.argsort(order)]
        return order, np.column_stack([lefts, tops, rights, tops + text_height])


def find_parts(engine: Any) -> list[Part]:
    detector = getattr(engine, "det_predictor", engine)
    model = getattr(detector, "model", detector)
    parts = [Part("detection postprocessor", getattr(model, "postprocessor", None), PostProcessor)]
    if detector is not engine:
        parts.append(Part("doc_builder", getattr(engine, "doc_builder", None), Builder))
    return parts
