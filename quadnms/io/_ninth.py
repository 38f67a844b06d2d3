"""What follows a quad's eight numbers, and when that is in doubt. docs/formats.md states these rules."""

import re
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
#: A text may hide a column, or it does if every text of the file is like it.
_ALONE, _IF_ALL = 2, 1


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
    is_result = source.file_name.startswith("res_") and source.default_ninth != "text"
    named = "score" if _is_csv(table) or is_result else None
    named = named or ("text" if source.file_name.startswith("poly_gt_") else source.default_ninth)
    if named and all(len(cells) == 1 for cells in parts):
        return named
    raise table.error(
        table.rows[0],
        f"the ninth field, {brief(cells[0])}, may be a score or a transcription: say which with ninth= "
        "(--ninth), or name the columns with columns= (--columns). Further corners need format=polygons",
    )


def refuse_leading_column(table: Table, parts: list[list[str]]) -> None:
    """Refuse rows whose corners seem to start at the second number: they would be read one place off."""
    ninths = _first_cells(table, parts)
    if table.source.ninth or table.source.format == "icdar" or not all(map(is_number, ninths)):
        return
    corners = table.corners()
    values = np.column_stack([table.numbers(corners), [*map(to_float, ninths)]])
    # What we write must open whatever its quads are like. If they are fractions, its scores have exponents.
    as_written = table.separator == "," and all(map(_is_as_written, corners, ninths))
    marked = all(re.search(r"\..*e", cells[0]) or cells[-1].endswith('"') for cells in parts)
    if as_written and (np.abs(values[:, 1:]).max() > 2 or (marked and _may_be_ours(table))):
        return
    # Opposite corners of a text's quad have about the same sum. One place off they are far from it, unless
    # the number left out is near the one taken in, and then a side has next to no length.
    with np.errstate(all="ignore"):
        (skew, side), (other_skew, other_side) = _measure(values[:, :8]), _measure(values[:, 1:])
        skewed = skew > (20 if as_written else 2) * other_skew + 1e-3 * np.abs(values).max()
        collapsed = 4 * side < other_side and other_skew < skew + other_side / 4
    if (skewed and not (4 * other_side < side and skew < side / 2)) or (collapsed and not as_written):
        table.numbers([[*own, ninth] for own, ninth in zip(corners, ninths, strict=True)])  # a plainer cause
        raise table.error(
            table.rows[0],
            "the first column looks like a class, an index or a score, not x1: name the columns with "
            f"columns= (--columns), such as _,{_CORNERS}, or pass ninth= (--ninth) if it is x1. YOLO's "
            "fractions need image_size= (--image-size or --images), and further corners format=polygons",
        )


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
    """Our own ICDAR txt must open with no option, so a file of its form is read by that format's rules."""
    plain = not (table.titles or table.names or table.source.file_name.endswith(".csv"))
    return table.separator == "," and plain


def check_texts(table: Table, texts: list[str], *, after_score: bool = False) -> None:
    """Let no further column slide into an unquoted text: a corner, a score, a flag or an image's name."""
    source = table.source
    if source.ninth == "text" or source.columns:
        return
    rows = [own for own in zip(table.rows, texts, table.split(texts), strict=True) if own[1]]
    if source.format == "icdar":  # which has no column but the score
        doubts = [
            _ALONE * (len(cells) > 1 and is_fraction(cells[0]) and not after_score) for *_, cells in rows
        ]
    else:
        # We write a text that is an image's name as it is, except after a score.
        for end in (0, -1) if not table.names and (after_score or not _may_be_ours(table)) else ():
            names = [cells[end] for *_, cells in rows]
            if len(set(names)) > 1 and all(map(IMAGE_FILE.fullmatch, names)):
                raise table.error(
                    rows[0][0],
                    f"{brief(names[0])} may be a text, or name the image: pass ninth=text (--ninth), or name "
                    f"the columns with columns= (--columns), such as {_CORNERS},image",
                )
        has_words = any(cell and not is_number(cell) for *_, cells in rows for cell in cells)
        rows = [own for own in rows if own[1] != IGNORED]
        doubts = [_doubt(table, *own, has_words=has_words, several=len(rows) > 1) for own in rows]
    if _ALONE in doubts or (doubts and all(doubts)):
        row, text, _ = rows[doubts.index(max(doubts))]
        raise table.error(
            row,
            f"{brief(text)} may hold more corners, a score or a flag: name the columns with columns= "
            f"(--columns), such as {_CORNERS},ignore,text; or pass ninth=text (--ninth) if it is all text, "
            "or format=polygons (--input-format) if they are corners",
        )


