"""Run by test_warm.py in a new process: warm an operation, call it, and print the calls that need a kernel.

Numba takes its compiler lock to load a kernel from the cache as well as to compile one, so this finds what
`warm` left out even when the cache is full, and then costs no compilation.
"""

import itertools
import sys
from functools import partial
from pathlib import Path

import numpy as np
from numba.core import event
from numba.core.dispatcher import Dispatcher

import quadnms
from quadnms._samples.sample import Size
from quadnms._samples.table import SAMPLES, operation_named
from quadnms._samples.variants import with_arrays
from quadnms._warm import operation_names, warm

DATA = Path(__file__).parents[2] / "data"


def floats_as(*dtypes):
    turns = itertools.cycle(dtypes)
    return lambda array: array.astype(next(turns)) if array.dtype.kind == "f" else array


def frozen(array):
    return np.frombuffer(array.tobytes(), array.dtype).reshape(array.shape)


FORMS = {
    **{dtype: floats_as(dtype) for dtype in ("f2", "f4", "f8", ">f4", "i2", "i4")},
    "mixed floats": floats_as("f8", "f2", "f4", "f4", "f8"),
    "narrow ids": lambda array: array.astype("i4") if array.dtype.kind == "i" else array,
    "lists": lambda array: array if array.dtype == np.uint8 else array.tolist(),
    "read-only": frozen,
    "reversed": lambda array: np.flip(np.flip(array).copy()),
    "Fortran order": np.asfortranarray,
    "a slice": lambda array: np.concatenate([array, array], -1)[..., : array.shape[-1]],
}


def sample_calls(name):
    for size, forms in ((Size(1, 1), FORMS), (Size(40, 3), FORMS), (Size(9000, 3), ["f4"])):
        for (index, sample), form in itertools.product(enumerate(SAMPLES[name](size)), forms):
            arguments, options, _ = with_arrays(sample, FORMS[form])
            yield f"{name} #{index}, {form}, {size}", partial(operation_named(name), *arguments, **options)


def page_calls(dtype):
    """Real pages, with options that the samples do not list."""
    maps, prob = np.load(DATA / "east/page_skewed.npz"), np.load(DATA / "db/journal.npz")["prob"]
    score, geometry = (np.stack([maps[key].astype(dtype)] * 2) for key in ("score", "geometry"))
    found = quadnms.decode_rbox(maps["score"], maps["geometry"])
    quads, scores, boxes = (array.astype(dtype) for array in (found.quads, found.scores, found.boxes))
    prob = (prob / 255 if prob.dtype == np.uint8 else prob).astype(dtype)
    words = quadnms.merge_quads(found.quads, found.scores).quads.astype(dtype)
    for groups, max_output in itertools.product((None, np.arange(len(quads)) // 4000), (None, 50)):
        options = {"groups": groups, "max_output": max_output, "metric": "ios", "on_invalid": "drop"}
        yield partial(quadnms.quad_nms, quads, scores, **options)
        yield partial(quadnms.box_nms, boxes, scores, **options)
        for method, counts in itertools.product(("union_find", "greedy"), (None, np.full(len(quads), 2))):
            yield partial(quadnms.merge_quads, quads, scores, method=method, counts=counts, **options)
    for nms, shapes in ((quadnms.quad_nms, quads), (quadnms.box_nms, boxes)):
        yield partial(nms, np.concatenate([shapes] * 6), np.tile(scores, 6))
    yield partial(quadnms.quad_adjacency, quads, iou_threshold=0.9)
    yield partial(quadnms.quad_nms, quads[:0], scores[:0])
    yield partial(quadnms.merge_quads, quads[:0], scores[:0])
    for method in ("union_find", "greedy"):
        yield partial(quadnms.postprocess_east, score, geometry, method=method, stride=2)
        yield partial(quadnms.fixed.postprocess_east, score, geometry, method=method, capacity=9)
    for preset, flag in itertools.product(("paddleocr", "rapidocr", "doctr"), (False, True)):
        options = {"dilation": flag, "opening": flag, "upright": flag, "score_mode": ("blob", "box")[flag]}
        yield partial(quadnms.postprocess_db, prob, preset=preset, unclip_ratio=2, **options)
    for columns in (False, True):
        yield partial(quadnms.reading_order, words, columns=columns)
        yield partial(quadnms.merge_lines, words, columns=columns, max_gap=2)
        yield partial(quadnms.merge_blocks, words, columns=columns)
    yield partial(quadnms.evaluate, words, words[::2])
    for image in (np.zeros((300, 400, 3), np.uint8), frozen(np.zeros((300, 400), np.uint8))):
        for result in ("float16", "float32"):
            yield partial(quadnms.letterbox, image[::-1], 640, dtype=result, pad_value=None)
            yield partial(quadnms.crop_quads, image, words[:9], dtype=result, max_width=64, squeeze=True)


def forget_kernels():
    """So that what one operation has loaded does not hide what another's samples leave out."""
    for name, module in list(sys.modules.items()):
        for value in vars(module).values() if name.startswith("quadnms.kernels.cpu.") else ():
            if isinstance(value, Dispatcher) and value.targetoptions.get("nogil"):
                value._reset_overloads()


def needs_a_kernel(call):
    with event.install_recorder("numba:compiler_lock") as recorder:
        call()
    return bool(recorder.buffer)


def main():
    pages = [(dtype, call) for dtype in ("f2", "f4", "f8") for call in page_calls(dtype)]
    forget_kernels()
    assert needs_a_kernel(pages[0][1]), "a first call goes unnoticed"
    for name in sys.argv[1:] or SAMPLES:
        forget_kernels()
        quadnms.set_num_threads(1)
        warm(name)
        assert quadnms.get_num_threads() == 1
        quadnms.set_num_threads(2)
        on_pages = [
            (f"{name} on a page in {dtype}, with {list(call.keywords)}", call)
            for dtype, call in pages
            if operation_names(call.func) == [name]
        ]
        for label, call in itertools.chain(sample_calls(name), on_pages):
            if needs_a_kernel(call):
                print(label)


if __name__ == "__main__":
    main()
