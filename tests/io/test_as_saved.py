"""Text files as people, Windows and spreadsheets save them: the clean file's result, or a clear error."""

import os

import numpy as np
import pytest

from quadnms import io
from tests.io.samples import CLEAN, EXPECTED, FILES, HEADER, PIECES, QUAD, QUADS, SAMPLES, SCORES, content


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
        "\t" + CLEAN.replace(",", "\t").replace("\n", "\n\t"),
        f"id,{HEADER},score\n,".replace(",", "\t") + CLEAN.replace("\n", "\n7,", 1).replace(",", "\t"),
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
    ("text", "message"),
    [
        (f"{QUAD},0.5\n\n10,20,110,22\n", "line 3: expected a quad's eight numbers"),
        (f"10,20,110,22,word\n{QUAD},word\n", "line 1: expected a quad's eight numbers"),
        (f"{QUAD},word\n#REF!{QUAD[2:]},word\n", "line 2: expected a finite number, got '#REF!'"),
        (f"{QUAD},0.5\n{QUAD},nan\n", "line 2: expected a finite number, got 'nan'"),
        (f"{QUAD},0.5\n{QUAD},n/a\n{QUAD},0.7\n", "line 2: expected a finite number, got 'n/a'"),
        (f"{QUAD},0.5\n{QUAD}\n", "line 2: expected a finite number, got ''"),
        (f"1e999{QUAD[2:]}\n", "line 1: expected a finite number"),
        (f"{QUAD},{QUAD},word\n", "line 1: these may be polygons"),
        (f"0,{QUAD},0.5\n", "line 1: the first column looks like"),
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
        ('a.jpg\t[]\nb.jpg\t[{"points": [[0, 0], [1]]}]', "line 2: region 1: 'points' must be 3 or"),
        ('a.jpg\t[{"points": [[0, 0]', "line 1: not valid JSON"),
        ("a.jpg\t[]\nb.jpg\n", "line 2: expected an image's name, a tab"),
        ('{"format": "quadnms",\n"version": 1,\n"pages": [,]}', "line 3, not valid JSON"),
        ('{"images": []}', "expected a list of regions"),
    ],
)
def test_errors_name_the_file_and_the_line(read, text, message):
    with pytest.raises(io.FormatError, match=rf"a\.txt\b.*{message}"):
        read(text)


@pytest.mark.parametrize("text", ["", "\n\n", f"{HEADER},score\n"])
def test_a_page_may_be_empty(read, text):
    (page,) = read(text)
    assert np.shape(page.quads) == (0, 4, 2)


@pytest.mark.filterwarnings("ignore::UserWarning", "ignore:.*escape sequence")  # the latter is NumPy's
def test_damaged_files_give_only_clear_errors(tmp_path):
    rows = np.column_stack([QUADS, SCORES])
    np.save(tmp_path / "a.npy", rows)
    np.savez(tmp_path / "quads.npz", quads=rows[:, :8], scores=rows[:, 8])
    np.savez_compressed(tmp_path / "maps.npz", prob=rows)
    header = "image,x1,y1,x2,y2,x3,y3,x4,y4,score,ignore,text"
    (tmp_path / "a.csv").write_text(f"A title\n{header}\na,0,0,4,0,4,2,0,2,0.5,0,word\n", "utf-16")
    (tmp_path / "b.csv").write_text(f'{header}\na,0,0,4,0,4,2,0,2,"0,5",0,word\n'.replace(",", ";"))
    (tmp_path / "c.csv").write_text(",0,1,2,3,4,5,6,7,8\n0,0,0,4,0,4,2,0,2,0.5\n")
    seeds = {path.name: path.read_bytes() for path in sorted([*tmp_path.iterdir(), *FILES.iterdir()])}
    pieces = [piece.encode() for piece in [*PIECES, "\n", "\0", "null", "1e999", "9" * 5000, "[" * 5000]]
    rng = np.random.default_rng(0)
    refused = 0
    for name, seed in seeds.items():
        for _ in range(int(os.environ.get("QUADNMS_FUZZ_ROUNDS", 120))):
            damaged = bytearray(seed)
            for _ in range(rng.integers(1, 4)):
                start, length = rng.integers(len(seed)), rng.choice([0, 1, 1, 4, 40, 4000])
                same_size = rng.bytes(len(damaged[start : start + length]))
                damaged[start : start + length] = [b"", same_size, *pieces][
                    rng.integers(2 if rng.random() < 0.5 else len(pieces) + 2)
                ]
            (tmp_path / name).write_bytes(damaged)
            try:
                (io.read_maps if name == "maps.npz" else io.read)(tmp_path / name)
            except io.FormatError as error:
                refused += 1
                assert str(error).startswith(str(tmp_path / name))
    assert refused > 60 * len(seeds)
