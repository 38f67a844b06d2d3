"""`quadnms run`, `compare` and `eval`."""

import json
import os
import re
import shutil
import subprocess
import sys
from contextlib import nullcontext
from pathlib import Path

import cv2
import numpy as np
import pytest

import quadnms
from quadnms import io
from quadnms._cli import main
from quadnms._cli.compiling import NOTICE
from tools.samples import DATA

ROOT = Path(__file__).parents[2]
WORD, NEAR, FAR = "0,0,40,0,40,10,0,10", "4,0,44,0,44,10,4,10", "0,50,40,50,40,60,0,60"
CANDIDATES = f"{WORD},0.75\n{NEAR},0.25\n{FAR},0.5\n"
REGIONS = f"1,0,41,0,41,10,1,10,0.5\n{FAR},0.5\n"


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Run a command in a scratch folder that has `files`, and return its status, output and errors."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("quadnms._cli.announce_compiling", nullcontext)  # it depends on the tests before

    def command(line, *arguments, files=None):
        for name, text in (files or {}).items():
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_text(text, "utf-8")
        try:
            status = main([*line.split(), *map(str, arguments)])
        except SystemExit as stop:
            status = stop.code
        return status, *capsys.readouterr()

    return command


def test_the_demo_command_needs_no_torch(tmp_path):
    (tmp_path / "torch.py").write_text("raise ImportError('torch is not installed')")
    maps, image = DATA / "east/page_skewed.npz", DATA / "images/page_skewed.jpg"
    options = ["-o", "out.txt", "--iou-threshold", "0.3", "--image", image, "--draw", "out.png"]
    run = subprocess.run(
        [sys.executable, "-m", "quadnms", "run", maps, *options],
        cwd=tmp_path,
        env={**os.environ, "PYTHONPATH": str(ROOT)},
        capture_output=True,
        text=True,
    )
    assert (run.returncode, run.stderr.removeprefix(f"quadnms: {NOTICE}\n")) == (0, "")
    assert re.match(r"291 regions in [\d.]+ m?s", run.stdout)
    page = io.read_page(tmp_path / "out.txt")
    with np.load(maps) as expected:
        assert np.allclose(page.quads, expected["merged_quads"], atol=1e-3)
        assert np.allclose(page.scores, expected["merged_scores"], atol=1e-6)
    drawn = quadnms.draw(image, page.quads.astype(np.float32))  # as the command had them, before writing
    assert np.array_equal(cv2.imread(str(tmp_path / "out.png"))[..., ::-1], drawn)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("", REGIONS),
        ("--iou-threshold 0.9", CANDIDATES),
        ("--score-threshold 0.6", f"{WORD},0.75\n"),
        ("--method nms", f"{WORD},0.75\n{FAR},0.5\n"),
        ("--score max", REGIONS.replace("0.5", "0.75", 1)),
        ("--format dota", "1 0 41 0 41 10 1 10 text 0\n0 50 40 50 40 60 0 60 text 0\n"),
    ],
)
def test_regions_go_to_standard_output_and_the_summary_does_not(command, options, expected):
    status, out, err = command(f"run a.txt {options}", files={"a.txt": CANDIDATES})
    assert (status, out) == (0, expected) and re.match(r"\d regions? in", err)


def test_a_region_keeps_the_class_of_its_best_candidate(command):
    files = {"a.txt": f"{NEAR},0.25,cat\n{WORD},0.75,dog\n"}
    assert command("run a.txt", files=files)[1] == '1,0,41,0,41,10,1,10,0.5,"dog"\n'
    assert command("run a.txt --by-class")[1] == f'{NEAR},0.25,"cat"\n{WORD},0.75,"dog"\n'


def test_a_lone_number_is_a_score_and_no_score_is_announced(command):
    assert (
        command("run a.txt --score sum", files={"a.txt": f"{WORD},30\n{WORD},5\n"})[1] == f"{WORD},3.5e+01\n"
    )
    _, out, err = command("run a.txt", files={"a.txt": WORD})
    assert out == f"{WORD},1.0\n" and "has no scores" in err


def test_a_picture_of_another_size_is_pointed_out(command):
    cv2.imwrite("small.png", np.zeros((300, 400), np.uint8))
    status, _, err = command("run --image small.png --draw out.png", DATA / "east/page_skewed.npz")
    assert status == 0 and "small.png is 400 x 300, and the maps are of an input of 1024 x 1024" in err


def test_db_maps(command):
    assert command("run -o out.json --preset rapidocr", DATA / "db/receipt.npz")[0] == 0
    maps = io.read_maps(DATA / "db/receipt.npz")
    expected = quadnms.postprocess_db(maps["prob"], preset="rapidocr", image_size=maps["image_hw"])
    assert len(expected) and np.array_equal(io.read_page("out.json").quads, expected.quads)


