"""The cache of CPU kernels: never stale, never the cause of an error, and portable. Forks are safe."""

import os
import platform
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import quadnms
from quadnms.kernels.cpu.runtime.jit import TUNED

#: One small kernel, which reaches another file of kernels and a constant of the contracts.
PROBE = """
import numpy as np
from numba.core import event
from quadnms.kernels.cpu.search.rows import select
counts, rows = np.ones(1, np.int64), np.zeros(1, np.uint32)
with event.install_recorder("numba:compile") as compilations:
    n_finite, _ = select(np.full((1, 4), 1e100), np.ones(1), counts, 0.0, False, rows)
print(n_finite, "compiled" if compilations.buffer else "loaded")
"""
tuned_only = pytest.mark.skipif(not TUNED, reason="Numba's own cache cannot do this")
stock_only = pytest.mark.skipif(TUNED, reason="needs QUADNMS_STOCK_NUMBA=1")


def run(home, code=PROBE, **variables):
    """Run code with the copy of the package in `home`."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("NUMBA_")}
    environment |= {"PYTHONPATH": str(home), "HOME": str(home), "XDG_CACHE_HOME": str(home / "user")}
    command = [sys.executable, "-W", "ignore::DeprecationWarning", "-c", code]
    result = subprocess.run(
        command, cwd=home, env=environment | variables, capture_output=True, text=True, timeout=300
    )
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout.strip()


def cached(home):
    return list(home.glob("**/quadnms-*/*" if TUNED else "**/*.nbc"))


@pytest.fixture(scope="module")
def warmed(tmp_path_factory):
    home = tmp_path_factory.mktemp("warmed")
    ignore = shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(quadnms.__file__).parent, home / "quadnms", ignore=ignore)
    assert run(home) == "1 compiled"
    return home


@pytest.fixture
def home(warmed, tmp_path):
    """Moved, as in a layer of a container image. Only Numba's own cache needs the files' times."""
    return shutil.copytree(warmed, tmp_path / "home", copy_function=shutil.copy if TUNED else shutil.copy2)


def test_a_second_process_loads_unless_a_setting_differs(home):
    assert run(home) == "1 loaded"
    assert run(home, NUMBA_BOUNDSCHECK="1") == "1 compiled"


def test_python_can_call_a_kernel_that_was_loaded_while_another_compiled(home):
    """It once had no machine code, so a small NMS and then a large one crashed the process."""
    caller = """
import numpy as np
from quadnms.kernels.cpu.runtime.jit import kernel
from quadnms.kernels.cpu.search.rows import select
caller = kernel(lambda shapes, scores, counts, rows: select(shapes, scores, counts, 0.0, False, rows))
print(caller(np.ones((1, 4)), np.ones(1), np.ones(1, np.int64), np.zeros(1, np.uint32))[0])
"""
    assert run(home, caller + PROBE) == "1\n1 loaded"


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [
        ("_core/contracts.py", "= 1e150", "= 1e050"),
        ("kernels/cpu/geometry/quads.py", "<= LARGEST_COORDINATE", "<= 1e50"),
    ],
)
def test_an_upgrade_of_a_shared_file_replaces_the_kernels(home, file, old, new):
    path = home / "quadnms" / file
    path.write_text(path.read_text().replace(old, new))
    assert run(home) == "0 compiled"
    assert len(cached(home)) == 1


def test_kernels_import_only_what_the_key_covers():
    sources = (Path(quadnms.__file__).parent / "kernels/cpu").rglob("*.py")
    text = "\n".join(path.read_text(encoding="utf-8") for path in sources)
    imports = re.findall(r"^from quadnms\.(_.*)", text, re.MULTILINE)
    # Settings and locks are used in plain Python.
    allowed = r"_core(\.| import )(\w*contracts|settings|forks)\b"
    assert imports and all(re.match(allowed, line) for line in imports)


def test_an_upgrade_under_a_running_process_is_not_cached(home):
    shutil.rmtree(cached(home)[0].parent)
    upgrade = "import quadnms.kernels.cpu.runtime.jit as jit; open(jit.__file__, 'a').write('#')"
    assert run(home, upgrade + PROBE) == "1 compiled" and not cached(home)


@stock_only
@pytest.mark.parametrize("suffix", ["nbc", "nbi"])
def test_a_file_that_was_cut_short_costs_no_answer(home, suffix):
    [path] = home.glob(f"**/*.{suffix}")
    path.write_bytes(path.read_bytes()[:100])
    assert run(home) == "1 compiled"


@pytest.mark.skipif(sys.platform != "linux", reason="needs XDG_CACHE_HOME")
def test_nowhere_to_write_costs_no_answer(home):
    for folder in list(home.glob("**/__pycache__")):
        shutil.rmtree(folder)
        folder.touch()  # a file in its place stops even root
    (home / "user").touch()
    assert run(home) == "1 compiled" and not cached(home)


@pytest.mark.parametrize("version", ["0.69.0", "0.610.0", "1.61.0"])
def test_an_untested_numba_meets_none_of_the_private_api(home, version):
    code = f"""
