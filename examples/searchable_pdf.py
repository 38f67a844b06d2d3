"""Turn scanned pages into one PDF whose text can be searched and copied.

    python examples/searchable_pdf.py page1.jpg page2.png more.tif -o scan.pdf [--dpi 300]
    python examples/searchable_pdf.py scan.tif --results scan.tsv -o scan.pdf

It needs the `pdf` extra, which is OCRmyPDF, and Python 3.11. OCRmyPDF lays invisible text under each picture,
in any script. The text comes from the networks of read_text.py, or with --results from any files that
quadnms.io.read opens, which must have a page for each picture.
"""

import argparse
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from importlib.resources import files
from io import BytesIO
from pathlib import Path

import numpy as np
import pikepdf
from ocrmypdf.font import MultiFontManager
from ocrmypdf.fpdf_renderer import Fpdf2PdfRenderer
from ocrmypdf.hocrtransform import HocrParser
from PIL import ExifTags, Image, ImageOps, ImageSequence
from tqdm import tqdm

import quadnms
from quadnms import io

DEFAULT_DPI = 300


def pictures_in(paths: Iterable[Path]) -> Iterator[tuple[Image.Image, bytes]]:
    """Each page as a viewer shows it, and as a file to embed. A JPEG goes in as it is, where it can."""
    for path in paths:
        with Image.open(path) as file:
            for frame in ImageSequence.Iterator(file) if file.format == "TIFF" else [file]:
                turned = frame.getexif().get(ExifTags.Base.Orientation, 1) != 1
                picture, photo = ImageOps.exif_transpose(frame), file.format in ("JPEG", "MPO")
                if photo and not turned:
                    yield picture, path.read_bytes()
                    continue
                if picture.mode.startswith("I"):  # which Pillow would clip to white
                    picture = picture.point(lambda value: value / 257).convert("L")
                if picture.mode not in ("1", "L", "RGB"):
                    paper = Image.new("RGBA", picture.size, "white")
                    paper.info = {key: value for key, value in picture.info.items() if key == "dpi"}
                    paper.alpha_composite(picture.convert("RGBA"))
                    picture = paper.convert("RGB")
                picture.save(encoded := BytesIO(), "JPEG" if photo else "PNG", quality=95)
                yield picture, encoded.getvalue()


def searchable_pdf(
    paths: Iterable[Path], read: Callable[[Image.Image], quadnms.Page], dpi: float | None = None
) -> bytes:
    """`read` gives the text of each picture in turn."""
    fonts = MultiFontManager(Path(str(files("ocrmypdf") / "data")))
    document = pikepdf.new()
    with tempfile.TemporaryDirectory() as folder:
        hocr, image, sheet = (Path(folder, name) for name in ("page.hocr", "image", "page.pdf"))
        for picture, encoded in tqdm(pictures_in(paths), unit="page", disable=None):
            page, size = read(picture), picture.size[::-1]
            if page.image_size not in (None, size):
                raise ValueError(f"the text of {page.name} is for a picture of {page.image_size}, not {size}")
            # The renderer reads one page of a file.
            io.write(hocr, page, image_size=size)
            image.write_bytes(encoded)
            # A TIFF without a resolution gives 1.
            own = float(picture.info.get("dpi", [0])[0])
            resolution = dpi or (own if own > 1 else page.dpi or DEFAULT_DPI)
            Fpdf2PdfRenderer(HocrParser(hocr).parse(), resolution, fonts, image=image).render(sheet)
            with pikepdf.open(BytesIO(sheet.read_bytes())) as rendered:
                document.pages.extend(rendered.pages)
    document.save(output := BytesIO())
    return output.getvalue()


def with_networks(models: Path | None) -> Callable[[Image.Image], quadnms.Page]:
    from read_text import Reader

    reader = Reader(models)
    return lambda picture: reader(np.array(picture.convert("RGB"))[..., ::-1], columns=True)


def from_results(results: list[Path], paths: list[Path]) -> Callable[[Image.Image], quadnms.Page]:
    sizes = [picture.size[::-1] for picture, _ in pictures_in(paths)]
    pages: list[quadnms.Page] = []
    for path in results:
        pages += io.read(path, image_size=sizes[min(len(pages), len(sizes) - 1)])
    if len(pages) != len(sizes):
        raise ValueError(f"expected a page of results for each of {len(sizes)} pictures, got {len(pages)}")
    return lambda _: pages.pop(0)


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    add = parser.add_argument
    add("images", nargs="+", type=Path)
    add("-o", "--output", type=Path, required=True)
    add("--results", nargs="+", type=Path, metavar="FILE", help="an engine's, in the order of the pictures")
    add("--dpi", type=float, help=f"sets the paper's size; default: the picture's, or {DEFAULT_DPI}")
    add("--models", type=Path, metavar="FOLDER", help="default: those of the rapidocr package")
    options = parser.parse_args(arguments)
    if options.output.suffix.lower() != ".pdf":
        parser.error(f"the output's name must end in .pdf, got {options.output}")
    if options.dpi is not None and not options.dpi > 0:
        parser.error(f"--dpi must be above 0, got {options.dpi}")
    try:
        read = (
            from_results(options.results, options.images)
            if options.results
            else with_networks(options.models)
        )
        options.output.write_bytes(searchable_pdf(options.images, read, options.dpi))
    except (OSError, ValueError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
