"""The names that columns go by, in a header or in `columns=`."""

import re
from collections.abc import Sequence

from quadnms.io._page import brief

CORNERS = [f"{axis}{corner}" for corner in range(1, 5) for axis in "xy"]
#: The name of a file that holds the image, as opposed to the number of a page within one.
FILE_NAME = "(image|img|file|doc|document)(name|path|file)?|path"
#: These number the regions, as a rule. pandas leaves its index unnamed, whatever that holds.
SERIAL = re.compile("|id|idx|index|unnamed0[0-9]*")
IMAGE_FILE = re.compile(r".+\.(jpe?g|png|bmp|gif|tiff?|webp|jp2|heic|pdf|mp4|avi)", re.IGNORECASE)

#: The column names of each role, in lower case and without punctuation. Earlier patterns come first.
_ROLES = {
    "score": (
        "scores?",
        "conf|confidence|prob|probability",
        "(det|detection|box|bbox)(score|conf|confidence)",
    ),
    "text": (
        "texts?",
        "transcription|rectext",
        "label|class|classname|category|word",
        "cls|classid|categoryid",
    ),
    "class": ("class|classname|category", "cls|classid|categoryid"),
    "ignore": ("ignore|difficult|difficulty",),
    "page": (FILE_NAME, "(image|img|file|doc|document|page|frame)(id|idx|index|no|num|number)?"),
    "skipped": (f"{SERIAL.pattern}|angle|area",),
}
_KNOWN = re.compile("|".join(pattern for patterns in _ROLES.values() for pattern in patterns))


def plain_names(cells: Sequence[str]) -> list[str]:
    return [re.sub(r"\(.*\)|\[.*\]|[\W_]", "", cell[:100].lower()) for cell in cells]


def is_known(name: str) -> bool:
    return _KNOWN.fullmatch(name) is not None


def columns_of(role: str, names: list[str]) -> list[int]:
    """The columns that have one of a role's names, the likeliest first."""
    return [
        column for pattern in _ROLES[role] for column, name in enumerate(names) if re.fullmatch(pattern, name)
    ]


def numbered_corners(names: list[str]) -> list[int]:
    """The columns x1, y1 ... x4, y4, or else x0 ... y3."""
    for wanted in (CORNERS, ["x0", "y0", *CORNERS[:6]]):
        if set(wanted) <= set(names):
            return [names.index(name) for name in wanted]
    return []


def corner_columns(names: list[str]) -> list[int]:
    """Also eight such as tlx, tly ... or c0 ... c7. Any other eight may be a box, or all the x first."""
    if corners := numbered_corners(names):
        return corners
    others = [name for name in names if not is_known(name)]
    counted = len(others) == 8 and len({name.rstrip("0123456789") for name in others}) == 1
    return [column for column, name in enumerate(names) if name in others and (counted or are_pairs(others))]


def numeric_columns(names: list[str]) -> list[int]:
    return [*corner_columns(names), *columns_of("score", names), *columns_of("ignore", names)]


def are_pairs(names: list[str]) -> bool:
    """Tell eight names that go x, y, x, y."""
    pairs = zip(names[::2], names[1::2], strict=True)
    return len(names) == 8 and all("x" in x and x.replace("x", "y") == y.replace("x", "y") for x, y in pairs)


def names_corners(line: str) -> bool:
    """Tell a header with x1 ... y4, whatever its separator."""
    return any(numbered_corners(plain_names(re.split(gap, line))) for gap in (r"[\s,;|]", r"[\t,;|]"))


def check_columns(columns: str | Sequence[str]) -> list[str]:
    """The names of the `columns=` option, where a mistyped one must not pass for a column to skip."""
    given = columns.split(",") if isinstance(columns, str) else columns
    if not isinstance(given, Sequence) or not all(isinstance(name, str) for name in given):
        raise TypeError(
            f"columns must be a list of names, or names with commas between, got {brief(columns)}"
        )
    names = plain_names(given)
    corners = numbered_corners(names)
    unknown = [name for column, name in enumerate(names) if column not in corners and not is_known(name)]
    if not corners or unknown:
        raise ValueError(
            "columns must name x1, y1 ... x4, y4 once each, and every other column as score, text, class, "
            f"ignore, image, or _ to skip it, got {brief(columns)}"
        )
    return names
