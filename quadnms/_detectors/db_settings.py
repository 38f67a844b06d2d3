"""The presets of `postprocess_db`, and the checks of what overrides them."""

import math
from typing import Any

from quadnms._core.checks import check_choice, check_flag, check_number
from quadnms._core.mask_contracts import DbSettings

_PADDLEOCR = DbSettings(
    pixel_threshold=0.3,
    score_threshold=0.6,
    unclip_ratio=1.5,
    min_size=3.0,
    dilation=False,
    opening=False,
    upright=False,
    score_blob=False,
    inclusive_threshold=False,
    whole_pixels=False,
    min_size_of_extent=False,
    min_size_in_source=False,
    scale_by_ratio=True,
    start_at_left_end=True,
    round_corners=True,
    clip_to_last_pixel=False,
)
PRESETS = {
    "paddleocr": _PADDLEOCR,
    "rapidocr": _PADDLEOCR._replace(
        score_threshold=0.5,
        unclip_ratio=1.6,
        dilation=True,
        min_size_in_source=True,
        scale_by_ratio=False,
        clip_to_last_pixel=True,
    ),
    "doctr": _PADDLEOCR._replace(
        score_threshold=0.1,
        min_size=2.0,
        opening=True,
        upright=True,
        score_blob=True,
        inclusive_threshold=True,
        whole_pixels=True,
        min_size_of_extent=True,
        scale_by_ratio=False,
        start_at_left_end=False,
        round_corners=False,
    ),
}
_LIMITS = {"pixel_threshold": 1.0, "score_threshold": 1.0, "unclip_ratio": 100.0, "min_size": math.inf}
_FLAGS = ("dilation", "opening", "upright")


def db_settings(preset: str, *, score_mode: str | None = None, **overrides: Any) -> DbSettings:
    """Return a preset's settings, with the overrides that are not None."""
    settings = PRESETS[check_choice("preset", preset, PRESETS)]
    changes: dict[str, Any] = {}
    for name, value in overrides.items():
        if name not in _LIMITS and name not in _FLAGS:
            raise TypeError(f"there is no setting {name!r}, expected one of {', '.join([*_LIMITS, *_FLAGS])}")
        if value is not None:
            changes[name] = (
                check_flag(name, value) if name in _FLAGS else check_number(name, value, 0, _LIMITS[name])
            )
    if score_mode is None:  # a preset that scores the blob does so only for rotated boxes
        changes["score_blob"] = settings.score_blob and not changes.get("upright", settings.upright)
    else:
        changes["score_blob"] = check_choice("score_mode", score_mode, ("box", "blob")) == "blob"
    return settings._replace(**changes)
