"""The processes behind `--jobs`."""

import subprocess
import sys
from pathlib import Path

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
