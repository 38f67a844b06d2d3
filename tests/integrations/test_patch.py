"""What `patch` and `unpatch` do to every engine, shown on RapidOCR."""

import copy
import pickle
import subprocess
import sys

import numpy as np
import pytest

from quadnms.integrations import patch, unpatch
from tests.integrations import pages
from tests.integrations.pages import detect

pytestmark = pages.needs("rapidocr")


def classes(engine):
    return type(engine), type(engine.text_det), type(engine.text_det.postprocess_op)


def test_patches_one_engine_and_once(engine, shared):
    stock = classes(engine)
    once = classes(patch(engine))
    assert classes(patch(engine)) == once and classes(shared) == stock
    assert all(
        ours is not theirs and issubclass(ours, theirs) for ours, theirs in zip(once, stock, strict=True)
    )
    assert classes(unpatch(engine)) == stock == classes(unpatch(engine))


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda value: pickle.loads(pickle.dumps(value))])
def test_a_copy_is_patched_and_independent(engine, clone):
    detector, stock = engine.text_det, classes(engine)[1:]
    detect(patch(engine), np.zeros((1, 1, 32, 32), np.float32), (32, 32))  # a call leaves state behind
    detector.session = None  # ONNX Runtime's sessions cannot be copied
    other = clone(patch(detector, angle=90))
    assert (type(other), type(other.postprocess_op)) == classes(engine)[1:] != stock
    assert (type(unpatch(other)), type(other.postprocess_op)) == stock != classes(engine)[1:]


def test_a_pickle_opens_in_another_process(engine):
    data = pickle.dumps(patch(engine).text_det.postprocess_op)
    program = (
        "import pickle, sys; post = pickle.load(sys.stdin.buffer); print(type(post).__module__, post.thresh)"
    )
    output = subprocess.run([sys.executable, "-c", program], input=data, capture_output=True, check=True)
    assert output.stdout.split() == [b"quadnms.integrations._rapidocr", b"0.3"]


def test_a_pickle_with_only_columns_opens(engine):
    """As 0.2.0 wrote it."""
    post = patch(engine, columns=False).text_det.postprocess_op
    make, arguments, *_ = post.__reduce_ex__(2)
    assert make.__name__ == "_new_patched" and type(make(*arguments[:3], False)) is type(post)


def test_a_subclass_keeps_its_methods(engine):
    class Reversed(type(engine)):
        def crop_text_regions(self, img, det_boxes):
            return super().crop_text_regions(img, det_boxes)[::-1]

    engine.__class__ = Reversed
    assert list(patch(engine)(pages.two_columns(12)).txts) == (pages.LEFT + pages.RIGHT)[::-1]
    assert type(unpatch(engine)) is Reversed


def _rename_a_setting(engine, monkeypatch):
    del engine.text_det.postprocess_op.box_thresh


def _change_a_signature(engine, monkeypatch):
    monkeypatch.setattr(type(engine), "crop_text_regions", lambda self, img, det_res: [])


def _drop_a_method(engine, monkeypatch):
    monkeypatch.delattr(type(engine), "crop_text_regions")


def _drop_a_part(engine, monkeypatch):
    del engine.text_det.postprocess_op


def _replace_a_method(engine, monkeypatch):
    engine.text_det.sorted_boxes = lambda boxes: boxes


def _subclass_the_post_processor(engine, monkeypatch):
    post = engine.text_det.postprocess_op
    post.__class__ = type("Mine", (type(post),), {})


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (_rename_a_setting, "postprocess_op has no attribute box_thresh"),
        (_change_a_signature, r"takes \(img, det_res\), not \(img, det_boxes\)"),
        (_drop_a_method, "no method crop_text_regions"),
        (_drop_a_part, "it has no postprocess_op"),
        (_replace_a_method, "sorted_boxes of its text_det has already been replaced"),
        (_subclass_the_post_processor, "postprocess_op is a custom Mine"),
    ],
)
def test_an_engine_that_differs_is_left_untouched(engine, monkeypatch, change, cause):
    parts = engine, engine.text_det, engine.text_det.postprocess_op
    change(engine, monkeypatch)
    before = [(type(part), list(vars(part))) for part in parts]
    with pytest.raises(TypeError, match=rf"RapidOCR: .*{cause}.*unchanged.*RapidOCR 3\.10"):
        patch(engine)
    assert [(type(part), list(vars(part))) for part in parts] == before
    assert unpatch(engine) is engine


def test_refuses_what_is_no_engine(engine):
    with pytest.raises(TypeError, match=r"RapidOCR, EasyOCR.* got str"):
        patch("rapidocr")
    with pytest.raises(TypeError, match="got the class RapidOCR itself"):
        unpatch(type(engine))
    with pytest.raises(TypeError, match="columns"):
        patch(engine, columns="yes")
    with pytest.raises(ValueError, match="angle must be a finite"):
        patch(engine, angle=np.inf)


def test_imports_no_engine():
    program = (
        "import sys, quadnms.integrations\n"
        "assert not {'rapidocr', 'doctr', 'torch', 'cv2', 'onnxruntime'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
