"""Train the layout's networks: `python -m tools.layout_model FOLDER OUT`. README.md describes FOLDER.

OUT gets `weights.npz`, for the package, and `without_K.npz`, which has not seen the documents of fold K.
"""

import argparse
import copy
import random
from functools import partial
from pathlib import Path
from unittest import mock

import numpy as np
import torch

from quadnms._layout import network
from tools.layout_model import labelled, lessons, twin
from tools.layout_model.fit import fit
from tools.layout_model.generate import disturb, generate

#: Larger pages are drawn less often, since a page counts once however many boxes it has.
_USUAL_PHRASES = 250


def _draw(pool):
    while True:
        lesson = random.choice(pool)
        if random.random() * len(lesson["features"]) < _USUAL_PHRASES:
            return lesson


def _labelled_lessons(teach, folder, rng, share):
    """Yield folds and lessons for this share of each page's copies. All but the first are shaken."""
    for fold, n_copies, name, sample in labelled.training_pages(folder):
        em = np.median(np.ptp(sample.quads[..., 1], axis=1))
        from_pdf = name.startswith(("irs", "tagged", "icdar", "pubtabnet")) and "detected" not in name
        yield fold, teach(sample, rng)
        for _ in range(int(share(name) * n_copies) - 1):
            shaken = disturb(sample, rng, em, grow=from_pdf and rng.random() < 0.4, in_words="words" in name)
            yield fold, teach(shaken, rng)


def _tuned(model, draw_made, real, left_out, n_steps, **options):
    """Return the weights of a copy that also saw the other folds' labelled pages, in half of its draws."""
    model, pool = copy.deepcopy(model), [lesson for fold, lesson in real if fold != left_out]
    fit(model, lambda: draw_made() if random.random() < 0.5 else _draw(pool), n_steps, rate=0.005, **options)
    return model.stored()


def train(folder, out, effort=1.0):
    """Both networks learn from generated pages, and are then tuned on those and labelled ones."""
    random.seed(0), torch.manual_seed(0), torch.set_num_threads(1)
    rng, words, phrases = np.random.default_rng(0), twin.Words(), twin.Phrases()
    made_words = [lessons.for_words(generate(seed, 0.55), rng) for seed in range(int(9000 * effort))]
    real_words = list(
        _labelled_lessons(lessons.for_words, folder, rng, lambda name: name.endswith(("words", "paragraphs")))
    )
    draw_words = partial(random.choice, made_words)
    fit(words, draw_words, int(4000 * effort), rate=0.02, n_boxes=3000)

    with mock.patch.object(network, "load_weights", return_value=words.stored()):
        made = [lessons.for_phrases(generate(seed, 0.2), rng) for seed in range(int(32_000 * effort))]
        real = list(_labelled_lessons(lessons.for_phrases, folder, rng, lambda name: 1))
    fit(phrases, partial(_draw, made), int(10_000 * effort), rate=0.015)
    for left_out in [0, None, *range(1, labelled.N_FOLDS)]:
        arrays = _tuned(words, draw_words, real_words, left_out, int(500 * effort), n_boxes=3000)
        arrays |= _tuned(phrases, partial(_draw, made), real, left_out, int(1800 * effort))
        name = "weights" if left_out is None else f"without_{left_out}"
        np.savez_compressed(out / name, **{key: array.astype(np.float16) for key, array in arrays.items()})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--effort", type=float, default=1.0, help="scales the pages and the steps")
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    train(options.folder, options.out, options.effort)
