"""Users can still run the kernels in Triton's interpreter, which the other tests do not use."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = """
import quadnms
score, geometry = [[0.9, 0.9]], [[[1, 10, 2, 0, 0], [1, 6, 2, 4, 0]]]
print(quadnms.postprocess_east(score, geometry, backend="triton").boxes.tolist())
print(quadnms.box_nms([[0, 0, 8, 2], [1, 0, 9, 2], [20, 0, 28, 2]], [0.5, 0.75, 0.25], backend="triton"))
"""


@pytest.mark.triton
def test_maps_and_boxes_on_the_cpu():
    if pytest.importorskip("triton").__version__.startswith("3.9."):
        pytest.skip("Triton 3.9's interpreter refuses a mask that is combined with a scalar comparison")
    environment, root = os.environ | {"TRITON_INTERPRET": "1"}, Path(__file__).parents[2]
    output = subprocess.check_output([sys.executable, "-c", SCRIPT], env=environment, cwd=root, text=True)
    assert output.splitlines() == ["[[0.0, -1.0, 10.0, 2.0]]", "[1 2]"]
