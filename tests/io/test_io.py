"""Writing and reading back, the files of earlier releases, and NumPy's formats."""

import os
import pickle
import zipfile
from pathlib import Path

import numpy as np
import pytest

import quadnms
from quadnms import io
from tools.samples import DATA

FILES = Path(__file__).parents[1] / "files"
QUADS = [
    [10, 20, 110.5, 22, 110, 50.25, 9, 48],
    [-3, 60, 80, 60, 80, 90, -3, 90],
    [200, 10, 260, 10, 260, 30, 200, 30],
    [5, 100, 50, 100, 50, 120, 5, 120],
]
SCORES = [0.9375, 1.0, 0.5, 0.25]
TEXTS = ['Café, "Zoë"', "2015", "###", "出口"]
PAGES = [io.Page(QUADS, scores=SCORES, texts=TEXTS, name="scans/page 1.jpg"), io.Page([], name="blank.jpg")]
CLASSES = ["plane", "small-vehicle", "ship", "plane"]

# Users keep the files that they wrote. Never change or remove one of these samples: add new ones.
SAMPLES = {
    "icdar_texts.txt": ("icdar", [io.Page(QUADS, texts=TEXTS)]),
    "icdar_scores.txt": ("icdar", [io.Page(QUADS, scores=SCORES)]),
    "icdar_summed_scores.txt": ("icdar", [io.Page(QUADS, scores=np.multiply(SCORES, 40))]),
    "icdar_scores_and_texts.txt": ("icdar", [io.Page(QUADS, scores=SCORES, texts=TEXTS)]),
    "dota.txt": ("dota", [io.Page(QUADS, texts=CLASSES, ignore=[0, 0, 1, 0])]),
    "Label.txt": ("paddle", PAGES),
    "version_1.json": ("json", PAGES),
}


def content(page):
    scores = [] if page.scores is None else page.scores.tolist()
    return page.quads.tolist(), scores, page.texts or [""] * len(page), page.ignore.tolist()


@pytest.mark.parametrize("name", SAMPLES)
def test_files_of_every_release_still_open(name):
    format, pages = SAMPLES[name]
    assert list(map(content, io.read(FILES / name))) == list(map(content, pages))
    assert io.dumps(pages, format=format) == (FILES / name).read_text("utf-8")
    if len(pages) > 1:
        assert [page.name for page in io.read(FILES / name)] == [page.name for page in pages]


def test_a_later_format_version_is_refused(tmp_path):
    (tmp_path / "a.json").write_text('{"format": "quadnms", "version": 2, "pages": []}')
    with pytest.raises(io.FormatError, match=r"a\.json.*version 1, got 2: upgrade"):
        io.read(tmp_path / "a.json")


PIECES = [*"\",;|\t #[]{}\\'", "0", "1", "0.5", "1e3", "nan", "a", "é", "字", "\u2028", "\x85", "\ufeff"]
PIECES += ["1,2,3,4,", "1 2 3 4 ", "1;2;3;4;", '\t[{"', "###", "gsd:"]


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
        ("a.csv", io.Page(QUADS), None, r"ends in \.txt or \.json"),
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


def test_a_page_checks_its_fields():
    with pytest.raises(ValueError, match=r"scores must be finite, got nan in row 1"):
        io.Page(QUADS[:2], scores=[1, np.nan])
    with pytest.raises(ValueError, match="texts must have 4 items"):
        io.Page(QUADS, texts=["a"])
    with pytest.raises(TypeError, match="texts must be a list"):
        io.Page(QUADS, texts="abcd")
    with pytest.raises(TypeError, match="pages must be Page, Merged or Detections, got ndarray"):
        io.dumps(np.zeros((1, 8)))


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


@pytest.mark.filterwarnings("ignore:.*(escape sequence|Python 2)")  # from NumPy's header parser
def test_damaged_files_give_only_clear_errors(tmp_path):
    rows = np.column_stack([QUADS, SCORES])
    np.save(tmp_path / "a.npy", rows)
    np.savez(tmp_path / "quads.npz", quads=rows[:, :8], scores=rows[:, 8])
    np.savez_compressed(tmp_path / "maps.npz", prob=rows)
    header = "image,x1,y1,x2,y2,x3,y3,x4,y4,score,ignore,text"
    (tmp_path / "a.csv").write_text(f"A title\n{header}\na,0,0,4,0,4,2,0,2,0.5,0,word\n", "utf-16")
    (tmp_path / "b.csv").write_text(f'{header}\na,0,0,4,0,4,2,0,2,"0,5",0,word\n'.replace(",", ";"))
    (tmp_path / "c.csv").write_text(",0,1,2,3,4,5,6,7,8\n0,0,0,4,0,4,2,0,2,0.5\n")
    seeds = {path.name: path.read_bytes() for path in sorted([*tmp_path.iterdir(), *FILES.iterdir()])}
    pieces = [piece.encode() for piece in [*PIECES, "\n", "\0", "null", "1e999", "9" * 5000, "[" * 5000]]
    rng = np.random.default_rng(0)
    refused = 0
    for name, seed in seeds.items():
        for _ in range(int(os.environ.get("QUADNMS_FUZZ_ROUNDS", 200))):
            damaged = bytearray(seed)
            for _ in range(rng.integers(1, 4)):
                start, length = rng.integers(len(seed)), rng.choice([0, 1, 1, 4, 40, 4000])
                same_size = rng.bytes(len(damaged[start : start + length]))
                damaged[start : start + length] = [b"", same_size, *pieces][
                    rng.integers(2 if rng.random() < 0.5 else len(pieces) + 2)
                ]
            (tmp_path / name).write_bytes(damaged)
            try:
                (io.read_maps if name == "maps.npz" else io.read)(tmp_path / name)
            except io.FormatError as error:
                refused += 1
                assert str(error).startswith(str(tmp_path / name))
    assert refused > 100 * len(seeds)
