"""Blocks of made-up pages that are read by rows: forms and bills."""

from itertools import accumulate, pairwise

from tools.layout_model.typeset import CENTRE, LEFT, NO_TABLE, RIGHT, UNSURE, Typesetter


class FormSetter(Typesetter):
    def entries(self, left, right, y):
        """Text of a few lines with a number, a page or a price beside it: a tax form, an index or a bill."""
        mark, amount = self.choice([0, self.uniform(0.6, 2)]), self.spread(0.8, 5)
        most, on_last, skip = (
            self.choice([1.1, 2.5, 2.5, 4.5, 7]),
            self.chance(0.6),
            self.choice([0, self.uniform(0, 1)]),
        )
        share, gap = self.choice([1, 1, self.uniform(0.5, 1)]), self.uniform(0.7, 3)
        start, level = left + (mark + self.uniform(0.6, 1.8) if mark else 0), self.chance(0.5)
        # A tax form sums some amounts in an inner column, and has items within items.
        inner = self.chance(0.35) * self.uniform(0.1, 0.3) * (right - start)
        nested = self.choice([0, 0, 0.25]) * bool(mark)
        for _ in range(int(self.spread(2, 30))):
            self.begin(UNSURE)
            indent, stop = self.chance(nested) * (start - left), right - inner * self.chance(0.4)
            if mark and self.chance(0.9):
                self.put(left + indent, left + indent + mark, y, mark * self.uniform(0.5, 1), RIGHT)
            count, end = int(self.spread(1, most)), max(stop - amount - gap, start + indent + 2)
            bottom = self.wrap(start + indent, end, y, count, justified=self.justified)
            if self.chance(share):
                self.begin(UNSURE)
                top = bottom - self.pitch if on_last else y
                self.put(left, stop, top, amount * (1 if level else self.uniform(0.6, 1)), RIGHT)
                if stop < right - 3 and self.chance(0.15):
                    self.put(stop + 1, right, top, self.spread(0.4, 3), RIGHT)
            y = bottom + skip
        return y + self.uniform(0.3, 1.5)

    def pairs(self, left, right, y):
        """A list of labels and values, one line each, whose lengths vary more than wrapped text's do."""
        count, label = int(self.spread(2.5, 20)), min(self.spread(3, 24), 0.5 * (right - left))
        value, pitch = self.spread(4, 35), self.pitch + self.choice([0, 0, self.random()])
        aligns = self.choice([(LEFT, LEFT)] * 6 + [(RIGHT, LEFT), (LEFT, RIGHT), (LEFT, RIGHT)])
        # A few lines that stand far apart are rather two addresses.
        widest = 25 if count > 6 or (label < 8 and aligns[1] == RIGHT) else 9 if label < 8 else 6
        gap = min(self.spread(0.6, widest), 0.3 * (right - left))
        slots = (left, left + label), (left + label + gap, min(left + label + gap + value, right))
        shortest = [self.uniform(0.05, 0.55 if stop - start > 8 else 0.9) for start, stop in slots]
        *tops, end = self.levels(y, count, pitch)
        number = self.number_table(2, count)
        for row, top in enumerate(tops):
            for k, ((start, stop), align, least) in enumerate(zip(slots, aligns, shortest, strict=True)):
                self.begin(number, row, k)
                self.put(start, stop, top, (stop - start) * self.part(least), align)
        return end + self.uniform(0.3, 2)

    def priced(self, width, y):
        """Solid text, of which only the amounts in the margin show where each item begins."""
        amount, gap, size = (
            self.uniform(1.5, 5),
            self.uniform(0.8, 4),
            self.choice([1, self.uniform(0.75, 1)]),
        )
        for _ in range(self.randint(3, 9)):
            self.begin(UNSURE)
            count = self.randint(1, 6)
            for line in range(count):
                self.put(0, width, y + line * self.pitch, width, justified=True)
            self.begin(UNSURE)
            self.put(width + gap, width + gap + amount, y + (1 - size) / 2, amount, size=size)
            y += count * self.pitch
        return y

    def fields(self, left, right, y):
        """Labels with their values, one or more pairs to a row."""
        n_pairs = self.choice([1, 1, 1, 2, 2, 3]) if right - left > 36 else 1
        width, skip = (right - left) / n_pairs, self.choice([0, self.uniform(0, 1), self.uniform(0.5, 2.5)])
        label = min(self.spread(3, 18), 0.55 * width)
        tabbed, align, typed = (
            self.chance(0.65),
            self.choice([LEFT] * 5 + [RIGHT]),
            self.choice([0, 0.1, 0.25]),
        )
        value, filled = self.spread(3, 40), self.choice([1, 1, 1, 0.85, 0.6, 0.3])
        grouped = self.choice([0, 0, 0.3])
        gap, colon, loose = self.spread(0.6, 5), self.chance(0.1), self.chance(0.3)
        shift = self.gauss(0, 1.3 * typed)  # a typewriter misses the lines of a form
        written, print_size = self.choice([0, 0, 0, 0.2, 0.7]), self.choice([1, self.uniform(0.65, 1.1)])
        most, value_align = self.choice([1.1, 1.1, 2.3, 3, 6]), self.choice([LEFT] * 6 + [RIGHT])
        for _ in range(int(self.spread(2, 14))):
            bottom = y + self.pitch
            if loose:
                n_pairs = self.randint(1, max(1, min(4, int((right - left) / 14))))
                width = (right - left) / n_pairs
            for k in range(n_pairs):
                start = left + k * width + (self.uniform(0, 2) if loose and k else 0)
                tab, stop = start + min(label, 0.55 * width), left + (k + 1) * width - 1.5
                self.begin(UNSURE if tabbed and not loose else NO_TABLE)
                top = y
                if most > 2 and self.chance(0.08 + 0.15 * (skip > 0.5)):
                    self.put(start, tab, y, self.uniform(0.5, 1) * (tab - start), align, print_size)
                    top += self.pitch * print_size
                end = self.put(start, tab, top, self.uniform(0.3, 1) * (tab - start), align, print_size)
                bottom, top = max(bottom, top + self.pitch), self.choice([y, top]) + self.gauss(shift, typed)
                if self.chance(filled):
                    self.begin(self.place[0])
                    x = min(tab + gap if tabbed else end + gap * self.uniform(0.6, 1.5), stop - 2)
                    if colon:
                        x = self.put(x, stop, top, 0.4) + 0.8
                    count = int(self.spread(1, most))
                    x += abs(self.gauss(0, 3 * typed))
                    if self.chance(written):
                        count, size = 1, self.uniform(1.2, 1.2 + min(2.2, 0.6 + 1.5 * skip))
                        length = value * self.uniform(0.4, 1)
                        self.put(
                            x - self.random(),
                            stop,
                            top - (size - 1) * self.uniform(0.3, 0.9),
                            length,
                            size=size,
                        )
                    elif count > 1 and self.chance(0.5):
                        self.wrap(x, stop, top, count)
                    else:
                        for line in range(count):
                            self.put(
                                x, stop, top + line * self.pitch, value * self.uniform(0.25, 1), value_align
                            )
                    bottom = max(bottom, top + count * self.pitch)
            y = bottom + skip * (self.uniform(0.5, 1.5) if loose else 1) + self.chance(grouped) * self.pitch
        return y + self.uniform(0.3, 2)

    def answers(self, left, right, y):
        """Questions, of which few are answered."""
        question, answer, gap = self.uniform(8, 25), self.uniform(8, 25), self.spread(0.5, 10)
        least, share = self.uniform(0.3, 0.7), self.uniform(0.1, 0.4)
        for _ in range(int(self.spread(4, 40))):
            self.begin(UNSURE)
            self.put(left, right, y, question * self.uniform(least, 1))
            if self.chance(share):
                self.begin(UNSURE)
                self.put(left + question + gap, right, y, answer * self.uniform(least, 1))
            y += self.pitch
        return y

    def blanks(self, left, right, y):
        """Rows of a form's boxes, each with a small label above or below what is filled in."""
        size, above, align = (
            min(self.uniform(0.6, 1.15), 1),
            self.chance(0.75),
            self.choice([LEFT, LEFT, CENTRE]),
        )
        step, skip, filled = self.uniform(1.05, 1.7), self.uniform(0.3, 2), self.choice([1, 1, 0.8, 0.5])
        most, even = max(2, min(5, int((right - left) / 11))), self.chance(0.5)
        regular = [1] * self.randint(2, most)
        for _ in range(self.randint(1, 6)):
            shares = regular if even else [self.uniform(1, 3) for _ in range(self.randint(1, most))]
            edges = list(accumulate([(right - left) * share / sum(shares) for share in shares], initial=left))
            for start, stop in pairwise(edges):
                self.begin()
                for line in range(2):
                    if line != above:
                        self.put(start, stop - 1, y + line * step, self.spread(2, 14), align, size)
                    elif self.chance(filled):
                        self.put(
                            start + (not even) * self.uniform(0, 1.5),
                            stop - 1,
                            y + line * step,
                            self.spread(2, 20),
                            align,
                        )
            y += 2 * step + skip + 0.3 * even
        return y + self.uniform(0, 1.5)

    def ticks(self, left, right, y):
        """Rows of short things that follow no grid, such as boxes to tick."""
        for _ in range(self.randint(1, 3)):
            x, gap, most = left + self.choice([0, self.uniform(0, 6)]), self.spread(1, 10), self.spread(4, 18)
            while x < right - 3 and (x < left + 8 or self.chance(0.85)):
                self.begin()
                x = self.put(x, right, y, self.spread(1, most)) + gap * self.uniform(0.7, 1.6)
            y += self.pitch + self.uniform(0, 1.5)
        return y

    def slip(self, left, right, y):
        """A till prints line by line: something on the left, and often more in the middle or on the right."""
        tab, align, share = self.uniform(0.25, 0.6) * right, self.choice([0, 1]), self.choice([0.4, 0.8, 1])
        for _ in range(self.randint(1, 6)):
            self.begin(UNSURE)
            end = self.put(left, tab - 0.7, y, tab * self.uniform(0.3, 1))
            if self.chance(share):
                end = self.put(tab, right, y, (right - tab) * self.uniform(0.15, 0.9), align)
                if right - end > 5 and self.chance(0.4):
                    self.put(end + 1, right, y, self.uniform(2, 7), 1)
            y += self.feed()
        return y + self.uniform(0, 1.5)

    def items(self, width, y, count):
        """A till's rows of numbers. An item's name is in its row, or on lines before or after it, or both."""
        tabs = [*sorted(self.sample([0.12, 0.3, 0.47, 0.64, 0.81], self.randint(0, 4))), 1]
        name, most, share = self.choice([-1, 0, 1, 1]), self.choice([1, 1, 2]), self.choice([1, 1, 0.6, 0.3])
        tabs = [tab for tab in tabs if tab > 0.4 or (name and share == 1)]
        numbered, skip = tabs[0] > 0.4 and self.chance(0.25), self.choice([0, 0, self.random()])
        start, indent = numbered * self.uniform(1.5, 3), self.choice([0, 0, self.uniform(0.5, 3)])
        in_row, room = not name or share < 1 or self.chance(0.5), (tabs[0] - 0.17) * width
        longest, vary = self.choice([room, 0.95 * width, 0.3 * width]), self.choice([0.7, 0.7, 0.1])
        for row in range(int(count)):
            extra = self.randint(1, most) * bool(row and self.chance(share))
            for line in sorted({name * k for k in range(extra + 1)}):
                self.begin(UNSURE)
                if line:
                    self.put(start + indent, width, y, max(longest, 3) * (1 - vary * self.random()))
                else:
                    if numbered:
                        self.put(0, width, y, 0.6)
                    if tabs[0] > 0.4 and (in_row or not row):
                        self.put(start, room, y, self.uniform(0.3, 1) * room)
                    for tab in tabs:
                        self.put(0, tab * width, y, self.uniform(0.03 if row else 0.1, 0.15) * width, 1)
                y += self.feed()
            y += skip
        return y
