"""Delimited files whose columns have names."""

import csv

import numpy as np
import pytest

from quadnms import io
from tests.io.samples import (
    HEADER,
    QUAD,
)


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


@pytest.mark.parametrize("separator", ",;\t| ")
@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
@pytest.mark.parametrize("place", [0, 8, 9])
@pytest.mark.parametrize("corners", [HEADER, "tl_x,tl_y,tr_x,tr_y,br_x,br_y,bl_x,bl_y"])
def test_what_the_csv_module_writes_reads_back(tmp_path, separator, quoting, place, corners):
    rng = np.random.default_rng(0)
    pieces = [*'",;| #\n', " " if separator == " " else "\t", "\r\n", "\n\n", "\n#", "a", "12", "字"]
    texts = ["#1", "#12", "# a", "#REF!", "Order\n#123", "end\n", "\nstart"]
    texts += ["".join(rng.choice(pieces, 5)).strip(" \t") for _ in range(40)]
    with open(tmp_path / "a.csv", "w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, delimiter=separator, quoting=quoting)
        for row, text in [(f"{corners},score", "text"), *((f"{QUAD},0.5", text) for text in texts)]:
            writer.writerow([*row.split(",")[:place], text, *row.split(",")[place:]])
    assert io.read_page(tmp_path / "a.csv").texts == texts


def test_a_blank_score_costs_no_other(read):
    with pytest.warns(UserWarning, match="scores are missing, which become 1 .*: region 2"):
        assert read(f"{HEADER},score\n{QUAD},0.25\n{QUAD},\n")[0].scores.tolist() == [0.25, 1]


def test_a_line_break_needs_no_header(read):
    assert read(f'{QUAD},"Order\n#123"\n{QUAD},b\n')[0].texts == ["Order\n#123", "b"]


def test_a_quote_that_would_swallow_a_quad_needs_the_format(read):
    text = f'{HEADER},text\n{QUAD},"Good\n{QUAD},day"\n'
    with pytest.raises(io.FormatError, match=r"line 2: .*format="):
        read(text)
    assert read(text, format="csv")[0].texts == [f"Good\n{QUAD},day"]
    assert read(text, format="icdar")[0].texts == ['"Good', 'day"']


def test_a_damaged_row_that_starts_with_a_hash_is_no_comment(read):
    with pytest.raises(io.FormatError, match="line 3: expected a finite number"):
        read(f"text,{HEADER}\n# a note\n#1,10,20,110,22\na,{QUAD}\n")


FAR = "0,500,40,500,40,510,0,510"


@pytest.mark.parametrize("score", ["", ",score"])
@pytest.mark.parametrize(
    ("column", "values", "second"),
    [
        ("image_filename", "a b", FAR),
        ("source", "a.jpg b.jpg", FAR),
        ("scan_nr", "1 2", FAR),
        ("Bild", "a b", QUAD),
        ("sample", "1 2", QUAD),
        ("", "a.jpg b.jpg", FAR),
    ],
)
def test_a_column_that_may_name_images_must_be_settled(read, column, values, second, score):
    a, b = values.split()
    text = f"{column},{HEADER}{score}\n{a},{QUAD}{score and ',1'}\n{b},{second}{score and ',1'}\n"
    with pytest.raises(io.FormatError, match=rf"may tell images apart.*\(--columns\) image,{HEADER}{score};"):
        read(text)
    assert [page.name for page in read(text, columns=f"image,{HEADER}{score}")] == [a, b]
    assert [len(page) for page in read(text, columns=f"_,{HEADER}{score}")] == [2]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("column", ["", "index", "id"])
def test_an_index_may_name_images_only_if_a_page_repeats_it(read, column):
    rows = [f"0,{QUAD},0.5", f"1,{QUAD},0.5"] * 2
    with pytest.raises(io.FormatError, match="may tell images apart"):
        read("\n".join([f"{column},{HEADER},score", *rows]))
    paged = [f"{row},{page}" for row, page in zip(rows, "1122", strict=True)]
    assert [len(page) for page in read("\n".join([f"{column},{HEADER},score,page", *paged]))] == [2, 2]


def test_rows_that_all_start_with_a_hash_do_not_vanish_unnoticed(read):
    text = f"#1,{QUAD}\n#2,{FAR}\n"
    with pytest.raises(io.FormatError, match="line 1: every quad's line starts with #"):
        read(text)
    assert len(read(text, format="icdar")[0]) == 0
    assert read(text, columns=f"text,{HEADER}")[0].texts == ["#1", "#2"]


def test_a_known_page_column_does_not_hide_another(read):
    for header, first, second in [("page,source", "1,a.pdf", "1,b.pdf"), ("file,slide", "a,1", "a,2")]:
        text = f"{header},{HEADER}\n{first},{QUAD}\n{second},{FAR}\n"
        with pytest.raises(io.FormatError, match="may tell images apart"):
            read(text)
        assert len(read(text, columns=f"image,image,{HEADER}")) == 2


@pytest.mark.parametrize(("column", "values"), [("language", ["en", "de"]), ("sample", [1, 2])])
def test_a_column_that_only_might_name_images_is_refused(read, column, values):
    text = f"{column},{HEADER},score\n{values[0]},{QUAD},0.5\n{values[1]},{FAR},1\n"
    with pytest.raises(io.FormatError, match=f"'{column}' may tell images apart"):
        read(text)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("columns", "first", "second", "quad"),
    [
        ("source", "a.jpg", "a.jpg", QUAD),
        ("id", "1", "2", QUAD),
        ("ratio", "1.5", "2.5", QUAD),
        ("width", "100", "101", QUAD),
        ("image,crop_path", "a,1.png", "a,2.png", QUAD),
        ("image,language", "a,en", "a,de", FAR),
        ("Unnamed: 0.1", "0", "1", QUAD),
    ],
)
def test_other_columns_are_skipped(read, columns, first, second, quad):
    (page,) = read(f"{HEADER},score,{columns}\n{QUAD},0.5,{first}\n{quad},1,{second}\n")
    assert (page.scores.tolist(), page.texts) == ([0.5, 1], None)


