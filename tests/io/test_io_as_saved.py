"""Text files as people, Windows and spreadsheets save them: the clean file's result, or a clear error."""

from pathlib import Path

import numpy as np
import pytest

from quadnms import io
from tests.io.test_io import SAMPLES, content

FILES = Path(__file__).parents[1] / "files"
QUAD = "10,20,110,22,110,50,9,48"
HEADER = "x1,y1,x2,y2,x3,y3,x4,y4"
CLEAN = "10,20,110.5,22,110,50.25,9,48,0.9\n-3,60,80,60,80,90,-3,90,1\n"
EXPECTED = io.Page(
    [[10, 20, 110.5, 22, 110, 50.25, 9, 48], [-3, 60, 80, 60, 80, 90, -3, 90]], scores=[0.9, 1]
)


@pytest.fixture
def read(tmp_path):
    def read(text, name="a.txt", **options):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return io.read(tmp_path / name, **options)

    return read


@pytest.mark.parametrize("name", SAMPLES)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
def test_encodings_and_line_ends(read, name, encoding):
    for end in ("\r\n", "\r", " \n\n"):
        text = end + (FILES / name).read_text("utf-8").replace("\n", end)
        assert list(map(content, read(text.encode(encoding), name))) == list(map(content, SAMPLES[name][1]))


def test_another_encoding_must_be_named(read):
    text = f"{QUAD},exit\n{QUAD},出口\n".encode("gbk")
    with pytest.raises(io.FormatError, match=r"a\.txt, line 2: not utf-8 text.*encoding="):
        read(text)
    assert read(text, encoding="gbk")[0].texts == ["exit", "出口"]


@pytest.mark.parametrize("name", ["a.txt", "a.csv"])
@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace(",", " "),
        CLEAN.replace(",", "   "),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t").replace(".", ","),
        CLEAN.replace("\n", ",,\n"),
        CLEAN.replace("\n", "\n,,,,\n"),
        CLEAN.replace("\n", "\n\ufeff"),
        CLEAN.replace("\n", "\n# a note\n"),
        '"' + CLEAN.replace(",", '","').replace("\n", '"\n"')[:-1],
        f"{HEADER},score\n{CLEAN}",
        f"# {HEADER},conf\n{CLEAN}",
        f"{HEADER},p\n{CLEAN}",
        f"Candidates of page 3, run 12\n\n{HEADER.upper()},Score (0-1)\n{CLEAN}",
        f"2024 results\n{CLEAN}",
        f"Page 1 of 3, 1024 x 768\n{CLEAN}",
        f"x 1,y 1,x 2,y 2,x 3,y 3,x 4,y 4,det_score\n{CLEAN}",
        f"tl_x,tl_y,tr_x,tr_y,br_x,br_y,bl_x,bl_y,score\n{CLEAN}",
        f"c0,c1,c2,c3,c4,c5,c6,c7,score\n{CLEAN}",
        f"{HEADER},score\n#{QUAD},0.5\n{CLEAN}",
        CLEAN.replace(",0.9", "\t0.9").replace(",1\n", "\t1\n"),
        f"sep=,\n{CLEAN}",
        f"0,1,2,3,4,5,6,7,8\n{CLEAN}",
        ",0,1,2,3,4,5,6,7,8\n0," + CLEAN.replace("\n", "\n1,", 1),
        f",{HEADER},score\n0," + CLEAN.replace("\n", "\n1,", 1),
        "score,x0,x1,x2,x3,y0,y1,y2,y3\n0.9,10,110.5,110,9,20,22,50.25,48\n1,-3,80,80,-3,60,60,90,90",
    ],
)
def test_forms_of_one_table(read, name, text):
    assert list(map(content, read(text, name))) == [content(EXPECTED)]


@pytest.mark.parametrize(
    ("written", "text"),
    [
        ("Hello, world,", "Hello, world,"),
        ('"Hello, ""world"""', 'Hello, "world"'),
        ('6" nail', '6" nail'),
        ('"a" and "b"', '"a" and "b"'),
        ("a;b\tc", "a;b\tc"),
        ("a;1;2;3;4;5;6;7;8", "a;1;2;3;4;5;6;7;8"),
        ("1,000,000,000", "1,000,000,000"),
        ("12.50", "12.50"),
        ("مرحبا\u2028字", "مرحبا\u2028字"),
        ("", ""),
    ],
)
def test_text_stays_text(read, written, text):
    for header in ("", f"{HEADER},text\n"):
        (page,) = read(f"{header}{QUAD},{written}\n{QUAD},###\n")
        assert (page.texts, page.ignore.tolist(), page.scores) == ([text, "###"], [False, True], None)


