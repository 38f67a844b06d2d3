"""The input of the operations that put quads in order: finite rows on the host, page by page."""

import numpy as np

from quadnms._core.call import Array, Call
from quadnms._core.inputs import as_ids


def split_pages(call: Call, rows: np.ndarray, groups: Array, n_rows: int) -> list[tuple[int, np.ndarray]]:
    """Return each group's id and its share of `rows`, by ascending id."""
    if groups is None:
        return [(0, rows)] if len(rows) else []
    ids = call.take(as_ids("groups", groups, n_rows), "int64")[rows]
    order = np.argsort(ids, kind="stable")
    ids, starts = np.unique(ids[order], return_index=True)
    return list(zip(ids.tolist(), np.split(rows[order], starts)[1:], strict=True))
