"""What follows a quad's eight numbers, and when that is in doubt. docs/formats.md states these rules."""

import re
from collections import defaultdict
from enum import Enum
from itertools import takewhile

import numpy as np

from quadnms.io._header import CORNERS, IMAGE_FILE
from quadnms.io._page import IGNORED, brief
from quadnms.io._rows import Row, is_fraction, is_number, to_float, unquote
from quadnms.io._table import Table

NO_NUMBER = ("", "nan", "inf", "-inf", "n/a", "#n/a", "none", "null")
GROUPED = re.compile(r"[0-9]{1,3}(?:,[0-9]{3})+(?![0-9,])")
ZERO_PADDED = re.compile(r"0[0-9]")
_AMOUNT = re.compile(rf"(?<![\w.]){GROUPED.pattern}")
_CORNERS = ",".join(CORNERS)
_REMEDY = (
    f"name the columns with columns= (--columns), such as {_CORNERS},ignore,text; or pass ninth=text "
    "(--ninth) if it is all text, or format=polygons (--input-format) if they are corners"
)


class _Numbers(Enum):
    """Where the numbers among a text's cells are."""

    COLUMNS = "at the start, as columns would be: 5,6,word"
    FAR = "at the start, but too far from the quad to be a corner of it: 14,16,18 High Street"
    ONLY = "all that it has, in a file of words: 12,50"
    FIRST = "at the start, which means a column if every text has one: 3,word"
    LATER = "after the start: word,3,en"


def score_or_text(table: Table, parts: list[list[str]]) -> str:
    """Decide from each row's cells after the corners."""
    source = table.source
    if source.ninth:
        return source.ninth
    cells = _first_cells(table, parts)
    numbers = [cell.replace(",", ".").lower() for cell in cells if is_number(cell)]
    words = sum(not is_number(cell) and cell.lower() not in NO_NUMBER for cell in cells)
    # One word among scores is a damaged score, and must not turn the others into text.
    if not numbers or IGNORED in cells or (words and words >= sum(map(is_fraction, numbers))):
        return "text"
    if source.file_name.startswith("gt_") and not all("." in number and "e" in number for number in numbers):
        return "text"
    typical = all("e" in number or 0 <= float(number) <= 1 for number in numbers)
    if typical and any("." in number for number in numbers):
        return "score"
    if all(len(cells) == 1 for cells in parts):
        if _is_csv(table) or source.file_name.startswith("res_"):
            return "score"
        if source.file_name.startswith("poly_gt_"):  # Total-Text's truth
            return "text"
        if source.default_ninth:
            return source.default_ninth
    paired = len(parts[0]) > 1 and is_number(parts[0][1])
    fifth = ". If it starts a fifth point, pass format=polygons (--input-format)" if paired else ""
    raise table.error(
        table.rows[0],
        f"the ninth field, {brief(cells[0])}, may be a score or a transcription: say which with ninth= "
        f"(--ninth), or name the columns with columns= (--columns){fifth}",
    )


def refuse_leading_column(table: Table, parts: list[list[str]]) -> None:
    """Refuse rows whose corners seem to start at the second number: they would be read one place off."""
    ninths = _first_cells(table, parts)
    if table.source.ninth or not all(map(is_number, ninths)):
        return
    corners = table.corners()
    values = np.column_stack([table.numbers(corners), [*map(to_float, ninths)]])
    # What we write must open whatever its quads are like. If it is all fractions, it may be YOLO's as well.
    as_written = table.separator == "," and all(map(_is_as_written, corners, ninths))
    if as_written and np.abs(values[:, 1:]).max() > 2:
        return
    # Opposite corners of a text's quad have about the same sum. One place off they are far from it, unless
    # the number left out is near the one taken in, and then a side has next to no length.
    with np.errstate(all="ignore"):
        (skew, side), (other_skew, other_side) = _measure(values[:, :8]), _measure(values[:, 1:])
        skewed = skew > (20 if as_written else 2) * other_skew + 1e-3 * np.abs(values).max()
        collapsed = 4 * side < other_side and other_skew < skew + other_side / 4
    if (skewed and not (4 * other_side < side and skew < side / 2)) or (collapsed and not as_written):
        table.numbers([[*own, ninth] for own, ninth in zip(corners, ninths, strict=True)])  # a plainer cause
        message = (
            "the first column looks like a class, an index or a score, not x1: name the columns with "
            f"columns= (--columns), such as _,{_CORNERS}, or pass ninth= (--ninth) if it is x1. YOLO's "
            "fractions need the image's size: image_size= (--image-size or --images)"
        )
        quoted = all(cell.startswith('"') for cells in parts for cell in cells[1:])
        scored = "e" in ninths[0] or not table.source.file_name.startswith("gt_")
        if not (as_written and quoted and scored and _may_be_ours(table)):
            raise table.error(table.rows[0], message)
        table.warn(table.rows[0], f"{message}. It is read as x1")


