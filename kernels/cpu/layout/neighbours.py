"""What each box of a level page sees above, below, left and right of it, and its features for a network.

Boxes are the rows of one array, in text heights, and in the order of the lines across the page.
"""

import math

import numpy as np

from quadnms.kernels.cpu.runtime.jit import inline, kernel

#: A box's fields. `LINE` is its line across the page, and `TABLE` is 1 where it is known to be in a table.
LEFT, RIGHT, Y, HEIGHT, SLOPE, LINE, TABLE = range(7)
#: Links are (4, N, 3): for each side and box, the nearest, first and last box in sight, or -1.
ABOVE, BELOW, BEFORE, AFTER = range(4)
NEAREST, FIRST, LAST = range(3)
N_FEATURES = 76
#: The networks have seen few pages wider than this many heights, and few longer runs of boxes.
_WIDEST, _LONGEST_RUN = 300.0, 32
#: In heights: ends this near are flush, and lines that begin this near each other may be of one paragraph.
_FLUSH, _INDENT = 0.4, 3.0
#: Neighbours are sought on a grid with steps of this many heights, or of so many steps to the mean box.
_STEP_ACROSS, _STEP_DOWN, _MOST_STEPS = 0.25, 0.125, 256
#: A box that is this tall or slanted may be a stamp. It is compared with at most so many above, and below.
_TALL, _SLANTED, _MOST_COMPARED = 1.3, 0.08, 200


@kernel
def look(boxes: np.ndarray, orders: np.ndarray, links: np.ndarray, samples: np.ndarray) -> None:
    """Write the links, and for each box its width, the space to the next on its line and the step down."""
    count = len(boxes)
    spans = np.empty((count, 4))
    for side in range(4):
        low, high, total = math.inf, -math.inf, 0.0
        for box in range(count):
            width = boxes[box, RIGHT] - boxes[box, LEFT]
            if side < BEFORE:  # detectors grow their boxes, so that those of two columns may overlap
                slack = min(0.15 * width, 0.25 + 0.01 * width)
                start, end, rise = boxes[box, LEFT] + slack, boxes[box, RIGHT] - slack, 0.0
            else:
                start, end = (
                    boxes[box, Y] - 0.35 * boxes[box, HEIGHT],
                    boxes[box, Y] + 0.35 * boxes[box, HEIGHT],
                )
                rise = boxes[box, SLOPE] * width * (0.5 if side == BEFORE else -0.5)
            spans[box, 0], spans[box, 1], spans[box, 2], spans[box, 3] = (
                start - rise,
                end - rise,
                start + rise,
                end + rise,
            )
            low, high, total = min(low, start - abs(rise)), max(high, end + abs(rise)), total + end - start
        step = max(_STEP_ACROSS if side < BEFORE else _STEP_DOWN, total / count / _MOST_STEPS)
        size = 1024
        while size <= min((high - low) / step, _MOST_STEPS * count):  # beyond that, far places share cells
            size *= 2
        _sweep(boxes, side, orders[side], spans, low, 1.0 / step, np.zeros(size, np.int32), links)
    for box in range(count):
        below, in_line = (
            links[BELOW, box, NEAREST],
            box + 1 < count and boxes[box + 1, LINE] == boxes[box, LINE],
        )
        samples[0, box] = boxes[box, RIGHT] - boxes[box, LEFT]
        samples[1, box] = boxes[box + 1, LEFT] - boxes[box, RIGHT] if in_line else math.inf
        samples[2, box] = boxes[below, Y] - boxes[box, Y] if below >= 0 else math.inf


@inline
def _sweep(
    boxes: np.ndarray,
    side: int,
    order: np.ndarray,
    spans: np.ndarray,
    origin: float,
    scale: float,
    cover: np.ndarray,
    links: np.ndarray,
) -> None:
    """From `side`, each box looks through one span of `cover`, and paints another with its row plus 1."""
    mask = len(cover) - 1
    for box in order:
        nearest, first, last, seen, least = -1, -1, -1, -1, math.inf
        for cell in range(int((spans[box, 0] - origin) * scale), int((spans[box, 1] - origin) * scale) + 1):
            other = cover[cell & mask] - 1
            if other == seen or other < 0:
                continue
            seen, step = other, abs(boxes[other, Y] - boxes[box, Y])
            low = min(boxes[other, HEIGHT], boxes[box, HEIGHT])
            if side < BEFORE:
                if step < 0.3 * low:  # grown boxes of one line overlap
                    continue
                gap = step - 0.5 * boxes[other, HEIGHT]
                cost = gap + 0.05 * abs(boxes[other, LEFT] - boxes[box, LEFT]) ** 0.5
            else:
                start, end = (
                    max(boxes[other, LEFT], boxes[box, LEFT]),
                    min(boxes[other, RIGHT], boxes[box, RIGHT]),
                )
                shorter = min(boxes[other, RIGHT] - boxes[other, LEFT], boxes[box, RIGHT] - boxes[box, LEFT])
                if end - start > 0.6 * shorter and step > 0.3 * low:  # and so do those of two lines
                    continue
                cost = start - end + 2.0 * step
            if cost < least:
                nearest, least = other, cost
            first, last = other if first < 0 else first, other
        links[side, box, NEAREST], links[side, box, FIRST], links[side, box, LAST] = nearest, first, last
        for cell in range(int((spans[box, 2] - origin) * scale), int((spans[box, 3] - origin) * scale) + 1):
            cover[cell & mask] = box + 1


