"""A kernel as a table of instructions, and running that table on machine.c."""

import collections
import ctypes
import dataclasses
import functools
import math
import re
from typing import NamedTuple

import numpy as np

from tools.ptxrun import build, instructions, memory
from tools.ptxrun.instructions import BARRIER, BRANCH, COLLECTIVE, SHARED, WARP_BARRIER, Meaning
from tools.ptxrun.memory import View
from tools.ptxrun.ptx import Line, Module, Unsupported

_SHARED_BASE = 1024
_MAX_OPERANDS = 13
#: These two mirror the structs of machine.h and machine.c.
_INSTRUCTION = np.dtype([
    ("run", "u8"), ("offset", "i8"), ("kind", "i4"), ("guard", "i4"), ("negated", "i4"), ("issue", "i4"),
    ("latency", "i4"), ("n_outputs", "i4"), ("n_operands", "i4"), ("operands", "i4", _MAX_OPERANDS),
])  # fmt: skip
_LAUNCH = np.dtype([
    ("tables", "u8", 4), ("sizes", "u8", 4), ("grid", "u8", 3), ("settings", "u8", 4), ("counts", "u8", 8),
    ("n_races", "u8"), ("races", "u8", (64, 2)), ("failed_pc", "u8"), ("error", "S256"),
])  # fmt: skip


class Fault(RuntimeError):
    """A kernel did something that is an error, or undefined, on a card."""


@dataclasses.dataclass
class Settings:
    seed: int = 0  # 0 runs warps in the order of the cycle model. Others add stalls and approximation error
    split: bool = False  # with a seed, the lanes of a warp also part and run out of step
    contract: bool = False  # fuse the products and sums that the assembler is free to fuse
    resident: int = 132 * 16  # warps at once
    by_registers: bool = False  # in place of `resident`, as many warps of each kernel as an H100 holds
    budget: int = 5 * 10**8  # warp instructions, after which a launch counts as stuck
    profile: bool = False  # fill Report.lines
    load_error: int = 0  # the driver's answer when Triton loads a kernel. One that is too old says 200


@dataclasses.dataclass
class Report:
    """One launch. `longest` and the three clocks are each the largest over its warps."""

    name: str
    programs: int
    instructions: int  # warp instructions, of all warps
    issue_cycles: int  # of all warps
    longest: int  # instructions
    in_order_cycles: int
    reordered_cycles: int
    trips: int  # loads and atomics that go to L2, each needing the one before
    end_cycles: int  # when the last warp ends by the reordered clock, with its wait to be resident
    divergences: int
    races: set[tuple[str, str]]
    lines: dict[str, tuple[int, int]]  # with `profile`: instructions and in-order cycles of each source line


class _Decoded(NamedTuple):
    meaning: Meaning
    function: int  # the address of its C
    offset: int  # of an address, or a branch's target
    operands: list[str | int]  # a register's name, or the complement of a constant's index. The guard is last


@functools.cache
def _function(body: str, widths: tuple[int, ...]) -> int:
    if not body:
        return 0
    return ctypes.cast(build.build(instructions.source(body, widths)), ctypes.c_void_p).value or 0


_meaning = functools.cache(instructions.meaning)


