"""crop_batches, against the one batch of crop_quads and crop_polygons."""

import itertools
import weakref

import numpy as np
import pytest

import quadnms
from quadnms import reference
from tests.backends import to_device, to_host
from tools.curved import arc, band
from tools.samples import rectangles

NOISE = np.random.default_rng(0).integers(256, size=(200, 256, 3), dtype=np.uint8)


def lines(n):
    rng = np.random.default_rng(n)
    return rectangles(*rng.uniform(0, 200, (2, n)), rng.uniform(2, 150, n), 12, rng.uniform(-1, 1, n))


def batches(ops, image, regions, **options):
    move = to_device if ops.backend == "triton" else lambda value: value
    regions = [move(each) for each in regions] if isinstance(regions, list) else move(regions)
    found = list(quadnms.crop_batches(move(image), regions, backend=ops.backend, **options))
    assert all(type(rows) is np.ndarray and rows.dtype == np.int64 for rows, _ in found)
    assert all(type(field) is type(move(image)) for _, crops in found for field in crops)
    return [(rows, to_host(crops)) for rows, crops in found]


def assert_parts_of(found, whole, min_width=16, atol=2e-4):
    assert sorted(row for rows, _ in found for row in rows) == list(range(len(whole.widths)))
    for rows, crops in found:
        width = max(min_width, whole.widths[rows].max())
        assert crops.images.dtype == whole.images.dtype
        np.testing.assert_allclose(crops.images, whole.images[rows, :, :, :width], rtol=0, atol=atol)
        np.testing.assert_array_equal(crops.widths, whole.widths[rows])
        np.testing.assert_array_equal(crops.turned, whole.turned[rows])


@pytest.mark.parametrize("n", [0, 1, 16, 17])
def test_quads_get_the_pixels_of_the_reference(ops, n):
    options = {"height": 8, "min_width": 16, "turn_ratio": 1.5, "bgr": True, "pad_value": (1, 2, 3)}
    assert_parts_of(
        batches(ops, NOISE, lines(n), **options), reference.crop_quads(NOISE, lines(n), **options)
    )


@pytest.mark.parametrize("dtype", ["float32", "float16"])
@pytest.mark.parametrize("image", [NOISE, NOISE[..., 0]], ids=["colour", "grey"])
def test_polygons_get_the_pixels_of_crop_polygons(ops, image, dtype):
    curves = [band(arc(128 + 110j, 100, 200, stop), 14) for stop in (260, 340, 345, 500)]
    polygons, options = [*curves, *lines(3)], {"height": 10, "start": "first_point", "dtype": dtype}
    whole = quadnms.crop_polygons(image, polygons, **options)
    assert_parts_of(
        batches(ops, image, polygons, **options), whole, atol=2e-4 if dtype == "float32" else 1e-3
    )


@pytest.mark.parametrize("max_padding", [0, 0.1, 0.5, 1])
def test_batches_are_as_full_as_the_padding_allows(max_padding):
    found = list(quadnms.crop_batches(NOISE, lines(300), batch_size=7, max_padding=max_padding))
    widths = [crops.widths.clip(16) for _, crops in found]
    assert all(len(each) <= 7 and each.min() >= (1 - max_padding) * each.max() for each in widths)
    for batch, later in itertools.pairwise(widths):
        assert len(batch) == 7 or batch.min() < (1 - max_padding) * later.min()


def test_a_fixed_width_gives_full_batches():
    found = quadnms.crop_batches(NOISE, quadnms.Page(lines(40)), min_width=64, max_width=64, squeeze=True)
    assert [crops.images.shape for _, crops in found] == [(n, 3, 48, 64) for n in (16, 16, 8)]


def test_it_keeps_no_batch():
    found = quadnms.crop_batches(NOISE, lines(40))
    images = weakref.ref(next(found)[1].images)
    assert images() is None


def test_a_dropped_row_is_blank(ops):
    quads = lines(3)
    quads[1, 0, 0] = np.nan
    (rows, crops), *_ = batches(ops, NOISE, quads, on_invalid="drop", height=8, batch_size=1)
    assert rows.tolist() == [1] and crops.images.shape == (1, 3, 8, 16) and not crops.images.any()


@pytest.mark.parametrize(
    "option",
    [{"batch_size": 0}, {"max_padding": 2}, {"max_width": 20}, {"start": "top"}, {"on_invalid": "no"}],
)
def test_bad_options_are_refused_before_the_first_batch(option):
    with pytest.raises(ValueError, match=next(iter(option))):
        quadnms.crop_batches(NOISE, lines(5), **option)
