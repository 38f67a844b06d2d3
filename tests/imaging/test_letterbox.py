import mmap
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest

import quadnms
from quadnms import reference
from tests.backends import DEVICE, HAS_CARD, to_device

ROOT = Path(__file__).parents[2]
IMAGENET = {"mean": (0.485, 0.456, 0.406), "std": (0.229, 0.224, 0.225)}


def noise(*shape):
    return np.random.default_rng(sum(shape)).integers(0, 256, shape, dtype=np.uint8)


def noise_and_gradients(height, width):
    image = noise(height, width, 3)
    image[..., 1], image[..., 2] = np.linspace(0, 255, width), np.linspace(0, 255, height)[:, None]
    return image


def assert_like_reference(ops, images, size, atol=5e-6, **options):
    batch, transform = ops.letterbox(images, size, **options)
    expected, expected_transform = reference.letterbox(images, size, **options)
    assert transform == expected_transform
    assert (batch.shape, batch.dtype) == (expected.shape, expected.dtype)
    np.testing.assert_allclose(batch, expected, rtol=0, atol=atol)


@pytest.mark.parametrize("source", [(271, 481), (270, 480), (481, 271), (37, 50)])
def test_within_a_level_of_opencv(ops, source):
    image = noise_and_gradients(*source)
    batch, transform = ops.letterbox(image, (192, 320), bgr=True)
    (height, width), (top, left) = transform.resized_sizes[0], transform.padding[0]
    expected = np.full((192, 320, 3), 114.0)
    expected[top : top + height, left : left + width] = cv2.resize(image, (width, height))
    np.testing.assert_allclose(batch[0], expected[..., ::-1].transpose(2, 0, 1) / 255, rtol=0, atol=1 / 255)


def test_a_real_page(ops):
    page = cv2.imread(str(ROOT / "data/images/page_skewed.jpg"))
    assert_like_reference(ops, page, 320 if ops.on_ptx else 640, bgr=True, **IMAGENET)


def test_scale_one_keeps_every_level(ops):
    image = np.arange(256, dtype=np.uint8).reshape(8, 32)
    batch, _ = ops.letterbox(image, (8, 32))
    assert (batch.min(), batch.max()) == (0, 1)
    np.testing.assert_allclose(batch[0] * 255, [image] * 3, rtol=2e-7)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"stride": 8},
        {"center": False, "pad_value": 0},
        {"stretch": True},
        {"upscale": False, "pad_value": None, "mean": 0.5, "std": 0.5},
        {"bgr": True, "pad_value": (1, 2, 3), **IMAGENET},
        {"dtype": "float16", "atol": 2**-11},
    ],
)
def test_a_list_of_different_images(ops, options):
    assert_like_reference(ops, [noise(40, 131, 3), noise(5, 9), noise(21, 60, 1)], (23, 33), **options)


def test_a_batch(ops):
    assert_like_reference(ops, noise(3, 20, 150, 3), (9, 131))
    assert_like_reference(ops, noise(2, 20, 15, 1), 16)


def test_random_sizes(ops):
    rng = np.random.default_rng(0)
    for _ in range(60 if ops.on_ptx else 400):
        height, width, new_height, new_width = rng.choice([1, 1, 2, 3, 7, 8, 9, 16, 17, 33], 4)
        image = noise(height, width, rng.choice([1, 3]))
        assert_like_reference(ops, image, (new_height, new_width), stretch=rng.random() < 0.5)


def test_a_very_wide_image_keeps_its_precision(ops):
    assert_like_reference(ops, noise(2, 300_007, 3), (2, 251), stretch=True)


def test_no_images(ops):
    for images in ([], np.empty((0, 5, 5, 3), np.uint8)):
        batch, transform = ops.letterbox(images, (8, 16))
        assert (batch.shape, len(transform)) == ((0, 3, 8, 16), 0)


def test_views_and_read_only_images(ops):
    image = noise(30, 40, 4)
    image.flags.writeable = False
    for view in (image[..., :3], image[::-2, 5:, 2::-1], image.transpose(1, 0, 2)[..., 1]):
        batch, _ = ops.letterbox(view, 16)
        np.testing.assert_allclose(batch.tolist(), reference.letterbox(view, 16)[0], atol=1e-6)