class Program:
    def __init__(self, ptx: str, contract: bool = False) -> None:
        self.module = Module(ptx)
        if contract:
            self.module.contract()
        #: The index of each operand that is no register, by its text and bits.
        self.constants: dict[tuple[str, int], int] = {}
        decoded = [self._decode(line) for line in self.module.lines]
        lines = list(zip(self.module.lines, decoded, strict=True))
        slots = self.module.allocate(
            uses=[[name for name in step.operands if isinstance(name, str)] for step in decoded],
            n_defined=[0 if line.guard else step.meaning.n_outputs for line, step in lines],
        )
        self.n_slots = max(slots.values()) + 1
        self.code = np.zeros(len(lines), _INSTRUCTION)
        for pc, (line, (meaning, function, offset, operands)) in enumerate(lines):
            places = [slots[name] if isinstance(name, str) else name for name in operands]
            self.code[pc] = (
                *(function, offset, meaning.kind, bool(line.guard), line.guard.startswith("!")),
                *(meaning.issue, meaning.latency, meaning.n_outputs, len(places)),
                places + [0] * (_MAX_OPERANDS - len(places)),
            )
        self.pool = np.zeros((len(self.constants) + 1, 32), np.uint64)
        self.late: list[tuple[str, int]] = []  # the constants that only a launch knows
        for text, bits in self.constants:
            if text in self.module.parameters or text.startswith(("%nctaid.", "%ntid.x")):
                self.late.append((text, bits))
            elif re.fullmatch(r"-?(\d+|0[xXfFdD][\da-fA-F]+)U?|global_smem", text):
                number = re.sub("^0[fFdD]", "0x", text.replace("global_smem", str(_SHARED_BASE)).rstrip("U"))
                self._set_constant(text, bits, int(number, 0))
            else:
                raise Unsupported(f"{self.module.name}: unknown operand {text}")

    def _set_constant(self, text: str, bits: int, value: int) -> None:
        self.pool[self.constants[text, bits]].view(f"u{bits // 8}")[:32] = value % 2**bits

    def _decode(self, line: Line) -> _Decoded:
        texts, offset = [text for operand in line.operands for text in operand], 0
        unsupported = f"{self.module.name}, {line.place}: {line.opcode} {line.operands}"
        opcode = line.opcode
        if opcode.startswith("mov") and texts[-1] in self.module.parameters:  # a parameter's address
            texts[-1] = str(self.constants.setdefault((texts[-1], 64), len(self.constants)))
        elif opcode.startswith("ld.param") and re.fullmatch(r"\[%\w+\]", texts[-1]):
            opcode = opcode.replace("param", "param.indirect")
        try:
            meaning = _meaning(opcode, tuple(map(len, line.operands)))
        except (KeyError, IndexError, StopIteration, TypeError) as error:
            raise Unsupported(unsupported) from error
        for_all = True
        if meaning.kind & BRANCH:
            offset = self.module.labels[texts.pop()]
        elif meaning.kind & (BARRIER | WARP_BARRIER):
            for_all = texts.pop() == ("0" if meaning.kind & BARRIER else "-1")
        elif meaning.kind & COLLECTIVE and not meaning.kind & SHARED:
            for_all = texts[-1] == "-1" or texts[-1].startswith("%")
        if not for_all:
            raise Unsupported(f"{unsupported} for some of the threads")
        if len(texts) != len(meaning.types):
            raise Unsupported(unsupported)
        operands: list[str | int] = []
        widths = []
        for text, kind in zip(texts, meaning.types, strict=True):
            if text.startswith("["):
                text, _, extra = text.strip("[]").partition("+")
                offset = int(extra or "0", 0)
            bits = self.module.width(text)
            widths.append(bits or instructions.width(kind))
            if bits:
                operands.append(text)
            else:
                constant = "1" if kind == "pred" and text == "-1" else text, widths[-1]
                operands.append(~self.constants.setdefault(constant, len(self.constants)))
        if line.guard:
            operands.append(line.guard.lstrip("!"))
        return _Decoded(meaning, _function(meaning.body, tuple(widths)), offset, operands)

    def run(
        self,
        arguments: list[View | int],
        settings: Settings,
        *,
        grid: tuple[int, ...],
        n_warps: int,
        shared: int,
    ) -> Report:
        """An argument that is no pointer is given as its bits."""
        known = {"%ntid.x": 32 * n_warps, "%nctaid.x": grid[0], "%nctaid.y": grid[1], "%nctaid.z": grid[2]}
        views: list[View] = []
        for name, argument in zip(self.module.parameters, arguments, strict=True):
            if isinstance(argument, View):
                known[name] = memory.tagged(argument, len(views))
                views.append(argument)
            else:
                known[name] = argument
        for text, bits in self.late:
            self._set_constant(text, bits, known[text])
        regions, _shadows = memory.regions(views)  # the second must outlive the run
        profile, launch = np.zeros((len(self.code), 2), np.uint64), np.zeros((), _LAUNCH)
        launch["tables"] = [array.ctypes.data for array in (self.code, self.pool, regions, profile)]
        launch["sizes"], launch["grid"] = (len(regions), self.n_slots, n_warps, shared), grid
        resident_programs = max(settings.resident // n_warps, 1)
        launch["settings"] = resident_programs, settings.seed, settings.split, settings.budget
        build.machine()(ctypes.c_void_p(launch.ctypes.data))
        if launch["error"]:
            raise Fault(f"{self._describe(int(launch['failed_pc']))}, {launch['error'].item().decode()}")
        pairs = launch["races"][: int(launch["n_races"])].tolist()
        instructions, issue, longest, in_order, reordered, trips, end, divergences = launch["counts"].tolist()
        return Report(
            name=self.module.name,
            programs=math.prod(grid),
            instructions=instructions,
            issue_cycles=issue,
            longest=longest,
            in_order_cycles=in_order,
            reordered_cycles=reordered,
            trips=trips,
            end_cycles=end,
            divergences=divergences,
            races={(self._describe(first), self._describe(second)) for first, second in pairs},
            lines=self._by_source_line(profile) if settings.profile else {},
        )

    def _by_source_line(self, profile: np.ndarray) -> dict[str, tuple[int, int]]:
        totals: dict[str, np.ndarray] = collections.defaultdict(lambda: np.zeros(2, np.uint64))
        for line, counts in zip(self.module.lines, profile, strict=True):
            totals[line.place] += counts
        return {place: (int(runs), int(cycles)) for place, (runs, cycles) in totals.items()}

    def _describe(self, pc: int) -> str:
        line = self.module.lines[pc]
        return f"{self.module.name}: {line.opcode} at {line.place}"
