"""Arrays that can be read only through DLPack."""

import dataclasses
import inspect

import numpy as np
import pytest

import quadnms
from quadnms._core.call import Call, as_array, to_numpy
from quadnms._samples.sample import Size
from quadnms._samples.table import SAMPLES, operation_named
from quadnms._samples.variants import strided, with_arrays
from tests.backends import to_device


class OnlyDLPack:
    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


class LikeCuPy(OnlyDLPack):
    def __array__(self, dtype=None, copy=None):
        raise TypeError("Implicit conversion to a NumPy array is not allowed")


def plain(result):
    return dataclasses.astuple(result) if dataclasses.is_dataclass(result) else result


def numbers_in(value):
    """The array of an option that is a number, or a sequence of them, or else None."""
    items = value if type(value) in (tuple, list) else [value]
    if all(type(item) in (int, float, tuple) for item in items):
        return np.array(value)


@pytest.mark.parametrize("kind", [OnlyDLPack, LikeCuPy])
@pytest.mark.parametrize("name", SAMPLES)
def test_every_operation_takes_them(name, kind):
    function = operation_named(name)
    for sample in SAMPLES[name](Size(9)):
        arguments, options, _ = with_arrays(sample, kind)
        expected = function(*sample.arguments, **sample.options)
        np.testing.assert_equal(plain(function(*arguments, **options)), plain(expected))


@pytest.mark.parametrize("name", SAMPLES)
def test_every_number_and_size_takes_them(name):
    function = operation_named(name)
    for sample in SAMPLES[name](Size(9)):
        call = inspect.signature(function).bind(*sample.arguments, **sample.options)
        expected = function(*call.args, **call.kwargs)
        for key, value in call.arguments.items():
            if (array := numbers_in(value)) is not None:
                call.arguments[key] = LikeCuPy(array)
        np.testing.assert_equal(plain(function(*call.args, **call.kwargs)), plain(expected))


def test_an_array_that_converts_itself_still_gives_numpy():
    class LikeJax:
        __dlpack__ = __dlpack_device__ = None

        def __array__(self, dtype=None, copy=None):
            return np.float32([[0, 0, 2, 2]])

    np.testing.assert_array_equal(quadnms.box_iou(LikeJax(), [[0, 0, 1, 2]]), [[0.5]])


def test_indices_sizes_labels_and_the_reference_take_them():
    quads = np.float32([[0, 0, 8, 0, 8, 2, 0, 2], [4, 0, 12, 0, 12, 2, 4, 2]]).reshape(2, 4, 2)
    ids, second = np.arange(2), OnlyDLPack(np.array([1]))
    assert quadnms.Detections(quads, np.ones(2), ids, ids, 2)[second].image_ids.tolist() == [1]
    assert quadnms.io.Page(quads, texts=["a", "b"]).select(second).texts == ["b"]
    assert quadnms.Transform.from_sizes(OnlyDLPack(np.array([40, 30])), (8, 6)).source_sizes == ((40, 30),)
    assert quadnms.reference.quad_iou(OnlyDLPack(quads), quads)[0, 1] == pytest.approx(1 / 3)
    image = np.zeros((30, 30, 3), np.uint8)
    np.testing.assert_array_equal(*(quadnms.draw(image, quads, labels=own) for own in (ids, OnlyDLPack(ids))))


def test_they_are_not_copied():
    boxes = np.ones((3, 4), np.float32)
    assert np.shares_memory(Call("cpu").take(as_array("boxes", OnlyDLPack(boxes)), "float32"), boxes)
    spaced = strided(boxes)
    assert np.shares_memory(as_array("boxes", OnlyDLPack(spaced)), spaced)


@pytest.mark.triton
def test_on_a_card_they_count_as_tensors():
    def on_card(values, dtype=None):
        return LikeCuPy(to_device(np.array(values, dtype)))

    overlap = quadnms.box_iou(on_card([[0, 0, 2, 2]], np.float32), [[0, 0, 1, 2]], backend="triton")
    assert (overlap.is_cuda, overlap.tolist()) == (True, [[0.5]])
    assert quadnms.anchor_grid(on_card([8, 16]), on_card([8]), like=on_card([], np.float32))[0].is_cuda

    out = on_card(np.zeros((1, 3, 2, 1)), np.float32)
    colours = {"mean": on_card([0.5, 0, 0]), "std": on_card([0.5, 1, 2]), "pad_value": on_card(0)}
    assert quadnms.letterbox(on_card([[255]], np.uint8), (2, 1), out=out, **colours)[0] is out
    np.testing.assert_allclose(to_numpy(out).reshape(3, 2), [[1, -1], [1, 0], [0.5, 0]], atol=1e-6)


@pytest.mark.triton
def test_a_reversed_view_on_a_card_is_copied_by_its_own_library():
    boxes = np.float32([[0, 0, 1, 2], [0, 0, 2, 2]])
    view = LikeCuPy(to_device(boxes))
    view.strides, view.copy = boxes[::-1].strides, lambda: LikeCuPy(to_device(boxes[::-1]))
    assert quadnms.box_iou(view, [[0, 0, 2, 2]]).tolist() == [[1], [0.5]]


@pytest.mark.parametrize(("dtype", "message"), [("complex64", "real numbers"), (">f4", "through DLPack")])
def test_what_cannot_be_read_is_named(dtype, message):
    with pytest.raises(TypeError, match=f"^b .*{message}"):
        quadnms.box_iou([], OnlyDLPack(np.ones((1, 4), dtype)))