def _measure(quads: np.ndarray) -> tuple[float, float]:
    """How far the quads are from parallelograms, and their shortest sides, both summed."""
    corners = quads.reshape(-1, 4, 2)
    sides = np.roll(corners, -1, axis=1) - corners
    return abs(sides[:, 0] + sides[:, 2]).sum(), np.linalg.norm(sides, axis=2).min(1).sum()


def _is_as_written(corners: list[str], score: str) -> bool:
    """numpy.savetxt gives every number an exponent, and pads it with zeros. We give the score one."""
    padded = "e" in corners[0] and corners[0] != repr(to_float(unquote(corners[0])))
    return not padded and (is_fraction(score) or "e" in score)


def _may_be_ours(table: Table) -> bool:
    """Our own ICDAR txt must open with no option, so a doubt about a file of its form is only a warning."""
    return table.separator == "," and not table.titles and not table.source.file_name.endswith(".csv")


def refuse_polygons(table: Table, tails: list[str], parts: list[list[str]]) -> None:
    # A telephone number in a file of words is not a polygon, which would have company.
    if table.separator == "," or all(is_number(cells[0]) for cells in parts):
        for row, tail, cells in zip(table.rows, tails, parts, strict=True):
            if len(cells) >= 4 and all(map(is_number, cells[:4])) and not GROUPED.fullmatch(tail):
                raise table.error(
                    row,
                    f"expected four corners, got more numbers after them: {brief(tail)}. Pass format="
                    "polygons (--input-format) if they are corners. If they are a transcription, put it in "
                    "double quotes, or name the columns with columns= (--columns)",
                )


def check_texts(table: Table, texts: list[str]) -> None:
    """Let no further column slide into an unquoted text: more corners, a score or a flag."""
    if table.source.ninth == "text" or table.source.columns:
        return
    rows = [(row, text) for row, text in zip(table.rows, texts, strict=True) if text]
    parts = table.split([text for _, text in rows])
    _check_image_names(table, rows, parts)
    has_words = any(cell and not is_number(cell) for cells in parts for cell in cells)
    n_texts = sum(text != IGNORED for _, text in rows)
    found: dict[_Numbers | None, list[tuple[Row, str]]] = defaultdict(list)
    for (row, text), cells in zip(rows, parts, strict=True):
        found[_numbers_in(table, row, text, cells, has_words=has_words)].append((row, text))
    n_leading = sum(len(cells) > 1 and is_number(cells[0]) for cells in parts)
    common = found[_Numbers.FAR] if 2 * len(found[_Numbers.FAR]) >= n_texts else None
    if refused := found[_Numbers.COLUMNS] or common or (n_leading == n_texts and found[_Numbers.FIRST]):
        row, text = refused[0]
        raise table.error(row, f"{brief(text)} may begin with more corners, a score or a flag: {_REMEDY}")
    # These are texts as a rule, such as the price 12,50; and 0.1.0 wrote "Gate,1" without quotes.
    noted = found[_Numbers.ONLY] + found[_Numbers.FAR]
    others = found[_Numbers.FIRST] + found[_Numbers.LATER]
    if table.separator != " " or 1 < n_texts == len(others):
        noted += others
    else:  # spaces part words too, as in "Route 66", so only a score stands out
        noted += [(row, text) for row, text in others if any(map(is_fraction, text.split()))]
    if noted:
        row, text = noted[0]
        table.warn(row, f"{brief(text)} is read as a text, numbers and all: {_REMEDY}")


