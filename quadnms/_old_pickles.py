"""Pickles name a class by its module. These are the modules that 0.1.0 wrote, and that have since moved."""

import sys

from quadnms._imaging import crops
from quadnms._layout import reading_order
from quadnms._metrics import compare, evaluate

sys.modules.update(
    {
        "quadnms._compare": compare,
        "quadnms._crops": crops,
        "quadnms._evaluate": evaluate,
        "quadnms._reading_order": reading_order,
    }
)
