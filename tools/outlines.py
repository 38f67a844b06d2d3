"""Seeded polygons for tests and benchmarks."""

import numpy as np


def as_xy(points: np.ndarray) -> np.ndarray:
    """Complex points as x, y pairs."""
    return np.stack([points.real, points.imag], -1)


def curved_lines(rng: np.random.Generator, n_lines: int, n_points: int = 14) -> np.ndarray:
    """(N, V, 2) arcs of up to 170 degrees at any angle, as in CTW1500, on a page that grows with N."""
    length, height = rng.uniform(120, 320, (n_lines, 1)), rng.uniform(15, 40, (n_lines, 1))
    radius = length / rng.uniform(0.1, 3, (n_lines, 1))
    turns = np.exp(1j * np.linspace(-0.5, 0.5, n_points // 2) * length / radius)
    sides = np.hstack([(radius + height / 2) * turns, (radius - height / 2) * turns[:, ::-1]]) - radius
    placed = as_xy(sides * np.exp(1j * rng.uniform(0, 2 * np.pi, (n_lines, 1))))
    return placed + rng.uniform(0, 250 * n_lines**0.5, (n_lines, 1, 2))


def candidates(rng: np.random.Generator, n_rows: int, copies: int, n_points: int = 14) -> np.ndarray:
    """Curved lines that were each found `copies` times, a few pixels apart, in no order."""
    lines = rng.permutation(np.repeat(curved_lines(rng, -(-n_rows // copies), n_points), copies, 0))[:n_rows]
    return lines + rng.normal(0, 3, (n_rows, 1, 2)) + rng.normal(0, 14 / n_points, lines.shape)


def star(rng: np.random.Generator, n_points: int) -> np.ndarray:
    """A simple, deeply concave outline about the origin."""
    angles = (np.arange(n_points) + rng.uniform(0, 0.45, n_points)) * 2 * np.pi / n_points
    return as_xy(rng.uniform(10, 100, n_points) * np.exp(1j * (angles + rng.uniform(0, 7))))
