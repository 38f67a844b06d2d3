"""Whole made-up pages, of several kinds."""

from itertools import accumulate

import numpy as np

from tools.layout_model.forms import FormSetter
from tools.layout_model.typeset import NO_TABLE, UNSURE

#: How often each block occurs in a kind of text.
_PROSE = {
    "paragraph": 12,
    "heading": 3,
    "bullets": 1.5,
    "formula": 0.7,
    "figure": 0.8,
    "table": 1,
    "entries": 0.3,
}
_NEWS = {"paragraph": 12, "heading": 4, "signature": 2, "entries": 0.3, "bullets": 0.3}
_REPORT = {"paragraph": 4, "heading": 2, "bullets": 1, "table": 4, "figure": 0.7, "fields": 0.3}
_FORM = {"fields": 7, "heading": 2, "paragraph": 1.5, "ticks": 2, "beside": 2, "table": 1, "entries": 0.7}
_FORM |= {"blanks": 1.2, "panels": 1.2, "signature": 0.5}
_TAX = {
    "entries": 6,
    "heading": 2,
    "paragraph": 1.5,
    "ticks": 1,
    "beside": 1,
    "table": 1,
    "bullets": 0.5,
    "blanks": 0.5,
}
_PAPER = {"paragraph": 4, "heading": 1, "formula": 1, "figure": 2, "table": 2}
_ASIDE = {"paragraph": 3, "heading": 1, "bullets": 1, "signature": 0.5}


