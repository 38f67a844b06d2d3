"""merge_tiles against SAHI's merge, and as the page grows."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from sahi.postprocess.combine import GreedyNMMPostprocess
from sahi.prediction import ObjectPrediction

import quadnms
from benchmarks.harness import Table, duration, medians, ratio, show
from tools.tiled_pages import TILED_PAGES, Pieces, cut_lines, ruled_lines, stored_pieces

PAGE_SIDE = 1024
SAHI_MERGE = GreedyNMMPostprocess(match_threshold=0.5, match_metric="IOS", class_agnostic=False)


def mosaic(pieces: Pieces, whole: np.ndarray, n_across: int) -> tuple[Pieces, np.ndarray]:
    """Copies of a stored page, side by side in a square."""
    places = np.indices((n_across, n_across)).reshape(2, -1).T * PAGE_SIDE
    copies = Pieces(
        quads=np.tile(pieces.quads, (len(places), 1, 1)),
        scores=np.tile(pieces.scores, len(places)),
        tile_ids=(pieces.tile_ids + len(pieces.tiles) * np.arange(len(places))[:, None]).ravel(),
        tiles=(pieces.tiles + np.tile(places, 2)[:, None]).reshape(-1, 4),
    )
    return copies, (whole + places[:, None, None]).reshape(-1, 4, 2)


def sahi_input(pieces: Pieces) -> list[ObjectPrediction]:
    quads = pieces.quads + pieces.tiles[pieces.tile_ids, None, :2]
    return [
        ObjectPrediction(bbox=box, score=score, category_id=0, category_name="text")
        for box, score in zip(upright_boxes(quads).tolist(), pieces.scores.tolist(), strict=True)
    ]


def upright_boxes(quads: np.ndarray) -> np.ndarray:
    return quadnms.convert_boxes(quads, "quad", "xyxy")


def f_scores(found: np.ndarray, whole: np.ndarray) -> list[float]:
    return [quadnms.evaluate(found, whole, iou_threshold=iou).f_score for iou in (0.5, 0.7)]


def against_sahi() -> Table:
    cases = {page: stored_pieces(page) for page in TILED_PAGES}
    cases["8 × 8 of page_small_print"] = mosaic(*cases["page_small_print"], 8)
    rows = []
    for name, (pieces, whole) in cases.items():
        theirs, ours = partial(SAHI_MERGE, sahi_input(pieces)), partial(quadnms.merge_tiles, *pieces)
        boxes = np.array([found.bbox.to_xyxy() for found in theirs()])
        their_f = f_scores(
            *(quadnms.convert_boxes(each, "xyxy", "quad") for each in (boxes, upright_boxes(whole)))
        )
        our_f = f_scores(ours().quads, whole)
        assert our_f[0] >= 0.97 and our_f[1] >= 0.91, name
        their_time, our_time = medians(theirs, ours, rounds=3)
        speedup = ratio(their_time / our_time, at_least=None if name in TILED_PAGES else 20)
        scores = ["{:.3f} / {:.3f}".format(*each) for each in (their_f, our_f)]
        rows.append(
            [name, f"{len(pieces.quads):,}", *scores, duration(their_time), duration(our_time), speedup]
        )
    return Table(
        "Merging tiles",
        "The pieces of `data/tiles`. SAHI runs its default merge (greedy, IoS 0.5) on "
        "ready-made predictions. F is against the untiled page at IoU 0.5 / 0.7; SAHI gives upright boxes, "
        "so it is scored against upright ones. Targets: 0.97 / 0.91, and 20x on 14,000 pieces.",
        ["page", "pieces", "SAHI's F", "our F", "SAHI", "quadnms", "speed-up"],
        rows,
    )


def growth() -> Table:
    rows = []
    for side in (4000, 12000, 36000):
        lines = ruled_lines(side, degrees=7)
        pieces, _ = cut_lines(lines, quadnms.tile_grid((side, side), 1024, overlap=128), clamp=False)
        merge, n_pieces = partial(quadnms.merge_tiles, *pieces), len(pieces.quads)
        n_regions, (seconds,) = len(merge()), medians(merge, rounds=3)
        assert abs(n_regions - len(lines)) <= 0.001 * len(lines)
        rows.append([f"{side:,}", f"{n_pieces:,}", f"{len(lines):,}", f"{n_regions:,}", duration(seconds)])
    return Table(
        "Merging tiles as the page grows",
        "`merge_tiles` on seeded lines at 7 degrees, cut by tiles of 1024 pixels that overlap by 128.",
        ["page side", "pieces", "lines", "regions", "time"],
        rows,
        published=False,
    )


def tables() -> Iterator[Table]:
    yield against_sahi()
    yield growth()


if __name__ == "__main__":
    show(tables())
