"""Settings of the whole process: CPU threads, and the most that a call may build or compute."""

import os

from quadnms._core.checks import check_integer


def _from_environment(name: str, default: int) -> int:
    text = os.environ.get(name, "").strip()
    if text and not (text.isdecimal() and int(text) > 0):
        raise ValueError(f"{name} must be a positive integer, got {text!r}")
    return int(text) if text else default


def _default_threads() -> int:
    # Worker pools (Ray, torchrun, joblib) announce each worker's share in these.
    for name in ("NUMBA_NUM_THREADS", "OMP_NUM_THREADS"):
        text = os.environ.get(name, "")
        if text.isdecimal() and int(text) > 0:
            return int(text)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, 8)


_num_threads = _from_environment("QUADNMS_NUM_THREADS", _default_threads())
_output_limit = _from_environment("QUADNMS_OUTPUT_LIMIT", 4 << 30)
_work_limit = _from_environment("QUADNMS_WORK_LIMIT", 30_000_000)
#: Earned by each row that is done, so that no batch of ordinary pages is too large.
STEPS_PER_ROW = 100


def get_num_threads() -> int:
    """Return how many threads the CPU back end may use."""
    return _num_threads


def set_num_threads(count: int) -> None:
    """Set how many threads the CPU back end may use for the images or groups of a batch.

    The default is `QUADNMS_NUM_THREADS`, `NUMBA_NUM_THREADS` or `OMP_NUM_THREADS`, or else the number of
    cores, up to 8. Results do not depend on it.
    """
    global _num_threads
    _num_threads = check_integer("count", count, 1)


def get_output_limit() -> int:
    """Return the size, in bytes, of the largest result that a call may build."""
    return _output_limit


def set_output_limit(n_bytes: int) -> None:
    """Set the size past which a result is refused. The default is `QUADNMS_OUTPUT_LIMIT`, or else 4 GiB."""
    global _output_limit
    _output_limit = check_integer("n_bytes", n_bytes, 1)


def check_output_size(what: str, n_bytes: int) -> None:
    """Refuse, before allocating it, a result that is past the limit."""
    if n_bytes > _output_limit:
        raise ValueError(
            f"{what} would take {n_bytes:,} bytes, past the limit of {_output_limit:,}. Work in pieces, or "
            "raise the limit with quadnms.set_output_limit() or QUADNMS_OUTPUT_LIMIT"
        )


def get_work_limit() -> int:
    """Return how many steps a search for overlaps on the CPU may fall behind a pace of 100 a row."""
    return _work_limit


def set_work_limit(n_steps: int) -> None:
    """Set how many steps a search for overlaps on the CPU may fall behind a pace of 100 a row.

    The default is `QUADNMS_WORK_LIMIT`, or else 30 million, which takes a few seconds. A search starts with
    that many steps, wins back 100 for each row that it finishes, and raises ValueError when none are left.

    It covers the merges, `merge_tiles`, `fuse`, NMS, Soft-NMS, adjacency, the detectors that use them,
    `evaluate`, DB and CRAFT maps, and polygons that cross themselves very often.

    - A step is about one test of two quads, or two of upright boxes. Real EAST pages take up to 3 a row at
      the usual thresholds, and adjacency up to 25. Jittered copies at a threshold of 0.99 take far more.
    - A polygon counts as about as many rows as it has points.
    - In a DB or CRAFT map, each stretch of text pixels in a row after the first 100,000 is a step, or 12 for
      polygons. A dense page has up to about 10,000.
    - `quadnms.reference` is slower, so each pair of quads that it tests in vain counts as 200 steps, after
      the first 1,000 for each row.
    """
    global _work_limit
    _work_limit = check_integer("n_steps", n_steps, 1)


#: The usual cause of too much work.
HEAP = (
    "very many shapes overlap without passing iou_threshold. The likely cause is an untrained network, "
    "geometry read in the wrong layout or units, or an iou_threshold near 1. Check the input, or raise "
    "score_threshold"
)


def too_much_work(cause: str) -> ValueError:
    return ValueError(
        f"this call passed the work limit of {_work_limit:,} steps, because {cause}. To wait for the answer, "
        "raise the limit with quadnms.set_work_limit() or QUADNMS_WORK_LIMIT"
    )
