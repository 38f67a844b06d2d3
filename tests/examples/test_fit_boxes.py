"""Boxes that start apart from a real page's words are drawn onto them."""

import runpy
from pathlib import Path

import numpy as np
import pytest

pytest.importorskip("torch")

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize("kind", ["giou", "diou"])
def test_the_loss_falls(kind, monkeypatch, capsys):
    monkeypatch.setattr("sys.argv", ["fit_boxes.py", str(ROOT / "data/east/page_skewed.npz"), "--kind", kind])
    runpy.run_path(str(ROOT / "examples/fit_boxes.py"), run_name="__main__")
    losses, ious = np.array([line.split()[3::2] for line in capsys.readouterr().out.splitlines()], float).T
    assert (np.diff(losses) <= 0).all() and losses[0] > 1 and losses[-1] < 0.05
    assert ious[0] == 0 and ious[-1] > 0.95