def _check_image_names(table: Table, rows: list[tuple[Row, str]], parts: list[list[str]]) -> None:
    """Names of several images at one end of every text may be a column, which would pool their quads."""
    for end in (0, -1):
        names = [cells[end] for cells in parts]
        if len(set(names)) > 1 and all(map(IMAGE_FILE.fullmatch, names)) and not table.names:
            message = (
                f"{brief(names[0])} may be a text, or name the image: pass ninth=text (--ninth), or name the "
                f"columns with columns= (--columns), such as {_CORNERS},image"
            )
            row, text = rows[0]
            # A screenshot of a folder has such texts, but each only once. After a score, we quote a text.
            if len(set(names)) < len(names) and not (_may_be_ours(table) and text == row.rest(8)):
                raise table.error(row, message)
            table.warn(row, f"{message}. It is read as a text")
            return


def _numbers_in(table: Table, row: Row, text: str, cells: list[str], *, has_words: bool) -> _Numbers | None:
    """Where a text has cells that are numbers, unless they are plainly its own."""
    if len(cells) == 1:
        return None
    spaced, gap = table.separator == " ", table.separator + " "
    n_numbers = len(list(takewhile(lambda cell: is_number(cell) and not ZERO_PADDED.match(cell), cells)))
    goes_on = n_numbers < len(cells)
    if table.separator == "," and GROUPED.match(text) and (has_words or goes_on or n_numbers % 2):
        # 1,250 among words, or where it cannot be corners
        return _Numbers.ONLY if not (goes_on or n_numbers % 2) and _may_be_column(row, cells) else None
    if (n_numbers >= 2 and not goes_on) or (not cells[0] and is_number(cells[1])):
        return _Numbers.ONLY if has_words else _Numbers.COLUMNS
    if n_numbers >= 2 and not (spaced and n_numbers % 2):
        return _Numbers.COLUMNS if _may_be_column(row, cells) else _Numbers.FAR
    if spaced:  # one line's "10 Downing Street" says nothing of columns
        if n_numbers:
            return _Numbers.FIRST if len(table.rows) > 1 or is_fraction(cells[0]) else None
        return _Numbers.LATER if any(map(is_number, cells)) else None
    if n_numbers and (is_fraction(cells[0]) or cells[1].startswith(('"', IGNORED))):
        return _Numbers.COLUMNS
    # The commas of "10, Downing Street" and "$1,250" part no columns, unless the corners' have a space too.
    if gap not in row.line[: row.starts[7]]:
        text = text.replace(gap, "_")
    cells = table.split([_AMOUNT.sub("_", text) if table.separator == "," else text])[0]
    if n_numbers and len(cells) > 1 and is_number(cells[0]):
        return _Numbers.FIRST
    return _Numbers.LATER if any(map(is_number, cells[1:])) else None


def _may_be_column(row: Row, cells: list[str]) -> bool:
    """Tell two numbers that may be a score, or a point no further from the quad than the quad's own size."""
    numbers = [*map(unquote, row.cells[:8]), *cells[:2]]
    if not all(map(is_number, numbers)) or any(map(is_fraction, cells[:2])) or cells[-1] == IGNORED:
        return True
    points = np.array([*map(to_float, numbers)]).reshape(5, 2)
    low, high = points[:4].min(0), points[:4].max(0)
    with np.errstate(all="ignore"):
        return bool(((2 * low - high <= points[4]) & (points[4] <= 2 * high - low)).all())


def _is_csv(table: Table) -> bool:
    source = table.source
    named = source.format == "csv" if source.format else source.file_name.endswith(".csv")
    return named and not table.names


def _first_cells(table: Table, parts: list[list[str]]) -> list[str]:
    """Quotes mark a text, except in CSV and where the coordinates have them too."""
    if _is_csv(table) or table.rows[0].cells[0].startswith('"'):
        return [unquote(cells[0]) for cells in parts]
    return [cells[0] for cells in parts]
