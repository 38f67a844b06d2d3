"""What `run` and `compare` share: their options, and the way from a file to candidates on a back end."""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

import quadnms
from quadnms._cli.messages import warn
from quadnms._cli.reading import add_reading_options, read_pages
from quadnms._core.call import Array, Call
from quadnms._core.coercion import is_curved
from quadnms._imaging.pictures import encode_picture
from quadnms.io import Page
from quadnms.io._atomic import write_atomically


def bounded(kind: type, low: float, high: float) -> Callable[[str], Any]:
    """An option's type: a number within [low, high]."""

    def number(text: str) -> Any:
        if not low <= kind(text) <= high:
            raise argparse.ArgumentTypeError(f"must be within [{low:g}, {high:g}], got {text}")
        return kind(text)

    return number


def add_options(parser: argparse.ArgumentParser, methods: tuple[str, ...]) -> None:
    parser.add_argument(
        "inputs", nargs="+", metavar="INPUT", help=".npz maps, a file of candidate quads, or a folder of them"
    )
    parser.add_argument("--draw", type=Path, metavar="PNG", help="write a picture of the one page")
    parser.add_argument("--image", type=Path, metavar="IMG", help="the picture to draw on; default: white")
    parser.add_argument("--backend", choices=("cpu", "triton"), default="cpu", help="default: cpu")
    add = parser.add_argument_group("merging").add_argument
    add(
        "--iou-threshold",
        type=bounded(float, 0, 1),
        default=0.5,
        metavar="T",
        help="link candidates that overlap by more than this; default: 0.5",
    )
    add(
        "--score-threshold",
        type=bounded(float, -np.inf, np.inf),
        metavar="T",
        help="leave out lower scores; default: 0.8 for EAST maps, 0.7 for CRAFT maps, the preset's for DB "
        "maps, none for quads",
    )
    add("--method", choices=methods, default="union_find", help="default: union_find")
    add("--metric", choices=("iou", "ios"), default="iou", help="ios divides by the smaller area")
    add("--by-class", action="store_true", help="keep apart quads whose text or class differs")
    add = parser.add_argument_group("maps").add_argument
    add("--convention", choices=("east", "nemotron"), default="east", help="EAST head; default: east")
    add(
        "--stride",
        type=bounded(int, 1, 4096),
        default=4,
        metavar="N",
        help="pixels in a cell of EAST maps; default: 4",
    )
    add("--layout", choices=("channels_first", "channels_last"), help="only if the shapes allow both")
    add_reading_options(parser)


def check_options(options: argparse.Namespace, n_inputs: int) -> None:
    """Refuse, before any work, what would fail for every file."""
    if options.image and not options.draw:
        raise ValueError("--image is the picture to draw on, and needs --draw")
    if options.draw and n_inputs > 1:
        raise ValueError(f"--draw needs one input, got {n_inputs}")
    if options.draw and options.draw.suffix.lower() not in (".png", ".jpg", ".jpeg"):
        raise ValueError(f"--draw must end in .png or .jpg, got {options.draw}")
    Call(options.backend, array=on_backend(np.zeros(0), options))


def read_candidates(path: Path, options: argparse.Namespace) -> list[Page]:
    pages = read_pages(path, options)
    unscored = [page for page in pages if page.scores is None]
    if unscored:
        warn(f"{path}: the file has no scores, so each quad gets 1")
    for page in unscored:
        page.scores = np.ones(len(page))
    return pages


def decode(maps: dict[str, np.ndarray], options: argparse.Namespace) -> list[quadnms.Detections]:
    """The candidates of each image of EAST maps."""
    threshold = {} if options.score_threshold is None else {"score_threshold": options.score_threshold}
    found = quadnms.decode_rbox(
        on_backend(maps["score"], options),
        on_backend(maps["geometry"], options),
        convention=options.convention,
        stride=options.stride,
        layout=options.layout,
        backend=options.backend,
        **threshold,
    )
    return [found] if found.n_images == 1 else found.per_image()


def merge_options(page: Any, options: argparse.Namespace) -> dict[str, Any]:
    """The arguments that the merge, NMS and the comparison have in common."""
    names = getattr(page, "classes", None) or getattr(page, "texts", None)
    texts = names if options.by_class else None
    ids: dict[str, int] = {}
    groups = np.array([ids.setdefault(text, len(ids)) for text in texts]) if texts else None
    return {
        "quads": page if is_curved(page) else on_backend(page.quads, options),
        "scores": on_backend(page.scores, options),
        "groups": on_backend(groups, options),
        "iou_threshold": options.iou_threshold,
        "score_threshold": options.score_threshold,
        "metric": options.metric,
        "backend": options.backend,
    }


def on_backend(array: Array, options: argparse.Namespace) -> Array:
    if options.backend == "triton" and array is not None and has_gpu():
        import torch

        return torch.as_tensor(array, device="cuda")
    return array


def has_gpu() -> bool:
    try:
        import torch
    except ImportError:
        return False
    return torch.cuda.is_available()


def save_picture(path: Path, picture: np.ndarray) -> None:
    content = encode_picture(picture, path.suffix)
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, content)
