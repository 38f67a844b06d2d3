"""Comparing what was read with what was written."""

import unicodedata

#: ICDAR 2015's end-to-end task does not ask for one of these at either end of a true word.
_OPTIONAL = tuple("!?.:,*\"()·[]/'")


def composed(texts: list[str] | None) -> list[str]:
    """An accented letter is one character, however the file spells it."""
    return [unicodedata.normalize("NFC", text) for text in texts or ()]


def is_read(found: str, true: str) -> bool:
    """ICDAR's end-to-end rule."""
    found, true = found.upper(), true.upper()
    starts, stops = {0, int(true.startswith(_OPTIONAL))}, {len(true), len(true) - true.endswith(_OPTIONAL)}
    return any(found == true[start:stop] for start in starts for stop in stops)


def edit_distance(found: str, true: str) -> int:
    """Levenshtein's distance by Myers's method: bits mark where a column of the table rises or falls."""
    if found == true:
        return 0
    places: dict[str, int] = {}
    for place, letter in enumerate(true):
        places[letter] = places.get(letter, 0) | 1 << place
    whole = (1 << len(true)) - 1
    rises, falls = whole, 0
    for letter in found:
        equal = places.get(letter, 0) | falls
        level = ((equal & rises) + rises) ^ rises | equal
        gains, losses = (falls | ~(level | rises)) << 1 | 1, (rises & level) << 1
        rises, falls = (losses | ~(level | gains)) & whole, gains & level & whole
    return len(found) + rises.bit_count() - falls.bit_count()
