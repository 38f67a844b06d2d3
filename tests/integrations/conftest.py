"""RapidOCR, for the tests that have no `engine` of their own."""

import copy

import pytest

from tools import engines


@pytest.fixture(scope="module")
def shared():
    return engines.rapidocr({"Global.use_cls": False, "EngineConfig.onnxruntime.intra_op_num_threads": 1})


@pytest.fixture
def engine(shared):
    """A stock engine of its own, on the shared networks."""
    sessions = [stage.session for stage in (shared._load_det_model(), shared._load_rec_model())]
    locks = [value for name, value in vars(shared).items() if name.endswith("_lock")]
    return copy.deepcopy(shared, {id(kept): kept for kept in sessions + locks})
