"""From the options that state a YOLO output's kind to a `YoloHead`, refusing shapes that cannot be it."""

from typing import Any, NamedTuple

from quadnms._core.call import Array, as_array
from quadnms._core.checks import check_choice, check_flag, check_integer
from quadnms._core.contracts import MOST_ROWS
from quadnms._core.images import check_size
from quadnms._core.yolo_contracts import MANY_ROWS, YoloHead
from quadnms._transform import Transform, check_transform

MASK_COEFFICIENTS = 32
_TASKS = ("detect", "obb", "segment", "pose")
#: What follows the classes, and the fewest channels that it takes.
_EXTRAS = {"detect": ("", 0), "obb": (" + 1", 1), "segment": (" + masks", 2), "pose": (" + keypoints", 2)}
#: By the width of end-to-end rows. COCO's poses have 17 keypoints.
_ROW_TASKS = {6: "detect", 7: "obb", 6 + MASK_COEFFICIENTS: "segment", 6 + 17 * 3: "pose"}
#: Levels of stride 8, 16 and 32 have a multiple of 16 + 4 + 1 cells, and with 64 too a multiple of 85.
_CELLS, _CELLS_WITH_P6 = 21, 85
#: Fewer are likely rows that something has chosen, and say nothing of the background.
_MANY_ANCHORS = 1000
#: YOLOv5's shape for COCO, at 640 × 640.
_V5_CHANNELS, _V5_ANCHORS = 5 + 80, 25_200


class Stated(NamedTuple):
    """The caller's options."""

    task: str
    end_to_end: bool
    objectness: bool
    n_classes: int | None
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
    shape = tuple(output.shape)
    _check_shape(shape, stated)
    output = output if output.ndim == 3 else output[None]
    output = output.swapaxes(1, 2) if stated.channels_last else output
    n_images, n_channels, n_anchors = output.shape
    if n_images * n_anchors > MOST_ROWS:
        raise ValueError(f"one call takes at most {MOST_ROWS:,} anchors in all, got output of shape {shape}")
    check_transform(transform, n_images)

    oriented = stated.task == "obb"
    n_classes = 1 if stated.end_to_end else stated.n_classes or n_channels - 4 - stated.objectness - oriented
    # With n_classes, the number of channels says what they are, unless any number may follow.
    open_to_doubt = not stated.end_to_end and (stated.n_classes is None or stated.has_extras)
    has_background = open_to_doubt and n_anchors >= _MANY_ANCHORS
    all_classes = has_background and not stated.objectness and n_classes > 1
    # Only an export has its channels last or its boxes in fractions, so it is no untrained head.
    exported = stated.channels_last or stated.normalized
    return output, YoloHead(
        oriented=oriented,
        end_to_end=stated.end_to_end,
        objectness=stated.objectness,
        n_classes=n_classes,
        normalized=stated.normalized,
        scale=_scale(stated, transform),
        row_vote=_row_vote(stated, n_channels, n_anchors) if open_to_doubt else 0,
        may_hide_objectness=all_classes and (exported or _suits_objectness(n_channels, n_anchors, False)),
        may_lack_angle=has_background and oriented,
        may_hide_angle=all_classes and stated.task == "detect",
    )


def end_to_end_advice(n_channels: int) -> str:
    task = _ROW_TASKS.get(n_channels, "pose")
    options = "end_to_end=True" if task == "detect" else f'task="{task}", end_to_end=True'
    return f"an end-to-end export (YOLO26, YOLOv10): pass {options}"


def _check_options(stated: Stated) -> Stated:
    check_choice("task", stated.task, _TASKS)
    if stated.layout is not None:
        check_choice("layout", stated.layout, ("channels_first", "channels_last"))
    no_flags = stated.end_to_end is stated.objectness is stated.normalized is False
    if no_flags and stated.n_classes is None and not stated.has_extras:
        return stated  # the usual call, which is short enough to notice the checks
    stated = stated._replace(
        end_to_end=check_flag("end_to_end", stated.end_to_end),
        objectness=check_flag("objectness", stated.objectness),
        normalized=check_flag("normalized", stated.normalized),
        n_classes=None if stated.n_classes is None else check_integer("n_classes", stated.n_classes, 1),
    )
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
        if stated.layout is None and not exact and _may_be_transposed(stated, n_channels, n_anchors, least):
            raise ValueError(
                f"output of shape {shape} could have its channels first or last. {_guess(shape, stated)} If "
                f'it is one for {stated.kind}, pass layout="channels_first" or layout="channels_last"'
            )
        if n_channels == least or (n_channels > least and not exact):
            return
    channels = "6" if stated.end_to_end else f"{4 + stated.objectness} + {stated.n_classes or 'classes'}"
    axes = f"A, {channels}{extras}" if stated.channels_last else f"{channels}{extras}, A"
    guess = _guess(shape, stated) if len(shape) in (2, 3) else ""
    raise ValueError(f"output must have shape ([B,] {axes}) for {stated.kind}, got {shape}. {guess}".strip())


