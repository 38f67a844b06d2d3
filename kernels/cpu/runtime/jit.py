"""How every CPU kernel is compiled. No fastmath: sign tests and NaN checks must mean what they say.

- `@kernel` is for a function that Python calls. It is compiled on first use, cached on disk, and runs
  without the GIL.
- `@step` is for a function that only compiled code calls, and that may allocate.
- `@inline` is for a helper of hot loops. It counts no references, so it can neither make nor return arrays.
"""

import os

import numba

__all__ = ["TUNED", "inline", "kernel", "step"]

#: The releases on which our use of Numba's private API has passed the tests.
_TESTED = tuple(f"0.{minor}." for minor in range(61, 69))
TUNED = numba.__version__.startswith(_TESTED) and os.environ.get("QUADNMS_STOCK_NUMBA", "") in ("", "0")

if TUNED:
    from quadnms.kernels.cpu.runtime.compiler import inline, kernel, step
else:
    from quadnms.kernels.cpu.runtime.stock import inline, kernel, step
