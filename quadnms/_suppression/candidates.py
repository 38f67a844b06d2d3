"""The arguments that the merge, NMS and adjacency share, and the error for an invalid row."""

import math

import numpy as np

from quadnms._core.call import Array, Call, dtype_name, exact_dtype, to_numpy
from quadnms._core.checks import check_integer, check_number, is_ios
from quadnms._core.contracts import LARGEST_COORDINATE, MOST_ROWS, TIE_MARGIN, Candidates, Rules
from quadnms._core.inputs import as_column, as_ids


def take_candidates(
    call: Call, shapes: Array, scores: Array, groups: Array, counts: Array = None
) -> Candidates:
    """Convert `shapes` and `scores`, whose shapes are checked already, and the optional columns."""
    n_rows = check_row_count(shapes)
    return Candidates(
        call.take(shapes, exact_dtype(shapes)),
        call.take(scores, exact_dtype(scores)),
        take_ids(call, "groups", groups, n_rows),
        take_ids(call, "counts", counts, n_rows),
    )


def prepare(
    call: Call,
    shapes: Array,
    scores: Array,
    *,
    groups: Array | None = None,
    counts: Array | None = None,
    iou_threshold: float = 0.0,
    score_threshold: float | None = None,
    metric: str = "iou",
    max_output: int | None = None,
) -> tuple[Candidates, Rules]:
    """Check and convert all that goes with `shapes`."""
    scores = as_column("scores", scores, len(shapes))
    rules = make_rules(iou_threshold, metric, score_cutoff(score_threshold, scores), max_output)
    return take_candidates(call, shapes, scores, groups, counts), rules


def take_ids(call: Call, name: str, ids: Array, n_rows: int) -> Array | None:
    if ids is None:
        return None
    given = as_ids(name, ids, n_rows)
    ids = call.take(given, "int64")
    if dtype_name(given) == "uint64" and (ids < 0).any():
        raise ValueError(f"{name} must fit in int64, got a uint64 of 2**63 or more")
    return ids


def check_row_count(shapes: Array) -> int:
    n_rows = len(shapes)
    if n_rows > MOST_ROWS:
        raise ValueError(f"one call takes at most {MOST_ROWS:,} rows, got {n_rows:,}")
    return n_rows


def score_cutoff(score_threshold: float | None, scores: Array) -> float:
    """The threshold at the precision of the scores, so that a float32 score of 0.7 reaches 0.7."""
    if score_threshold is None:
        return -math.inf
    threshold = check_number("score_threshold", score_threshold)
    fits = exact_dtype(scores) == "float32" and abs(threshold) < 3e38
    return float(np.float32(threshold)) if fits else threshold


def make_rules(
    iou_threshold: float, metric: str, cutoff: float = -math.inf, max_output: int | None = None
) -> Rules:
    return Rules(
        cutoff,
        check_number("iou_threshold", iou_threshold, 0.0, 1.0) + TIE_MARGIN,
        is_ios(metric),
        None if max_output is None else min(check_integer("max_output", max_output), MOST_ROWS),
    )


def invalid_row(
    name: str,
    row: int,
    shapes: Array,
    scores: Array = None,
    counts: Array = None,
    *,
    weigher: str = "a merge",
) -> ValueError:
    """Say what is wrong with a row that the kernels reported."""
    coordinates = to_numpy(shapes[row]).astype(np.float64)
    score = 0.0 if scores is None else float(scores[row])
    if math.isnan(score):
        problem = f"scores[{row}] is NaN, expected a number"
    elif not (np.abs(coordinates) <= LARGEST_COORDINATE).all():
        problem = f"{name}[{row}] is {coordinates.tolist()}, expected finite coordinates (within ±1e150)"
    elif counts is not None and counts[row] < 1:
        problem = f"counts[{row}] is {int(counts[row])}, expected at least 1 as it is a weight"
    else:
        problem = (
            f"scores[{row}] is {score:g}, but {weigher} weighs by score and expects finite ones that are "
            "not negative. If they are logits, apply a sigmoid first"
        )
    return ValueError(f'row {row}: {problem}. Pass on_invalid="drop" to leave such rows out')
