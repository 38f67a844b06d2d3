"""The rules of a card. All of them hold on a real one too, which checks the pretend one against it."""

import numpy as np
import pytest

torch = pytest.importorskip("torch")
triton = pytest.importorskip("triton")

import triton.language as tl  # noqa: E402

pytestmark = pytest.mark.triton


@triton.jit
def _fill(out, wide: tl.int64, fraction: tl.float64):
    tl.store(out, wide + fraction)


def test_results_lie_where_their_inputs_do():
    values, index = torch.arange(4.0, device="cuda"), torch.tensor([1])
    on_card = [values[1:], values[index], values * torch.tensor(2), values.new_zeros(0), *values.sort()]
    on_card += [index.cuda(), index.to(values), torch.zeros_like(index, device="cuda"), values.half()]
    on_host = [index, values.cpu(), values.to("cpu", torch.int32), torch.empty(4).copy_(values)]
    assert {(str(tensor.device), tensor.is_cuda) for tensor in on_card} == {("cuda:0", True)}
    assert {(str(tensor.device), tensor.is_cuda) for tensor in on_host} == {("cpu", False)}


def test_a_move_copies_and_staying_does_not():
    array = np.zeros(2, np.float32)
    for moved in (torch.as_tensor(array, device="cuda"), torch.from_numpy(array).cuda()):
        assert moved.to("cuda") is moved and moved.to(moved.device, torch.float32) is moved
        moved.add_(1).cpu().add_(1)
        assert (array.tolist(), moved.tolist()) == ([0, 0], [1, 1])


@pytest.mark.parametrize(
    ("mistake", "error"),
    [
        (lambda values: values.numpy(), TypeError),
        (lambda values: np.asarray(values[0]), TypeError),
        (lambda values: values + torch.arange(4), RuntimeError),
        (lambda values: torch.cat([values.cpu(), values]), RuntimeError),
        (lambda values: torch.arange(4)[values], RuntimeError),
        (lambda values: _fill[(1,)](values.cpu().double(), 0, 0.0), ValueError),
    ],
)
def test_the_host_and_the_card_do_not_mix(mistake, error):
    with pytest.raises(error, match=r"cpu|device"):
        mistake(torch.arange(4, device="cuda"))


def test_numbers_reach_the_kernel_whole():
    out = torch.empty(1, dtype=torch.float64, device="cuda")
    _fill[(1,)](out, -(2**40), 0.1)
    assert out.item() == 0.1 - 2**40
