"""Picture files, read and written with Pillow."""

import contextlib
import io
import os
import threading
from collections.abc import Iterator
from typing import Any

import numpy as np

from quadnms._core.settings import check_output_size

_lifting = threading.Lock()


def read_picture(path: str | os.PathLike[str]) -> np.ndarray:
    """Read a picture as uint8 RGB, turned as its EXIF orientation says. Alpha is left out."""
    from PIL import Image, ImageOps, UnidentifiedImageError

    name = os.fspath(path)
    with open(path, "rb") as file, _without_pillows_limit():
        try:
            image = Image.open(file)
            check_output_size(f"{image.width} x {image.height} pixels", image.width * image.height * 3)
            ImageOps.exif_transpose(image, in_place=True)
            return rgb_pixels(image)
        except UnidentifiedImageError:
            raise ValueError(f"{name}: not a picture that Pillow can read") from None
        except (OSError, SyntaxError, ValueError) as error:  # Pillow's decoders raise all three
            raise ValueError(f"{name}: cannot read this picture: {error}") from None


def rgb_pixels(image: Any) -> np.ndarray:
    """A PIL image of any mode as uint8 RGB."""
    if image.mode.startswith("I;16") or (image.mode == "I" and image.format in ("PNG", "PPM")):
        grey = (np.asarray(image) >> 8).astype(np.uint8)  # Pillow's own conversion clips at 255
        return np.dstack([grey] * 3)
    if image.mode == "P":  # straight to RGB, a palette with transparency warns
        image = image.convert("RGBA")
    return np.array(image.convert("RGB"))


def encode_picture(picture: np.ndarray, suffix: str) -> bytes:
    """The content of a .png, .jpg or .jpeg file of RGB pixels."""
    from PIL import Image

    content = io.BytesIO()
    if suffix.lower() == ".png":
        Image.fromarray(picture).save(content, "PNG", compress_level=1)
    elif max(picture.shape) <= 65500:
        Image.fromarray(picture).save(content, "JPEG", quality=95)
    else:
        raise ValueError(f"a JPEG cannot hold a picture of shape {picture.shape}: write a .png")
    return content.getvalue()


@contextlib.contextmanager
def _without_pillows_limit() -> Iterator[None]:
    """Pillow warns at 89 megapixels, less than a scanned A1 drawing. Our own output limit applies instead."""
    from PIL import Image

    with _lifting:
        before, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, None
        try:
            yield
        finally:
            Image.MAX_IMAGE_PIXELS = before
