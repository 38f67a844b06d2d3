"""The input of the operations that put quads in order: finite rows on the host, page by page."""

import numpy as np

from quadnms._call import Array, Call
from quadnms._checks import check_choice
from quadnms._inputs import as_ids


def finite_rows(quads: np.ndarray, on_invalid: str) -> np.ndarray:
    """Return the rows whose coordinates are all finite. Any other is an error, unless it is to be dropped."""
    check_choice("on_invalid", on_invalid, ("raise", "drop"))
    finite = np.isfinite(quads).all((1, 2))
    if on_invalid == "raise" and not finite.all():
        row = finite.argmin()
        raise ValueError(
            f'quads must be finite, got {quads[row].tolist()} in row {row}. on_invalid="drop" leaves it out'
        )
    return np.flatnonzero(finite)


def split_pages(call: Call, rows: np.ndarray, groups: Array, n_rows: int) -> list[tuple[int, np.ndarray]]:
    """Return each group's id and its share of `rows`, by ascending id."""
    if groups is None:
        return [(0, rows)] if len(rows) else []
    ids = call.take(as_ids("groups", groups, n_rows), "int64")[rows]
    order = np.argsort(ids, kind="stable")
    ids, starts = np.unique(ids[order], return_index=True)
    return list(zip(ids.tolist(), np.split(rows[order], starts)[1:], strict=True))
