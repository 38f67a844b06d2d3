"""The one account of what a reader or a writer left out or changed. `--strict` refuses on any entry."""

from collections import Counter, defaultdict
from typing import NamedTuple, SupportsInt

_PLACES_NAMED = 5


class _Loss(NamedTuple):
    what: str
    unit: str
    alters: bool


class Losses:
    def __init__(self) -> None:
        self.counts: Counter[_Loss] = Counter()
        self.places: dict[_Loss, list[str]] = defaultdict(list)

    def __bool__(self) -> bool:
        return bool(self.counts)

    def __call__(
        self, what: str, number: SupportsInt = 1, *, unit: str = "region", alters: bool = False, at: str = ""
    ) -> None:
        """Record a loss of `number` `unit`s, if any. `at` names its place in the file.

        With `alters`, a region is gone or is not what it was, which every function and command then says.
        Otherwise a field has no place, which only `convert` says.
        """
        if int(number):
            loss = _Loss(what, unit, alters)
            self.counts[loss] += int(number)
            self.places[loss] += [at] * bool(at)

    def add(self, other: "Losses", prefix: str = "") -> None:
        self.counts += other.counts
        for loss, places in other.places.items():
            self.places[loss] += [prefix + place for place in places]

    def lines(self, *, every: bool = False) -> list[str]:
        """The losses that alter regions, or else `every` one."""
        lines = []
        for loss, number in self.counts.items():
            places = self.places[loss][:_PLACES_NAMED] + ["..."] * (len(self.places[loss]) > _PLACES_NAMED)
            if every or loss.alters:
                line = f"{loss.what} ({number:,} {loss.unit}{'s' * (number != 1)})"
                lines.append(f"{line}: {'; '.join(places)}" if places else line)
        return lines
