"""Programs and pickles from every release keep working. `tools/record_release.py` made the records."""

import json
import pickle
import subprocess
import sys

import pytest

from quadnms import io
from tests.same import assert_same
from tools.record_release import RECORDS, flags, results, signatures

RELEASES = sorted(path.parent for path in RECORDS.glob("*/signatures.json"))
each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)


#: Parameters whose default has changed on purpose, with the new one. The changelog has each upgrade step.
NEW_DEFAULTS = {
    f"quadnms:{name}": {"right_to_left": "None", "columns": "True"}
    for name in ("reading_order", "merge_lines", "merge_blocks")
} | {"quadnms.integrations:patch": {"columns": "True"}}


def accepts_the_old_calls(now, then, new_defaults):
    def by_position(parameters):
        return [name for name, kind, _ in parameters if kind.startswith("POSITIONAL")]

    defaults = {name: default for name, _, default in now}  # which a required parameter may gain
    then = [[name, kind, new_defaults.get(name, old or defaults.get(name))] for name, kind, old in then]
    added = [item for item in now if item not in then]
    return (
        all(item in now for item in then)
        and by_position(now)[: len(by_position(then))] == by_position(then)
        and all(default is not None or kind.startswith("VAR") for _, kind, default in added)
    )


@each_release
def test_signatures(release):
    now, then = signatures(), json.loads((release / "signatures.json").read_text())
    assert sorted(then.keys() - now.keys()) == []
    for name, old in then.items():
        assert not old or accepts_the_old_calls(now[name], old, NEW_DEFAULTS.get(name, {})), name


@each_release
def test_flags(release):
    now = flags()
    for command, old_flags in json.loads((release / "flags.json").read_text()).items():
        for name, old in old_flags.items():
            new = now[command][name]
            assert (new["nargs"], new["default"]) == (old["nargs"], old["default"]), (command, name)
            assert not new["choices"] or set(old["choices"]) <= set(new["choices"]), (command, name)


@each_release
def test_pickles_open_whole(release):
    now, paths = results(), sorted(release.glob("*.pickle"))
    assert len(paths) >= 11
    for path in paths:
        assert_same(pickle.loads(path.read_bytes()), now[path.stem])


@each_release
def test_pickles_open_before_quadnms_is_imported(release):
    for path in release.glob("*.pickle"):
        script = "import pickle, sys; print(type(pickle.load(sys.stdin.buffer)).__name__)"
        name = subprocess.check_output(
            [sys.executable, "-c", script], input=path.read_bytes(), cwd=RECORDS.parents[1]
        )
        assert name.decode().strip() == path.name.partition(".")[0]


WHOLE = RECORDS / "0.2.0" / "whole"


@pytest.mark.parametrize("folder", sorted(RECORDS.glob("*/whole")), ids=lambda path: path.parent.name)
def test_files_with_every_field_read_as_they_did(folder):
    """`as_read.pickle` has what the release itself read from each of the files that it wrote."""
    then = pickle.loads((folder / "as_read.pickle").read_bytes())
    assert len(then) >= 4
    if folder == WHOLE:
        then["dota.txt"].classes = then["dota.txt"].texts  # which it read as texts alone
    for name, page in then.items():
        assert_same(page, io.read_page(folder / name, image_size=(200, 400)))


@pytest.mark.filterwarnings("ignore:.*cannot hold")
@pytest.mark.parametrize("format", ["json", "icdar", "paddle", "dota", "yolo-obb", "labelme", "coco", "hocr"])
def test_pickled_pages_with_every_field_write_the_same_files(format):
    shapes = "quads" if format in ("dota", "yolo-obb") else "polygons"
    page = pickle.loads((WHOLE / f"{shapes}.pickle").read_bytes())
    assert (page.text, page.blocks, page.text_scores) == ("Café 2015\n出口\n\n<b>", None, None)
    if format == "labelme":
        page.classes = None  # which the release left out
    assert io.dumps(page, format=format) == next(WHOLE.glob(f"{format}.*")).read_text("utf-8")
