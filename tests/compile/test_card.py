"""A second device, and what only a real card can show: CUDA graphs, streams, torch's own check for waits."""

import pytest

torch = pytest.importorskip("torch")

from torch.utils._pytree import tree_leaves, tree_map_only  # noqa: E402

from quadnms._torch.declarations import DECLARED  # noqa: E402
from tests.backends import HAS_CARD  # noqa: E402
from tests.compile.cases import NEVER_WAIT, Pipeline, call_on_triton, case, page  # noqa: E402
from tests.same import assert_same  # noqa: E402

pytestmark = pytest.mark.triton
needs_a_real_card = pytest.mark.skipif(not HAS_CARD, reason="needs a CUDA device")

#: About 50 ms of a card's clock: far longer than the host needs to launch a warm operation.
DELAY_CYCLES = 100_000_000


def captured(function, *arguments):
    """Warm `function` up, which compiles its kernels, then return its graph and that graph's result."""
    function(*arguments)
    torch.cuda.synchronize()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        result = function(*arguments)
    return graph, result


def blank_twin(inputs):
    """A case with tensors of zeros, and a function that fills them in the current stream."""
    twin = tree_map_only(torch.Tensor, torch.zeros_like, inputs)

    def fill():
        for target, source in zip(tree_leaves(twin), tree_leaves(inputs), strict=True):
            if torch.is_tensor(target):
                target.copy_(source)

    return twin, fill


@needs_a_real_card
def test_a_pipeline_is_one_cuda_graph():
    pipeline, image = Pipeline().cuda(), page(1, device="cuda")
    graph, found = captured(pipeline, image)
    for n_lines in (3, 0, 2):
        image.copy_(page(n_lines))
        graph.replay()
        assert int(found.count) == n_lines
        assert_same(found, pipeline(image))


@needs_a_real_card
def test_a_pipeline_compiles_to_cuda_graphs():
    pipeline = Pipeline().cuda()
    fast = torch.compile(pipeline, fullgraph=True, mode="reduce-overhead")
    for n_lines in (1, 3, 0, 2):  # it warms up, records, then replays
        image = page(n_lines, device="cuda")
        found = fast(image)
        assert int(found.count) == n_lines
        torch.testing.assert_close(found, pipeline(image), atol=1e-3, rtol=0)


@pytest.mark.parametrize("name", NEVER_WAIT)
@needs_a_real_card
def test_a_graph_replays_on_new_input(name):
    inputs = case(name, 40, "cuda")
    twin, fill = blank_twin(inputs)
    graph, found = captured(call_on_triton, name, *twin)
    fill()
    graph.replay()
    assert_same(found, call_on_triton(name, *inputs))


@pytest.mark.parametrize("name", NEVER_WAIT)
@needs_a_real_card
def test_torch_sees_no_wait(name):
    inputs = case(name, 40, "cuda")
    expected = call_on_triton(name, *inputs)
    torch.cuda.set_sync_debug_mode("error")
    try:
        found = call_on_triton(name, *inputs)
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert_same(found, expected)


@pytest.mark.parametrize("name", DECLARED)
@needs_a_real_card
def test_the_current_stream_is_honoured(name):
    """The input arrives late on a side stream, so a kernel in any other stream would read zeros."""
    inputs = case(name, 40, "cuda")
    expected, (twin, fill) = call_on_triton(name, *inputs), blank_twin(inputs)
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(DELAY_CYCLES)
        fill()
        found = call_on_triton(name, *twin)
    torch.cuda.synchronize()
    assert_same(found, expected)


@pytest.mark.parametrize("name", DECLARED)
def test_tensors_on_a_second_card(name):
    if torch.cuda.device_count() < 2:
        pytest.skip("needs two CUDA devices")
    inputs = case(name, 40, "cuda:1")
    with torch.cuda.device(1):
        expected = call_on_triton(name, *inputs)
    with torch.cuda.device(0):
        found = call_on_triton(name, *inputs)
        assert torch.cuda.current_device() == 0
    assert_same(found, expected)
    fields = [getattr(found, field) for field in getattr(found, "__dataclass_fields__", ())]
    assert {leaf.device.index for leaf in tree_leaves(fields or found) if torch.is_tensor(leaf)} == {1}


@pytest.mark.parametrize("name", DECLARED)
@needs_a_real_card
def test_autocast_changes_no_result(name):
    inputs = case(name, 40, "cuda")
    with torch.autocast("cuda"):
        found = call_on_triton(name, *inputs)
    assert_same(found, call_on_triton(name, *inputs))
