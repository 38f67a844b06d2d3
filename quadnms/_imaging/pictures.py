"""Picture files, read and written with Pillow."""

import contextlib
import io
import os
import struct
import threading
from collections.abc import Iterator
from typing import Any

import numpy as np

from quadnms._core.settings import check_output_size

_lifting = threading.Lock()
#: Tags of TIFF, which EXIF shares.
_BITS_PER_SAMPLE, _PHOTOMETRIC, _ORIENTATION = 258, 262, 274
_WHITE_IS_ZERO = 0
#: What sets each orientation upright, by its name in `Image.Transpose`.
_TURNS = {
    2: "FLIP_LEFT_RIGHT",
    3: "ROTATE_180",
    4: "FLIP_TOP_BOTTOM",
    5: "TRANSPOSE",
    6: "ROTATE_270",
    7: "TRANSVERSE",
    8: "ROTATE_90",
}


def read_picture(path: str | os.PathLike[str]) -> np.ndarray:
    """Read a picture as uint8 RGB, turned as its EXIF orientation says. Alpha is left out."""
    from PIL import Image, UnidentifiedImageError

    name = os.fspath(path)
    with open(path, "rb") as file:
        try:
            with _without_pillows_limit() as limit:
                image = Image.open(file)
            check_output_size(f"{image.width} x {image.height} pixels", image.width * image.height * 3)
            if image.mode == "F":
                raise ValueError("its pixels are floats, of no known range")
            # The limit guards the user's other threads too, so it stays on while a usual picture decodes.
            too_large = limit is not None and image.width * image.height > limit
            with _without_pillows_limit() if too_large else contextlib.nullcontext():
                image.load()
            turn = _TURNS.get(_orientation(image))
            pixels = rgb_pixels(image)
            return np.array(Image.fromarray(pixels).transpose(Image.Transpose[turn])) if turn else pixels
        except UnidentifiedImageError:
            raise ValueError(f"{name}: not a picture that Pillow can read") from None
        except (OSError, SyntaxError, ValueError) as error:  # Pillow's decoders raise all three
            raise ValueError(f"{name}: cannot read this picture: {error}") from None


def _orientation(image: Any) -> int:
    """Of a loaded picture. A TIFF has been turned by then.

    `ImageOps.exif_transpose` fails if any other tag is faulty. It also obeys XMP, which OpenCV does not.
    """
    from PIL import Image

    exif = Image.Exif()
    with contextlib.suppress(SyntaxError, struct.error):  # the pixels are whole
        exif.load(image.info.get("exif", b""))
    return exif.get(_ORIENTATION, 1)


def rgb_pixels(image: Any) -> np.ndarray:
    """A PIL image of any mode as uint8 RGB."""
    tags = getattr(image, "tag_v2", {})
    is_16_bit = image.format in ("PNG", "PPM") or tags.get(_BITS_PER_SAMPLE) == (16,)
    if image.mode.startswith("I;16") or (image.mode == "I" and is_16_bit):
        grey = (np.asarray(image) >> 8).astype(np.uint8)  # Pillow's own conversion clips at 255
        return np.dstack([~grey if tags.get(_PHOTOMETRIC) == _WHITE_IS_ZERO else grey] * 3)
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
def _without_pillows_limit() -> Iterator[int | None]:
    """Pillow warns at 89 megapixels, less than a scanned A1 drawing. Our own output limit applies instead."""
    from PIL import Image

    with _lifting:
        before, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, None
        try:
            yield before
        finally:
            Image.MAX_IMAGE_PIXELS = before
