import numpy as np
import pytest

import quadnms
from quadnms import fixed
from tests.backends import to_device
from tests.small import flags, patch, words
from tools.samples import random_boxes, upright


@pytest.mark.parametrize(
    "options", [{}, {"max_output": 3, "groups": np.arange(40) % 2}], ids=["plain", "best"]
)
@pytest.mark.parametrize("capacity", [4, 17])
def test_merge(ops, capacity, options):
    quads, scores = words(40)
    whole = quadnms.merge_quads(quads, scores, iou_threshold=0.3, **options)
    padded = ops.call(fixed.merge_quads, quads, scores, iou_threshold=0.3, capacity=capacity, **options)
    count = min(capacity, len(whole))
    assert flags(padded) == (count, capacity == 4, False)
    for name, fill in (("quads", 0), ("scores", 0), ("counts", 0), ("groups", -1)):
        column = getattr(padded, name)
        np.testing.assert_allclose(column[:count], getattr(whole, name)[:count], rtol=1e-6)
        assert len(column) == capacity
        assert (column[count:] == fill).all()
    np.testing.assert_array_equal(padded.labels, np.where(whole.labels < capacity, whole.labels, -1))


def test_nms_flags_overflow_and_invalid_rows(ops):
    boxes, scores = random_boxes(20, side=100)
    kept = quadnms.box_nms(boxes, scores).tolist()
    padded = ops.call(fixed.box_nms, boxes, scores, capacity=3)
    assert (padded.indices.tolist(), flags(padded)) == (kept[:3], (3, True, False))

    quads, scores = words(20)
    quads[scores.argmax()] = np.nan
    kept = quadnms.quad_nms(quads, scores, on_invalid="drop").tolist()
    padded = ops.call(fixed.quad_nms, quads, scores, capacity=len(kept) + 2)
    assert (padded.indices.tolist(), flags(padded)) == ([*kept, -1, -1], (len(kept), False, True))
    assert flags(ops.call(fixed.quad_nms, quads[:0], scores[:0], capacity=1)) == (0, False, False)


def test_east(ops):
    score, geometry = (np.stack([part[..., :8, :10]] * 2) for part in patch())
    transform = quadnms.Transform.for_letterbox([(50, 200), (300, 100)], 64)
    whole = quadnms.postprocess_east(score, geometry, transform=transform)
    padded = ops.call(fixed.postprocess_east, score, geometry, capacity=len(whole) + 1, transform=transform)
    assert flags(padded) == (len(whole), False, False)
    np.testing.assert_allclose(padded.quads, [*whole.quads, np.zeros((4, 2))], atol=1e-3)
    assert padded.image_ids.tolist() == [*whole.image_ids, -1]
    assert padded.class_ids.tolist() == [*whole.class_ids, -1]
    score[1, 0, 0] = np.nan
    cramped = ops.call(fixed.postprocess_east, score, geometry, capacity=50, max_candidates=5)
    assert flags(cramped)[1:] == (True, True)


def arguments_for(name):
    if name == "postprocess_east":
        return [np.stack([part[..., :8, :6]] * 3) for part in patch()], {"max_output": 2}
    quads, scores = words(12)
    shapes = upright(quads) if name == "box_nms" else quads
    return [shapes, scores], {"max_output": 2, "groups": np.arange(12) % 3}


@pytest.mark.triton
@pytest.mark.parametrize("name", ["merge_quads", "quad_nms", "box_nms", "postprocess_east"])
def test_waits_for_the_device(name):
    from tools.syncs import Activity

    arguments, options = arguments_for(name)
    arguments, options = to_device(arguments), {key: to_device(value) for key, value in options.items()}
    if name == "postprocess_east":
        options |= {"method": "greedy", "transform": quadnms.Transform.for_letterbox([(50, 200)] * 3, 64)}
    with Activity() as activity:
        getattr(fixed, name)(*arguments, capacity=8, backend="triton", **options)
    assert activity.launches
    assert activity.waits == []
    with Activity() as activity:
        getattr(quadnms, name)(*arguments, backend="triton", **options)
    assert len(activity.waits) == 1


@pytest.mark.triton
def test_the_guard_sees_each_kind_of_wait():
    from tools.syncs import Activity

    values = to_device(np.arange(3))
    for wait in (
        values.tolist,
        values.nonzero,
        values.cpu,
        lambda: values.to("cpu"),
        lambda: to_device(np.arange(3)),
        lambda: bool(values[0]),
        lambda: values[values > 0],
    ):
        with Activity() as activity:
            wait()
        assert len(activity.waits) == 1
    with Activity() as activity, pytest.raises(NotImplementedError):
        values.new_empty(3, device="meta").tolist()  # which copies, as on a real card
    assert (activity.waits, activity.operators) == (["tolist"], [])
