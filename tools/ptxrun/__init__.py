"""Run the PTX that Triton compiles for a card on the CPU. README.md says what that finds, and what not.

ptxrun.install()  # before any kernel is imported
quadnms.postprocess_east(score, geometry, backend="triton")  # on CPU tensors
print(*ptxrun.reports, ptxrun.races)
"""

from tools.ptxrun.build import missing
from tools.ptxrun.driver import compiled, install, races, reports, settings
from tools.ptxrun.program import Fault, Report, Settings
from tools.ptxrun.ptx import Unsupported

__all__ = [
    "Fault",
    "Report",
    "Settings",
    "Unsupported",
    "compiled",
    "install",
    "missing",
    "races",
    "reports",
    "settings",
]