def _may_be_transposed(stated: Stated, n_channels: int, n_anchors: int, least: int) -> bool:
    if stated.end_to_end:
        return False
    return least <= n_anchors < n_channels and (not stated.objectness or n_channels % _CELLS == 0)


def _guess(shape: tuple[int, ...], stated: Stated) -> str:
    """Name the likely kind from the shape alone, which takes no wait for the device."""
    n_channels, n_anchors = sorted(shape[-2:])
    tall, on_a_grid = shape[-1] < shape[-2], n_anchors % _CELLS == 0 or n_anchors % _CELLS_WITH_P6 == 0
    if shape[-1] in (6, 7) and shape[-2] <= shape[-1] and not stated.end_to_end:
        return f"It is likely {end_to_end_advice(shape[-1])}."
    if n_channels <= 4:
        return ""
    if tall and n_channels >= 6 and not on_a_grid and n_anchors <= _MANY_ANCHORS:
        if n_channels in _ROW_TASKS:
            return f"It is likely {end_to_end_advice(n_channels)}."
        return (
            "It likely has a score for each class, and its channels last, as RT-DETR's has. Or else it is "
            f"{end_to_end_advice(n_channels)}."
        )
    if tall and n_channels >= 6 and not stated.objectness and _suits_objectness(n_channels, n_anchors, tall):
        return "It is likely an output with objectness (YOLOv5, YOLOv7): pass objectness=True."
    spare = n_channels - 4 - (stated.n_classes or n_channels)
    if stated.n_classes and spare >= 0 and not stated.end_to_end:
        task = {0: "detect", 1: "obb", MASK_COEFFICIENTS: "segment"}.get(spare)
        if task is not None and (task != stated.task or stated.objectness):
            return f'It is likely one for task="{task}", without objectness.'
        if task is None:
            return f'It may have {n_channels - 4} classes, or be one for task="pose".'
    if tall and n_channels == 4 + 80:
        return 'It is likely a YOLOv8 output with layout="channels_last".'
    if tall:
        return 'It is likely a YOLOv8 output with layout="channels_last", or needs objectness=True (YOLOX).'
    return "It is likely a YOLOv8 or YOLO11 output, which needs neither end_to_end nor objectness."


def _row_vote(stated: Stated, n_channels: int, n_anchors: int) -> int:
    """A few rows among padding are evidence only in the very shape that end-to-end exports have."""
    if n_channels not in (6, 7):
        return int(stated.has_extras)
    if not stated.channels_last and n_anchors % _CELLS == 0:  # YOLOv8's own shape
        return 0
    return MANY_ROWS if stated.channels_last and n_anchors >= 10 and n_anchors % _CELLS else 1


def _suits_objectness(n_channels: int, n_anchors: int, channels_last: bool) -> bool:
    """Whether there are three anchors to a cell, as in YOLOv5, or one channel more than COCO needs.

    With the channels first, only YOLOv5's usual count is a sign: YOLOv8 has a multiple of three at 480 × 640.
    """
    three_to_a_cell = n_anchors % (3 * _CELLS) == 0 or n_anchors % (3 * _CELLS_WITH_P6) == 0
    suits = three_to_a_cell if channels_last else n_anchors == _V5_ANCHORS
    return n_anchors >= _MANY_ANCHORS and (suits or n_channels == _V5_CHANNELS)


def _scale(stated: Stated, transform: Transform | None) -> tuple[int, int]:
    given: Any = stated.input_size
    if given is not None:
        given = check_size("input_size", given)
        if not stated.normalized:
            raise ValueError("input_size scales boxes that are fractions: pass normalized=True with it")
        if transform is not None and given != tuple(transform.input_size):
            raise ValueError(f"input_size is {given}, but the transform's is {transform.input_size}")
    if not stated.normalized:
        return 1, 1
    if given is None and transform is None:
        raise ValueError("normalized=True needs the network's input_size, or a transform, which holds it")
    height, width = given if transform is None else transform.input_size
    return width, height
