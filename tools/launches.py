"""Recording the kernel launches that Triton's interpreter runs, so that another process can compile them."""

import os
import pickle
from pathlib import Path
from typing import Any, NamedTuple


class Pointer(NamedTuple):
    """What Triton specialises a tensor argument on."""

    dtype: str
    misalignment: int


class Launch(NamedTuple):
    module: str
    name: str
    arguments: tuple[Any, ...]
    options: tuple[tuple[str, Any], ...]


def _slim(value: Any) -> Any:
    if hasattr(value, "data_ptr"):
        return Pointer(str(value.dtype).removeprefix("torch."), value.data_ptr() % 16)
    return value


class Recorder:
    """Within `with`, every interpreted launch is added to `launches`."""

    def __init__(self) -> None:
        self.launches: list[Launch] = []

    def __enter__(self) -> "Recorder":
        from triton.runtime.interpreter import InterpretedFunction

        self._run = real = InterpretedFunction.run

        def run(kernel: Any, *arguments: Any, grid: Any, warmup: bool, **options: Any) -> Any:
            slim_options = tuple((name, _slim(value)) for name, value in options.items())
            function = kernel.fn
            self.launches.append(
                Launch(function.__module__, function.__name__, tuple(map(_slim, arguments)), slim_options)
            )
            return real(kernel, *arguments, grid=grid, warmup=warmup, **options)

        InterpretedFunction.run = run
        return self

    def __exit__(self, *error: object) -> None:
        from triton.runtime.interpreter import InterpretedFunction

        InterpretedFunction.run = self._run

    def save(self, folder: str) -> None:
        Path(folder).mkdir(parents=True, exist_ok=True)
        ours = {launch for launch in self.launches if launch.module.startswith("quadnms.")}
        Path(folder, f"{os.getpid()}.pickle").write_bytes(pickle.dumps(ours))


def load_launches(folder: str) -> list[Launch]:
    """Read what this checkout's own test run saved."""
    launches = set().union(*(pickle.loads(path.read_bytes()) for path in Path(folder).glob("*.pickle")))
    return sorted(launches, key=repr)
