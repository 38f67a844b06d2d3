"""Hold the CPU kernels against shapely on seeded hard shapes, and report every disagreement.

python -m tools.differential --pairs 1000000 --merges 10000
"""

import argparse
import sys
from collections.abc import Iterator

import numpy as np

import quadnms
from quadnms import reference
from tools.samples import HARD_KINDS, hard_quads


def pair_faults(n_pairs: int, seed: int) -> Iterator[str]:
    rng = np.random.default_rng(seed)
    for kind in HARD_KINDS:
        a, b = hard_quads(kind, -(-n_pairs // len(HARD_KINDS)), 2, rng).swapaxes(0, 1)
        for metric in ("iou", "ios"):
            expected = reference.quad_iou(a, b, aligned=True, metric=metric)
            for dtype, tolerance in ((np.float32, 1e-6), (np.float64, 1e-9)):
                for first, second in ((a, b), (b, a)):
                    found = quadnms.quad_iou(first.astype(dtype), second, aligned=True, metric=metric)
                    for row in np.flatnonzero(~(np.abs(found - expected) <= tolerance)):
                        pair = first[row].tolist(), second[row].tolist()
                        yield f"{kind} {metric} {pair}: {found[row]}, shapely {expected[row]}"


def merge_faults(n_merges: int, seed: int) -> Iterator[str]:
    for index in range(n_merges):
        rng = np.random.default_rng([seed, index])
        kind = HARD_KINDS[index % len(HARD_KINDS)]
        n_sets, size = rng.integers(1, 5), rng.integers(1, 30)
        if index % 20 == 0:  # enough for NMS to build a tree: with three levels, or of large clusters
            n_sets, size = (40, 9) if index % 40 else (9, 40)
        quads = rng.permutation(hard_quads(kind, n_sets, size, rng).reshape(-1, 4, 2))
        scores = (rng.integers(0, 9, len(quads)) / 8 if index % 2 else rng.random(len(quads))).astype(
            np.float32
        )
        linking = {
            "iou_threshold": rng.choice([0, 0.1, 0.25, 0.3, 0.5, 0.75, 0.9, 1]),
            "metric": str(rng.choice(["iou", "ios"])),
            "groups": rng.integers(-1, 2, len(quads)) if rng.random() < 0.3 else None,
        }
        method = "greedy" if rng.random() < 0.4 else "union_find"
        comparison = quadnms.compare(quads, scores, method=method, **linking)
        if not comparison.same_regions or comparison.corner_error > 1e-6 * np.abs(quads).max():
            yield f"merge {index} ({kind}, {method}): {comparison}"
        if index % 4 == 0:
            for name, arguments in (("quad_adjacency", [quads]), ("quad_nms", [quads, scores])):
                found, expected = (
                    getattr(side, name)(*arguments, **linking) for side in (quadnms, reference)
                )
                if not np.array_equal(found, expected):
                    yield f"{name} {index} ({kind})"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--pairs", type=int, default=1_000_000)
    parser.add_argument("--merges", type=int, default=10_000)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    faults = [*pair_faults(options.pairs, options.seed), *merge_faults(options.merges, options.seed)]
    print(*faults[:20], sep="\n")
    print(f"{options.pairs:,} pairs and {options.merges:,} merges: {len(faults)} disagreements")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
