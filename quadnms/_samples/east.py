"""Samples of EAST-style maps."""

from collections.abc import Iterator

import numpy as np

from quadnms._samples.sample import Sample, Size, batch_transform, sample, seeded


def decode_rbox(size: Size) -> Iterator[Sample]:
    score, geometry = east_maps(size)
    geometry[:, 4] = seeded().uniform(-0.7, 0.7, geometry[:, 4].shape)
    yield sample(score, geometry)
    yield sample(score[0], geometry[0].astype(np.float16), convention="nemotron", score_threshold=None)
    yield sample(score, np.concatenate([geometry, geometry[:, :3]], 1))
    yield sample(score[:, 0], np.moveaxis(geometry, 1, 3).copy(), layout="channels_last")


def postprocess_east(size: Size) -> Iterator[Sample]:
    score, geometry = east_maps(size)
    yield sample(score, geometry, transform=batch_transform(size))
    yield sample(score[0], geometry[0], method="greedy", max_output=size.n_rows // 24 + 1)
    yield sample(score[:, 0], np.moveaxis(geometry, 1, 3).copy(), layout="channels_last")


def east_maps(size: Size) -> tuple[np.ndarray, np.ndarray]:
    """Scores and geometry with channels first, and `n_rows` candidates in all.

    Whole, upright geometry decodes to the same bits everywhere, so the merges after it must agree exactly.
    """
    rng, grid = seeded(), (3, size.n_rows + 1)
    score = rng.random((size.n_images, 1, *grid), np.float32) * 0.75
    score.flat[rng.choice(score.size, size.n_rows, replace=False)] = rng.uniform(0.81, 1, size.n_rows)
    geometry = rng.integers(2, 12, (size.n_images, 5, *grid)).astype(np.float32)
    geometry[:, 4] = 0
    return score, geometry
