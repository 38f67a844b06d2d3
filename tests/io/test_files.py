"""Writing and reading back, and the files of earlier releases."""

import os

import numpy as np
import pytest

import quadnms
from quadnms import io
from tests.io.samples import FILES, PIECES, QUADS, SAMPLES, SCORES, content


@pytest.mark.parametrize("name", SAMPLES)
def test_files_of_every_release_still_open(name):
    format, pages = SAMPLES[name]
    assert list(map(content, io.read(FILES / name))) == list(map(content, pages))
    assert io.dumps(pages, format=format) == (FILES / name).read_text("utf-8")
    if len(pages) > 1:
        assert [page.name for page in io.read(FILES / name)] == [page.name for page in pages]


@pytest.mark.parametrize("format", ["icdar", "paddle", "dota", "json"])
def test_whatever_is_written_reads_back(tmp_path, format):
    rng = np.random.default_rng(0)
    written = 0
    for _ in range(int(os.environ.get("QUADNMS_FUZZ_ROUNDS", 400))):
        n_rows = rng.integers(4)
        quads = [np.arange(8 * n_rows), rng.normal(size=8 * n_rows) * 10.0 ** rng.integers(-9, 20)]
        scores = [None, rng.random(n_rows), rng.integers(2, size=n_rows), rng.normal(size=n_rows) * 50]
        texts = ["".join(rng.choice(PIECES, rng.integers(5))) for _ in range(n_rows)]
        page = io.Page(
            quads[rng.integers(2)].reshape(-1, 8),
            scores=None if format == "dota" else scores[rng.integers(4)],
            texts=texts if format == "dota" or rng.random() < 0.7 else None,
            name="".join(rng.choice(PIECES, 2)) + ".jpg",
        )
        path = tmp_path / rng.choice(["a.txt", "gt_a.txt", "res_a.txt"])
        try:
            io.write(path, page, format=format)
        except ValueError as error:
            assert format in ("paddle", "dota") and f"the {format} format needs" in str(error)
            continue
        written += 1
        assert content(io.read_page(path)) == content(page), path.read_text("utf-8")
        assert io.read_page(path).name == (page.name if format in ("paddle", "json") else path.name)
    assert written > 100


def test_float32_is_written_short_and_exact(tmp_path):
    quads = np.random.default_rng(0).random((50, 4, 2), np.float32) * 1000
    io.write(tmp_path / "a.txt", io.Page(quads))
    assert np.array_equal(io.read_page(tmp_path / "a.txt").quads.astype(np.float32), quads)
    assert io.dumps(io.Page(np.full((1, 8), 0.1, np.float32)), format="icdar") == "0.1," * 7 + "0.1\n"
    assert io.dumps(io.Page(QUADS[:1]), format="icdar", decimals=0) == "10,20,110,22,110,50,9,48\n"


def test_detections_are_one_page_for_each_image(tmp_path):
    found = quadnms.Detections(
        np.reshape(QUADS, (4, 4, 2)), np.array(SCORES), np.array([0, 2, 2, 0]), np.zeros(4, int), 3
    )
    io.write(tmp_path / "a.json", found)
    assert [page.scores.tolist() for page in io.read(tmp_path / "a.json")] == [[0.9375, 0.25], [], [1, 0.5]]
    with pytest.raises(ValueError, match="holds one page, got 3"):
        io.write(tmp_path / "a.txt", found)
    with pytest.raises(io.FormatError, match="expected one page, got 3"):
        io.read_page(tmp_path / "a.json")
    assert [io.dumps(image, format="icdar").count("\n") for image in found.per_image()] == [2, 0, 2]
    assert io.dumps(found.per_image()) == io.dumps(found)
    assert io.dumps([found.per_image()[2]]).count('"name"') == 1
    with pytest.raises(ValueError, match="per_image"):
        io.dumps([found, found])


@pytest.mark.parametrize(
    ("name", "page", "format", "message"),
    [
        ("a.txt", io.Page(QUADS[:1], texts=["two\nlines"]), None, "line break"),
        ("a.txt", io.Page(QUADS[:1], texts=["two words"]), "dota", "one-word class"),
        ("a.txt", io.Page(QUADS), "paddle", "needs each page's name"),
        ("a.txt", io.Page(QUADS), "xml", "format must be one of"),
        ("a.csv", io.Page(QUADS), None, r"ends in one of \.txt, \.json"),
        ("a.npy", io.Page(QUADS), "icdar", "does not suit"),
    ],
)
def test_a_refused_write_leaves_the_old_file(tmp_path, name, page, format, message):
    (tmp_path / name).write_text("old")
    with pytest.raises(ValueError, match=message):
        io.write(tmp_path / name, page, format=format)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_full_disk_leaves_the_old_file(tmp_path, monkeypatch):
    def fail(descriptor):
        raise OSError(28, "No space left on device")

    (tmp_path / "a.txt").write_text("old")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(OSError, match=r"No space.*a\.txt"):
        io.write(tmp_path / "a.txt", io.Page(QUADS))
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_write_keeps_links_and_permissions(tmp_path):
    (tmp_path / "real.txt").touch(0o600)
    (tmp_path / "link.txt").symlink_to("real.txt")
    io.write(tmp_path / "link.txt", io.Page(QUADS))
    assert len(io.read_page(tmp_path / "real.txt")) == 4
    assert (tmp_path / "real.txt").stat().st_mode & 0o777 == 0o600
