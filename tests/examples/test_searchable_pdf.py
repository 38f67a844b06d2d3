"""examples/searchable_pdf.py: PDFium finds the text again, in its place."""

from functools import partial
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from quadnms import io
from tests.examples.pages import LEFT, RIGHT, assert_reads, render

pytest.importorskip("ocrmypdf")
pdfium = pytest.importorskip("pypdfium2")

SIZE = (400, 600)
LATIN = ["Café", "<R&D>", "costs", "1.50"]


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "examples")
    monkeypatch.chdir(tmp_path)
    import read_text
    import searchable_pdf

    monkeypatch.setattr(read_text, "Reader", partial(read_text.Reader, n_threads=1))

    def run(*arguments):
        searchable_pdf.main([*arguments, "-o", "out.pdf"])
        return pdfium.PdfDocument(Path("out.pdf").read_bytes())

    return run


def page_of(texts, degrees=0):
    corners = np.array([0, 100, 100 + 30j, 30j])
    points = (np.array([-110 - 50j, 10 - 50j, -110 + 30j, 10 + 30j])[:, None] + corners) * 1j ** (
        degrees / 90
    )
    quads = np.stack([points.real + 300, points.imag + 200], 2)
    return io.Page(quads, texts=texts, line_ids=[0, 0, 1, 1], image_size=SIZE)


def test_upright_turned_and_non_latin_pages(run):
    pages = [page_of(LATIN, degrees) for degrees in (0, 90, 180, 270, 8, -8, 60, -100)]
    pages += [
        page_of(["Привет", "мир", "Ελλάδα", "Київ"]),
        page_of(["出口在这", "日本語の", "한국어", "ไทย"]),
    ]
    io.write("text.json", pages)
    first, *others = [Image.new("1", SIZE[::-1], 1) for _ in pages]
    first.save("scan.tif", save_all=True, append_images=others, dpi=(144, 144))
    document = run("scan.tif", "--results", "text.json")
    for sheet, page in zip(document, pages, strict=True):
        assert sheet.get_size() == (300, 200)
        text = sheet.get_textpage()
        for word, (left, top, right, bottom) in zip(page.texts, page.boxes / 2, strict=True):
            start, count = text.search(word).get_next()
            boxes = np.array([text.get_charbox(start + n) for n in range(count)])
            x, y = boxes.reshape(-1, 2).mean(0)
            assert left < x < right and top < 200 - y < bottom, word


def test_the_networks_read_a_sideways_photo(run):
    Image.fromarray(np.rot90(render()[230:490])).save("scan.jpg")
    (sheet,) = document = run("scan.jpg")
    assert_reads(sorted(sheet.get_textpage().get_text_range().splitlines()), sorted(LEFT + RIGHT))
    assert Path("scan.jpg").read_bytes() in Path("out.pdf").read_bytes() and len(document) == 1


@pytest.mark.parametrize(("mode", "colour"), [("I;16", 128 * 257), ("RGBA", (0, 0, 0, 127)), ("L", 128)])
def test_the_picture_looks_as_it_did(run, mode, colour):
    io.write("text.json", page_of(LATIN))
    Image.new(mode, SIZE[::-1], colour).save("scan.png")
    document = run("scan.png", "--results", "text.json")
    assert document[0].get_size() == (144, 96)
    assert abs(np.median(document[0].render().to_numpy()) - 128) <= 1


@pytest.mark.parametrize(
    ("size", "n_pages", "message"), [((9, 9), 1, "a picture of"), (SIZE[::-1], 2, "got 2")]
)
def test_results_of_other_pictures_are_refused(run, size, n_pages, message):
    io.write("text.json", [page_of(LATIN)] * n_pages)
    Image.new("L", size).save("scan.png")
    with pytest.raises(SystemExit, match=message):
        run("scan.png", "--results", "text.json")
    assert not Path("out.pdf").exists()
