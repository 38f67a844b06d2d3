"""Curved text against PaddleX's polygon mode. The timings run in its environment."""

import json
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import asdict
from functools import partial
from pathlib import Path

import cv2
import numpy as np

import quadnms
from benchmarks.harness import Table, duration, medians, ratio, show
from tools import curved, engine_environments, engines  # noqa: F401 - `engines` keeps PaddleX off the network


def polygons_table() -> Table:
    from paddlex.inference.models.text_detection.processors import DBPostProcess

    peer, rows = DBPostProcess(box_type="poly"), []
    for name in curved.MAPS:
        prob = curved.stored(name)["prob"].astype(np.float32)[None, None]
        size = curved.stored(name)["image_hw"].tolist()
        for label, settings in curved.SETTINGS.items():
            theirs = partial(peer, [prob], [[*size, 1.0, 1.0]], *settings.values())
            ours = partial(quadnms.postprocess_db_polygons, prob, image_size=size, **settings)
            best = curved.overlaps(theirs()[0][0], ours().outlines()).max(1)
            assert (best >= 0.9).mean() >= 0.95, name
            their_time, our_time = medians(theirs, ours, seconds=0.3)
            times = duration(their_time), duration(our_time), ratio(their_time / our_time, at_least=10)
            rows.append([name, label, f"{(best >= 0.9).sum()} of {len(best)}", f"{best.min():.2f}", *times])
    return Table(
        "DB polygons",
        "A float32 map of `data/curved` to polygons in source pixels, at PaddleX's settings "
        "for OCR and for seals. A polygon matches at IoU 0.9. Targets: 95% matched, and 10x.",
        ["map", "settings", "matched", "least IoU", "PaddleX", "quadnms", "speed-up"],
        rows,
    )


def crops_table() -> Table:
    from paddlex.inference.pipelines.components.common.crop_image_regions import CropByPolys

    rows = []
    for name in curved.PICTURES:
        image, outlines = curved.picture(name), curved.paddlex_polygons(name)
        theirs = partial(CropByPolys("poly"), image, outlines)
        ours = partial(
            quadnms.crop_polygons, image, outlines, min_width=320, turn_ratio=1.5, mean=0.5, std=0.5
        )
        assert len(theirs()) == np.count_nonzero(ours().widths), name
        their_time, our_time = medians(theirs, ours, seconds=0.5)
        times = duration(their_time), duration(our_time), ratio(their_time / our_time, at_least=5)
        rows.append([name, len(outlines), *times])
    return Table(
        "Curved crops",
        "PaddleX's own polygons. Its `CropByPolys` stops at uint8 crops of the text's size, "
        "while `crop_polygons` gives the recogniser's normalised batch. Target: 5x.",
        ["picture", "polygons", "PaddleX", "quadnms", "speed-up"],
        rows,
    )


def accuracy_table() -> Table:
    from examples.read_text import Reader

    reader, counts = Reader(), []
    for name in curved.PICTURES:
        page, image, theirs = curved.stored(name), curved.picture(name), curved.paddlex_polygons(name)
        found = quadnms.postprocess_db_polygons(page["prob"], image_size=page["image_hw"])
        texts = [text for text, _ in reader.recognise_either_way(image, found)[0]]
        n_wrong, n_characters = curved.count_errors(name, found.outlines(), texts)
        others = (curved.count_errors(name, theirs, page[key])[0] for key in ("ocr_rect_texts", "ocr_texts"))
        counts.append([n_characters, *others, n_wrong])
    total, *wrong = np.sum(counts, 0).tolist()
    assert wrong[-1] <= 0.02 * total
    rows = [[name, *row] for name, row in zip(curved.PICTURES, counts, strict=True)]
    return Table(
        "Wrong characters in curved text",
        "The edit distance, without spaces, from what the PP-OCRv6 small recogniser reads to what was drawn, "
        "for the detector's stored maps at the OCR settings. The readings of rectangles and of PaddleX's "
        "crops are the stored ones. Target: at most 2%.",
        ["picture", "characters", "tightest rectangles", "PaddleX's curved crop", "`crop_polygons`"],
        [*rows, ["all", total, *(f"{count} ({count / total:.1%})" for count in wrong)]],
    )


def tables() -> Iterator[Table]:
    yield accuracy_table()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "tables.json")
        engine_environments.run("paddleocr", "-m", "benchmarks.curved", str(path))
        yield from (Table(**fields) for fields in json.loads(path.read_text()))


if __name__ == "__main__":
    if len(sys.argv) > 1:
        cv2.setNumThreads(1)
        quadnms.set_num_threads(1)
        Path(sys.argv[1]).write_text(json.dumps([asdict(polygons_table()), asdict(crops_table())]))
    else:
        show(tables())