def test_a_batch_of_maps_is_a_page_for_each_image(command):
    maps = io.read_maps(DATA / "east/receipt.npz")
    np.savez("a.npz", score=[maps["score"] * 0, maps["score"]], geometry=[maps["geometry"]] * 2)
    assert command("run a.npz -o Label.txt --iou-threshold 0.3")[0] == 0
    assert [(page.name, len(page)) for page in io.read("Label.txt")] == [("a_0.npz", 0), ("a_1.npz", 56)]


@pytest.mark.parametrize("jobs", [1, 2])
def test_one_bad_file_is_reported_and_the_rest_are_done(command, jobs):
    files = {
        "in/a.csv": CANDIDATES,
        "in/b\x1b[2J.txt": f"{WORD},1\n1,2,3\n",
        "in/c.npz": "PK",
        "in/d/e.txt": "",
    }
    status, out, err = command(f"run in missing.txt -o in/out --jobs {jobs}", files=files)
    assert status == 1 and re.match(r"2 regions from 2 files .* 3 failed", out)
    assert all(part in err for part in (r"in/b\x1b[2J.txt, line 2:", "in/c.npz:", "missing.txt: No such"))
    written = {str(path): path.read_text() for path in Path("in/out").rglob("*") if path.is_file()}
    assert written == {"in/out/a.txt": REGIONS, "in/out/d/e.txt": ""}
    assert "from 2 files" in command("run in -o in/out")[1]  # its own results are not taken for inputs


def test_several_inputs_in_one_file(command):
    assert command("run in -o all.json", files={"in/a.txt": CANDIDATES, "in/b/a.txt": f"{FAR},0.5"})[0] == 0
    assert [(page.name, len(page)) for page in io.read("all.json")] == [("a.txt", 2), ("b/a.txt", 1)]
    assert command("run in")[1] == Path("all.json").read_text()


def test_a_file_of_several_pages_needs_no_format(command):
    os.mkdir("in")
    io.write("in/a.json", [io.Page([[0, 0, 4, 0, 4, 1, 0, 1]], scores=[1], name=name) for name in "xy"])
    assert command("run in/a.json")[:2] == (0, Path("in/a.json").read_text())
    assert command("run in -o iou_0.5")[0] == 0
    assert [page.name for page in io.read("iou_0.5/a.txt")] == ["x", "y"]


@pytest.mark.skipif(sys.platform != "linux", reason="needs such names, and /dev/fd")
class TestOddFiles:
    def test_a_name_that_a_format_cannot_hold_costs_no_other_file(self, command):
        names = ["a\tb.txt", "c.txt", os.fsdecode(b"d\xff.txt")]
        assert command("run in -o all.json", files={f"in/{name}": CANDIDATES for name in names})[0] == 0
        assert [page.name for page in io.read("all.json")] == names
        status, out, _ = command("run in -o Label.txt")
        assert status == 1 and "2 failed" in out and io.read_page("Label.txt").name == "c.txt"

    def test_a_pipe_is_read_once(self, command):
        reader, writer = os.pipe()
        os.write(writer, f"{WORD},30\n".encode())
        os.close(writer)
        assert command(f"run /dev/fd/{reader}")[:2] == (0, f"{WORD},3.0e+01\n")
        os.close(reader)

    def test_linked_folders_are_searched_and_loops_are_not(self, command):
        command("--version", files={"in/a.txt": CANDIDATES, "more/b.txt": CANDIDATES})
        for link, target in {"in/more": "../more", "more/back": "../in", "in/up": ".."}.items():
            os.symlink(target, link)
        assert [page["name"] for page in json.loads(command("run in")[1])["pages"]] == ["a.txt", "more/b.txt"]


