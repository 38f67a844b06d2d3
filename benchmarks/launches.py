"""Launches and waits for each operation of the Triton back end. The counts need no card."""

from collections.abc import Iterator

import numpy as np
import torch
from torch.utils._pytree import tree_map_only

from benchmarks.device import DEVICE, REHEARSAL
from benchmarks.harness import Table, show
from quadnms._samples.sample import Size
from quadnms._samples.table import SAMPLES, has_backends, operation_named
from quadnms._torch.declarations import DECLARED

BATCHES = (1, 4)
ROWS = 8  # for each image, so that the larger batch still fits one tile of 32
MOST_WAITS = 2


def count() -> dict[str, list[tuple[int, int, int]]]:
    """Launches, operators and waits for each operation, at each batch size."""
    from tools.syncs import Activity

    counts: dict[str, list[tuple[int, int, int]]] = {}
    for n_images in BATCHES:
        for name in DECLARED:
            function, usual = operation_named(name), next(SAMPLES[name](Size(ROWS * n_images, n_images)))
            if not has_backends(function):
                continue
            arguments, options = tree_map_only(
                np.ndarray, lambda array: torch.tensor(array, device=DEVICE), (usual.arguments, usual.options)
            )
            with Activity() as activity:
                function(*arguments, **options, backend="triton")
            assert activity.launches, name
            tally = len(activity.launches), len(activity.operators), len(activity.waits)
            counts.setdefault(name, []).append(tally)
    return counts


def tables() -> Iterator[Table]:
    rows = []
    for name, tallies in count().items():
        launches, operators, waits = zip(*tallies, strict=True)
        missed = max(waits) > (MOST_WAITS if DECLARED[name].waits else 0)
        cells = [" / ".join(map(str, column)) for column in (launches, operators, waits)]
        rows.append([f"`{name}`", *cells[:2], cells[2] + (" (missed)" if missed else "")])
    where = "without a card" if REHEARSAL else f"on {torch.cuda.get_device_name()}"
    yield Table(
        "Launches and waits for the device",
        f"One call at a batch of {BATCHES[0]} / of {BATCHES[1]}, with {ROWS} candidates for each image, "
        f"counted {where}. A torch operator, such as a sort, may be several launches of its own. With room "
        "for more than 64 rows the merge adds one launch, to walk its tree, and after that N adds none. "
        "Images of one size share the launch of `letterbox` and of a "
        f"`Transform`; a list takes one for each image. Target: at most {MOST_WAITS} waits, and none in "
        "`quadnms.fixed`.",
        ["operation", "Triton launches", "torch operators", "waits"],
        rows,
    )


if __name__ == "__main__":
    show(tables())
