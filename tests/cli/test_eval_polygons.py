"""`quadnms eval` on curved outlines."""

import json

import numpy as np

from quadnms import io
from quadnms._cli import main

CORNER, SQUARE = "0,0,90,0,90,20,20,20,20,90,0,90", "0,0,90,0,90,90,0,90"
FAR = "200,0,250,0,290,10,290,30,200,30"


def figures(capsys, *arguments):
    assert main(["eval", *map(str, arguments), "--json"]) == 0
    result = json.loads(capsys.readouterr().out)
    return [result[key] for key in ("n_matches", "n_predictions", "n_truth")]


def test_files_as_total_text_has_them(tmp_path, capsys):
    files = {
        "truth/poly_gt_img1.txt": f"{CORNER},word\n{FAR},###\n",
        "truth/poly_gt_img2.txt": f"{CORNER},word\n",
        "found/img1.txt": f"{FAR}\n{CORNER}\n",
        "found/img2.txt": f"{SQUARE}\n",  # the corner's rectangle, which is mostly background
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    assert figures(capsys, tmp_path / "found", tmp_path / "truth", "--input-format", "polygons") == [1, 2, 2]


def test_a_score_threshold_keeps_the_outlines(tmp_path, capsys):
    corner, far = (np.array(text.split(","), float).reshape(-1, 2) for text in (CORNER, FAR))
    io.write(tmp_path / "found.json", io.Page([far, corner], scores=[0.25, 0.75]))
    io.write(tmp_path / "truth.json", io.Page([corner, far]))
    arguments = tmp_path / "found.json", tmp_path / "truth.json", "--score-threshold"
    assert figures(capsys, *arguments, 0.5) == [1, 1, 2]
    assert figures(capsys, *arguments, 0.9) == [0, 0, 2]
