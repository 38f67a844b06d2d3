"""Ultralytics' oriented boxes: a class, then four corners as fractions of the image, and perhaps a score."""

import numpy as np

from quadnms.io._classes import is_class_number
from quadnms.io._page import FormatError, Page, brief
from quadnms.io._rows import unquote
from quadnms.io._source import Source
from quadnms.io._table import Table, read_table
from quadnms.io._target import Target

#: A corner may lie outside the image. Further than this from its centre, the numbers are pixels.
_REACH = 1.5
#: Ultralytics skips the whole image in training if a corner lies further outside it than this.
_TRAINING_MARGIN = 0.01


def recognise(source: Source) -> bool:
    """Without the image's size it cannot be read, and the ICDAR reader's refusal says so."""
    if source.image_size is None or source.ninth or source.columns:
        return False
    table = source.parsed(read_table)
    if table.names or not table.rows:
        return False
    try:
        _values(table)
    except FormatError:
        return False
    return True


def read(source: Source) -> list[Page]:
    table = source.parsed(read_table)
    if not table.rows:
        return [table.empty_page()]
    values = _values(table)
    if source.image_size is None:
        raise FormatError(
            f"{source.path}: YOLO's corners are fractions of the image, so pass its size with image_size= "
            "(--image-size or --images)"
        )
    # Rounded, so that a whole pixel that was written as a fraction comes back whole.
    quads = (values[:, 1:9].reshape(-1, 4, 2) * source.image_size[::-1]).round(9)
    scores = values[:, 9] if values.shape[1] == 10 else None
    return [Page(quads, scores=scores, classes=[str(int(number)) for number in values[:, 0]])]


def _values(table: Table) -> np.ndarray:
    parts = table.split(table.tails(0))
    for row, cells in zip(table.rows, parts, strict=True):
        if len(cells) != (10 if len(parts[0]) == 10 else 9) or not is_class_number(unquote(cells[0])):
            raise table.error(
                row,
                "expected a class's number, eight fractions, and a score on every line or on none, got "
                + brief(row.line),
            )
    values = table.numbers(parts)
    for place in np.flatnonzero((abs(values[:, 1:] - 0.5) > _REACH).any(1)):
        row = table.rows[place]
        raise table.error(row, f"expected fractions of the image's size, got {brief(row.line)}")
    return values


def dump(pages: list[Page], target: Target) -> str:
    (page,) = pages
    fractions = page.quads.astype(np.float64) / target.image_size(page)[::-1]
    distances = abs(fractions - 0.5).max((1, 2), initial=0)
    if (distances > _REACH).any():
        raise ValueError(
            f"row {distances.argmax()} lies far outside an image of height and width {page.image_size}: "
            "check image_size= (--image-size)"
        )
    target.lose(
        "corners outside the image: they are written, but Ultralytics will not train on that image",
        (distances > 0.5 + _TRAINING_MARGIN).sum(),
        alters=True,
    )
    numbers = {name: str(number) for number, name in enumerate(target.class_names or [])}
    lines = []
    for row, name in enumerate(page.classes or ["0"] * len(page)):
        if name not in numbers and not is_class_number(name):
            raise ValueError(
                f"the yolo-obb format numbers its classes: list {brief(name)}, of row {row}, in class_names= "
                "(--class-names)"
            )
        corners = (np.format_float_positional(value, trim="-") for value in fractions[row].ravel())
        lines.append(f"{numbers.get(name, name)} {' '.join(corners)}\n")
    return "".join(lines)
