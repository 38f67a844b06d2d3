"""Masks that are hard to label, for tests and benchmarks."""

import numpy as np


def hard_masks(height: int, width: int) -> dict[str, np.ndarray]:
    """Float32 maps of zeros and ones, by name."""
    y, x = np.indices((height, width))
    offset = (x - width / 2) + 1j * (y - height / 2)
    masks = {
        "ones": np.ones((height, width), bool),
        "spiral": (abs(offset) + np.angle(offset) * 3 / np.pi) % 6 < 3,
        "rings": abs(offset) % 5 < 2,
        "checkerboard": (x + y) % 2 == 0,
        "comb": (x % 2 == 0) | (y == height - 1),
        "diagonals": (x + 2 * y) % 14 < 9,
        "sparse noise": np.random.default_rng(0).random((height, width)) < 0.35,
        "dense noise": np.random.default_rng(1).random((height, width)) < 0.6,
    }
    return {name: mask.astype(np.float32) for name, mask in masks.items()}
