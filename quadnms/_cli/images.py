"""The pictures of `--images`: which one a page is of, and its size."""

import argparse
import functools
import os
import re
from pathlib import Path, PurePosixPath

from quadnms._cli.messages import warn
from quadnms._cli.paths import Input
from quadnms._imaging.pictures import _without_pillows_limit
from quadnms._page.page import Page

_PICTURES = "jpe?g|png|bmp|gif|tiff?|webp|jp2"
#: A name may have dots of its own, so only these are taken off.
_SUFFIX = re.compile(rf"(\.(txt|json|csv|tsv|np[yz]|xml|hocr|alto|{_PICTURES}))+$", re.IGNORECASE)
PREFIX = re.compile("^(poly_gt|gt|res)_")
_ORIENTATION, _SIDEWAYS = 0x112, (5, 6, 7, 8)


def bare_name(name: str) -> PurePosixPath:
    """A page's name without its suffix, and without any part that leads out of a folder."""
    parts = re.split(r"[/\\]", _SUFFIX.sub("", name))
    return PurePosixPath(*(part for part in parts if part != ".." and not part.endswith(":")))


def find_picture(folder: Path, name: str) -> Path | None:
    """The picture named like a page or a label file. Of several, that whose folders are named likest."""
    wanted, pictures = bare_name(name), _pictures(folder, os.getcwd())
    found = pictures.get(wanted.name) or pictures.get(PREFIX.sub("", wanted.name), [])

    def likeness(path: Path) -> tuple[int, bool]:
        pairs = zip(reversed(path.parent.parts), reversed(wanted.parent.parts), strict=False)
        return sum(own == other for own, other in pairs), name.endswith(path.name)

    ranked = sorted(found, key=likeness, reverse=True)
    if len(ranked) > 1 and likeness(ranked[0]) == likeness(ranked[1]):
        raise ValueError(f"{name}: its picture may be {ranked[0]} or {ranked[1]}: give --images only one")
    return ranked[0] if ranked else None


@functools.lru_cache(maxsize=1)
def _pictures(root: Path, _working_folder: str) -> dict[str, list[Path]]:
    pictures: dict[str, list[Path]] = {}
    for folder, _, names in os.walk(root):
        for name in sorted(names):
            if re.fullmatch(rf"[^.].*\.({_PICTURES})", name, re.IGNORECASE):
                pictures.setdefault(bare_name(name).name, []).append(Path(folder, name))
    return pictures


def picture_size(path: Path) -> tuple[int, int]:
    """The height and width as it is shown, turned as its EXIF orientation says. No pixel is decoded."""
    from PIL import Image

    with _without_pillows_limit(), Image.open(path) as image:
        sideways = "exif" in image.info and image.getexif().get(_ORIENTATION) in _SIDEWAYS
        return (image.width, image.height) if sideways else (image.height, image.width)


def name_page(
    page: Page, item: Input, options: argparse.Namespace, *, named: bool, picture: Path | None = None
) -> Path | None:
    """Return a page's picture, if it is given or `--images` has one. Unless `named`, it names the page."""
    name = picture.name if picture else item.name.as_posix()
    if options.images and not picture:
        picture = find_picture(options.images, page.name if named else str(item.path))
        name = picture.relative_to(options.images).as_posix() if picture else name
        if not picture and not page.image_size:
            warn(f"{item.path}: no picture in {options.images} is named like {page.name or name}")
    page.name = page.name if named else name
    return picture


def size_page(page: Page, item: Input, options: argparse.Namespace, picture: Path | None) -> None:
    """Give a page that was read from a file the size of its picture."""
    size = picture_size(picture) if picture else page.image_size
    if page.image_size in (None, size, options.image_size):
        page.image_size = size
    else:
        warn(f"{item.path}: it gives another size for {picture} than the picture has, and that is kept")


def link_picture(page: Page, picture: Path | None, format: str | None, path: Path | None) -> None:
    """labelme looks for the picture from the folder of its own file, which is to be at `path`."""
    if format == "labelme" and picture and path:
        try:
            page.name = Path(os.path.relpath(picture, path.parent)).as_posix()
        except ValueError:  # on Windows, no relative path leads to another drive
            page.name = picture.absolute().as_posix()
