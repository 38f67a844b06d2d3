"""Plain text, and Markdown as a parser of CommonMark with GitHub's tables reads it."""

import random
import string
from itertools import pairwise

import numpy as np
import pytest

import quadnms
from quadnms import io
from tests.io.samples import AWKWARD

MarkdownIt = pytest.importorskip("markdown_it").MarkdownIt

TEXTS = ["a|b", "<b>", "*x*", "1.50", "007", "1. a", "2)", "- a", "===", ":-", "# a #", "a\\", "a\\|b", "`a`"]
TEXTS += [
    "[a](b)",
    "![a](b)",
    "[a]: b",
    "&amp;",
    "~~a~~",
    "_a_",
    "a_b",
    "    a",
    "a  ",
    "> a",
    "a\n\nb",
    "$a$",
]


def page_of(texts, block_ids, kinds, spans=None, cell_ids=None):
    cells = spans and quadnms.Cells(np.zeros((len(spans), 8)), [kinds.index("table")] * len(spans), spans)
    blocks = quadnms.Blocks(np.zeros((len(kinds), 8)), kinds)
    quads = np.zeros((len(texts), 8))
    return io.Page(quads, texts=texts, block_ids=block_ids, blocks=blocks, cells=cells, cell_ids=cell_ids)


def parsed(page):
    """The tag and the text of each element that holds text. Inline markup is a failure."""
    tokens = (
        MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(io.dumps(page, format="markdown"))
    )
    assert {token.tag for token in tokens} <= {
        "",
        "p",
        "h1",
        "h2",
        "table",
        "thead",
        "tbody",
        "tr",
        "th",
        "td",
    }
    found = []
    for opening, token in pairwise(tokens):
        if token.type == "inline":
            assert {child.type for child in token.children} <= {"text", "softbreak"}
            texts = ["\n" if child.type == "softbreak" else child.content for child in token.children]
            found.append((opening.tag, "".join(texts)))
    return found


def assert_stay_text(first, second):
    spans = [[0, 1, 0, 1], [1, 2, 0, 1]]
    texts, kinds = [first, first, second, first, second], ["title", "text", "table"]
    page = page_of(texts, [0, 1, 1, 2, 2], kinds, spans, [-1, -1, -1, 0, 1])
    assert parsed(page) == [("h1", first), ("p", f"{first}\n{second}"), ("th", first), ("td", second)]


def test_texts_stay_text():
    texts = TEXTS + [text for text in AWKWARD if text and "\x85" not in text]
    for first in texts:
        for second in texts:
            assert_stay_text(first, second)


def test_any_punctuation_stays_text():
    rng = random.Random(0)
    for _ in range(1000):
        letters = rng.sample(string.punctuation, 3) + list("a1 é\t")
        assert_stay_text(*("".join(rng.choices(letters, k=rng.randint(1, 6))) for _ in range(2)))


INVOICE = page_of(
    ["Invoice", "No. 7", "Items", "Prices", "Item", "Price", "007", "1.50", "Paid", "in cash"],
    [0, 0, 1, 2, 2, 2, 2, 2, 2, 4],
    ["Title", "Section-header", "table", "figure", "text"],
    [[0, 1, 0, 1], [0, 1, 1, 2], [1, 2, 0, 1], [1, 2, 1, 2], [2, 3, 0, 2]],
    [-1, -1, -1, -1, 0, 1, 2, 3, 4, -1],
)


def test_a_document(tmp_path):
    io.write(tmp_path / "a.md", [INVOICE, INVOICE[-1:]])
    assert (tmp_path / "a.md").read_text() == (
        "# Invoice No. 7\n\n## Items\n\nPrices\n\n"
        "| Item | Price |\n| --- | --- |\n| 007 | 1.50 |\n| Paid |  |\n\n"
        "in cash\n\n---\n\nin cash\n"
    )


def test_a_table_goes_to_pandas_as_text():
    pandas = pytest.importorskip("pandas")
    (table,) = INVOICE.tables()
    frame = pandas.DataFrame(table.rows[1:], columns=table.rows[0])
    assert frame.to_dict("list") == {"Item": ["007", "Paid"], "Price": ["1.50", ""]}


def test_plain_text_has_a_form_feed_between_pages():
    page = page_of(["a|b", "###", "*x*"], [0, 0, 1], ["text", "text"])
    with pytest.warns(UserWarning, match="ignored regions"):
        assert io.dumps([page, page[:0], page[2:]], format="text") == "a|b\n\n*x*\n\f\f*x*\n"


@pytest.mark.parametrize("format", ["text", "markdown"])
def test_regions_without_texts_are_refused(format):
    with pytest.raises(ValueError, match="holds only texts"):
        io.dumps(io.Page(np.zeros((1, 8))), format=format)
