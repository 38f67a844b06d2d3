"""The checks of a Page."""

import numpy as np
import pytest

from quadnms import io
from tests.io.samples import QUADS


def test_a_page_checks_its_fields():
    with pytest.raises(ValueError, match=r"scores must be finite, got nan in row 1"):
        io.Page(QUADS[:2], scores=[1, np.nan])
    with pytest.raises(ValueError, match="texts must have 4 items"):
        io.Page(QUADS, texts=["a"])
    with pytest.raises(TypeError, match="texts must be a list"):
        io.Page(QUADS, texts="abcd")
    with pytest.raises(TypeError, match="pages must be Page, Merged or Detections, got ndarray"):
        io.dumps(np.zeros((1, 8)))
