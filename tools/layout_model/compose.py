"""Whole made-up pages, of several kinds."""

import numpy as np

from tools.layout_model.office import OfficeSetter
from tools.layout_model.plain import PlainSetter
from tools.layout_model.tables import TableSetter
from tools.layout_model.typeset import NO_TABLE, UNSURE

#: How often each block occurs in a kind of text.
_PROSE = {"paragraph": 12, "heading": 3, "bullets": 1.5, "formula": 0.7, "figure": 0.8, "table": 1}
_PROSE |= {"entries": 0.5, "references": 0.5, "pairs": 0.15}
_NEWS = {"paragraph": 12, "heading": 4, "signature": 2, "entries": 0.3, "bullets": 0.3}
_REPORT = {"paragraph": 4, "heading": 2, "bullets": 1, "table": 4, "figure": 0.7, "fields": 0.3}
_REPORT |= {"grid": 1, "pairs": 0.5, "passage": 0.5}
_FORM = {"fields": 7, "heading": 2, "paragraph": 1.5, "ticks": 2, "beside": 1.2, "table": 1, "entries": 0.7}
_FORM |= {"blanks": 1.2, "panels": 1.2, "signature": 0.5, "pairs": 1.5, "grid": 0.5, "parties": 0.3}
_TAX = {"entries": 7, "heading": 2, "paragraph": 1.5, "ticks": 1, "beside": 0.7, "table": 1, "bullets": 0.5}
_TAX |= {"blanks": 0.7, "passage": 0.5, "section": 1.5}
_PAPER = {"paragraph": 4, "heading": 1, "formula": 1, "figure": 2, "table": 2, "entries": 0.5}
_ASIDE = {"paragraph": 3, "heading": 1, "bullets": 1, "signature": 0.5, "pairs": 0.6, "figure": 0.3}
_SKILLS = {"titled": 6, "paragraph": 0.7, "pairs": 0.5}
_OFFICE = {"heading": 3, "paragraph": 3, "bullets": 2, "cards": 2, "parties": 1.2, "career": 2, "titled": 1}
_OFFICE |= {"table": 1, "pairs": 1, "grid": 0.7, "blanks": 1.5, "prices": 0.7, "details": 0.4}
_HEAD = {"parties": 2.5, "details": 2.5, "beside": 2, "letterhead": 1, "fields": 0.7, "pairs": 1}
_HEAD |= {"heading": 2}
_EXCERPT = {"table": 6, "wordy_table": 5, "fields": 2, "entries": 2, "paragraph": 1, "columns": 3}
_EXCERPT |= {"beside": 1.5, "scatter": 0.6}
_PLAIN = {"even_columns": 8, "grid": 10, "pairs": 4, "priced": 1.5, "known": 1.5, "answers": 0.7}
_LISTS = [{"prices": 4, "heading": 1}] * 2
_LISTS += [{"entries": 1}, {"entries": 1}, {"references": 1}, {"index": 1}, {"bullets": 3, "heading": 1}]


