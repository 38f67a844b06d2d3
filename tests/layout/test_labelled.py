"""Real pages that people labelled. The networks were trained on them, so these guard and do not measure."""

import numpy as np
import pytest

from quadnms import Page, arrange, reading_order
from tools.layout_model import scores
from tools.layout_model.labelled import in_paragraphs, read_pages
from tools.samples import DATA


def pages(kind):
    found = list(read_pages(DATA / "layout" / f"{kind}.npz"))
    return pytest.mark.parametrize("page", found, ids=[page["name"] for page in found])


def kept(page, **options):
    return scores.successors_kept(page, scores.true_rows(arrange(scores.shuffled(page), **options)))


@pages("order")
def test_order(page):
    assert kept(page) >= 0.9


@pages("order")
def test_the_order_of_the_rows_changes_nothing(page):
    first, second = arrange(page["quads"]), arrange(scores.shuffled(page))
    for name in ("quads", "line_ids", "block_ids", "cell_ids"):
        np.testing.assert_array_equal(getattr(first, name), getattr(second, name))


@pages("order")
def test_regions_make_the_order_no_worse(page):
    regions, plain = scores.around(page["quads"], page["region"]), kept(page)
    whole_page = scores.around(page["quads"], 0 * page["region"])
    for given in (regions, regions[::-2], np.concatenate([regions, regions + 2, whole_page])):
        assert kept(page, regions=given) >= plain


@pytest.mark.parametrize("name", ["irs_guide_detected/i1040gi/17", "irs_guide_words/i1040gi/6"])
def test_boxes_of_whole_paragraphs(name):
    (page,) = (page for page in read_pages(DATA / "layout/order.npz") if page["name"] == name)
    paragraphs = in_paragraphs(page)
    assert (np.diff(reading_order(paragraphs[::-1]).order) == -1).mean() >= 0.9


@pages("tables")
def test_tables_are_found_with_their_cells(page):
    assert (scores.in_tables(page) == (page["table"] >= 0)).mean() >= 0.95
    assert len(arrange(Page(page["quads"])).tables()) == page["table"].max() + 1
    for number in range(page["table"].max() + 1):
        assert scores.adjacency_f1(page, number) >= 0.9
