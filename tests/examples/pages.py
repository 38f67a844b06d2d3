"""A rendered page of two columns, for the examples that read text."""

import difflib
import importlib.util

import cv2
import numpy as np
import pytest

pytest.importorskip("onnxruntime")
if importlib.util.find_spec("rapidocr") is None:
    pytest.skip("needs the models of the rapidocr package", allow_module_level=True)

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
    found = list(filter(None, found))  # blank lines are between blocks
    assert len(found) == len(expected), found
    assert difflib.SequenceMatcher(None, "\n".join(found), "\n".join(expected)).ratio() >= 0.98, found
