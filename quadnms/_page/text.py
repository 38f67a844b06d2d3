"""The one place where words are joined into text, and where their letters tell its direction."""

import functools
import re
import unicodedata
from collections.abc import Iterable
from itertools import groupby, pairwise
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from quadnms._page.page import Page

#: Chinese and Japanese letters. Korean is written with spaces.
_UNSPACED = re.compile(
    "[\u2e80-\u2fdf\u3005-\u3007\u3040-\u312f\u31a0-\u31ff\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff"
    "\uff10-\uff19\uff21-\uff3a\uff41-\uff5a\uff66-\uff9f\U00020000-\U0003ffff]"
)
#: Their punctuation, which carries its own space.
_WIDE_MARK = re.compile("[\u3000-\u303f\ufe10-\ufe1f\ufe30-\ufe4f\uff01-\uff65]")
#: The dots, dashes and quotes that they share with other scripts.
_SHARED_MARK = re.compile("[\u00b7\u2014\u2015\u2018-\u201f\u2026]")
_DIRECTIONS = {"L": 1, "R": -1, "AL": -1}


@functools.cache
def _pull(character: str) -> int:
    """Two words need no space if the pulls of the characters that meet add up to 3."""
    if _UNSPACED.match(character):
        return 2
    return 3 if _WIDE_MARK.match(character) else 1 if _SHARED_MARK.match(character) else 0


def join_words(words: Iterable[str]) -> str:
    """Put a space between words, but none within Chinese or Japanese. Empty words are left out."""
    words = list(filter(None, words))
    spaced = " ".join(words)
    if spaced.isascii():
        return spaced
    later = [word if _pull(last[-1]) + _pull(word[0]) >= 3 else " " + word for last, word in pairwise(words)]
    return words[0] + "".join(later)


def line_text(page: "Page", rows: list[int]) -> str:
    """The text of these rows as one line. Cells are kept apart in any script."""
    text_of = (page.texts or [""] * len(page)).__getitem__
    if page.cell_ids is None:
        return join_words(map(text_of, rows))
    cells = (join_words(map(text_of, cell)) for _, cell in groupby(rows, page.cell_ids.item))
    return " ".join(filter(None, cells))


def block_text(page: "Page", lines: list[list[int]]) -> str:
    """The text of one block of `nested_rows`. A line with no text is left out."""
    return "\n".join(filter(None, (line_text(page, rows) for rows in lines)))


def nested_rows(page: "Page") -> dict[int, list[list[int]]]:
    """Each block's lines by its id, and each line's rows. Both come in the order of their first rows."""
    block_ids = np.zeros(len(page), np.int64) if page.block_ids is None else page.block_ids
    line_ids = np.arange(len(page)) if page.line_ids is None else page.line_ids
    begins = np.ones(len(page), bool)
    begins[1:] = (block_ids[1:] != block_ids[:-1]) | (line_ids[1:] != line_ids[:-1])
    runs = pairwise([*np.flatnonzero(begins).tolist(), len(page)])
    blocks: dict[int, dict[int, list[int]]] = {}
    for block, line, run in zip(block_ids[begins].tolist(), line_ids[begins].tolist(), runs, strict=True):
        blocks.setdefault(block, {}).setdefault(line, []).extend(range(*run))
    return {block: list(lines.values()) for block, lines in blocks.items()}


def directions(texts: list[str]) -> np.ndarray | None:
    """Each text's left-to-right letters less its right-to-left ones, or None if there are no such at all."""
    signs = {letter: _DIRECTIONS.get(unicodedata.bidirectional(letter), 0) for letter in set("".join(texts))}
    if -1 not in signs.values():
        return None
    return np.array([sum(map(signs.__getitem__, text)) for text in texts])
