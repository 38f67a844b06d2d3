"""Polygons in the formats that began with quads."""

import json

import numpy as np
import pytest

from quadnms import io
from quadnms._polygons import Polygons
from tests.io.samples import ARC, CURVED, OUTLINES, PAGES, PIECES, QUAD, content

HEXAGON = "10,20,60,10,110,22,110,50,60,40,9,48"
PENTAGON = "10,20,60,10,110,22,110,50,9,48"


def sizes(page):
    return [len(outline) for outline in page.outlines()]


@pytest.mark.parametrize("format", ["icdar", "polygons", "paddle", "json"])
def test_whatever_is_written_reads_back_without_options(tmp_path, format):
    rng = np.random.default_rng(0)
    for _ in range(300):
        n_rows, scale = rng.integers(1, 4), 10.0 ** rng.integers(-1, 4)
        outlines = [rng.random((rng.choice([3, 4, 5, 6, 14, 16]), 2)) * scale for _ in range(n_rows)]
        texts = [
            "".join(rng.choice([*PIECES, "####", "1,000", "a,1,2,3,b"], rng.integers(4)))
            for _ in range(n_rows)
        ]
        page = io.Page(
            [outline.round() for outline in outlines] if rng.random() < 0.5 else outlines,
            scores=[None, rng.random(n_rows), rng.normal(size=n_rows) * 50][rng.integers(3)],
            texts=texts if rng.random() < 0.7 else None,
            name="a.jpg",
        )
        path = tmp_path / rng.choice(["a.txt", "gt_a.txt", "poly_gt_a.txt"])
        io.write(path, page, format=format)
        assert content(io.read_page(path)) == content(page), path.read_text("utf-8")


def test_total_text(read):
    text = f"5,5,9,5,7,9,###\n{HEXAGON},1849\n{QUAD},000\n{PENTAGON},CAFE\n{HEXAGON},\n"
    (page,) = read(text, "poly_gt_img1.txt")
    assert (sizes(page), page.texts) == ([3, 6, 4, 5, 6], ["###", "1849", "000", "CAFE", ""])
    assert page.ignore.tolist() == [True, False, False, False, False]
    assert page.polygons[1].ravel().tolist() == json.loads(f"[{HEXAGON}]")
    assert read(f"{QUAD},550\n", "poly_gt_img1.txt")[0].texts == ["550"]


def test_total_texts_own_files(read):
    text = (
        'x: [[ -1 50 90\n 85]], y: [[40 10 40 60]], ornt: [], transcriptions: [u"it\'s, caf\\xe9]"]\n'
        "x: [[718]], y: [[303]], ornt: [u'#'], transcriptions: [u'#']\n"
        "x: [[1 9 9]], y: [[1 1 5]], ornt: [u'#'], transcriptions: [u'#'\n"
    )
    with pytest.warns(UserWarning, match="fewer than three points .*: region 2 '#'"):
        (page,) = read(text)
    outlines = [[[-1, 40], [50, 10], [90, 40], [85, 60]], [[1, 1], [9, 1], [9, 5]]]
    assert content(page) == (outlines, [], ["it's, café]", "#"], [False, True])
    with pytest.raises(io.FormatError, match="line 4: expected as many x as y"):
        read(text.replace("1 1 5", "1 1"))


def test_a_spreadsheet_pads_and_quotes_rows(read):
    text = f"{HEXAGON},2015\n{PENTAGON},b,,\n"
    quoted = "".join('"' + line.replace(",", '","') + '"\n' for line in text.splitlines())
    for form in (text, text.replace(",", ";"), text.replace(",", "\t"), quoted):
        (page,) = read(form)
        assert (sizes(page), page.texts) == ([6, 5], ["2015", "b"])


