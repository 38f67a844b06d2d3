"""examples/read_text.py, with the real networks, on a page rendered here."""

import difflib
import importlib.util

import cv2
import numpy as np
import pytest

pytest.importorskip("onnxruntime")
if importlib.util.find_spec("rapidocr") is None:
    pytest.skip("needs the models of the rapidocr package", allow_module_level=True)

from examples.read_text import Reader, main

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
    assert reader(np.full((40, 40, 3), 255, np.uint8)) == []


def test_says_what_is_missing(tmp_path):
    with pytest.raises(SystemExit, match="cannot read"):
        main([str(tmp_path / "page.png")])
    cv2.imwrite(str(tmp_path / "page.png"), render())
    with pytest.raises(SystemExit, match=r"expected one \*det\*"):
        main([str(tmp_path / "page.png"), "--models", str(tmp_path)])
