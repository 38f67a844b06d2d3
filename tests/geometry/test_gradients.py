"""`iou_loss`, and the gradients of overlap against finite differences of shapely."""

from functools import partial

import numpy as np
import pytest

import quadnms
from quadnms import reference
from tests.backends import DEVICE
from tools.samples import HARD_KINDS, candidates, hard_quads, random_boxes, rectangles, reorder_corners

torch = pytest.importorskip("torch")

KINDS = ("iou", "giou", "diou")
MEASURES = [("quad_iou", {"aligned": True, "metric": metric}) for metric in ("iou", "ios")]
MEASURES += [("iou_loss", {"kind": kind, "reduction": "none"}) for kind in KINDS]
every_measure = pytest.mark.parametrize(("name", "options"), MEASURES, ids=["iou", "ios", "loss", *KINDS[1:]])
SQUARE = rectangles(2, 2, 4, 4)


def leaf(ops, array):
    return torch.tensor(array, device=DEVICE if ops.backend == "triton" else "cpu", requires_grad=True)


def gradients(ops, name, a, b, weights=1.0, **options):
    """Those of the weighted sum of a result, by `a` and by `b`."""
    leaves = leaf(ops, a), leaf(ops, b)
    result = getattr(quadnms, name)(*leaves, backend=ops.backend, **options)
    weights = torch.tensor(weights, dtype=result.dtype, device=result.device).expand(result.shape)
    return [gradient.cpu().numpy() for gradient in torch.autograd.grad(result, leaves, weights)]


def differences(function, shapes, step=1e-6):
    """Central differences, of a function that gives a value for each row from that row alone."""
    moves = step * np.eye(shapes[0].size).reshape(-1, *shapes.shape[1:])
    columns = [function(shapes + move) - function(shapes - move) for move in moves]
    return np.stack(columns, 1).reshape(shapes.shape) / (2 * step)


def pairs(kind, n_pairs):
    rng = np.random.default_rng(1)
    if kind == "real":
        quads = candidates("receipt")[0].astype(np.float64)
        rows = rng.integers(len(quads) - 1, size=n_pairs)
        return quads[rows], quads[rows + 1]
    if kind == "any":  # convex, concave and crossed
        return rng.uniform(0, 100, (2, n_pairs, 4, 2))
    a, b = (rectangles(*rng.uniform([0, 0, 20, 8, -3], [60, 60, 80, 30, 3], (n_pairs, 5)).T) for _ in "ab")
    return a, reorder_corners(b if kind == "rotated" else a + rng.normal(0, 0.02, a.shape), rng)


@every_measure
@pytest.mark.parametrize("kind", ["rotated", "any", "near_equal", "real"])
def test_aligned_quads_agree_with_shapely(ops, name, options, kind):
    (a, b), oracle = pairs(kind, 70), partial(getattr(reference, name), **options)
    by_a, by_b = gradients(ops, name, a, b, **options)
    np.testing.assert_allclose(by_a, differences(lambda a: oracle(a, b), a), atol=1e-6, rtol=0)
    np.testing.assert_allclose(by_b, differences(lambda b: oracle(a, b), b), atol=1e-6, rtol=0)
    assert abs(by_a).max() > 1e-3


@pytest.mark.parametrize("metric", ["iou", "ios"])
@pytest.mark.parametrize(("n_a", "n_b"), [(1, 1), (16, 17), (35, 3)])
@pytest.mark.parametrize("fmt", [None, "xyxy", "xywh", "cxcywh"])
def test_all_pairs_agree_with_shapely(ops, metric, n_a, n_b, fmt):
    name, options, shapes = "quad_iou", {"metric": metric}, pairs("any", n_a + n_b)[0]
    if fmt:
        name, options = "box_iou", options | {"fmt": fmt}
        shapes = quadnms.convert_boxes(random_boxes(n_a + n_b, side=60)[0].astype(np.float64), "xyxy", fmt)
    a, b, weights = shapes[:n_a], shapes[n_a:], np.random.default_rng(0).normal(size=(n_a, n_b))
    oracle = partial(getattr(reference, name), **options)
    by_a, by_b = gradients(ops, name, a, b, weights, **options)
    np.testing.assert_allclose(by_a, differences(lambda a: (oracle(a, b) * weights).sum(1), a), atol=1e-7)
    np.testing.assert_allclose(by_b, differences(lambda b: (oracle(a, b) * weights).sum(0), b), atol=1e-7)


