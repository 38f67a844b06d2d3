"""Blocks of made-up letters, invoices, slides and the like, whose short lines leave much of a page empty."""

from itertools import accumulate

from tools.layout_model.forms import FormSetter
from tools.layout_model.typeset import CENTRE, LEFT, RIGHT, UNSURE


class OfficeSetter(FormSetter):
    def slots(self, left, right, least):
        """Two to four equal parts of a width, each of about `least` or more."""
        count = max(2, min(self.choice([2, 2, 3, 3, 4]), int((right - left) / least)))
        width = (right - left) / count
        return [(left + k * width, left + (k + 1) * width) for k in range(count)]

    def beside(self, left, right, y):
        """Blocks side by side, such as two addresses, or a logo, a title and a date."""
        count, ends = self.choice([2, 2, 2, 3, 3, 4]) if right - left > 36 else 2, []
        shares = [self.uniform(1, 2) for _ in range(count)]
        edges = list(accumulate([(right - left) * share / sum(shares) for share in shares], initial=left))
        level = self.chance(0.65)
        # Level blocks of the same height are the rows of a list or a table, unless they are two addresses.
        heights = self.sample(range(2 if level else 1, 7), count)
        addresses = level and count == 2 and min(shares) / sum(shares) * (right - left) > 19
        heights = [self.randint(3, 5)] * 2 if addresses and self.chance(0.35) else heights
        for k in range(count):
            start, top = edges[k], y + (not level) * self.uniform(0, 1.5)
            stop = edges[k + 1] - (self.uniform(7, 9) if addresses and not k else self.uniform(1.5, 5))
            if stop - start > 16 and self.chance(0.25):
                ends.append(self.fields(start, stop, top))
                continue
            align = self.choice([0, 0, 0.5, k / (count - 1)])
            size = 1 if level else self.choice([1, self.spread(0.7, 1.8)])
            stop = min(stop, start + self.uniform(9, 22)) if align == 0 else stop
            ends.append(self.stack(start, stop, top, heights[k], align, size))
        return max(ends) + self.uniform(0.7, 3)

    def passage(self, left, right, y):
        """A few lines in two columns, between things of the page's width."""
        self.begin()
        gutter, count = self.spread(0.7, 4), self.randint(2, 6)
        width = (right - left - gutter) / 2
        self.wrap(left, left + width, y, count, justified=self.justified)
        self.begin()
        self.wrap(right - width, right, y, count - (count > 2 and self.chance(0.5)), justified=self.justified)
        return y + count * self.pitch + self.uniform(0.3, 2)

    def section(self, left, right, y):
        """A part of a form, with its name in the margin."""
        room = self.uniform(0.1, 0.2) * (right - left)
        end = self.stack(left, left + room, y, self.randint(1, 4), size=self.uniform(1, 1.3))
        block = self.choice([self.entries, self.entries, self.blanks, self.paragraph])
        return max(end + 0.5, block(left + room + self.uniform(0.7, 2.5), right, y))

    def parties(self, left, right, y):
        """Addresses, signatures or a footer: level blocks of close lines, far apart."""
        slots, count, vary = self.slots(left, right, 17), self.randint(3, 5), self.choice([0, 0, 1, 2])
        titled, pitch, ends = self.choice([0, 0, 0.2, 1.5]) * self.random(), min(self.pitch, 1.45), []
        align = self.choice([LEFT] * 5 + [CENTRE])
        for start, stop in slots:
            self.begin()
            room = min(self.uniform(9, 16), stop - start - 7)
            for line in range(count + self.randint(0, vary)):
                length = self.uniform(2, 7) if titled and not line else room * self.uniform(0.4, 1)
                ends.append(y + line * pitch + titled * bool(line))
                self.put(start, stop, ends[-1], length, align)
        return max(ends) + self.uniform(2, 4)

    def cards(self, left, right, y):
        """Level headings, each over its own text or list."""
        size, below, gutter = self.uniform(1.05, 1.5), self.uniform(0.4, 1.8), self.uniform(1.5, 4)
        indent, wrapped, ends = self.choice([0, self.uniform(1, 2.5)]), self.chance(0.5), []
        for start, stop in self.slots(left, right, 14):
            self.begin()
            self.put(start, stop - gutter, y, self.uniform(3, 12), size=size)
            self.begin()
            top, count = y + size + below, self.randint(2, 7)
            if wrapped:
                ends.append(self.wrap(start, stop - gutter, top, count))
            else:
                stop = min(stop - gutter, start + self.uniform(10, 25))
                ends.append(self.stack(start + indent, stop, top, count))
        return max(ends) + self.uniform(1, 3)

    def titled(self, left, right, y):
        """A heading over a list of a few words to the line."""
        size = self.choice([1, self.uniform(1, 1.3)])
        self.begin()
        self.put(left, right, y, self.uniform(2.5, 8), size=size)
        top, stop = y + size + self.uniform(0.3, 1.2), min(right, left + self.uniform(5, 16))
        return self.stack(left, stop, top, self.randint(2, 9)) + self.uniform(0.5, 1.8)

    def career(self, left, right, y):
        """Titles with their dates on the right or below, each over indented points."""
        indent, dated, step = (
            self.uniform(1, 2.5),
            self.chance(0.7) and right - left > 26,
            self.uniform(0, 0.4),
        )
        for _ in range(self.randint(1, 4)):
            self.begin()
            self.put(left, right - 12 * dated, y, self.uniform(6, 20))
            self.begin()
            self.put(left, right, y := y + self.pitch * (not dated), self.uniform(5, 11), RIGHT * dated)
            y += self.pitch + step
            for _ in range(self.randint(1, 5)):
                self.begin()
                y = self.wrap(left + indent, right, y, self.choice([1, 1, 1, 2])) + step / 2
            y += self.uniform(0.5, 1.2)
        return y

    def prices(self, left, right, y):
        """Short names with their prices at the far end of the line, as on a menu."""
        amount, described, skip = self.uniform(1.5, 4), self.choice([0, 0, 0.5, 1]), self.uniform(0, 0.9)
        for _ in range(self.randint(3, 10)):
            self.begin(UNSURE)
            self.put(left, right - amount - 1, y, self.uniform(3, 14))
            bottom = y + self.pitch
            if self.chance(described):
                bottom = self.wrap(left, right - amount - 1, bottom, self.choice([1, 1, 2]), size=0.9)
            self.begin(UNSURE)
            self.put(left, right, y, amount * self.uniform(0.8, 1), RIGHT)
            y = bottom + skip
        return y + self.uniform(0.3, 1.5)

    def letterhead(self, left, right, y):
        """A sender, a recipient and a date, one under another, on either side."""
        for count in (self.randint(1, 6), self.randint(3, 5), 1, self.randint(1, 2)):
            start, align = self.choice([(left, LEFT)] * 3 + [(right - 14, LEFT), (right - 14, RIGHT)])
            y = self.stack(start, start + 14, y, count, align) + self.uniform(0.5, 3)
        return y

    def details(self, left, right, y):
        """An address beside a few labels and values, such as a number and a date."""
        start = left + self.uniform(0.45, 0.7) * (right - left)
        end = self.stack(left, min(left + self.uniform(8, 18), start - 3), y, self.randint(3, 6))
        top = y + self.choice([0, self.uniform(0, 1.5)])
        return max(end + 1, self.totals(start, right, top, self.choice([LEFT, RIGHT]))) + self.uniform(0.5, 2)

    def totals(self, left, right, y, align=RIGHT):
        label, pitch = min(self.uniform(4, 9), 0.5 * (right - left)), self.pitch + self.uniform(0, 0.7)
        start, label_align = left + label + self.uniform(0.7, 4), self.choice([LEFT, LEFT, RIGHT])
        for row in range(count := self.randint(2, 5)):
            self.begin()
            self.put(left, left + label, y + row * pitch, label * self.uniform(0.3, 1), label_align)
            self.begin()
            self.put(min(start, right - 3), right, y + row * pitch, self.uniform(2, 7), align)
        return y + count * pitch
