import numpy as np
import pytest

import quadnms
from quadnms import reference
from tests.backends import DEVICE, to_host
from tests.detectors.yolo_peer import ultralytics

SIZE = (96, 160)  # 315 anchors: more than one block, and an odd number


def head(n_images=2, n_channels=64, size=SIZE, dtype=np.float32):
    anchors, strides = reference.anchor_grid(size)
    values = np.random.default_rng(0).normal(0, 4, (n_images, n_channels + 1, len(anchors))).astype(dtype)
    return values[:, :-1], values[:, -1], anchors.astype(dtype), strides.astype(dtype)


def assert_close(found, expected, atol=1e-3):
    assert found.shape == expected.shape
    np.testing.assert_allclose(found, expected, atol=atol, rtol=0)


@pytest.mark.parametrize(
    "size, strides, offset", [(64, (8, 16, 32), 0.5), ((130, 201), (8, 64), 0.1), (1, [4], 0)]
)
def test_anchor_grid(ops, size, strides, offset):
    found = ops.anchor_grid(size, strides, offset=offset, like=np.empty(0, np.float32))
    for ours, expected in zip(found, reference.anchor_grid(size, strides, offset=offset), strict=True):
        np.testing.assert_array_equal(ours, expected.astype(np.float32), strict=True)