import sys, numba
numba.__version__ = "{version}"
import quadnms.kernels.cpu.runtime.jit as jit
private = "cache", "compiler", "lowering"
print(jit.TUNED, *(f"{{jit.__package__}}.{{name}}" in sys.modules for name in private))
"""
    assert run(home, code, QUADNMS_STOCK_NUMBA="") == "False False False False"


@tuned_only
def test_a_damaged_file_is_replaced(home):
    [path] = cached(home)
    content = path.read_bytes()
    for damaged in (b"", content[:500] + bytes(500) + content[1000:]):  # the second still unpickles
        path.write_bytes(damaged)
        assert run(home) == "1 compiled"
    assert run(home) == "1 loaded"


@pytest.mark.skipif(os.name != "posix", reason="needs setrlimit")
def test_a_full_disk_costs_no_answer_and_leaves_no_file(home):
    full = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))"
    variables = {"NUMBA_CACHE_DIR": str(home / "full"), "PYTHONDONTWRITEBYTECODE": "1"}
    assert run(home, full + PROBE, **variables) == "1 compiled"
    assert not cached(home / "full")


@tuned_only
@pytest.mark.skipif(sys.platform != "linux", reason="needs XDG_CACHE_HOME")
def test_a_read_only_folder_is_read_and_the_users_is_written(home):
    # Permissions do not stop root, so the refusal is played.
    read_only = (
        "import tempfile\ndef refuse(dir): raise PermissionError(dir)\ntempfile.TemporaryFile = refuse"
    )
    assert run(home, read_only + PROBE) == "1 loaded"
    assert run(home, read_only + PROBE, NUMBA_BOUNDSCHECK="1") == "1 compiled"
    assert len(cached(home / "user")) == 1
    assert cached(home / "user")[0].stat().st_mode == (home / "quadnms/__init__.py").stat().st_mode


@tuned_only
@pytest.mark.skipif((sys.platform, platform.machine()) != ("linux", "x86_64"), reason="needs x86-64 Linux")
def test_a_cache_for_avx2_serves_other_processors_that_have_it(home):
    if "avx2" not in Path("/proc/cpuinfo").read_text():
        pytest.skip("needs AVX2")
    shutil.rmtree(cached(home)[0].parent)
    assert run(home, NUMBA_CPU_NAME="x86-64-v3", NUMBA_CPU_FEATURES="") == "1 compiled"
    assert run(home) == "1 loaded"
    assert run(home, NUMBA_ENABLE_AVX="0") == "1 compiled"


FORK = """
import multiprocessing, sys, threading, time
import quadnms

def call():
    assert len(quadnms.decode_rbox([[1.0]], [[[1.0]]] * 5)) == 1

def pause(*_):
    if not reached.is_set():
        reached.set()
        time.sleep(1)
        __import__('logging').getLogger('late')  # takes a lock that a fork takes too

reached = threading.Event()
{hook}
threading.Thread(target=call).start()
assert reached.wait(120)
child = multiprocessing.get_context("fork").Process(target=call)
child.start()
child.join(120)
print(child.exitcode)
child.kill()
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.parametrize("stage", ["importing", "typing", "compiling"])
def test_a_fork_during_another_threads_first_call(home, stage):
    hook = {
        "importing": "sys.addaudithook(lambda event, at: event == 'import' and at[0] == 'numba' and pause())",
        # What Numba imports in a first call, before it takes its own lock.
        "typing": "import quadnms.kernels.cpu.detectors.east\n"
        "sys.addaudithook(lambda event, at: event == 'import' and pause())",
        "compiling": "from numba.core import event\n"
        "event.register('numba:compile', type('', (event.RecordingListener,), {'on_start': pause})())",
    }
    assert run(home, FORK.format(hook=hook[stage])) == "0"


def test_the_users_own_numba_code_is_compiled_as_ever(home):
    code = """
import gc, numba
own = numba.njit(lambda n: max(np.empty(n, np.int32).size, 2) + np.arange(n)[-1])
print(own(5), gc.isenabled(), type(own.overloads[own.signatures[0]].library).__name__)
"""
    assert run(home, PROBE + code, NUMBA_CACHE_DIR=str(home / "new")) == "1 compiled\n9 True JITCodeLibrary"
    assert run(home, PROBE + code) == "1 loaded\n9 True JITCodeLibrary"
