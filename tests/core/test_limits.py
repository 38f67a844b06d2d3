"""Results that are too large are refused before they are allocated."""

import subprocess
import sys
from pathlib import Path

import pytest

UNDER_A_CAP = """
import resource, numpy as np, quadnms
pile = np.float32([[0, 0, 40, 0, 40, 9, 0, 9]]).repeat(200_000, 0)
quadnms.quad_adjacency(pile[:9])
in_use = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (in_use + 2**29,) * 2)
for call in (
    lambda: quadnms.quad_iou(pile, pile),
    lambda: quadnms.box_iou(pile[:, :4], pile[:, :4]),
    lambda: quadnms.quad_adjacency(pile),
    lambda: quadnms.letterbox(np.zeros((8, 8, 3), np.uint8), 60_000),
    lambda: quadnms.fixed.quad_nms(pile, pile[:, 0], capacity=10**10),
):
    try:
        call()
    except ValueError as error:
        print(error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_refusals_under_a_memory_cap():
    output = subprocess.check_output(
        [sys.executable, "-c", UNDER_A_CAP], cwd=Path(__file__).parents[2], text=True
    )
    assert output.count("quadnms.set_output_limit()") == 5
