"""nemotron-ocr: `NemotronOCR` and `NemotronOCRV2`. Their modules bind the extension's functions at import."""

import functools
from typing import Any, ClassVar

import numpy as np

from quadnms._layout.reading_order import reading_order
from quadnms.compat import nemotron
from quadnms.integrations._mixins import Mixin, Part, rebind

_DROP_INS = {
    "rrect_to_quads": nemotron.rrect_to_quads,
    # A network in half precision can overflow in a cell. The stock engine goes on, and so must we.
    "quad_non_maximal_suppression": functools.partial(
        nemotron.quad_non_maximal_suppression, on_invalid="drop"
    ),
    "region_counts_to_indices": nemotron.region_counts_to_indices,
}


class Pipeline(Mixin):
    _rebinds: ClassVar = {"_process_tensor": (*_DROP_INS, "reorder_boxes")}

    def _process_tensor(self, *args: Any, **kwargs: Any) -> Any:
        return _with_drop_ins(self, "_process_tensor")(*args, **kwargs)


class PipelineV2(Mixin):
    _rebinds: ClassVar = {
        "_run_nms": ("rrect_to_quads", "quad_non_maximal_suppression"),
        "_run_rectify_and_sample": ("region_counts_to_indices",),
        "_postprocess_batch_inner": ("reorder_boxes",),
    }

    def _run_nms(self, *args: Any, **kwargs: Any) -> Any:
        return _with_drop_ins(self, "_run_nms")(*args, **kwargs)

    def _run_rectify_and_sample(self, *args: Any, **kwargs: Any) -> Any:
        return _with_drop_ins(self, "_run_rectify_and_sample")(*args, **kwargs)

    def _postprocess_batch_inner(self, *args: Any, **kwargs: Any) -> Any:
        return _with_drop_ins(self, "_postprocess_batch_inner")(*args, **kwargs)


def _with_drop_ins(engine: Mixin, method: str) -> Any:
    def reorder_boxes(boxes: Any, texts: Any, confs: Any, **_: Any) -> tuple[list[Any], ...]:
        order = reading_order(np.reshape(boxes, (-1, 4, 2)), columns=engine._recipe.columns).order
        return tuple([values[row] for row in order] for values in (boxes, texts, confs))

    stock = getattr(engine._stock, method)
    return rebind(stock, reorder_boxes=reorder_boxes, **_DROP_INS)


def find_parts(engine: Any) -> list[Part]:
    return [Part("pipeline", engine, PipelineV2 if hasattr(engine, "_process_batch") else Pipeline)]
