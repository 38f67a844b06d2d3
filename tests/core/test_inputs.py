"""The rules that every operation shares: kinds of array, back ends, and bad input."""

import os
import subprocess
import sys

import numpy as np
import pytest

import quadnms
from quadnms import reference
from tests.backends import DEVICE, to_host
from tools.samples import rectangles

QUADS = rectangles([20, 22, 90, 60], [10, 10, 10, 40], 40, 10)
SCORES = np.array([0.5, 0.75, 1, 0.25])
LABELS = [0, 0, 1, 2]


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64", ">f4", "uint8", "int32", "int64"])
def test_any_dtype_strides_or_flags(dtype):
    quads = np.asfortranarray(QUADS.astype(dtype).reshape(-1, 8)[::-1])[::-1]
    quads.flags.writeable = False
    merged = quadnms.merge_quads(quads, SCORES)
    assert merged.labels.tolist() == LABELS
    assert merged.quads.dtype == merged.scores.dtype == ("float64" if dtype == "float64" else "float32")


def test_lists_and_empty_lists():
    assert quadnms.merge_quads(QUADS.tolist(), SCORES.tolist(), groups=[0] * 4).labels.tolist() == LABELS
    assert quadnms.merge_quads([], [], groups=[]).quads.shape == (0, 4, 2)
    assert quadnms.merge_from_adjacency(QUADS, SCORES, []).labels.tolist() == [0, 1, 2, 3]
    assert quadnms.box_nms([], []).shape == (0,)


@pytest.mark.parametrize("dtype", ["bfloat16", "float32", "int16"])
@pytest.mark.usefixtures("card")
def test_tensors_come_back_as_tensors_and_unchanged(ops, dtype):
    torch = pytest.importorskip("torch")
    device = DEVICE
    quads = torch.tensor(QUADS, device=device).to(getattr(torch, dtype)).mT.contiguous().mT
    scores = torch.tensor(SCORES, dtype=torch.float32, device=device, requires_grad=True)
    before = quads.clone()
    merged = quadnms.merge_quads(quads, scores, groups=[7] * 4, backend=ops.backend)
    assert (merged.quads.device.type, merged.quads.dtype, merged.scores.requires_grad) == (
        device,
        torch.float32,
        False,
    )
    np.testing.assert_allclose(to_host(merged.quads), reference.merge_quads(QUADS, SCORES).quads, rtol=1e-6)
    assert torch.equal(quads, before)
    assert scores.tolist() == SCORES.tolist()


@pytest.mark.parametrize(
    ("changes", "error", "message"),
    [
        ({"quads": QUADS[:, :3]}, ValueError, r"quads.*\(N, 4, 2\).*\(4, 3, 2\)"),
        ({"quads": [[1, 2], [3]]}, ValueError, "quads must be a regular array"),
        ({"quads": QUADS.astype(complex)}, TypeError, "quads must hold real numbers"),
        ({"scores": quadnms.Detections(QUADS, SCORES, None, None)}, TypeError, "scores .* Detections"),
        ({"quads": None}, TypeError, "quads.*NoneType"),
        ({"scores": SCORES[:3]}, ValueError, r"scores.*\(4,\).*\(3,\)"),
        ({"groups": SCORES}, TypeError, "groups must hold integers"),
        ({"groups": np.full(4, 2**63, np.uint64)}, ValueError, "groups must fit in int64"),
        ({"iou_threshold": 50}, ValueError, r"iou_threshold.*\[0, 1\].*50"),
        ({"iou_threshold": np.nan}, ValueError, "iou_threshold"),
        ({"score_threshold": "high"}, TypeError, "score_threshold must be a number"),
        ({"metric": "giou"}, ValueError, "metric must be one of 'iou', 'ios', got 'giou'"),
        ({"method": "soft"}, ValueError, "method"),
        ({"score": "median"}, ValueError, "score"),
        ({"max_output": -1}, ValueError, "max_output"),
        ({"on_invalid": "ignore"}, ValueError, "on_invalid"),
        ({"backend": "cuda"}, ValueError, "backend"),
    ],
)
def test_bad_arguments_are_named(changes, error, message):
    with pytest.raises(error, match=message):
        quadnms.merge_quads(**{"quads": QUADS, "scores": SCORES, **changes})


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("quads", np.inf, "finite"),
        ("scores", np.nan, "NaN"),
        ("scores", -2, "logits"),
        ("counts", 0, "at least 1"),
    ],
)
def test_an_invalid_row_is_named_or_dropped(ops, name, value, message):
    arguments = {"quads": QUADS.copy(), "scores": SCORES.copy(), "counts": np.ones(4, int)}
    arguments[name][1:3] = value
    with pytest.raises(ValueError, match=rf"{name}\[1\].*{message}"):
        ops.merge_quads(**arguments)
    assert ops.merge_quads(**arguments, on_invalid="drop").labels.tolist() == [0, -1, -1, 1]
    edges = np.array([[0, 1], [1, 3]])
    assert ops.merge_from_adjacency(**arguments, edges=edges, on_invalid="drop").labels.tolist() == [
        0,
        -1,
        -1,
        1,
    ]


def test_invalid_rows_in_nms_and_adjacency(ops):
    quads = QUADS.copy()
    quads[3, 0, 0] = np.nan
    assert ops.quad_nms(quads, SCORES, score_threshold=0.5).tolist() == [2, 1]  # row 3 takes no part
    assert ops.quad_nms(quads, SCORES, on_invalid="drop").tolist() == [2, 1]
    assert ops.quad_adjacency(quads, on_invalid="drop").tolist() == [[0, 1]]
    for call in (lambda: ops.quad_nms(quads, SCORES), lambda: ops.quad_adjacency(quads)):
        with pytest.raises(ValueError, match=r"quads\[3\]"):
            call()


def test_edges_outside_the_rows(ops):
    with pytest.raises(ValueError, match=r"edges\[1\] is \[2, 4\]"):
        ops.merge_from_adjacency(QUADS, SCORES, np.array([[0, 1], [2, 4]]))


def test_mixed_devices():
    torch = pytest.importorskip("torch")
    with pytest.raises(ValueError, match="quads on meta, scores on cpu"):
        quadnms.merge_quads(torch.empty(4, 8, device="meta"), SCORES)


def test_sparse_tensors_are_refused_and_scalar_ones_are_options():
    torch = pytest.importorskip("torch")
    with pytest.raises(TypeError, match="scores must be a dense tensor"):
        quadnms.quad_nms(QUADS, torch.tensor(SCORES).to_sparse())
    assert quadnms.quad_nms(QUADS, SCORES, max_output=torch.tensor(1)).tolist() == [2]


def run_python(code, **environment):
    return subprocess.run(
        [sys.executable, "-c", code], env=os.environ | environment, capture_output=True, text=True
    )


def test_triton_on_the_cpu_never_falls_back():
    pytest.importorskip("triton")
    result = run_python("import quadnms; quadnms.quad_nms([], [], backend='triton')", TRITON_INTERPRET="0")
    assert "ValueError" in result.stderr
    assert "TRITON_INTERPRET=1" in result.stderr


def test_the_reference_needs_no_import_of_its_own():
    assert run_python("import quadnms; print(quadnms.reference.quad_nms([], []))").stdout.strip() == "[]"


def test_import_loads_nothing_heavy():
    heavy = "{'torch', 'triton', 'numba', 'cv2', 'shapely'}"
    assert run_python(f"import sys, quadnms; print({heavy} & set(sys.modules))").stdout.strip() == "set()"
