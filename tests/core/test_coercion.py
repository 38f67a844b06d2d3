"""Every function that takes regions takes them in every form."""

import numpy as np
import pytest
import torch

import quadnms
from quadnms import Detections, Merged, Page, Polygons, Transform, fixed, reference
from tests.same import assert_same

WORD = np.float32([[0, 0], [40, 0], [40, 10], [0, 10]])
QUADS = np.stack([WORD, WORD + 1, WORD + 30])
SCORES, ZEROS = np.float32([0.5, 0.75, 0.25]), np.zeros(3, np.int64)
BOXES = np.hstack([QUADS[:, 0], QUADS[:, 2]])
IMAGE = np.random.default_rng(0).integers(0, 255, (60, 90), np.uint8)
TRANSFORM = Transform.for_letterbox([(60, 90), (30, 45)], 64)
RESULTS = {
    "Merged": Merged(QUADS, SCORES, ZEROS + 1, ZEROS, np.arange(3)),
    "Detections": Detections(QUADS, SCORES, ZEROS, ZEROS),
    "Polygons": Polygons.from_outlines(QUADS, SCORES),
    "Page": Page(QUADS, scores=SCORES),
}
each_result = pytest.mark.parametrize("result", RESULTS.values(), ids=RESULTS)
each_module = pytest.mark.parametrize("module", [quadnms, reference], ids=["cpu", "reference"])

RIM = np.exp(-1j * np.linspace(0, np.pi, 7))
ARC = np.append(100 * RIM, 80 * RIM[::-1])[:, None].view(np.float64)
#: Their rectangles overlap by more than a half, and they do not touch.
ARCS = [ARC + 120, 0.78 * ARC + 120]


@each_module
@each_result
def test_a_result_stands_for_its_quads_and_scores(result, module):
    for name in ("quad_nms", "merge_quads", "polygon_nms"):
        assert_same(getattr(module, name)(result), getattr(module, name)(QUADS, SCORES))
    for name in ("quad_iou", "polygon_iou"):
        assert_same(getattr(module, name)(result, result), getattr(module, name)(QUADS, QUADS))
    assert_same(module.box_nms(result), module.box_nms(BOXES, SCORES))
    assert_same(module.box_iou(result, QUADS), module.box_iou(BOXES, BOXES))
    assert_same(module.quad_adjacency(result), module.quad_adjacency(QUADS))
    assert_same(module.crop_quads(IMAGE, result), module.crop_quads(IMAGE, QUADS))
    assert module.merge_from_adjacency(result, None, [[0, 2]]).labels.tolist() == [0, 1, 0]
    assert module.quad_nms(result, -SCORES).tolist() == [2, 0]


@each_result
@pytest.mark.parametrize(
    "call",
    [
        quadnms.order_corners,
        lambda regions: quadnms.convert_boxes(regions, "quad", "opencv"),
        lambda regions: quadnms.convert_boxes(regions, "xyxy", "xywh"),
        lambda regions: quadnms.crop_polygons(IMAGE, regions),
        lambda regions: quadnms.draw(IMAGE, regions),
        lambda regions: str(quadnms.evaluate(regions, regions)),  # only some results have classes
        lambda regions: quadnms.compare(regions, SCORES),
        lambda regions: quadnms.merge_tiles(regions, SCORES, ZEROS, [[0, 0, 90, 60]]),
        lambda regions: fixed.merge_quads(regions, SCORES, capacity=3),
        lambda regions: fixed.quad_nms(regions, SCORES, capacity=3),
        lambda regions: fixed.box_nms(regions, SCORES, capacity=3),
        TRANSFORM[0].quads_to_source,
        TRANSFORM[0].boxes_to_input,
        lambda regions: Page(TRANSFORM[0].polygons_to_source(regions)).quads,
    ],
)
def test_the_other_functions(call, result):
    assert_same(call(result), call(QUADS))


@each_result
def test_results_share_their_methods(result):
    assert len(result) == len(list(result)) == 3 and type(result[0]) is type(result)
    for rows in (SCORES < 0.6, slice(0, 3, 2), [0, -1], torch.tensor([0, 2])):
        assert_same(result[rows].boxes, BOXES[::2])
        assert [result[rows].to_dict()[name] for name in ("score", "y3")] == [[0.5, 0.25], [10, 40]]


