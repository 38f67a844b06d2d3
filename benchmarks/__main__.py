"""Run the CPU benchmarks, and write their tables and plot into the docs."""

import argparse
import importlib
import os
import platform
import re
from importlib.metadata import version
from pathlib import Path

from benchmarks.harness import show

DOCS = Path(__file__).parents[1] / "docs"
MODULES = (
    "merge",
    "nms",
    "scale",
    "east",
    "polygons",
    "compat",
    "db",
    "craft",
    "images",
    "curved",
    "tiles",
    "decode",
    "gradients",
    "training",
    "order",
    "page",
    "pipeline",
    "engines",
    "startup",
    "accuracy",
    "modelled",  # last: it pretends a card for the rest of the process
)
PEERS = (
    "numpy",
    "numba",
    "shapely",
    "lanms-neo",
    "torchvision",
    "opencv-python-headless",
    "powerboxes",
    "lsnms",
    "rapidocr",
    "sahi",
    "ensemble-boxes",
)


def machine() -> str:
    from llvmlite.binding import get_host_cpu_name

    info = Path("/proc/cpuinfo")
    names = re.findall(r"model name\s*: (.*)", info.read_text()) if info.exists() else []
    packages = ", ".join(f"{name} {version(name)}" for name in PEERS)
    processor = names[0] if names else platform.machine()
    return (
        f"Measured on {processor} ({get_host_cpu_name()}, {os.cpu_count()} logical cores), "
        f"{platform.system()}, Python {platform.python_version()}, with {packages}.\n"
    )


def replace_section(name: str, text: str) -> None:
    """Rewrite what stands between a section's two markers."""
    page = DOCS / ("merge.md" if name == "accuracy" else "performance.md")
    start, end = f"<!-- {name} -->\n", f"<!-- end of {name} -->"
    before, rest = page.read_text().split(start)
    page.write_text(before + start + text + end + rest.split(end)[1])


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("only", nargs="*", help=f"some of: {', '.join(MODULES)}")
    parser.add_argument("--pictures", type=Path, help="a folder of photographs, for the merge on messy maps")
    parser.add_argument(
        "--receipts", type=Path, help="a folder of SROIE's pictures and CSV files, for pipeline"
    )
    options = parser.parse_args()
    if unknown := sorted(set(options.only) - set(MODULES)):
        parser.error(f"no benchmark is called {', '.join(unknown)}")
    arguments = {"merge": [options.pictures], "pipeline": [options.receipts], "scale": [DOCS / "scale.png"]}
    os.environ["CUDA_VISIBLE_DEVICES"] = ""  # a real card would keep the pretend one out
    replace_section("machine", machine())
    for name in sorted(options.only or MODULES, key=MODULES.index):
        tables = list(importlib.import_module(f"benchmarks.{name}").tables(*arguments.get(name, [])))
        show(tables)
        replace_section(name, "\n".join(table.for_docs() for table in tables if table.published))


if __name__ == "__main__":
    main()
