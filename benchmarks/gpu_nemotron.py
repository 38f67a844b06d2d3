"""Maps to regions on the GPU, beside nemotron-ocr's CUDA extension on the same card and maps."""

import functools
import importlib
from collections.abc import Iterator
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np
import torch

import quadnms
from benchmarks.device import DEVICE, REHEARSAL, device_duration, device_medians, device_ratio
from benchmarks.harness import Table, show
from quadnms.compat import nemotron
from tools.samples import PAGES, stored

SCORE_THRESHOLD, IOU_THRESHOLD, CELL_SIZE = 0.8, 0.5, 4
#: Regions of two libraries agree at this IoU.
AGREEMENT = 0.9
#: Seconds for a page, and for a batch.
PAGE_TARGET, BATCH_TARGET = 0.3e-3, 2e-3


class Job(NamedTuple):
    name: str
    probs: torch.Tensor
    rrects: torch.Tensor
    target: float


class Result(NamedTuple):
    seconds: float
    images: list[np.ndarray]  # the quads of each


def make_job(name: str, pages: list[str], target: float) -> Job:
    """Stack the pages' maps, padded with background to one size, with nemotron's clockwise angles."""
    height, width = np.max([stored(page)["score"].shape for page in pages], 0)
    maps = np.zeros((len(pages), height, width, 6), np.float32)
    for image, page in zip(maps, pages, strict=True):
        score, geometry = stored(page)["score"], stored(page)["geometry"]
        image[: score.shape[0], : score.shape[1]] = np.dstack([score, *geometry[:4], -geometry[4]])
    if REHEARSAL:  # a few cells of text, at the least width that the peer takes
        _, row, column = np.argwhere(maps[..., 0] >= SCORE_THRESHOLD)[0]
        maps = maps[:, row : row + 2, column : column + 32]
    probs, rrects = (torch.from_numpy(part.copy()).to(DEVICE) for part in (maps[..., 0], maps[..., 1:]))
    return Job(name, probs, rrects, target)


def jobs() -> list[Job]:
    if REHEARSAL:
        return [make_job("rehearsal", [PAGES[0]] * 2, BATCH_TARGET)]
    batch = [PAGES[index % len(PAGES)] for index in range(32)]
    return [
        *(make_job(page, [page], PAGE_TARGET) for page in PAGES),
        make_job("32 pages", batch, BATCH_TARGET),
    ]


def postprocess(job: Job, backend: str) -> quadnms.Detections:
    return quadnms.postprocess_east(
        job.probs,
        job.rrects,
        convention="nemotron",
        stride=CELL_SIZE,
        score_threshold=SCORE_THRESHOLD,
        iou_threshold=IOU_THRESHOLD,
        layout="channels_last",
        backend=backend,
    )


def two_calls(module: ModuleType, job: Job, **options: str) -> Any:
    """What nemotron-ocr's pipeline does with its maps."""
    quads = module.rrect_to_quads(job.rrects, CELL_SIZE, **options)
    return module.quad_non_maximal_suppression(
        quads, job.probs, SCORE_THRESHOLD, IOU_THRESHOLD, 2, 3, 0, False, **options
    )[:3]


def measure_postprocess(job: Job) -> Result:
    found, expected = postprocess(job, "triton"), postprocess(job, "cpu")
    assert len(found) > 0
    torch.testing.assert_close(found.quads, expected.quads, atol=1e-2, rtol=0)
    (seconds,) = device_medians(functools.partial(postprocess, job, "triton"))
    return Result(seconds, [image.quads.cpu().numpy() for image in found.per_image()])


def measure_two_calls(module: ModuleType, job: Job, **options: str) -> Result:
    quads, _, counts = two_calls(module, job, **options)
    (seconds,) = device_medians(functools.partial(two_calls, module, job, **options))
    return Result(seconds, [part.numpy() for part in quads.cpu().split(counts.tolist())])


def measure_drop_in(job: Job) -> Result:
    result = measure_two_calls(nemotron, job, backend="triton")
    expected = two_calls(nemotron, job, backend="cpu")[0].cpu().numpy()
    np.testing.assert_allclose(np.concatenate(result.images), expected, atol=1e-2)
    return result


def measure_peer(job: Job) -> Result | str:
    """The original's result, or why there is none."""
    try:
        module = importlib.import_module("nemotron_ocr_cpp")
    except (ImportError, OSError) as error:  # it is built for one version of torch and of CUDA
        return f"cannot be imported: {_first_line(error)}"
    try:
        return measure_two_calls(module, job)
    except RuntimeError as error:
        return f"failed: {_first_line(error)}"


def _first_line(error: Exception) -> str:
    return str(error).partition("\n")[0][:120].replace("|", "/")


def agreement(ours: Result, theirs: Result) -> str:
    """The share of both results' regions that have a partner in the other."""
    matched = total = 0
    for a, b in zip(ours.images, theirs.images, strict=True):
        partners = quadnms.quad_iou(a, b) >= AGREEMENT
        matched += partners.any(0).sum() + partners.any(1).sum()
        total += len(a) + len(b)
    return f"{matched / total:.1%}"


def make_row(job: Job, ours: Result, theirs: Result | str, targeted: bool) -> list[object]:
    missed = " (missed)" if targeted and ours.seconds > job.target else ""
    row = [job.name, sum(map(len, ours.images)), device_duration(ours.seconds) + missed]
    if isinstance(theirs, str):
        return [*row, theirs, *["no peer"] * 3]
    speed = device_ratio(theirs.seconds / ours.seconds, at_least=3 if targeted else None)
    return [
        *row,
        device_duration(theirs.seconds),
        sum(map(len, theirs.images)),
        speed,
        agreement(ours, theirs),
    ]


def tables() -> Iterator[Table]:
    all_jobs = jobs()
    native, drop_in = [*map(measure_postprocess, all_jobs)], [*map(measure_drop_in, all_jobs)]
    peer = [*map(measure_peer, all_jobs)]  # last, because a fault in a CUDA kernel fails every later call
    columns = ["maps", "regions", "quadnms", "nemotron-ocr", "its regions", "speed-up", "regions that agree"]
    yield Table(
        "Maps to regions on the GPU",
        f"Whole calls of `postprocess_east` at score {SCORE_THRESHOLD} and IoU {IOU_THRESHOLD}, against "
        "nemotron-ocr's `rrect_to_quads` and `quad_non_maximal_suppression`. The batch repeats the six "
        f"pages, padded to one size. Regions agree at IoU {AGREEMENT}; the original links by upright boxes, "
        "and quadnms by true polygons. Targets: 0.3 ms for a page, 2 ms for 32, and 3x.",
        columns,
        [make_row(*results, targeted=True) for results in zip(all_jobs, native, peer, strict=True)],
    )
    yield Table(
        "The nemotron-ocr drop-in on the GPU",
        "The same two calls of `quadnms.compat.nemotron` and of the original, on the same maps.",
        columns,
        [make_row(*results, targeted=False) for results in zip(all_jobs, drop_in, peer, strict=True)],
    )


if __name__ == "__main__":
    show(tables())