@inline
def squash(values: np.ndarray, n_rows: int) -> None:
    """Take a signed logarithm, so that a tenth of a height shows as well as fifty. A float's bits are one."""
    for row in range(n_rows):
        for column in range(values.shape[1]):
            value = values[row, column]
            size = np.float32(1) + np.float32(8) * min(abs(value), np.float32(128))
            scaled = np.float32(np.float32(size).view(np.int32) - np.int32(127 << 23)) * np.float32(2.0**-25)
            values[row, column] = -scaled if value < 0 else scaled


@inline
def compare(boxes: np.ndarray, box: int, other: int, out: np.ndarray, row: int, start: int) -> None:
    """Write seven features of where `other` lies from `box`."""
    left, right = boxes[other, LEFT] - boxes[box, LEFT], boxes[other, RIGHT] - boxes[box, RIGHT]
    step, taller = boxes[other, Y] - boxes[box, Y], boxes[other, HEIGHT] - boxes[box, HEIGHT]
    out[row, start], out[row, start + 1], out[row, start + 2] = left, right, 0.5 * (left + right)
    out[row, start + 3], out[row, start + 4], out[row, start + 5] = step, step + 0.5 * taller, 2.0 * taller
    out[row, start + 6] = boxes[other, LINE] == boxes[box, LINE]


@inline
def gap_towards(boxes: np.ndarray, box: int, other: int, side: int) -> float:
    first, second = (box, other) if side & 1 else (other, box)
    if side >= BEFORE:
        return boxes[second, LEFT] - boxes[first, RIGHT]
    return boxes[second, Y] - boxes[first, Y] - 0.5 * (boxes[first, HEIGHT] + boxes[second, HEIGHT])


@inline
def _middle(ordered: np.ndarray) -> float:
    """The median of the finite values, which come first, or 1."""
    count = len(ordered)
    while count and ordered[count - 1] == math.inf:
        count -= 1
    return 0.5 * (ordered[(count - 1) >> 1] + ordered[count >> 1]) if count else 1.0


@inline
def _describe_runs(boxes: np.ndarray, links: np.ndarray, orders: np.ndarray, out: np.ndarray) -> None:
    """Write what tells wrapped text from a list, upwards and then downwards.

    That is how far the box stops short of its column's longest line, how many lines are flush with it on the
    left and on the right, and how many boxes its own line has that way.
    """
    count = len(boxes)
    for side in (ABOVE, BELOW):
        start = 64 + 4 * side
        for box in orders[side]:
            other, after = links[side, box, NEAREST], links[AFTER, box, NEAREST]
            if other < 0:
                continue
            indent = abs(boxes[other, LEFT] - boxes[box, LEFT])
            longer = boxes[other, RIGHT] - boxes[box, RIGHT]
            room = gap_towards(boxes, box, after, AFTER) + _FLUSH if after >= 0 else math.inf
            if indent < _INDENT and 0 < longer + out[other, start] < room:
                out[box, start] = longer + out[other, start]
            for column, offset in ((start + 1, indent), (start + 2, abs(longer))):
                if offset < _FLUSH:
                    out[box, column] = min(out[other, column] + 0.25, 0.25 * _LONGEST_RUN)
        for place in range(1, count):
            box, other = (count - 1 - place, count - place) if side else (place, place - 1)
            if boxes[box, LINE] == boxes[other, LINE]:
                out[box, start + 3] = min(out[other, start + 3] + 0.25, 0.25 * _LONGEST_RUN)


