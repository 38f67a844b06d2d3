"""Release 0.1.0 from this checkout's history, for benchmarks that compare with it."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).parents[1]
COMMIT = "281a3d6"


def released_tree() -> Path:
    """The folder that holds the package of 0.1.0. It is unpacked into build/ at first use."""
    tree = ROOT / "build" / "released-0.1.0"
    if not tree.exists():
        archive = subprocess.check_output(["git", "archive", COMMIT, "quadnms", "kernels"], cwd=ROOT)
        tree.parent.mkdir(exist_ok=True)
        folder = tempfile.mkdtemp(dir=tree.parent)
        subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
        os.rename(folder, tree)
    return tree


def run_python(*arguments: str, released: bool) -> str:
    """The output of a new interpreter whose quadnms is 0.1.0, or today's. It gets today's other folders."""
    path = os.pathsep.join(filter(None, [str(ROOT), os.environ.get("PYTHONPATH")]))
    return subprocess.check_output(
        [sys.executable, *arguments],
        cwd=released_tree() if released else ROOT,  # -c and -m put it first on the path
        env=os.environ | {"PYTHONPATH": path},
        text=True,
    )
