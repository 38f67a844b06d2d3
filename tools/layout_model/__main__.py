"""Train the layout's networks: `python -m tools.layout_model FOLDER OUT`. README.md describes FOLDER.

OUT gets `weights.npz`, for the package, and `held_out.npz`, which has not seen the held-out documents.
"""

import argparse
import copy
import multiprocessing
import random
from functools import partial
from pathlib import Path
from unittest import mock

import numpy as np
import torch

from quadnms._layout import network
from tools.layout_model import labelled, lessons, twin
from tools.layout_model.fit import fit
from tools.layout_model.generate import generate

#: Larger pages are drawn less often, since a page counts once however many boxes it has.
_USUAL_PHRASES = 250
#: The share of labelled pages among those that a network is tuned on.
_LABELLED = 0.15


def _draw(pool):
    while True:
        lesson = random.choice(pool)
        if random.random() * len(lesson["features"]) < _USUAL_PHRASES:
            return lesson


def _made_lesson(teach, words, seed):
    return teach(generate(seed, words), np.random.default_rng(seed))


def _made_lessons(teach, words, count):
    lesson = partial(_made_lesson, teach, words)
    lesson(0)  # compiles once, for all the workers
    with multiprocessing.get_context("fork").Pool() as pool:
        return pool.map(lesson, range(int(count)), 500)


def _labelled_lessons(folder):
    rng = np.random.default_rng(0)
    pages = labelled.training_pages(folder, rng)
    return [(held_out, lessons.for_phrases(sample, rng)) for held_out, sample in pages]


def _tuned(model, made, real, n_steps):
    """Return the weights of a copy that has also seen the labelled lessons `real`."""
    random.seed(0)
    model = copy.deepcopy(model)
    fit(model, lambda: _draw(real if random.random() < _LABELLED else made), int(n_steps), rate=0.004)
    return model.stored()


def train(folder, out, effort=1.0):
    """Both networks learn from generated pages. That of phrases is then tuned on those and labelled ones."""
    random.seed(0), torch.manual_seed(0), torch.set_num_threads(1)
    words, phrases = twin.Words(), twin.Phrases()
    made_words = _made_lessons(lessons.for_words, 0.6, 90_000 * effort)
    fit(words, partial(random.choice, made_words), int(45_000 * effort), rate=0.01)
    with mock.patch.object(network, "load_weights", return_value=words.stored()):
        made = _made_lessons(lessons.for_phrases, 0.2, 200_000 * effort)
        real = _labelled_lessons(folder)
    fit(phrases, partial(_draw, made), int(60_000 * effort), rate=0.008)
    for name, leave_out in [("weights", False), ("held_out", True)]:
        pool = [lesson for held_out, lesson in real if not (leave_out and held_out)]
        arrays = words.stored() | _tuned(phrases, made, pool, 9000 * effort)
        np.savez_compressed(out / name, **{key: array.astype(np.float16) for key, array in arrays.items()})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--effort", type=float, default=1.0, help="scales the pages and the steps")
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    train(options.folder, options.out, options.effort)
