"""What Tesseract 5.3 saved of two pages that we drew: `tesseract scan.tif scan hocr tsv alto txt`."""

import csv
from pathlib import Path

import numpy as np
import pytest

from quadnms import io
from quadnms._cli import main

FOLDER = Path(__file__).parent / "tesseract"
TSV = (FOLDER / "scan.tsv").read_text("utf-8")
TEXTS = [text.strip() for text in (FOLDER / "scan.txt").read_text("utf-8").split("\f")]


@pytest.mark.parametrize("name", ["scan.hocr", "scan.tsv", "scan.xml"])
def test_each_of_its_files_has_its_text_and_the_same_boxes(name):
    pages = io.read(FOLDER / name)
    assert [page.text for page in pages] == TEXTS
    assert [page.image_size for page in pages] == [(160, 420), (340, 120)]
    assert pages[0].boxes[1].tolist() == [93, 25, 181, 46] and pages[0].scores is None
    for page, other in zip(pages, io.loads(TSV), strict=True):
        assert page.quads.tolist() == other.quads.tolist()
        np.testing.assert_allclose(page.text_scores, other.text_scores, atol=0.01)


@pytest.mark.parametrize("name", ["scan.hocr", "scan.tsv", "scan.xml"])
def test_levels(name):
    lines, blocks = (io.read(FOLDER / name, level=level)[0] for level in ("line", "block"))
    assert lines.texts == TEXTS[0].splitlines() and lines.boxes[0].tolist() == [32, 25, 291, 52]
    assert blocks.texts == TEXTS[:1] and blocks.boxes.tolist() == [[32, 25, 311, 90]]


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + TSV.replace("\n", "\r\n"),
        TSV.encode("utf-16"),
        TSV.replace("\t\n", "\n"),
        "".join(line for line in TSV.splitlines(keepends=True) if line[0] in "l5"),
    ],
)
def test_tsv_as_people_keep_it(text):
    assert [page.text for page in io.loads(text)] == TEXTS


@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
def test_tsv_that_pandas_saved_again(quoting):
    frame = pytest.importorskip("pandas").read_csv(FOLDER / "scan.tsv", sep="\t", quoting=csv.QUOTE_NONE)
    assert [page.text for page in io.loads(frame.to_csv(sep="\t", quoting=quoting))] == TEXTS


def test_tsv_files_joined_end_to_end():
    assert [(page.text, page.name) for page in io.loads(TSV + TSV)] == [(text, "") for text in TEXTS * 2]


def test_a_damaged_row_is_named():
    with pytest.raises(io.FormatError, match="line 6: expected Tesseract's columns"):
        io.loads(TSV.replace("\t32\t26\t", "\t32\t"))


def test_loads_takes_no_path():
    with pytest.raises(TypeError, match=r"io\.read takes a path"):
        io.loads(FOLDER / "scan.tsv")


def test_the_command_puts_its_words_in_order(tmp_path):
    header, *rows = TSV.splitlines(keepends=True)
    words = [row for row in rows if row.startswith("5\t1\t")]
    (tmp_path / "scan.tsv").write_text("".join([header, *words[::-1]]), "utf-8")
    arguments = ["convert", tmp_path / "scan.tsv", "-o", tmp_path / "scan.md", "--reading-order", "words"]
    assert main(list(map(str, arguments))) == 0
    assert (tmp_path / "scan.md").read_text("utf-8") == TEXTS[0] + "\n"


@pytest.mark.parametrize("name", ["scan.hocr", "scan.alto"])
def test_the_empty_file_of_a_run_that_failed_is_refused(read, name):
    with pytest.raises(io.FormatError, match=name):
        read("", name)
