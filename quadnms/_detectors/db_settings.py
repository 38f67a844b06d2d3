"""The presets of `postprocess_db`, and the checks of what overrides them."""

from typing import Any

import numpy as np

from quadnms._core.checks import check_choice, check_flag, check_number

_PADDLEOCR = {
    "pixel_threshold": 0.3,
    "score_threshold": 0.6,
    "unclip_ratio": 1.5,
    "min_size": 3.0,
    "dilation": False,
    "opening": False,
    "upright": False,
}
PRESETS: dict[str, dict[str, Any]] = {
    "paddleocr": _PADDLEOCR,
    "rapidocr": _PADDLEOCR | {"score_threshold": 0.5, "unclip_ratio": 1.6, "dilation": True},
    "doctr": _PADDLEOCR | {"score_threshold": 0.1, "min_size": 2.0, "opening": True, "upright": True},
}
_LIMITS = {"pixel_threshold": 1.0, "score_threshold": 1.0, "unclip_ratio": 100.0, "min_size": np.inf}


def db_settings(preset: str, *, score_mode: str | None = None, **overrides: Any) -> dict[str, Any]:
    """Return a preset's settings, with the overrides that are not None."""
    settings = dict(PRESETS[check_choice("preset", preset, PRESETS)])
    for name, value in overrides.items():
        if name not in settings:
            raise TypeError(f"there is no setting {name!r}, expected one of {', '.join(settings)}")
        if value is None:
            continue
        if name in _LIMITS:
            settings[name] = check_number(name, value, 0, _LIMITS[name])
        else:
            settings[name] = check_flag(name, value)
    settings["doctr"] = preset == "doctr"
    if score_mode is None:
        score_mode = "blob" if settings["doctr"] and not settings["upright"] else "box"
    settings["score_mode"] = check_choice("score_mode", score_mode, ("box", "blob"))
    return settings
