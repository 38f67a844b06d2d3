"""NumPy's .npy and .npz files. Nothing is unpickled, and a header is checked before its array is read."""

import contextlib
import math
import os
import zipfile
from collections.abc import Iterator
from typing import IO

import numpy as np
from numpy.lib import format as npy

from quadnms._core.settings import check_output_size
from quadnms.io._page import FilePath, FormatError, brief

NPY_MAGIC = b"\x93NUMPY"
NPZ_MAGIC = (b"PK\x03\x04", b"PK\x05\x06")
#: The arrays that each detector's file needs, and those that it may add.
_MAPS = {("score", "geometry"): (), ("prob",): ("image_hw",), ("region", "affinity"): ()}


def read_maps(path: FilePath) -> dict[str, np.ndarray]:
    """Read a detector's raw output from an .npz file.

    Returns
    -------
    dict
        `score` and `geometry`, for `postprocess_east`; `region` and `affinity`, for `postprocess_craft`; or
        `prob`, for `postprocess_db`. With `prob` comes `image_hw`, the source image's height and width, if
        the file has it. Other arrays are left unread.

    Raises
    ------
    FormatError
        If the file is damaged, has no set of maps or several, holds pickled objects in their place, or
        declares an array past `get_output_limit()`, counted at 8 bytes a value.
    """
    with open(path, "rb") as file, reading(path), zipfile.ZipFile(file) as archive:
        names = array_names(archive)
        found = _sets_of_maps(names)
        if len(found) != 1:
            raise ValueError(
                "expected either 'score' and 'geometry', or 'prob', or 'region' and 'affinity', "
                f"got {brief(names)}"
            )
        return {name: read_member(archive, name) for name in (*found[0], *_MAPS[found[0]]) if name in names}


def _sets_of_maps(names: list[str]) -> list[tuple[str, ...]]:
    return [needed for needed in _MAPS if set(needed) <= set(names)]


def holds_maps(path: FilePath) -> bool:
    """Tell an .npz file of maps from any file of quads."""
    if not os.path.isfile(path):  # what is read from a pipe is gone
        return False
    with open(path, "rb") as file:
        if file.read(4) not in NPZ_MAGIC:
            return False
        with reading(path), zipfile.ZipFile(file) as archive:
            names = array_names(archive)
    return "quads" not in names or bool(_sets_of_maps(names))


@contextlib.contextmanager
def reading(path: FilePath) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise FormatError(f"{os.fspath(path)}: {error}") from None
    except Exception as error:  # zipfile, its codecs and NumPy's header parser raise a dozen kinds
        raise FormatError(f"{os.fspath(path)}: not a sound .npy or .npz file: {error}") from error


def array_names(archive: zipfile.ZipFile) -> list[str]:
    return [name.removesuffix(".npy") for name in archive.namelist() if name.endswith(".npy")]


def read_member(archive: zipfile.ZipFile, name: str) -> np.ndarray:
    entry = archive.getinfo(f"{name}.npy")
    # zipfile bounds what one read may expand to for these two alone, and NumPy writes no other.
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError(f"{name!r} is compressed by another method than numpy.savez_compressed uses")
    with archive.open(entry) as file:
        return read_array(file, entry.file_size, repr(name))


def read_array(file: IO[bytes], size: int, name: str) -> np.ndarray:
    old = npy.read_magic(file) == (1, 0)
    if not old and int.from_bytes(file.read(4), "little") > 0xFFFF:  # NumPy would read it all, then refuse
        raise ValueError(f"the header of {name} is too long")
    file.seek(npy.MAGIC_LEN)
    shape, _, dtype = (npy.read_array_header_1_0 if old else npy.read_array_header_2_0)(file)
    if dtype.hasobject:
        raise ValueError(f"{name} holds pickled objects, which are never loaded: save plain numbers")
    if dtype.kind not in "fiub":
        raise ValueError(f"{name} must hold real numbers, got dtype {dtype}")
    check_output_size(f"{name}, of shape {shape},", math.prod(shape) * 8)
    declared, found = math.prod(shape) * dtype.itemsize, size - file.tell()
    if declared != found:
        raise ValueError(f"{name} declares {declared:,} bytes for shape {shape}, and has {found:,}")
    file.seek(0)
    array = npy.read_array(file, allow_pickle=False)
    return array.astype(dtype.newbyteorder("="), copy=False)
