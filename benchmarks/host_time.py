"""What `postprocess_east` costs the host on the Triton back end, with the device's work stubbed."""

import itertools
import json
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from typing import Any
from unittest import mock

import torch
from triton.runtime.jit import JITFunction

import quadnms
from benchmarks.harness import Table, duration, medians, ratio, show
from benchmarks.released import run_python
from tools import ptxrun
from tools.samples import stored

PAGE, ROUNDS = "page_skewed", 2
#: What the host reads back.
READS = [(torch.Tensor, name) for name in ("tolist", "item", "__int__", "__bool__", "__index__")]
#: Operators whose work would be the device's but is slow on a CPU, each with arguments for one element.
_ONE = torch.zeros(1)
WORK: dict[tuple[Any, str], tuple[Any, ...]] = {
    **{key: (_ONE, 0) for key in itertools.product((torch, torch.Tensor), ("sort", "argsort", "cumsum"))},
    (torch.Tensor, "cumsum_"): (_ONE, 0),
    (torch.Tensor, "new_zeros"): (_ONE, 1),
    (torch.Tensor, "new_full"): (_ONE, (1,), 0),
    (torch.Tensor, "__eq__"): (_ONE, 0),
    (torch, "zeros"): (1,),
    (torch, "arange"): (1,),
}


def record(call: Callable[[], object]) -> dict[tuple[Any, str], list[Any]]:
    """What each of those functions returns during `call`, in order."""
    results: dict[tuple[Any, str], list[Any]] = {}

    def recording(key: tuple[Any, str]) -> Callable[..., Any]:
        real = getattr(*key)

        def function(*arguments: Any, **options: Any) -> Any:
            results.setdefault(key, []).append(real(*arguments, **options))
            return results[key][-1]

        return function

    with ExitStack() as stack:
        for key in [*READS, *WORK]:
            stack.enter_context(mock.patch.object(*key, recording(key)))
        call()
    return results


def replaying(key: tuple[Any, str], results: list[Any]) -> Callable[..., Any]:
    """A function that returns `results` in turn. It calls the real one too, for the cost of the call."""
    real, answers, stand_ins = getattr(*key), itertools.cycle(results), WORK.get(key)

    def function(*arguments: Any, **options: Any) -> Any:
        real(*(stand_ins or arguments))
        return next(answers)

    return function


def launches(call: Callable[[], object]) -> list[tuple[str, Any]]:
    with mock.patch.object(JITFunction, "run", autospec=True, side_effect=JITFunction.run) as run:
        call()
    return [(given.args[0].fn.__name__, given.kwargs["grid"]) for given in run.call_args_list]


def measure() -> tuple[float, int]:
    """Seconds and launches of one stubbed call, by whichever quadnms this process has."""
    ptxrun.install(poison=False)
    maps = [torch.tensor(stored(PAGE)[key]).float() for key in ("score", "geometry")]
    call = partial(quadnms.postprocess_east, *maps, iou_threshold=0.3, backend="triton")
    real_launches = launches(call)  # this compiles, too
    with ExitStack() as stack:
        for key, results in record(call).items():
            stack.enter_context(mock.patch.object(*key, replaying(key, results)))
        stack.enter_context(mock.patch.object(ptxrun.settings, "execute", False))
        assert launches(call) == real_launches and len(call()) == len(stored(PAGE)["merged_quads"])
        return medians(call, seconds=1)[0], len(real_launches)


def tables() -> Iterator[Table]:
    script = "import json, benchmarks.host_time as host_time; print(json.dumps(host_time.measure()))"
    runs = [json.loads(run_python("-c", script, released=released)) for released in (True, False) * ROUNDS]
    (before, launches_before), (now, launches_now) = min(runs[::2]), min(runs[1::2])
    yield Table(
        "Host time of the GPU path",
        f"`postprocess_east` on {PAGE} in float32 CPU tensors, without a card. A launch returns once Triton "
        "has bound its arguments. Sorts, sums and fills do one element; their results and the values read "
        "back are replayed from a real run, so the call makes the same launches. The lower median of "
        f"{ROUNDS} processes. Target: half the time of 0.1.0.",
        ("version", "launches", "host time", "against 0.1.0"),
        [
            ("0.1.0", launches_before, duration(before), ""),
            (quadnms.__version__, launches_now, duration(now), ratio(now / before, at_most=0.5)),
        ],
    )


if __name__ == "__main__":
    show(tables())
