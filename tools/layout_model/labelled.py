"""Pages that people labelled, in the files that README.md describes."""

import zlib

import numpy as np

from tools.layout_model.generate import Sample
from tools.layout_model.typeset import NO_TABLE, UNSURE

#: The sets whose terms allow any use, and how many shaken copies of each page are trained on.
ORDER_SETS = {"docling_detected": 8, "irs_forms_detected": 12, "irs_forms_lines": 12, "irs_forms_words": 8}
ORDER_SETS |= {"irs_guide_detected": 6, "irs_guide_lines": 6, "irs_guide_words": 4, "tagged_detected": 8}
ORDER_SETS |= {"tagged_lines": 8, "tagged_words": 4, "rtl_arabic_lines": 3, "vertical_chinese_lines": 12}
ORDER_SETS |= {"reich_lines": 6}
TABLE_SETS = {"icdar2013_detected": 6, "icdar2013_lines": 6, "icdar2013_words": 4, "pubtabnet_cells": 6}
TABLE_SETS |= {"tagged_lines": 6, "tagged_words": 4}
_PARAGRAPH_SETS = ("docling_detected", "irs_guide_lines", "reich_lines", "tagged_lines")
N_FOLDS = 3


def fold_of(name):
    """A document's pages share a fold, in every set. The IRS's guide is one document, so it goes by page."""
    document = (
        name
        if name.startswith("i1040gi")
        else name.split("/")[0].rsplit("_", name.startswith(("BULAC", "FR")))[0]
    )
    return zlib.crc32(document.encode()) // 7 % N_FOLDS


def read_pages(path):
    """Yield a dict of arrays for each page of a set."""
    with np.load(path) as file:
        arrays = dict(file)
    names, counts = arrays.pop("names"), arrays.pop("counts")
    most, pair_counts = arrays.pop("most", counts), arrays.pop("pair_counts", None)
    parts = {
        key: np.split(array, np.cumsum(pair_counts if key == "pairs" else counts)[:-1])
        for key, array in arrays.items()
    }
    for index, name in enumerate(names):
        page = {key: part[index].astype(float if key == "quads" else int) for key, part in parts.items()}
        yield page | {"name": str(name), "most": most[index]}


def _of_order(page, set_name):
    quads, count = page["quads"], len(page["quads"])
    if set_name.startswith("vertical"):
        quads = quads[..., ::-1] * (1, -1)
    quads = quads * (-1, 1) if set_name.startswith("rtl") else quads
    placed = np.where(page["region"] < 0, -1, np.isin(np.arange(count), page["pairs"]))
    cells = np.full((count, 3), -1)
    # A PDF's tags also call layouts tables, and may miss real ones.
    cells[(page["kind"] == 1) | (placed < 0) | set_name.startswith(("tagged", "irs_forms")), 0] = UNSURE
    return Sample(quads, placed, cells, np.arange(count))


def _of_tables(page, set_name):
    """Tables are read cell by cell, and the text around them has no place."""
    quads, table, span = page["quads"], page["table"], page["span"]
    (x, y), heights = quads.mean(1).T, np.ptp(quads[..., 1], axis=1)
    tops = np.array([y[table == number].min() for number in table])
    rows = np.lexsort((y, span[:, 2], span[:, 0], table, tops))
    cells = np.c_[table, span[:, [0, 2]]]
    begins = (np.diff(y[rows]) > 0.5 * np.median(heights)) | np.diff(cells[rows], axis=0).any(1)
    rows = rows[np.lexsort((x[rows], np.cumsum(np.append(0, begins))))]
    cells[table == NO_TABLE, 0] = UNSURE if set_name.startswith("tagged") else NO_TABLE
    return Sample(quads[rows], np.where(table[rows] < 0, -1, 1), cells[rows], np.arange(len(rows)))


def _in_phrases(sample):
    """Words are of one phrase if they follow each other closely in one cell."""
    low, high = sample.quads.min(1), sample.quads.max(1)
    em, gaps = np.median(high[:, 1] - low[:, 1]), low[1:, 0] - high[:-1, 0]
    apart = (abs(gaps) > em) | (low[1:, 1] > high[:-1, 1]) | np.diff(sample.cells, axis=0).any(1)
    return sample._replace(phrases=np.cumsum(np.append(0, apart)))


def in_paragraphs(page):
    """One quad for each of a page's regions, in order, or for each piece of one that runs over columns."""
    placed = page["region"] >= 0
    low, high = page["quads"][placed].min(1), page["quads"][placed].max(1)
    back_up = (high[1:, 1] < low[:-1, 1]) & (page["kind"][placed][1:] == 0)
    starts = np.flatnonzero(np.append(True, (np.diff(page["region"][placed]) != 0) | back_up))
    boxes = np.hstack([np.minimum.reduceat(low, starts), np.maximum.reduceat(high, starts)])
    return boxes[:, [0, 1, 2, 1, 2, 3, 0, 3]].reshape(-1, 4, 2)


def training_pages(folder):
    """Yield each page's fold, its number of copies, its set and the page."""
    for kind, sets, convert in [("order", ORDER_SETS, _of_order), ("tables", TABLE_SETS, _of_tables)]:
        for name, copies in sets.items():
            for page in read_pages(folder / kind / f"{name}.npz"):
                fold, sample = fold_of(page["name"]), convert(page, name)
                yield fold, copies, name, _in_phrases(sample) if "words" in name else sample
                if kind == "order" and name in _PARAGRAPH_SETS and len(quads := in_paragraphs(page)) > 2:
                    rows = np.arange(len(quads))
                    yield (
                        fold,
                        2,
                        "paragraphs",
                        Sample(quads, 0 * rows + 1, np.full((len(rows), 3), UNSURE), rows),
                    )
