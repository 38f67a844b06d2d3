"""DB and CRAFT with Triton give the very bits of the CPU, which the other tests hold against the peers."""

import cv2
import numpy as np
import pytest

import quadnms
from tests.backends import DEVICE, Ops, to_host
from tests.same import assert_same
from tools.masks import hard_masks
from tools.samples import DATA

pytestmark = pytest.mark.triton

TRITON = Ops("triton")
PRESETS = [{"preset": name} for name in ("paddleocr", "rapidocr", "doctr")] + [
    {"preset": "doctr", "upright": False}
]
each_preset = pytest.mark.parametrize(
    "preset", PRESETS, ids=lambda preset: "-".join(map(str, preset.values()))
)
NO_FILTERS = {"score_threshold": 0, "min_size": 0, "opening": False, "dilation": False}


def agreed(function, *maps, **options):
    expected = function(*maps, **options)
    assert_same(TRITON.call(function, *maps, **options), expected)
    return expected


def bars(seed, shape=(96, 128), count=12):
    """Rectangles at any angle. Some touch or leave the map, and some are level, square or at 45 degrees."""
    random, prob = np.random.default_rng(seed), np.zeros(shape, np.float32)
    for _ in range(count):
        angle = random.choice([0, 45, random.uniform(0, 180), random.uniform(0, 180)])
        sides = random.choice([6, 42, random.uniform(1, 70)]), random.choice([6, random.uniform(0, 12)])
        corners = cv2.boxPoints(
            (tuple(random.uniform(0, shape[::-1])), tuple(map(float, sides)), float(angle))
        )
        cv2.fillPoly(prob, [np.rint(corners).astype(np.int32)], random.uniform(0.6, 0.9))
    return prob + random.uniform(-0.05, 0.1, shape).astype(np.float32)


@pytest.mark.parametrize(
    ("name", "preset"), [("page_skewed", 0), ("journal", 1), ("receipt", 2), ("curved", 3)]
)
def test_db_pages(name, preset):
    page = np.load(DATA / f"db/{name}.npz")
    assert (
        len(agreed(quadnms.postprocess_db, page["prob"], image_size=page["image_hw"], **PRESETS[preset])) > 5
    )


@pytest.mark.parametrize("name", ["page_skewed", "page_small_print", "plaque_curved", "strip_1167x54"])
def test_craft_pages(name):
    page = np.load(DATA / f"craft/{name}.npz")
    assert len(agreed(quadnms.postprocess_craft, page["region"], page["affinity"])) == len(page["boxes"])


@each_preset
def test_db_batches_of_slanted_bars(preset):
    prob = np.stack([bars(seed, count=7) for seed in range(8)]).reshape(4, 2, 96, 128)
    sizes = [(96, 128), (96, 128), (1001, 203), (48, 320)]
    for frames in ({"image_size": sizes}, {"transform": quadnms.Transform.for_letterbox(sizes, (192, 256))}):
        assert len(agreed(quadnms.postprocess_db, prob, score_threshold=0.3, **frames, **preset)) > 10


@each_preset
@pytest.mark.parametrize("unclip_ratio", [0, 0.7, 100])
def test_db_specks_with_every_filter_off(preset, unclip_ratio):
    prob = np.stack([np.random.default_rng(1).random((50, 71), np.float32), bars(3, (50, 71))])
    options = NO_FILTERS | {"pixel_threshold": 0.7, "unclip_ratio": unclip_ratio}
    assert len(agreed(quadnms.postprocess_db, prob, **options, **preset)) > 0


@pytest.mark.parametrize("shape", [(70, 131), (300, 9), (3, 1100)])
def test_hard_masks(shape):
    masks = np.stack(list(hard_masks(*shape).values()))
    assert len(agreed(quadnms.postprocess_db, masks, **NO_FILTERS)) > 8
    assert (
        len(agreed(quadnms.postprocess_db, masks, score_mode="blob", min_size=1, opening=True, dilation=True))
        > 0
    )
    assert len(agreed(quadnms.postprocess_craft, masks, masks * 0)) > 3
    assert len(agreed(quadnms.postprocess_craft, masks * masks[-2], masks)) > 3


def test_a_hull_of_more_sides_than_a_warp_takes_at_once():
    disc = cv2.ellipse(np.zeros((420, 400), np.float32), ((200, 210), (390, 410), 20), 1, -1)
    assert (
        len(agreed(quadnms.postprocess_db, disc)) == len(agreed(quadnms.postprocess_craft, disc, disc)) == 1
    )


def test_more_blobs_than_warps():
    prob = np.kron(np.random.default_rng(0).uniform(0.4, 1, (95, 95)), [[1, 1, 0], [1, 1, 0], [0, 0, 0]])
    assert (
        len(
            agreed(
                quadnms.postprocess_db,
                prob.astype(np.float32),
                min_size=1,
                unclip_ratio=10,
                score_threshold=0.98,
            )
        )
        > 200
    )


@pytest.mark.parametrize("shape", [(1, 1), (1, 16), (17, 1), (2, 2), (0, 1, 8, 8), (2, 1, 0, 8)])
def test_tiny_and_empty_maps(shape):
    ones = np.ones(shape, np.float32)
    for preset in PRESETS:
        agreed(quadnms.postprocess_db, ones, layout="channels_first", **NO_FILTERS, **preset)
    maps = ones[:, 0] if ones.ndim == 4 else ones
    agreed(quadnms.postprocess_craft, maps, maps)


