"""Reading PTX text, and what the assembler would do to it: fusing products and allocating registers."""

import collections
import dataclasses
import re
from pathlib import Path

from tools.ptxrun import instructions

#: The registers that machine.c fills, in the first slots.
SPECIALS = ("%tid.x", "%ctaid.x", "%ctaid.y", "%ctaid.z")


class Unsupported(NotImplementedError):
    """PTX whose meaning is not written down here."""


@dataclasses.dataclass
class Line:
    guard: str
    opcode: str
    operands: list[list[str]]  # the registers of each: a vector has several
    place: str  # in the kernel's Python source


class Module:
    """One kernel: its `lines`, and the line that each of its `labels` points to."""

    def __init__(self, ptx: str) -> None:
        text = re.sub(r"//.*", "", ptx)
        if text.count(".entry") != 1 or ".func" in text:
            raise Unsupported("a module must be one kernel, without calls")
        self.name: str = re.findall(r"\.entry (\w+)", text)[0]
        declared = re.findall(r"^\s*\.param \.[a-z](\d+) .*?(\w+),?$", ptx, re.MULTILINE)
        #: The size of each, in bytes.
        self.parameters: dict[str, int] = {name: int(bits) // 8 for bits, name in declared}
        self.lines: list[Line] = []
        self.labels: dict[str, int] = {}
        self._widths = {"_": 64, **dict.fromkeys(SPECIALS, 32)}
        body = re.split(r"\$L__func_end|\.section|\.file", text[text.index("{", text.index(".entry")) :])[0]
        self._read(body, {number: Path(path) for number, path in re.findall(r'\.file\s+(\d+) "(.*?)"', ptx)})
        branches = {pc: line for pc, line in enumerate(self.lines) if line.opcode.startswith("bra")}
        self._block_starts = {pc + 1 for pc in branches}
        self._block_starts |= {self.labels[line.operands[0][0]] for line in branches.values()}

    def _read(self, body: str, files: dict[str, Path]) -> None:
        place = ""
        for location, label, statement in re.findall(r"(\.loc\s.*)|([$\w]+):(?!:)|([@.\w][^;]*);", body):
            if location:  # the innermost place that is not in triton.language
                spots = re.findall(r"(?:\.loc|inlined_at)\s+(\d+) (\d+)", location)
                own = [(files[file], row) for file, row in spots if files[file].parent.name != "language"]
                place = f"{own[0][0].name}:{own[0][1]}" if own else place
            elif label:
                self.labels[label] = len(self.lines)
            elif statement.startswith(".reg"):
                kind, names = statement.split(None, 2)[1:]
                for name in names.split(","):
                    self._widths[name.strip().partition("<")[0]] = instructions.width(kind[1:])
            elif not statement.startswith(".pragma"):
                guard, opcode, rest = re.findall(r"(?:@(\S+)\s+)?(\S+)\s*(.*)", statement, re.DOTALL)[0]
                parts = re.findall(r"\{.*?\}|[^,]+", re.sub(r"\s", "", rest))
                self.lines.append(Line(guard, opcode, [part.strip("{}").split(",") for part in parts], place))

    def width(self, name: str) -> int | None:
        """The bits of a register, or None for any other operand."""
        return self._widths.get(name) or self._widths.get(name.rstrip("0123456789"))

    def contract(self) -> None:
        """Fuse a product into the sums that use it, as the assembler may where no rounding mode is named."""
        products: dict[str, list[list[str]]] = {}
        for pc, line in enumerate(self.lines):
            if pc in self._block_starts:
                products = {}
            name, _, kind = line.opcode.partition(".")
            fusible = kind in ("f32", "f64")
            if fusible and name in ("add", "sub"):
                result, (a,), (b,) = line.operands
                if a in products or b in products:
                    variant = "fma" if name == "add" else "fms" if a in products else "fnma"
                    product, addend = (a, b) if a in products else (b, a)
                    line.opcode, line.operands = (
                        f"{variant}.rn.{kind}",
                        [result, *products[product], [addend]],
                    )
            written = set(line.operands[0]) if line.operands else set()
            products = {key: [a, b] for key, (a, b) in products.items() if not written & {key, *a, *b}}
            if fusible and name == "mul" and not line.guard and line.operands[0] not in line.operands[1:]:
                products[line.operands[0][0]] = line.operands[1:]

    def allocate(self, uses: list[list[str]], n_defined: list[int]) -> dict[str, int]:
        """Give each register a slot. Those of one width that live within a basic block take turns in one.

        `uses` are each line's registers, of which it overwrites the first `n_defined`.
        """
        first_block: dict[str, int] = {}
        last_use, block, lasting = {}, 0, list(SPECIALS)
        for pc, names in enumerate(uses):
            block += pc in self._block_starts
            for name in names:
                read_first = name not in first_block and name in names[n_defined[pc] :]
                if read_first or first_block.setdefault(name, block) != block:
                    lasting.append(name)
                last_use[name] = pc
        slots = {name: slot for slot, name in enumerate(dict.fromkeys(lasting))}
        n_lasting = n_slots = len(slots)
        spare: dict[int | None, list[int]] = collections.defaultdict(list)
        for pc, names in enumerate(uses):
            for name in names:
                if name not in slots:
                    free = spare[self.width(name)]
                    slots[name], n_slots = (free.pop(), n_slots) if free else (n_slots, n_slots + 1)
            for name in dict.fromkeys(names):
                if last_use[name] == pc and slots[name] >= n_lasting:
                    spare[self.width(name)].append(slots[name])
        return slots
