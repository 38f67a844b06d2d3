"""Finding the pairs of shapes that may overlap, without testing all pairs."""
