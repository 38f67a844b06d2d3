"""Every stored page through the Triton kernels, whole."""

import numpy as np
import pytest

import quadnms
from tests.backends import Ops
from tools.samples import PAGES, candidates, stored, upright

pytestmark = [pytest.mark.triton, pytest.mark.parametrize("page", PAGES)]


def test_maps_give_the_stored_regions(page):
    found = Ops("triton").postprocess_east(stored(page)["score"], stored(page)["geometry"], iou_threshold=0.3)
    np.testing.assert_allclose(found.quads, stored(page)["merged_quads"], atol=0.01, rtol=0)
    np.testing.assert_allclose(found.scores, stored(page)["merged_scores"], atol=1e-6, rtol=0)


@pytest.mark.parametrize("name", ["quad_nms", "box_nms"])
def test_nms_keeps_what_the_cpu_keeps(page, name):
    quads, scores = candidates(page)
    function, shapes = getattr(quadnms, name), quads if name == "quad_nms" else upright(quads)
    found = Ops("triton").call(function, shapes, scores, iou_threshold=0.3)
    np.testing.assert_array_equal(found, function(shapes, scores, iou_threshold=0.3))
