"""Candidates and maps in NumPy's files."""

import os
import pickle
import zipfile

import numpy as np
import pytest

from quadnms import io
from tests.io.samples import QUADS, SCORES, content
from tools.samples import DATA


@pytest.mark.parametrize("dtype", ["<f4", ">f8", "<f2"])
@pytest.mark.parametrize("order", "CF")
def test_candidates_from_numpy(tmp_path, dtype, order):
    rows = np.array(np.column_stack([QUADS, SCORES]), dtype, order=order)
    np.save(tmp_path / "a.npy", rows)
    np.savez_compressed(tmp_path / "a.npz", quads=rows[:, :8], scores=rows[:, 8], unread=np.array([{}]))
    np.savetxt(tmp_path / "a.txt", rows)
    for path in tmp_path.iterdir():
        assert content(io.read_page(path)) == content(io.Page(QUADS, scores=SCORES))


def test_maps_are_numpys():
    for name, keys in (("east/receipt.npz", ["score", "geometry"]), ("db/receipt.npz", ["prob", "image_hw"])):
        maps = io.read_maps(DATA / name)
        assert list(maps) == keys
        with np.load(DATA / name) as expected:
            assert all(np.array_equal(maps[key], expected[key]) for key in keys)
    with pytest.raises(io.FormatError, match="expected either 'score' and 'geometry', or 'prob'"):
        io.read_maps(DATA / "nemotron_rrect.npz")


class Marks:
    """Makes a folder when it is unpickled."""

    def __init__(self, path):
        self.path = str(path)

    def __reduce__(self):
        return os.mkdir, (self.path,)


def test_nothing_is_unpickled(tmp_path):
    objects = np.array([Marks(tmp_path / "mark")])
    np.save(tmp_path / "a.npy", objects)
    np.savez(tmp_path / "a.npz", prob=objects, quads=objects)
    (tmp_path / "b.npy").write_bytes(pickle.dumps(objects))
    for path in list(tmp_path.iterdir()):
        for reader in (io.read, io.read_maps):
            with pytest.raises(io.FormatError, match=path.name):
                reader(path)
    assert not (tmp_path / "mark").exists()


@pytest.mark.parametrize(("n_rows", "message"), [(10**12, "past the limit"), (10**7, "and has 0")])
def test_a_declared_size_is_checked_before_any_allocation(tmp_path, monkeypatch, n_rows, message):
    with open(tmp_path / "a.npy", "wb") as file:
        header = {"descr": "<f4", "fortran_order": False, "shape": (n_rows, 9)}
        np.lib.format.write_array_header_1_0(file, header)
    with zipfile.ZipFile(tmp_path / "a.npz", "w") as archive:
        archive.write(tmp_path / "a.npy", "prob.npy")
    monkeypatch.delattr(np.lib.format, "read_array")
    with pytest.raises(io.FormatError, match=message):
        io.read(tmp_path / "a.npy")
    with pytest.raises(io.FormatError, match=message):
        io.read_maps(tmp_path / "a.npz")


def test_craft_maps_are_maps_even_beside_quads(tmp_path):
    np.savez(tmp_path / "a.npz", region=np.ones((2, 2)), affinity=np.zeros((2, 2)), quads=QUADS)
    assert {name: array.sum() for name, array in io.read_maps(tmp_path / "a.npz").items()} == {
        "region": 4,
        "affinity": 0,
    }
