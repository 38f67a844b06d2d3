"""The EasyOCR drop-ins against its recorded results, and against the package itself."""

import inspect

import numpy as np
import pytest

from quadnms.compat.easyocr import getDetBoxes, group_text_box
from tools.samples import DATA

MAPS = {path.stem: dict(np.load(path)) for path in sorted((DATA / "craft").glob("*.npz"))}


def maps_of(name):
    return MAPS[name]["region"].astype(np.float32), MAPS[name]["affinity"].astype(np.float32)


def test_boxes_start_at_the_recorded_corners_and_truncate_alike():
    boxes = np.concatenate([getDetBoxes(*maps_of(name), 0.7, 0.4, 0.4)[0] for name in MAPS])
    recorded, quads = (np.concatenate([page[key] for page in MAPS.values()]) for key in ("boxes", "quads"))
    assert boxes.dtype == np.float32
    assert (abs(boxes - recorded).max((1, 2)) < 1e-3).mean() >= 0.99
    assert ((2 * boxes).astype(np.int32) == quads).all((1, 2)).mean() >= 0.99


def test_curved_words_get_the_recorded_polygons():
    """OpenCV's rounding errors decide which way a sample halfway between two pixels goes, so a few differ."""
    errors, n_unmatched = [], 0
    for name, page in MAPS.items():
        polys = getDetBoxes(*maps_of(name), 0.7, 0.4, 0.4, poly=True)[1]
        found = {index: poly for index, poly in enumerate(polys) if poly is not None}
        recorded = dict(zip(page["polygon_ids"].tolist(), page["polygons"], strict=True))
        errors += [abs(found[index] - recorded[index]).max() for index in found.keys() & recorded.keys()]
        n_unmatched += len(found.keys() ^ recorded.keys())
    assert n_unmatched <= 1 and len(errors) >= 112
    assert (np.array(errors) > 1e-3).sum() <= 7


@pytest.mark.parametrize("word", [128, 164, 203])
def test_a_polygon_ends_where_easyocrs_does_if_its_last_cut_leaves_the_box(word):
    page = MAPS["page_skewed"]
    found = getDetBoxes(*maps_of("page_skewed"), 0.7, 0.4, 0.4, poly=True)[1][word]
    np.testing.assert_allclose(found, page["polygons"][page["polygon_ids"] == word][0], atol=1e-3)


@pytest.mark.parametrize("name", MAPS)
def test_grouping_the_recorded_quads_gives_the_recorded_lists(name):
    page = MAPS[name]
    horizontal, free = group_text_box(list(page["quads"].reshape(-1, 8)), 0.1, 0.5, 0.5, 0.5, 0.1)
    assert [box for box in horizontal if max(box[1] - box[0], box[3] - box[2]) > 20] == page[
        "horizontal"
    ].tolist()
    free = [quad for quad in free if np.ptp(quad, axis=0).max() > 20]
    np.testing.assert_allclose(np.reshape(free, (-1, 4, 2)), page["free"].reshape(-1, 4, 2), atol=1e-4)


@pytest.mark.parametrize("count_characters", [False, True])
@pytest.mark.parametrize("name", ["poster_zh", "plaque_curved", "strip_1167x54"])
def test_boxes_and_mapper_are_easyocrs(name, count_characters):
    theirs = pytest.importorskip("easyocr.craft_utils").getDetBoxes
    arguments = *maps_of(name), 0.5, 0.3, 0.45, False, count_characters
    (boxes, polys, mapper), expected = getDetBoxes(*arguments), theirs(*arguments)
    assert (polys, mapper) == expected[1:]
    np.testing.assert_allclose(boxes, expected[0], atol=1e-3)


@pytest.mark.parametrize("seed", range(6))
def test_grouping_is_easyocrs_at_other_settings(seed):
    theirs, random = pytest.importorskip("easyocr.utils").group_text_box, np.random.default_rng(seed)
    quads = MAPS["paper_page"]["quads"][:200].reshape(-1, 8) + random.integers(-2, 3, (200, 8))
    arguments = list(quads / 3 if seed == 5 else quads), *random.uniform(0.1, 1.2, 5).tolist(), seed % 2 == 1
    (horizontal, free), expected = group_text_box(*arguments), theirs(*arguments)
    assert horizontal == expected[0]
    np.testing.assert_allclose(free, expected[1], atol=1e-9)


def test_signatures_are_easyocrs():
    for ours, module in [(getDetBoxes, "easyocr.craft_utils"), (group_text_box, "easyocr.utils")]:
        theirs = getattr(pytest.importorskip(module), ours.__name__)
        found, expected = (
            [(item.name, item.default) for item in inspect.signature(f).parameters.values()]
            for f in (ours, theirs)
        )
        assert found == expected


def test_nothing_found_and_bad_input():
    blank = np.zeros((8, 8), np.float32)
    assert (
        getDetBoxes(blank, blank, 0.7, 0.4, 0.4)
        == getDetBoxes(blank, blank, 0.7, 0.4, 0.4, False, True)
        == ([], [], [])
    )
    assert group_text_box([]) == ([], [])
    with pytest.raises(ValueError, match="textmap must have shape"):
        getDetBoxes(blank[None], blank[None], 0.7, 0.4, 0.4)
    with pytest.raises(ValueError, match="finite"):
        getDetBoxes(blank + np.nan, blank, 0.7, 0.4, 0.4)
    with pytest.raises(ValueError, match="polys must have shape"):
        group_text_box([[1, 2, 3]])
    with pytest.raises(ValueError, match="row 1"):
        group_text_box([[0] * 8, [np.nan] * 8])
