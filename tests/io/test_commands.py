"""What the commands make of label files."""

import json
import ntpath
import os
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from quadnms import io
from quadnms._cli import main
from tests.io.samples import HEADER, QUAD
from tests.page.samples import invoice


def test_eval_takes_columns_for_each_side(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "found.csv").write_text(f"7,{QUAD},0.9\n")
    (tmp_path / "gt_a.txt").write_text(f"{QUAD},0,OPEN\n0,90,40,90,40,99,0,99,1,blurred\n")
    command = ["eval", "found.csv", "gt_a.txt", "--json", "--columns", f"_,{HEADER},score"]
    assert main(command) == 2
    assert "(--truth-columns)" in capsys.readouterr().err
    assert main([*command, "--truth-columns", f"{HEADER},ignore,text"]) == 0
    assert json.loads(capsys.readouterr().out)["f_score"] == 1


def box(x, y):
    return [x, y, x + 40, y, x + 40, y + 10, x, y + 10]


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def command(line, **files):
        for name, value in files.items():
            Path(name.replace("_", ".")).write_text(value if isinstance(value, str) else json.dumps(value))
        return main(line.split()), *capsys.readouterr()

    return command


def test_results_pair_with_the_truth_by_id(command):
    names = ["2.jpg", "1.jpg", "same.jpg", "same.jpg"]
    pages = [io.Page([box(0, 20 * n)], name=name, classes=["sign"]) for n, name in enumerate(names)]
    io.write("t.json", pages, format="coco", image_size=(99, 99), class_names=["car", "sign"])
    results = [entry | {"score": 0.5} for entry in json.loads(Path("t.json").read_text())["annotations"]]
    status, out, err = command("eval r.json t.json --json", r_json=results[::-1])
    assert (status, json.loads(out)["n_matches"], json.loads(out)["f_score"]) == (0, 4, 1)
    assert io.read("r.json", class_names=["car", "sign"])[0].classes == ["sign"]
    status, _, err = command("eval r.json t.json", r_json=[*results, results[0] | {"image_id": 9}])
    assert status == 1 and "9: these predictions have no page of truth" in err


@pytest.mark.parametrize(("threshold", "n_matches"), [(0.66, 1), (0.67, 0)])
def test_an_object_of_several_polygons_is_one_region(command, threshold, n_matches):
    parts = [box(0, 0), np.reshape(box(80, 0), (4, 2))[::-1].ravel().tolist(), box(0, 0)]
    coco = {"images": [{"id": 1, "file_name": "a"}], "annotations": [{"image_id": 1, "segmentation": parts}]}
    labelme = {"shapes": [{"label": "a", "group_id": 0, "points": part} for part in parts]}
    for truth in coco, labelme:  # they cover two thirds of the prediction
        line = f"eval a.txt t.json --json --iou-threshold {threshold}"
        figures = json.loads(command(line, a_txt="0,0,120,0,120,10,0,10,0.9", t_json=truth)[1])
        assert (figures["n_truth"], figures["n_matches"]) == (1, n_matches)


@pytest.mark.parametrize("verb", ["convert", "run --by-class"])
@pytest.mark.parametrize(
    "text",
    [
        "0 0 9 0 9 9 0 9 plane 0\n0 20 9 20 9 29 0 29 ship 0\n",
        f"{HEADER},class\n{QUAD},plane\n{QUAD},ship\n",
        f"{HEADER},class,text\n{QUAD},plane,a\n{QUAD},ship,a\n",
        [{"points": box(0, 0), "class": name} for name in ("plane", "ship")],
        {"shapes": [{"points": box(0, 0), "label": name, "difficult": False} for name in ("plane", "ship")]},
    ],
)
def test_classes_stay_apart(command, verb, text):
    start = f"{verb} a.txt --image-size 200x200 --format"
    assert io.loads(command(f"{start} coco", a_txt=text)[1])[0].classes == ["plane", "ship"]
    status, out, err = command(f"{start} yolo-obb")
    assert status and not out and "--class-names" in err
    assert [line[0] for line in command(f"{start} yolo-obb --class-names ship,plane")[1].splitlines()] == [
        *"10"
    ]


@pytest.mark.parametrize(
    "text",
    [
        "0 0 9 0 9 9 0 9 plane 0\n0 20 9 20 9 29 0 29 ship 0\n",
        f"{HEADER},class\n{QUAD},plane\n{QUAD},ship\n",
        json.dumps(
            {"shapes": [{"points": box(0, 0), "label": n, "difficult": False} for n in ("plane", "ship")]}
        ),
    ],
)
def test_classes_stay_apart_in_python_too(text):
    (page,) = io.loads(text, image_size=(200, 200))
    assert page.texts == page.classes == ["plane", "ship"]
    for format in "coco", "labelme", "dota", "json":
        assert io.loads(io.dumps(page, format=format))[0].classes == ["plane", "ship"]
    assert json.loads(io.dumps(page, format="labelme"))["shapes"][0]["description"] == ""
    with pytest.raises(ValueError, match="class_names="):
        io.dumps(page, format="yolo-obb")
    for names, numbers in (["ship", "plane"], "10"), (["text"], "00"):
        lines = io.dumps(page, format="yolo-obb", class_names=names).splitlines()
        assert "".join(line[0] for line in lines) == numbers


