"""Record what a release promises: its public signatures, its command-line flags, pickles and files.

Run it once, on the commit that is released. `tests/release` then holds every later commit to the record.
"""

import argparse
import contextlib
import importlib
import inspect
import json
import pickle
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np

import quadnms
from quadnms import _cli

RECORDS = Path(__file__).parents[1] / "tests" / "release"
_COMPAT = (".compat.easyocr", ".compat.lanms", ".compat.nemotron", ".compat.onnx")
MODULES = ("", ".fixed", ".integrations", ".io", ".reference", *_COMPAT)
_PROTOCOL = ("__len__", "__getitem__", "__iter__", "__add__", "__str__")


def parameters(function: Any) -> list[list[str | None]]:
    """Each parameter's name, kind and default."""
    return [
        [item.name, item.kind.name, None if item.default is item.empty else repr(item.default)]
        for item in inspect.signature(function).parameters.values()
    ]


def _members(kind: type) -> list[str]:
    """What a class defines, or inherits from another of ours."""
    return [name for base in kind.__mro__ if base.__module__.startswith("quadnms") for name in vars(base)]


def signatures() -> dict[str, Any]:
    """The parameters of every public function, class and method. Other public attributes have None."""
    found: dict[str, Any] = {}
    for module in (importlib.import_module("quadnms" + suffix) for suffix in MODULES):
        for name in module.__all__:
            path, value = f"{module.__name__}:{name}", getattr(module, name)
            is_error = inspect.isclass(value) and issubclass(value, Exception)
            found[path] = parameters(value) if callable(value) and not is_error else None
            for member in _members(value) if inspect.isclass(value) else ():
                if not member.startswith("_") or member in _PROTOCOL:
                    method = getattr(value, member)
                    found[f"{path}.{member}"] = parameters(method) if callable(method) else None
    return found


def flags() -> dict[str, dict[str, Any]]:
    """For each command, how many values each flag or positional argument takes, its choices and default."""
    with (
        mock.patch.object(
            argparse.ArgumentParser, "parse_args", autospec=True, side_effect=SystemExit
        ) as parse,
        contextlib.suppress(SystemExit),
    ):
        _cli.main([])
    top = parse.call_args.args[0]
    (commands,) = (action.choices for action in top._actions if action.dest == "command")
    return {
        command: {
            name: {
                "nargs": action.nargs,
                "choices": [*(action.choices or ())],
                "default": repr(action.default),
            }
            for action in parser._actions
            for name in action.option_strings or [action.dest]
        }
        for command, parser in {"quadnms": top, **commands}.items()
    }


def whole_page() -> quadnms.Page:
    """A heading and a table of two cells, with every field set."""
    word = np.array([[0, 0], [40, 0], [40, 10], [0, 10]], np.float32)
    cells = np.stack([word + np.float32([10, 30]), word + np.float32([60, 30])])
    heading = np.float32([[10, 5], [30, 2], [50, 5], [50, 15], [10, 15]])
    return quadnms.Page(
        [heading, *cells],
        scores=np.float32([0.75, 0.25, 0.5]),
        texts=["Café", "a|b", "1.50"],
        text_scores=np.float32([0.5, 1, 0.25]),
        classes=["print", "print", "number"],
        name="page.png",
        image_size=(200, 400),
        angle=0.5,
        right_to_left=True,
        dpi=300,
        line_ids=[0, 1, 1],
        block_ids=[0, 1, 1],
        blocks=quadnms.Blocks(np.stack([word * 2, word * 3 + np.float32([0, 25])]), ["title", "table"]),
        cell_ids=[-1, 0, 1],
        cells=quadnms.Cells(cells, np.array([1, 1]), np.array([[0, 1, 0, 1], [0, 1, 1, 2]])),
    )


def results() -> dict[str, Any]:
    """An instance of each result class, from fixed input."""
    box = np.array([[0, 0], [8, 0], [8, 2], [0, 2]], np.float32)
    quads, scores = np.stack([box, box + 0.25, box + 12]), np.array([0.75, 0.25, 0.5], np.float32)
    maps = [[0.9, 0.9]], [[[1, 10, 2, 0, 0], [1, 6, 2, 4, 0]]]
    found = [
        quadnms.merge_quads(quads, scores),
        quadnms.postprocess_east(*maps),
        quadnms.postprocess_db_polygons(np.pad(np.ones((8, 24), np.float32), 10)),
        quadnms.Transform.for_letterbox([(960, 1280), (50, 40)], 640),
        quadnms.crop_quads(np.arange(600, dtype=np.uint8).reshape(20, 30), quads, height=2),
        quadnms.reading_order(quads[::-1]),
        quadnms.compare(quads, scores),
        quadnms.evaluate(quads, quads[1:]),
        quadnms.io.Page(quads, scores=scores, texts=["a", "b, c", "###"]),
        quadnms.fixed.quad_nms(quads, scores, capacity=3),
        quadnms.fixed.merge_quads(quads, scores, capacity=3),
        quadnms.fixed.postprocess_east(*maps, capacity=2),
        quadnms.db_targets(quads * 2, (8, 20)),
        quadnms.east_targets(quads * 4, (16, 40)),
        *whole_page().tables(),
    ]
    return {type(result).__name__: result for result in found} | {"Page.whole": whole_page()}


def _write_json(path: Path, entries: dict[str, Any]) -> None:
    lines = (f"{json.dumps(name)}: {json.dumps(value)}" for name, value in entries.items())
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n")


def main() -> None:
    folder = RECORDS / quadnms.__version__
    folder.mkdir(parents=True)  # a record is never written again
    _write_json(folder / "signatures.json", signatures())
    _write_json(folder / "flags.json", flags())
    for name, result in results().items():
        (folder / f"{name}.pickle").write_bytes(pickle.dumps(result, protocol=4))
    files = folder / "whole"
    files.mkdir()
    for name in ("json.json", "alto.xml", "page-xml.xml", "hocr.hocr"):
        quadnms.io.write(files / name, whole_page(), format=name.partition(".")[0])
    as_read = {path.name: quadnms.io.read_page(path) for path in sorted(files.iterdir())}
    (files / "as_read.pickle").write_bytes(pickle.dumps(as_read, protocol=4))
    (files / ".gitattributes").write_text("* -text\n")


if __name__ == "__main__":
    main()
