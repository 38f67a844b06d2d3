"""From overlapping candidates to regions: NMS, the merge and adjacency."""
