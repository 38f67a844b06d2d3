import pytest

from quadnms._cli import check
from tests.backends import DEVICE


@pytest.fixture(autouse=True)
def _check_finds_ptxrun(monkeypatch):
    """Without a card, `quadnms check` in this process runs the kernels where the other tests do."""
    find_device = check._find_device

    def or_cpu(name):
        import torch

        return find_device(name) if torch.cuda.is_available() else ("cpu", "Device: ptxrun")

    if DEVICE == "cpu":
        monkeypatch.setattr(check, "_find_device", or_cpu)
