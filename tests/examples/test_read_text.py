"""examples/read_text.py, with the real networks, on a page rendered here."""

import cv2
import numpy as np
import pytest

pytest.importorskip("onnxruntime")

import quadnms
from examples.read_text import Reader, main
from tests.examples.pages import LEFT, RIGHT, assert_reads, render
from tools import curved
from tools.samples import DATA


@pytest.fixture(scope="module")
def reader():
    return Reader(n_threads=1)


def test_prints_a_skewed_page_line_by_line(tmp_path, capsys):
    cv2.imwrite(str(tmp_path / "page.png"), render(12))
    main([str(tmp_path / "page.png"), "--no-columns"])
    assert_reads(capsys.readouterr().out.splitlines(), [f"{a} {b}" for a, b in zip(LEFT, RIGHT, strict=True)])


def test_reads_columns(reader):
    assert_reads(reader(render(-6)).texts, LEFT + RIGHT)


@pytest.mark.parametrize("quarters", [1, 2, 3])
def test_reads_a_turned_page(reader, quarters):
    page = np.rot90(render(3), quarters)
    assert_reads(reader(page).texts, LEFT + RIGHT)


def test_a_blank_page(reader):
    blank = np.full((40, 40, 3), 255, np.uint8)
    assert len(reader(blank)) == len(reader.read_curved(blank)) == 0


def test_says_what_is_missing(tmp_path):
    with pytest.raises(SystemExit, match="cannot read"):
        main([str(tmp_path / "page.png")])
    cv2.imwrite(str(tmp_path / "page.png"), render())
    with pytest.raises(SystemExit, match=r"expected one \*det\*"):
        main([str(tmp_path / "page.png"), "--models", str(tmp_path)])


@pytest.mark.parametrize("turns", [0, 2])
def test_reads_waves_either_way_up(reader, turns):
    found = reader.read_curved(np.rot90(curved.picture("waves"), turns))
    assert_reads(found.texts, [line["text"] for line in curved.lines("waves")])


def test_prints_a_seal(capsys):
    main([str(DATA / "curved/seal_en.jpg"), "--curved"])
    assert_reads(capsys.readouterr().out.splitlines(), ["EXAMPLE TRADING COMPANY", "APPROVED", "No 20481"])


def test_few_curved_characters_are_wrong(reader):
    counts = []
    for name in curved.PICTURES:
        page, image = curved.stored(name), curved.picture(name)
        polygons = quadnms.postprocess_db_polygons(page["prob"], image_size=page["image_hw"])
        texts = [text for text, _ in reader.recognise_either_way(image, polygons)[0]]
        counts.append(curved.count_errors(name, polygons.outlines(), texts))
    n_wrong, n_characters = np.transpose(counts)
    assert n_wrong.sum() <= 0.02 * n_characters.sum() and (n_wrong <= 0.05 * n_characters).all()
