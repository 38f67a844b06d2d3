"""Read and write label files, candidates and detector maps."""

from quadnms.io._arrays import read_maps
from quadnms.io._files import dumps, loads, read, read_page, write
from quadnms.io._page import FormatError, Page

__all__ = ["FormatError", "Page", "dumps", "loads", "read", "read_maps", "read_page", "write"]
