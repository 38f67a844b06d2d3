"""What the segmentation detectors and their kernels agree on. Like `contracts.py`, it imports nothing."""

from typing import Any, NamedTuple

#: A sigmoid or a resize can overshoot [0, 1] a little. Logits and bytes overshoot it by far more.
OVERSHOOT = 0.25
#: Probabilities are summed as whole multiples of one over this, so the order of a sum does not matter.
PROBABILITY_UNIT = 1 << 30
#: How far, in pixels, a rounded corner may stray from its arc: the Clipper library's default.
ARC_TOLERANCE = 0.25
#: CRAFT drops a blob of fewer pixels.
CRAFT_MIN_AREA = 10


class DbSettings(NamedTuple):
    """The options of `postprocess_db`, and then the behaviours that only a preset chooses."""

    pixel_threshold: float
    score_threshold: float
    unclip_ratio: float
    min_size: float
    dilation: bool
    opening: bool
    upright: bool
    #: Average over the blob's own pixels, not over its box.
    score_blob: bool
    #: A pixel equal to `pixel_threshold` is text.
    inclusive_threshold: bool
    #: Measure a box over whole pixels, not between their centres.
    whole_pixels: bool
    #: Hold the blob's upright extent to `min_size`, not its rectangle's sides before and after the unclip.
    min_size_of_extent: bool
    #: Drop a box with a side under `min_size` + 1 in the source image.
    min_size_in_source: bool
    #: Multiply corners by source size / map size in float64. Dividing them first rounds halves differently.
    scale_by_ratio: bool
    #: A steep line starts at its left end, which is its lower end if it rises, and not at its top-left.
    start_at_left_end: bool
    round_corners: bool
    #: Clip corners to the image's size - 1, not to its size.
    clip_to_last_pixel: bool


class CraftSettings(NamedTuple):
    """The options of `postprocess_craft`."""

    score_threshold: float
    pixel_threshold: float
    link_threshold: float
    stride: float


class Frames(NamedTuple):
    """Where each source image lies in its map. The fields are those of `Transform`, as (h, w) pairs."""

    #: A pair for each image. With Triton, it may be a (B, 2) tensor whose values nobody has checked.
    source_sizes: Any
    #: None if the images were stretched to the map's shape.
    resized_sizes: Any = None
    padding: Any = None
    input_size: Any = None


class Found(NamedTuple):
    """The fields of `Detections`, as a back end's own arrays."""

    quads: Any
    scores: Any
    image_ids: Any
    class_ids: Any
    #: How many regions there are, and the first invalid pixel or -1. On the host, unless there is a capacity.
    status: Any
