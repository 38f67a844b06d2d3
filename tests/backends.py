"""Calling one back end with NumPy arrays, wherever it runs."""

import dataclasses
import functools
import importlib.util

import numpy as np

import quadnms

#: Where Triton kernels run: "cuda", "cpu" for the interpreter, or None without torch and triton.
DEVICE = None
if importlib.util.find_spec("torch") and importlib.util.find_spec("triton"):
    import torch

    DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


def to_device(value):
    if isinstance(value, np.ndarray):
        return torch.from_numpy(value.copy()).to(DEVICE)
    if isinstance(value, list) and value and isinstance(value[0], np.ndarray):
        return [to_device(item) for item in value]
    return value


def to_host(value):
    if DEVICE and isinstance(value, torch.Tensor):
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
        #: The interpreter takes milliseconds for each program: tests give it less input.
        self.interpreted = backend == "triton" and DEVICE == "cpu"

    def call(self, function, *arguments, **options):
        if self.backend == "triton":
            arguments = [to_device(value) for value in arguments]
            options = {name: to_device(value) for name, value in options.items()}
        return to_host(function(*arguments, backend=self.backend, **options))

    def __getattr__(self, name):
        return functools.partial(self.call, getattr(quadnms, name))
