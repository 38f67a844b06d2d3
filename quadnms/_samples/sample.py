"""What a sample call is, and the inputs that several subjects share."""

from typing import Any, NamedTuple

import numpy as np

from quadnms._transform import Transform


class Size(NamedTuple):
    """How large a sample's input is. A sample is valid at any size, and only its shapes change with it."""

    #: The shapes, candidates or anchors of the call. Maps and images grow with it.
    n_rows: int
    #: The images of a batch, or the groups that the rows fall into.
    n_images: int = 2


class Sample(NamedTuple):
    """The arguments of one call, with NumPy for arrays.

    Between back ends, floats may differ by `tolerance` plus float32 rounding, and integers not at all.
    """

    arguments: tuple[Any, ...]
    options: dict[str, Any]
    tolerance: float = 1e-4

    def within(self, tolerance: float) -> "Sample":
        return self._replace(tolerance=tolerance)

    def with_options(self, **options: Any) -> "Sample":
        return self._replace(options=self.options | options)


def sample(*arguments: Any, **options: Any) -> Sample:
    return Sample(arguments, options)


def seeded() -> np.random.Generator:
    return np.random.default_rng(0)


def word_quads(n_rows: int) -> np.ndarray:
    """Clusters of skewed quads that touch their neighbours. Some are concave or cross themselves."""
    rng, n_words = seeded(), n_rows // 12 + 1
    angles = rng.uniform(-0.6, 0.6, n_words)
    turns = np.stack([np.cos(angles), np.sin(angles), -np.sin(angles), np.cos(angles)], 1).reshape(-1, 2, 2)
    corners = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) * rng.uniform((15, 5), (50, 12), (n_words, 1, 2))
    words = corners @ turns + rng.uniform(0, 50 * n_words**0.5, (n_words, 1, 2))
    quads = words[rng.integers(n_words, size=n_rows)] + rng.normal(0, 2, (n_rows, 4, 2))
    quads[::5] = quads[::5, ::-1]
    quads[::11, 2] = quads[::11, :2].mean(1) * 0.8 + quads[::11, 3] * 0.2
    quads[::13] = quads[::13][:, [0, 2, 1, 3]]
    return quads.astype(np.float32)


def word_boxes(n_rows: int) -> np.ndarray:
    """The boxes around `word_quads`, in whole pixels, which make exact ties."""
    quads = word_quads(n_rows)
    return np.concatenate([quads.min(1), quads.max(1)], 1).round()


def tied_scores(n_rows: int) -> np.ndarray:
    return seeded().random(n_rows, np.float32).round(2)


def image_ids(size: Size) -> np.ndarray:
    return np.arange(size.n_rows, dtype=np.int64) % size.n_images


def batch_transform(size: Size) -> Transform:
    """The letterbox of a batch of images of one size."""
    return Transform.for_letterbox([(size.n_rows + 50, size.n_rows + 200)] * size.n_images, 64)
