"""Letterbox and crops on the CPU, against the OpenCV code that they replace."""

import functools
from collections.abc import Iterator
from types import SimpleNamespace

import cv2
import numpy as np

import quadnms
from benchmarks.harness import Table, duration, medians, ratio, show
from tools.samples import DATA

PP_OCR = {"mean": 0.5, "std": 0.5, "min_width": 320, "turn_ratio": 1.5}


def opencv_letterbox(frame: np.ndarray, size: int) -> np.ndarray:
    scale = size / max(frame.shape[:2])
    height, width = (round(side * scale) for side in frame.shape[:2])
    top, left = (size - height) // 2, (size - width) // 2
    borders = (top, size - height - top, left, size - width - left)
    padded = cv2.copyMakeBorder(
        cv2.resize(frame, (width, height)), *borders, cv2.BORDER_CONSTANT, value=[114] * 3
    )
    batch = np.ascontiguousarray(padded[..., ::-1].transpose(2, 0, 1)).astype(np.float32)[None]
    batch /= 255
    return batch


def rapidocr_crops(image: np.ndarray, quads: np.ndarray) -> list[np.ndarray]:
    """RapidOCR's own functions, called as its pipeline does: sorted by aspect, in batches of six."""
    from rapidocr.ch_ppocr_rec.main import TextRecognizer
    from rapidocr.utils.process_img import get_rotate_crop_image

    resize = functools.partial(TextRecognizer.resize_norm_img, SimpleNamespace(rec_image_shape=(3, 48, 320)))
    crops = [get_rotate_crop_image(image, quad) for quad in quads]
    aspects = np.array([crop.shape[1] / crop.shape[0] for crop in crops])
    order, results = np.argsort(aspects), [np.empty(0)] * len(crops)
    for start in range(0, len(crops), 6):
        rows = order[start : start + 6]
        widest = max(320 / 48, aspects[rows[-1]])
        batch = np.concatenate([resize(crops[row], widest)[None] for row in rows]).astype(np.float32)
        for row, result in zip(rows, batch, strict=True):
            results[row] = result
    return results


def in_batches(image: np.ndarray, quads: np.ndarray) -> int:
    batches = quadnms.crop_batches(image, quads, mean=0.5, std=0.5, turn_ratio=1.5)
    return sum(len(rows) for rows, _ in batches)


def pages() -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    """Each job's name, picture and quads."""
    for page in ("page_small_print", "page_rotated", "page_skewed"):
        image = cv2.imread(str(DATA / f"images/{page}.jpg"))
        yield f"{page}, words", image, np.load(DATA / f"east/{page}.npz")["truth"].astype(np.float32)
    yield f"{page}, lines", image, np.load(DATA / f"db/{page}.npz")["rapidocr_quads"].astype(np.float32)


def letterbox_table() -> Table:
    rows = []
    for height, width, size in ((1080, 1920, 640), (1080, 1920, 1280), (3508, 2480, 1024), (480, 640, 640)):
        frame = np.random.default_rng(0).integers(0, 256, (height, width, 3), dtype=np.uint8)
        ours = functools.partial(quadnms.letterbox, frame, size, bgr=True)
        theirs = functools.partial(opencv_letterbox, frame, size)
        assert np.abs(ours()[0] - theirs()).max() <= 1 / 255
        our_time, their_time = medians(ours, theirs)
        speed = ratio(their_time / our_time, at_least=2 if height == 1080 else None)
        rows.append([f"{width} × {height}", size, duration(our_time), duration(their_time), speed])
    return Table(
        "Letterbox",
        "One BGR frame to a float32 RGB batch on one thread, against `cv2.resize`, `cv2.copyMakeBorder` and "
        "NumPy's swap, transpose and scaling. Target: 2x on a 1080p frame.",
        ["frame", "size", "quadnms", "OpenCV and NumPy", "speed-up"],
        rows,
    )


def crops_table() -> Table:
    rows = []
    for name, image, quads in pages():
        ours = functools.partial(quadnms.crop_quads, image, quads, **PP_OCR)
        theirs = functools.partial(rapidocr_crops, image, quads)
        crops = ours()
        assert in_batches(image, quads) == len(quads)
        # RapidOCR samples twice and truncates sizes, so only each crop's brightness can be compared.
        differences = [
            crop[..., :width].mean() - other[..., other.any((0, 1))].mean()
            for crop, width, other in zip(crops.images, crops.widths, theirs(), strict=True)
        ]
        assert np.abs(differences).mean() < 0.02
        times = medians(functools.partial(in_batches, image, quads), ours, theirs)
        speeds = ratio(times[1] / times[0], at_least=3 if len(quads) > 600 else 1), ratio(times[2] / times[0])
        rows.append([name, len(quads), *map(duration, times), ", ".join(speeds)])
    return Table(
        "Crops",
        "A page's quads to a PP-OCR recogniser's input on one thread. `crop_batches` trims each batch. "
        "`crop_quads` and RapidOCR's crop, resize and normalise loop pad to 320 columns or more. "
        "Target: 3x `crop_quads` on 700 words.",
        ["page", "quads", "`crop_batches`", "`crop_quads`", "RapidOCR", "speed-up over each"],
        rows,
    )


def tables() -> Iterator[Table]:
    yield letterbox_table()
    yield crops_table()


if __name__ == "__main__":
    show(tables())