class Composer(OfficeSetter, PlainSetter, TableSetter):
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
        gutter = self.spread(0.5, 4)
        plain = self.choice([None] * 10 + [_PAPER] * 6 + [{"paragraph": 1}] * 2 + _LISTS)
        while y < bottom - 4:
            if self.chance(0.5):
                y = getattr(self, self.pick(_REPORT | {"heading": 8, "beside": 1}))(0, width, y)
            end = max(self.choice([bottom, bottom, self.uniform(y, bottom)]), y + self.uniform(4, 10))
            y = self.columns(0, width, y, end, count, gutter, plain or _PROSE)
            if count == 2 and self.chance(0.4):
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
        split, pitch, ends = self.choice([narrow, narrow, width - narrow]), self.pitch, []
        office = self.chance(0.6)  # a CV or a recipe
        bottom = y + self.uniform(10, bottom) if office else bottom
        for left, right in [(0, split - gutter / 2), (split + gutter / 2, width)]:
            if right - left < width / 2:
                top, end = y + self.choice([0, self.uniform(0, 4)]), self.uniform(y + 8, bottom + 8 * office)
                self.pitch = pitch * self.choice([1, self.uniform(0.9, 1.15)])
                ends.append(self.flow(left, right, top, end, _SKILLS if office else _ASIDE))
            else:
                self.pitch = pitch
                blocks = {"heading": 2, "paragraph": 2, "bullets": 2, "career": 2} if office else _PROSE
                top = self.heading(left, right, y, 0) if office else y
                ends.append(self.flow(left, right, top, bottom, blocks))
        return max(ends)

    def book(self, width, y, bottom):
        """One column, whose notes in the margin are read after it."""
        self.pitch, self.justified, width = self.uniform(1, 1.4), self.chance(0.9), self.uniform(15, 40)
        top = y
        end = self.flow(0, width, y, y + self.uniform(18, 45), {"paragraph": 8, "heading": 1}, cut=True)
        if self.chance(0.6):
            room, gap = self.uniform(3.5, 8), self.spread(0.25, 1.5)
            size = self.choice([1, 1, 0.85, 0.7, 0.7])
            left, y = self.choice([-room - gap, width + gap]), top + self.uniform(0, 10)
            level, filled = self.chance(0.5), self.chance(0.4)
            while y < end - 4:
                self.begin()
                y -= level * ((y - top) % self.pitch)
                count = min(int(self.spread(2, 14)), int((end - y) / self.pitch / size))
                y = self.wrap(left, left + room, y, count, size=size, justified=filled) + self.spread(3, 50)
        return end

    def classic(self, width, y, bottom):
        """A Chinese book, turned on its side. Comments stand within its lines, two small ones to a large."""
        width, small, share = self.uniform(10, 22), self.uniform(0.5, 0.8), self.uniform(0.2, 0.9)
        pitch, longest = self.uniform(0.95, 1.3), self.spread(3, 30)
        for _ in range(self.randint(7, 22)):
            x, comment = self.choice([0, 0, 0, self.uniform(0.5, 2)]), self.chance(share)
            stop = width * self.choice([1, 1, 1, self.uniform(0.2, 1)])
            while x < stop - 0.5:
                length = self.spread(0.7, longest)
                size = small if comment else 1
                for middle in (0.25, 0.75) if comment else (0.5,):
                    self.begin()
                    end = self.put(x, stop, y + middle * pitch - size / 2, length, size=size)
                x, comment = end + self.uniform(-0.2, 0.2), not comment
            y += pitch
        return y

    def report(self, width, y, bottom):
        return self.flow(0, width, y, bottom, _REPORT)

    def form(self, width, y, bottom):
        return self.flow(0, width, y, self.uniform(0.5, 1) * bottom, self.choice([_FORM, _FORM, _FORM, _TAX]))

    def office(self, width, y, bottom):
        if self.chance(0.2):
            y = self.letterhead(0, width, y)
        elif self.chance(0.8):
            y = self.heading(0, width, y)
        return self.flow(0, width, y, y + self.spread(6, bottom), _OFFICE)

    def invoice(self, width, y, bottom):
        for _ in range(self.randint(1, 3)):
            y = getattr(self, self.pick(_HEAD))(0, width, y)
        y = self.table(0, width, y + self.spread(0.5, 10), bill=self.chance(0.75)) - self.uniform(0, 0.7)
        start, end = self.uniform(0.55, 0.8) * width, y
        if self.chance(0.25):
            self.begin()
            end = self.wrap(0, start - 3, y + self.uniform(0, 1), self.randint(1, 4))
        y = max(end, self.choice([self.totals, self.totals, self.fields])(start, width, y))
        last = self.choice([self.paragraph, self.beside, self.fields, self.parties, self.parties])
        return last(0, width, y + self.spread(0.5, 20))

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
                y += self.feed()
        if self.chance(0.6):
            y = self.items(width * self.uniform(0.6, 1), y + self.random(), self.spread(2, 4))
        if self.chance(0.3):
            y = self.slip(0, width, y + self.random())
        return self.stack(0, width, y + self.random(), self.randint(1, 5), 0.5)

    def plain(self, width, y, bottom):
        """Even columns or even rows, and nothing else."""
        self.pitch = self.uniform(1.1, 1.7)
        name = self.pick(_PLAIN)
        if name == "priced":
            return self.priced(self.uniform(20, 50), y)
        if name == "known":
            return self.grid(0, 2 * width, y, known=True)
        return getattr(self, name)(0, 2 * width, y)

    def note(self, width, y, bottom):
        """A few words on a few lines, as on a sign or a label. So little is read line by line."""
        gap, length, vary = self.spread(0.2, 6), self.spread(2, 6), self.choice([0, 0, 0.7])
        n_words, align = self.randint(2, 4), self.choice([0, 0, 0, 0.5])
        for _ in range(self.randint(1, 4)):
            count = self.choice([n_words, self.randint(1, n_words)])
            x = align * (n_words - count) * (length + gap)
            self.begin(UNSURE)
            for _ in range(count):
                x = self.put(x, x + length, y, length * (1 - vary * self.random())) + gap
            y += self.pitch + self.choice([0, 0, self.spread(0.2, 15)])
        return y

    def banners(self, width, y, bottom):
        """A few vertical lines, on a page that is said to be level."""
        x, thickness, aligned = 0, self.spread(0.4, 1.5), self.choice([0, 0, 0.5])
        for _ in range(self.randint(2, 6)):
            self.begin()
            size = thickness * self.uniform(2, 12)
            x = self.put(x, x + thickness, y - aligned * size, thickness, size=size) + self.spread(0.2, 2)
        return y

    def excerpt(self, width, y, bottom):
        """A block or two on their own, as in a crop."""
        name = self.pick(_EXCERPT)
        if name == "columns":
            count = self.randint(2, 4)
            column, gutter = self.spread(5, 25), self.spread(0.4, 8)
            return self.columns(
                0, count * (column + gutter), y, y + self.spread(2.6, 20), count, gutter, {"paragraph": 1}
            )
        return getattr(self, name)(0, self.uniform(0.7 if name == "beside" else 0.4, 1) * width, y)


_KINDS = {"article": 6, "newspaper": 1.5, "sidebar": 2.5, "book": 2, "report": 4, "form": 8, "invoice": 4}
_KINDS |= {"receipt": 5, "excerpt": 6, "plain": 10, "note": 5, "classic": 0.8, "banners": 0.4}
_KINDS |= {"office": 4}


def compose(seed):
    """Return a page's lines, as `Typesetter` has them."""
    page = Composer(seed)
    kind, width = page.pick(_KINDS), page.uniform(38, 75)
    y = getattr(page, kind)(width, 0, page.uniform(30, 75))
    body, page.lines = page.lines, []
    if not body or kind in ("excerpt", "receipt", "note", "classic", "banners"):
        return np.array(body or [(0, 9, 0, 1, 0, NO_TABLE, 0, 0, 0)], float)
    right = max(line[1] for line in body)
    share = 0.25 if kind == "plain" else 0.55
    if page.chance(share):
        page.margin(0, right, -page.uniform(1.8, 5))
    page.lines += body
    if page.chance(share):
        page.margin(0, right, max(y, max(line[2] + line[3] for line in body)) + page.spread(0.4, 5))
    return np.array(page.lines, float)
