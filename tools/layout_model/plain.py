"""Bare columns and bare grids, which are the hardest to tell apart."""

from tools.layout_model.typeset import CENTRE, LEFT, ONLY_AS_REGION, RIGHT, Typesetter

#: What shows that a grid is a table: the lengths of its cells, or the space between its rows.
_GRIDS = ["short", "alike", "names", "tight", "varied", "varied", "varied", "unlike", "spaced"]


class PlainSetter(Typesetter):
    def even_columns(self, left, right, y):
        """Lines of one width, with few of the hints that paragraphs give. `right` is not heeded."""
        count, width = self.choice([2, int(self.spread(1.7, 9))]), self.spread(7.5, 40)
        n_rows, level = int(self.spread(2 if width > 12 else 3, self.choice([8, 45, 45]))), self.chance(0.65)
        if self.chance(0.04):
            count, n_rows = self.randint(10, 30), self.randint(4, 12)
        # Narrow lines that are widely spaced are cells.
        narrow = level and width < (9 if count == 2 else 10)
        pitch = self.uniform(1.05, 1.3 if narrow else 2.4 if count == 2 and width > 12 else 1.75)
        gutter = self.spread(0.5, 12) - self.choice([0.35, 0.35, 0.9])
        gutter = self.uniform(0.12, 0.45) if self.chance(0.2) else gutter  # as narrow as a space
        rag = self.chance(0.55) * (width > 9) * min(0.3 * width, self.uniform(2, 6))
        blank = self.randint(4, 12) if width > 13 and self.chance(0.25) else 100  # level in all columns
        if self.chance(0.2):
            y = self.heading(left, left + count * (width + gutter) - gutter, y)
        for k in range(count):
            start, top = left + k * (width + gutter), y + (not level) * self.random()
            for row in range(n_rows if k < count - 1 or self.chance(0.7) else self.randint(2, n_rows)):
                if row % blank == 0:
                    self.begin()
                length = width - min(abs(self.gauss(0, rag / 2)), 0.45 * width)
                self.put(start, start + width, top + (row + row // blank) * pitch, length, justified=not rag)
        self.pitch, y, right = pitch, y + (n_rows + n_rows // blank) * pitch, start + width
        if count > 1 and self.chance(0.2):
            return self.across(left, right, y + self.uniform(0.7, 2), left + width + gutter / 2)
        if self.chance(0.2):
            self.begin()
            y = self.wrap(left, right, y + self.uniform(0.3, 2), self.randint(1, 4), justified=True)
        return y

    def grid(self, left, right, y, known=False):
        """Cells of one line, without a header. Only a `known` table may look just like columns of text."""
        count, n_rows, gap = int(self.spread(2, 10)), int(self.spread(2, 35)), self.spread(0.4, 12)
        pitch = self.uniform(1.15, 1.8) + self.choice([0, 0, self.random()])
        empty, longest = self.choice([0, 0, 0, 0.2, 0.45]), 8 if count > 2 else 6
        cells = [(self.spread(1.2, longest), self.choice([0, 0.2, 0.8, 0.9])) for _ in range(count)]
        kind = "known" if known else self.choice(_GRIDS)
        if kind == "alike":
            cells = cells[:1] * count
        elif kind == "names":
            cells[self.randint(0, 1)] = self.uniform(10, 30), 0.7
        elif kind == "tight":
            gap, pitch = self.spread(0.2, 1.5), max(pitch, 1.4)
            cells = [(self.uniform(5, 8.5), self.uniform(0.08, 0.3))] * self.randint(4, 8)
        elif kind != "short":
            count, n_rows = self.randint(3 - known, 6), n_rows + (not known)
            vary = self.uniform(0.45, 0.95) if kind == "varied" else self.choice([0, 0.1, 0.25])
            cells = [(self.spread(6, 22 if kind == "varied" else 16), vary) for _ in range(count)]
            gap = gap if n_rows > 6 else min(gap, self.uniform(2, 4))  # or they would be addresses
            if kind == "unlike":  # columns of text would all have one width
                cells[self.randrange(count)] = min(cells)[0] * self.uniform(0.4, 0.7), vary
            elif self.chance(0.6):
                cells = cells[:1] * count
            pitch = self.uniform(2.05, 3) if kind == "spaced" else pitch
        while len(cells) > 2 and sum(length + gap for length, _ in cells) > right - left:
            cells.pop()
        # The words within a column may line up too. Their spaces are far narrower than the gutters.
        space, worded = self.uniform(0.25, 0.8), self.chance(0.5) and gap > 2
        tails = [worded * self.chance(0.6) * self.uniform(0.15, 0.75) * length for length, _ in cells]
        number = ONLY_AS_REGION if known else self.number_table(len(cells), n_rows)
        gaps = [gap * self.choice([1, 1, self.uniform(1, 2)]) for _ in cells]
        align = self.choice([LEFT] * 5 + [CENTRE, RIGHT])
        *tops, end = self.levels(y, n_rows, pitch)
        for row, top in enumerate(tops):
            x = left
            for k, (length, vary) in enumerate(cells):
                self.begin(number, row, k)
                if not self.chance(empty):
                    self.put(x, x + length, top, length * self.part(1 - vary), align * bool(k))
                    self.split(tails[k], space)
                x += length + gaps[k]
        return end + self.uniform(0.5, 2)
