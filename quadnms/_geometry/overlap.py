"""The dtypes, size and sources of a result of overlaps, for quads, boxes and polygons alike."""

from typing import Any

from quadnms._core.call import Array, Call, exact_dtype, result_dtype
from quadnms._core.outlines import is_list
from quadnms._core.settings import check_output_size
from quadnms._torch import wants_gradient


def overlap_dtype(a: Array, b: Array) -> str:
    """float64 if either set of coordinates is."""
    return "float64" if "float64" in (result_dtype(a), result_dtype(b)) else "float32"


def take_pair(call: Call, a: Array, b: Array) -> tuple[Array, Array, str]:
    """Both sets for the kernels, and the one dtype that they then have."""
    common = "float64" if "float64" in (exact_dtype(a), exact_dtype(b)) else "float32"
    return call.take(a, common), call.take(b, common), common


def check_overlap_size(n_a: int, n_b: int, aligned: bool, dtype: str) -> None:
    """Require a matrix within the output limit, or aligned sets of one length."""
    if not aligned:
        size = n_a * n_b * (8 if dtype == "float64" else 4)
        check_output_size(f"the overlap of {n_a:,} x {n_b:,} pairs", size)
    elif n_a != n_b:
        raise ValueError(f"aligned=True needs a and b of one length, got {n_a} and {n_b}")


def trained_parts(polygons: Any) -> list[Array]:
    """The tensors of a set of polygons that autograd follows."""
    parts = polygons if is_list(polygons) else [getattr(polygons, "points", polygons)]
    return [part for part in parts if wants_gradient(part)]


def with_same_gradient(shapes: Array, regions: Any) -> Array:
    """Return the quads or boxes that were made of `regions`, unless that has cut them off from autograd."""
    if shapes is not regions and not wants_gradient(shapes) and trained_parts(regions):
        raise ValueError("polygons have no gradient: pass a tensor of quads or boxes, or detach them")
    return shapes
