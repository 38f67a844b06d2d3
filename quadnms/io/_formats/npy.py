"""Candidates in NumPy's .npy and .npz files."""

import io
import zipfile

from quadnms._page.page import as_page
from quadnms.io._arrays import NPY_MAGIC, NPZ_MAGIC, array_names, read_array, read_member, reading
from quadnms.io._page import Page, brief
from quadnms.io._source import Source


def is_npz(source: Source) -> bool:
    return source.content.startswith(NPZ_MAGIC) or source.file_name.endswith(".npz")


def is_npy(source: Source) -> bool:
    return source.content.startswith(NPY_MAGIC) or source.file_name.endswith(".npy")


def read_npy(source: Source) -> list[Page]:
    with reading(source.path):
        array = read_array(io.BytesIO(source.content), len(source.content), "the array")
        if array.shape[1:] in ((9,), (8,), (4, 2)) or array.shape == (0,):
            return [as_page(array)]
        raise ValueError(f"expected shape (N, 9), (N, 8) or (N, 4, 2), got {array.shape}")


def read_npz(source: Source) -> list[Page]:
    with reading(source.path), zipfile.ZipFile(io.BytesIO(source.content)) as archive:
        names = array_names(archive)
        if "quads" not in names:
            raise ValueError(f"expected the arrays 'quads' and 'scores', got {brief(names)}")
        for name in sorted(set(names) - {"quads", "scores"}):
            source.skip(f"the array {brief(name)}", unit="page")
        scores = read_member(archive, "scores") if "scores" in names else None
        return [Page(read_member(archive, "quads"), scores=scores)]
