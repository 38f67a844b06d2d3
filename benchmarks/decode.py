"""YOLO decoding and post-processing on the CPU, against the ultralytics package's functions."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import torch

import quadnms
from benchmarks.harness import Table, duration, medians, ratio, show
from tools.yolo import import_ultralytics, yolo_output


def tables() -> Iterator[Table]:
    peer, rows = import_ultralytics(), []

    def add(job: str, theirs: Callable, ours: Callable) -> None:
        their_time, our_time = medians(theirs, ours, seconds=0.3)
        rows.append([job, duration(their_time), duration(our_time), ratio(their_time / our_time, 1.2)])

    logits = 4 * torch.randn(1, 64, 8400, generator=torch.Generator().manual_seed(0))
    anchors, strides = quadnms.anchor_grid(640, like=logits)
    dfl, columns = peer.modules.DFL(16), anchors.T[None].contiguous()

    def their_decode(sides: torch.Tensor) -> torch.Tensor:
        return peer.tal.dist2bbox(sides if sides.shape[1] == 4 else dfl(sides), columns, dim=1) * strides

    for decode, sides in (quadnms.decode_ltrb, dfl(logits)), (quadnms.decode_dfl, logits):
        theirs, ours = partial(their_decode, sides), partial(decode, sides, anchors, strides)
        np.testing.assert_allclose(ours(), theirs(), atol=1e-3, rtol=0)
        add(f"`{decode.__name__}`", theirs, ours)

    def their_postprocess(output: np.ndarray) -> torch.Tensor:  # it overwrites its input
        return peer.nms.non_max_suppression(torch.tensor(output), 0.25, 0.7, max_det=8400, max_time_img=60)[0]

    for n_objects in 20, 300:
        output = yolo_output(1, n_objects=n_objects)
        theirs, ours = partial(their_postprocess, output), partial(quadnms.postprocess_yolo, output)
        # Checked in float64, where its shift of each class's boxes loses no precision.
        np.testing.assert_array_equal(ours().scores, their_postprocess(output.astype(np.float64))[:, 4])
        add(f"`postprocess_yolo`, {n_objects} objects", theirs, ours)
    yield Table(
        "YOLO decoding and post-processing",
        "One generated float32 output for a 640 × 640 input (8,400 anchors, 80 classes). "
        "Ultralytics' post-processing includes a copy of the output, which it overwrites. Target: 1.2x.",
        ["job", "Ultralytics", "quadnms", "speed-up"],
        rows,
    )


if __name__ == "__main__":
    show(tables())
