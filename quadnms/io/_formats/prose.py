"""Plain text and Markdown: what a page says, without its coordinates."""

import re
from collections.abc import Iterator

from quadnms._page.parts import TEXT
from quadnms._page.text import join_words, line_text, nested_rows
from quadnms.io._page import Page
from quadnms.io._target import Target

#: Blocks' kinds as the common layout models name them, in lower case and without separators.
_HEADINGS = dict.fromkeys(("title", "doctitle"), "#") | dict.fromkeys(
    ("heading", "sectionheader", "paragraphtitle", "subtitle"), "##"
)
#: What CommonMark or GitHub may take for markup, anywhere and at the start of a line.
_INLINE = re.compile(r"[\\`*\[\]<|~$#]|&(?=#?\w+;)|(?<![^\W_])_|_(?![^\W_])")
_LEADING = re.compile(r"^(\d+(?=[.)](?:\s|$))|(?=[-+=>:]))")
_SPACE = re.compile(r"[\r\n]|^\s|\s\Z")


def dump_text(pages: list[Page], target: Target) -> str:
    """A form feed parts the pages, as in Tesseract's text and pdftotext's."""
    texts = [page.text for page in _readable(pages, target)]
    return "\f".join(text and text + "\n" for text in texts)


def dump_markdown(pages: list[Page], target: Target) -> str:
    texts = ["\n\n".join(filter(None, _blocks(page))) for page in _readable(pages, target)]
    return "\n---\n\n".join(text and text + "\n" for text in texts)


def _readable(pages: list[Page], target: Target) -> list[Page]:
    if any(map(len, pages)) and not any(page.texts for page in pages):
        raise ValueError(f"the {target.format} format holds only texts, and these regions have none")
    target.lose("anything but the text", len(pages), unit="page")
    target.lose("ignored regions, which are left out", sum(page.ignore.sum() for page in pages), alters=True)
    return [page[~page.ignore] for page in pages]


def _blocks(page: Page) -> Iterator[str]:
    tables = {table.block_id: table.rows for table in page.tables()}
    for key, lines in nested_rows(page).items():
        if key in tables and page.cell_ids is not None:
            # Words of the block that are in no cell, such as a caption's, keep their side of the table.
            in_cell = page.cell_ids >= 0
            first = next(index for index, rows in enumerate(lines) if in_cell[rows].any())
            loose = [[row for row in rows if not in_cell[row]] for rows in lines]
            yield from (_paragraph(page, loose[:first]), _table(tables[key]), _paragraph(page, loose[first:]))
        elif marks := _HEADINGS.get(
            re.sub(r"[\W_]", "", page.blocks.kinds[key] if page.blocks else TEXT).lower()
        ):
            title = join_words(line_text(page, rows) for rows in lines)
            yield title and f"{marks} {_escape(title)}"
        else:
            yield _paragraph(page, lines)


def _paragraph(page: Page, lines: list[list[int]]) -> str:
    texts = filter(None, (line_text(page, rows) for rows in lines))
    return "\n".join(_LEADING.sub(r"\1\\", _escape(text)) for text in texts)


def _table(rows: list[list[str]]) -> str:
    """Markdown has no table without a header, so the first row is one."""
    header, *body = (list(map(_escape, row)) for row in rows)
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *body))


def _escape(text: str) -> str:
    return _SPACE.sub(lambda space: f"&#{ord(space[0])};", _INLINE.sub(r"\\\g<0>", text))