@pytest.mark.parametrize("rows", ["words", "lines"])
def test_ordering_a_page_reports_the_parts_that_it_replaces(command, rows):
    io.write("a.json", invoice())
    status, out, err = command(f"convert a.json --format json --reading-order {rows} --no-columns --strict")
    assert (status, out) == (1, "") and "tables' cells, which --reading-order" in err
    assert "blocks of the kind 'table'" in err and ("form a line" in err) == (rows == "lines")
    assert command(f"convert a.txt --format json --reading-order {rows} --strict", a_txt=QUAD)[0] == 0


def test_the_file_of_regions_is_an_input_like_the_others(command):
    regions = [{"points": box(0, 0), "class": "title"}, {"points": [1, 2, 3, 4], "class": "slip"}]
    Path("out").mkdir()
    Path("out/a.json").write_text(json.dumps(regions))
    line = "convert a.txt --format json --reading-order words --regions out/a.json"
    status, _, err = command(f"{line} -o out", a_txt=QUAD)
    assert status == 2 and "also an input" in err
    assert "quadnms: out/a.json: not read: outlines of fewer than three points" in err


def test_a_writers_loss_is_the_commands_own_line(command):
    status, _, err = command("run a.txt -o b.txt --format yolo-obb --image-size 99x99", a_txt=f"{QUAD},0.9")
    assert status == 0 and "quadnms: b.txt: the yolo-obb format cannot hold: corners outside" in err


def test_labelmes_labels_may_be_either(command):
    start = "convert a.json --image-size 99x99 --format yolo-obb"
    status, _, err = command(start, a_json={"shapes": [{"points": box(0, 0), "label": "EXIT"}]})
    assert status == 1 and "may be classes or texts" in err
    assert command(f"{start} --class-names text")[1].startswith("0 0 0 ")


@pytest.mark.parametrize(
    ("text", "what"),
    [
        ("a.jpg\t" + json.dumps([{"points": box(0, 0), "linking": [[1, 2]]}]), "the key 'linking'"),
        ({"format": "quadnms", "version": 1, "pages": [{"regions": [], "dpi": 3}]}, "the key 'dpi'"),
        (f"{HEADER},score,angle\n{QUAD},0.5,3\n", "the column 'angle'"),
        (f"{QUAD},a\n#{QUAD},b\n", "quads in comments (1 line)"),
        ([{"points": box(0, 0)}, {"points": [1, 2, 3, 4], "text": "x"}], "a.txt, region 2 'x'"),
        (
            [{"points": box(0, 0)}, {"points": box(0, 0), "score": 0.5}],
            "become 1 (1 region): a.txt, region 1",
        ),
    ],
)
def test_strict_refuses_whatever_is_not_read(command, text, what):
    status, out, err = command("convert a.txt --format json --strict", a_txt=text)
    assert (status, out) == (1, "") and what in err
    assert command("convert a.txt --format json")[0] == 0


@pytest.mark.parametrize("flags", ["page-xml", "hocr", "icdar --decimals 0"])
def test_fractions_are_not_rounded_to_nothing(command, flags):
    text = "0.1,0.1,0.3,0.1,0.3,0.2,0.1,0.2,a"
    status, out, err = command(f"convert a.txt --image-size 99x99 --format {flags}", a_txt=text)
    assert (status, out) == (1, "") and "rounded to no size" in err


@pytest.mark.parametrize("text", ["", "\0\0\0", '<?xml version="1.0"?>\n<PcG', "<PcGts><Page"])
def test_damaged_xml_in_a_folder_is_reported(command, text):
    status, _, err = command("convert . -o out --format json", a_txt=QUAD, b_xml=text, mets_xml="<m:mets/>")
    assert status == 1 and "b.xml" in err and "mets" not in err and Path("out/a.json").exists()


def test_hocr_named_html_is_found_in_a_folder(command):
    hocr = io.dumps(io.Page([box(0, 0)], texts=["a"], image_size=(99, 99)), format="hocr")
    assert command("convert . --format text", a_html=hocr, index_html="<html></html>")[:2] == (0, "a\n")


def test_a_picture_on_another_drive(command, monkeypatch):
    monkeypatch.setattr(os.path, "relpath", lambda *_: ntpath.relpath("C:/a.png", "D:/labels"))
    Image.new("L", (200, 99)).save("a.png")
    assert command("convert a.txt -o a.json --format labelme --images .", a_txt=QUAD)[0] == 0
    assert Path(io.read_page("a.json").name) == Path("a.png").absolute()
