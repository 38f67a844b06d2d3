"""The operations in plain shapely and NumPy: slow, short, and the definition of a right answer."""
