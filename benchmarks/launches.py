"""Launches and waits for each operation of the Triton back end. The counts need no card."""

import json
import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import torch

import quadnms
from benchmarks.device import DEVICE, REHEARSAL
from benchmarks.harness import Table, show
from quadnms import fixed
from tools.samples import rectangles

BATCHES = (1, 4)
ROWS = 8  # for each image, so that the larger batch still fits one tile of 32
MOST_WAITS = 2


def calls(n_images: int) -> dict[str, Callable[..., object]]:
    """Each operation with its input. Those on rows take the images as `groups`."""
    rows = torch.arange(ROWS * n_images, device=DEVICE)
    places = np.arange(len(rows)) % ROWS
    quads = torch.from_numpy(rectangles(20 + places % 2 * 2, 8 + places // 2 * 10, 30, 8)).float().to(DEVICE)
    boxes, groups = torch.cat([quads.amin(1), quads.amax(1)], 1), rows // ROWS
    scores, edges = torch.full_like(quads[:, 0, 0], 0.9), rows.reshape(-1, 2)
    images = torch.zeros(n_images, 48, 64, 3, dtype=torch.uint8, device=DEVICE)
    transform = quadnms.Transform.for_letterbox([(48, 64)] * n_images, 32)
    score = scores.reshape(n_images, 1, 2, 4)
    geometry = score * torch.tensor([4, 12, 4, 12, 0], device=DEVICE).reshape(5, 1, 1)
    output = torch.cat([boxes, scores[:, None]], 1).reshape(n_images, ROWS, 5).transpose(1, 2).contiguous()
    sides, logits = output[:, :4], output[:, :4].repeat(1, 16, 1)
    grid = quadnms.anchor_grid((16, 32), (8,), like=output)

    found = {
        "quad_iou": partial(quadnms.quad_iou, quads, quads),
        "box_iou": partial(quadnms.box_iou, boxes, boxes),
        "quad_adjacency": partial(quadnms.quad_adjacency, quads, groups=groups),
        "merge_from_adjacency": partial(quadnms.merge_from_adjacency, quads, scores, edges),
        "decode_rbox": partial(quadnms.decode_rbox, score, geometry),
        "decode_ltrb": partial(quadnms.decode_ltrb, sides, *grid),
        "decode_dfl": partial(quadnms.decode_dfl, logits, *grid),
        "decode_obb": partial(quadnms.decode_obb, sides, output[:, 4], *grid),
        "letterbox": partial(quadnms.letterbox, images, 32),
        "Transform.quads_to_source": partial(transform.quads_to_source, quads, groups),
        "crop_quads": partial(quadnms.crop_quads, images[0], quads, height=4),
    }
    with_fixed_form = {
        "merge_quads": ((quads, scores), {"groups": groups}),
        "quad_nms": ((quads, scores), {"groups": groups}),
        "box_nms": ((boxes, scores), {"groups": groups}),
        "postprocess_east": ((score, geometry), {"transform": transform}),
        "postprocess_yolo": ((output,), {"transform": transform}),
    }
    for name, (arguments, options) in with_fixed_form.items():
        found[name] = partial(getattr(quadnms, name), *arguments, **options)
        found[f"fixed.{name}"] = partial(getattr(fixed, name), *arguments, capacity=len(rows), **options)
    return found


def count() -> dict[str, list[tuple[int, int, int]]]:
    """Launches, operators and waits for each operation, at each batch size."""
    from tools.syncs import Activity

    counts: dict[str, list[tuple[int, int, int]]] = {}
    for n_images in BATCHES:
        for name, call in calls(n_images).items():
            with Activity() as activity:
                call(backend="triton")
            assert activity.launches, name
            tally = len(activity.launches), len(activity.operators), len(activity.waits)
            counts.setdefault(name, []).append(tally)
    return counts


def _count_in_the_interpreter() -> dict[str, list[tuple[int, int, int]]]:
    """In another process, because Triton picks its mode when it is imported."""
    script = "import json, benchmarks.launches as launches; print(json.dumps(launches.count()))"
    environment, root = os.environ | {"TRITON_INTERPRET": "1"}, Path(__file__).parents[1]
    return json.loads(subprocess.check_output([sys.executable, "-c", script], env=environment, cwd=root))


def tables() -> Iterator[Table]:
    rows = []
    for name, tallies in (_count_in_the_interpreter() if REHEARSAL else count()).items():
        launches, operators, waits = zip(*tallies, strict=True)
        missed = max(waits) > (0 if name.startswith("fixed.") else MOST_WAITS)
        cells = [" / ".join(map(str, column)) for column in (launches, operators, waits)]
        rows.append([f"`{name}`", *cells[:2], cells[2] + (" (missed)" if missed else "")])
    where = "in Triton's interpreter" if REHEARSAL else f"on {torch.cuda.get_device_name()}"
    yield Table(
        "Launches and waits for the device",
        f"One call at a batch of {BATCHES[0]} / of {BATCHES[1]}, with {ROWS} candidates for each image, "
        f"counted {where}. A torch operator, such as a sort, may be several launches of its own. The search "
        "for pairs builds a tree, whose levels add one launch for each factor of 32 in N, and above 64 rows "
        "the merge adds one more to walk it. Images of one size share the launch of `letterbox` and of a "
        f"`Transform`; a list takes one for each image. Target: at most {MOST_WAITS} waits, and none in "
        "`quadnms.fixed`.",
        ["operation", "Triton launches", "torch operators", "waits"],
        rows,
    )


if __name__ == "__main__":
    show(tables())