@pytest.mark.parametrize("convert", [np.asarray, torch.tensor])
def test_the_labels_of_a_merged_follow_its_selection(convert):
    merged = quadnms.merge_quads(convert(QUADS), convert(SCORES))
    assert merged.labels.tolist() == [0, 0, 1] and merged[1].labels.tolist() == [-1, -1, 0]
    assert merged[::-1].labels.tolist() == [1, 1, 0] and merged[::-1].to_dict()["count"] == [1, 2]
    assert merged[1][[0]].labels.tolist() == [-1, -1, 0] and len(merged[[]]) == 0


@each_module
def test_the_images_of_a_batch_stay_apart(module):
    batch = Detections(QUADS, SCORES, np.array([0, 1, 1]), ZEROS, 2)
    for name in ("quad_nms", "box_nms", "polygon_nms"):
        assert getattr(module, name)(batch).tolist() == [1, 0, 2]
        assert getattr(module, name)(batch, groups=ZEROS).tolist() == [1, 2]
    merged = module.merge_quads(batch)
    assert merged.groups.tolist() == [0, 1, 1] and len(module.quad_adjacency(batch)) == 0
    assert len(module.quad_nms(merged)) == 3


def test_tensors_are_selected_backwards():
    found = Detections(*map(torch.as_tensor, (QUADS, SCORES, ZEROS, ZEROS)))
    assert found[::-1].scores.tolist() == [0.25, 0.75, 0.5]


def test_a_batch_where_one_image_is_meant():
    batch = Detections(QUADS, SCORES, np.array([0, 1, 1]), ZEROS, 2)
    assert_same(TRANSFORM.quads_to_source(batch), TRANSFORM.quads_to_source(QUADS, batch.image_ids))
    for function in (quadnms.crop_quads, quadnms.crop_polygons, quadnms.draw):
        with pytest.raises(ValueError, match="one image, got several: pass each item of its per_image"):
            function(IMAGE, batch)


@pytest.mark.parametrize("form", [list, np.array, Page, Polygons.from_outlines])
def test_polygons_are_never_compared_by_their_rectangles(form):
    arcs, rectangles = form(ARCS), Page(ARCS).quads
    assert quadnms.quad_iou(rectangles, rectangles)[0, 1] > 0.5
    assert quadnms.quad_iou(arcs, arcs)[0, 1] == 0 and quadnms.quad_nms(arcs, [1, 2]).tolist() == [1, 0]
    assert_same(quadnms.quad_iou(rectangles.reshape(2, 8), arcs), quadnms.polygon_iou(rectangles, ARCS))
    with pytest.raises(ValueError, match="use polygon_nms"):
        quadnms.merge_quads(arcs, [1, 2])
    assert_same(quadnms.crop_quads(IMAGE, arcs), quadnms.crop_quads(IMAGE, rectangles))
    assert_same(quadnms.convert_boxes(arcs, "xyxy", "xyxy"), Page(ARCS).boxes)


def test_what_cannot_be_meant_is_refused():
    with pytest.raises(ValueError, match="fmt describes"):
        quadnms.box_nms(RESULTS["Page"], fmt="xywh")
    for regions in (QUADS, Page(QUADS)):
        with pytest.raises(TypeError, match="no scores of their own: pass scores"):
            quadnms.quad_nms(regions)
    with pytest.raises(ValueError, match="into quads with convert_boxes"):
        Page(BOXES)
    with pytest.raises(ValueError, match=r"pass its \.order"):  # it once gave each row twice
        RESULTS["Page"].select(quadnms.reading_order(QUADS))
    with pytest.raises(TypeError, match=r"pass its \.quads"):  # it has padding
        quadnms.quad_nms(fixed.merge_quads(QUADS, SCORES, capacity=5), np.ones(5))


def test_results_pass_through_torch_compile():
    def step(quads, scores, ids):
        found = Detections(quads, scores, ids, ids, 2)
        kept = fixed.box_nms(found, capacity=3).indices
        merged = fixed.merge_quads(found, capacity=3).quads
        return kept, merged, quadnms.quad_iou(found, quads), TRANSFORM.quads_to_source(found)

    arguments = [torch.tensor(array) for array in (QUADS, SCORES, [0, 1, 1])]
    assert_same(torch.compile(step, backend="aot_eager", fullgraph=True)(*arguments), step(*arguments))
    on_host = torch.compile(lambda scores: quadnms.quad_nms(RESULTS["Page"], scores), backend="aot_eager")
    assert on_host(arguments[1]).tolist() == [1, 2]


@each_result
def test_a_list_of_results(result):
    assert np.array([result, result], object).tolist() == [result, result]
    for function in (Page, quadnms.arrange, quadnms.quad_nms, quadnms.reading_order):
        with pytest.raises(TypeError, match=r"got a list of .*: pass each in turn"):
            function([result, result])