@pytest.mark.parametrize(
    ("name", "ninth", "option", "expected"),
    [
        ("a.txt", "0.5", None, "score"),
        ("a.txt", "2015", None, None),
        ("a.txt", "12.50", None, None),
        ("a.txt", "1", None, None),
        ("a.txt", "1,000", None, None),
        ("a.txt", "2015", "text", "text"),
        ("a.txt", "2015", "score", "score"),
        ("a.txt", "0.5", "text", "text"),
        ("gt_a.txt", "0.5", None, "text"),
        ("gt_a.txt", "2015", None, "text"),
        ("res_a.txt", "87", None, "score"),
        ("a.csv", "35.5", None, "score"),
    ],
)
def test_a_ninth_number(read, name, ninth, option, expected):
    if expected is None:
        with pytest.raises(io.FormatError, match=r"line 1: .* may be a score or a transcription"):
            read(f"{QUAD},{ninth}", name)
    elif expected == "text":
        assert read(f"{QUAD},{ninth}", name, ninth=option)[0].texts == [ninth]
    else:
        assert read(f"{QUAD},{ninth}", name, ninth=option)[0].scores.tolist() == [float(ninth)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"{QUAD},0.5\n\n10,20,110,22\n", "line 3: expected a quad's eight numbers"),
        (f"10,20,110,22,word\n{QUAD},word\n", "line 1: expected a quad's eight numbers"),
        (f"{QUAD},word\n#REF!{QUAD[2:]},word\n", "line 2: expected a finite number, got '#REF!'"),
        (f"{QUAD},0.5\n{QUAD},nan\n", "line 2: expected a finite number, got 'nan'"),
        (f"{QUAD},0.5\n{QUAD},n/a\n{QUAD},0.7\n", "line 2: expected a finite number, got 'n/a'"),
        (f"{QUAD},0.5\n{QUAD}\n", "line 2: expected a finite number, got ''"),
        (f"1e999{QUAD[2:]}\n", "line 1: expected a finite number"),
        (f"{QUAD},{QUAD},word\n", "line 1: expected four corners"),
        (f"0,{QUAD},0.5\n", "line 1: the ninth field, '48'"),
        (f"10,20,110,word\n{QUAD},word\n", "line 1: expected a quad's eight numbers"),
        (f"{QUAD},0.5\n{QUAD},n/a\n", "line 2: expected a finite number, got 'n/a'"),
        (f"{QUAD},0.5\n{QUAD},0.9\n{QUAD},TOTAL\n", "line 3: .* say so with ninth="),
        (f"xa,xb,xc,xd,ya,yb,yc,yd,score\n{QUAD},0.5\n", "expected a header with x1"),
        (f"xmin,ymin,xmax,ymax,w,h,cx,cy,score\n{QUAD},0.5\n", "expected a header with x1"),
        ("a.jpg\t\nb.jpg\t[]\n", "line 1: expected an image's name, a tab"),
        (b"\xff\xd8\xff\xe0\0\x10JFIF", "got a binary file"),
        (f"3,{QUAD}\n1,{QUAD}\n", "line 1: the first column looks like"),
        (f"0 {QUAD}\n".replace(",", " "), "line 1: the first column looks like"),
        (f"0.5,{QUAD}\n", "line 1: the first column looks like"),
        (f"1,{QUAD}\n2,{QUAD}\n3,{QUAD}\n", "line 1: the first column looks like"),
        ("3 0.1 0.1 0.5 0.1 0.5 0.3 0.1 0.3\n", "line 1: the first column looks like"),
        (f"{QUAD},0.5,3\n", "line 1: every line has ten numbers"),
        ("1.200;0;4;0;4;2;0;2;0,5\n", "line 1: the comma in '0,5', beside '1.200'"),
        ("1,200\t0\t4\t0\t4\t2\t0\t2\n", "line 1: the comma in '1,200'"),
        (f"{HEADER},score\n{QUAD},0,5\n", "line 2: expected the header's 9 fields, got 10"),
        (f"{HEADER},score,score\n{QUAD},0.5,0.6\n", "each once"),
        (f"{HEADER},score\n{QUAD.replace(',', ';')};0.5\n", "line 1: expected the header to have the same"),
        ("Dear reader,\nthis is no label file.\n", "line 1: expected a quad's eight numbers"),
        ('a.jpg\t[]\nb.jpg\t[{"points": [[0, 0], [1, 1]]}]', "line 2: region 1: 'points' must be four"),
        ('a.jpg\t[{"points": [[0, 0]', "line 1: not valid JSON"),
        ("a.jpg\t[]\nb.jpg\n", "line 2: expected an image's name, a tab"),
        ('{"format": "quadnms",\n"version": 1,\n"pages": [,]}', "line 3, not valid JSON"),
        ('{"images": [], "annotations": []}', "expected a list of regions"),
    ],
)
def test_errors_name_the_file_and_the_line(read, text, message):
    with pytest.raises(io.FormatError, match=rf"a\.txt\b.*{message}"):
        read(text)


