"""CSV: ICDAR's rows, or any columns under a header."""

from quadnms.io._formats import icdar
from quadnms.io._page import Page
from quadnms.io._source import Source


def recognise(source: Source) -> bool:
    return source.file_name.endswith(".csv")


def read(source: Source) -> list[Page]:
    return icdar.read(source)
