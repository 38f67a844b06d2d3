"""`make gpu` keeps what it found, whatever goes wrong."""

import subprocess
import sys

import pytest

from tools import gpu_run
from tools.gpu_run import PYTHON, Step

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Triton runs on Linux")


@pytest.fixture
def report(monkeypatch, tmp_path):
    """Runs the given steps as if on a card, and returns the exit status and the report."""

    def run(steps, *arguments):
        monkeypatch.setattr(gpu_run, "GPU", ())
        monkeypatch.setattr(gpu_run, "describe_card", lambda rehearsal: "Card: some.")
        monkeypatch.setattr(gpu_run, "all_steps", lambda rehearsal: steps)
        status = gpu_run.main(["-o", str(tmp_path / "out"), *arguments])
        return status, (tmp_path / "out" / "gpu-report.md").read_text()

    return run


def test_missing_packages_are_named_first_and_the_rest_runs(report):
    status, text = report([Step("first", ["false"], ("absent_one",)), Step("second", ["echo", "found"], ())])
    assert status == 1 and text.index("pip install absent_one") < text.index("found")
    assert "- first: NOT RUN, as it needs absent_one\n- second: ok\n" in text


def test_a_step_that_hangs_keeps_its_output(report):
    hangs = Step("hangs", ["sh", "-c", "echo found; exec sleep 600"], ())
    status, text = report([hangs, Step("late", ["true"], ())], "--minutes", "0.02")
    assert status == 1 and "found" in text
    assert "- hangs: TIMED OUT\n- late: NOT RUN, as no time was left\n" in text


def test_failures_are_named_though_pytest_is_killed(report, tmp_path):
    (tmp_path / "test_absent.py").write_text("import absent_one")
    (tmp_path / "test_some.py").write_text(
        "import os\ndef test_wrong(): assert 1 == 2\ndef test_dies(): os.kill(os.getpid(), 9)"
    )
    command = [*PYTHON, "pytest", "-q", "--continue-on-collection-errors", "-p", "tools.gpu_run", tmp_path]
    status, text = report([Step("tests", [*map(str, command)], ())])
    assert status == 1 and "test_some.py::test_wrong: assert 1 == 2" in text
    assert "test_absent.py: E   ModuleNotFoundError: No module named 'absent_one'" in text


@pytest.mark.triton
def test_the_main_job_needs_only_torch_triton_and_numpy():
    hidden = [*gpu_run.LIBRARY[len(gpu_run.GPU) :], "cv2", "torchvision"]
    script = f"""if True:
        import sys
        sys.modules.update(dict.fromkeys({hidden}))
        from benchmarks.gpu_east import measure
        sys.exit(not measure("receipt")[1])
    """
    subprocess.run([sys.executable, "-c", script], check=True, cwd=gpu_run.ROOT)
