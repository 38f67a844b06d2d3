"""The compiled networks against their twins in torch, and the training tool."""

import numpy as np
import pytest

from quadnms._layout import network
from quadnms._layout.levelling import read_across
from tests.layout.pages import paragraph
from tools.layout_model.generate import Sample, generate

torch = pytest.importorskip("torch")


@pytest.mark.parametrize("seed", range(4))
def test_the_kernels_compute_what_torch_does(seed, monkeypatch):
    from tools.layout_model.twin import Phrases

    torch.manual_seed(seed)
    model, page = Phrases(), read_across(generate(seed).quads)
    monkeypatch.setattr(network, "load_weights", model.stored)
    graph = network.link(network.as_rows(page.boxes, page.lines.ids))
    expected = model.embed(torch.tensor(graph.features), graph.links, graph.orders).detach()[
        : len(page.parts)
    ]
    np.testing.assert_allclose(network.embed(graph, "phrases"), expected, atol=1e-4)


def test_training_teaches_the_walk_a_page(monkeypatch):
    from tools.layout_model import fit, lessons, twin

    torch.manual_seed(0)
    quads = np.concatenate([paragraph(left, left + 200, 0, 12, words=False) for left in (0, 220, 440)])
    rows, model = np.arange(len(quads)), twin.Phrases()
    sample = Sample(quads, np.ones_like(rows), np.full((len(rows), 3), -1), rows)
    shipped = network.load_weights()
    monkeypatch.setattr(network, "load_weights", lambda: shipped | model.stored())
    page = read_across(sample.quads)
    boxes = network.as_rows(page.boxes, page.lines.ids)

    def followed():
        return (np.diff(page.lines.order[network.walk_phrases(network.link(boxes)).order]) == 1).mean()

    before, taught = followed(), [lessons.for_phrases(sample, np.random.default_rng(k)) for k in range(4)]
    fit.fit(model, iter(taught * 20).__next__, n_steps=80, rate=0.03, n_boxes=1)
    assert before < followed() == 1
