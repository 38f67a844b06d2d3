"""Real pages that people labelled. The networks were trained on them, so these guard and do not measure."""

import numpy as np
import pytest

from quadnms import Page, arrange, reading_order
from tests.layout.pages import upright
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


@pages("order")
def test_regions_that_agree_with_the_order_change_nothing(page):
    plain = arrange(page["quads"])
    regions = Page(plain.blocks.quads, classes=plain.blocks.kinds)
    np.testing.assert_array_equal(arrange(page["quads"], regions=regions).quads, plain.quads)


@pages("order")
def test_regions_with_shaken_edges_make_the_order_no_worse(page):
    regions, height = (
        scores.around(page["quads"], page["region"]),
        np.median(np.ptp(page["quads"][..., 1], axis=1)),
    )
    for shifts in np.random.default_rng(0).uniform(-0.4, 0.4, (5, len(regions), 4)) * height:
        assert kept(page, regions=regions + upright(*shifts)) >= kept(page)


@pytest.mark.parametrize("heights", [0.5, 1])
@pages("order")
def test_loose_regions_take_no_line_from_their_neighbours(page, heights):
    margin = heights * np.median(np.ptp(page["quads"][..., 1], axis=1))
    regions = scores.around(page["quads"], page["region"]) + upright((-margin, -margin, margin, margin))
    assert kept(page, regions=regions) >= kept(page)


def test_columns_of_text_that_are_called_a_table_keep_their_order_and_get_real_cells():
    (page,) = (page for page in read_pages(DATA / "layout/order.npz") if page["name"].endswith("i1040gi/17"))
    regions = Page(scores.around(page["quads"], 0 * page["region"]), classes=["table"])
    found = arrange(scores.shuffled(page), regions=regions)
    assert scores.successors_kept(page, scores.true_rows(found)) >= 0.9
    assert np.ptp(found.cells.quads, axis=1).min() > 0
    assert sorted(" ".join(np.ravel(found.tables()[0].rows)).split()) == sorted(found.texts)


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
