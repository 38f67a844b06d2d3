"""Blocks of made-up pages that are read by rows: forms, bills and tables."""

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
        share, end = self.choice([1, 1, self.uniform(0.5, 1)]), right - amount - self.uniform(0.7, 3)
        start, level = left + (mark + self.uniform(0.6, 1.8) if mark else 0), self.chance(0.5)
        for _ in range(int(self.spread(2, 30))):
            self.begin(UNSURE)
            if mark and self.chance(0.9):
                self.put(left, left + mark, y, mark * self.uniform(0.5, 1), RIGHT)
            bottom = self.wrap(start, end, y, int(self.spread(1, most)), justified=self.justified)
            if self.chance(share):
                self.begin(UNSURE)
                length = amount * (1 if level else self.uniform(0.6, 1))
                self.put(left, right, bottom - self.pitch if on_last else y, length, RIGHT)
            y = bottom + skip
        return y + self.uniform(0.3, 1.5)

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
            y = bottom + skip * (self.uniform(0.5, 1.5) if loose else 1)
        return y + self.uniform(0.3, 2)

    def blanks(self, left, right, y):
        """Rows of a form's boxes, each with a small label above or below what is filled in."""
        size, above, align = self.uniform(0.6, 1), self.chance(0.7), self.choice([LEFT, LEFT, CENTRE])
        step, skip, filled = self.uniform(1.05, 1.7), self.uniform(0.3, 1.6), self.choice([1, 0.8, 0.5])
        for _ in range(self.randint(1, 5)):
            shares = [
                self.uniform(1, 3) for _ in range(self.randint(1, max(2, min(5, int((right - left) / 11)))))
            ]
            edges = list(accumulate([(right - left) * share / sum(shares) for share in shares], initial=left))
            for start, stop in pairwise(edges):
                self.begin()
                for line in range(2):
                    if line != above:
                        self.put(start, stop - 1, y + line * step, self.spread(2, 14), align, size)
                    elif self.chance(filled):
                        self.put(
                            start + self.uniform(0, 1.5), stop - 1, y + line * step, self.spread(2, 20), align
                        )
            y += step + 1 + skip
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
            y += self.pitch
        return y + self.uniform(0, 1.5)

    def items(self, width, y, count):
        """A till's rows of numbers. An item's name is in its row, or on a line before or after it."""
        tabs, name = (
            [*sorted(self.sample([0.12, 0.3, 0.47, 0.64, 0.81], self.randint(1, 4))), 1],
            self.choice([-1, 0, 1]),
        )
        tabs = [tab for tab in tabs if name or tab > 0.4]
        for row in range(int(count)):
            for line in sorted({0, name if row else 0}):
                self.begin(UNSURE)
                if line or (tabs[0] > 0.4 and (not name or self.chance(0.7))):
                    self.put(0, width, y, self.uniform(0.3, 1) * (0.95 if line else tabs[0] - 0.17) * width)
                for tab in tabs * (line == 0):
                    self.put(0, tab * width, y, self.uniform(0.03 if row else 0.1, 0.15) * width, 1)
                y += self.pitch
        return y

    def table(self, left, right, y):
        """Columns of labels, numbers or text under a header, some of whose cells span columns or rows."""
        if self.chance(0.5):
            self.begin()
            y = self.wrap(left, right, y, self.choice([1, 1, 2]), self.choice([LEFT, CENTRE])) + self.uniform(
                0.2, 1.5
            )
        table, self.n_tables = self.n_tables, self.n_tables + 1
        size, wordy = self.choice([1, self.uniform(0.75, 1)]), self.chance(0.4)
        room = (right - left) * self.choice([1, 1, self.uniform(0.6, 1)])
        n_columns = max(
            2, min(int(self.spread(2.2, 6.5 if wordy else 14)), int(room / (7 if wordy else 4.2)))
        )
        texts = [self.chance(0.85 if k == 0 else 0.8 if wordy else 0.07) for k in range(n_columns)]
        if n_columns > 2 and self.chance(0.15):
            texts[:2] = False, True
        shares = [self.uniform(1.3, 4.5) if text else self.uniform(0.9, 1.15) for text in texts]
        edges = list(
            accumulate([room * share / sum(shares) for share in shares], initial=(left + right - room) / 2)
        )
        pad = min(self.spread(0.3, 1.2), 0.2 * room / sum(shares))
        slots = [(edges[k] + pad, edges[k + 1] - pad) for k in range(n_columns)]
        number_align = self.choice([RIGHT, RIGHT, CENTRE, LEFT])
        aligns = [self.choice([LEFT] * 6 + [CENTRE]) if text else number_align for text in texts]
        pitch = self.choice([self.pitch, self.uniform(1.1, 1.35)])
        skip = self.choice([0, self.uniform(0.1, 0.5), self.uniform(0.2, 0.8), self.uniform(0.3, 1.6)])
        skip = self.spread(0.2, 2.5) if wordy and self.chance(0.8) else skip
        layout = table, slots, size, pitch
        y, row = self._header(layout, y, texts, aligns, skip)
        if self.chance(0.06):  # a blank form has only the header, and perhaps the rows' numbers
            y, numbered = y + self.uniform(0, 1), self.chance(0.5)
            for k in range(self.randint(1, 8)):
                self.begin(UNSURE)
                y += 2 * pitch
                if numbered:
                    self.put(edges[0], right, y - 2 * pitch, 0.6 + 0.5 * (k > 4))
            return y
        sink = self.choice([0, 0, 0, 0.5, 0.5] + [1] * (not wordy))
        empty, sections = self.choice([0, 0, 0, 0.05, 0.2, 0.45]), self.choice([0, 0, 0, 0.15])
        most = self.choice([2.5, 4, 6, 10]) if wordy else self.choice([1.1, 1.1, 2.2, 2.6, 3.5])
        digits = [self.spread(0.6, 5.5) for _ in texts]
        vary, hang = self.choice([0, 0.2, 0.6]), self.choice([0, 0, -self.uniform(0.4, 1)])
        fills = [self.choice([1, 1, self.uniform(0.3, 1)]) for _ in texts]
        tails = [
            self.choice([0] * 5 + [self.uniform(1.4, 3)]) for _ in texts
        ]  # as in "12 500" or "3.1 (0.4)"
        marked, ragged = [wordy and self.chance(0.12) for _ in texts], [self.chance(0.3) for _ in texts]
        groups, spanned, together = self.chance(0.12), 0, self.chance(0.3)
        for _ in range(int(self.spread(2, 12 if wordy else 30))):
            if self.chance(sections):
                self.begin(table, row, 0)
                y += self.choice([0, 0.6])
                self.put(
                    slots[0][0],
                    slots[-1][1],
                    y,
                    self.spread(3, 20),
                    self.choice([LEFT] * 3 + [CENTRE]),
                    size,
                )
                y, row = y + pitch * size + skip, row + 1
            counts = [int(self.spread(1, most)) if text else 1 + self.chance(0.01) for text in texts]
            if wordy and together:
                counts = [max(1, counts[-1] + self.choice([0, 0, 0, -1, 1])) if text else 1 for text in texts]
            for k, (start, stop) in enumerate(slots):
                top = y + sink * (max(counts) - counts[k]) * pitch * size
                if groups and k == 0:
                    spanned -= 1
                    if spanned > 0:
                        continue
                    spanned = self.randint(2, 4)
                    top += (sink == 0.5) * (spanned - 1) * (pitch * size + skip) / 2
                if k and counts[k] == 1 and self.chance(empty):
                    continue
                self.begin(table, row, k)
                if texts[k] and marked[k]:
                    for line in range(counts[k]):
                        if line == 0 or self.chance(0.5):
                            self.put(start, stop, top + line * pitch * size, 0.4)
                        self.put(
                            start + 1.4,
                            stop,
                            top + line * pitch * size,
                            (stop - start) * self.uniform(0.3, 1.2),
                        )
                elif texts[k] and counts[k] > 1 and not ragged[k]:
                    self.wrap(
                        start, stop, top, counts[k], aligns[k], size, hang * (aligns[k] == LEFT), pitch=pitch
                    )
                else:
                    for line in range(counts[k]):
                        length = digits[k] * (1 - vary * self.random())
                        length = (stop - start) * fills[k] * self.uniform(0.2, 1) if texts[k] else length
                        self.put(start, stop, top + line * pitch * size, length, aligns[k], size)
                        self._part(0 if texts[k] else tails[k])
            y, row = y + max(counts) * pitch * size + skip, row + 1
        if self.chance(0.35):
            self.begin()
            y = self.wrap(edges[0], edges[-1], y + self.uniform(0.1, 1), self.randint(1, 3), size=0.85 * size)
        return y + self.uniform(0.8, 2.5)

    def _part(self, tail):
        """Make two words of the last line."""
        left, right, *rest = self.lines[-1]
        if tail and right - left > tail + 0.8:
            self.lines[-1:] = (left, right - tail - 0.3, *rest), (right - tail, right, *rest)

    def _header(self, layout, y, texts, aligns, skip):
        table, slots, size, pitch = layout
        if self.chance(0.18):
            return y, 0
        if self.chance(0.06):
            self.begin(table, 0, 0)
            self.put(slots[0][0], slots[-1][1], y, self.spread(3, 25), self.choice([LEFT, CENTRE]), size)
            return y + pitch * size + skip, 1
        lettered = self.chance(0.1)
        most, sink, centred = self.choice([1.1, 2.5, 3.5, 5.5]), self.choice([0, 0.5, 1, 1]), self.chance(0.5)
        counts = [int(self.spread(1, most)) + lettered for _ in slots]
        step, cells, top = pitch * size, [], y
        if len(slots) > 2 and self.chance(0.35):
            first, span, n_lines = 1, self.randint(2, len(slots) - 1), self.choice([1, 1, 2])
            while first + span <= len(slots):
                cells.append((0, first, first + span - 1, y, n_lines))
                first += span
            y += n_lines * step + max(skip, self.uniform(0.1, 0.6))
        bottom, row = y + max(counts) * step, int(bool(cells))
        for k, count in enumerate(counts):
            if k or self.chance(0.7):
                under = any(cell[1] <= k <= cell[2] for cell in cells)
                start = y if under else top
                cells.append((row * under, k, k, start + sink * (bottom - count * step - start), count))
        for cell_row, first, last, start, count in sorted(cells):
            self.begin(table, cell_row, first)
            align = CENTRE if last > first or (centred and (first or self.chance(0.4))) else aligns[first]
            room = slots[last][1] - slots[first][0]
            for line in range(count):
                length = min(
                    room * self.uniform(0.4, 1), self.uniform(3, 12 if count == 1 and first == last else 25)
                )
                length = 1.2 if lettered and line == 0 and first == last else length
                self.put(slots[first][0], slots[last][1], start + line * step, length, align, size)
        return bottom + skip + self.choice([0, self.uniform(0.1, 0.8)]), row + 1