class Composer(FormSetter):
    def flow(self, left, right, y, bottom, blocks, cut=False):
        """Set blocks down to `bottom`. With `cut`, the last runs over to another column."""
        first = len(self.lines)
        while y < bottom:
            y = getattr(self, self.pick(blocks))(left, right, y)
        if cut:
            self.lines[first:] = [line for line in self.lines[first:] if line[2] + line[3] <= bottom]
        return bottom if cut else y

    def pick(self, blocks):
        return self.choices(list(blocks), list(blocks.values()))[0]

    def beside(self, left, right, y):
        """Blocks side by side, such as two addresses, or a logo, a title and a date."""
        count, ends = self.choice([2, 2, 2, 3, 3, 4]) if right - left > 36 else 2, []
        shares = [self.uniform(1, 2) for _ in range(count)]
        edges = list(accumulate([(right - left) * share / sum(shares) for share in shares], initial=left))
        level = self.chance(0.5)
        for k in range(count):
            start, stop, top = (
                edges[k],
                edges[k + 1] - self.uniform(1.5, 5),
                y + (not level) * self.uniform(0, 1.5),
            )
            if stop - start > 16 and self.chance(0.35):
                ends.append(self.fields(start, stop, top))
                continue
            align = self.choice([0, 0, 0.5, k / (count - 1)])
            size = 1 if level else self.choice([1, self.spread(0.7, 1.8)])
            stop = min(stop, start + self.uniform(10, 25)) if align == 0 else stop
            ends.append(self.stack(start, stop, top, self.randint(2 if level else 1, 6), align, size))
        return max(ends) + self.uniform(0.7, 3)

    def panels(self, left, right, y):
        """Two parts of a form side by side, whose rows do not keep step."""
        middle, bottom = left + self.uniform(0.4, 0.6) * (right - left), y + self.uniform(4, 14)
        blocks = {"fields": 6, "heading": 1, "signature": 1, "bullets": 0.5}
        parts = (
            (left, middle - self.uniform(1, 4), y),
            (middle, right, y + self.choice([0, self.uniform(0, 2)])),
        )
        return max([self.flow(*part, bottom, blocks) for part in parts]) + self.uniform(0, 2)

    def columns(self, left, right, y, bottom, count, gutter, blocks):
        width, level, cut = (right - left + gutter) / count, self.chance(0.6), self.chance(0.85)
        ends = [y]
        for k in range(count):
            end = bottom if k < count - 1 or self.chance(0.7) else self.uniform(min(y + 2.6, bottom), bottom)
            start, top = left + k * width, y + (0 if level else self.uniform(0, 1.2))
            ends.append(self.flow(start, start + width - gutter, top, end, blocks, cut))
        return max(ends) + self.uniform(0.3, 2)

    def margin(self, left, right, y):
        """A running head or a footer."""
        for align in sorted(self.sample([0, 0.5, 1], self.randint(1, 3))):
            self.begin()
            self.put(left, right, y, self.spread(0.6, 0.28 * (right - left)), align, 0.9)
        return y + self.uniform(1.8, 4)

    def article(self, width, y, bottom):
        count = self.choice([1, 2, 2, 2, 3, 3, 4]) if width > 50 else self.choice([1, 2])
        gutter, plain = (
            self.spread(0.5, 4),
            self.choice([None] * 6 + [_PAPER] * 4 + [{"paragraph": 1}] * 2 + [{"entries": 1}] * 2),
        )
        while y < bottom - 4:
            if self.chance(0.5):
                y = getattr(self, self.pick(_REPORT | {"heading": 8, "beside": 1}))(0, width, y)
            end = max(self.choice([bottom, bottom, self.uniform(y, bottom)]), y + self.uniform(4, 10))
            y = self.columns(0, width, y, end, count, gutter, plain or _PROSE)
            if count == 2 and self.chance(0.15):
                y = self.across(0, width, y + self.random(), width / 2 + self.gauss(0, gutter / 4))
            elif y < bottom - 4:
                y = self.choice([self.heading, self.paragraph, self.table])(0, width, y + self.uniform(0, 1))
        return y

    def newspaper(self, width, y, bottom):
        self.pitch, self.justified, self.skip = (
            self.uniform(1, 1.3),
            self.chance(0.85),
            self.choice([0, 0, 0.4]),
        )
        gutter, column = self.spread(0.3, 1.8), self.spread(9, 27)
        return self._stories(0, self.randint(2, 7), y, bottom, column, gutter)

    def _stories(self, left, count, y, bottom, column, gutter):
        right = left + count * (column + gutter) - gutter
        if count > 2 and self.chance(0.35):
            first = self.randint(1, count - 1)
            parts = (left, first), (left + first * (column + gutter), count - first)
            return max([self._stories(*part, y, bottom, column, gutter) for part in parts])
        while y < bottom - 4:
            end = max(self.choice([bottom, self.uniform(y, bottom)]), y + 9)
            y = self.columns(left, right, y, end, count, gutter, _NEWS)
            if y < bottom - 8:
                self.begin()
                size = self.spread(1.2, 3)
                self.put(left, right, y, (right - left) * self.uniform(1 - 1.4 / max(count, 2), 1), 0.5, size)
                y += size + self.uniform(0.3, 1.5)
        return y

    def sidebar(self, width, y, bottom):
        if self.chance(0.6):
            y = self.heading(0, width, y)
        narrow, gutter = self.uniform(0.18, 0.4) * width, self.uniform(1, 4)
        split = self.choice([narrow, width - narrow])
        parts = [(0, split - gutter / 2), (split + gutter / 2, width)]
        ends = []
        for left, right in parts:
            aside = right - left < width / 2
            end = self.uniform(y + 8, bottom) if aside else bottom
            ends.append(
                self.flow(left, right, y + aside * self.uniform(0, 4), end, _ASIDE if aside else _PROSE)
            )
        return max(ends)

    def book(self, width, y, bottom):
        """One column, whose notes in the margin are read after it."""
        self.pitch, self.justified, width = self.uniform(1, 1.4), self.chance(0.9), self.uniform(15, 40)
        top, end = (
            y,
            self.flow(0, width, y, y + self.uniform(18, 45), {"paragraph": 8, "heading": 1}, cut=True),
        )
        if self.chance(0.6):
            room, gap, size = self.uniform(3.5, 8), self.spread(0.25, 1.5), self.choice([1, 0.85, 0.7, 0.7])
            left, y = self.choice([-room - gap, width + gap]), top + self.uniform(0, 10)
            while y < end - 4:
                self.begin()
                count = min(int(self.spread(2, 14)), int((end - y) / self.pitch / size))
                y = self.wrap(left, left + room, y, count, size=size) + self.spread(2, 30)
        return end

    def report(self, width, y, bottom):
        return self.flow(0, width, y, bottom, _REPORT)

    def form(self, width, y, bottom):
        return self.flow(0, width, y, self.uniform(0.5, 1) * bottom, self.choice([_FORM, _FORM, _FORM, _TAX]))

    def invoice(self, width, y, bottom):
        for _ in range(self.randint(1, 3)):
            y = self.choice([self.beside, self.beside, self.fields, self.signature, self.heading])(
                0, width, y
            )
        y = self.table(0, width, y + self.spread(0.5, 10))
        y = self.fields(self.uniform(0.4, 0.7) * width, width, y)
        return self.choice([self.paragraph, self.beside, self.fields])(0, width, y + self.spread(0.5, 10))

    def receipt(self, width, y, bottom):
        width = self.uniform(17, 32)
        y = self.stack(0, width, y, self.randint(2, 7), 0.5) + self.uniform(0, 2)
        for _ in range(self.randint(1, 3)):
            y = self.choice([self.slip, self.slip, self.ticks, self.signature])(0, width, y)
        y = self.items(width, y, self.spread(2, 14))
        for _ in range(self.randint(1, 3)):
            left, align, y = (
                self.choice([0, self.uniform(0, 0.4)]) * width,
                self.choice([0, 1]),
                y + self.random(),
            )
            for _ in range(self.randint(1, 6)):
                self.begin(UNSURE)
                self.put(left, 0.72 * width, y, self.spread(2, 14), align)
                self.begin(UNSURE)
                self.put(0, width, y, self.uniform(0.12, 0.22) * width, 1)
                y += self.pitch
        if self.chance(0.6):
            y = self.items(width * self.uniform(0.6, 1), y + self.random(), self.spread(2, 4))
        if self.chance(0.3):
            y = self.slip(0, width, y + self.random())
        return self.stack(0, width, y + self.random(), self.randint(1, 5), 0.5)

    def plain(self, width, y, bottom):
        """Even columns, or a grid of cells, with none of the hints that paragraphs and headers give."""
        self.pitch, n_rows, left = self.uniform(1.1, 1.7), int(self.spread(2, 40)), 0
        if self.chance(0.12):
            return self.priced(self.uniform(20, 50), y)
        if self.chance(0.5):
            count, column, gutter = (
                int(self.spread(1.7, 9)),
                self.spread(7.5, 40),
                self.spread(0.5, 8) - self.choice([0.35, 0.35, 0.9]),
            )
            level, rag = self.chance(0.6), self.choice([0, 0, 0, 0.2]) * (column > 10)
            gutter = self.uniform(0.12, 0.45) if self.chance(0.3) else gutter  # as narrow as a space
            if self.chance(0.05):
                count, n_rows = self.randint(10, 30), self.randint(4, 12)
            for k in range(count):
                self.begin()
                top, length = (
                    y + (not level) * self.random(),
                    n_rows if k < count - 1 or self.chance(0.7) else self.randint(2, n_rows),
                )
                for row in range(length):
                    self.put(
                        left,
                        left + column,
                        top + row * self.pitch,
                        column * (1 - rag * self.random()),
                        justified=not rag,
                    )
                left += column + gutter
            y += n_rows * self.pitch
            if count > 1 and self.chance(0.2):
                y = self.across(0, left - gutter, y + self.uniform(0.7, 2), column + gutter / 2)
            elif self.chance(0.3):
                self.begin()
                y = self.wrap(0, left - gutter, y + self.uniform(0.3, 2), self.randint(1, 4), justified=True)
            return y
        count, gap, empty = int(self.spread(2, 10)), self.spread(0.3, 12), self.choice([0, 0, 0, 0.2, 0.45])
        lengths = [(self.spread(1.5, 8.5), self.choice([0, 0.2, 0.8])) for _ in range(count)]
        if self.chance(0.15):  # long cells that nearly touch
            count, gap = self.randint(4, 8), self.spread(0.2, 1.5)
            lengths = [(self.uniform(5, 8.5), self.uniform(0.08, 0.3))] * count
        elif self.chance(0.5):
            lengths = lengths[:1] * count
        elif self.chance(0.7):
            lengths[self.randint(0, 1)] = self.uniform(10, 30), 0.7
        self.pitch += self.choice([0, self.random()])
        sparse = self.chance(0.12) * self.uniform(0.6, 0.9)
        if sparse:  # questions, of which few are answered
            count, lengths = 2, [(self.uniform(8, 25), self.uniform(0.3, 0.7)) for _ in range(2)]
        for row in range(n_rows):
            left = 0
            for k, (length, vary) in enumerate(lengths):
                self.begin(0 if min(count, n_rows) > 2 else UNSURE, row, k)
                if not self.chance(max(empty, sparse * k)):
                    self.put(left, left + length, y + row * self.pitch, length * (1 - vary * self.random()))
                left += length + gap
        return y + n_rows * self.pitch

    def note(self, width, y, bottom):
        """A few words on a few lines, as on a sign or a label. So little is read line by line."""
        gap, length, vary = self.spread(0.2, 6), self.spread(2, 7), self.choice([0, 0, 0.7])
        n_words, align = self.randint(2, 4), self.choice([0, 0, 0, 0.5])
        for _ in range(self.randint(1, 4)):
            count = self.choice([n_words, self.randint(1, n_words)])
            x = align * (n_words - count) * (length + gap)
            self.begin(UNSURE)
            for _ in range(count):
                x = self.put(x, x + length, y, length * (1 - vary * self.random())) + gap
            y += self.pitch + self.choice([0, 0, self.spread(0.2, 15)])
        return y

    def excerpt(self, width, y, bottom):
        """A block or two on their own, as in a crop."""
        name = self.pick(
            {"table": 6, "fields": 2, "entries": 2, "paragraph": 1, "columns": 3, "beside": 1, "scatter": 0.6}
        )
        if name == "columns":
            count = self.randint(2, 4)
            column, gutter = self.spread(5, 25), self.spread(0.4, 8)
            return self.columns(
                0, count * (column + gutter), y, y + self.spread(2.6, 20), count, gutter, {"paragraph": 1}
            )
        return getattr(self, name)(0, self.uniform(0.4, 1) * width, y)


_KINDS = {"article": 5, "newspaper": 1.5, "sidebar": 1, "book": 1.5, "report": 4, "form": 8, "invoice": 2}
_KINDS |= {"receipt": 3, "excerpt": 4, "plain": 4, "note": 6}


def compose(seed):
    """Return a page's lines, as `Typesetter` has them."""
    page = Composer(seed)
    kind, width = page.pick(_KINDS), page.uniform(38, 75)
    y = getattr(page, kind)(width, 0, page.uniform(30, 75))
    body, page.lines = page.lines, []
    if not body or kind in ("excerpt", "receipt", "note"):
        return np.array(body or [(0, 9, 0, 1, 0, NO_TABLE, 0, 0, 0)], float)
    right = max(line[1] for line in body)
    if page.chance(0.55):
        page.margin(0, right, -page.uniform(1.8, 5))
    page.lines += body
    if page.chance(0.55):
        page.margin(0, right, max(y, max(line[2] + line[3] for line in body)) + page.spread(0.4, 5))
    return np.array(page.lines, float)
