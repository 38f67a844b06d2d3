"""A polygon on each line, as Total-Text and CTW1500 have them: x, y, x, y, and then what ICDAR txt allows.

Where the points end is told by counting: a number left over is a text or a score.
"""

import dataclasses
import re
from itertools import takewhile

import numpy as np

from quadnms.io._formats import icdar, paddle
from quadnms.io._ninth import GROUPED, NO_NUMBER, ZERO_PADDED
from quadnms.io._page import FormatError, Page, brief
from quadnms.io._rows import Row, is_fraction, is_number, split, to_float, unquote
from quadnms.io._source import Source
from quadnms.io._table import POLYGONS_TITLE, Table, read_table
from quadnms.io._target import Target

_TWELVE_CELLS = re.compile(r'(?:[0-9eE.+" -]+[,;\t]){11}')
#: CTW1500's outlines have this many numbers. Its later files put this mark before each text.
_CTW_NUMBERS, _CTW_MARK = 28, "####"


def _table(source: Source) -> Table:
    return read_table(source, n_numbers=6)


def _has_title(source: Source) -> bool:
    return any(line.strip() == POLYGONS_TITLE for _, line in source.lines[:1])


def recognise(source: Source) -> bool:
    """Six points on some line. Five may as well be a quad, a score and a class."""
    if source.columns or _has_title(source):
        return not source.columns
    if not any(_TWELVE_CELLS.match(line) for _, line in source.lines):
        return False
    table = source.parsed(_table)
    sizes = [len(_leading_numbers(row)) for row in table.rows]
    # Only commas keep a text of numbers from being read among quads.
    if table.names or (table.separator != "," and min(sizes, default=0) < 10):
        return False
    has_text = source.ninth == "text" or any(row.rest(n) for row, n in zip(table.rows, sizes, strict=True))
    return any(
        size >= 12
        and not (GROUPED.fullmatch(row.rest(8)) and (has_text or _has_leading_zero(row.cells[8:size])))
        for row, size in zip(table.rows, sizes, strict=True)
    )


