"""Tables of made-up pages."""

from itertools import accumulate, pairwise
from typing import NamedTuple

from tools.layout_model.typeset import CENTRE, LEFT, RIGHT, UNSURE, Typesetter


class Column(NamedTuple):
    """What a column's cells hold: "numbers", "wrapped" text, a "list" of lines, "bullets" or an "item"."""

    start: float
    stop: float
    kind: str
    align: float
    length: float
    vary: float
    #: The length of a number's last word, as in "12 500" or "3.1 (0.4)".
    tail: float


class Style(NamedTuple):
    number: int
    size: float
    #: The step between a cell's lines, and the space between rows.
    step: float
    skip: float
    #: The indent of a cell's later lines, and the space within a number.
    hang: float
    space: float


class TableSetter(Typesetter):
    def table(self, left, right, y, bill=False, wordy=0.45):
        """Columns of labels, numbers or text under a header, some of whose cells span columns or rows."""
        if not bill and self.chance(0.5):
            self.begin()
            y = self.wrap(left, right, y, self.choice([1, 1, 2]), self.choice([LEFT, CENTRE]))
            y += self.uniform(0.2, 1.5)
        size, wordy = self.choice([1, self.uniform(0.75, 1)]), not bill and self.chance(wordy)
        skip = self.choice([0, self.uniform(0.1, 0.5), self.uniform(0.2, 0.8), self.uniform(0.3, 1.6)])
        if bill:
            skip = self.uniform(0.2, 1.3)
        elif wordy and self.chance(0.8):
            skip = self.spread(0.15, 2.5)
        step = size * self.choice([self.pitch, self.uniform(1.1, 1.35)])
        hang = self.uniform(0.4, 1) * self.chance(0.3)
        style = Style(self.number_table(3, 3), size, step, skip, hang, self.spread(0.25, 0.6))
        columns = self._bill(left, right) if bill else self._columns(left, right, wordy)
        y, row = self._header(style, columns, y)
        start, stop = columns[0].start, columns[-1].stop
        if self.chance(0.05):  # a blank form has only the header, and perhaps the rows' numbers
            y, numbered = y + self.uniform(0, 1), self.chance(0.5)
            for k in range(self.randint(1, 8)):
                self.begin(UNSURE)
                if numbered:
                    self.put(start, stop, y, 0.6 + 0.5 * (k > 4))
                y += 2 * step
            return y
        y = self._body(style, columns, y, row, wordy)
        if not bill and self.chance(0.35):
            self.begin()
            y = self.wrap(start, stop, y + self.uniform(0.1, 1), self.randint(1, 3), size=0.85 * size)
        return y + self.uniform(0.8, 2.5)

    def wordy_table(self, left, right, y):
        return self.table(left, right, y, wordy=1)

    def _columns(self, left, right, wordy):
        room = (right - left) * self.choice([1, 1, self.uniform(0.6, 1)])
        count = max(2, min(int(self.spread(2.2, 6.5 if wordy else 14)), int(room / (7 if wordy else 4.2))))
        texts = [self.chance(0.85 if k == 0 else 0.8 if wordy else 0.1) for k in range(count)]
        if count > 2 and self.chance(0.25):
            texts[:2] = False, True
        shares = [self.uniform(1.2, 4.5) if text else self.uniform(0.9, 1.15) for text in texts]
        numbered = texts[:2] == [False, True] and self.chance(0.5)
        shares[0] = min(shares[0], self.uniform(3, 4.5) * sum(shares) / room) if numbered else shares[0]
        widths = [room * share / sum(shares) for share in shares]
        edges = list(accumulate(widths, initial=(left + right - room) / 2))
        pad = min(self.spread(0.3, 1.2), 0.2 * room / sum(shares))
        number_align = self.choice([RIGHT, RIGHT, CENTRE, LEFT])
        aligns = [LEFT] * 12 + [CENTRE, CENTRE, number_align]
        longest, vary, columns = self.choice([5.5, 5.5, 12]), self.choice([0, 0.2, 0.6]), []
        for k, text in enumerate(texts):
            start, stop = edges[k] + pad, edges[k + 1] - pad
            if text:
                roomy = wordy and stop - start > 8
                kind = self.choice(["wrapped"] * 5 + ["list"] * 2 + ["bullets"] * roomy)
                align = LEFT if kind == "bullets" else self.choice(aligns)
                length = (stop - start) * self.choice([1, 1, self.uniform(0.3, 1)])
                columns.append(Column(start, stop, kind, align, length, 0.8, 0))
            elif numbered and k == 0:
                columns.append(Column(start, stop, "numbers", number_align, self.uniform(0.5, 1.2), 0, 0))
            else:
                length, tail = self.spread(longest / 9, longest), self.uniform(1, 3) * self.chance(0.2)
                columns.append(Column(start, stop, "numbers", number_align, length, vary, tail))
        return columns

    def _bill(self, left, right):
        """A wide column of items, with a few numbers after it and perhaps before it."""
        widths = [self.uniform(2.5, 8) for _ in range(self.choice([0, 0, 1, 1, 2]))]
        item = len(widths)
        widths += [0] + [self.uniform(4, 9) for _ in range(self.randint(1, 4))]
        scale = min(1, 0.65 * (right - left) / sum(widths))
        widths, pad = [width * scale for width in widths], self.uniform(0.3, 0.7)
        widths[item], columns = right - left - sum(widths), []
        for k, (start, stop) in enumerate(pairwise(accumulate(widths, initial=left))):
            if k == item:
                column = "item", LEFT, min(self.uniform(8, 25), stop - start), 0.7
            else:
                align = self.choice([LEFT, LEFT, RIGHT] if k < item else [RIGHT] * 4 + [CENTRE])
                column = "numbers", align, self.uniform(0.2, 1) * min(stop - start, 5), 0.4 * (k > item)
            columns.append(Column(start + pad, stop - pad, *column, 0))
        return columns

    def _body(self, style, columns, y, first_row, wordy):
        sink = self.choice([0, 0, 0, 0.5, 0.5] + [1] * (not wordy))
        empty, sections = self.choice([0, 0, 0, 0.05, 0.2, 0.45]), self.choice([0, 0, 0, 0.15])
        most = self.choice([2.5, 4, 6, 10]) if wordy else self.choice([1.1, 1.1, 2.2, 2.6, 3.5])
        tall_numbers, together = self.choice([0, 0.01, 0.01, 0.2 * (style.skip > 0.2)]), self.chance(0.3)
        group, spanned, row = self.choice([0] * 12 + [2, 2, 3, 5]), 0, first_row
        most = self.choice([1.1, 2.6, 4, 5]) if any(each.kind == "item" for each in columns) else most
        blanks = self.choice([0, 0, 0, 0.25]) * (most < 2)
        stacked = len(columns) > 2 and style.skip > 0.55 and self.chance(0.12)  # as in a timetable
        first_lines = self.randint(1, 2)
        for _ in range(int(self.spread(2, 12 if wordy else 30))):
            if spanned <= 1 and self.chance(sections):
                self.begin(style.number, row, 0)
                y, align = y + self.choice([0, 0.6]), self.choice([LEFT, LEFT, CENTRE])
                self.put(columns[0].start, columns[-1].stop, y, self.spread(3, 20), align, style.size)
                y, row = y + style.step + style.skip, row + 1
            counts = [
                1 + self.chance(tall_numbers) if column.kind == "numbers" else int(self.spread(1, most))
                for column in columns
            ]
            if wordy and together:
                tall = [max(1, counts[-1] + self.choice([0, 0, 0, -1, 1])) for _ in columns]
                counts = [
                    tall[k] if each.kind != "numbers" and each.length > 6 else counts[k]
                    for k, each in enumerate(columns)
                ]
            if stacked:
                counts = [first_lines] + [2] * (len(columns) - 1)
            height, spanned = max(counts[bool(group) :]) * style.step, spanned - 1
            for k, (column, count) in enumerate(zip(columns, counts, strict=True)):
                top = y + sink * (height - count * style.step)
                if group and k == 0:  # one label for several rows
                    if spanned > 0:
                        continue
                    spanned = self.randint(2, group)
                    count = min(count, spanned)
                    room = spanned * (style.step + style.skip) - style.skip
                    top = y + (sink == 0.5) * (room - count * style.step) / 2
                if not (k and (count == 1 or stacked) and self.chance(empty)):
                    self.begin(style.number, row, k)
                    self._cell(style, column, top, count)
            y, row = y + height + style.skip + (spanned <= 1) * self.chance(blanks) * style.step, row + 1
        return y + max(spanned - 1, 0) * style.step

    def _cell(self, style, column, y, count):
        start, stop, kind, align, length, vary, tail = column
        pitch = style.step / style.size
        if kind == "bullets":
            while count:
                n_lines = min(count, self.choice([1, 1, 2, 3]))
                self.put(start, stop, y, 0.4, size=style.size)
                y = self.wrap(start + 1.4, stop, y, n_lines, size=style.size, pitch=pitch)
                count -= n_lines
        elif kind == "item":  # its name, and then more about it
            self.put(start, stop, y, length * (1 - vary * self.random()), size=style.size)
            self.wrap(start, stop, y + style.step, count - 1, size=style.size, pitch=pitch)
        elif kind == "wrapped" and count > 1:
            self.wrap(start, stop, y, count, align, style.size, -style.hang * (align == LEFT), pitch=pitch)
        else:
            for line in range(count):
                share = 1 - vary * self.random()
                self.put(start, stop, y + line * style.step, length * share, align, style.size)
                self.split(tail, style.space)

    def _header(self, style, columns, y):
        """Return where the header ends, and its number of rows."""
        number, size, step, skip, *_ = style
        if self.chance(0.2):
            return y, 0
        if self.chance(0.06):
            self.begin(number, 0, 0)
            length, align = self.spread(3, 25), self.choice([LEFT, CENTRE])
            self.put(columns[0].start, columns[-1].stop, y, length, align, size)
            return y + step + skip, 1
        lettered = self.chance(0.1)
        most, sink = self.choice([1.1, 1.1, 2.5, 3.5, 5.5]), self.choice([0, 0.5, 1, 1])
        centred = self.chance(0.5)
        counts = [int(self.spread(1, most)) + lettered for _ in columns]
        cells, top = [], y
        if len(columns) > 2 and self.chance(0.35):
            first, span, n_lines = 1, self.randint(2, len(columns) - 1), self.choice([1, 1, 2])
            while first + span <= len(columns):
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
            self.begin(number, cell_row, first)
            left, right, align = columns[first].start, columns[last].stop, columns[first].align
            align = CENTRE if last > first or (centred and (first or self.chance(0.4))) else align
            for line in range(count):
                longest = self.uniform(3, 12 if count == 1 and first == last else 25)
                length = min((right - left) * self.uniform(0.4, 1), longest)
                length = 1.2 if lettered and line == 0 and first == last else length
                self.put(left, right, start + line * step, length, align, size)
        return bottom + skip + self.choice([0, self.uniform(0.1, 0.8)]), row + 1
