"""The check behind --ptx-spills."""

import pytest

from tests.backends import ON_PTX, WHY_NOT_ON_PTX

if not ON_PTX:
    pytest.skip(WHY_NOT_ON_PTX, allow_module_level=True)

import torch
import triton
import triton.language as tl

from tools.spills import misfits

pytestmark = pytest.mark.triton


@triton.jit
def _normalise(values_ptr):
    at = values_ptr + tl.arange(0, 2048)
    values = tl.load(at, volatile=True)
    tl.store(at, values - tl.max(values))


def test_a_spill_is_found_on_both_architectures():
    def compiled(**options):
        return _normalise.warmup(torch.float32, grid=(1,), num_warps=1, **options)

    assert not list(misfits(compiled()))
    on_80, on_90 = misfits(compiled(maxnreg=32))
    assert "does not fit sm_80" in on_80 and "does not fit sm_90" in on_90
