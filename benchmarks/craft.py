"""postprocess_craft and the EasyOCR drop-ins against EasyOCR's own code."""

from collections.abc import Iterator
from functools import partial

import easyocr.craft_utils
import easyocr.utils
import numpy as np

from benchmarks.db import count_matches
from benchmarks.harness import Table, duration, medians, ratio, show
from quadnms import postprocess_craft
from quadnms.compat.easyocr import getDetBoxes, group_text_box
from tools.masks import hard_masks
from tools.samples import DATA

_DENSE = ("page_skewed", "page_small_print", "paper_page")
#: What `easyocr.Reader` passes.
_THRESHOLDS, _GROUPING = (0.7, 0.4, 0.4), (0.1, 0.5, 0.5, 0.5, 0.1)


def _against_easyocr() -> Table:
    rows = []
    for path in sorted((DATA / "craft").glob("*.npz")):
        with np.load(path) as page:
            maps = page["region"].astype(np.float32), page["affinity"].astype(np.float32)
            quads = list(page["quads"].reshape(-1, 8))
        theirs = partial(easyocr.craft_utils.getDetBoxes, *maps, *_THRESHOLDS)
        ours = partial(postprocess_craft, *maps, stride=1)
        groupers = [
            partial(group, quads, *_GROUPING) for group in (easyocr.utils.group_text_box, group_text_box)
        ]
        expected, found = np.array(theirs()[0]), ours().quads
        n_matches = count_matches(expected, found, 0.95)
        assert n_matches >= 0.99 * max(len(expected), len(found)), path.stem
        assert groupers[0]()[0] == groupers[1]()[0], path.stem
        their_time, our_time, drop_in = medians(
            theirs, ours, partial(getDetBoxes, *maps, *_THRESHOLDS), seconds=0.3
        )
        their_grouping, our_grouping = medians(*groupers, seconds=0.1)
        half = partial(postprocess_craft, *(values.astype(np.float16) for values in maps), stride=1)
        single_time, half_time = medians(ours, half, seconds=0.1)
        rows.append(
            [
                path.stem,
                "{} × {}".format(*maps[0].shape),
                f"{n_matches} of {len(expected)}",
                duration(their_time),
                duration(our_time),
                ratio(their_time / our_time, at_least=200 if path.stem in _DENSE else 10),
                ratio(half_time / single_time, at_most=1.15),
                ratio(their_time / drop_in),
                ratio(their_grouping / our_grouping),
            ]
        )
    return Table(
        "CRAFT post-processing",
        "The float32 maps of `data/craft` to quads, against EasyOCR's `getDetBoxes`. A box "
        "matches at IoU 0.95. The last two columns are the speed-ups of the drop-ins. Targets: 200x on the "
        "three dense pages, 10x on every map, and at most 1.15x the time for float16 maps.",
        [
            "map",
            "size",
            "boxes matched",
            "EasyOCR",
            "quadnms",
            "speed-up",
            "float16 / float32",
            "getDetBoxes",
            "group_text_box",
        ],
        rows,
    )


def _growth() -> Table:
    with np.load(DATA / "craft/page_small_print.npz") as page:
        maps = page["region"].astype(np.float32), page["affinity"].astype(np.float32)
    cases = {"page_small_print, tiled": (maps, [np.tile(values, (4, 4)) for values in maps])}
    small, large = hard_masks(512, 512), hard_masks(2048, 2048)
    for name in ("ones", "spiral", "rings", "checkerboard", "dense noise"):
        cases[name] = [small[name]] * 2, [large[name]] * 2
    rows = []
    for name, sizes in cases.items():
        times = medians(*(partial(postprocess_craft, *pair) for pair in sizes), seconds=0.2, rounds=3)
        rows.append([name, *map(duration, times), ratio(times[1] / times[0] / 16)])
    return Table(
        "CRAFT as the map grows",
        "`postprocess_craft`. 1x in the last column is linear in pixels.",
        ["map", "512 × 512", "2048 × 2048", "growth of the time for a pixel"],
        rows,
        published=False,
    )


def tables() -> Iterator[Table]:
    yield _against_easyocr()
    yield _growth()


if __name__ == "__main__":
    show(tables())
