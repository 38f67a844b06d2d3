"""The operations in plain shapely and NumPy: slow, short, and the definition of a right answer."""

from quadnms.reference._db import postprocess_db

__all__ = [
    "postprocess_db",
]
