"""postprocess_db against RapidOCR's post-processing."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import shapely
from rapidocr.ch_ppocr_det.utils import DBPostProcess

import quadnms
from benchmarks.harness import Table, duration, medians, ratio, show
from tools.masks import hard_masks
from tools.samples import DATA


def count_matches(first: np.ndarray, second: np.ndarray, iou: float) -> int:
    """Count the quads of `first` that have one in `second` at this IoU or more."""
    rows, columns = shapely.polygons(first)[:, None], shapely.polygons(second)[None]
    shared = shapely.area(shapely.intersection(rows, columns))
    return int((shared >= iou * (shapely.area(rows) + shapely.area(columns) - shared)).any(1).sum())


def tables() -> Iterator[Table]:
    peer = DBPostProcess(thresh=0.3, box_thresh=0.5, unclip_ratio=1.6, use_dilation=True)
    rows = []
    for path in sorted((DATA / "db").glob("*.npz")):
        with np.load(path) as page:
            prob, size = page["prob"].astype(np.float32)[None, None], tuple(page["image_hw"].tolist())
        theirs = partial(peer, prob, size)
        ours = partial(quadnms.postprocess_db, prob, preset="rapidocr", image_size=size)
        expected, found = theirs()[0], ours().quads
        n_matches = count_matches(expected, found, 0.9)
        assert n_matches >= 0.99 * max(len(expected), len(found)), path.stem
        half = partial(quadnms.postprocess_db, prob.astype(np.float16), preset="rapidocr", image_size=size)
        their_time, our_time, half_time = medians(theirs, ours, half, seconds=0.4)
        speedup = ratio(their_time / our_time, at_least=15 if path.stem == "journal" else 3)
        shape = f"{prob.shape[2]} × {prob.shape[3]}"
        rows.append(
            [
                path.stem,
                shape,
                f"{n_matches} of {len(expected)}",
                duration(their_time),
                duration(our_time),
                speedup,
                ratio(half_time / our_time, at_most=1.15),
            ]
        )
    yield Table(
        "DB post-processing",
        'A float32 map of `data/db` to quads in source pixels, with `preset="rapidocr"`. '
        "A box matches at IoU 0.9. Targets: 15x on `journal`, 3x on every map, "
        "and at most 1.15x the time for a float16 map.",
        ["map", "size", "boxes matched", "RapidOCR", "quadnms", "speed-up", "float16 / float32"],
        rows,
    )
    rows = []
    for name, prob in hard_masks(1024, 1024).items():
        (seconds,) = medians(partial(quadnms.postprocess_db, prob), seconds=0.2, rounds=3)
        rows.append([name, len(quadnms.postprocess_db(prob)), duration(seconds)])
    yield Table(
        "DB on hard masks",
        "`postprocess_db` on the 1024 × 1024 masks of `tools/masks.py`.",
        ["mask", "boxes", "time"],
        rows,
        published=False,
    )


if __name__ == "__main__":
    show(tables())
