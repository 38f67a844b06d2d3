"""Detections.concatenate and to_dict."""

import json

import numpy as np
import pytest
import torch

from quadnms import Detections


def batch(kind=np.asarray):
    quads = np.arange(24, dtype=np.float32).reshape(3, 4, 2)
    columns = quads, np.float32([0.5, 0.25, 1]), np.array([0, 0, 2]), np.array([4, 5, 6])
    return Detections(*map(kind, columns), n_images=4)


@pytest.mark.parametrize("kind", [np.asarray, torch.from_numpy])
def test_concatenate_numbers_images_on_past_empty_ones(kind):
    one = batch(kind)
    joined = Detections.concatenate(iter([one, one[:0], one[2]]))
    assert type(joined.quads) is type(one.quads) and joined.quads.dtype == one.quads.dtype
    assert (joined.image_ids.tolist(), joined.n_images) == ([0, 0, 2, 10], 12)
    assert (joined.class_ids.tolist(), joined.scores.tolist()) == ([4, 5, 6, 6], [0.5, 0.25, 1, 1])
    again = Detections.concatenate(one.per_image(), renumber=False)
    assert (again.to_dict(), again.n_images) == (one.to_dict(), 4)


def test_concatenate_nothing():
    joined = Detections.concatenate([])
    assert (joined.boxes.shape, joined.per_image(), joined.to_dict()["y4"]) == ((0, 4), [], [])


@pytest.mark.parametrize(
    ("items", "message"),
    [
        ([batch(), batch(torch.from_numpy)], "arrays and tensors on cpu"),
        ([batch(), None], r"items\[1\] must be Detections"),
        (batch(), "got one Detections"),
    ],
)
def test_concatenate_refuses(items, message):
    with pytest.raises(TypeError, match=message):
        Detections.concatenate(items)


@pytest.mark.parametrize("kind", [np.asarray, torch.from_numpy])
def test_to_dict_has_a_row_for_each_region(kind):
    columns = json.loads(json.dumps(batch(kind).to_dict()))
    assert list(columns) == ["image_id", "class_id", "score", "x1", "y1", "x2", "y2", "x3", "y3", "x4", "y4"]
    assert [column[1] for column in columns.values()] == [0, 5, 0.25, *range(8, 16)]
