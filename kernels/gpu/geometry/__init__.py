"""Single shapes and pairs of shapes: overlap, corners and conversions."""
