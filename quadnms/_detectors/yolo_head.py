"""From the options that state a YOLO output's kind to a `YoloHead`, refusing shapes that cannot be it."""

import functools
import math
from typing import Any, NamedTuple

from quadnms._core import yolo_contracts as fault
from quadnms._core.call import Array, as_array
from quadnms._core.checks import check_choice, check_flag, check_integer
from quadnms._core.contracts import MOST_ROWS
from quadnms._core.images import check_size
from quadnms._core.yolo_contracts import YoloHead
from quadnms._transform import Transform, check_transform

MASK_COEFFICIENTS = 32
OBJECTNESS = "an output with objectness (YOLOv5, YOLOv7, YOLOX): pass objectness=True"
_TASKS = ("detect", "obb", "segment", "pose")
#: What follows the classes, and the fewest channels that it takes.
_EXTRAS = {"detect": ("", 0), "obb": (" + 1", 1), "segment": (" + masks", 2), "pose": (" + keypoints", 2)}
#: By the width of end-to-end rows. COCO's poses have 17 keypoints.
_ROW_TASKS = {6: "detect", 7: "obb", 6 + MASK_COEFFICIENTS: "segment", 6 + 17 * 3: "pose"}
#: Levels of stride 8, 16 and 32 have a multiple of 16 + 4 + 1 cells, and with 64 too a multiple of 85.
_CELLS, _CELLS_WITH_P6 = 21, 85
#: No export has more end-to-end rows by default, and no usual input has fewer anchors.
_MANY_ANCHORS = 1000
_COCO_CHANNELS = 4 + 80
_YOLOV5_ANCHORS = 25200  # at its default size


class Stated(NamedTuple):
    """The caller's options."""

    task: str
    end_to_end: bool
    objectness: bool
    n_classes: int | None
    box_format: str | None
    normalized: bool
    input_size: int | tuple[int, int] | None
    layout: str | None

    @property
    def has_extras(self) -> bool:
        return self.task in ("segment", "pose")

    @property
    def channels_last(self) -> bool:
        return self.layout == "channels_last" if self.layout else self.end_to_end or self.objectness

    @property
    def kind(self) -> str:
        """The options, as they would be typed."""
        flags = [f", {name}=True" for name in ("end_to_end", "objectness") if getattr(self, name)]
        classes = "" if self.n_classes is None else f", n_classes={self.n_classes}"
        return f"task={self.task!r}{''.join(flags)}{classes}"


def read_head(output: Array, stated: Stated, transform: Transform | None) -> tuple[Array, YoloHead]:
    """Return a (B, channels, A) view of `output`, and what those channels are."""
    if isinstance(output, (tuple, list)) and {getattr(part, "ndim", 0) for part in output} == {3, 4}:
        raise ValueError("output is several outputs, likely a segment model's: pass the one with three axes")
    output, stated = as_array("output", output), _check_options(stated)
    _check_shape(shape := tuple(output.shape), stated)
    output = output if output.ndim == 3 else output[None]
    output = output.swapaxes(1, 2) if stated.channels_last else output
    n_images, n_channels, n_anchors = output.shape
    if n_images * n_anchors > MOST_ROWS:
        raise ValueError(f"one call takes at most {MOST_ROWS:,} anchors in all, got output of shape {shape}")
    check_transform(transform, n_images)
    return output, _head(stated, n_channels, n_anchors, _input_size(stated, transform))


def end_to_end_advice(n_channels: int) -> str:
    task = _ROW_TASKS.get(n_channels, "pose")
    options = "end_to_end=True" if task == "detect" else f'task="{task}", end_to_end=True'
    return f"an end-to-end export (YOLO26, YOLOv10): pass {options}"


