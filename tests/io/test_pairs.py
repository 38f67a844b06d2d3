"""Pages with every field, through every pair of formats and every command: each is kept, or reported."""

import json
from pathlib import Path

import numpy as np
import pytest

from quadnms import io
from quadnms._cli import main
from quadnms.io._formats import FORMATS, WRITTEN_FORMATS
from tests.page.samples import invoice

pytestmark = pytest.mark.filterwarnings("ignore:.*cannot hold")
READ_BACK = [name for name in WRITTEN_FORMATS if FORMATS[name].read]
OPTIONS = ["--image-size", "100x200"]


def groups(ids):
    """Which rows go together, whatever their numbers are."""
    return None if ids is None else [ids.tolist().index(value) for value in ids]


def rounded(values):
    return None if values is None else np.round(values, 6).tolist()


#: Each field as plain values, which are false if the page has none, and the words that report its loss.
FIELDS = {
    "outlines": (lambda page: list(map(rounded, page.outlines())), ["polygons", "fractions of a pixel"]),
    "scores": (lambda page: rounded(page.scores), [": scores", "detector's", "percents"]),
    "text_scores": (lambda page: rounded(page.text_scores), ["recogniser's", "percents"]),
    "texts": (lambda page: {*(page.texts or [])} - {"", "###"} and page.texts, ["texts"]),
    "classes": (lambda page: page.classes, [": classes"]),
    "ignore": (lambda page: np.flatnonzero(page.ignore).tolist(), ["is ignored"]),
    "lines": (lambda page: groups(page.line_ids), ["form a line"]),
    "blocks": (lambda page: any(ids := groups(page.block_ids) or []) and ids, ["form a block"]),
    "kinds": (lambda page: page.blocks and {*page.blocks.kinds} - {"text"}, ["kinds", "figures"]),
    "tables": (lambda page: [table.rows for table in page.tables()], ["cells"]),
    "name": (lambda page: page.name == "invoice.png", ["name"]),
    "angle": (lambda page: round((page.angle or 0) / 90) % 4, ["way up"]),
    "right_to_left": (lambda page: page.right_to_left, ["from the right"]),
    "dpi": (lambda page: page.dpi, ["resolution"]),
}
#: Where a format has one place for two fields, the other one may bring it back.
TWINS = {"texts": "classes", "classes": "texts", "scores": "text_scores", "text_scores": "scores"}


def seeded_page(seed):
    """Every field, and then fewer, since a writer may keep a field only when it is alone."""
    rng, page = np.random.default_rng(seed), invoice()
    outlines = list(page.quads + rng.integers(2, size=page.quads.shape) * [0, 0.25, 1][seed % 3])
    outlines[seed % 6] = np.insert(outlines[seed % 6], 1, outlines[seed % 6][:2].mean(0).round() - [0, 2], 0)
    page = page._with(
        polygons=outlines,
        scores=rng.integers(1, 100, 6) / [100, 128][seed % 2],
        texts=rng.permutation(["Café", "007", "出口", "a&b", "<b>", "1.50"]).tolist(),
        classes=rng.permutation(list("001122")).tolist(),
        ignore=np.arange(6) == [-1, 3][seed % 2],
        angle=[180, 1.5][seed % 2],
    )
    return page._with(**dict.fromkeys([[], ["texts", "scores"], ["classes", "text_scores"]][seed % 3]))


def read(path):
    return io.read_page(path, image_size=(200, 100))


def check(before, after, said, case):
    if "ignored regions, which are left out" in said:
        before = before[~before.ignore]
    for name, (value, words) in FIELDS.items():
        kept = value(before) in (value(after), FIELDS[TWINS.get(name, name)][0](after))
        if name == "classes" and before.classes == before.texts:  # DOTA's label is one field
            words = [*words, "texts"]
        assert kept or not value(before) or any(word in said for word in words), (case, name, said)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("first", READ_BACK)
def test_each_field_is_kept_or_reported(tmp_path, monkeypatch, capsys, first, seed):
    monkeypatch.chdir(tmp_path)
    source = f"in{FORMATS[first].suffix}"
    io.write(source, seeded_page(seed), format=first)
    page = read(source)
    for second in WRITTEN_FORMATS:
        output = f"{second}{FORMATS[second].suffix}"
        command = ["convert", source, "-o", output, "--format", second, *OPTIONS]
        capsys.readouterr()
        refused, said = main([*command, "--strict"]), capsys.readouterr().err
        assert bool(refused) != Path(output).exists()
        if refused and main(command):  # what is refused outright has a cause that the user can act on
            assert any(cause in said for cause in ("--class-names", "holds only texts", "one-word")), said
            continue
        assert bool(refused) == ("cannot hold" in said or "not read" in said), said
        if second in READ_BACK:
            check(page, read(output), said, second)
        else:
            assert refused
    # No two regions overlap, so `run` keeps each, and `eval` matches each.
    assert main(["run", source, "-o", "run.json", "--method", "nms", "-q", *OPTIONS]) == 0
    found = read("run.json")
    order = [found.boxes.tolist().index(box) for box in page.boxes.tolist()]
    check(page, found[order], "", "run")
    capsys.readouterr()
    assert main(["eval", "run.json", source, "--json", *OPTIONS]) == 0
    figures = json.loads(capsys.readouterr().out)
    assert (figures["f_score"], figures["n_truth"]) == (1, (~page.ignore).sum())
