"""ICDAR txt: eight numbers, then a score, a text or both. RCTW's has a flag before a quoted text."""

import re
from typing import Any

import numpy as np

from quadnms.io._ninth import check_texts, refuse_leading_column, score_or_text
from quadnms.io._page import IGNORED, Page, brief
from quadnms.io._rows import is_fraction, is_number, quote, split, unquote
from quadnms.io._source import Source
from quadnms.io._table import Table, require_one_line, write_corners
from quadnms.io._target import Target

#: ICDAR's multilingual sets put the script before the text, and RCTW a flag. A spreadsheet may pad it.
_MARKED_IGNORED = re.compile(r'[A-Za-z]+,###|[01],("###"|###)|###,+')
_RCTW = re.compile(r'([01]) *, *(".*")', re.DOTALL)


def recognise(source: Source) -> bool:
    """It has no mark of its own, so it takes what no other format did."""
    return True


def read_rows(table: Table) -> Page:
    corners, tails = table.corners(), table.tails(8)
    if not _read_rctw(table, tails):
        refuse_leading_column(table, table.split(tails))
    return read_labels(table, corners, tails)


def read_labels(table: Table, corners: list[list[str]], tails: list[str]) -> Page:
    """A page from each row's corners, and what follows them."""
    if not any(tails):
        return table.page(corners)
    if rctw := _read_rctw(table, tails):
        return table.page(corners, **rctw)
    parts, scores, texts = table.split(tails), None, tails
    if score_or_text(table, parts) == "score":
        _check_scores(table, parts)
        scores, texts = (
            [cells[0] for cells in parts],
            [split(tail, table.separator).rest(1) for tail in tails],
        )
    elif _ends_in_scores(table, parts):
        scores = [cells[-1] for cells in parts]
        texts = [tail.removesuffix(score).rstrip(" ") for tail, score in zip(tails, scores, strict=True)]
        texts = [text.removesuffix(table.separator).strip() for text in texts]
    ignore = None if scores else [bool(_MARKED_IGNORED.fullmatch(tail)) for tail in tails]
    page = table.page(corners, scores, texts=map(unquote, texts) if any(texts) else None, ignore=ignore)
    check_texts(table, texts, after_score=bool(scores))
    return page


def _read_rctw(table: Table, tails: list[str]) -> dict[str, Any] | None:
    matches = list(filter(None, map(_RCTW.fullmatch, tails)))
    if table.source.ninth or table.separator != "," or len(matches) < len(tails):
        return None
    difficult = [match[1] == "1" for match in matches]
    # RCTW does not double the quotes within a text.
    texts = [match[2][1:-1] if unquote(match[2]) == match[2] else unquote(match[2]) for match in matches]
    # Flags that are all 1 may as well be scores.
    return None if all(difficult) and IGNORED not in texts else {"texts": texts, "ignore": difficult}


def _check_scores(table: Table, parts: list[list[str]]) -> None:
    stated = table.source.ninth or table.source.format == "icdar"
    if not stated and all(len(cells) > 1 and is_number(cells[1]) for cells in parts):
        raise table.error(
            table.rows[0],
            "every line has ten numbers or more: name the columns with columns= (--columns), or pass "
            "format=polygons (--input-format) if they are all corners",
        )
    for row, cells in zip(table.rows, parts, strict=True):
        if not is_number(unquote(cells[0]).strip()):
            raise table.error(
                row,
                f"expected a finite number, got {brief(cells[0])}. If the ninth field is a transcription "
                "and not a score, say so with ninth= (--ninth)",
            )


def _ends_in_scores(table: Table, parts: list[list[str]]) -> bool:
    """Tell a text and then a score on every line, as in `plane 0.93`."""
    last = [cells[-1] for cells in parts]
    return (
        not table.source.ninth
        and not table.source.file_name.startswith("gt_")
        and all(len(cells) > 1 for cells in parts)
        and all(cell in ("0", "1") or is_fraction(cell) for cell in last)
        and any(map(is_fraction, last))
    )


def dump(pages: list[Page], target: Target) -> str:
    (page,) = pages
    columns = [write_corners(page, ",")]
    if page.scores is not None:
        # Only a score is ever written with an exponent, so that form settles what would be in doubt.
        plain = ((page.scores >= 0) & (page.scores <= 1)).all()
        plain &= not target.file_name.lower().startswith("gt_")
        plain &= page.polygons is not None or bool((abs(page.quads.reshape(-1, 8)[:, 1:]) > 2).any())
        spell = np.format_float_positional if plain else np.format_float_scientific
        columns.append([spell(score, trim="0") for score in page.scores])
    if (texts := target.marked_texts(page)) is not None:
        require_one_line(texts, "icdar")
        # After polygons, a text may look like CTW1500's mark or like more points.
        in_doubt = all(text.startswith("####") for text in texts) or any("," in text for text in texts)
        always = len(columns) > 1 or (page.polygons is not None and in_doubt)
        columns.append([quote(text) if always or _needs_quotes(text) else text for text in texts])
    return "".join(",".join(fields) + "\n" for fields in zip(*columns, strict=True))


def _needs_quotes(text: str) -> bool:
    first, last = text.partition(",")[0].strip(), text.rpartition(",")[2].strip()
    if not first or not last or text != text.strip() or text[0] == '"':
        return True
    return any(is_number(cell.strip()) for cell in text.split(",")) or bool(_MARKED_IGNORED.fullmatch(text))
