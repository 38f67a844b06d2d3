"""The public calls under `torch.compile` and autocast, and the operators behind them."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

torch = pytest.importorskip("torch")

from torch._dynamo.testing import CompileCounterWithBackend  # noqa: E402

import quadnms  # noqa: E402
from quadnms import fixed  # noqa: E402
from quadnms._samples.table import operation_named  # noqa: E402
from quadnms._torch.operators import OPERATORS  # noqa: E402
from tests.backends import DEVICE, HAS_CARD  # noqa: E402
from tests.compile.cases import Pipeline, all_cases, case, on_triton, page, pixels, tensors  # noqa: E402
from tests.same import assert_same  # noqa: E402

every_operation = pytest.mark.parametrize("name", OPERATORS)


@pytest.fixture(autouse=True)
def _forget_graphs():
    torch.compiler.reset()


def compiled(function, **options):
    return torch.compile(function, **({"fullgraph": True, "backend": "aot_eager"} | options))


def operator_call(function, arguments, options):
    """The one call of an operator that tracing `function` gives."""
    calls = []

    class Spy(torch.fx.Interpreter):
        def call_function(self, target, arguments, options):
            if getattr(target, "namespace", None) == "quadnms":
                calls.append((target, arguments, options))
            return super().call_function(target, arguments, options)

    compiled(function, backend=lambda graph, _: Spy(graph).run)(*arguments, **options)
    (call,) = calls
    return call


def test_every_fixed_form_is_an_operator():
    assert {f"fixed.{name}" for name in fixed.__all__ if name.islower()} <= set(OPERATORS)


@every_operation
def test_one_graph_serves_every_size(name):
    function, counter = operation_named(name), CompileCounterWithBackend("aot_eager")
    fast = compiled(function, backend=counter, dynamic=True)
    compilations = set()
    for n_rows in (12, 17, 21):
        arguments, options = case(name, n_rows)
        assert_same(fast(*arguments, **options), function(*arguments, **options))
        compilations.add(counter.frame_count)
    assert len(compilations) == 1


@every_operation
def test_opcheck(name):
    results = torch.library.opcheck(*operator_call(operation_named(name), *case(name)))
    assert set(results.values()) == {"SUCCESS"}


@pytest.mark.triton
@every_operation
def test_triton_results_are_what_the_graph_expects(name):
    arguments, options = case(name, 5, DEVICE)
    call = operator_call(operation_named(name), arguments, options | on_triton(name))
    torch.library.opcheck(*call, test_utils="test_faketensor")


@every_operation
def test_the_other_samples_are_what_the_graph_expects(name):
    for arguments, options in all_cases(name)[1:]:
        torch.compiler.reset()
        call = operator_call(operation_named(name), arguments, options)
        torch.library.opcheck(*call, test_utils="test_faketensor")


def test_torch_dtypes_as_input_and_as_options():
    def calls(output, image, quads):
        found = quadnms.postprocess_yolo(output.bfloat16(), layout="channels_first")
        return found, quadnms.crop_quads(image, quads, height=8, dtype=torch.float16)

    arguments = *case("postprocess_yolo")[0], *case("crop_quads")[0]
    assert_same(compiled(calls)(*arguments), calls(*arguments))


@every_operation
def test_autocast_changes_no_result(name):
    function, (arguments, options) = operation_named(name), case(name)
    expected = function(*arguments, **options)
    with torch.autocast("cpu"):
        assert_same(function(*arguments, **options), expected)


@pytest.mark.parametrize("backend", ["cpu", pytest.param("triton", marks=pytest.mark.triton)])
def test_a_pipeline_is_one_graph_under_autocast(backend):
    device = DEVICE if backend == "triton" else "cpu"
    pipeline, counter = Pipeline(backend).to(device), CompileCounterWithBackend("aot_eager")
    with torch.autocast(device if HAS_CARD else "cpu"):  # where the network really computes
        found = compiled(pipeline, backend=counter)(page(2, device=device))
        assert_same(found, pipeline(page(2, device=device)))
    assert (counter.frame_count, int(found.count), found.quads.dtype) == (1, 2, torch.float32)


def test_inductor_takes_a_pipeline_with_images_of_any_size():
    pipeline = Pipeline()
    fast = compiled(pipeline, backend="inductor", dynamic=True)
    for n_lines, height, width in ((1, 63, 64), (3, 61, 63), (2, 64, 50)):
        found, expected = fast(page(n_lines, height, width)), pipeline(page(n_lines, height, width))
        torch.testing.assert_close(found, expected)
        assert found.count > 0


@pytest.mark.parametrize(("backend", "fullgraph"), [("inductor", True), ("aot_eager", False)])
def test_results_of_unknown_length_feed_further_operations(backend, fullgraph):
    def read(image, score, geometry):
        found = quadnms.decode_rbox(score, geometry)
        merged = quadnms.merge_quads(found.quads, found.scores, groups=found.image_ids)
        kept = quadnms.box_nms(found.boxes, found.scores)
        return merged, found[kept], quadnms.crop_quads(image, merged.quads, height=8)

    fast = compiled(read, backend=backend, fullgraph=fullgraph)
    image, (score, geometry) = case("crop_quads")[0][0], case("postprocess_east")[0]
    for scale in (1, 0):
        found = fast(image, score * scale, geometry)
        assert_same(found, read(image, score * scale, geometry))
        assert bool(len(found[0])) == bool(scale)


def test_letterbox_works_out_the_same_transform_for_any_size():
    fast = compiled(lambda image: quadnms.letterbox(image, 40, stride=8), dynamic=True)
    for height, width in [
        (5, 16),
        (7, 16),
        (3, 240),
        (2, 900),
        *np.random.default_rng(0).integers(4, 99, (60, 2)),
    ]:
        (image,) = tensors(pixels(height, width, 3))
        assert_same(fast(image), quadnms.letterbox(image, 40, stride=8))


def test_a_transform_can_be_made_within_the_graph():
    def to_source(boxes):
        return quadnms.Transform.from_sizes((90, 70), (45, 20), padding=(3, 0)).boxes_to_source(boxes)

    boxes = case("box_nms")[0][0]
    assert_same(compiled(to_source)(boxes), to_source(boxes))


def test_letterbox_fills_out():
    (images,), out = tensors(pixels(2, 9, 7, 3)), torch.zeros(2, 3, 8, 8, dtype=torch.float16)
    found = compiled(lambda: quadnms.letterbox(images, 8, out=out, pad_value=None))()
    assert found[0] is out
    assert_same(found, quadnms.letterbox(images, 8, dtype="float16", pad_value=None))


def test_lists_numpy_gradients_and_empty_input():
    boxes, scores = case("box_nms")[0]

    def calls(boxes, scores, array):
        return (
            quadnms.box_iou(boxes, [[0.0, 0.0, 9.1, 9.1]]),
            quadnms.box_nms(array, scores=array[:, 0]),
            fixed.box_nms(boxes, scores, capacity=len(boxes)),
            quadnms.box_nms(boxes[:0], scores[:0]),
        )

    arguments = boxes.clone().requires_grad_(), scores, boxes.numpy()
    found = compiled(calls)(*arguments)
    assert_same(found, calls(*arguments))
    assert found[0].requires_grad and not found[2].indices.requires_grad


@pytest.mark.parametrize(
    "mistake",
    [
        lambda quads, scores: quadnms.quad_nms(quads[..., :1], scores),
        lambda quads, scores: quadnms.merge_quads(quads, -scores),
        lambda quads, scores: quadnms.merge_quads(quads, scores, metric="giou"),
        lambda quads, scores: quadnms.quad_iou(quads, quads[1:], aligned=True),
        lambda quads, scores: fixed.quad_nms(quads, scores, capacity=-1),
        lambda quads, scores: quadnms.letterbox(quads, 8),
    ],
)
def test_bad_input_raises_what_it_does_in_eager_mode(mistake):
    quads, scores = case("merge_quads")[0]
    with pytest.raises((TypeError, ValueError)) as eager:
        mistake(quads, scores)
    with pytest.raises(eager.type) as traced:
        compiled(mistake)(quads, scores)
    assert str(traced.value) == str(eager.value)


@pytest.mark.parametrize("options", [{"threshold": 0.5}, {"iou_threshold": "high"}, {"transform": 3}])
def test_a_bad_option_is_named_while_tracing(options):
    score, geometry = case("postprocess_east")[0]
    with pytest.raises(RuntimeError, match=rf"argument\W+{min(options)}|transform must be"):
        compiled(lambda: quadnms.postprocess_east(score, geometry, **options))()


def test_tracing_alone_registers_the_operators():
    script = """if True:
        import sys, quadnms
        assert "torch" not in sys.modules
        import torch
        boxes = torch.tensor([[0.0, 0, 2, 2]])
        quadnms.box_iou(boxes, boxes)
        assert "quadnms._torch.operators" not in sys.modules
        assert torch.compile(quadnms.box_iou, fullgraph=True, backend="eager")(boxes, boxes).tolist() == [[1]]
    """
    subprocess.run([sys.executable, "-c", script], check=True, cwd=Path(__file__).parents[2])
