"""The backward pass under `torch.compile` and autocast."""

import pytest

torch = pytest.importorskip("torch")

from torch._dynamo.testing import CompileCounterWithBackend  # noqa: E402

import quadnms  # noqa: E402
from quadnms._samples.sample import word_quads  # noqa: E402
from tests.backends import DEVICE  # noqa: E402


def every_term(rotated, targets):
    quads, boxes = (quadnms.convert_boxes(rotated, "mmcv", fmt) for fmt in ("quad", "xywh"))
    return (
        quadnms.iou_loss(quads, targets, kind="giou")
        + quadnms.quad_iou(targets, quads.flatten(1), metric="ios").square().mean()
        + quadnms.box_iou(boxes, targets[:, 1::2].flatten(1), fmt="xywh").sum()
        + quadnms.box_iou(quads, targets, aligned=True).sum()
    )


def assert_as_in_eager_mode(fast, n_rows):
    quads = torch.tensor(word_quads(n_rows))
    leaves = quadnms.convert_boxes(quads + 2, "quad", "mmcv").requires_grad_(), quads.requires_grad_()
    found, expected = fast(*leaves), every_term(*leaves)
    torch.testing.assert_close(found, expected)
    torch.testing.assert_close(*(torch.autograd.grad(loss, leaves) for loss in (found, expected)))


@pytest.mark.parametrize("compiler", ["aot_eager", "inductor"])
def test_one_graph_trains_at_every_size(compiler):
    torch.compiler.reset()
    counter = CompileCounterWithBackend(compiler)
    fast = torch.compile(every_term, fullgraph=True, backend=counter, dynamic=True)
    for n_rows in (12, 17):
        assert_as_in_eager_mode(fast, n_rows)
    assert counter.frame_count == 1


@pytest.mark.triton
def test_a_graph_trains_on_a_card():
    def loss(a, b, backend):
        return quadnms.iou_loss(a, b, backend=backend) + quadnms.quad_iou(a, b, backend=backend).sum()

    leaves = [torch.tensor(word_quads(17) + move, device=DEVICE, requires_grad=True) for move in (0, 2)]
    losses = torch.compile(loss, fullgraph=True, backend="aot_eager")(*leaves, "triton"), loss(*leaves, "cpu")
    torch.testing.assert_close(*([each.cpu() for each in torch.autograd.grad(x, leaves)] for x in losses))


@pytest.mark.parametrize("compiles", [False, True])
def test_a_network_trains_under_autocast(compiles):
    def step(features, targets):
        corners = head(features)
        return corners, quadnms.iou_loss(corners, targets, kind="diou")

    torch.manual_seed(0)
    head, features, targets = torch.nn.Linear(3, 8), torch.randn(9, 3), torch.randn(9, 8)
    run = torch.compile(step, fullgraph=True, backend="aot_eager") if compiles else step
    with torch.autocast("cpu"):
        corners, loss = run(features, targets)
    loss.backward()
    assert (corners.dtype, loss.dtype) == (torch.bfloat16, torch.float32)
    exact = corners.detach().float().requires_grad_()
    quadnms.iou_loss(exact, targets, kind="diou").backward()
    torch.testing.assert_close(head.bias.grad, exact.grad.sum(0), atol=2e-3, rtol=2e-2)
