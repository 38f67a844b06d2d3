"""YOLO decoding and post-processing on the GPU."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import torch
import torchvision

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
from quadnms import reference
from tools.yolo import yolo_output


def decode_table() -> Table:
    grid = quadnms.anchor_grid(64 if REHEARSAL else 640, like=torch.empty(0, device=DEVICE), backend="triton")
    rows = []
    for name, n_channels in ("decode_ltrb", 4), ("decode_dfl", 64), ("decode_obb", 4), ("decode_obb", 64):
        n_images = 1 if REHEARSAL else 32_768 // n_channels  # a gigabyte in float32
        for dtype in "float32", "float16":
            inputs = [
                torch.randn(n_images, count, len(grid[0]), dtype=getattr(torch, dtype), device=DEVICE)
                for count in ((n_channels, 1) if name == "decode_obb" else (n_channels,))
            ]
            ours = partial(getattr(quadnms, name), *inputs, *grid, backend="triton")
            expected = getattr(reference, name)(*(array[-1] for array in inputs), *grid)
            np.testing.assert_allclose(ours()[-1].cpu(), expected, atol=1e-3, rtol=0)
            (seconds,) = device_medians(ours)
            share = bandwidth_share(ours().nbytes + sum(array.nbytes for array in inputs), seconds)
            rows.append([f"`{name}`", n_channels, dtype, n_images, device_duration(seconds), share])
    return Table(
        "Decoding on the GPU",
        "Heads of 8,400 anchors, in a batch that fills the card. Target: 60% of a plain copy's bandwidth.",
        ["function", "channels", "dtype", "images", "time", "of copy bandwidth"],
        rows,
    )


def with_torchvision(output: torch.Tensor) -> torch.Tensor:
    """The scores that are kept, for the whole batch at once."""
    scores, classes = output[:, 4:].max(1)
    images, anchors = torch.where(scores >= 0.25)
    boxes = torchvision.ops.box_convert(output[images, :4, anchors], "cxcywh", "xyxy")
    scores, groups = scores[images, anchors], images * output.shape[1] + classes[images, anchors]
    return scores[torchvision.ops.batched_nms(boxes, scores, groups, 0.7)]


def postprocess_table() -> Table:
    rows = []
    for n_images in (1,) if REHEARSAL else (1, 8, 64):
        on_host = yolo_output(n_images, 8, 84, 2) if REHEARSAL else yolo_output(n_images)
        output = torch.from_numpy(on_host).to(DEVICE)
        ours = partial(quadnms.postprocess_yolo, output, backend="triton")
        np.testing.assert_array_equal(ours().quads.cpu(), quadnms.postprocess_yolo(on_host).quads)
        on_cpu = partial(quadnms.postprocess_yolo, output, backend="cpu")
        times = device_medians(partial(with_torchvision, output), on_cpu, ours)
        rows.append([n_images, *map(device_duration, times), device_ratio(times[0] / times[2])])
    return Table(
        "YOLO post-processing on the GPU",
        "Generated float32 outputs of 8,400 anchors and 80 classes, with 20 objects an image.",
        ["images", "torch and torchvision", "quadnms, copied to the CPU", "quadnms", "speed-up"],
        rows,
    )


def tables() -> Iterator[Table]:
    yield decode_table()
    yield postprocess_table()


if __name__ == "__main__":
    show(tables())
