"""Switch an OCR engine to quadnms and back, and take its results as pages. Nothing here imports an engine."""

import math
from typing import Any, TypeVar

from quadnms._core.checks import check_flag, check_number
from quadnms.integrations import _doctr, _easyocr, _nemotron, _paddlex, _rapidocr
from quadnms.integrations._mixins import Engine, Recipe, Unsupported, package_of, stock_class
from quadnms.integrations._order import Options
from quadnms.integrations._results import to_pages

__all__ = ["patch", "to_pages", "unpatch"]

_T = TypeVar("_T")

_ENGINES = (
    Engine("PaddleOCR or PaddleX", ("paddleocr", "paddlex"), "3.7", _paddlex.find_parts),
    Engine("RapidOCR", ("rapidocr",), "3.10", _rapidocr.find_parts, prepare=_rapidocr.load_detector),
    Engine("EasyOCR", ("easyocr",), "1.7", _easyocr.find_parts, prepare=_easyocr.check_detector),
    Engine("docTR", ("doctr",), "1.1", _doctr.find_parts),
    Engine("OnnxTR", ("onnxtr",), "0.9", _doctr.find_parts),
    Engine("nemotron-ocr", ("nemotron_ocr",), "2.0", _nemotron.find_parts),
)


def patch(
    engine: _T,
    *,
    columns: bool = True,
    angle: float | None = None,
    right_to_left: bool = False,
    trim_padding: bool = True,
) -> _T:
    """Make one OCR engine use quadnms between its networks, and return it.

    The engine is called as before, with its own thresholds, and returns its own types, in reading order.
    Other engines in the process do not change. A copy or a pickle of a patched engine is patched too, and
    patching again only sets the options.

    Parameters
    ----------
    engine : a pipeline or text detector of PaddleOCR 3, PaddleX, RapidOCR, docTR or OnnxTR, an
        `easyocr.Reader`, or a `NemotronOCR` or `NemotronOCRV2`
    columns : bool
        If false, every line runs across the whole page, as in `reading_order`.
    angle : float, optional
        The direction of the text on every page, in degrees clockwise: 180 for upside down.
        By default it is the direction in which the engine read most lines.
    right_to_left : bool
        Read lines and columns from the right, even if the engine's texts or language do not ask for it.
    trim_padding : bool
        Give PaddleOCR's and RapidOCR's recogniser each line at its own width, where it takes any width and
        runs under ONNX Runtime on the CPU. That is quicker, and reads a few lines differently.

    Raises
    ------
    TypeError
        For any other object, and for an engine whose parts are not the expected ones. It is left as it was.
    """
    if angle is not None and math.isinf(angle := check_number("angle", angle)):
        raise ValueError(f"angle must be a finite number of degrees, got {angle}")
    options = Options(
        check_flag("columns", columns),
        angle,
        check_flag("right_to_left", right_to_left),
        check_flag("trim_padding", trim_padding),
    )
    kind = _identify(engine)
    try:
        if kind.prepare:
            kind.prepare(engine)
        parts = kind.find_parts(engine)
        classes = [Recipe.of(part, kind.packages, options).build() for part in parts]
    except Unsupported as error:
        raise TypeError(
            f"cannot patch this {type(engine).__name__}: {error}. It is unchanged. quadnms is tested with "
            f"{kind.name} {kind.version}"
        ) from None
    for part, patched in zip(parts, classes, strict=True):
        part.target.__class__ = patched
    return engine


def unpatch(engine: _T) -> _T:
    """Undo `patch`, and return the engine. Settings changed since then stay. A stock engine is left alone."""
    try:
        parts = _identify(engine).find_parts(engine)
    except Unsupported:
        return engine
    for part in parts:
        stock = stock_class(part.target)
        if stock is not type(part.target):
            part.target.__class__ = stock
    return engine


def _identify(engine: Any) -> Engine:
    for package in map(package_of, type(engine).__mro__):
        for kind in _ENGINES:
            if package in kind.packages:
                return kind
    got = f"the class {engine.__name__} itself" if isinstance(engine, type) else type(engine).__name__
    raise TypeError(f"engine must be an object of {', '.join(kind.name for kind in _ENGINES)}, got {got}")
