"""Where each image lies in a network's input: the one place that computes the letterbox's geometry."""

import itertools
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from quadnms._core.call import Array, Call, result_dtype
from quadnms._core.checks import check_flag
from quadnms._core.coercion import boxes_of, quads_of
from quadnms._core.images import as_list, check_pair, check_side, check_size
from quadnms._core.inputs import as_boxes, as_ids, as_quads
from quadnms._core.outlines import Outlines, as_outlines
from quadnms._polygons import with_points
from quadnms._torch import compilable
from quadnms._torch.declarations import KINDS, Kind
from quadnms._torch.shapes import one_for_each_row

Pair: TypeAlias = tuple[int, int]


@dataclass(frozen=True, slots=True)
class Transform:
    """The resizing and padding of each image of a batch, and the mapping of coordinates through them.

    `letterbox` returns one. For images that you resized yourself, use `from_sizes` or `for_letterbox`.
    It holds plain integers, pickles, and selects images as a list does: `transform[2]`, `transform[:4]`.
    A source point (x, y) lies at (x × scale_x + left, y × scale_y + top) in the network's input.

    Attributes
    ----------
    source_sizes : (height, width) of each image as it came
    resized_sizes : (height, width) of each image after resizing, without its padding
    padding : (top, left) for each image, the rows above it and the columns before it
    input_size : (height, width) of the network's input

    Examples
    --------
    >>> transform = Transform.for_letterbox((960, 1280), 640)
    >>> transform.scales, transform.padding
    (((0.5, 0.5),), ((80, 0),))
    >>> transform.boxes_to_source([[10, 90, 50, 100]]).tolist()
    [[20.0, 20.0, 100.0, 40.0]]
    """

    source_sizes: tuple[Pair, ...]
    resized_sizes: tuple[Pair, ...]
    padding: tuple[Pair, ...]
    input_size: Pair

    @classmethod
    def from_sizes(
        cls, source_sizes: Any, resized_sizes: Any, *, padding: Any = (0, 0), input_size: Any = None
    ) -> "Transform":
        """Describe images that were resized, and perhaps padded, elsewhere.

        Parameters
        ----------
        source_sizes, resized_sizes : (height, width), or a list with one for each image
        padding : (top, left), or a list with one for each image
        input_size : (height, width) with the padding. By default, the least that holds every image.
        """
        columns = {
            "source_sizes": _pairs("source_sizes", source_sizes, 1),
            "resized_sizes": _pairs("resized_sizes", resized_sizes, 1),
            "padding": _pairs("padding", padding, 0),
        }
        counts = {len(column) for column in columns.values()} - {1}
        if len(counts) > 1:
            found = ", ".join(f"{len(column)} in {name}" for name, column in columns.items())
            raise ValueError(f"expected one pair for all images or one for each, got {found}")
        count = counts.pop() if counts else 1
        sources, resized, pads = (pairs * count if len(pairs) == 1 else pairs for pairs in columns.values())
        least = _largest([(h + top, w + left) for (h, w), (top, left) in zip(resized, pads, strict=True)])
        size = least if input_size is None else check_pair("input_size", input_size)
        if size[0] < least[0] or size[1] < least[1]:
            raise ValueError(f"input_size must hold the resized images and padding, {least}, got {size}")
        return cls(sources, resized, pads, size)

    @classmethod
    def for_letterbox(
        cls,
        source_sizes: Any,
        size: int | Pair,
        *,
        stride: int | None = None,
        center: bool = True,
        stretch: bool = False,
        upscale: bool = True,
    ) -> "Transform":
        """Return the transform that `letterbox`, given these options, uses for images of `source_sizes`.

        `source_sizes` is (height, width), or a list with one for each image.
        """
        sources = _pairs("source_sizes", source_sizes, 1)
        canvas = check_size("size", size)
        stretch, upscale = check_flag("stretch", stretch), check_flag("upscale", upscale)
        resized = tuple(_resized_size(source, canvas, stretch, upscale) for source in sources)
        if stride is not None:
            stride = check_side("stride", stride)
            height, width = _largest(resized or [canvas])
            canvas = check_pair("size", (height + -height % stride, width + -width % stride))
        if check_flag("center", center):
            padding = tuple(((canvas[0] - h) // 2, (canvas[1] - w) // 2) for h, w in resized)
        else:
            padding = ((0, 0),) * len(sources)
        return cls(sources, resized, padding, canvas)

    @property
    def scales(self) -> tuple[tuple[float, float], ...]:
        """(vertical, horizontal) for each image: its resized size over its source size."""
        sizes = zip(self.resized_sizes, self.source_sizes, strict=True)
        return tuple((new[0] / old[0], new[1] / old[1]) for new, old in sizes)

    def __len__(self) -> int:
        return len(self.source_sizes)

    def __getitem__(self, images: int | slice) -> "Transform":
        if not isinstance(images, slice):
            if not -len(self) <= images < len(self):
                raise IndexError(f"image {images} is out of range for a transform of {len(self)} images")
            images = slice(images, images + 1 or None)
        return Transform(
            self.source_sizes[images], self.resized_sizes[images], self.padding[images], self.input_size
        )

    @compilable(lambda given: one_for_each_row(given.quads, 4, 2))
    def quads_to_source(
        self, quads: Array, image_ids: Array = None, *, clip: bool = False, backend: str = "auto"
    ) -> Array:
        """Map quads from the network's input to source pixels.

        Parameters
        ----------
        quads : (N, 4, 2) or (N, 8), or any result, with its `image_ids`
        image_ids : (N,) integers, each row's image
            Not needed if all images share one geometry. An id out of range is a ValueError on the CPU. The
            Triton back end never waits for the device, and gives NaN for that row.
        clip : bool
            Move each corner that is outside the image onto its edge, within [0, width] and [0, height].
        backend : "auto", "cpu" or "triton"

        Returns
        -------
        (N, 4, 2) float32, or float64 for float64 input. NaN stays NaN.
        """
        image_ids = self._own_ids(quads, image_ids)
        return self._map(
            "quads", as_quads("quads", quads_of(quads)), image_ids, to_source=True, clip=clip, backend=backend
        )

    @compilable(lambda given: one_for_each_row(given.quads, 4, 2))
    def quads_to_input(
        self, quads: Array, image_ids: Array = None, *, clip: bool = False, backend: str = "auto"
    ) -> Array:
        """Undo `quads_to_source`. `clip` keeps corners within `input_size`."""
        image_ids = self._own_ids(quads, image_ids)
        return self._map(
            "quads",
            as_quads("quads", quads_of(quads)),
            image_ids,
            to_source=False,
            clip=clip,
            backend=backend,
        )

    @compilable(lambda given: one_for_each_row(given.boxes, 4))
    def boxes_to_source(
        self, boxes: Array, image_ids: Array = None, *, clip: bool = False, backend: str = "auto"
    ) -> Array:
        """Map (N, 4) boxes, as x1, y1, x2, y2, in the way of `quads_to_source`."""
        image_ids = self._own_ids(boxes, image_ids)
        return self._map(
            "boxes", as_boxes("boxes", boxes_of(boxes)), image_ids, to_source=True, clip=clip, backend=backend
        )

    @compilable(lambda given: one_for_each_row(given.boxes, 4))
    def boxes_to_input(
        self, boxes: Array, image_ids: Array = None, *, clip: bool = False, backend: str = "auto"
    ) -> Array:
        """Undo `boxes_to_source`. `clip` keeps corners within `input_size`."""
        image_ids = self._own_ids(boxes, image_ids)
        return self._map(
            "boxes",
            as_boxes("boxes", boxes_of(boxes)),
            image_ids,
            to_source=False,
            clip=clip,
            backend=backend,
        )

    def polygons_to_source(self, polygons: Any, image_ids: Array = None, *, clip: bool = False) -> Any:
        """Map polygons in the way of `quads_to_source`, on the CPU.

        A `Polygons` gives a `Polygons`, and brings its own `image_ids` to a transform of several images.
        A list gives a list of (V, 2) arrays, and an array gives (K, V, 2).
        """
        return self._map_polygons(polygons, image_ids, to_source=True, clip=clip)

    def polygons_to_input(self, polygons: Any, image_ids: Array = None, *, clip: bool = False) -> Any:
        """Undo `polygons_to_source`. `clip` keeps points within `input_size`."""
        return self._map_polygons(polygons, image_ids, to_source=False, clip=clip)

    def _map_polygons(self, polygons: Any, image_ids: Array, *, to_source: bool, clip: bool) -> Any:
        points, offsets = as_outlines("polygons", polygons)
        image_ids = self._own_ids(polygons, image_ids)
        if image_ids is not None:
            call = Call("cpu", polygons=points, image_ids=image_ids)
            ids = call.take(as_ids("image_ids", image_ids, len(offsets) - 1), "int64")
            if len(outside := np.flatnonzero((ids < 0) | (ids >= len(self)))):
                raise self._no_such_image(ids, outside[0])
            image_ids = call.give(np.repeat(ids, np.diff(offsets)))
        mapped = self._map("polygons", points, image_ids, to_source=to_source, clip=clip, backend="cpu")
        return with_points(polygons, Outlines(mapped, offsets))

    def _own_ids(self, regions: Any, image_ids: Array) -> Array:
        return getattr(regions, "image_ids", None) if image_ids is None and len(self) > 1 else image_ids

    def _no_such_image(self, image_ids: Array, row: int) -> ValueError:
        return ValueError(f"image_ids must be within [0, {len(self) - 1}], got {image_ids[row]} in row {row}")

    def _map(
        self, name: str, shapes: Array, image_ids: Array, *, to_source: bool, clip: bool, backend: str
    ) -> Array:
        call = Call(backend, **{name: shapes, "image_ids": image_ids})
        n_rows = shapes.shape[0]
        runs = self._runs(to_source)
        if image_ids is not None:
            image_ids = call.take(as_ids("image_ids", image_ids, n_rows), "int64")
        if n_rows and not runs:
            raise ValueError(f"{name} must be empty for a transform of no images, got {n_rows} rows")
        if n_rows and image_ids is None and len(runs) > 1:
            raise ValueError(f"image_ids must be given: this transform's {len(self)} images differ in size")
        mapped, row = call.kernels("geometry.transform").map_shapes(
            call.take(shapes, result_dtype(shapes)), image_ids, runs, check_flag("clip", clip)
        )
        if row >= 0:
            raise self._no_such_image(image_ids, row)
        return call.give(mapped)

    def _runs(self, to_source: bool) -> list[tuple[int, ...]]:
        """Describe each run of neighbouring images of one geometry, in the form that `map_shapes` takes."""
        runs: list[tuple[int, ...]] = []
        end = 0
        geometries = zip(self.source_sizes, self.resized_sizes, self.padding, strict=True)
        for (source, resized, pad), images in itertools.groupby(geometries):
            end += len(list(images))
            if to_source:
                x, y = ((pad[axis], source[axis], resized[axis], 0, source[axis]) for axis in (1, 0))
            else:
                x, y = ((0, resized[axis], source[axis], pad[axis], self.input_size[axis]) for axis in (1, 0))
            runs.append((end, *x, *y))
        return runs


def check_transform(transform: Transform | None, n_images: int) -> None:
    """Require a detector's `transform` option to be None, or to cover its batch."""
    if transform is not None and len(_as_transform(transform)) != n_images:
        raise ValueError(f"transform must cover the batch's {n_images} images, got one of {len(transform)}")


def _as_transform(transform: Any) -> Transform:
    if not isinstance(transform, Transform):
        raise TypeError(f"transform must be a quadnms.Transform, got {type(transform).__name__}")
    return transform


def _to_integers(transform: Transform) -> list[int]:
    transform = _as_transform(transform)
    pairs = (transform.input_size, *transform.source_sizes, *transform.resized_sizes, *transform.padding)
    return [side for pair in pairs for side in pair]


def _from_integers(sides: list[int]) -> Transform:
    input_size, *pairs = zip(sides[::2], sides[1::2], strict=True)
    count = len(pairs) // 3
    sources, resized, padding = (tuple(pairs[part * count : (part + 1) * count]) for part in range(3))
    return Transform(sources, resized, padding, input_size)


# A torch operator takes a transform as symbolic integers, so that images of a new size need no new graph.
KINDS["self"] = KINDS["transform"] = KINDS["plan"] = Kind("SymInt[]", _to_integers, _from_integers)


def _resized_size(source: Pair, target: Pair, stretch: bool, upscale: bool) -> Pair:
    if stretch:
        return target if upscale else (min(source[0], target[0]), min(source[1], target[1]))
    scale = min(target[0] / source[0], target[1] / source[1])
    scale = scale if upscale else min(scale, 1.0)
    return max(1, round(source[0] * scale)), max(1, round(source[1] * scale))


def _largest(sizes: Any) -> Pair:
    sizes = sizes or [(1, 1)]  # torch 2.11 cannot trace max(default=...)
    return max([size[0] for size in sizes]), max([size[1] for size in sizes])


def _pairs(name: str, value: Any, low: int) -> tuple[Pair, ...]:
    value = as_list(name, value)
    if isinstance(value, (tuple, list)) and (not value or isinstance(as_list(name, value[0]), (tuple, list))):
        return tuple(check_pair(name, pair, low) for pair in value)
    return (check_pair(name, value, low),)
