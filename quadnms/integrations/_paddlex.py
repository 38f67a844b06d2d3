"""PaddleX, and PaddleOCR 3, which wraps it: a text detector, or any pipeline that has one inside."""

import copy
from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any

import numpy as np

from quadnms._core.checks import check_choice
from quadnms._detectors.db import postprocess_db
from quadnms._detectors.db_polygons import postprocess_db_polygons
from quadnms._imaging.polygon_crops import crop_polygons
from quadnms.integrations import _ppocr
from quadnms.integrations._mixins import Mixin, Part, Unsupported
from quadnms.integrations._order import Options, voted_angle

#: How the names of attributes end, where a wrapper or a larger pipeline keeps what it calls.
_INNER = ("_pipeline", "_pipelines", "_predictor")
#: PaddleX registers each subclass of an operator under these names, and refuses one that is taken.
_UNREGISTERED = {"entities": ()}
#: The fields of a result that have a value for each box, and for each box whose text was kept.
_OF_BOXES = ("dt_polys", "textline_orientation_angles")
_OF_TEXTS = ("rec_texts", "rec_scores", "rec_polys", "rec_boxes", "vis_fonts")
_OF_WORDS = ("text_word", "text_word_region", "text_word_boxes")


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
            found = postprocess_db(preds[0][:, :1], score_mode=_ppocr.score_mode(self.score_mode), **settings)
        except ValueError:  # the engine goes on after NaN, or with a threshold out of range
            return self._stock.__call__(preds, img_shapes, thresh, box_thresh, unclip_ratio)
        pages = [
            _ppocr.in_reading_order(page.quads, page.scores, self._options) for page in found.per_image()
        ]
        return [quads.astype(np.int16) for quads, _ in pages], [scores for _, scores in pages]


class Normalise(Mixin):
    _members = _UNREGISTERED

    def __call__(self: Any, imgs: list[np.ndarray]) -> list[np.ndarray]:
        """Channels come last in shape only, so that the engine's next step has nothing to move."""
        stock = self._stock.__call__
        if self.order != "hwc" or not all(map(_ppocr.is_colour, imgs)):
            return stock(imgs)
        return [
            _ppocr.normalised(image, lambda levels: stock([levels])[0]).transpose(1, 2, 0) for image in imgs
        ]


class Sort(Mixin):
    _members = _UNREGISTERED

    def __call__(self, dt_polys: Any) -> list[np.ndarray]:
        if any(len(outline) != 4 for outline in dt_polys):  # a general pipeline's detector in polygon mode
            return self._stock.__call__(dt_polys)
        quads = np.reshape(dt_polys, (-1, 4, 2))
        return list(quads[self._options.order(quads).order])


class Crop(Mixin):
    _members = _UNREGISTERED

    def get_rotate_crop_image(self, img: np.ndarray, points: np.ndarray) -> np.ndarray:
        crop = _ppocr.level_crop(img, points)
        return self._stock.get_rotate_crop_image(img, points) if crop is None else crop


class PolygonCrop(Mixin):
    _reads = ("det_box_type",)
    _members = _UNREGISTERED

    def __call__(self: Any, img: np.ndarray, dt_polys: Any) -> list[np.ndarray]:
        if self.det_box_type != "poly":
            return self._stock.__call__(img, dt_polys)
        return [_straightened(img, outline) for outline in dt_polys]


