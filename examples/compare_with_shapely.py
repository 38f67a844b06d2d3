"""Merge a real detector's candidates with quadnms and with plain shapely, and compare the two.

python examples/compare_with_shapely.py data/east/page_small_print.npz
"""

import argparse
import sys

import numpy as np

import quadnms


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("maps", help="an .npz with an EAST detector's score and geometry")
    maps = np.load(parser.parse_args().maps)
    candidates = quadnms.decode_rbox(maps["score"], maps["geometry"])
    comparison = quadnms.compare(candidates.quads, candidates.scores, iou_threshold=0.3)
    print(f"{len(candidates):,} candidates\n{comparison}")
    return 0 if comparison.ok else 1


if __name__ == "__main__":
    sys.exit(main())
