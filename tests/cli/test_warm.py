"""`quadnms warm`, and what any command says when it has to compile."""

import os
import subprocess
import sys
from pathlib import Path

from quadnms._cli import main
from quadnms._cli.compiling import NOTICE


def test_only_the_run_that_compiles_says_so(tmp_path):
    def run():
        return subprocess.run(
            [sys.executable, "-m", "quadnms", "warm", "Transform.boxes_to_input"],
            cwd=Path(__file__).parents[2],
            env=os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)},
            capture_output=True,
            text=True,
            check=True,
        )

    first, second = run(), run()
    assert (first.stderr, second.stderr) == (f"quadnms: {NOTICE}\n", "")
    assert first.stdout.startswith("1 operation ready in ")


def test_a_terminal_gets_a_progress_bar(capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    assert main(["warm", "convert_boxes", "order_corners"]) == 0
    assert "2/2" in capsys.readouterr().err
    assert main(["warm", "convert_boxes", "--quiet"]) == 0
    assert capsys.readouterr() == ("", "")


def test_an_unknown_operation_is_refused(capsys):
    assert main(["warm", "convert_boxes", "nms"]) == 2
    out, err = capsys.readouterr()
    assert not out and "quad_nms" in err and "got 'nms'" in err