def test_upright_boxes_agree_with_torchvision_ties_included(ops):
    peer = pytest.importorskip("torchvision.ops")
    a, b = (random_boxes(200, seed, side=30)[0].astype(np.float64) // 5 for seed in (0, 1))
    touching = (a[:, :2] == b[:, 2:]).any(1) | (a[:, 2:] == b[:, :2]).any(1)
    a, b = a[~touching], b[~touching]
    leaves = [torch.tensor(boxes, requires_grad=True) for boxes in (a, b)]
    expected = torch.autograd.grad(peer.box_iou(*leaves).trace(), leaves)
    np.testing.assert_allclose(gradients(ops, "box_iou", a, b, aligned=True), np.stack(expected), atol=1e-12)

    loss = peer.distance_box_iou_loss(*leaves, reduction="sum")
    ours = leaf(ops, a), leaf(ops, b)
    quads = [quadnms.convert_boxes(boxes, "xyxy", "quad") for boxes in ours]
    found = quadnms.iou_loss(*quads, kind="diou", reduction="sum", backend=ops.backend)
    assert found.item() == pytest.approx(loss.item())
    for mine, theirs in zip(torch.autograd.grad(found, ours), torch.autograd.grad(loss, leaves), strict=True):
        np.testing.assert_allclose(mine.cpu(), theirs, atol=1e-7)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("shapes", HARD_KINDS)
def test_hard_pairs_have_the_right_loss_and_a_finite_gradient(ops, kind, shapes):
    a, b = hard_quads(shapes, 100 if ops.on_ptx else 500, 2, np.random.default_rng(0)).swapaxes(0, 1)
    found = ops.iou_loss(a, b, kind=kind, reduction="none")
    np.testing.assert_allclose(found, reference.iou_loss(a, b, kind=kind, reduction="none"), atol=1e-6)
    assert found.dtype == np.float32 and found.min() >= 0
    assert np.isfinite(gradients(ops, "iou_loss", a, b, kind=kind)).all()


def test_the_hull_of_corners_that_are_in_line_but_for_rounding(ops):
    angles = np.concatenate([np.arange(8) * np.pi / 4, np.random.default_rng(0).uniform(-4, 4, 200)])
    a, b = (rectangles(move * np.cos(angles), move * np.sin(angles), 10, 3, angles) for move in (0, 30))
    np.testing.assert_allclose(ops.iou_loss(a, b, kind="giou", reduction="none"), 1.5, atol=1e-12)


@every_measure
def test_equal_quads_stay_where_they_are(ops, name, options):
    quads = pairs("rotated", 40)[0]
    same = reorder_corners(quads, np.random.default_rng(0))
    np.testing.assert_allclose(gradients(ops, name, quads, same, **options), 0, atol=1e-12)


@every_measure
def test_touching_and_empty_quads_have_a_small_finite_gradient(ops, name, options):
    line, point = rectangles(2, 2, 9, 0, 1), SQUARE * 0
    shapes = np.concatenate([SQUARE, SQUARE + np.array([4, 0]), SQUARE + 4, line, point, point + 1])
    a, b = np.repeat(shapes, 6, 0), np.tile(shapes, (6, 1, 1))
    assert np.abs(gradients(ops, name, a, b, **options)).max() < 1


@pytest.mark.parametrize("kind", KINDS)
def test_only_giou_and_diou_draw_distant_quads_together(ops, kind):
    by_a, by_b = gradients(ops, "iou_loss", SQUARE, SQUARE + 20, kind=kind)
    assert (np.sign([-by_a.sum(1), by_b.sum(1)]) == (kind != "iou")).all()


@pytest.mark.parametrize(("name", "options"), [*MEASURES, ("quad_iou", {})])
@pytest.mark.parametrize("bad", [np.nan, np.inf, 1e200])
def test_a_quad_that_is_not_finite_spoils_only_the_pairs_that_count(ops, name, options, bad):
    a, b = pairs("near_equal", 3)
    weights = np.ones(3) if options else np.eye(3)
    expected = np.array(gradients(ops, name, a, b, weights, **options))
    a[1, 2, 0], expected[:, 1] = bad, np.nan
    assert np.isnan(getattr(ops, name)(a, b, **options)[1]).all()
    np.testing.assert_array_equal(gradients(ops, name, a, b, weights, **options), expected)
    weights[1], expected[:, 1] = 0, 0
    np.testing.assert_array_equal(gradients(ops, name, a, b, weights, **options), expected)


def test_reductions_and_no_pairs(ops):
    a, b = pairs("rotated", 17)
    for reduction in ("mean", "sum"):
        expected = reference.iou_loss(a, b, reduction=reduction)
        assert ops.iou_loss(a, b, reduction=reduction) == pytest.approx(expected)
        assert ops.iou_loss(a[:0], b[:0], reduction=reduction) == 0
    summed = np.array(gradients(ops, "iou_loss", a, b, reduction="sum"))
    np.testing.assert_allclose(gradients(ops, "iou_loss", a, b), summed / 17, atol=1e-15)
    assert gradients(ops, "iou_loss", a[:0], b[:0])[0].shape == (0, 4, 2)
    by_a, by_b = gradients(ops, "quad_iou", a, b[:0])
    assert (by_a.shape, by_b.shape, by_a.any()) == (a.shape, (0, 4, 2), False)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16, torch.float32])
