import pickle

import numpy as np
import pytest

from quadnms import Transform
from quadnms._polygons import Polygons
from tests.detectors.yolo_peer import ultralytics

SIZES = [(480, 640), (480, 640), (1571, 3775), (481, 271), (480, 640)]


@pytest.mark.parametrize(
    ("source", "size", "options", "resized", "padding", "input_size"),
    [
        ((480, 640), 640, {}, (480, 640), (80, 0), (640, 640)),
        ((1571, 3775), 1280, {}, (533, 1280), (373, 0), (1280, 1280)),
        ((481, 271), (192, 320), {}, (192, 108), (0, 106), (192, 320)),
        ((1080, 1920), 640, {"stride": 32}, (360, 640), (12, 0), (384, 640)),
        ((100, 100), 100, {"stride": 32}, (100, 100), (14, 14), (128, 128)),
        ((1080, 1920), 640, {"center": False}, (360, 640), (0, 0), (640, 640)),
        ((1080, 1920), (736, 1312), {"stretch": True}, (736, 1312), (0, 0), (736, 1312)),
        ((100, 200), 640, {"upscale": False}, (100, 200), (270, 220), (640, 640)),
        ((100, 900), 640, {"upscale": False, "stretch": True}, (100, 640), (270, 0), (640, 640)),
        ((1, 5000), 64, {}, (1, 64), (31, 0), (64, 64)),
    ],
)
def test_geometry(source, size, options, resized, padding, input_size):
    transform = Transform.for_letterbox(source, size, **options)
    assert transform == Transform((source,), (resized,), (padding,), input_size)
    assert transform.scales == ((resized[0] / source[0], resized[1] / source[1]),)


def test_geometry_is_that_of_ultralytics():
    ultralytics()  # first, so that it is offline and leaves other libraries alone
    augment = pytest.importorskip("ultralytics.data.augment")
    rng = np.random.default_rng(0)
    for _ in range(300):
        source, size = tuple(rng.integers(8, 400, 2)), tuple(32 * rng.integers(2, 9, 2))
        auto, center, upscale = (bool(flag) for flag in rng.integers(0, 2, 3))
        theirs = augment.LetterBox(size, auto=auto, center=center, scaleup=upscale)
        picture = theirs(image=np.zeros((*source, 3), np.uint8))[..., 0] == 0
        rows, columns = np.flatnonzero(picture.any(1)), np.flatnonzero(picture.any(0))
        ours = Transform.for_letterbox(
            source, size, stride=32 if auto else None, center=center, upscale=upscale
        )
        assert ours.input_size == picture.shape
        assert ours.resized_sizes == ((len(rows), len(columns)),)
        assert ours.padding == ((rows[0], columns[0]),)


def test_from_sizes_repeats_a_single_pair():
    transform = Transform.from_sizes(np.array([[100, 200], [50, 50]]), (32, 64), padding=(1, 2))
    assert transform == Transform(((100, 200), (50, 50)), ((32, 64),) * 2, ((1, 2),) * 2, (33, 66))
    assert Transform.from_sizes((10, 20), (5, 5), input_size=(8, 8)).input_size == (8, 8)


@pytest.mark.parametrize(
    ("arguments", "options", "error", "words"),
    [
        (((480, 640, 3), (32, 32)), {}, ValueError, "source_sizes must be two integers"),
        (((480, 640), 32), {}, TypeError, "resized_sizes must be two integers"),
        (((480, 640), (32.5, 32)), {}, TypeError, "resized_sizes must be an integer"),
        (((0, 640), (32, 32)), {}, ValueError, "source_sizes must be at least 1"),
        (([(1, 1)] * 2, [(1, 1)] * 3), {}, ValueError, "2 in source_sizes, 3 in resized_sizes"),
        (((9, 9), (8, 8)), {"padding": (1, 0), "input_size": (8, 8)}, ValueError, "input_size must hold"),
    ],
)
def test_bad_sizes(arguments, options, error, words):
    with pytest.raises(error, match=words):
        Transform.from_sizes(*arguments, **options)


def test_is_a_picklable_sequence():
    transform = Transform.for_letterbox(SIZES, 320)
    assert pickle.loads(pickle.dumps(transform)) == transform
    assert list(transform) == [Transform.for_letterbox(source, 320) for source in SIZES]
    assert transform[-2] == transform[3:4]
    assert transform[-1].source_sizes == (SIZES[-1],)