def _doubt(table: Table, row: Row, text: str, cells: list[str], *, has_words: bool, several: bool) -> int:
    """Whether the numbers among a text's cells may be columns."""
    separator, is_icdar = table.separator, table.separator == "," and not table.names
    n_numbers = len(list(takewhile(lambda cell: is_number(cell) and not ZERO_PADDED.match(cell), cells)))
    goes_on = n_numbers < len(cells)
    in_truth = table.source.file_name.startswith("gt_")  # which has no scores
    if len(cells) == 1 or (
        in_truth and not n_numbers and (is_fraction(cells[-1]) or cells[-1] in ("0", "1"))
    ):
        return 0
    if separator == "," and GROUPED.match(text) and (has_words or goes_on or n_numbers % 2):
        return 0  # 1,250 among words, or where it cannot be corners
    if (n_numbers >= 2 and not goes_on) or (not cells[0] and is_number(cells[1])):
        return 0 if has_words and is_icdar and n_numbers < 4 else _ALONE  # a price, such as 12,50
    if n_numbers >= 2 and not (separator == " " and n_numbers % 2):
        return _ALONE if not is_icdar or n_numbers > 3 or _may_be_column(row, cells) else _IF_ALL
    if separator == " ":  # which parts words too, as in "Route 66", so only a score stands out
        weak = len(table.rows) > 1 and any(map(is_number, cells)) and (n_numbers or several)
        return _ALONE if any(map(is_fraction, cells)) else _IF_ALL if weak else 0
    if n_numbers and (is_fraction(cells[0]) or cells[1].startswith(('"', IGNORED))):
        return _ALONE
    # The commas of "10, Downing Street" and "$1,250" part no columns, unless the corners' have a space too.
    if separator + " " not in row.line[: row.starts[5]]:
        text = text.replace(separator + " ", "_")
    (cells,) = table.split([_AMOUNT.sub("_", text) if separator == "," else text])
    if len(cells) == 1 or not any(map(is_number, cells[not n_numbers :])):
        return 0
    # ICDAR's text runs to the end of the line, and 0.1.0 wrote "Gate,1" without quotes.
    return _ALONE if not is_icdar else _IF_ALL if n_numbers or not _may_be_ours(table) else 0


def _may_be_column(row: Row, cells: list[str]) -> bool:
    """Tell two numbers that may be a score, or a point no further from the quad than the quad's own size."""
    if any(map(is_fraction, cells[:2])) or cells[-1] == IGNORED:
        return True
    *quad, point = np.reshape([to_float(unquote(cell)) for cell in (row.cells[:8] + cells)[:10]], (5, 2))
    with np.errstate(all="ignore"):
        return bool((abs(point - np.clip(point, np.min(quad, 0), np.max(quad, 0))) <= np.ptp(quad, 0)).all())


def _is_csv(table: Table) -> bool:
    source = table.source
    named = source.format == "csv" if source.format else source.file_name.endswith(".csv")
    return named and not table.names


def _first_cells(table: Table, parts: list[list[str]]) -> list[str]:
    """Quotes mark a text, except in CSV and where the coordinates have them too."""
    if _is_csv(table) or table.rows[0].cells[0].startswith('"'):
        return [unquote(cells[0]) for cells in parts]
    return [cells[0] for cells in parts]
