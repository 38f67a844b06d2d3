"""EasyOCR: a `Reader`. Its modules bind `getDetBoxes` and `group_text_box` at import."""

import inspect
import sys
from contextvars import ContextVar
from typing import Any, ClassVar

import numpy as np

from quadnms.compat.easyocr import getDetBoxes, group_text_box
from quadnms.integrations._mixins import Mixin, Part, check_globals, rebind
from quadnms.integrations._order import voted_angle

#: Whether `recognize` is reading a whole page. A caller who passes boxes expects texts in the stock order.
_whole_page = ContextVar("whole_page", default=False)


class Reader(Mixin):
    _reads = ("get_textbox", "model_lang")
    _rebinds: ClassVar = {"detect": ("group_text_box", "get_textbox"), "recognize": ("get_text",)}

    @property
    def get_textbox(self) -> Any:
        """The stock reader keeps its detector's function in an attribute, and `setDetector` replaces it."""
        stock = vars(self)["get_textbox"]
        if not _runs_craft(stock):
            return stock
        test_net = stock.__globals__["test_net"]

        def find_boxes(*args: Any, **kwargs: Any) -> Any:
            try:
                return getDetBoxes(*args, **kwargs)
            except ValueError:  # the engine goes on after NaN, or with a threshold out of range
                return test_net.__globals__["getDetBoxes"](*args, **kwargs)

        return rebind(stock, test_net=rebind(test_net, getDetBoxes=find_boxes))

    @get_textbox.setter
    def get_textbox(self, function: Any) -> None:
        vars(self)["get_textbox"] = function

    def detect(self, *args: Any, **kwargs: Any) -> Any:
        return rebind(self._stock.detect, group_text_box=group_text_box)(*args, **kwargs)

    def recognize(self: Any, *args: Any, **kwargs: Any) -> Any:
        stock = self._stock.recognize
        options = inspect.signature(stock).bind(*args, **kwargs).arguments
        # Paragraphs and "free_merge" have orders of their own.
        if not _whole_page.get() or options.get("paragraph") or options.get("output_format") == "free_merge":
            return stock(*args, **kwargs)
        read: list[Any] = []  # some formats of the result have no boxes

        def get_text(*args: Any, **kwargs: Any) -> Any:
            readings = stock.__globals__["get_text"](*args, **kwargs)
            read.extend(readings)
            return readings

        results = rebind(stock, get_text=get_text)(*args, **kwargs)
        if not results:
            return results
        # With rotation_info, all boxes are read again at each angle, and the surest reading wins.
        quads = np.reshape([reading[0] for reading in read[: len(results)]], (-1, 4, 2))
        surest = np.reshape([reading[2] for reading in read], (-1, len(results))).argmax(0)
        angle = voted_angle(quads, np.take([0, *(options.get("rotation_info") or ())], surest))
        from_right = self._options.right_to_left or self.model_lang == "arabic"
        order, _ = self._options._replace(right_to_left=from_right).order(quads, angle)
        return [results[row] for row in order]

    def readtext(self, *args: Any, **kwargs: Any) -> Any:
        return _read_page(self._stock.readtext, args, kwargs)

    def readtext_batched(self, *args: Any, **kwargs: Any) -> Any:
        return _read_page(self._stock.readtext_batched, args, kwargs)


def _read_page(read: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    token = _whole_page.set(True)
    try:
        return read(*args, **kwargs)
    finally:
        _whole_page.reset(token)


def _runs_craft(get_textbox: Any) -> bool:
    return getattr(get_textbox, "__module__", None) == "easyocr.detection"


def check_detector(engine: Any) -> None:
    if _runs_craft(vars(engine).get("get_textbox")):
        check_globals(vars(engine)["get_textbox"], "test_net")
        check_globals(getattr(sys.modules["easyocr.detection"], "test_net", None), "getDetBoxes")


def find_parts(engine: Any) -> list[Part]:
    return [Part("reader", engine, Reader)]