def test_each_images_edges_map_onto_its_edges(ops):
    transform = Transform.for_letterbox(SIZES, (192, 320))
    ids = np.array([3, 0, 4, 2, 1])
    sources = np.array([[0, 0, w, h] for h, w in SIZES], np.float32)[ids]
    places = zip(transform.resized_sizes, transform.padding, strict=True)
    inputs = np.array([[left, top, left + w, top + h] for (h, w), (top, left) in places], np.float32)[ids]
    np.testing.assert_array_equal(ops.call(transform.boxes_to_input, sources, ids), inputs)
    np.testing.assert_array_equal(ops.call(transform.boxes_to_source, inputs, ids), sources)


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float32, 1e-3), (np.float64, 1e-9)])
def test_there_and_back(ops, dtype, tolerance):
    rng = np.random.default_rng(1)
    transform = Transform.for_letterbox(SIZES, (192, 320))
    quads, ids = rng.uniform(-100, 3800, (100, 4, 2)).astype(dtype), rng.integers(0, len(SIZES), 100)
    there = ops.call(transform.quads_to_input, quads.reshape(-1, 8), ids)
    scales, padding = (
        np.array(transform.scales)[ids, None, ::-1],
        np.array(transform.padding)[ids, None, ::-1],
    )
    assert there.dtype == dtype
    np.testing.assert_allclose(there, quads * scales + padding, rtol=0, atol=tolerance)
    np.testing.assert_allclose(ops.call(transform.quads_to_source, there, ids), quads, rtol=0, atol=tolerance)


def test_clips_only_when_asked(ops):
    transform = Transform.for_letterbox((960, 1280), 640)
    boxes = np.array([[-5, 70, 700, 600], [np.nan, 80, np.inf, 81]], np.float32)
    to_source = transform.boxes_to_source
    np.testing.assert_array_equal(
        ops.call(to_source, boxes), [[-10, -20, 1400, 1040], [np.nan, 0, np.inf, 2]]
    )
    np.testing.assert_array_equal(
        ops.call(to_source, boxes, clip=True), [[0, 0, 1280, 960], [np.nan, 0, 1280, 2]]
    )
    clipped = ops.call(transform.boxes_to_input, np.array([[-8, -8, 2000, 2000]], np.int16), clip=True)
    np.testing.assert_array_equal(clipped, [[0, 76, 640, 640]])


def test_image_ids_are_needed_only_if_images_differ(ops):
    box = np.array([[0, 40, 320, 280]], np.float32)
    assert ops.call(Transform.for_letterbox(SIZES[:2], 320).boxes_to_source, box).tolist() == [
        [0, 0, 640, 480]
    ]
    with pytest.raises(ValueError, match="image_ids must be given"):
        ops.call(Transform.for_letterbox(SIZES, 320).boxes_to_source, box)


@pytest.mark.parametrize("wrong", [-1, len(SIZES)])
def test_an_unknown_image_is_never_mapped(ops, wrong):
    arguments = (
        Transform.for_letterbox(SIZES, 320).boxes_to_source,
        np.ones((2, 4), "f"),
        np.array([2, wrong]),
    )
    if ops.backend == "triton":
        assert np.isnan(ops.call(*arguments)).tolist() == [[False] * 4, [True] * 4]
    else:
        with pytest.raises(ValueError, match=rf"within \[0, 4\], got {wrong} in row 1"):
            ops.call(*arguments)


def test_nothing_to_map(ops):
    for sizes in (SIZES, []):
        assert ops.call(Transform.for_letterbox(sizes, 320).quads_to_source, np.empty((0, 8))).shape == (
            0,
            4,
            2,
        )


def test_tensors_stay_tensors():
    torch = pytest.importorskip("torch")
    boxes = torch.tensor([[2, 4, 6, 8]], dtype=torch.bfloat16, requires_grad=True)
    mapped = Transform.from_sizes((100, 100), (50, 25)).boxes_to_source(boxes)
    assert mapped.dtype == torch.float32
    assert mapped.tolist() == [[8, 8, 24, 16]]


def test_polygons_keep_their_form():
    transform = Transform.from_sizes([(100, 100), (200, 400)], (50, 100), padding=(10, 0))
    lines = [[[0, 10], [20, 10], [0, 30]], [[0, 0], [10, 10], [20, 10], [20, 70], [0, 30]]]
    expected = [[[0, 0], [20, 0], [0, 40]], [[0, -40], [40, 0], [80, 0], [80, 240], [0, 80]]]
    assert [line.tolist() for line in transform.polygons_to_source(lines, [0, 1])] == expected
    found = Polygons.from_outlines(lines, [0.5, 1], image_ids=[0, 1])
    mapped = transform.polygons_to_source(found)
    assert [line.tolist() for line in mapped.outlines()] == expected and mapped.scores.tolist() == [0.5, 1]
    np.testing.assert_array_equal(transform.polygons_to_input(mapped).points, found.points)
    clipped = transform[1].polygons_to_source(found.per_image()[1], clip=True)
    assert clipped.boxes.tolist() == [[0, 0, 80, 200]]
    assert transform[0].polygons_to_source(np.array(lines[:1])).tolist() == expected[:1]
    assert transform.polygons_to_source([]) == []
    with pytest.raises(ValueError, match=r"within \[0, 1\], got 2 in row 1"):
        transform.polygons_to_source(lines, [0, 2])
    with pytest.raises(ValueError, match="image_ids must be given"):
        transform.polygons_to_source(lines)


def test_polygons_of_tensors_stay_tensors():
    torch = pytest.importorskip("torch")
    found = Polygons.from_outlines(torch.ones(2, 5, 2), image_ids=[0, 1])
    mapped = Transform.from_sizes([(2, 2), (3, 3)], (1, 1)).polygons_to_source(found)
    assert torch.equal(mapped.points[:, 0], torch.tensor([2.0] * 5 + [3.0] * 5))
