"""Blocks of made-up pages: where their lines would stand, in the order in which they are read.

Lengths are in ems. Each block is set between `left` and `right` from `y` down, and returns where it ends.
"""

import random
from itertools import accumulate

#: A line is in no table, or in something that may or may not be called one.
NO_TABLE, UNSURE = -1, -2
#: The number of a table that looks like columns of text, so that only its region can tell.
ONLY_AS_REGION = 99
LEFT, CENTRE, RIGHT = 0.0, 0.5, 1.0


class Typesetter(random.Random):
    """One page's style, and its `lines`: left, right, top, size, block, table, row, column and justified."""

    def __init__(self, seed):
        super().__init__(seed)
        self.lines, self.block, self.n_tables, self.place = [], 0, 0, (NO_TABLE, 0, 0)
        self.pitch = self.choice(
            [self.uniform(1.05, 1.35)] * 4 + [self.uniform(1.3, 1.7), self.uniform(1.1, 2.2)]
        )
        self.justified, self.indent = self.chance(0.5), self.choice([0, 0, self.uniform(0.8, 3)])
        self.skewed, self.skipping = self.choice([1, 1, 1.5, 2.5]), self.choice([0, 0, 0.3, 0.7])
        self.mixed = self.choice([0, 0, 0.1, 0.1, 0.8])
        self.skip = self.choice([0, self.uniform(0.2, 1.4)]) if self.indent else self.uniform(0.2, 1.4)

    def chance(self, share):
        return self.random() < share

    def spread(self, least, most):
        """A number whose logarithm is uniform."""
        return least * (most / least) ** self.random()

    def part(self, least):
        """A share of a cell's room, from `least` up. On some pages few cells are long."""
        return least + (1 - least) * self.random() ** self.skewed

    def feed(self):
        """A till's step to its next line. Some skip a line here and there."""
        return self.pitch + self.chance(self.skipping) * self.uniform(0.3, 1.5)

    def levels(self, y, count, pitch):
        """The tops of so many rows, and their end. Some lists have blank lines between groups of rows."""
        share, blank = self.choice([0, 0, 0, 0, 0.15, 0.3]), self.uniform(0.5, 1.5) * pitch
        return list(accumulate([pitch + blank * self.chance(share) for _ in range(count)], initial=y))

    def begin(self, table=NO_TABLE, row=0, column=0):
        self.block, self.place = self.block + 1, (table, row, column)

    def number_table(self, n_columns, n_rows):
        """A number for cells without a header. A few labels and values are no table."""
        self.n_tables += 1
        if n_rows > (2 if n_columns > 2 else 6):
            return self.n_tables
        return NO_TABLE if n_columns == 2 and n_rows < 5 else UNSURE

    def split(self, tail, space):
        """Make two words of the last line."""
        left, right, *rest = self.lines[-1]
        if tail and right - left > tail + space + 0.4:
            self.lines[-1:] = (left, right - tail - space, *rest), (right - tail, right, *rest)

    def put(self, left, right, y, length, align=LEFT, size=1.0, justified=False):
        length = max(min(length, right - left), 0.4)
        start = left + align * (right - left - length)
        self.lines.append((start, start + length, y, size, self.block, *self.place, justified))
        return start + length

    def wrap(self, left, right, y, count, align=LEFT, size=1.0, indent=0.0, justified=False, pitch=None):
        """Lines that are as full as their words allow, but for the last. A negative indent hangs."""
        for k in range(count):
            start = left + (max(indent, 0) if k == 0 else max(-indent, 0))
            room, full = right - start, justified and k < count - 1
            rag = min(abs(self.gauss(0, 2.2 * size)), self.uniform(0.2, 0.6) * room)
            length = (
                room
                if full
                else room - rag
                if k < count - 1 or self.chance(0.1)
                else self.uniform(0.1, 1) * room
            )
            self.put(start, right, y, length, align, size, full)
            y += (pitch or self.pitch) * size
        return y

    def stack(self, left, right, y, count, align=LEFT, size=1.0):
        """Lines of any length, as in an address or a poem."""
        self.begin()
        for k in range(count):
            self.put(
                left, right, y + k * self.pitch * size, self.uniform(0.3, 1) * (right - left), align, size
            )
        return y + count * self.pitch * size

    def paragraph(self, left, right, y):
        self.begin()
        count = int(self.spread(1.5, 16))
        if count > 3 and right - left > 12 and self.chance(0.1):
            beside = self.randint(2, min(count, 6))
            size = beside * self.pitch - self.pitch + 1
            start = self.put(left, right, y, size * self.uniform(0.6, 1), size=size) + 0.25
            for _ in range(beside):
                self.put(start, right, y, right - start - (0 if self.justified else self.uniform(0, 3)))
                y += self.pitch
        indent = self.indent if self.chance(0.9) else -self.uniform(1, 2)
        size = self.spread(0.6, 1.7) if self.chance(self.mixed) else 1
        return (
            self.wrap(left, right, y, count, size=size, indent=indent, justified=self.justified) + self.skip
        )

    def heading(self, left, right, y, above=1.2):
        self.begin()
        size, align = (
            self.choice([1, self.uniform(1, 1.5), self.spread(1, 2.6)]),
            self.choice([LEFT, CENTRE]),
        )
        y += self.uniform(0, above)
        if align == LEFT and self.chance(0.3):
            left = self.put(left, right, y, self.uniform(0.5, 3) * size, size=size) + self.uniform(0.6, 2.5)
        count = self.choice([1, 1, 1, 2, 3])
        if align == LEFT and right - left > 24 and self.chance(0.12):  # with a date or a price on the right
            self.put(left, right - 10, y, self.uniform(4, 25), size=size)
            self.put(left, right, y + (size - 1) * 0.7, self.uniform(2, 9), RIGHT)
            return y + size + self.uniform(0.2, 0.8)
        return self.wrap(left, right, y, count, align, size, pitch=1.2) + self.uniform(0.1, 1.2)

    def references(self, left, right, y):
        """Short paragraphs that hang."""
        hang, skip = self.uniform(0.8, 2.5), self.choice([0, self.uniform(0.2, 1)])
        for _ in range(self.randint(2, 8)):
            self.begin()
            y = self.wrap(left, right, y, self.randint(1, 4), indent=-hang, justified=self.justified) + skip
        return y + self.skip

    def index(self, left, right, y):
        """One letter's entries, some of them indented."""
        self.begin()
        for _ in range(self.randint(2, 16)):
            self.put(left + self.chance(0.3), right, y, self.uniform(0.25, 1) * min(right - left, 20))
            y += self.pitch
        return y + self.pitch

    def signature(self, left, right, y):
        start = self.uniform(left, (left + right) / 2)
        return self.stack(start, right, y, self.randint(1, 3), self.choice([LEFT, CENTRE, RIGHT])) + self.skip

    def bullets(self, left, right, y):
        left += self.choice([0, self.uniform(0, min(3, (right - left) / 8))])
        mark, most = self.choice([0.4, self.uniform(0.7, 2.4)]), self.choice([1.5, 3, 6])
        start, skip = left + mark + self.uniform(0.4, 2), self.choice([0, self.skip])
        for _ in range(self.randint(2, 9)):
            self.begin()
            self.put(left, right, y, mark * self.uniform(0.85, 1))
            y = self.wrap(start, right, y, int(self.spread(1, most)), justified=self.justified) + skip
        return y + self.skip

    def scatter(self, left, right, y):
        """Lines that stand anywhere, each on a row of its own, as in a chat or on a poster."""
        for _ in range(self.randint(3, 16)):
            self.begin()
            self.put(left, right, y, self.spread(1, 0.5 * (right - left)), self.random())
            y += self.pitch + self.skip
        return y

    def across(self, left, right, y, gutter):
        """A paragraph under columns, in which a wide space falls where the gutter was."""
        self.begin()
        space = self.uniform(0.3, 0.85)
        self.put(left, gutter - space / 2, y, right - left)
        self.put(gutter + space / 2, right, y, right - left)
        return (
            self.wrap(left, right, y + self.pitch, self.randint(1, 4), justified=self.justified) + self.skip
        )

    def formula(self, left, right, y):
        self.begin()
        size, y = self.uniform(1, 2.4), y + 0.6
        if self.chance(0.6):
            self.put(left, right - 3, y, self.uniform(0.2, 0.8) * (right - left), CENTRE, size)
        else:  # in pieces, of which some are fractions
            size, x = 2.3, left + self.uniform(0.05, 0.3) * (right - left)
            while x < left + self.uniform(0.5, 0.75) * (right - left):
                length = min(self.spread(1, 8), 0.15 * (right - left))
                for top in self.choice([[0.65], [0.65], [0, 1.3]]):
                    self.put(x, x + length, y + top, length * self.uniform(0.6, 1), CENTRE)
                x += length + self.uniform(0.3, 1.5)
        if self.chance(0.7):
            self.put(left, right, y + (size - 1) / 2, self.uniform(1.2, 2.2), RIGHT)
        return y + size + 0.8

    def figure(self, left, right, y):
        """A picture with a caption. A chart has numbers along its axes, and stray labels."""
        height = self.uniform(5, 22)
        self.begin()
        if self.chance(0.5):
            n_ticks, start = self.randint(3, int(height / 1.3)), left + self.uniform(0, 0.2) * (right - left)
            labels = [(start, y + k * (height - 2) / n_ticks, self.uniform(1, 1.5)) for k in range(n_ticks)]
            for _ in range(self.randint(0, 8)):
                labels.append(
                    (self.uniform(start + 3, right - 3), y + self.uniform(0, height - 3), self.spread(1, 7))
                )
            n_ticks = self.randint(2, max(2, min(12, int((right - start) / 4))))
            labels += [
                (start + 2 + k * (right - start - 2) / n_ticks, y + height - 1, 2) for k in range(n_ticks)
            ]
            for x, top, length in sorted(labels, key=lambda label: label[1]):
                self.put(x, right, top, length, size=0.8)
        self.begin()
        return (
            self.wrap(left, right, y + height + 0.8, self.randint(1, 3), self.choice([LEFT, CENTRE]), 0.9)
            + 1.2
        )
