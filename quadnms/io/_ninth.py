"""What the ninth field of a line is, where no header says. docs/formats.md states these rules."""

import os

import numpy as np

from quadnms.io._page import IGNORED, brief
from quadnms.io._rows import Rows, is_number, unquote

_NO_NUMBER = ("", "nan", "inf", "-inf", "n/a", "#n/a", "none", "null")


def score_or_text(rows: Rows, parts: list[list[str]], format: str | None, doubt: str | None) -> str:
    """Decide from each line's fields after the corners. A lone number that could be either is `doubt`."""
    fields = [fields[0] for fields in parts]
    if format == "csv" or rows.data[0][1].lstrip().startswith('"'):  # there, quotes do not mark text
        fields = [unquote(field) for field in fields]
    numbers = [field.replace(",", ".").lower() for field in fields if is_number(field)]
    words = sum(not is_number(field) and field.lower() not in _NO_NUMBER for field in fields)
    # One word among scores is a damaged score, and must not turn the others into text.
    if not numbers or IGNORED in fields or (words and words >= sum(map(is_fraction, numbers))):
        return "text"
    if is_named(rows.path, "gt_") and not all("." in number and "e" in number for number in numbers):
        return "text"
    typical = all("e" in number or 0 <= float(number) <= 1 for number in numbers)
    if typical and any("." in number for number in numbers):
        return "score"
    if all(len(fields) == 1 for fields in parts):
        if format == "csv" or is_named(rows.path, "res_"):
            return "score"
        if doubt:
            return doubt
    raise rows.error(
        rows.data[0][0],
        f"the ninth field, {brief(fields[0])}, may be a score or a transcription: say which with ninth= "
        "(--ninth), or name the columns in a header",
    )


def ends_in_scores(rows: Rows, parts: list[list[str]]) -> bool:
    """Tell a text and then a score on every line, as in `plane 0.93`."""
    last = [fields[-1] for fields in parts]
    return (
        not is_named(rows.path, "gt_")
        and all(len(fields) > 1 for fields in parts)
        and all(field in ("0", "1") or is_fraction(field) for field in last)
        and any(map(is_fraction, last))
    )


def has_leading_column(rows: Rows, corners: list[list[str]], tails: list[str]) -> bool:
    """Tell nine numbers whose corners come last, which would otherwise be read one place off."""
    if not all(map(is_number, tails)):
        return False
    ninths = np.array([float(tail.replace(",", ".")) for tail in tails])
    if rows.separator == "," and (ninths.max() <= 1 or "e" in tails[0]):  # as we write any quads' scores
        return False
    table = np.column_stack([rows.numbers(corners), ninths])
    # Opposite corners of a text's quad have about the same sum. One place off, they are far from it.
    with np.errstate(all="ignore"):
        first, last = (
            np.abs(quads[:, 0:2] + quads[:, 4:6] - quads[:, 2:4] - quads[:, 6:8]).sum()
            for quads in (table[:, :8], table[:, 1:])
        )
        return bool(first > 4 * last + 1e-3 * np.abs(table).max())


def is_fraction(field: str) -> bool:
    number = field.replace(",", ".")
    return is_number(field) and "." in number and 0 <= float(number) <= 1


def is_named(path: str, prefix: str) -> bool:
    return os.path.basename(path).lower().startswith(prefix)
