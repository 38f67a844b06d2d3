"""nemotron-ocr: `NemotronOCR` and `NemotronOCRV2`. Their modules bind the extension's functions at import."""

import functools
from typing import Any, ClassVar

import numpy as np

from quadnms._core.call import to_numpy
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
_ORDERING = ("parse_relational_results", "reorder_boxes")


class Pipeline(Mixin):
    _rebinds: ClassVar = {"_process_tensor": (*_DROP_INS, *_ORDERING)}

    def _process_tensor(self, *args: Any, **kwargs: Any) -> Any:
        return _with_drop_ins(self, "_process_tensor")(*args, **kwargs)


class PipelineV2(Mixin):
    _rebinds: ClassVar = {
        "_run_nms": ("rrect_to_quads", "quad_non_maximal_suppression"),
        "_run_rectify_and_sample": ("region_counts_to_indices",),
        "_postprocess_batch_inner": _ORDERING,
    }

    def _run_nms(self: Any, *args: Any, **kwargs: Any) -> Any:
        """The modes without the relational model return the words in this order."""
        found = _with_drop_ins(self, "_run_nms")(*args, **kwargs)
        if found is None or not (self._detector_only or self._skip_relational):
            return found
        quads, confidence, counts, *rest = found
        images = np.arange(len(counts)).repeat(to_numpy(counts))
        order = self._options.order(to_numpy(quads), groups=images).order
        return quads[order], confidence[order], counts, *rest

    def _run_rectify_and_sample(self, *args: Any, **kwargs: Any) -> Any:
        return _with_drop_ins(self, "_run_rectify_and_sample")(*args, **kwargs)

    def _postprocess_batch_inner(self, *args: Any, **kwargs: Any) -> Any:
        return _with_drop_ins(self, "_postprocess_batch_inner")(*args, **kwargs)


def _with_drop_ins(engine: Mixin, method: str) -> Any:
    stock = getattr(engine._stock, method)

    def parse(example: Any, level: str) -> tuple[Any, ...]:
        """Words, sentences or paragraphs, each where its middle word is read: their boxes say too little."""
        parse_stock = stock.__globals__["parse_relational_results"]
        parsed, graph = parse_stock(example, level=level), example.relation_graph
        words = (parsed if level == "word" else parse_stock(example, level="word"))[0]
        if not len(words):
            return parsed
        order = engine._options.order(np.reshape(words, (-1, 4, 2))).order
        if level != "word":
            sentences = [[len(sentence) for sentence in paragraph] for paragraph in graph]
            sizes = list(map(sum, sentences)) if level == "paragraph" else np.concatenate(sentences)
            places = np.split(np.argsort(order), np.cumsum(sizes)[:-1])
            order = np.argsort([np.median(each) for each in places])
        return tuple(values[order] for values in parsed)

    return rebind(
        stock, parse_relational_results=parse, reorder_boxes=lambda *parsed, **_: parsed, **_DROP_INS
    )


def find_parts(engine: Any) -> list[Part]:
    return [Part("pipeline", engine, PipelineV2 if hasattr(engine, "_process_batch") else Pipeline)]
