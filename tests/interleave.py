"""Running an interpreted kernel's programs as if at once: at every memory access, a random one goes next."""

import contextlib
import functools
import inspect
import random
import threading
from unittest import mock

import numpy as np
from triton.runtime import interpreter

ACCESSES = ("create_masked_load", "create_masked_store", "create_atomic_rmw", "create_atomic_cas")


class Scheduler:
    """Each program has a thread, and only one thread runs at a time."""

    def __init__(self, seed):
        self.random, self.turns, self.errors = random.Random(seed), {}, []
        self.switches = 0

    def pass_on(self):
        if self.turns:
            self.random.choice(list(self.turns.values())).release()

    def pause(self):
        turn = self.turns.get(threading.current_thread())
        if turn is not None:
            place = interpreter.interpreter_builder.grid_idx
            self.switches += 1
            self.pass_on()
            turn.acquire()
            interpreter.interpreter_builder.grid_idx = place

    def run(self, programs):
        def start(place, program):
            self.turns[threading.current_thread()].acquire()
            interpreter.interpreter_builder.grid_idx = place
            try:
                with np.errstate(all="ignore"):  # as in `launch`, whose setting is for its own thread
                    program()
            except Exception as error:
                self.errors.append(error)
            del self.turns[threading.current_thread()]
            self.pass_on()

        threads = [threading.Thread(target=start, args=program, daemon=True) for program in programs]
        self.turns = {thread: threading.Semaphore(0) for thread in threads}
        for thread in threads:
            thread.start()
        self.pass_on()
        for thread in threads:
            thread.join()
        if self.errors:
            raise self.errors[0]


@contextlib.contextmanager
def interleaved(seed):
    scheduler, builder = Scheduler(seed), interpreter.interpreter_builder
    real_call = interpreter.GridExecutor.__call__

    def call(executor, *arguments, **options):
        function, programs = executor.fn, []

        def queue(**values):
            programs.append((builder.grid_idx, functools.partial(function, **values)))
            if len(programs) == builder.grid_dim[0]:
                scheduler.run(programs)

        executor.fn = Queued(function, queue)
        return real_call(executor, *arguments, **options)

    def pausing(access):
        return lambda *arguments, **options: (scheduler.pause(), access(*arguments, **options))[1]

    with contextlib.ExitStack() as stack:
        stack.enter_context(mock.patch.object(interpreter.GridExecutor, "__call__", call))
        for name in ACCESSES:
            stack.enter_context(mock.patch.object(builder, name, pausing(getattr(builder, name))))
        yield scheduler


class Queued:
    """Looks like the kernel to the interpreter, which reads its signature and patches its globals."""

    def __init__(self, function, queue):
        self.__signature__, self.__globals__ = inspect.signature(function), function.__globals__
        self.__name__, self.queue = function.__name__, queue

    def __call__(self, **values):
        self.queue(**values)
