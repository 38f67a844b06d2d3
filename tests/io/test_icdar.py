"""ICDAR txt and its relatives: what follows the eight numbers."""

import pytest

from quadnms import io
from tests.io.samples import EXPECTED, HEADER, QUAD, QUADS, content

pytestmark = pytest.mark.filterwarnings("error")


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


@pytest.mark.parametrize("separator", [",", ";", "\t", " ", " , "])
def test_a_score_may_follow_the_text(read, separator):
    text = f"{QUAD},plane,0.9\n{QUAD},big ship,1\n".replace(",", separator)
    (page,) = read(text)
    assert (page.texts, page.scores.tolist()) == (["plane", "big ship"], [0.9, 1])
    assert read(text, ninth="text")[0].scores is None
    assert read(text, "gt_a.txt")[0].scores is None


def test_ignored_regions_beside_a_script_or_prices(read):
    assert read(f"{QUAD},Latin,Exit\n{QUAD},Latin,###\n")[0].ignore.tolist() == [False, True]
    assert read(f"{QUAD},0.99\n{QUAD},0.50\n{QUAD},###\n")[0].texts == ["0.99", "0.50", "###"]


@pytest.mark.parametrize("text", ["Total,0.99", "Total, 0.99", "Latin,###", "a,"])
def test_a_text_that_looks_like_those_forms_reads_back(read, text):
    page = io.Page(EXPECTED.quads, texts=[text] * 2)
    assert list(map(content, read(io.dumps(page, format="icdar")))) == [content(page)]


@pytest.mark.parametrize("name", ["gt_1.txt", "image_1.txt"])
def test_rctw(read, name):
    tails = ['0,"OPEN, 24"', '1,"###"', '1,"blurred"', '0,"6" nail"', '0,"2015"']
    (page,) = read("".join(f"{QUAD},{tail}\n" for tail in tails), name)
    assert page.texts == ["OPEN, 24", "###", "blurred", '6" nail', "2015"]
    assert (page.ignore.tolist(), page.scores) == ([False, True, True, False, False], None)
    assert read(f'{QUAD},1,"###"\n', name)[0].ignore.tolist() == [True]


@pytest.mark.parametrize("name", ["gt_a.txt", "a.txt", "a.csv"])
@pytest.mark.parametrize(
    "tails",
    [
        ["5,6,word", "plain"],
        ["5,600,###", "plain"],
        ["5,6"],
        ["100,200,300,100", ""],
        ["0,OPEN", "1,###"],
        ['1,"OPEN"'],
        ['0,"OPEN"', "plain"],
        ["0.9,word", "###"],
        ["3,word", "4,other", "###"],
        ["5,6,word,0.9", "plain,0.8"],
    ],
)
def test_further_numbers_do_not_slide_into_a_text(read, name, tails):
    text = "".join(f"{QUAD},{tail}\n" for tail in tails)
    for form in (text, text.replace(",", ";"), f"{HEADER},text\n{text}"):
        with pytest.raises(io.FormatError, match="columns="):
            read(form, name)
    assert read(text, name, ninth="text")[0].texts == tails
    assert read(text, name, columns=f"{HEADER},text")[0].texts == tails


@pytest.mark.parametrize("text", ["1,000", "2,500", "1,250,000 won", "10, Downing Street", "May 5, 2015"])
def test_a_texts_own_numbers_stay_in_it(read, text):
    assert read(f"{QUAD},{text}\n{QUAD},###\n", "gt_a.txt")[0].texts == [text, "###"]


@pytest.mark.parametrize("texts", [["12,50", "Total"], ["Gate,1", "Gate,2"]])
def test_numbers_that_are_most_likely_text_stay_in_it(read, texts):
    assert read("".join(f"{QUAD},{text}\n" for text in texts))[0].texts == texts


def test_an_address_among_words_is_no_fifth_corner(read):
    low = "10,300,400,300,400,320,10,320"
    lines = f"{QUAD},Shop\n{QUAD},Total\n{low},"
    assert read(f"{lines}14,16,18 High Street\n")[0].texts[2] == "14,16,18 High Street"
    with pytest.raises(io.FormatError, match=r"line 3: .* may hold more corners"):
        read(f"{lines}5,310,High Street\n")
    assert read(f"{lines}5,310\n")[0].texts[2] == "5,310"


