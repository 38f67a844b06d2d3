"""The speed of reading order against 0.2.0's: `python -m benchmarks.order_release [SET.npz ...]`.

It needs this repository's history. tools/layout_model/README.md describes the sets.
"""

import argparse
import importlib
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from types import ModuleType

import numpy as np

import quadnms
from benchmarks.harness import Table, medians, ratio, show
from tools.layout_model.labelled import read_pages
from tools.samples import DATA

_RELEASE = "351caa1"


def import_release(folder: Path) -> ModuleType:
    """Import it under another name, so that both can take turns in one process."""
    subprocess.run(["git", "archive", "-o", folder / "all.zip", _RELEASE], cwd=DATA.parent, check=True)
    shutil.unpack_archive(folder / "all.zip", folder)
    package = (folder / "quadnms").rename(folder / "released")
    (package / "kernels").unlink()
    (folder / "kernels").rename(package / "kernels")
    for path in package.rglob("*.py"):
        path.write_bytes(re.sub(rb"\bquadnms\b", b"released", path.read_bytes()))
    sys.path.insert(0, str(folder))
    return importlib.import_module("released")


def against(release: ModuleType, paths: list[Path]) -> Table:
    def run(pages: list[np.ndarray], *calls: Callable) -> None:
        for quads in pages:
            for call in calls:
                call(quads, columns=True)

    three = release.reading_order, release.merge_lines, release.merge_blocks
    sides, rows = [[quadnms.reading_order], [release.reading_order], [quadnms.arrange], three], []
    for path in paths:
        pages = [page["quads"] for page in read_pages(path)]
        assert all(np.array_equal(quadnms.arrange(q).quads, q[quadnms.reading_order(q).order]) for q in pages)
        times = medians(*(partial(run, pages, *calls) for calls in sides), seconds=1.5, rounds=9)
        ratios = ratio(times[0] / times[1], at_most=1), ratio(times[2] / times[3], at_most=0.5)
        rows.append([path.stem, len(pages), *ratios])
    method = (
        "Our time over that of 0.2.0 with `columns=True`. There, `arrange` takes three calls. "
        "Target: no slower, and under half."
    )
    return Table(
        "Reading order against 0.2.0", method, ["set", "pages", "`reading_order`", "`arrange`"], rows
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", type=Path, default=[DATA / "layout" / "order.npz"])
    paths = parser.parse_args().sets
    with tempfile.TemporaryDirectory() as scratch:
        show([against(import_release(Path(scratch)), paths)])
