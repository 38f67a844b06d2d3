"""Calling one back end with NumPy arrays, wherever it runs."""

import dataclasses
import functools
import importlib.util
import os

import numpy as np

import quadnms
from quadnms._core.call import is_tensor
from tools import ptxrun

# A process either interprets or compiles. A test that wants the interpreter starts another, and asks for it.
os.environ.pop("TRITON_INTERPRET", None)

_lacking = "torch and triton"
HAS_CARD = False
if importlib.util.find_spec("torch") and importlib.util.find_spec("triton"):
    import torch

    HAS_CARD = ptxrun.has_real_card()
    _lacking = "a machine without a card" if HAS_CARD else ptxrun.missing()

ON_PTX, WHY_NOT_ON_PTX = _lacking is None, f"running compiled PTX on the CPU needs {_lacking}"
#: Where the tensors of a `triton` test live, on a real card or on ptxrun's. None if there is neither.
DEVICE = "cuda" if HAS_CARD or ON_PTX else None


def to_device(value):
    if isinstance(value, np.ndarray):
        return torch.from_numpy(value.copy()).to(DEVICE)
    if isinstance(value, list) and value and isinstance(value[0], np.ndarray):
        return [to_device(item) for item in value]
    return value


def to_host(value):
    if is_tensor(value):
        return value.cpu().numpy()
    if isinstance(value, (quadnms.Merged, quadnms.Detections)):
        return type(value)(*(to_host(getattr(value, field.name)) for field in dataclasses.fields(value)))
    if isinstance(value, tuple):
        items = [to_host(item) for item in value]
        return type(value)(*items) if hasattr(value, "_fields") else tuple(items)
    return value


class Ops:
    """`ops.merge_quads(...)` is `quadnms.merge_quads(..., backend=ops.backend)`, NumPy in and out."""

    def __init__(self, backend):
        self.backend = backend
        #: ptxrun takes about a second for a page: the largest tests give it less input.
        self.on_ptx = backend == "triton" and ON_PTX

    def call(self, function, *arguments, **options):
        if self.backend == "triton":
            arguments = [to_device(value) for value in arguments]
            options = {name: to_device(value) for name, value in options.items()}
        return to_host(function(*arguments, backend=self.backend, **options))

    def __getattr__(self, name):
        return functools.partial(self.call, getattr(quadnms, name))
