"""The pages and lines that the tests of every format share."""

import dataclasses
from pathlib import Path

import numpy as np

from quadnms import io

FILES = Path(__file__).parents[1] / "files"
QUADS = [
    [10, 20, 110.5, 22, 110, 50.25, 9, 48],
    [-3, 60, 80, 60, 80, 90, -3, 90],
    [200, 10, 260, 10, 260, 30, 200, 30],
    [5, 100, 50, 100, 50, 120, 5, 120],
]
SCORES = [0.9375, 1.0, 0.5, 0.25]
TEXTS = ['Café, "Zoë"', "2015", "###", "出口"]
PAGES = [io.Page(QUADS, scores=SCORES, texts=TEXTS, name="scans/page 1.jpg"), io.Page([], name="blank.jpg")]
CLASSES = ["plane", "small-vehicle", "ship", "plane"]

ARC = [[10, 60], [40, 30], [80, 30], [110, 60], [100, 70], [75, 45], [45, 45], [20, 70]]
OUTLINES = [[[200, 10], [260, 10], [230, 40]], ARC, *np.reshape(QUADS[2:], (2, 4, 2)).tolist()]
SIZE = (200, 400)
CURVED = io.Page(OUTLINES, scores=SCORES, texts=TEXTS, name="scans/seal 1.jpg", image_size=SIZE)
WORDS = dataclasses.replace(CURVED, line_ids=[0, 0, 1, 2], block_ids=[0, 0, 0, 1])
#: What XML and JSON must escape, and what their parsers are apt to tidy.
AWKWARD = [
    "<b>&amp;</b> & ]]>",
    "\"a\" 'b'",
    "one\ntwo\r\nthree\r",
    "  \tspaced  ",
    "",
    "\x85\u2028😀",
    "></meta>",
]

# Users keep the files that they wrote. Never change or remove one of these samples: add new ones.
SAMPLES = {
    "icdar_texts.txt": ("icdar", [io.Page(QUADS, texts=TEXTS)]),
    "icdar_scores.txt": ("icdar", [io.Page(QUADS, scores=SCORES)]),
    "icdar_summed_scores.txt": ("icdar", [io.Page(QUADS, scores=np.multiply(SCORES, 40))]),
    "icdar_scores_and_texts.txt": ("icdar", [io.Page(QUADS, scores=SCORES, texts=TEXTS)]),
    "dota.txt": ("dota", [io.Page(QUADS, texts=CLASSES, ignore=[0, 0, 1, 0])]),
    "Label.txt": ("paddle", PAGES),
    "version_1.json": ("json", PAGES),
    "version_2.json": ("json", [dataclasses.replace(WORDS, classes=CLASSES), PAGES[1]]),
    "polygons.txt": ("icdar", [io.Page(OUTLINES, scores=SCORES, texts=TEXTS)]),
    "polygons_paddle.txt": ("paddle", [CURVED]),
    "labelme.json": ("labelme", [CURVED]),
    "coco.json": ("coco", [dataclasses.replace(CURVED, classes=CLASSES)]),
}

QUAD = "10,20,110,22,110,50,9,48"
HEADER = "x1,y1,x2,y2,x3,y3,x4,y4"
CLEAN = "10,20,110.5,22,110,50.25,9,48,0.9\n-3,60,80,60,80,90,-3,90,1\n"
EXPECTED = io.Page(
    [[10, 20, 110.5, 22, 110, 50.25, 9, 48], [-3, 60, 80, 60, 80, 90, -3, 90]], scores=[0.9, 1]
)

PIECES = [*"\",;|\t #[]{}\\'", "0", "1", "0.5", "1e3", "nan", "a", "é", "字", "\u2028", "\x85", "\ufeff"]
PIECES += ["1,2,3,4,", "1 2 3 4 ", "1;2;3;4;", '\t[{"', "###", "gsd:"]


def content(page):
    outlines = [outline.tolist() for outline in page.outlines()]
    scores = [] if page.scores is None else page.scores.tolist()
    return outlines, scores, page.texts or [""] * len(page), page.ignore.tolist()
