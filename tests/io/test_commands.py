"""The reading options, as the commands take them."""

import json

from quadnms._cli import main
from tests.io.samples import HEADER, QUAD


def test_eval_takes_columns_for_each_side(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "found.csv").write_text(f"7,{QUAD},0.9\n")
    (tmp_path / "gt_a.txt").write_text(f"{QUAD},0,OPEN\n0,90,40,90,40,99,0,99,1,blurred\n")
    command = ["eval", "found.csv", "gt_a.txt", "--json", "--columns", f"_,{HEADER},score"]
    assert main(command) == 2
    assert "(--truth-columns)" in capsys.readouterr().err
    assert main([*command, "--truth-columns", f"{HEADER},ignore,text"]) == 0
    assert json.loads(capsys.readouterr().out)["f_score"] == 1


def test_a_readers_warning_is_one_line(tmp_path, capsys):
    (tmp_path / "a.txt").write_text(f"{QUAD},Total\n{QUAD},12,50\n")
    assert main(["eval", str(tmp_path / "a.txt"), str(tmp_path / "a.txt")]) == 0
    lines = capsys.readouterr().err.splitlines()
    assert [
        line.startswith("quadnms: ") and "line 2: '12,50' is read as a text" in line for line in lines
    ] == [True] * 2
