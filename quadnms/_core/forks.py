"""Makes a fork wait for kernels that another thread is loading or compiling.

The child would inherit that thread's locks, but not the thread that releases them.
"""

# These two take a lock before a fork, which the thread that we wait for may need. The last hook to be
# registered runs first, so they must come before ours.
import concurrent.futures.thread  # noqa: F401
import logging  # noqa: F401
import os
import threading
from typing import Any

#: Held while kernels are imported or compiled.
loading = threading.RLock()
#: What a fork waits for, in this order.
locks: list[Any] = [loading]


def _acquire() -> None:
    for lock in locks:
        lock.acquire()


def _release() -> None:
    for lock in reversed(locks):
        lock.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_acquire, after_in_parent=_release, after_in_child=_release)