def test_dota(read):
    quad = QUAD.replace(",", " ")
    for title in ("", "imagesource:GoogleEarth\r\ngsd:0.146\r\n"):
        (page,) = read(f"{title}{quad} plane 0\r\n{quad} ship\r\n{quad} ship 2\r\n")
        assert (page.texts, page.ignore.tolist()) == (["plane", "ship", "ship"], [False, False, True])
    assert len(read("imagesource:GoogleEarth\ngsd:null\n")[0]) == 0
    assert read(f"{quad} Gate 1\n", format="icdar")[0].texts == ["Gate 1"]
    assert read(f"{quad} Gate 1\n", ninth="text")[0].texts == ["Gate 1"]


def test_paddle_names_repeat_and_may_have_lost_their_tab(read):
    regions = f'[{{"transcription": "###", "points": [{QUAD}], "difficult": false}}]'
    spreadsheet = '"' + regions.replace('"', '""') + '"'
    pages = read(f"Labels\nmy a.jpg\t{regions}\nmy a.jpg    {regions}\nmy a.jpg\t{spreadsheet}\n")
    assert [(page.name, page.ignore.tolist()) for page in pages] == [("my a.jpg", [True])] * 3


@pytest.mark.parametrize("column", ["image", "img", "Path", "file_name", "page_num", "frame"])
def test_an_image_column_makes_pages(read, column):
    pages = read(f"{column},{HEADER},score\n#a,{QUAD},1\nb,{QUAD},2\n#a,{QUAD},3\n", "a.csv")
    assert [(page.name, page.scores.tolist()) for page in pages] == [("#a", [1, 3]), ("b", [2])]


def test_pages_of_one_document_stay_apart(read):
    rows = f"1,a,{QUAD}\n2,a,{QUAD}\n1,b,{QUAD}\n"
    assert [page.name for page in read(f"page,file,{HEADER}\n{rows}")] == ["a_1", "a_2", "b_1"]
    rows = rows.replace("2,a", "2,c")
    assert [page.name for page in read(f"image_id,file_name,{HEADER}\n{rows}")] == ["a", "c", "b"]


def test_columns_as_detectors_name_them(read):
    (page,) = read(f"{HEADER},rec_score,det_score,class_id\n{QUAD},0.1,0.9,3\n")
    assert (page.scores.tolist(), page.texts) == ([0.9], ["3"])
    assert read(f"{HEADER},angle\n{QUAD},0.1\n")[0].scores is None
    assert read(f'[{{"points": [{QUAD}], "confidence": 0.5}}]')[0].scores.tolist() == [0.5]


@pytest.mark.parametrize("separator", [",", ";", "\t", " ", " , "])
def test_a_score_may_follow_the_text(read, separator):
    text = f"{QUAD},plane,0.9\n{QUAD},big ship,1\n".replace(",", separator)
    (page,) = read(text)
    assert (page.texts, page.scores.tolist()) == (["plane", "big ship"], [0.9, 1])
    assert read(text, ninth="text")[0].scores is None and read(text, "gt_a.txt")[0].scores is None


def test_ignored_regions_beside_a_script_or_prices(read):
    assert read(f"{QUAD},Latin,Exit\n{QUAD},Latin,###\n")[0].ignore.tolist() == [False, True]
    assert read(f"{QUAD},0.99\n{QUAD},0.50\n{QUAD},###\n")[0].texts == ["0.99", "0.50", "###"]


@pytest.mark.parametrize("text", ["Total,0.99", "Total, 0.99", "Latin,###", "a,"])
def test_a_text_that_looks_like_those_forms_reads_back(read, text):
    page = io.Page(EXPECTED.quads, texts=[text] * 2)
    assert list(map(content, read(io.dumps(page, format="icdar")))) == [content(page)]


@pytest.mark.parametrize("text", ["", "\n\n", f"{HEADER},score\n"])
def test_a_page_may_be_empty(read, text):
    (page,) = read(text)
    assert np.shape(page.quads) == (0, 4, 2)