class Recogniser(Mixin):
    _members = _UNREGISTERED

    def process(self: Any, batch_data: Any, return_word_box: bool = False) -> dict[str, list[Any]]:
        crops, is_free = batch_data.instances, self.pre_tfs["ReisizeNorm"].input_shape is None
        trims = self._options.trim_padding and is_free and _ppocr.gains_by_trimming(self.runner)
        if not (trims and _ppocr.are_crops(crops)):
            return self._stock.process(batch_data, return_word_box)
        # The engine's own code pads to `rec_image_shape`. Copies keep that from other threads.
        model, resize = copy.copy(self), copy.copy(self.pre_tfs["ReisizeNorm"])
        model.pre_tfs, (channels, height, _) = self.pre_tfs | {"ReisizeNorm": resize}, resize.rec_image_shape
        filled: dict[str, Any] = {}  # how much of its row each line fills, which places its words
        model.post_op = lambda preds, **options: self.post_op(preds, **options | filled)
        results: dict[str, list[Any]] = {}
        for rows, width in _ppocr.trimmed_batches(crops, height, len(crops)):
            columns = ("instances", "input_paths", "page_indexes")
            batch = SimpleNamespace(
                **{name: [getattr(batch_data, name)[row] for row in rows] for name in columns}
            )
            resize.rec_image_shape, stretched = [channels, height, width], width > resize.max_imgW
            shares = [
                1 if stretched else height * crop.shape[1] / crop.shape[0] / width for crop in batch.instances
            ]
            filled.update(wh_ratio_list=shares, max_wh_ratio=1)
            for name, values in model._stock.process(batch, return_word_box).items():
                for row, value in zip(rows, values, strict=True):
                    results.setdefault(name, [None] * len(crops))[row] = value
        return results


class Pipeline(Mixin):
    _members = _UNREGISTERED

    def predict(self, *args: Any, **kwargs: Any) -> Iterator[Any]:
        """Order the lines again, now that it is known which way they run."""
        for result in self._stock.predict(*args, **kwargs):
            boxes = result.get("dt_polys", ())
            if len(boxes) and all(len(box) == 4 for box in boxes):
                _reorder(result, self._options)
            yield result


def _reorder(result: Any, options: Options) -> None:
    """Of a result whose boxes are quads. Only those in `rec_polys` have a text."""
    quads = np.array(result["dt_polys"], float)
    row_of = {quad.tobytes(): row for row, quad in enumerate(quads)}
    kept = [row_of[np.asarray(quad, float).tobytes()] for quad in result["rec_polys"]]
    turns = _ppocr.crop_turns(quads, np.equal(result.get("textline_orientation_angles", 0), 1))
    angle = voted_angle(quads[kept], turns[kept], result["rec_scores"])
    texts = dict(zip(kept, result["rec_texts"], strict=True))
    order = options.order(quads, angle, [texts.get(row, "") for row in range(len(quads))]).order
    for names, rows in (_OF_BOXES, order), (_OF_TEXTS + _OF_WORDS, np.argsort(order)[kept].argsort()):
        for name in result.keys() & names:
            values = result[name]
            result[name] = values[rows] if isinstance(values, np.ndarray) else [values[row] for row in rows]


def _straightened(image: np.ndarray, outline: np.ndarray) -> np.ndarray:
    """An (H, W, 3) uint8 crop, as high as PP-OCR's recognisers take it."""
    crop = crop_polygons(image, [outline], turn_ratio=_ppocr.TURN_RATIO, std=1 / 255)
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
        normalise = getattr(detector, "pre_tfs", {}).get("Normalize")
        if type(normalise).__name__ == "NormalizeImage":
            parts.append(Part("Normalize", normalise, Normalise))
        if getattr(owner, "text_type", None) == "seal":  # its sort, from the top down, suits a seal
            parts.append(Part("_crop_by_polys", getattr(owner, "_crop_by_polys", None), PolygonCrop))
        elif detector is not owner:
            parts.append(Part("_sort_boxes", getattr(owner, "_sort_boxes", None), Sort))
            parts.append(Part("_crop_by_polys", getattr(owner, "_crop_by_polys", None), Crop))
            parts.append(Part("pipeline", owner, Pipeline))
        recogniser = vars(owner).get("text_rec_model")
        if hasattr(recogniser, "runner") and "ReisizeNorm" in getattr(recogniser, "pre_tfs", ()):
            parts.append(Part("text_rec_model", recogniser, Recogniser))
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