@pytest.mark.parametrize("texts", [["a.jpg", "b.jpg", "a.jpg"], ["x,a.jpg", "y,b.jpg", "y,b.jpg"]])
def test_our_own_file_opens_if_its_texts_name_images(read, texts):
    written = "".join(f"{QUAD},{text}\n" for text in texts)
    assert io.dumps(io.Page([[int(n) for n in QUAD.split(",")]] * 3, texts=texts), format="icdar") == written
    assert read(written)[0].texts == texts


@pytest.mark.parametrize("texts", [None, ["a"]])
def test_our_own_file_opens_if_it_looks_like_yolos(read, texts):
    page = io.Page([[3, 0.1, 0.1, 0.5, 0.1, 0.5, 0.3, 0.1]], scores=[0.3], texts=texts)
    written = io.dumps(page, format="icdar")
    assert list(map(content, read(written))) == [content(page)]
    yolo = "3,0.1,0.1,0.5,0.1,0.5,0.3,0.1,0.3"
    for text, name in [
        (yolo, "a.txt"),
        (yolo, "a.csv"),
        (yolo, "gt_a.txt"),
        (yolo.replace(",", " "), "a.txt"),
    ]:
        with pytest.raises(io.FormatError, match="the first column looks like"):
            read(text, name)


def test_our_own_files_do_not_pass_for_xml(read):
    with pytest.raises(io.FormatError, match="the file is empty"):
        read("", "a.xml")
    assert [len(page) for page in read("", "a.xml", format="icdar")] == [0]
    assert read(io.dumps(io.Page(QUADS, name="<!--.jpg"), format="paddle"))[0].name == "<!--.jpg"


@pytest.mark.parametrize("name", ["gt_a.txt", "res_a.txt", "a.csv"])
@pytest.mark.parametrize(
    ("line", "after"),
    [
        ("3,0.1,0.1,0.5,0.1,0.5,0.3,0.1,0.3,word", ",text"),
        ("30,10,20,50,20,50,0,10,0", ""),
        (",".join(f"{float(cell):.18e}" for cell in f"3,{QUAD}".split(",")), ""),
        ('"' + f"3,{QUAD}".replace(",", '","') + '"', ""),
        (f"3,{QUAD},word", ",text"),
        (f"3,{QUAD},0.5", ",score"),
    ],
)
def test_a_leading_column_shifts_nothing(read, name, line, after):
    for header in ("", f"{HEADER},text\n") if after else [""]:
        with pytest.raises(io.FormatError, match="columns="):
            read(header + line, name)
    corners = [float(cell.strip('"')) for cell in line.split(",")[1:9]]
    assert read(line, name, columns=f"_,{HEADER}{after}")[0].quads.ravel().tolist() == corners


@pytest.mark.parametrize("name", ["gt_a.txt", "res_a.txt", "a.csv"])
def test_a_leading_column_near_y4_shifts_nothing(read, name):
    with pytest.raises(io.FormatError, match="the first column looks like"):
        read("48,10,20,110,20,110,50,10,48\n31,200,10,260,10,260,30,200,30\n", name)
    assert read("3;143;85;144;88;173;3;172;0.63\n", "a.txt")[0].scores.tolist() == [0.63]  # a score near x1


@pytest.mark.parametrize(
    ("tail", "columns"), [("{}", "image"), ("0.9,{}", "score,image"), ("{},a", "image,text")]
)
def test_an_images_name_after_the_corners_pools_nothing(read, tail, columns):
    lines = [f"{QUAD},{tail.format(name)}\n" for name in ("a.jpg", "b.jpg", "b.jpg")]
    with pytest.raises(io.FormatError, match="may be a text, or name the image"):
        read("".join(lines), "a.csv")
    assert [len(page) for page in read("".join(lines), columns=f"{HEADER},{columns}")] == [1, 2]
    with pytest.raises(io.FormatError, match="may be a text, or name the image"):
        read("".join(lines[:2]), "a.csv")


@pytest.mark.parametrize("tail", ["1,2,3,4", "5,6,word", "0.9,word", "a.jpg", "48", '0,"a"'])
def test_what_is_stated_is_not_guessed(read, tail):
    for options in {"format": "icdar", "ninth": "text"}, {"columns": f"{HEADER},text"}:
        assert read(f"3,10,20,110,20,110,50,10,{tail}", **options)[0].texts == [tail]
    (page,) = read(f"{QUAD},0.9,3", ninth="score")
    assert (page.scores.tolist(), page.texts) == ([0.9], ["3"])


def test_quotes_that_pair_up_across_lines_are_the_words_own(read):
    assert read(f'{QUAD},"Good\n{QUAD},day"\n{QUAD},"to')[0].texts == ['"Good', 'day"', '"to']