@pytest.mark.parametrize("std", [1, 1e-6, 1e3, 1e7])  # overflow and subnormals too
def test_float16_on_the_cpu_is_rounded_as_numpy_does(std):
    options = {"mean": 0.5, "std": std}
    with np.errstate(over="ignore"):
        expected = quadnms.letterbox(noise(90, 90, 3), 200, **options)[0].astype(np.float16)
    batch, _ = quadnms.letterbox(noise(90, 90, 3), 200, dtype=np.float16, **options)
    assert batch.tobytes() == expected.tobytes()


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
@pytest.mark.parametrize("channels_last", [False, True])
def test_fills_out_and_nothing_else(ops, dtype, channels_last):
    image, whole = noise(9, 30, 3), np.full((3, 11, 13, 3) if channels_last else (3, 3, 11, 13), 7, dtype)
    expected, _ = reference.letterbox(image, (11, 13))
    if ops.backend == "triton":
        image, whole = to_device(image), to_device(whole)
    out = whole[1:2].swapaxes(1, 3).swapaxes(2, 3) if channels_last else whole[1:2]
    assert quadnms.letterbox(image, (11, 13), out=out, backend=ops.backend)[0] is out
    np.testing.assert_allclose(out.tolist(), expected, atol=np.finfo(dtype).eps * 4)
    assert (whole[::2] == 7).all()


def test_tensors_stay_tensors():
    torch = pytest.importorskip("torch")
    planes = torch.from_numpy(noise(3, 20, 30))
    expected = torch.nn.functional.interpolate(planes[None] / 255, (16, 24), mode="bilinear")
    batch, _ = quadnms.letterbox(planes.permute(1, 2, 0), (16, 24), dtype=torch.float32)
    torch.testing.assert_close(batch, expected)
    out = torch.empty(1, 3, 16, 24)
    quadnms.letterbox(planes.permute(1, 2, 0).numpy(), (16, 24), out=out)
    assert torch.equal(out, batch)


def test_pil_images():
    pil = pytest.importorskip("PIL.Image")
    image = noise(9, 9, 3)
    np.testing.assert_array_equal(
        quadnms.letterbox(pil.fromarray(image), 8)[0], quadnms.letterbox(image, 8)[0]
    )
    with pytest.raises(ValueError, match="mode 'P'"):
        quadnms.letterbox(pil.fromarray(image).convert("P"), 8)


GUARDED = """
import ctypes, mmap, numpy as np, quadnms
memory = np.frombuffer(mmap.mmap(-1, 3 * mmap.PAGESIZE), np.uint8)
for page in (0, 2):
    assert ctypes.CDLL(None).mprotect(ctypes.c_void_p(memory.ctypes.data + page * mmap.PAGESIZE), 1, 0) == 0
page = memory[mmap.PAGESIZE : 2 * mmap.PAGESIZE]
for shape in [(2, 2, 3), (2, 2, 1), (1, 1, 3), (9, 7, 3), (9, 7, 1)]:
    for pixels in (page[: np.prod(shape)], page[-np.prod(shape) :]):
        quadnms.letterbox(pixels.reshape(shape), 19)
        quadnms.crop_quads(pixels.reshape(shape), [[-5, -5, 20, -5, 20, 20, -5, 20]])
"""


@pytest.mark.skipif(not hasattr(mmap, "PROT_READ"), reason="needs mprotect")
def test_wide_loads_stay_within_the_image():
    assert subprocess.run([sys.executable, "-c", GUARDED], cwd=ROOT).returncode == 0