def test_a_terminal_gets_a_progress_bar(command, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    assert "2/2" in command("run in -o out", files={"in/a.txt": CANDIDATES, "in/b.txt": CANDIDATES})[2]
    assert command("run in -o out --quiet") == (0, "", "")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("run in/a.txt -o in/../in/a.txt", "also an input"),
        ("run in/a.txt -o link.txt", "also an input"),
        ("run in/a.txt -o hard.txt", "also an input"),
        ("run in/a.txt -o new/../hard.txt", "also an input"),
        ("run in -o in", "also an input"),
        ("run in/a.txt --image a.png --draw a.png", "also an input"),
        ("compare in/a.txt --image a.png --draw a.png", "also an input"),
        ("run in -o out", "two results would go to this file"),
        ("run in -o all.txt", "holds one page"),
        ("run in --draw out.png", "needs one input"),
        ("run in/a.txt --draw out.svg", "must end in .png"),
        ("run in/a.txt --image a.png", "needs --draw"),
        ("run in/a.txt -o out.yaml", "ends in one of .txt, .json"),
        ("run in --encoding nonsense", "unknown encoding"),
        ("run in/a.txt --iou-threshold 30", "within [0, 1]"),
    ],
)
def test_a_refused_command_changes_nothing(command, line, message):
    command("--version", files={"in/a.txt": CANDIDATES, "in/a.csv": CANDIDATES, "a.png": ""})
    Path("link.txt").symlink_to("in/a.txt")
    Path("hard.txt").hardlink_to("in/a.txt")
    before = {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}
    status, _, err = command(line)
    assert status == 2 and message in err
    assert before == {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


def test_both_back_ends(command, ops):
    files = {"a.txt": CANDIDATES}
    assert command(f"run a.txt --backend {ops.backend}", files=files)[:2] == (0, REGIONS)
    status, out, _ = command(f"compare a.txt --backend {ops.backend}")
    assert status == 0 and "2 regions, shapely 2" in out


def test_compare_fails_on_a_difference_and_draws_it(command, monkeypatch):
    def red_pixels():
        return (cv2.imread("out.png").astype(int) @ [-1, -1, 1] > 150).sum(1)

    assert command("compare a.txt --draw out.png", files={"a.txt": CANDIDATES})[0] == 0
    assert not red_pixels().any()

    def merge_too_little(*arguments, **options):
        return quadnms.merge_quads(*arguments, **options | {"iou_threshold": 1})

    monkeypatch.setattr("quadnms._metrics.compare.merge_quads", merge_too_little)
    status, out, _ = command("compare a.txt --draw out.png")
    assert status == 1 and "DIFFERENT" in out
    assert red_pixels()[:15].any() and not red_pixels()[15:].any()


def test_compare_takes_east_maps_only(command):
    status, out, err = command(
        "compare --score-threshold 0.999", DATA / "db/poster.npz", DATA / "east/poster.npz"
    )
    assert status == 1 and "a DB map has no candidates" in err and "the same" in out


TRUTH = {"gt/gt_1.txt": f"{WORD},2015\n{FAR},###\n", "gt/gt_2.txt": f"{WORD},a\n{FAR},b\n"}


def figures(out):
    return [json.loads(out)[key] for key in ("n_matches", "n_predictions", "n_truth")]


def test_eval_pairs_pages_by_name(command):
    files = TRUTH | {"res/res_1.txt": CANDIDATES, "res/2.csv": f"{FAR},0.9"}
    assert figures(command("eval res gt --json", files=files)[1]) == [2, 3, 3]
    assert figures(command("eval res gt --json --score-threshold 0.3")[1]) == [2, 2, 3]
    assert figures(command("eval res/2.csv gt/gt_1.txt --json")[1]) == [0, 0, 1]
    status, out, _ = command("eval res gt --per-page")
    assert status == 0 and out.startswith("gt_1.txt: precision 0.5000") and "2 pages: precision 0.6667" in out
    page = io.read_page("gt/gt_2.txt")
    io.write("Label.txt", [io.Page(page.quads, name=f"scans/{name}.jpg") for name in (2, 1, 2)])
    assert figures(command("eval res Label.txt --json")[1]) == [4, 5, 6]


def test_eval_takes_ninth_score_for_the_predictions(command):
    files = TRUTH | {"a.txt": f"{WORD},95.5,a\n{FAR},20,b\n"}
    line = "eval a.txt gt/gt_2.txt --json --ninth score --score-threshold 50"
    assert figures(command(line, files=files)[1]) == [1, 1, 2]


def test_eval_keeps_folders_apart_where_names_repeat(command):
    files = {"gt/a/1.txt": WORD, "gt/b/1.txt": FAR, "res/a/1.txt": WORD, "res/b/1.txt": FAR}
    assert figures(command("eval res gt --json", files=files)[1]) == [2, 2, 2]


def test_eval_says_what_it_could_not_pair(command):
    status, out, err = command("eval res gt --json", files=TRUTH | {"res/1.txt": WORD})
    assert (status, figures(out)) == (0, [1, 1, 3]) and "no predictions for 1 page" in err
    status, out, err = command("eval res gt --json", files={"res/3.txt": WORD, "res/2.txt": "1,2,3"})
    assert (status, figures(out)) == (1, [1, 1, 3]) and "3.txt: these predictions" in err and "line 1" in err
    shutil.copy("res/1.txt", "res/res_1.txt")
    assert "1.txt and res_1.txt are the same page" in command("eval res gt")[2]
    assert "no predictions are named like" in command("eval res/3.txt gt")[2]
