"""A page as it lies in a turned or warped copy of its image."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from quadnms._core.call import Array, as_array
from quadnms._core.checks import check_integer
from quadnms._core.outlines import Outlines, as_outlines
from quadnms._page.columns import finite

if TYPE_CHECKING:
    from quadnms._page.page import Page


def turned_fields(page: "Page", quarters: int) -> dict[str, Any]:
    """The fields that change when the image is turned clockwise."""
    quarters = check_integer("quarters", quarters, -(2**63)) % 4
    if page.image_size is None:
        raise ValueError("turning needs the image's size: pass Page(page, image_size=(height, width))")
    matrix, size = np.eye(3), page.image_size
    for _ in range(quarters):
        matrix, size = np.array([[0, -1, size[0]], [1, 0, 0], [0, 0, 1]]) @ matrix, (size[1], size[0])
    angle = None if page.angle is None else _wrapped(page.angle + 90 * quarters)
    return _moved_shapes(page, matrix) | {"image_size": size, "angle": angle}


def warped_fields(page: "Page", matrix: Array) -> dict[str, Any]:
    """The fields that change under an affine or perspective map, but for the image's size."""
    matrix = as_array("matrix", matrix)
    if matrix.shape not in ((2, 3), (3, 3)):
        raise ValueError(f"matrix must have shape (2, 3) or (3, 3), got {tuple(matrix.shape)}")
    matrix = np.vstack([finite("matrix", matrix), [0.0, 0.0, 1.0]])[:3]
    if not np.linalg.det(matrix):
        raise ValueError(f"matrix must be invertible, got {matrix.tolist()}")
    fields = _moved_shapes(page, matrix)

    # Under perspective the scale and the direction vary, so they are taken in the middle of the text.
    points = as_outlines("page", page).points
    x, y, w = matrix @ [*(points.mean(0) if len(points) else (0, 0)), 1]
    slopes = (matrix[:2, :2] - np.outer((x / w, y / w), matrix[2, :2])) / w
    area = np.linalg.det(slopes)
    if page.dpi is not None:
        fields["dpi"] = page.dpi * abs(area) ** 0.5
    if page.angle is not None:
        turn = np.radians(page.angle)
        dx, dy = np.sign(area) * slopes @ (np.cos(turn), np.sin(turn))  # a mirror leaves the text's top up
        fields["angle"] = _wrapped(round(np.degrees(np.arctan2(dy, dx)), 9))
    return fields


def _wrapped(angle: float) -> float:
    return angle - 360 * ((angle + 45) // 360)


def _moved_shapes(page: "Page", matrix: np.ndarray) -> dict[str, Any]:
    def move(points: np.ndarray) -> np.ndarray:
        moved = points.reshape(-1, 2) @ matrix[:, :2].T + matrix[:, 2]
        if not ((moved[:, 2] > 0).all() or (moved[:, 2] < 0).all()):
            raise ValueError("matrix takes some regions across the horizon: select the others first")
        return (moved[:, :2] / moved[:, 2:]).astype(points.dtype).reshape(points.shape)

    points, offsets = as_outlines("page", page)
    fields: dict[str, Any] = {"polygons": Outlines(move(points), offsets)}
    for name in ("blocks", "cells"):
        if (part := getattr(page, name)) is not None:
            fields[name] = replace(part, quads=move(part.quads))
    return fields
