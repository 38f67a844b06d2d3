"""The README, the docs, the docstrings and the EAST examples run as written."""

import doctest
import importlib
import pkgutil
import re
import subprocess
import sys
from pathlib import Path

import cv2
import pytest

import quadnms

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"(?<!<!-- not run -->\n)^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)


def run(*arguments, folder):
    result = subprocess.run([sys.executable, *arguments], cwd=folder, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result.stdout


@pytest.fixture
def folder(tmp_path, monkeypatch):
    (tmp_path / "data").symlink_to(ROOT / "data")
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    return tmp_path


@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCK.search(page.read_text())], ids=lambda page: page.name
)
def test_snippets(page, folder):
    """Each has a namespace of its own, and so stands alone."""
    run("-c", "\n".join(f"exec({block!r}, {{}})" for block in BLOCK.findall(page.read_text())), folder=folder)


def anchors(page):
    """As GitHub makes them of headings."""
    prose = re.sub(r"^```.*?^```", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)
    headings = re.findall(r"^#+ (.+)", prose, re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            assert anchor in anchors(target), f"{name}#{anchor}"


def test_every_public_name_is_on_the_api_page():
    text = (ROOT / "docs" / "api.md").read_text()
    assert [name for name in quadnms.__all__ if not re.search(rf"`(quadnms\.)?{name}\b", text)] == []


def test_docstrings():
    names = [module.name for module in pkgutil.walk_packages(quadnms.__path__, "quadnms.")]
    skipped = ("quadnms.kernels", "quadnms.__main__")
    results = [
        doctest.testmod(importlib.import_module(name)) for name in names if not name.startswith(skipped)
    ]
    assert sum(result.attempted for result in results) > 20
    assert sum(result.failed for result in results) == 0


def test_detect_text_example(folder):
    output = run(
        ROOT / "examples/detect_text.py", "data/images/page_skewed.jpg", "overlay.png", folder=folder
    )
    assert abs(int(output.split()[0]) - 291) <= 3  # the stored map of this page has 291 regions
    assert (
        cv2.imread(str(folder / "overlay.png")) != cv2.imread(str(ROOT / "data/images/page_skewed.jpg"))
    ).any()


def test_compare_example(folder):
    output = run(ROOT / "examples/compare_with_shapely.py", "data/east/page_small_print.npz", folder=folder)
    assert "678 regions, shapely 678: the same" in output
