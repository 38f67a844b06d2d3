"""What can be shown of the GPU path without a card: no waits, the right device, and no new kernels."""

import inspect
from contextlib import contextmanager
from unittest import mock

import pytest

torch = pytest.importorskip("torch")
triton = pytest.importorskip("triton")

import triton.language as tl  # noqa: E402
from torch._subclasses import FakeTensorMode  # noqa: E402
from torch.utils._pytree import tree_leaves, tree_map_only  # noqa: E402
from triton.runtime.jit import JITFunction  # noqa: E402

import quadnms  # noqa: E402
from quadnms._core.triton_support import why_triton_cannot_run  # noqa: E402
from quadnms._torch.declarations import DECLARED  # noqa: E402
from tests.backends import DEVICE  # noqa: E402
from tests.compile.cases import NEVER_WAIT, Pipeline, call_on_triton, case, on_triton, page  # noqa: E402
from tools.syncs import Activity  # noqa: E402

pytestmark = pytest.mark.triton


@contextmanager
def launches(run):
    """List each launch's function and arguments by name. Kernels run only if `run`."""
    found = []

    def recording(real):
        def record(kernel, *arguments, grid, warmup, **options):
            names = inspect.signature(kernel.fn).parameters
            found.append((kernel.fn, dict(zip(names, arguments, strict=False)) | options))
            return real(kernel, *arguments, grid=grid, warmup=warmup, **options) if run else None

        return record

    with mock.patch.object(JITFunction, "run", recording(JITFunction.run)):
        yield found


def dry_run(function, *inputs):
    """Call with CUDA tensors that hold no data, so that any read of one raises. Return the launches."""
    card = torch.device("cuda", torch.cuda.device_count() - 1)
    assert why_triton_cannot_run(card) is None  # its probe is no part of the call
    with FakeTensorMode(), launches(run=False) as found, mock.patch("torch.cuda.device") as select:
        inputs = tree_map_only(
            torch.Tensor, lambda real: torch.empty(real.shape, dtype=real.dtype, device=card), inputs
        )
        result = function(*inputs)
    assert {leaf.device for leaf in tree_leaves((result, found)) if torch.is_tensor(leaf)} == {card}
    assert select.call_args_list == [mock.call(card)] * len(found)
    return found


def variants(found):
    """What Triton compiles a kernel again for: all but the values of annotated numbers and of floats."""

    def key(value):
        if torch.is_tensor(value):
            return value.dtype, value.storage_offset() * value.element_size() % 16 == 0
        if isinstance(value, tuple):
            return tuple(map(key, value))
        return float if isinstance(value, float) else value

    numbers = (tl.int32, tl.int64, tl.float32, tl.float64)
    return {
        (
            function.__qualname__,
            *(
                (name, key(value))
                for name, value in arguments.items()
                if not any(function.__annotations__.get(name) is number for number in numbers)
            ),
        )
        for function, arguments in found
    }


@pytest.mark.parametrize("name", NEVER_WAIT)
def test_no_wait_and_no_new_kernel_on_a_second_card(name):
    def compiled_for(n_rows):
        return variants(dry_run(call_on_triton, name, *case(name, n_rows)))

    warm = compiled_for(72) | compiled_for(73)  # YOLO's kernels have a variant for vector loads
    assert warm or not on_triton(name)
    for n_rows in (1, 16, 17, 1000):
        assert compiled_for(n_rows) <= warm


@pytest.mark.parametrize("name", [name for name in DECLARED if name not in NEVER_WAIT])
def test_the_others_wait_at_most_twice_and_need_no_new_kernel(name):
    def compiled_for(n_rows):
        arguments, options = case(name, n_rows, DEVICE)
        with launches(run=True) as found, Activity() as activity:
            call_on_triton(name, arguments, options)
        assert 1 <= len(activity.waits) <= 2
        return variants(found)

    warm = compiled_for(72) | (compiled_for(73) if "yolo" in name else set())
    for n_rows in (1, 16, 17, 1000):
        assert compiled_for(n_rows) <= warm


def test_a_whole_pipeline_never_waits():
    pipeline = Pipeline("triton")

    def run(image, weights):
        return torch.func.functional_call(pipeline, weights, (image,))

    assert len(dry_run(run, page(2), pipeline.state_dict())) > 5


def test_anchor_grid_reads_only_strides_that_are_on_the_card():
    def grid(strides, like):
        return quadnms.anchor_grid(64, strides, like=like)

    strides, like = torch.tensor([8.0, 16, 32]), torch.zeros(1)
    assert len(dry_run(grid, strides.tolist(), like)) == 3
    with (
        mock.patch("torch.cuda.is_current_stream_capturing", return_value=True),
        pytest.raises(ValueError, match=r"strides\.tolist\(\)"),
    ):
        dry_run(grid, strides, like)


def test_a_dry_run_stops_at_a_wait():
    with pytest.raises(RuntimeError, match=r"_local_scalar_dense|data.dependent"):
        dry_run(quadnms.quad_nms, *case("quad_nms")[0])