def read(source: Source) -> list[Page]:
    table = source.parsed(_table)
    if not table.rows:
        return [table.empty_page()]
    if source.columns or table.names[:2] not in ([], ["x1", "y1"], ["x0", "y0"]):
        raise table.error(
            table.rows[0], "polygons come first on their lines, and take no columns= (--columns)"
        )
    numbers = list(map(_leading_numbers, table.rows))
    cells = [own[: len(own) // 2 * 2] for own in numbers]
    tails = [row.rest(len(own)) for row, own in zip(table.rows, cells, strict=True)]
    if len({len(row.cells) for row in table.rows}) == 1 and len(set(map(len, cells))) > 1:
        tails = [_without_padding(tail, table.separator) for tail in tails]
    _check_ends(table, cells, tails)
    _refuse_leading_column(table, numbers)
    if source.format != "polygons" and not _has_title(source):
        _refuse_columns(table, table.page(cells).outlines())
    if all(len(own) == _CTW_NUMBERS for own in cells) and all(tail.startswith(_CTW_MARK) for tail in tails):
        return [table.page(cells, texts=[tail.removeprefix(_CTW_MARK) for tail in tails])]
    page = icdar.read_labels(dataclasses.replace(table, names=[]), cells, tails)
    if page.scores is None and source.ninth != "text":
        for row, tail, after in zip(table.rows, tails, table.split(tails), strict=True):
            if len(after) > 1 and is_number(after[0]):
                raise table.error(
                    row,
                    f"{brief(tail)} may begin with half a point: pass ninth=text (--ninth) if it is all text",
                )
    return [page]


def read_ctw1500(source: Source) -> list[Page]:
    """CTW1500's first form: a box, and then 14 points measured from its top left."""
    table = source.parsed(_table)
    if not table.rows:
        return [table.empty_page()]
    for row in table.rows:
        if len(row.cells) != 4 + _CTW_NUMBERS:
            raise table.error(
                row, f"expected a box and 14 offsets, which are 32 numbers, got {len(row.cells)}"
            )
    points = table.numbers([row.cells for row in table.rows]).reshape(len(table.rows), -1, 2)
    return [Page(points[:, :1] + points[:, 2:])]


def _leading_numbers(row: Row) -> list[str]:
    """Quotes mark a text, unless the coordinates have them too."""
    return list(takewhile(is_number, map(unquote, row.cells) if row.line.lstrip()[:1] == '"' else row.cells))


def _without_padding(tail: str, separator: str) -> str:
    """A spreadsheet fills the shorter rows with empty cells."""
    row = split(tail, separator)
    filled = [column for column, cell in enumerate(row.cells) if unquote(cell)]
    return tail[: row.starts[filled[-1]]] + row.cells[filled[-1]] if filled else ""


def _has_leading_zero(cells: list[str]) -> bool:
    return any(map(ZERO_PADDED.match, cells))


def _check_ends(table: Table, cells: list[list[str]], tails: list[str]) -> None:
    """Let no text or score pass for a point, and no damaged point for a text."""
    whole = all("." not in cell for own in cells for cell in own[:-2])
    has_tails = any(tails)
    for row, own, after in zip(table.rows, cells, table.split(tails), strict=True):
        n_later = sum(map(is_number, after[1:]))
        if len(own) < 6 or n_later > 2 or (n_later and after[0].lower() in NO_NUMBER):
            raise table.error(row, f"expected three or more points, each as x and y, got {brief(row.line)}")
        padded = _has_leading_zero(own[-1:]) and not _has_leading_zero(own[:-2])
        if (
            padded
            or (has_tails and len(row.cells) == len(own))
            or (whole and any(map(is_fraction, own[-2:])))
        ):
            raise table.error(
                row,
                f"{brief(row.rest(len(own) - 2))} may be a last point, or a text or a score: give every "
                "line a text or none, and put a text of numbers in double quotes",
            )


def _refuse_columns(table: Table, outlines: list[np.ndarray]) -> None:
    """Refuse a file that was not said to hold polygons, if its numbers may not all be points."""
    import shapely

    n_shared = min(map(len, outlines))
    points = np.array([outline[:n_shared] for outline in outlines])
    small = np.asarray(((points >= 0) & (points <= 1)).all(0))
    with np.errstate(all="ignore"):
        has_scores = not small[:4].all() and (points[:, 4:][:, small[4:]] % 1).any()
        # Numbers that are no points make an outline cross itself, as a rule.
        simple = any(len(outline) > 4 and shapely.LinearRing(outline).is_simple for outline in outlines)
        # CTW1500's offsets span the size of the box before them, give or take a tenth.
        spans, sizes = np.ptp(points[:, 2:], axis=1), points[:, 1] - points[:, 0]
        offsets = 2 * n_shared == 4 + _CTW_NUMBERS and (abs(spans - sizes) <= 2 + abs(sizes) / 10).all()
    if has_scores or offsets or not simple:
        other = "quads with further numbers: name those with columns= (--columns), or quote them as a text"
        other = "a box and 14 offsets from its corner, which format=ctw1500 reads" if offsets else other
        raise table.error(
            table.rows[0], f"these may be polygons, which format=polygons (--input-format) reads, or {other}"
        )


def _refuse_leading_column(table: Table, numbers: list[list[str]]) -> None:
    """With a number left over on every line, the one that is no x may be the first, and not the last."""
    if table.source.ninth or _has_title(table.source) or not all(len(own) % 2 for own in numbers):
        return
    stray, spread = np.zeros(2), 0.0
    for own in numbers:
        first, *others, last = (to_float(cell) for cell in own[::2])
        stray += [max(min(others) - end, end - max(others), 0) for end in (first, last)]
        spread += max(others) - min(others)
    if stray[0] > 2 * stray[1] + spread / 2:
        raise table.error(
            table.rows[0],
            "the first column looks like a class or an index, not an x: take it out, or pass ninth= "
            "(--ninth) if the number left over is the last",
        )


def dump(pages: list[Page], target: Target) -> str:
    """Quads alone are ICDAR txt."""
    text = icdar.dump(pages, target)
    if pages[0].polygons is None:
        return text
    source = Source(target.file_name, text.encode())
    try:
        plain = recognise(source) and not paddle.recognise(source) and bool(read(source))
    except FormatError:
        plain = False
    return text if plain else f"{POLYGONS_TITLE}\n{text}"
