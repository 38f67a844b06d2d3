"""examples/ray_pages.py, on a local Ray instance."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).parents[2]


def test_pages_on_a_local_instance(tmp_path):
    parquet = pytest.importorskip("pyarrow.parquet")
    pytest.importorskip("ray")
    maps = shutil.copytree(ROOT / "data/east", tmp_path / "maps")
    np.savez(maps / "blank.npz", score=np.zeros((16, 16)), geometry=np.zeros((5, 16, 16)))
    (maps / "damaged.npz").write_bytes(b"PK")
    run = subprocess.run(
        [sys.executable, ROOT / "examples/ray_pages.py", maps, tmp_path / "out", "--cpus", "2"],
        env={**os.environ, "PYTHONPATH": str(ROOT)},
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert run.returncode == 1 and "damaged.npz' failed" in run.stderr, run.stderr
    assert "2221 regions on 7 pages" in run.stdout
    rows = {Path(row["path"]).name: row for row in parquet.read_table(tmp_path / "out").to_pylist()}
    assert rows["blank.npz"]["quads"] == [] and rows["damaged.npz"]["quads"] is None
    for path in (ROOT / "data/east").iterdir():
        with np.load(path) as page:
            assert np.allclose(rows[path.name]["quads"], page["merged_quads"].reshape(-1, 8), atol=1e-3)
            assert np.allclose(rows[path.name]["scores"], page["merged_scores"], atol=1e-6)
