"""Speed and memory against the peers. Run a module from the checkout, as `python -m benchmarks.NAME`."""

import os

# Every library gets one thread. Most read these once, when they are imported.
for _name in ("OMP", "OPENBLAS", "MKL", "NUMBA", "RAYON", "QUADNMS"):
    os.environ[f"{_name}_NUM_THREADS"] = "1"
os.environ["OPENCV_FOR_THREADS_NUM"] = "1"
