"""Building blocks that know nothing of shapes."""
