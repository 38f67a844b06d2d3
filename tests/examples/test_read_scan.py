"""examples/read_scan.py, with the real networks, on a small page in small tiles."""

from functools import partial
from pathlib import Path

import cv2
import pytest

from tests.examples.pages import LEFT, RIGHT, assert_reads, render


@pytest.fixture
def read(tmp_path, monkeypatch, capsys):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "examples")
    import read_scan

    monkeypatch.setattr(read_scan, "ScanReader", partial(read_scan.ScanReader, n_threads=1))

    def run(page, *flags):
        cv2.imwrite(str(tmp_path / "scan.png"), page)
        read_scan.main([str(tmp_path / "scan.png"), *flags])
        return capsys.readouterr()

    return run


def test_no_line_is_cut_or_doubled(read):
    output = read(render(4)[230:491, :931], "--columns", "--tile", "200", "--overlap", "48")
    assert_reads(output.out.splitlines(), LEFT + RIGHT)
    assert "12/12" in output.err


def test_a_blank_page_smaller_than_a_tile(read):
    assert read(render()[:40, :50]).out.strip() == ""


def test_says_that_the_overlap_is_too_large(read):
    with pytest.raises(SystemExit, match="overlap must be"):
        read(render(), "--tile", "128")
