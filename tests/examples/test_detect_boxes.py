import json

import cv2
import numpy as np
import pytest

import quadnms
from examples.detect_boxes import main
from tools.samples import DATA, stored


def run(capsys, *arguments):
    main([str(argument) for argument in arguments])
    printed = capsys.readouterr()
    return [json.loads(line) for line in printed.out.splitlines()], printed.err


def save_model(path, rows, **metadata):
    """A model with an export's inputs and metadata, whose output is always `rows`."""
    onnx = pytest.importorskip("onnx")
    pytest.importorskip("onnxruntime")
    make, kind = onnx.helper, onnx.TensorProto.FLOAT
    output = np.pad(np.float32(rows), ((0, 100), (0, 0)))[None]
    output = output if {"end2end", "head"} & metadata.keys() else output.swapaxes(1, 2)
    node = make.make_node("Constant", [], ["output0"], value=onnx.numpy_helper.from_array(output))
    images = make.make_tensor_value_info("images", kind, [1, 3, 320, 320])
    graph = make.make_graph([node], "yolo", [images], [make.make_tensor_value_info("output0", kind, None)])
    model = make.make_model(graph, opset_imports=[make.make_opsetid("", 17)], ir_version=8)
    make.set_model_props(model, metadata)
    onnx.save(model, path)
    return path


@pytest.mark.parametrize("task", ["detect", "obb"])
def test_the_stand_in_finds_the_words_of_a_page(task, tmp_path, capsys):
    page = cv2.resize(cv2.imread(str(DATA / "images" / "page_skewed.jpg"))[:768], None, fx=1.5, fy=1.5)
    cv2.imwrite(str(tmp_path / "page.jpg"), page)
    rows, notice = run(capsys, tmp_path / "page.jpg", "--task", task)
    assert "stands in" in notice
    truth = stored("page_skewed")["truth"]
    truth = 1.5 * truth[((truth > 0) & (truth < [1024, 768])).all((1, 2))]
    if task == "obb":
        overlaps = quadnms.quad_iou(truth, [row["quad"] for row in rows])
    else:
        overlaps = quadnms.box_iou(quadnms.convert_boxes(truth, "quad", "xyxy"), [row["box"] for row in rows])
    assert (overlaps.max(1) > 0.5).mean() > 0.9
    assert len(rows) < 1.3 * len(truth)


def test_an_exported_model(tmp_path, capsys):
    picture = tmp_path / "picture.png"
    cv2.imwrite(str(picture), np.zeros((480, 640, 3), np.uint8))
    rows = [[100, 100, 40, 20, 0.1, 0.9], [101, 100, 40, 20, 0.1, 0.8]]
    model = save_model(tmp_path / "model.onnx", rows, task="detect", names="{0: 'figure', 1: 'table'}")
    assert run(capsys, picture, "--model", model) == (
        [{"class": "table", "score": 0.9, "box": [160, 100, 240, 140]}],
        "",
    )

    save_model(model, [[100, 100, 40, 20, 0.5, np.pi / 2]], task="obb")
    assert run(capsys, picture, "--model", model)[0][0]["quad"] == [
        [220, 80],
        [220, 160],
        [180, 160],
        [180, 80],
    ]

    save_model(model, [[80, 90, 120, 110, 0.9, 1]], end2end="True", names="{0: 'figure', 1: 'table'}")
    assert run(capsys, picture, "--model", model)[0] == [
        {"class": "table", "score": 0.9, "box": [160, 100, 240, 140]}
    ]

    save_model(model, [[0.3125, 0.3125, 0.125, 0.0625, 0.9, 1]], head="RTDETRDecoder", imgsz="[320, 320]")
    assert run(capsys, picture, "--model", model)[0] == [
        {"class": 1, "score": 0.9, "box": [160, 100, 240, 140]}
    ]

    with pytest.raises(SystemExit, match="got 'classify'"):
        run(capsys, picture, "--model", save_model(model, rows, task="classify"))
    with pytest.raises(SystemExit, match="cannot load"):
        run(capsys, picture, "--model", picture)
    with pytest.raises(SystemExit, match="cannot read"):
        run(capsys, tmp_path / "missing.png")
