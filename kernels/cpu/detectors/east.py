"""From EAST-style dense maps to regions."""

import numpy as np

from quadnms._core.contracts import Candidates, EastMaps, Merging, Regions, Rules
from quadnms.kernels.cpu.detectors.east_cells import decode
from quadnms.kernels.cpu.primitives.padding import status
from quadnms.kernels.cpu.suppression.merge import merge, merge_padded

__all__ = ["decode", "find_regions", "find_regions_padded"]


def _for_merge(maps: EastMaps, found: Candidates, count: int) -> Candidates:
    image_ids = found.groups[:count] if maps.shape[0] > 1 else None
    return Candidates(found.shapes[:count], found.scores[:count], image_ids, None)


def find_regions(maps: EastMaps, rules: Rules, merging: Merging) -> tuple[Regions, int, int]:
    """Decode and merge. Also return the lowest invalid cell, and the first candidate of negative score."""
    found, invalid_cell = decode(maps)
    regions, invalid_row = merge(_for_merge(maps, found, len(found.scores)), rules, merging)
    return regions, invalid_cell, invalid_row


def find_regions_padded(
    maps: EastMaps, rules: Rules, merging: Merging, *, capacity: int, candidate_capacity: int
) -> tuple[Regions, np.ndarray, np.ndarray]:
    """The same as `capacity` regions. Also return the status of the regions, and that of the candidates."""
    found, invalid_cell = decode(maps)
    regions, merged = merge_padded(_for_merge(maps, found, candidate_capacity), rules, merging, capacity)
    return regions, merged, status(len(found.scores), invalid_cell)