@functools.lru_cache(64)
def _head(stated: Stated, n_channels: int, n_anchors: int, size: tuple[int, int]) -> YoloHead:
    """It checks for the faults that the options and the shape leave open."""
    levels = [-(-size[0] // stride) * -(-size[1] // stride) for stride in (8, 16, 32, 64)]
    oriented, in_cells, cells = (
        stated.task == "obb",
        stated.box_format == "yolox",
        (sum(levels[:3]), sum(levels)),
    )
    if in_cells and n_anchors not in cells:
        raise ValueError(f"YOLOX has {cells[0]:,} anchors for an input of {size[::-1]}, got {n_anchors:,}")
    n_classes = 1 if stated.end_to_end else stated.n_classes or n_channels - 4 - stated.objectness - oriented
    corners = stated.end_to_end and not oriented and not stated.box_format
    pixels = not stated.normalized and not in_cells
    on_a_grid, many = is_a_grid(n_anchors) and not stated.end_to_end, n_anchors >= _MANY_ANCHORS
    # YOLOv5 and YOLOX have their channels last, and one more than YOLOv8.
    other_family = on_a_grid and many and (stated.channels_last or n_channels == _COCO_CHANNELS + 1)
    may_be_yolox = not in_cells and (other_family or (on_a_grid and stated.objectness))
    # With n_classes, the number of channels says what they are, unless any number may follow.
    in_doubt = not stated.end_to_end and (stated.n_classes is None or stated.has_extras)
    may_be_rows = in_doubt and (n_channels in (6, 7) or stated.has_extras)
    may_be_rows &= not on_a_grid or (stated.channels_last and not many)
    if min(size) > 1:
        may_be_dense, reach = n_anchors / 3 in cells, MOST_ROWS
    else:  # the longer side is at least a square's, and the finest level moves a centre by under 64 pixels
        in_threes = other_family and (n_anchors % (3 * _CELLS) == 0 or n_anchors % (3 * _CELLS_WITH_P6) == 0)
        may_be_dense = pixels and (in_threes or n_anchors == _YOLOV5_ANCHORS)
        reach = min(32 * math.isqrt(n_anchors // _CELLS), 64 * math.isqrt(n_anchors // _CELLS_WITH_P6)) - 64
    checks = {
        fault.SCORES: True,
        fault.CLASS_IDS: stated.end_to_end,
        fault.FRACTIONS: pixels,
        fault.CELLS: pixels and may_be_yolox,
        fault.PIXELS: not pixels,
        fault.NO_FRACTIONS: stated.normalized and may_be_yolox,
        fault.BACKWARDS: corners,
        fault.ROWS: may_be_rows and n_channels != 7,
        fault.RANKED_ROWS: may_be_rows and (n_channels == 7 or stated.normalized),
        fault.DENSE: may_be_dense and in_doubt and not stated.objectness and n_channels > 5,
    }
    # A few rows among padding are evidence only in the very shape that end-to-end exports have.
    least_rows = 1 if stated.channels_last and n_anchors >= 10 and not on_a_grid else 16
    kind = oriented, stated.end_to_end, stated.objectness, n_classes, corners, in_cells
    checked = sum(applies << bit for bit, applies in checks.items())
    return YoloHead(*kind, (1, 1) if pixels else size, checked, least_rows, reach)


def is_a_grid(n_anchors: int) -> bool:
    return n_anchors % _CELLS == 0 or n_anchors % _CELLS_WITH_P6 == 0


def _check_options(stated: Stated) -> Stated:
    check_choice("task", stated.task, _TASKS)
    if stated.layout is not None:
        check_choice("layout", stated.layout, ("channels_first", "channels_last"))
    if stated.box_format is not None:
        check_choice("box_format", stated.box_format, ("cxcywh", "yolox"))
    stated = stated._replace(
        end_to_end=check_flag("end_to_end", stated.end_to_end),
        objectness=check_flag("objectness", stated.objectness),
        normalized=check_flag("normalized", stated.normalized),
        n_classes=None if stated.n_classes is None else check_integer("n_classes", stated.n_classes, 1),
        input_size=None if stated.input_size is None else check_size("input_size", stated.input_size),
    )
    if stated.box_format == "yolox" and (stated.normalized or not stated.objectness):
        raise ValueError("YOLOX is in cells and has an objectness: pass objectness=True, without normalized")
    if stated.end_to_end and stated.objectness:
        raise ValueError("an end-to-end output has no objectness: pass end_to_end=True alone")
    if stated.has_extras and stated.n_classes is None and not stated.end_to_end:
        raise ValueError(
            f"task={stated.task!r} needs n_classes, as the shape does not say where the classes end. "
            "Ultralytics' pretrained models have 80 for segment, and 1 for pose"
        )
    return stated


def _check_shape(shape: tuple[int, ...], stated: Stated) -> None:
    extras, n_extras = _EXTRAS[stated.task]
    least = n_extras + (6 if stated.end_to_end else 4 + stated.objectness + (stated.n_classes or 1))
    exact = not stated.has_extras and (stated.end_to_end or stated.n_classes is not None)
    if len(shape) in (2, 3):
        n_channels, n_anchors = shape[:-3:-1] if stated.channels_last else shape[-2:]
        few = least <= n_anchors < n_channels and (not stated.objectness or n_channels % _CELLS == 0)
        if few and stated.layout is None and not exact and not stated.end_to_end:
            raise ValueError(
                f"output of shape {shape} could have its channels first or last. {_guess(shape, stated)} "
                f"If it does have just {n_anchors} anchors, say so with layout="
            )
        if n_channels == least or (n_channels > least and not exact):
            return
    channels = "6" if stated.end_to_end else f"{4 + stated.objectness} + {stated.n_classes or 'classes'}"
    axes = f"A, {channels}{extras}" if stated.channels_last else f"{channels}{extras}, A"
    guess = _guess(shape, stated) if len(shape) in (2, 3) else ""
    raise ValueError(f"output must have shape ([B,] {axes}) for {stated.kind}, got {shape}. {guess}".strip())


def _guess(shape: tuple[int, ...], stated: Stated) -> str:
    """Name the likely kind from the shape alone. Where two fit, the model's number of classes tells which."""
    n_channels, n_anchors = sorted(shape[-2:])
    tall, task = shape[-1] < shape[-2], stated.task
    if shape[-1] in (6, 7) and shape[-2] <= shape[-1] and not stated.end_to_end:
        return f"It is likely {end_to_end_advice(shape[-1])}."
    if n_channels <= 4:
        return ""
    if tall and n_channels >= 6 and not is_a_grid(n_anchors) and n_anchors <= _MANY_ANCHORS:
        if n_channels in _ROW_TASKS:
            return f"It is likely {end_to_end_advice(n_channels)}."
        return (
            "It likely has a score for each class, if it is an older RT-DETR's: pass "
            f'layout="channels_last" without end_to_end. A pose model\'s is {end_to_end_advice(n_channels)}.'
        )
    spare = n_channels - 4 - (stated.n_classes or n_channels)
    if tall and stated.end_to_end:
        return "It likely has a score for each class: leave out end_to_end=True."
    if stated.n_classes and spare >= 0 and not stated.end_to_end:
        layout = ', layout="channels_last"' * tall
        others = {0: "detect", 1: "obb", MASK_COEFFICIENTS: "segment"}
        one_more = spare % 3 == 1 if task == "pose" else spare in (1 + (task == "obb"), 1 + MASK_COEFFICIENTS)
        if tall and one_more:
            return f"It is likely {OBJECTNESS}{layout}."
        if spare not in others and task != "pose":
            return f'It may have {n_channels - 4} classes, or be one for task="pose".'
        return f'It is likely one for task="{others.get(spare, task)}"{layout}, without objectness.'
    if not tall:
        return "It is likely a YOLOv8 or YOLO11 output, which needs neither end_to_end nor objectness."
    settle = "the model's n_classes, which tells YOLOv8 from YOLOv5 and YOLOX."
    if n_channels in (5, _COCO_CHANNELS):
        guess = 'a YOLOv8 output transposed: pass layout="channels_last"'
    elif n_channels == _COCO_CHANNELS + 1 or n_anchors % (3 * _CELLS) == 0:
        guess = OBJECTNESS
    else:
        return f"It is likely transposed, or has an objectness: pass {settle}"
    n_classes = n_channels - 4 - (task == "obb") - (guess is OBJECTNESS)
    return f"It is likely {guess}, if the model has {n_classes} classes. If not, give {settle}"


def _input_size(stated: Stated, transform: Transform | None) -> tuple[int, int]:
    """The width and height, or 1, 1 if they are neither known nor needed."""
    given: Any = stated.input_size
    needs = "normalized=True" if stated.normalized else 'box_format="yolox"' * (stated.box_format == "yolox")
    if given is not None and not needs:
        raise ValueError("input_size is for fractions (pass normalized=True with it) or YOLOX: else omit it")
    if transform is not None:
        if given is not None and given != tuple(transform.input_size):
            raise ValueError(f"input_size is {given}, but the transform's is {transform.input_size}")
        given = transform.input_size
    if given is None and needs:
        raise ValueError(f"{needs} needs the network's input_size, or a transform, which holds it")
    return (1, 1) if given is None else (given[1], given[0])
