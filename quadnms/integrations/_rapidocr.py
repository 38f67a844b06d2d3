"""RapidOCR: a `RapidOCR`, or its `TextDetector` alone."""

import copy
import dataclasses
import functools
from typing import Any

import numpy as np

from quadnms._detectors.db import postprocess_db
from quadnms.integrations import _ppocr
from quadnms.integrations._mixins import Mixin, Part
from quadnms.integrations._order import directions, voted_angle

#: A reading with less confidence may be that of a line upside down.
_SURE = 0.9
#: The fields of the recogniser's output that have a value for each line.
_OF_LINES = ("imgs", "txts", "scores", "word_results")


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
                score_mode=_ppocr.score_mode(self.score_mode),
            )
        except ValueError:  # the engine goes on after NaN, or with a threshold out of range
            boxes, scores = self._stock.__call__(pred, ori_shape)
            order = self._options.order(boxes.reshape(-1, 4, 2)).order
            return boxes[order], [scores[row] for row in order]
        return _ppocr.in_reading_order(found.quads.astype(np.float32), found.scores, self._options)


class Detector(Mixin):
    def get_preprocess(self) -> Any:
        stock = self._stock.get_preprocess()
        is_theirs = type(stock).__module__ == "rapidocr.ch_ppocr_det.utils"
        # The engine keeps the result, so a closure would stop it from being pickled.
        return functools.partial(_preprocess, stock) if is_theirs else stock

    def sorted_boxes(self: Any, dt_boxes: np.ndarray) -> np.ndarray:
        """`PostProcess` has ordered them: a sort here would part them from their scores."""
        return (
            dt_boxes if isinstance(self.postprocess_op, PostProcess) else self._stock.sorted_boxes(dt_boxes)
        )


class Pipeline(Mixin):
    def crop_text_regions(self, img: np.ndarray, det_boxes: np.ndarray) -> list[np.ndarray]:
        warp, crops = self._stock.crop_text_regions, [_ppocr.level_crop(img, box) for box in det_boxes]
        return [
            warp(img, [box])[0] if crop is None else crop for crop, box in zip(crops, det_boxes, strict=True)
        ]

    def recognize_txt(self: Any, img: list[np.ndarray]) -> Any:
        model = self._load_rec_model()
        if not (
            self._options.trim_padding and _ppocr.are_crops(img) and _ppocr.gains_by_trimming(model.session)
        ):
            return self._stock.recognize_txt(img)
        # The engine's own code pads to `rec_image_shape`. Copies keep that from other threads.
        engine = copy.copy(self)
        engine.text_rec, (channels, height) = copy.copy(model), model.rec_image_shape[:2]
        readings: dict[int, tuple[Any, ...]] = {}
        seconds = 0.0
        for rows, width in _ppocr.trimmed_batches(img, height, model.rec_batch_num):
            engine.text_rec.rec_image_shape = [channels, height, width]
            batch = engine._stock.recognize_txt([img[row] for row in rows])
            readings.update(
                zip(rows, zip(batch.txts, batch.scores, batch.word_results, strict=True), strict=True)
            )
            seconds += batch.elapse
        texts, scores, words = zip(*(readings[row] for row in range(len(img))), strict=True)
        return dataclasses.replace(
            batch, imgs=img, txts=texts, scores=scores, word_results=words, elapse=seconds
        )

    def run_ocr_steps(self: Any, img: np.ndarray, op_record: dict[str, Any]) -> tuple[Any, ...]:
        """Order the lines again, now that it is known which way they run."""
        found, classified, read, crops = self._stock.run_ocr_steps(img, op_record)
        if found.boxes is None or len(crops) != len(found.boxes):
            return found, classified, read, crops
        labels = classified.cls_res or [("0", 1)] * len(crops)
        flipped = np.array(["180" in label and score > self.text_cls.cls_thresh for label, score in labels])
        turns = _ppocr.crop_turns(found.boxes, flipped)
        angle = voted_angle(found.boxes, turns, None if read.txts is None else read.scores)
        angle = angle if self._options.angle is None else self._options.angle
        if read.txts is not None:
            backwards = np.cos(directions(found.boxes, turns) - np.radians(angle or 0)) < -0.7
            flipped[_read_turned_over(self, read, backwards)] ^= True
        if angle is not None:  # word boxes are laid out from the first corner, and `to_pages` looks there too
            found.boxes[flipped] = np.roll(found.boxes[flipped], 2, axis=1)
        order = self._options.order(found.boxes, angle, read.txts).order

        def ordered(values: Any) -> Any:
            return type(values)(values[row] for row in order)

        found.boxes, found.scores = found.boxes[order], ordered(found.scores)
        if classified.cls_res is not None:
            classified.cls_res, classified.img_list = map(ordered, (classified.cls_res, classified.img_list))
        if read.txts is not None:
            for name in _OF_LINES:
                setattr(read, name, ordered(getattr(read, name)))
        return found, classified, read, ordered(crops)


def _preprocess(stock: Any, image: np.ndarray) -> np.ndarray | None:
    if not _ppocr.is_colour(image):
        return stock(image)
    resized = stock.resize(image)
    return None if resized is None else _ppocr.normalised(resized, stock.normalize)[None]


def _read_turned_over(engine: Any, read: Any, backwards: np.ndarray) -> list[int]:
    """Try doubtful lines that were read against the page the other way up, and return those that improve.

    The line classifier sees a line squeezed into 192 columns, and turns many a long one the wrong way.
    """
    rows = np.flatnonzero(backwards & (np.array(read.scores) < _SURE)).tolist()
    if not rows:
        return []
    again = engine.recognize_txt([np.ascontiguousarray(read.imgs[row][::-1, ::-1]) for row in rows])
    better = {row: place for place, row in enumerate(rows) if again.scores[place] > read.scores[row]}
    for name in _OF_LINES:
        old, new = getattr(read, name), getattr(again, name)
        setattr(
            read, name, type(old)(new[better[row]] if row in better else old[row] for row in range(len(old)))
        )
    read.elapse += again.elapse
    return list(better)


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
