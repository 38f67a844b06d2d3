"""Delimited files with a header: which column is which."""

import re

import numpy as np

from quadnms.io._ninth import score_or_text
from quadnms.io._page import Page, brief
from quadnms.io._rows import Rows, split, unquote

#: The column names of each role, in lower case and without punctuation. Earlier patterns come first.
_ROLES = {
    "score": (
        "scores?",
        "conf|confidence|prob|probability",
        "(det|detection|box|bbox)(score|conf|confidence)",
    ),
    "text": (
        "texts?",
        "transcription|rectext",
        "label|class|classname|category|word",
        "cls|classid|categoryid",
    ),
    "ignore": ("ignore|difficult|difficulty",),
    "name": (
        "(image|img|file|doc|document)(name|path|file)?|path",
        "(image|img|file|doc|document|page|frame)(id|idx|index|no|num|number)?",
    ),
    "skipped": ("|id|idx|index|unnamed0|angle|area",),
}
_KNOWN = re.compile("|".join(pattern for patterns in _ROLES.values() for pattern in patterns))
_FLAGS = {"": False, "0": False, "false": False, "no": False, "1": True, "2": True, "true": True, "yes": True}


def names_corners(line: str) -> bool:
    """Tell a header with x1 ... y4, whatever its separator."""
    return any(_corner_columns(_names(re.split(gap, line))) for gap in (r"[\s,;|]", r"[\t,;|]"))


def find_header(rows: Rows) -> list[str]:
    """The column names, from the last title that has any we know. Drops a header of column numbers."""
    fields = [unquote(field) for field in split(rows.data[0][1], rows.separator)]
    least = 8 if rows.path.lower().endswith(".csv") else 9
    index = fields[0] == ""
    if len(fields) - index >= least and fields[index:] == list(map(str, range(len(fields) - index))):
        del rows.data[0]  # pandas names columns 0, 1, 2, and its index nothing
        if index:
            rows.data = [(number, line.partition(rows.separator)[2]) for number, line in rows.data]
    for number, line in reversed(rows.titles):
        names = _names(split(line.lstrip("# "), rows.separator))
        if _corner_columns(names):
            return names
        if names_corners(line):
            raise rows.error(number, "expected the header to have the same separator as the lines below it")
        prose = rows.separator == " " and len(names) != len(fields)
        if len(names) > 8 and any(name and _KNOWN.fullmatch(name) for name in names) and not prose:
            return names
    return []


def parse_columns(rows: Rows, names: list[str], ninth: str | None, doubt: str | None) -> list[Page]:
    found = {
        role: [
            column for pattern in patterns for column, name in enumerate(names) if re.fullmatch(pattern, name)
        ]
        for role, patterns in _ROLES.items()
    }
    columns = {role: found[role][0] for role in ("score", "text", "ignore") if found[role]}
    others = [column for column, name in enumerate(names) if not _KNOWN.fullmatch(name)]
    corners = _corner_columns(names) or (others if _are_corners([names[column] for column in others]) else [])
    repeated = any(names.count(names[column]) > 1 for column in (*corners, *columns.values(), *found["name"]))
    if not corners or repeated or {"x0", "x4"} <= set(names) or "x5" in names:
        raise rows.error(
            rows.data[0][0], f"expected a header with x1, y1 ... x4, y4, each once, got {brief(names)}"
        )
    # The last column may be text with separators in it, as in ICDAR's files.
    table = _table(rows, len(names), len(names) - 1 if columns.get("text") == len(names) - 1 else -1)
    rest = [column for column in others if column not in corners]
    if len(rest) == 1 and not {"score", "text"} & set(columns):  # a ninth column under a name we do not know
        columns[ninth or score_or_text(rows, [[fields[rest[0]]] for fields in table], None, doubt)] = rest[0]
    numeric = corners + ([columns["score"]] if "score" in columns else [])
    values = np.array(rows.numbers([[fields[column] for column in numeric] for fields in table]))
    cells = {role: [unquote(fields[column]) for fields in table] for role, column in columns.items()}
    for (number, _), flag in zip(rows.data, cells.get("ignore", []), strict=False):
        if flag.lower() not in _FLAGS:
            raise rows.error(number, f"expected 0, 1, true or false, got {brief(flag)}")
    return [
        Page(
            values[own, :8],
            scores=values[own, 8] if "score" in cells else None,
            texts=[cells["text"][row] for row in own] if "text" in cells else None,
            ignore=[_FLAGS[cells["ignore"][row].lower()] for row in own] if "ignore" in cells else None,
            name="_".join(key),
        )
        for key, own in _pages(table, found["name"]).items()
    ]


def _names(fields: list[str]) -> list[str]:
    return [re.sub(r"\(.*\)|\[.*\]|[\W_]", "", field[:100].lower()) for field in fields]


def _corner_columns(names: list[str]) -> list[int]:
    for first in (1, 0):
        wanted = [f"{axis}{corner}" for corner in range(first, first + 4) for axis in "xy"]
        if set(wanted) <= set(names):
            return [names.index(name) for name in wanted]
    return []


def _are_corners(names: list[str]) -> bool:
    """Eight names such as tlx, tly ... or c0 ... c7. Any other eight may be a box, or all the x first."""
    if len(names) != 8:
        return False
    pairs = zip(names[::2], names[1::2], strict=True)
    paired = all("x" in x and x.replace("x", "y") == y.replace("x", "y") for x, y in pairs)
    return paired or len({name.rstrip("0123456789") for name in names}) == 1


def _table(rows: Rows, width: int, limit: int) -> list[list[str]]:
    table = []
    for number, line in rows.data:
        fields = split(line, rows.separator, limit)
        if any(fields[width:]):
            raise rows.error(number, f"expected the header's {width} fields, got {len(fields)}")
        table.append(fields + [""] * (width - len(fields)))
    return table


def _pages(table: list[list[str]], columns: list[int]) -> dict[tuple[str, ...], list[int]]:
    """Each page's rows. A further column joins the name only if it tells more pages apart."""
    keys: list[tuple[str, ...]] = [()] * len(table)
    for column in columns:
        longer = [(*key, unquote(fields[column])) for key, fields in zip(keys, table, strict=True)]
        if not keys[0] or len(set(longer)) > len(set(keys)):
            keys = longer
    pages: dict[tuple[str, ...], list[int]] = {}
    for row, key in enumerate(keys):
        pages.setdefault(key, []).append(row)
    return pages