def test_a_gradient_has_its_tensors_form_and_the_other_side_may_be_a_list(ops, dtype):
    a, b = pairs("rotated", 9)
    flat = leaf(ops, a.reshape(9, 8).T.copy()).to(dtype).T
    (found,) = torch.autograd.grad(quadnms.quad_iou(b.tolist(), flat, backend=ops.backend).sum(), flat)
    expected = gradients(ops, "quad_iou", b, flat.detach().double().cpu().numpy())[1]
    torch.testing.assert_close(found.cpu(), torch.tensor(expected).to(dtype))


@pytest.mark.parametrize("fmt", ["mmcv", "opencv", "torchvision", "cxcywh"])
def test_it_reaches_boxes_through_convert_boxes(ops, fmt):
    a, b = pairs("rotated", 30)
    boxes = quadnms.convert_boxes(a, "quad", fmt)
    given = leaf(ops, boxes)
    quads = quadnms.convert_boxes(given, fmt, "quad")
    quadnms.iou_loss(quads, b.tolist(), kind="giou", reduction="sum", backend=ops.backend).backward()
    oracle = partial(reference.iou_loss, targets=b, kind="giou", reduction="none")
    expected = differences(lambda boxes: oracle(quadnms.convert_boxes(boxes, fmt, "quad")), boxes)
    np.testing.assert_allclose(given.grad.cpu(), expected, atol=1e-7)


def test_it_reaches_quads_through_the_boxes_around_them():
    quads = torch.tensor(pairs("near_equal", 3)[1], requires_grad=True)
    assert torch.autograd.gradcheck(lambda quads: quadnms.convert_boxes(quads, "quad", "mmcv"), quads)
    assert torch.autograd.gradcheck(lambda quads: quadnms.box_iou(quads, [[0, 0, 40, 40]]), quads)
    degenerate = torch.tensor([[0.0] * 8, [0, 0, 0, 0, 3, 1, 0, 2]], requires_grad=True)
    quadnms.convert_boxes(degenerate, "quad", "mmcv").sum().backward()
    assert degenerate.grad.isfinite().all()


def test_nothing_is_recorded_unless_it_is_wanted_and_a_result_may_be_changed():
    quads = torch.tensor(SQUARE, requires_grad=True)
    with torch.no_grad():
        assert not quadnms.quad_iou(quads, quads).requires_grad
    targets = SQUARE + 1
    found = quadnms.quad_iou(quads, targets).mul_(2)
    targets += 100
    found.backward()
    assert quads.grad.sum().item() == pytest.approx(2 * 2 * 3 * 32 / 23**2)


def test_bad_calls_name_their_cause():
    quads = torch.tensor(SQUARE, requires_grad=True)
    for message, mistake in {
        "kind must be one of": lambda: quadnms.iou_loss(quads, quads, kind="ios"),
        "reduction must be one of": lambda: quadnms.iou_loss(quads, quads, reduction=None),
        "of one length, got 1 and 0": lambda: quadnms.iou_loss(quads, quads[:0]),
        "targets must have shape": lambda: quadnms.iou_loss(quads, [[0, 0, 4, 4]]),
        "metric must be one of": lambda: quadnms.quad_iou(quads, quads, metric="giou"),
    }.items():
        with pytest.raises(ValueError, match=message):
            mistake()
    with pytest.raises(RuntimeError, match="no second derivative"):
        torch.autograd.grad(quadnms.iou_loss(quads, quads), quads, create_graph=True)


@pytest.mark.parametrize("form", [lambda polygons: polygons, list, lambda polygons: polygons[:, :, None]])
def test_polygons_never_lose_a_gradient_in_silence(form):
    leaves = torch.tensor(SQUARE, requires_grad=True)
    triangles, square = form(leaves[:, :3]), SQUARE.tolist()
    for found in (quadnms.polygon_iou(triangles, square), quadnms.polygon_iou(square, triangles)):
        assert found.item() == 0.5
        with pytest.raises(RuntimeError, match="polygons has no gradient"):
            (leaves.sum() - found).backward()
    for mistake in (
        partial(quadnms.quad_iou, square),
        partial(quadnms.box_iou, square),
        partial(quadnms.convert_boxes, from_fmt="quad", to_fmt="xyxy"),
    ):
        with pytest.raises(ValueError, match="polygons have no gradient"):
            mistake(triangles)
    with torch.no_grad():
        assert quadnms.polygon_iou(triangles, square).numpy() == 0.5
        assert quadnms.box_iou(triangles, square).numpy() == 1


def test_boxes_train_against_true_polygons():
    boxes = torch.tensor([[0.0, 0, 2, 4]], requires_grad=True)
    quadnms.box_iou(boxes, SQUARE[:, :3].tolist()).backward()
    assert boxes.grad[0, 2].item() == 0.25
