"""Finding the pairs of shapes that may overlap, without testing all pairs.

Shapes go into tiles of 32, sorted by group, size, direction and Morton code. A map's cells need no sort: they
are taken in bands, column by column. The tree is built in one launch: whichever warp completes a tile writes
the node above it. A walk prunes first for a whole tile against 32 nodes at once, and then for each lane.

A page has about 300 tiles, so each tile's walk is split over up to 16 warps. Only the device knows how many
tiles are in use, which lets `postprocess_east` go from maps to regions with one wait.
"""
