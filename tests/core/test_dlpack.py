"""Arrays that offer only DLPack."""

import dataclasses

import numpy as np
import pytest

import quadnms
from quadnms._core.call import Call, as_array
from quadnms._samples.sample import Size
from quadnms._samples.table import SAMPLES, operation_named
from quadnms._samples.variants import strided, with_arrays


class OnlyDLPack:
    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


def plain(result):
    return dataclasses.astuple(result) if dataclasses.is_dataclass(result) else result


@pytest.mark.parametrize("name", SAMPLES)
def test_every_operation_takes_them(name):
    function = operation_named(name)
    for sample in SAMPLES[name](Size(9)):
        arguments, options, _ = with_arrays(sample, OnlyDLPack)
        expected = function(*sample.arguments, **sample.options)
        np.testing.assert_equal(plain(function(*arguments, **options)), plain(expected))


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


def test_on_a_card_they_count_as_tensors(monkeypatch):
    torch = pytest.importorskip("torch")
    boxes = torch.tensor([[0.0, 0, 2, 2]], device="cuda" if torch.cuda.is_available() else "cpu")
    if not boxes.is_cuda:  # let the host stand for a card
        monkeypatch.setattr("quadnms._core.dlpack._HOST_DEVICES", ())
    overlap = quadnms.box_iou(OnlyDLPack(boxes), [[0, 0, 1, 2]])
    assert (overlap.device, overlap.tolist()) == (boxes.device, [[0.5]])


@pytest.mark.parametrize(("dtype", "message"), [("complex64", "real numbers"), (">f4", "through DLPack")])
def test_what_cannot_be_read_is_named(dtype, message):
    with pytest.raises(TypeError, match=f"^b .*{message}"):
        quadnms.box_iou([], OnlyDLPack(np.ones((1, 4), dtype)))
