"""PaddleX, and PaddleOCR 3, which wraps it: a text detector, or any pipeline that has one inside."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from quadnms._core.checks import check_choice
from quadnms._detectors.db import postprocess_db
from quadnms._detectors.db_polygons import postprocess_db_polygons
from quadnms._imaging.polygon_crops import crop_polygons
from quadnms._layout.reading_order import reading_order
from quadnms.integrations._mixins import Mixin, Part, Unsupported
from quadnms.integrations._ppocr import TURN_RATIO, in_reading_order, level_crop, score_mode

#: How the names of attributes end, where a wrapper or a larger pipeline keeps what it calls.
_INNER = ("_pipeline", "_pipelines", "_predictor")
#: PaddleX registers each subclass of an operator under these names, and refuses one that is taken.
_UNREGISTERED = {"entities": ()}


class PostProcess(Mixin):
    _reads = ("thresh", "box_thresh", "unclip_ratio", "min_size", "score_mode", "use_dilation", "box_type")
    _replaces_all = True

    def __call__(
        self: Any,
        preds: list[np.ndarray],
        img_shapes: Any,
        thresh: float | None = None,
        box_thresh: float | None = None,
        unclip_ratio: float | None = None,
    ) -> tuple[list[Any], list[list[float]]]:
        settings: dict[str, Any] = {
            "preset": "paddleocr",
            "layout": "channels_first",
            "image_size": np.asarray(img_shapes)[:, :2],
            "pixel_threshold": thresh or self.thresh,  # to PaddleX, 0 too means the default
            "score_threshold": box_thresh or self.box_thresh,
            "unclip_ratio": unclip_ratio or self.unclip_ratio,
            "min_size": self.min_size,
            "dilation": bool(self.use_dilation),
        }
        try:
            if check_choice("box_type", self.box_type, ("quad", "poly")) == "poly":
                images = postprocess_db_polygons(preds[0][:, :1], **settings).per_image()
                outlines = [[outline.astype(np.int64) for outline in image.outlines()] for image in images]
                return outlines, [image.scores.tolist() for image in images]
            found = postprocess_db(preds[0][:, :1], score_mode=score_mode(self.score_mode), **settings)
        except ValueError:  # the engine goes on after NaN, or with a threshold out of range
            return self._stock.__call__(preds, img_shapes, thresh, box_thresh, unclip_ratio)
        pages = [
            in_reading_order(page.quads, page.scores, self._recipe.columns) for page in found.per_image()
        ]
        return [quads.astype(np.int16) for quads, _ in pages], [scores for _, scores in pages]


class Sort(Mixin):
    _members = _UNREGISTERED

    def __call__(self, dt_polys: Any) -> list[np.ndarray]:
        if any(len(outline) != 4 for outline in dt_polys):  # a general pipeline's detector in polygon mode
            return self._stock.__call__(dt_polys)
        quads = np.reshape(dt_polys, (-1, 4, 2))
        return list(quads[reading_order(quads, columns=self._recipe.columns).order])


class Crop(Mixin):
    _members = _UNREGISTERED

    def get_rotate_crop_image(self, img: np.ndarray, points: np.ndarray) -> np.ndarray:
        crop = level_crop(img, points)
        return self._stock.get_rotate_crop_image(img, points) if crop is None else crop


class PolygonCrop(Mixin):
    _reads = ("det_box_type",)
    _members = _UNREGISTERED

    def __call__(self: Any, img: np.ndarray, dt_polys: Any) -> list[np.ndarray]:
        if self.det_box_type != "poly":
            return self._stock.__call__(img, dt_polys)
        return [_straightened(img, outline) for outline in dt_polys]


def _straightened(image: np.ndarray, outline: np.ndarray) -> np.ndarray:
    """An (H, W, 3) uint8 crop, as high as PP-OCR's recognisers take it."""
    crop = crop_polygons(image, [outline], turn_ratio=TURN_RATIO, std=1 / 255)
    return np.rint(crop.images[0, ..., : crop.widths[0]].transpose(1, 2, 0)).astype(np.uint8, "C")


def find_parts(engine: Any) -> list[Part]:
    owners = list(_detector_owners(engine))
    if not owners:
        raise Unsupported("it has no text detector")
    parts = []
    for owner in owners:
        detector = vars(owner).get("text_det_model", owner)
        post_op = getattr(detector, "post_op", None)
        hint = ' (engine="transformers" has none)' if post_op is None else ""
        parts.append(Part("post_op" + hint, post_op, PostProcess))
        if getattr(owner, "text_type", None) == "seal":  # its sort, from the top down, suits a seal
            parts.append(Part("_crop_by_polys", getattr(owner, "_crop_by_polys", None), PolygonCrop))
        elif detector is not owner:
            parts.append(Part("_sort_boxes", getattr(owner, "_sort_boxes", None), Sort))
            parts.append(Part("_crop_by_polys", getattr(owner, "_crop_by_polys", None), Crop))
    return parts


def _detector_owners(holder: Any) -> Iterator[Any]:
    """The OCR pipelines and lone text detectors. Wrappers forward reads, so only own attributes tell."""
    members = getattr(holder, "__dict__", {})
    if "text_det_model" in members or {"box_thresh", "unclip_ratio"} <= members.keys():
        yield holder
        return
    for name, member in members.items():
        if name.endswith(_INNER):
            for inner in member if isinstance(member, list) else [member]:
                yield from _detector_owners(inner)
