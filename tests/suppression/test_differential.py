"""A short run of tools/differential.py."""

from tools.differential import merge_faults, pair_faults


def test_pairs_agree_with_shapely():
    assert list(pair_faults(9_000, seed=1)) == []


def test_merges_agree_with_shapely():
    assert list(merge_faults(200, seed=1)) == []
