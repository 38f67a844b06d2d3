"""Making, selecting, joining and writing a `Page` of 5,000 words."""

from collections.abc import Iterator

import numpy as np

import quadnms
from benchmarks.harness import Table, duration, medians, show

N_WORDS, WORDS_IN_LINE, LINES_IN_BLOCK = 5000, 10, 5


def tables() -> Iterator[Table]:
    rows, rng = np.arange(N_WORDS), np.random.default_rng(0)
    lines, places = np.divmod(rows, WORDS_IN_LINE)
    corners = np.stack([45 * places, 14 * lines], 1)[:, None] + [[0, 0], [40, 0], [40, 10], [0, 10]]
    quads = (corners + rng.random(corners.shape)).astype(np.float32)
    found = quadnms.Detections(quads, rng.random(N_WORDS, np.float32), 0 * rows, 0 * rows)
    texts = [f"word{row}" for row in rows]
    fields = {"line_ids": lines, "block_ids": lines // LINES_IN_BLOCK, "image_size": (7100, 500)}
    page = quadnms.Page(found, texts=texts, **fields)
    chinese = page.with_texts([chr(0x4E00 + row % 3000) + "字" for row in rows])
    shuffled = rng.permutation(N_WORDS)
    assert page.text.split() == texts and " " not in chinese.text
    assert page[shuffled].texts == [texts[row] for row in shuffled]
    assert quadnms.io.dumps(page, format="hocr").count('class="ocrx_word"') == N_WORDS
    jobs = {
        "`Page(found, texts=texts)`": (lambda: quadnms.Page(found, texts=texts, **fields), 5e-3),
        "`page[rows]`": (lambda: page[shuffled], 5e-3),
        "`page.text`": (lambda: page.text, 5e-3),
        "`page.text`, in Chinese": (lambda: chinese.text, 5e-3),
        "hOCR": (lambda: quadnms.io.dumps(page, format="hocr"), 40e-3),
    }
    times = medians(*(job for job, _ in jobs.values()))
    yield Table(
        "A page",
        f"{N_WORDS:,} generated words in lines and blocks, on one thread. Target: 5 ms each; hOCR 40 ms.",
        ["job", "time"],
        [
            [name, duration(seconds) + " (missed)" * (seconds > limit)]
            for (name, (_, limit)), seconds in zip(jobs.items(), times, strict=True)
        ],
    )


if __name__ == "__main__":
    show(tables())
