"""Letterbox and crops on the GPU: the share of the card's copy bandwidth, and the same job in torch."""

import functools
from collections.abc import Iterator

import numpy as np
import torch
from torch.nn import functional

import quadnms
from benchmarks.device import (
    DEVICE,
    REHEARSAL,
    bandwidth_share,
    device_duration,
    device_medians,
    device_ratio,
)
from benchmarks.harness import Table, show
from benchmarks.images import PP_OCR, pages

#: Batch, frame height, frame width, size and dtype. The large batches are those that fill the card.
JOBS = [
    (1, 1080, 1920, 640, "float32"),
    (256, 1080, 1920, 640, "float32"),
    (128, 1080, 1920, 1280, "float32"),
    (128, 1080, 1920, 1280, "float16"),
]


def torch_letterbox(frames: torch.Tensor, transform: quadnms.Transform, dtype: str) -> torch.Tensor:
    (height, width), (top, left) = transform.resized_sizes[0], transform.padding[0]
    resized = functional.interpolate(frames.permute(0, 3, 1, 2).float(), (height, width), mode="bilinear")
    borders = (left, transform.input_size[1] - width - left, top, transform.input_size[0] - height - top)
    return (functional.pad(resized, borders, value=114) / 255).to(getattr(torch, dtype)).contiguous()


def rows_read(source: int, resized: int) -> int:
    """How many of the source's rows have any weight in the result: shrinking skips the others."""
    positions = ((np.arange(resized) + 0.5) * (source / resized) - 0.5).clip(0, source - 1)
    return len(np.union1d(np.floor(positions), np.ceil(positions)))


def letterbox_table() -> Table:
    rows = []
    for count, height, width, size, dtype in [(2, 27, 48, 16, "float16")] if REHEARSAL else JOBS:
        frames = torch.randint(0, 256, (count, height, width, 3), dtype=torch.uint8, device=DEVICE)
        ours = functools.partial(quadnms.letterbox, frames, size, dtype=dtype, backend="triton")
        batch, transform = ours()
        theirs = functools.partial(torch_letterbox, frames, transform, dtype)
        assert (batch - theirs()).abs().max() <= 1 / 255
        our_time, their_time = device_medians(ours, theirs)
        n_bytes = count * rows_read(height, transform.resized_sizes[0][0]) * width * 3 + batch.nbytes
        job = f"{count} of {width} × {height} to {size}, {dtype}"
        share, speed = bandwidth_share(n_bytes, our_time), device_ratio(their_time / our_time)
        rows.append([job, device_duration(our_time), share, device_duration(their_time), speed])
    return Table(
        "Letterbox on the GPU",
        "Whole calls, against torch's `interpolate`, `pad` and scaling. Bandwidth counts the result and the "
        "source rows that it depends on. Target: 60% of a plain copy on a batch that fills the card.",
        ["job", "quadnms", "share of copy bandwidth", "torch", "speed-up"],
        rows,
    )


def crops_table() -> Table:
    rows = []
    for name, image, quads in pages():
        quads, options = (quads[:2], {"height": 8}) if REHEARSAL else (quads, PP_OCR)
        on_device = [torch.from_numpy(array).to(DEVICE) for array in (image, quads)]
        ours = functools.partial(quadnms.crop_quads, *on_device, **options, backend="triton")
        on_cpu = functools.partial(quadnms.crop_quads, image, quads, **options)
        crops = ours()
        assert np.abs(crops.images.cpu().numpy() - on_cpu().images).max() < 1e-3
        our_time, cpu_time = device_medians(ours, on_cpu)
        share = bandwidth_share(crops.images.nbytes, our_time)
        rows.append([name, len(quads), device_duration(our_time), share, device_duration(cpu_time)])
    return Table(
        "Crops on the GPU",
        "A page's quads to a PP-OCR recogniser's input: whole calls, with their one wait for the device. "
        "Bandwidth counts the result.",
        ["page", "quads", "GPU", "share of copy bandwidth", "one CPU thread"],
        rows,
    )


def tables() -> Iterator[Table]:
    yield letterbox_table()
    yield crops_table()


if __name__ == "__main__":
    show(tables())
