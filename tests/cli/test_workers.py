"""The processes behind `--jobs`."""

import os
import subprocess
import sys
from pathlib import Path

from quadnms._cli.compiling import NOTICE

PARENT = """
import os, time
from quadnms._cli.workers import Workers

pool = Workers(2)
pool.submit(time.sleep, 100)
print(pool.submit(os.getpid).result(), flush=True)
time.sleep(100)
"""


def test_busy_and_idle_workers_end_with_a_killed_parent():
    command = [sys.executable, "-c", PARENT]
    with subprocess.Popen(command, cwd=Path(__file__).parents[2], stdout=subprocess.PIPE) as parent:
        assert int(parent.stdout.readline()) != parent.pid
        parent.kill()
        # The workers share this pipe, so it ends only when the last of them has.
        assert parent.communicate(timeout=60)[0] == b""


COMPILING = """
import multiprocessing, quadnms
from quadnms._cli.workers import Workers

def compile_in_each(barrier):
    barrier.wait(60)
    quadnms.warm("Transform.boxes_to_input")

if __name__ == "__main__":
    with multiprocessing.Manager() as manager, Workers(2) as pool:
        list(pool.map(compile_in_each, [manager.Barrier(2)] * 2))
"""


def test_workers_that_compile_say_so_once(tmp_path):
    (tmp_path / "job.py").write_text(COMPILING)
    environment = os.environ | {
        "NUMBA_CACHE_DIR": str(tmp_path),
        "PYTHONPATH": str(Path(__file__).parents[2]),
    }
    run = subprocess.run(
        [sys.executable, tmp_path / "job.py"], env=environment, capture_output=True, text=True
    )
    assert (run.returncode, run.stderr) == (0, f"quadnms: {NOTICE}\n")