@inline
def _off_line(boxes: np.ndarray, box: int, other: int, x: float) -> float:
    """How far the middle line of `other` is below that of `box` at `x`."""
    rise = boxes[other, SLOPE] * (x - 0.5 * (boxes[other, LEFT] + boxes[other, RIGHT]))
    rise -= boxes[box, SLOPE] * (x - 0.5 * (boxes[box, LEFT] + boxes[box, RIGHT]))
    return boxes[other, Y] - boxes[box, Y] + rise


@inline
def _describe_overlaps(boxes: np.ndarray, down: np.ndarray, out: np.ndarray) -> None:
    """Write what tells a stamp from a slanted header or large print.

    That is the length and the number of the middle lines that run through it. A second pass counts the boxes
    nearby that could be more of the same stamp, and adds up their lengths.
    """
    for second in (False, True):
        for place, box in enumerate(down):
            left, right, height, slope = (
                boxes[box, LEFT],
                boxes[box, RIGHT],
                boxes[box, HEIGHT],
                boxes[box, SLOPE],
            )
            if height < _TALL and abs(slope) < _SLANTED:
                continue
            reach = abs(slope) * (right - left + height) + (1.5 if second else 0.5) * height
            for way in (-1, 1):
                for near in range(place + way, min(max(place + way * _MOST_COMPARED, -1), len(down)), way):
                    other = down[near]
                    if abs(boxes[other, Y] - boxes[box, Y]) > reach:
                        break
                    start, end = max(left, boxes[other, LEFT]), min(right, boxes[other, RIGHT])
                    if start - end >= height * second:
                        continue
                    off, turn = _off_line(boxes, box, other, start), boxes[other, SLOPE] - slope or 1e-9
                    if not second:
                        crossing, half = start - off / turn, 0.5 * height / abs(turn)
                        length = max(min(end, crossing + half) - max(start, crossing - half), 0.0)
                        out[box, 72] += length / height
                        out[box, 73] += min(length, 1.0)
                    elif abs(boxes[other, HEIGHT] - height) < 0.3 * height:
                        alike = abs(turn) < _SLANTED and abs(off) < 2 * height
                        out[box, 74] += alike
                        out[box, 75] += alike * out[other, 72]


@kernel
def describe(
    boxes: np.ndarray, links: np.ndarray, orders: np.ndarray, samples: np.ndarray, out: np.ndarray
) -> None:
    """Fill zeros with features: 13 for each side, then the box's own, the page's and those of its runs.

    `samples` are those of `look`, sorted. The factors bring each feature to where `squash` resolves it best.
    """
    count, page_left, page_right = len(boxes), math.inf, -math.inf
    length, space, pitch = _middle(samples[0]), _middle(samples[1]), _middle(samples[2])
    for box in range(count):
        page_left, page_right = min(page_left, boxes[box, LEFT]), max(page_right, boxes[box, RIGHT])
    for box in range(count):
        left, right, height = boxes[box, LEFT], boxes[box, RIGHT], boxes[box, HEIGHT]
        for side in range(4):
            other, start = links[side, box, NEAREST], 13 * side
            if other >= 0:
                compare(boxes, box, other, out, box, start)
                out[box, start + 7], out[box, start + 8] = gap_towards(boxes, box, other, side), 1.0
                out[box, start + 9] = links[side ^ 1, other, NEAREST] == box
                out[box, start + 10] = links[side, box, FIRST] != links[side, box, LAST]
                if side < BEFORE:
                    out[box, start + 11] = 2.0 * (abs(boxes[other, Y] - boxes[box, Y]) - pitch)
            other = box + 1 if side & 1 else box - 1
            if 0 <= other < count and boxes[other, LINE] == boxes[box, LINE]:
                gap = gap_towards(boxes, box, other, side | BEFORE)
                out[box, start + 12] = 1.0 if side < BEFORE else gap
                if side >= BEFORE:
                    out[box, start + 11] = 2.0 * (gap - space)
        out[box, 52], out[box, 53] = 0.25 * (right - left), 2.0 * (height - 1.0)
        out[box, 54], out[box, 55] = boxes[box, TABLE], 0.25 * (right - left) / height
        before, after = min(left - page_left, _WIDEST), min(page_right - right, _WIDEST)
        out[box, 56], out[box, 57] = 4.0 * abs(boxes[box, SLOPE]), 0.25 * before
        out[box, 58], out[box, 59] = 0.25 * after, 0.25 * (before - after)
        out[box, 60], out[box, 61] = 0.25 * length, space
        out[box, 62], out[box, 63] = pitch - 1.0, 0.02 * min(page_right - page_left, _WIDEST)
    _describe_runs(boxes, links, orders, out)
    _describe_overlaps(boxes, orders[ABOVE], out)
    squash(out, count)