def test_upright_heads_equal_ultralytics(ops):
    peer, torch = ultralytics(), pytest.importorskip("torch")
    logits = head()[0].copy()
    levels = [torch.empty(1, 1, SIZE[0] // stride, SIZE[1] // stride) for stride in (8, 16, 32)]
    model_strides = torch.tensor([8.0, 16.0, 32.0])
    anchors, strides = peer.tal.make_anchors(levels, model_strides)
    distances = peer.modules.DFL(16)(torch.from_numpy(logits))
    expected = (peer.tal.dist2bbox(distances, anchors.T[None], dim=1) * strides.T).numpy()

    grid = ops.anchor_grid(SIZE, model_strides, like=logits)
    np.testing.assert_array_equal(grid[0], anchors)
    np.testing.assert_array_equal(grid[1], strides[:, 0])
    assert_close(ops.decode_ltrb(distances.numpy(), anchors.numpy(), strides.numpy()), expected)
    assert_close(ops.decode_dfl(logits, *grid), expected)
    assert_close(reference.decode_dfl(logits, *grid), expected)


def test_a_whole_oriented_head_equals_ultralytics(ops):
    peer, torch = ultralytics(), pytest.importorskip("torch")
    torch.manual_seed(0)
    module = peer.modules.OBB(nc=2, ch=(8, 8, 8)).eval()
    module.stride = torch.tensor([8.0, 16.0, 32.0])
    raw = {"sides": [], "angles": []}
    for name, branches in ("sides", module.cv2), ("angles", module.cv4):
        for branch in branches:
            branch.register_forward_hook(lambda _, __, out, name=name: raw[name].append(out.flatten(2)))
    with torch.no_grad():
        output = module([100 * torch.randn(2, 8, SIZE[0] // step, SIZE[1] // step) for step in (8, 16, 32)])[
            0
        ]
    rotated = output[:, [0, 1, 2, 3, -1]].transpose(1, 2)
    expected = peer.ops.xywhr2xyxyxyxy(rotated).numpy()[:, :, [2, 1, 0, 3]]  # it starts at the bottom-right
    logits, angles = (torch.cat(parts, 2).numpy() for parts in raw.values())
    assert np.ptp(angles) > 2
    for decode in ops.decode_obb, reference.decode_obb:
        assert_close(decode(logits, angles, *quadnms.anchor_grid(SIZE), angle_logits=True), expected)


@pytest.mark.parametrize("n_anchors", [0, 1, 260])
def test_sizes_and_a_missing_batch_axis(ops, n_anchors):
    distances, angles, anchors, strides = head(n_channels=4)
    distances, angles = distances[..., :n_anchors], angles[:, :n_anchors]
    grid = anchors[:n_anchors], strides[:n_anchors]
    for images in slice(None), slice(0), 1:
        inputs = distances[images], angles[images]
        assert_close(ops.decode_ltrb(inputs[0], *grid), reference.decode_ltrb(inputs[0], *grid))
        assert_close(ops.decode_obb(*inputs, *grid), reference.decode_obb(*inputs, *grid))


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_half_precision_slices_of_a_head(ops, dtype):
    torch = pytest.importorskip("torch")
    values, _, *grid = head(n_channels=70, size=(64, 64))
    device = DEVICE if ops.backend == "triton" else "cpu"
    values = torch.tensor(values, dtype=getattr(torch, dtype), device=device, requires_grad=True)
    grid = [torch.from_numpy(array).to(device) for array in grid]
    calls = {"decode_dfl": [values[:, :64]], "decode_obb": [values[:, :64], values[:, 69:]]}
    for name, inputs in {**calls, "decode_ltrb": [values[:, 2:6]]}.items():
        found = getattr(quadnms, name)(*inputs, *grid, backend=ops.backend)
        assert (found.dtype, found.device) == (torch.float32, values.device)
        assert_close(to_host(found), getattr(reference, name)(*inputs, *grid))


def test_each_side_keeps_its_own_bins(ops):
    logits, grid = np.zeros((1, 64, 1), np.float32), (np.float32([[0.5, 0.5]]), np.float32([8]))
    assert_close(ops.decode_dfl(logits, *grid).ravel(), np.array([4, 4, 120, 120]))
    logits[0, [1, 16 + 2, 32 + 4, 48 + 8]] = 100
    assert_close(ops.decode_dfl(logits, *grid).ravel(), np.array([16, 28, 40, 80]))
    quad = ops.decode_obb(logits, np.zeros((1, 1), np.float32), *grid)[0, 0]
    assert_close(quad, np.array([[-4, -12], [36, -12], [36, 68], [-4, 68]]))


def test_float64_is_kept(ops):
    logits, angles, *grid = head(1, 8, (32, 32), np.float64)
    found = ops.decode_obb(logits, angles, *grid, bins=2, angle_logits=True)
    assert_close(found, reference.decode_obb(logits, angles, *grid, bins=2, angle_logits=True), 1e-10)


def test_extreme_logits_in_17_bins(ops):
    logits = np.zeros((4, 17, 5), np.float32)
    logits[:, 16, 0] = 3e38
    logits[..., 1], logits[:, 3, 1] = -np.inf, -6e4
    logits[..., 2], logits[:, 1:3, 2] = -3e38, 1000
    logits[0, 7, 3], logits[0, 7, 4] = np.nan, np.inf
    found = ops.decode_dfl(logits.reshape(68, 5), np.zeros((5, 2)), np.ones(5), bins=17)
    assert_close(found[2:], np.array([[32, 6, 3, np.nan, np.nan], [32, 6, 3, 16, 16]]), 1e-5)


def test_any_memory_order_and_dtype(ops):
    distances, _, *grid = head(n_channels=4)
    distances = distances.round()
    frozen = distances.copy()
    frozen.flags.writeable = False
    expected = reference.decode_ltrb(distances, *grid)
    for form in np.asfortranarray(distances), distances.astype(np.int16), distances.tolist(), frozen:
        assert_close(ops.decode_ltrb(form, *grid), expected)


def test_a_full_batch_on_threads():
    logits, angles, *grid = head(3, size=640)
    assert_close(quadnms.decode_obb(logits, angles, *grid), reference.decode_obb(logits, angles, *grid))


def test_bad_input_is_named():
    logits, angles, anchors, strides = head(n_channels=144)
    distances = logits[:, :4]
    for message, call in {
        r"logits .* 64, A\), got \(2, 144, 315\)": lambda: quadnms.decode_dfl(logits, anchors, strides),
        r"distances .* got \(315, 4\)": lambda: quadnms.decode_ltrb(distances[0].T, anchors, strides),
        r"anchors .*\(315, 2\).* \(314, 2\)": lambda: quadnms.decode_ltrb(distances, anchors[1:], strides),
        r"strides .*\(315,\).* \(3,\)": lambda: quadnms.decode_ltrb(distances, anchors, [8, 16, 32]),
        r"angles .* got \(315,\)": lambda: quadnms.decode_obb(distances, angles[0], anchors, strides),
        "bins must be at most 64": lambda: quadnms.decode_dfl(logits, anchors, strides, bins=65),
        "strides must be at least 1": lambda: quadnms.anchor_grid(640, [8, 0]),
        "past the limit": lambda: quadnms.anchor_grid(30_000, [1]),
    }.items():
        with pytest.raises(ValueError, match=message):
            call()