@pytest.mark.triton
def test_triton_path_only_allocates_and_launches(monkeypatch):
    """No copy and no read of the device: nothing that a CUDA graph cannot hold."""
    import torch
    from torch.utils._python_dispatch import TorchDispatchMode

    operations, launches = set(), []

    class Watch(TorchDispatchMode):
        def __torch_dispatch__(self, operation, types, arguments=(), options=None):
            operations.add(operation.overloadpacket.__name__)
            return operation(*arguments, **(options or {}))

    def record(function, n_programs, *arguments, **options):
        launches.append(function)

    monkeypatch.setattr("quadnms.kernels.gpu.imaging.letterbox.launch", record)
    monkeypatch.setattr("quadnms.kernels.gpu.geometry.transform.launch", record)
    batch, others = to_device(noise(4, 20, 30, 3)), to_device([noise(9, 9, 3), noise(7, 9, 3)])
    quads, ids = torch.ones(4, 4, 2, device=DEVICE), torch.zeros(4, dtype=torch.int64, device=DEVICE)
    with Watch():
        for images in (batch, others):
            _, transform = quadnms.letterbox(images, 16, backend="triton", **IMAGENET)
            transform.quads_to_source(quads, ids, clip=True, backend="triton")
    assert len(launches) == 2 + 4
    assert operations <= {"empty", "empty_like", "detach", "unsqueeze", "alias"}


@pytest.mark.triton
@pytest.mark.skipif(not HAS_CARD, reason="needs a GPU")
def test_replays_in_a_cuda_graph():
    import torch

    images, boxes = to_device(noise(2, 90, 120, 3)), torch.zeros(5, 4, device=DEVICE)

    def run():
        batch, transform = quadnms.letterbox(images, 64)
        return batch, transform.boxes_to_source(boxes)

    run()  # compiles
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        captured = run()
    images.bitwise_not_()
    boxes += 9
    graph.replay()
    assert all(map(torch.equal, captured, run()))


IMAGE = np.zeros((8, 8, 3), np.uint8)


@pytest.mark.parametrize(
    ("images", "size", "options", "error", "words"),
    [
        (IMAGE.astype(np.float32), 8, {}, TypeError, "images must hold uint8.*float32"),
        (None, 8, {}, TypeError, "images must be an array.*NoneType"),
        ("page.png", 8, {}, TypeError, "read the file first"),
        (IMAGE.transpose(2, 0, 1), 8, {}, ValueError, r"channels last, got \(3, 8, 8\)"),
        (np.zeros((8, 8, 4), np.uint8), 8, {}, ValueError, "Leave out alpha"),
        ([IMAGE, IMAGE[:0]], 8, {}, ValueError, r"images\[1\] must be 1 to"),
        ([IMAGE[None]], 8, {}, ValueError, r"images\[0\] must have shape"),
        (IMAGE, 0, {}, ValueError, "size must be at least 1"),
        (IMAGE, 8.5, {}, TypeError, "size must be an integer"),
        (IMAGE, (8, 8, 3), {}, ValueError, "size must be two integers"),
        (IMAGE, 10**6, {}, ValueError, "past the limit"),
        (IMAGE, 10**400, {}, ValueError, "size must be at most"),
        (IMAGE, 8, {"stride": 10**6}, ValueError, "past the limit"),
        (IMAGE, 8, {"stride": 0}, ValueError, "stride must be at least 1"),
        (IMAGE, 8, {"center": "no"}, TypeError, "center must be True or False"),
        (IMAGE, 8, {"std": 0}, ValueError, "std must be within"),
        (IMAGE, 8, {"mean": (1, 2)}, ValueError, "mean must be one number"),
        (IMAGE, 8, {"pad_value": 256}, ValueError, "pad_value must be within"),
        (IMAGE, 8, {"dtype": np.uint8}, ValueError, "dtype must be one of"),
        (IMAGE, 8, {"out": np.empty((3, 8, 8), "f")}, ValueError, r"out must have shape \(1, 3, 8, 8\)"),
        (IMAGE, 8, {"out": np.empty((1, 3, 8, 8))}, TypeError, "out must have dtype"),
        (IMAGE, 8, {"out": np.empty((1, 3, 8, 8), "f"), "dtype": "float16"}, TypeError, "dtype float16"),
        (IMAGE, 8, {"out": np.broadcast_to(np.float32(0), (1, 3, 8, 8))}, ValueError, "out must be writable"),
    ],
)
def test_bad_input(images, size, options, error, words):
    with pytest.raises(error, match=words):
        quadnms.letterbox(images, size, **options)
