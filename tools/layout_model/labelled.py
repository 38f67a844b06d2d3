"""Pages that people labelled, in the files that README.md describes."""

import zlib

import numpy as np

from tools.layout_model.generate import Sample, cropped, disturb
from tools.layout_model.typeset import NO_TABLE, UNSURE

#: The sets whose terms allow any use, and how many shaken copies of each page are trained on.
ORDER_SETS = {"docling_detected": 24, "irs_forms_detected": 48, "irs_forms_lines": 48, "irs_forms_words": 24}
ORDER_SETS |= {"irs_guide_detected": 18, "irs_guide_lines": 18, "irs_guide_words": 12, "tagged_detected": 24}
ORDER_SETS |= {"tagged_lines": 24, "tagged_words": 12, "rtl_arabic_lines": 6, "vertical_chinese_lines": 24}
ORDER_SETS |= {"reich_lines": 12}
TABLE_SETS = {"icdar2013_detected": 18, "icdar2013_lines": 15, "icdar2013_words": 12, "pubtabnet_cells": 18}
TABLE_SETS |= {"tagged_lines": 18, "tagged_words": 12}
_PARAGRAPH_SETS = ("docling_detected", "irs_guide_lines", "reich_lines", "tagged_lines")


def is_held_out(name):
    """A third of the documents, the same in every set. The IRS's guide is only one, so it goes by page."""
    document = name.split("/")[0].rsplit("_", name.startswith(("BULAC", "FR")))[0]
    return zlib.crc32((name if document == "i1040gi" else document).encode()) // 7 % 3 == 2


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


def in_paragraphs(page):
    """One quad for each of a page's regions, in order, or for each piece of one that runs over columns."""
    placed = page["region"] >= 0
    low, high = page["quads"][placed].min(1), page["quads"][placed].max(1)
    back_up = (high[1:, 1] < low[:-1, 1]) & (page["kind"][placed][1:] == 0)
    starts = np.flatnonzero(np.append(True, (np.diff(page["region"][placed]) != 0) | back_up))
    boxes = np.hstack([np.minimum.reduceat(low, starts), np.maximum.reduceat(high, starts)])
    return boxes[:, [0, 1, 2, 1, 2, 3, 0, 3]].reshape(-1, 4, 2)


def _copies(sample, name, count, rng):
    """Yield a page, and then shaken copies of it or of a part."""
    em = np.median(np.ptp(sample.quads[..., 1], axis=1))
    from_pdf = name.startswith(("irs", "tagged", "icdar", "pubtabnet")) and "detected" not in name
    yield sample
    for _ in range(count - 1):
        part = cropped(sample, rng) if rng.random() < 0.3 else sample
        yield disturb(part, rng, em, grow=from_pdf and rng.random() < 0.4, in_words="words" in name)


def training_pages(folder, rng):
    """Yield samples, each after whether its document is held out."""
    for kind, sets, convert in [("order", ORDER_SETS, _of_order), ("tables", TABLE_SETS, _of_tables)]:
        for name, count in sets.items():
            for page in read_pages(folder / kind / f"{name}.npz"):
                samples = [*_copies(convert(page, name), name, count, rng)]
                if kind == "order" and name in _PARAGRAPH_SETS and len(quads := in_paragraphs(page)) > 2:
                    rows = np.arange(len(quads))
                    paragraphs = Sample(quads, 0 * rows + 1, np.full((len(rows), 3), UNSURE), rows)
                    samples += _copies(paragraphs, "paragraphs", 4, rng)
                yield from ((is_held_out(page["name"]), sample) for sample in samples)
