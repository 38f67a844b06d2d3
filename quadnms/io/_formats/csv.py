"""CSV, and any other delimited file whose columns have names."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np

from quadnms.io import _header
from quadnms.io._json import filled_scores
from quadnms.io._ninth import check_texts, score_or_text
from quadnms.io._page import Page, brief
from quadnms.io._rows import is_number, to_float, unquote
from quadnms.io._source import Source
from quadnms.io._table import Table, read_table

#: pandas writes 1.0 in a column that has a blank.
_FLAGS = {
    **dict.fromkeys(("", "0", "0.0", "false", "no"), False),
    **dict.fromkeys(("1", "1.0", "2", "2.0", "true", "yes"), True),
}
_ABOUT_PAGES = re.compile(
    "image|img|file|path|doc|page|frame|scan|photo|picture|slide|sheet|video|folder|dir(ectory)?$"
)
_MEASURE = re.compile(r".*(score|conf|confidence|width|height)|[wh]|c[xy]")
_TOTAL = re.compile("(grand )?(totals?|sum|average|mean):?", re.IGNORECASE)
#: Each page's rows, by its values in the columns that name it.
_Pages = dict[tuple[str, ...], list[int]]


def recognise(source: Source) -> bool:
    return source.file_name.endswith(".csv") or bool(source.parsed(read_table).names)


def reader(read_unnamed: Callable[[Table], Page]) -> Callable[[Source], list[Page]]:
    """A delimited format's reader. The format's own order of columns holds only where they have no names."""

    def read(source: Source) -> list[Page]:
        table = source.parsed(read_table)
        source.skip("quads in comments", table.n_commented, unit="line")
        if not table.rows:
            return [table.empty_page()]
        return _read_named(table) if table.names else [read_unnamed(table)]

    return read


def _read_named(table: Table) -> list[Page]:
    names, source = table.names, table.source
    corners, page_columns = _header.corner_columns(names), _header.columns_of("page", names)
    roles = {role: own[0] for role in ("score", "text", "ignore") if (own := _header.columns_of(role, names))}
    used = [*corners, *roles.values(), *([] if source.columns else page_columns)]
    if (
        not corners
        or any(names.count(names[c]) > 1 for c in used)
        or {"x0", "x4"} <= set(names)
        or "x5" in names
    ):
        raise table.error(
            table.rows[0],
            f"expected a header with x1, y1 ... x4, y4, each once, got {brief(names)}: rename them, or "
            "name them with columns= (--columns)",
        )
    labels = [c for c in _header.columns_of("text", names) if names[c] == "label"]
    classes = _header.columns_of("class", names) + [c for c in labels if c != roles.get("text")]
    cells = _cells(table, ends_in_text=roles.get("text") == len(names) - 1)
    quads = table.numbers([[row[column] for column in corners] for row in cells])
    pages = _pages(cells, page_columns)
    _refuse_total(table, quads, pages)
    unknown = [c for c, name in enumerate(names) if c not in corners and not _header.is_known(name)]
    ninth = unknown[0] if len(unknown) == 1 and not {"score", "text"} & set(roles) else None
    serials = [c for c, name in enumerate(names) if _header.SERIAL.fullmatch(name)]
    for column in [] if source.columns else unknown + serials:
        if _may_name_images(table, column, [unquote(row[column]) for row in cells], quads, pages, ninth):
            given = [name if name and _header.is_known(name) else "_" for name in names]
            for place, name in zip([*corners, column], [*_header.CORNERS, "image"], strict=True):
                given[place] = name
            raise table.error(
                table.rows[0],
                f"the column {brief(names[column])} may tell images apart, or describe regions. If it names "
                f"images, pass columns= (--columns) {','.join(given)}; if not, put _ or text there",
            )
    if ninth is not None:
        roles[score_or_text(table, [[row[ninth]] for row in cells])] = ninth
    for column in set(range(len(names))) - {*used, *page_columns, *roles.values(), *classes[:1]}:
        if not _header.SERIAL.fullmatch(names[column]):
            source.skip(f"the column {brief(names[column])}", sum(bool(row[column]) for row in cells))
    values = {role: [unquote(row[column]) for row in cells] for role, column in roles.items()}
    fields: dict[str, Any] = {"texts": values.get("text")}
    fields["classes"] = [unquote(row[classes[0]]) for row in cells] if classes else None
    if "score" in values:  # with the corners, since they must have the same decimal mark
        rows = [
            [*(row[c] for c in corners), cell or "1"]
            for row, cell in zip(cells, values["score"], strict=True)
        ]
        pairs = zip(values["score"], table.numbers(rows)[:, 8], strict=True)
        fields["scores"] = filled_scores([value if cell else None for cell, value in pairs], source.skip)
    if "ignore" in values:
        fields["ignore"] = _flags(table, values["ignore"])
    whole = Page(quads, **fields)
    return [Page(whole[own], name="_".join(key)) for key, own in pages.items()]


def _cells(table: Table, *, ends_in_text: bool) -> list[list[str]]:
    """A cell for each name, in each row. A text that comes last may hold separators, as in ICDAR's files."""
    width = len(table.names)
    cells = [row.cells[:width] + [""] * (width - len(row.cells)) for row in table.rows]
    for row, own in zip(table.rows, cells, strict=True):
        if ends_in_text:
            own[-1] = row.rest(width - 1)
        elif any(row.cells[width:]):
            raise table.error(
                row,
                f"expected the header's {width} fields, got {len(row.cells)}: quote any cell that holds a "
                "separator, or name every column with columns= (--columns)",
            )
    if ends_in_text:
        check_texts(table, [own[-1] for own in cells])
    elif not table.names[-1] and not table.source.columns:  # a spreadsheet pads the header as well
        for row in [row for row, own in zip(table.rows, cells, strict=True) if own[-1]][:1]:
            raise table.error(
                row,
                f"{brief(row.rest(width - 1))} is in a column with no name: quote a text "
                "that holds a separator, or name every column with columns= (--columns)",
            )
    return cells


