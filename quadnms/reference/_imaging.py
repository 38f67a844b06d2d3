"""Letterbox and crops, in float64 NumPy."""

import math
from typing import Any

import numpy as np

from quadnms._core.call import Array, to_numpy
from quadnms._core.coercion import quads_of
from quadnms._core.images import as_images, check_pixel_dtype
from quadnms._core.inputs import as_quads
from quadnms._imaging.crops import Crops
from quadnms._transform import Transform


def letterbox(
    images: Array,
    size: int | tuple[int, int],
    *,
    bgr: bool = False,
    stride: int | None = None,
    center: bool = True,
    stretch: bool = False,
    upscale: bool = True,
    pad_value: Any = 114,
    mean: Any = None,
    std: Any = None,
    dtype: Any = None,
    out: np.ndarray | None = None,
) -> tuple[np.ndarray, Transform]:
    """The definition of `quadnms.letterbox`. It returns NumPy arrays."""
    stacks = images if isinstance(images, (list, tuple)) else [images]
    pictures = [image for stack in stacks for image in to_numpy(as_images("images", stack, batch=True))]
    sizes = [image.shape[:2] for image in pictures]
    transform = Transform.for_letterbox(
        sizes, size, stride=stride, center=center, stretch=stretch, upscale=upscale
    )
    batch = np.full((len(pictures), *transform.input_size, 3), np.nan)
    for i, image in enumerate(pictures):
        (height, width), (top, left) = transform.resized_sizes[i], transform.padding[i]
        y = (np.arange(height)[:, None] + 0.5) * image.shape[0] / height - 0.5
        x = (np.arange(width)[None, :] + 0.5) * image.shape[1] / width - 0.5
        batch[i, top : top + height, left : left + width] = _sample(image, x, y)
    result = _normalise(batch, bgr, pad_value, mean, std)
    if out is None:
        return result.astype(check_pixel_dtype(dtype or "float32")), transform
    out[...] = result
    return out, transform


def crop_quads(
    image: Array,
    quads: Array,
    *,
    height: int = 48,
    min_width: int = 1,
    max_width: int | None = None,
    squeeze: bool = False,
    turn_ratio: float | None = None,
    bgr: bool = False,
    pad_value: Any = None,
    mean: Any = None,
    std: Any = None,
    dtype: Any = "float32",
    on_invalid: str = "raise",
) -> Crops:
    """The definition of `quadnms.crop_quads`. It returns NumPy arrays."""
    import shapely

    image = to_numpy(as_images("image", image, batch=False))[0]
    quads = to_numpy(as_quads("quads", quads_of(quads))).astype(np.float64)
    crops, widths, turned = {}, np.zeros(len(quads), np.int64), np.zeros(len(quads), bool)
    for row, quad in enumerate(quads):
        if not np.isfinite(quad).all():
            if on_invalid == "drop":
                continue
            raise ValueError(f"quads must be finite, got {quad.tolist()} in row {row}")
        for order in ([0, 2, 1, 3], [0, 1, 3, 2]):  # untangle: do the diagonals of this order cross?
            ends = quad[order]
            if shapely.LineString(ends[::2]).crosses(shapely.LineString(ends[1::2])):
                quad = ends
                break
        area = (_cross(quad[2] - quad[0], quad[3] - quad[1])) / 2
        quad = quad if area > 0 else quad[[0, 3, 2, 1]]
        edges = np.linalg.norm(np.roll(quad, -1, 0) - quad, axis=1)
        across, down = edges[::2].max(), edges[1::2].max()
        if abs(area) <= 0.5 * edges.max():
            continue
        turned[row] = turn_ratio is not None and down >= turn_ratio * across
        width = max(1, math.floor((height * down / across if turned[row] else height * across / down) + 0.5))
        if max_width is not None and width > max_width and not squeeze:
            raise ValueError(f"quads row {row} gives a crop wider than max_width, {max_width:,}")
        widths[row] = width = min(width, max_width or width)
        if turned[row]:
            crops[row] = np.rot90(_rectify(image, quad, width, height))
        else:
            crops[row] = _rectify(image, quad, height, width)
    batch = np.full((len(quads), height, widths.max(initial=min_width), 3), np.nan)
    for row, crop in crops.items():
        batch[row, :, : widths[row]] = crop
    return Crops(
        _normalise(batch, bgr, pad_value, mean, std).astype(check_pixel_dtype(dtype)), widths, turned
    )


def _cross(a: np.ndarray, b: np.ndarray) -> Any:
    return a[..., 0] * b[..., 1] - a[..., 1] * b[..., 0]


def _rectify(image: np.ndarray, quad: np.ndarray, height: int, width: int) -> np.ndarray:
    """Sample a clockwise quad on a grid of height × width."""
    v, u = np.arange(height)[:, None, None] / height, np.arange(width)[None, :, None] / width
    a, b, c, d = quad
    bends = _cross(quad - np.roll(quad, 1, 0), np.roll(quad, -1, 0) - quad)
    if bends.min() > 1e-3 * bends.max():  # convex: the homography that takes the unit square to the quad
        g, h = np.linalg.solve(np.stack([b - c, d - c], 1), a - b + c - d)
        points = a + ((1 + g) * (b - a) * u + (1 + h) * (d - a) * v) / (1 + g * u + h * v)
    else:
        points = (a * (1 - u) + b * u) * (1 - v) + (d * (1 - u) + c * u) * v
    return _sample(image, points[..., 0], points[..., 1])


def _sample(image: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Bilinear samples of an (H, W, C) image, its border repeated outwards."""
    last_y, last_x = image.shape[0] - 1, image.shape[1] - 1
    x, y = x.clip(0, last_x), y.clip(0, last_y)
    left, top = x.astype(np.int64), y.astype(np.int64)
    right, bottom = np.minimum(left + 1, last_x), np.minimum(top + 1, last_y)
    across, down = (x - left)[..., None], (y - top)[..., None]
    upper = image[top, left] * (1 - across) + image[top, right] * across
    lower = image[bottom, left] * (1 - across) + image[bottom, right] * across
    return upper * (1 - down) + lower * down


def _normalise(batch: np.ndarray, bgr: bool, pad_value: Any, mean: Any, std: Any) -> np.ndarray:
    """Turn (N, H, W, 3) pixels, NaN where there is padding, into (N, 3, H, W) results."""
    batch = batch[..., ::-1] if bgr else batch
    if pad_value is not None:
        batch = np.where(np.isnan(batch), np.ravel(pad_value), batch)
    batch = (batch / 255 - np.ravel(0 if mean is None else mean)) / np.ravel(1 if std is None else std)
    return np.ascontiguousarray(np.nan_to_num(batch).transpose(0, 3, 1, 2))
