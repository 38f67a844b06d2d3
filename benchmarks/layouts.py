"""Large inputs: real pages side by side, and the layouts that break spatial indexes."""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np

from tools.samples import PAGES, candidates, rectangles

PITCH = 2048  # wider than any stored page and its candidates


def pages_side_by_side(n_rows: int) -> tuple[np.ndarray, np.ndarray]:
    """The six pages over and over, ten to a row, cut to `n_rows` candidates."""
    pages, parts, total = [candidates(page) for page in PAGES], [], 0
    for index, (quads, scores) in enumerate(itertools.cycle(pages)):
        parts.append((quads + np.float32([index % 10, index // 10]) * PITCH, scores))
        total += len(scores)
        if total >= n_rows:
            break
    quads, scores = (np.concatenate(column)[:n_rows] for column in zip(*parts, strict=True))
    return quads, scores


def copies(quads: np.ndarray, scores: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Two rows of pages at most, `count` times below each other: more of just the same mix."""
    shifts = np.float32([0, 2 * PITCH]) * np.arange(count, dtype=np.float32)[:, None, None, None]
    return (quads + shifts).reshape(-1, 4, 2), np.tile(scores, count)


def layouts(n_rows: int) -> Iterator[tuple[str, np.ndarray, np.ndarray, dict[str, Any]]]:
    """Name, quads, scores and options. The first is the ordered pages that the others are held against."""
    rng, steps = np.random.default_rng(0), np.arange(n_rows)
    quads, scores = pages_side_by_side(n_rows)
    yield "pages, in order", quads, scores, {}
    order = rng.permutation(n_rows)
    yield "pages, shuffled", quads[order], scores[order], {}
    yield "one pile of identical quads", quads[:1].repeat(n_rows, 0), scores, {}
    for name, odd in (
        ("one quad that covers all pages", rectangles(5 * PITCH, PITCH, 11 * PITCH, 3 * PITCH)),
        ("one far outlier", rectangles(1e9, -1e9, 1000, 200)),
    ):
        yield name, np.concatenate([odd.astype(np.float32), quads[1:]]), scores, {}
    yield "10,000 groups", quads, scores, {"groups": rng.integers(0, 10_000, n_rows)}
    side, turn = 40 * n_rows**0.5, 2 * np.pi * steps / n_rows
    for name, made in (
        ("a jittered pile", rectangles(*rng.normal(0, 3, (2, n_rows)), 100, 20)),
        ("one chain", rectangles(8 * steps, 0, 30, 10)),
        (
            "separate quads around a ring",
            rectangles(*2 * n_rows * np.array([np.cos(turn), np.sin(turn)]), 8, 8),
        ),
        ("long thin diagonal lines", rectangles(3 * steps, -3 * steps, 5000, 3, np.pi / 4)),
        (
            "mixed orientations",
            rectangles(*rng.uniform(0, side, (2, n_rows)), 300, 10, rng.uniform(0, np.pi, n_rows)),
        ),
    ):
        yield name, made.astype(np.float32), scores, {}
