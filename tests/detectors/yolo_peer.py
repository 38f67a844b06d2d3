import importlib.util

import pytest

from tools.yolo import import_ultralytics


def ultralytics():
    """`pytest.importorskip` would import it with the network allowed."""
    if not all(map(importlib.util.find_spec, ("ultralytics", "torchvision"))):
        pytest.skip("needs ultralytics and torchvision")
    return import_ultralytics()
