"""Print the text of a scan that is too large for one pass of the detector, at its full resolution.

    python examples/read_scan.py scan.png [--no-columns] [--tile 1024] [--overlap 128] [--models FOLDER]

The detector sees one tile at a time, and its maps are stitched before any box is fitted, so no line is cut or
doubled at a seam. The networks, and what they need, are those of read_text.py.
"""

import argparse
import sys
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from read_text import Reader
from tqdm import tqdm

import quadnms

#: The detector takes multiples of this.
MULTIPLE = 32


class ScanReader(Reader):
    def __init__(
        self, folder: Path | None = None, n_threads: int = 0, *, tile: int = 1024, overlap: int = 128
    ) -> None:
        super().__init__(folder, n_threads)
        self.tile, self.overlap = tile, overlap

    def detect(self, image: np.ndarray) -> quadnms.Detections:
        tiles = quadnms.tile_grid(image.shape[:2], self.tile, overlap=self.overlap)
        prob = np.empty(image.shape[:2], np.float32)
        for index, (x0, y0, x1, y1) in enumerate(tqdm(tiles, "finding text", unit="tile")):
            height, width = y1 - y0, x1 - x0
            padded = height + -height % MULTIPLE, width + -width % MULTIPLE
            batch, _ = quadnms.letterbox(
                image[y0:y1, x0:x1], padded, upscale=False, center=False, pad_value=255, mean=0.5, std=0.5
            )
            quadnms.stitch_maps(
                self.detector(batch)[:, 0, :height, :width], tiles[index : index + 1], out=prob
            )
        return quadnms.postprocess_db(prob, preset="rapidocr")

    def recognise(self, image: np.ndarray, regions: Any, flip: bool = False) -> list[tuple[str, float]]:
        # One line at a time: a scan's can be thousands of pixels long, and memory grows with them.
        read = super().recognise
        rows = tqdm(range(len(regions)), "reading", unit="line", leave=False)
        return [read(image, regions[row : row + 1], flip)[0] for row in rows]


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("image", type=Path)
    parser.add_argument("--columns", action=argparse.BooleanOptionalAction, default=True, help="find columns")
    parser.add_argument("--tile", type=int, default=1024, help="a tile's side, in pixels")
    parser.add_argument("--overlap", type=int, default=128, help="at least twice the height of the text")
    parser.add_argument("--models", type=Path, metavar="FOLDER", help="default: those of rapidocr")
    options = parser.parse_args(arguments)
    scan = cv2.imread(str(options.image)) if options.image.is_file() else None
    if scan is None:
        sys.exit(f"cannot read {options.image} as a picture")
    try:
        page = ScanReader(options.models, tile=options.tile, overlap=options.overlap)(scan, options.columns)
    except (FileNotFoundError, ValueError) as error:
        sys.exit(str(error))
    print(page.text)


if __name__ == "__main__":
    main()
