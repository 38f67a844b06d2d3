"""Run the PTX that Triton compiles for a card on the CPU. README.md says what that finds, and what not.

with ptxrun.card():
    quadnms.postprocess_east(score.cuda(), geometry.cuda())
print(*ptxrun.reports, ptxrun.races)
"""

from tools.ptxrun.build import missing
from tools.ptxrun.driver import card, compiled, has_real_card, install, races, reports, settings
from tools.ptxrun.program import Fault, Report, Settings
from tools.ptxrun.ptx import Unsupported

__all__ = [
    "Fault",
    "Report",
    "Settings",
    "Unsupported",
    "card",
    "compiled",
    "has_real_card",
    "install",
    "missing",
    "races",
    "reports",
    "settings",
]
