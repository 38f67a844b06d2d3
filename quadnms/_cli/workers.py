"""The processes behind `--jobs`. They end with their parent, however that ends."""

import contextlib
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from concurrent.futures import Future, ProcessPoolExecutor
from typing import Any

import quadnms
from quadnms._cli.compiling import announce_compiling

#: Long enough to finish a page, so that no temporary file is left beside its output.
_GRACE_SECONDS = 2
_busy = threading.Lock()
_for_life = contextlib.ExitStack()


class Workers(ProcessPoolExecutor):
    """Processes, because reading and writing text holds the GIL; spawned, because CUDA cannot be forked."""

    def __init__(self, n_workers: int) -> None:
        context = multiprocessing.get_context("spawn")
        super().__init__(n_workers, context, initializer=_start, initargs=(context.Lock(),))

    def submit(self, function: Callable[..., Any], /, *arguments: Any, **options: Any) -> Future[Any]:
        return super().submit(_work, function, *arguments, **options)


def _start(turn_to_announce: Any) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # on Ctrl-C, finish the file and let the parent stop
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    quadnms.set_num_threads(1)
    _for_life.enter_context(announce_compiling(turn_to_announce))


def _work(function: Callable[..., Any], /, *arguments: Any, **options: Any) -> Any:
    with _busy:
        return function(*arguments, **options)


def _exit_with_parent() -> None:
    """A killed parent tells nobody, and a worker would wait for its next task for ever."""
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    _busy.acquire(timeout=_GRACE_SECONDS)
    os._exit(1)
