"""The lanms drop-in against lanms-neo: agreement and speed."""

import functools
import statistics
from collections.abc import Iterator

import lanms
import numpy as np

import quadnms
from benchmarks.harness import Table, duration, medians, ratio, show
from quadnms.compat.lanms import merge_quadrangle_n9
from tools.samples import PAGES, candidates

THRESHOLD = 0.3


def matched_share(ours: np.ndarray, theirs: np.ndarray) -> float:
    """Of the longer of two (K, 9) results, the share with a partner at IoU 0.98 that has the same score."""
    partners = (quadnms.quad_iou(ours[:, :8], theirs[:, :8]) >= 0.98) & (ours[:, 8:] == theirs[:, 8])
    return min(partners.any(0).sum(), partners.any(1).sum()) / max(len(ours), len(theirs))


def tables() -> Iterator[Table]:
    rows, speeds = [], []
    for page in PAGES:
        quads, scores = candidates(page)
        polys = np.column_stack([quads.reshape(-1, 8), scores])
        ours = functools.partial(merge_quadrangle_n9, polys, THRESHOLD)
        theirs = functools.partial(lanms.merge_quadrangle_n9, polys, THRESHOLD)
        found, expected = ours(), theirs()
        share = matched_share(found, expected)
        assert share >= 0.99, f"only {share:.1%} of the regions of {page} match"
        our_time, their_time = medians(ours, theirs, seconds=0.3, rounds=3)
        speeds.append(their_time / our_time)
        times = duration(our_time), duration(their_time), ratio(speeds[-1])
        rows.append([page, len(found), len(expected), f"{share:.1%}", *times])
    rows.append(["geometric mean", *[""] * 5, ratio(statistics.geometric_mean(speeds), at_least=50)])
    yield Table(
        "The lanms drop-in",
        f"`merge_quadrangle_n9` of `quadnms.compat.lanms` and of lanms-neo, at IoU {THRESHOLD} on one "
        "thread. Two regions match at IoU 0.98 with equal scores; lanms breaks ties of score in no fixed "
        "order. Targets: 99% matched, and 50x (geometric mean).",
        ["page", "regions", "lanms's regions", "matched", "quadnms", "lanms", "speed-up"],
        rows,
    )


if __name__ == "__main__":
    show(tables())