def test_overlapping_quads_of_one_file_that_differ_in_a_column_are_refused(read):
    with pytest.raises(io.FormatError, match="'language' may tell images apart"):
        read(f"{HEADER},score,image,language\n{QUAD},0.5,a,en\n{QUAD},1,a,de\n")


def test_files_of_one_name_are_not_pooled_unnoticed(read):
    rows = f"{QUAD},train,1.jpg,x\n{QUAD},test,1.jpg,x\n"
    for column in "folder", "video", "image_dir", "split":
        with pytest.raises(io.FormatError, match="may tell images apart"):
            read(f"{HEADER},{column},file,text\n{rows}")
    assert [page.name for page in read(rows, columns=f"{HEADER},image,image,text")] == ["train", "test"]


@pytest.mark.parametrize("texts", [("Hello, world", "b"), ("a", "12"), ("a", "123"), ("a", "")])
def test_row_names_under_a_shorter_header_shift_nothing(read, texts):
    with pytest.raises(io.FormatError, match="columns="):
        read(f"{HEADER},text\n0,{QUAD},{texts[0]}\n1,{FAR},{texts[1]}\n")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("index", [("", "", ""), (",", "0,", "1,")])
def test_names_added_to_the_numbers_of_pandas(read, index):
    lines = "0,1,2,3,4,5,6,7,text,score,ignore", f"{QUAD},a,0.5,", f"{FAR},b,1,1.0"
    (page,) = read("\n".join(map(str.__add__, index, lines)), "a.csv")
    assert (page.texts, page.scores.tolist(), page.ignore.tolist()) == (["a", "b"], [0.5, 1], [False, True])


def test_the_padding_of_a_spreadsheet(read):
    rows = f"{QUAD},Hello, world\n{QUAD},b,\n{FAR},###,\n"
    (page,) = read(rows)
    assert (page.texts, page.ignore.tolist()) == (["Hello, world", "b", "###"], [False, False, True])
    with pytest.raises(io.FormatError, match="line 2: 'world' is in a column with no name"):
        read(f"{HEADER},text,\n{QUAD},Hello, world\n{FAR},b,\n")
    (page,) = read(f"{QUAD},0,abc\n{FAR},1,###\n", "gt_1.txt", ninth="text")
    assert page.ignore.tolist() == [False, True]


@pytest.mark.parametrize("header", ["", f"{HEADER},text\n"])
@pytest.mark.parametrize("separator", ",\t; ")
@pytest.mark.parametrize("texts", [["word,0.9,en", "b"], ["word,0.9", "b"], ["a,95,en", "b,80,de"]])
def test_no_number_slides_into_a_text_unnoticed(read, header, separator, texts):
    text = header + "".join(f"{QUAD},{own}\n" for own in texts)
    text, options = text.replace(",", separator), {}
    if header or separator != ",":  # in ICDAR's own form, the text runs to the end of the line
        with pytest.raises(io.FormatError, match="ninth=text"):
            read(text)
        options = {"ninth": "text"}
    assert read(text, **options)[0].texts == [own.replace(",", separator) for own in texts]


@pytest.mark.filterwarnings("error")
def test_numbers_that_are_plainly_a_texts_own(read):
    texts = ["Total $1,250.00", "March 3, 2020", "10, Downing Street", "1,000", "word"]
    assert read("".join(f"{QUAD},{text}\n" for text in texts))[0].texts == texts
    texts = ["Gate,1", "a,2,b", "###,"]
    assert read(io.dumps(io.Page([range(8)] * 3, texts=texts), format="icdar"))[0].texts == texts


@pytest.mark.parametrize("last", ["Summe,10,520,150,522,150,560,9,558", f"Grand Total,{QUAD}"])
def test_a_spreadsheets_total_is_no_page(read, last):
    text = f"image,{HEADER}\na,{QUAD}\nb,{FAR}\n{last}\n"
    with pytest.raises(io.FormatError, match="line 4: this row looks like a spreadsheet's total"):
        read(text)
    assert len(read(text, format="csv", columns=f"image,{HEADER}")) == 3
    assert read(f"text,{HEADER}\na,{QUAD}\nTotal,{FAR}\n")[0].texts == ["a", "Total"]


@pytest.mark.parametrize("columns", ["x1,y1", f"{HEADER},socre", f"{HEADER},x1"])
def test_mistyped_columns_are_refused(read, columns):
    with pytest.raises(ValueError, match="columns must name"):
        read(QUAD, columns=columns)