def _refuse_total(table: Table, quads: np.ndarray, pages: _Pages) -> None:
    is_sum = len(quads) > 2 and quads[-1].any() and np.allclose(quads[:-1].sum(0), quads[-1])
    is_named = len(pages) > 1 and any(map(_TOTAL.fullmatch, [*pages][-1]))
    if (is_sum or is_named) and not (table.source.format and table.source.columns):
        raise table.error(
            table.rows[-1],
            "this row looks like a spreadsheet's total: delete it. If it is a region, pass both format=csv "
            "(--input-format) and columns= (--columns)",
        )


def _flags(table: Table, cells: list[str]) -> np.ndarray:
    for row, cell in zip(table.rows, cells, strict=True):
        if cell.lower() not in _FLAGS:
            raise table.error(row, f"expected 0, 1, true or false, got {brief(cell)}")
    return np.array([_FLAGS[cell.lower()] for cell in cells])


def _pages(cells: list[list[str]], columns: list[int]) -> _Pages:
    """Each page's rows. A further column joins the name only if it tells more pages apart."""
    keys: list[tuple[str, ...]] = [()] * len(cells)
    for column in columns:
        longer = [(*key, unquote(row[column])) for key, row in zip(keys, cells, strict=True)]
        if not keys[0] or len(set(longer)) > len(set(keys)):
            keys = longer
    pages: _Pages = {}
    for row, key in enumerate(keys):
        pages.setdefault(key, []).append(row)
    return pages


def _may_name_images(
    table: Table, column: int, values: list[str], quads: np.ndarray, pages: _Pages, ninth: int | None
) -> bool:
    """Whether skipping a column might pool two images: its words or whole numbers differ in a page."""
    name, stated = table.names[column], bool(table.source.ninth)
    repeats = [len(rows) - len({values[row] for row in rows}) for rows in pages.values()]
    divided = sum(repeats) < len(values) - len(pages)
    if not divided or _MEASURE.fullmatch(name) or any(is_number(v) and to_float(v) % 1 for v in values):
        return False
    has_files = any(re.fullmatch(_header.FILE_NAME, other) for other in table.names)
    if all(_header.IMAGE_FILE.fullmatch(value) for value in values if value):
        return not has_files  # beside the images' own column, these are crops
    # An id that no page repeats numbers the regions. A lone column after the corners is a ninth field.
    is_serial = bool(_header.SERIAL.fullmatch(name)) and not any(repeats)
    is_ninth = column == ninth and (stated or column > max(_header.corner_columns(table.names)))
    if _ABOUT_PAGES.search(name) or not (is_serial or is_ninth or has_files):
        return True
    settled = is_serial or (is_ninth and (stated or all(map(is_number, values))))
    return not settled and _overlap(quads, values, pages)


def _overlap(quads: np.ndarray, values: list[str], pages: _Pages) -> bool:
    """Whether any quad has its centre in a quad of the same page and another value."""
    import shapely

    for rows in pages.values():
        corners = quads[rows].reshape(-1, 4, 2)
        labels = np.unique([values[row] for row in rows], return_inverse=True)[1]
        tree = shapely.STRtree(shapely.points((corners / 4).sum(axis=1)))
        for start in range(0, len(rows), 256):  # a few at a time, since candidates make very many pairs
            outer, inner = tree.query(shapely.polygons(corners[start : start + 256]), "intersects")
            if (labels[start + outer] != labels[inner]).any():
                return True
    return False