def test_both_forms_of_ctw1500(read):
    offsets = np.array([[10 * x, x % 2] for x in range(7)] + [[10 * x, 20] for x in range(6, -1, -1)])
    points = offsets + np.array([300, 200])
    line = ",".join(map(str, points.ravel()))
    (page,) = read(f"{line},####12, High St\n{line},#######\n")
    assert (page.texts, page.ignore.tolist()) == (["12, High St", "###"], [False, True])
    boxed = "300,200,360,220," + ",".join(map(str, offsets.ravel()))
    with pytest.raises(io.FormatError, match=r"format=polygons.*format=ctw1500"):
        read(boxed)
    assert read(boxed, format="ctw1500")[0].polygons[0].tolist() == points.tolist()


@pytest.mark.parametrize(
    ("text", "size"),
    [
        (f"{PENTAGON},word\n", 5),
        (f"{PENTAGON}\n", 5),
        ("5,5,9,5,7,9\n", 3),
        (f"{QUAD},9,20,110,50\n", 6),  # a quad and its box
        (f"{QUAD},0.9,3,7,12\n", 6),  # a score, a class and two ids
        (f"{HEXAGON.replace(',', ' ')} word\n", 6),
    ],
)
def test_what_may_be_quads_needs_the_format(read, text, size):
    with pytest.raises(io.FormatError, match="format=polygons"):
        read(text)
    assert sizes(read(text, format="polygons")[0]) == [size]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"{HEXAGON},word\n{HEXAGON},2,500\n", "line 2: '2,500' may be a last point"),
        (f"{HEXAGON},1,000,000\n", "line 1: '1,000,000' may be a last point"),
        (f"{HEXAGON},0.9,3\n", "line 1: '0.9,3' may be a last point"),
        (f"{HEXAGON},a\n10,20,60,10,110,22,,50,60,40,9,48,b\n", "line 2: expected three or more points"),
        (f"{HEXAGON},a\n{PENTAGON},,48,b\n", "line 2: expected three or more points"),
        (f"{HEXAGON},a\n{PENTAGON},9,n/a,b\n", "line 2: '9,n/a,b' may begin with half a point"),
        (f"{HEXAGON},a\n10,20,60,10,b\n", "line 2: expected three or more points"),
        ("1,510,320,560,310,610,322,610,350,560,340,509,348\n", "first column looks like a class"),
        (f"{HEXAGON},3,word\n{HEXAGON},4,other\n", "line 1: the ninth field, '3', may be"),
    ],
)
def test_nothing_slides_between_the_points_and_the_text(read, text, message):
    for format in (None, "polygons"):
        with pytest.raises(io.FormatError, match=message):
            read(text, format=format)


def test_a_title_is_written_only_where_it_is_needed():
    assert io.dumps(io.Page([ARC]), format="icdar") == ",".join(map(str, np.ravel(ARC))) + "\n"
    assert io.dumps(io.Page(OUTLINES[:1]), format="icdar") == "# polygons\n200,10,260,10,230,40\n"


def test_version_2_is_written_only_where_it_is_needed():
    assert [json.loads(io.dumps(pages))["version"] for pages in (PAGES, CURVED)] == [1, 2]


def test_version_1_may_have_keys_that_version_2_gives_a_meaning(read):
    region = f'{{"points": [{QUAD}], "line": "first", "class": 3}}'
    (page,) = read(f'{{"format": "quadnms", "version": 1, "pages": [{{"regions": [{region}]}}]}}')
    assert (len(page), page.line_ids, page.classes) == (1, None, None)


def test_polygons_are_one_page_for_each_image(read):
    found = Polygons.from_outlines(OUTLINES[:2], [0.5, 0.25], image_ids=[2, 0])
    assert [sizes(page) for page in read(io.dumps(found))] == [[8], [], [3]]


def test_rounding_leaves_the_callers_page_alone():
    page = io.Page([np.add(ARC, 0.25)])
    assert io.dumps(page, format="icdar", decimals=0) == io.dumps(io.Page([ARC]), format="icdar")
    assert page.polygons[0][0].tolist() == [10.25, 60.25]


def test_a_format_of_quads_warns(read):
    with pytest.warns(UserWarning, match=r"dota format cannot hold: polygons.*\(1 region\)"):
        text = io.dumps(io.Page([ARC]), format="dota", decimals=6)
    assert text == "10 30 110 30 110 70 10 70 text 0\n"