def test_a_value_on_a_threshold():
    prob = np.float32(0.3) * (bars(0) > 0.5)
    assert len(agreed(quadnms.postprocess_db, prob, score_threshold=0)) == 0
    assert len(agreed(quadnms.postprocess_db, prob, preset="doctr")) > 0
    assert (
        len(agreed(quadnms.postprocess_db, -prob * 0, preset="doctr", pixel_threshold=0, score_threshold=0))
        == 1
    )
    assert (
        len(
            agreed(
                quadnms.postprocess_craft,
                prob,
                prob,
                pixel_threshold=0.3,
                score_threshold=0,
                link_threshold=0,
            )
        )
        == 0
    )
    assert len(agreed(quadnms.postprocess_craft, prob, prob, pixel_threshold=0, score_threshold=0.3)) > 0


@pytest.mark.parametrize("dtype", ["bfloat16", "float64", "bool"])
def test_dtypes_and_strides(dtype):
    import torch

    maps = torch.tensor(np.stack([bars(0), bars(1)], 2)[None], device=DEVICE)
    maps = maps > 0.5 if dtype == "bool" else maps.to(getattr(torch, dtype))
    transform = quadnms.Transform.for_letterbox((300, 333), (192, 256))
    for function, arguments, options in [
        (quadnms.postprocess_db, [maps], {"image_size": (301, 77), "preset": "rapidocr"}),
        (quadnms.postprocess_craft, [maps[..., 0], maps[..., 1].contiguous()], {"transform": transform}),
    ]:
        found, expected = (function(*arguments, **options, backend=backend) for backend in ("triton", "cpu"))
        assert found.quads.device == maps.device and len(found) > 2
        assert_same(to_host(found), to_host(expected))


def test_bad_values_are_named():
    prob = np.stack([bars(0), bars(1)])
    prob[1, 5, 7], prob[1, 9, 2] = np.nan, np.inf
    with pytest.raises(ValueError, match="nan in image 1 at row 5, column 7"):
        TRITON.postprocess_db(prob)
    with pytest.raises(ValueError, match="and nan in image 1 at row 5, column 7"):
        TRITON.postprocess_craft(np.zeros_like(prob), prob)
    with pytest.raises(ValueError, match="image_size must hold positive whole numbers"):
        TRITON.postprocess_db(prob[0], image_size=np.array([0, 5]))


@pytest.mark.parametrize("capacity", [1, 300])
def test_the_fixed_form(ops, capacity):
    prob = np.stack([bars(0), bars(1)])
    for invalid in (False, True):
        expected = quadnms.postprocess_db(np.where(prob > 2, 0, prob), preset="rapidocr")
        found, count = (
            ops.call(quadnms.fixed.postprocess_db, prob, preset="rapidocr", capacity=capacity),
            min(len(expected), capacity),
        )
        assert (found.count, found.overflow, found.invalid) == (count, capacity == 1, invalid)
        assert_same(quadnms.Detections(*found[:4], 2)[:count], expected[:count])
        assert not found.quads[count:].any() and not found.scores[count:].any()
        assert (
            found.image_ids[count:].tolist() == found.class_ids[count:].tolist() == [-1] * (capacity - count)
        )
        prob[1, prob[1] > 0.8] = 9
    empty = ops.call(quadnms.fixed.postprocess_db, prob[:, :0], capacity=capacity)
    assert (empty.count, empty.overflow, empty.invalid, empty.image_ids.tolist()) == (
        0,
        False,
        False,
        [-1] * capacity,
    )


@pytest.mark.parametrize("image_size", [(200, 300), [(200, 300), (96, 50)]])
def test_torch_compile_takes_sizes_as_numbers(image_size):
    import torch

    def find(prob):
        options = {"image_size": image_size, "backend": "triton"}
        return quadnms.postprocess_db(prob, **options), quadnms.fixed.postprocess_db(
            prob, capacity=50, **options
        )

    prob = np.stack([bars(0), bars(1)])[..., None]
    found, padded = to_host(
        torch.compile(find, fullgraph=True, backend="aot_eager")(torch.tensor(prob, device=DEVICE))
    )
    assert_same(found, quadnms.postprocess_db(prob, image_size=image_size))
    np.testing.assert_array_equal(padded.quads[: padded.count], found.quads)


def test_few_launches_one_wait_and_linear_memory():
    import torch
    from torch.utils._python_dispatch import TorchDispatchMode

    from tools.syncs import Activity

    class Allocations(TorchDispatchMode):
        n_bytes = 0

        def __torch_dispatch__(self, function, types, args=(), kwargs=None):
            result = function(*args, **(kwargs or {}))
            self.n_bytes += result.nbytes if torch.is_tensor(result) and not function.is_view else 0
            return result

    for shape in [(64, 64), (256, 128)]:
        maps = torch.tensor(hard_masks(*shape)["checkerboard"], device=DEVICE)
        for function, arguments in [
            (quadnms.postprocess_db, [maps]),
            (quadnms.postprocess_craft, [maps, maps]),
        ]:
            with Activity() as activity:
                function(*arguments, backend="triton")
            assert len(activity.waits) == 1 and len(activity.launches) + len(activity.operators) <= 9
            with Allocations() as allocations:
                function(*arguments, backend="triton")
            assert allocations.n_bytes <= 80 * maps.numel()
