"""examples/read_text.py, with the real networks, on a page rendered here."""

import difflib
import importlib.util

import cv2
import numpy as np
import pytest

pytest.importorskip("onnxruntime")
if importlib.util.find_spec("rapidocr") is None:
    pytest.skip("needs the models of the rapidocr package", allow_module_level=True)

import quadnms
from examples.read_text import Reader, main
from tools import curved
from tools.samples import DATA

LEFT = ["The river rose at night", "and covered the low road.", "Nobody crossed for a week."]
RIGHT = ["Boats came on Monday", "with bread and 40 blankets.", "The school opened in May."]


def render(degrees=0):
    page = np.full((736, 960, 3), 255, np.uint8)
    for x, lines in [(60, LEFT), (520, RIGHT)]:
        for row, line in enumerate(lines):
            cv2.putText(
                page, line, (x, 320 + 48 * row), cv2.FONT_HERSHEY_SIMPLEX, 0.85, (0, 0, 0), 2, cv2.LINE_AA
            )
    matrix = cv2.getRotationMatrix2D((480, 368), degrees, 1)
    return cv2.warpAffine(page, matrix, (960, 736), borderValue=(255, 255, 255))


def assert_reads(found, expected):
    assert len(found) == len(expected), found
    assert difflib.SequenceMatcher(None, "\n".join(found), "\n".join(expected)).ratio() >= 0.98, found


@pytest.fixture(scope="module")
def reader():
    return Reader(n_threads=1)


def test_prints_a_skewed_page_line_by_line(tmp_path, capsys):
    cv2.imwrite(str(tmp_path / "page.png"), render(12))
    main([str(tmp_path / "page.png")])
    assert_reads(capsys.readouterr().out.splitlines(), [f"{a} {b}" for a, b in zip(LEFT, RIGHT, strict=True)])


def test_reads_columns(reader):
    assert_reads([found.text for found in reader(render(-6), columns=True)], LEFT + RIGHT)


@pytest.mark.parametrize("quarters", [1, 2, 3])
def test_reads_a_turned_page(reader, quarters):
    page = np.rot90(render(3), quarters)
    assert_reads([found.text for found in reader(page, columns=True)], LEFT + RIGHT)


def test_a_blank_page(reader):
    blank = np.full((40, 40, 3), 255, np.uint8)
    assert reader(blank) == reader.read_curved(blank) == []


def test_says_what_is_missing(tmp_path):
    with pytest.raises(SystemExit, match="cannot read"):
        main([str(tmp_path / "page.png")])
    cv2.imwrite(str(tmp_path / "page.png"), render())
    with pytest.raises(SystemExit, match=r"expected one \*det\*"):
        main([str(tmp_path / "page.png"), "--models", str(tmp_path)])


@pytest.mark.parametrize("turns", [0, 2])
def test_reads_waves_either_way_up(reader, turns):
    found = reader.read_curved(np.rot90(curved.picture("waves"), turns))
    assert_reads([line.text for line in found], [line["text"] for line in curved.lines("waves")])


def test_prints_a_seal(capsys):
    main([str(DATA / "curved/seal_en.jpg"), "--curved"])
    assert_reads(capsys.readouterr().out.splitlines(), ["EXAMPLE TRADING COMPANY", "APPROVED", "No 20481"])


def test_few_curved_characters_are_wrong(reader):
    counts = []
    for name in curved.PICTURES:
        page, image = curved.stored(name), curved.picture(name)
        polygons = quadnms.postprocess_db_polygons(page["prob"], image_size=page["image_hw"])
        texts = [reader.recognise_polygon(image, polygon)[0][0] for polygon in polygons]
        counts.append(curved.count_errors(name, polygons.outlines(), texts))
    n_wrong, n_characters = np.transpose(counts)
    assert n_wrong.sum() <= 0.02 * n_characters.sum() and (n_wrong <= 0.05 * n_characters).all()
