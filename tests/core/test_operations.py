"""The table of operations is whole, and its samples are valid calls."""

import importlib
import inspect
import pkgutil

import pytest

import quadnms
from quadnms._samples.sample import Size
from quadnms._samples.table import BACKWARD_PASSES, SAMPLES, operation_named

#: Settings, and what reaches no kernel but those of another row.
NOT_OPERATIONS = {
    "compare",
    "crop_batches",
    "draw",
    "get_num_threads",
    "get_output_limit",
    "get_work_limit",
    "set_num_threads",
    "set_output_limit",
    "set_work_limit",
    "warm",
    "yolo_options",
}


def test_every_public_operation_has_a_row():
    drop_ins = [f"quadnms.compat.{module.name}" for module in pkgutil.iter_modules(quadnms.compat.__path__)]
    modules = map(importlib.import_module, ["quadnms", "quadnms.fixed", *drop_ins])
    public = {
        f"{module.__name__}.{name}".removeprefix("quadnms.")
        for module in modules
        for name in getattr(module, "__all__", ())
        if inspect.isfunction(getattr(module, name))
    }
    public |= {f"Transform.{name}" for name in vars(quadnms.Transform) if "_to_" in name}
    assert public - NOT_OPERATIONS == set(SAMPLES) - set(BACKWARD_PASSES)


@pytest.mark.parametrize("name", SAMPLES)
def test_samples_are_valid_calls_at_any_size(name):
    for size in (Size(1, 1), Size(16, 4), Size(5003)):
        results = [operation_named(name)(*each.arguments, **each.options) for each in SAMPLES[name](size)]
        assert results and all(result is not None for result in results)
