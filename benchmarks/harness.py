"""Timing and tables. A benchmark module has `tables()`, which checks its results and yields `Table`s."""

import statistics
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace


def medians(*functions: Callable[[], object], seconds: float = 0.5, rounds: int = 5) -> list[float]:
    """Time warm calls for about `seconds` each, and return each function's median in seconds.

    The functions take turns, so that a slow spell of the machine falls on all of them.
    """
    samples: list[list[float]] = [[] for _ in functions]
    for function in functions:
        function()
    for _ in range(rounds):
        for function, times in zip(functions, samples, strict=True):
            now = time.perf_counter()
            deadline = now + seconds / rounds
            while now < deadline:
                start = time.perf_counter()
                function()
                now = time.perf_counter()
                times.append(now - start)
    return [statistics.median(times) for times in samples]


def duration(seconds: float) -> str:
    unit, scale = ("µs", 1e6) if seconds < 1e-4 else ("ms", 1e3) if seconds < 1 else ("s", 1)
    return f"{_three_digits(seconds * scale)} {unit}"


def ratio(value: float, at_least: float | None = None, at_most: float | None = None) -> str:
    """Write a ratio, marked if it misses its target."""
    missed = (at_least is not None and value < at_least) or (at_most is not None and value > at_most)
    return f"{_three_digits(value)}x" + (" (missed)" if missed else "")


def _three_digits(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


@dataclass
class Table:
    """One section of the performance page. `method` says what was timed on what, and then any "Target"."""

    title: str
    method: str
    columns: Sequence[str]
    rows: Sequence[Sequence[object]]
    published: bool = True  # or else it is only printed, for those who tune

    def __str__(self) -> str:
        lines = [self.columns, ["---"] * len(self.columns), *self.rows]
        body = "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)
        return f"### {self.title}\n\n{self.method}\n\n{body}\n"

    def for_docs(self) -> str:
        """Figures and method alone: targets are for those who run the benchmark."""
        return str(replace(self, method=self.method.partition(" Target")[0].rstrip())).replace(
            " (missed)", ""
        )


def show(tables: Iterable[Table]) -> None:
    for table in tables:
        print(table, flush=True)
