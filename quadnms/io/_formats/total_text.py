"""Total-Text's own text files: `x: [[1 9 9]], y: [[1 1 5]], ornt: [u'c'], transcriptions: [u'CAFE']`."""

import re

import numpy as np

from quadnms.io._json import errors_at
from quadnms.io._page import Page, brief
from quadnms.io._source import Source

_START = re.compile(r"\s*x: *\[")
#: Some of the set's own lines are wrapped, lack a last bracket, or have nothing in a list.
_REGION = re.compile(
    r"x: *\[+([^\[\]]*)\]+, *y: *\[+([^\[\]]*)\]+, *ornt: *\[([^\]]*)\], *transcriptions: *\["
    r"""(?:u?(['"])(.*)\4)?\]?"""
)
_ESCAPE = re.compile(r"""\\(x[0-9a-f]{2}|u[0-9a-f]{4}|['"\\])""")


def recognise(source: Source) -> bool:
    first = "".join(line for _, line in source.lines[:1])
    return bool(_START.match(first)) and "\t[" not in first


def read(source: Source) -> list[Page]:
    records: list[tuple[int, list[str]]] = []
    for number, line in source.lines:
        if _START.match(line) or not records:
            records.append((number, []))
        records[-1][1].append(line.strip())
    outlines, texts, ignore = [], [], []
    for number, lines in records:
        with errors_at(f"{source.path}, line {number}"):
            match = _REGION.fullmatch(" ".join(lines))
            x, y = (match[axis].replace(",", " ").split() if match else [] for axis in (1, 2))
            if not match or not x or len(x) != len(y):
                raise ValueError(f"expected as many x as y, ornt and transcriptions, got {brief(lines[0])}")
            outlines.append(np.array([x, y], np.float64).T)
            texts.append(_ESCAPE.sub(lambda code: code[0].encode().decode("unicode_escape"), match[5] or ""))
            ignore.append(texts[-1] == "#")
            source.skip("the key 'ornt'", bool(match[3]) and not ignore[-1])
    with errors_at(source.path):
        return [Page(outlines, texts=texts, ignore=ignore)]
