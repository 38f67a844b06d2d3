"""Print the boxes that a YOLO model finds in a picture, in the picture's own pixels, as lines of JSON.

    python examples/detect_boxes.py photo.jpg --model yolo11n.onnx
    python examples/detect_boxes.py data/images/page_skewed.jpg --task obb

The model is an Ultralytics export (`yolo export format=onnx`), such as YOLO11. It needs `onnxruntime`.
Without one, the checkout's small EAST word detector stands in, with its output rearranged into YOLO's format.
It is no YOLO model and finds only words, but every other step is the same. Nothing is downloaded.
"""

import argparse
import ast
import json
import sys
from pathlib import Path

import cv2
import numpy as np

import quadnms


class ExportedModel:
    """An ONNX file, with the kind, input size and class names that the export recorded in it."""

    def __init__(self, path: Path, task: str | None) -> None:
        import onnxruntime

        try:
            self.session = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
        except Exception as error:  # ONNX Runtime's errors share no narrower base
            raise ValueError(f"cannot load {path} as an ONNX model: {error}") from None
        facts, self.input = self.session.get_modelmeta().custom_metadata_map, self.session.get_inputs()[0]
        self.options = quadnms.yolo_options(facts) | ({"task": task} if task else {})
        self.names = ast.literal_eval(facts.get("names", "{}"))
        self.size = self.input.shape[2:]
        if not all(isinstance(side, int) for side in self.size):
            self.size = ast.literal_eval(facts.get("imgsz", "640"))

    def __call__(self, batch: np.ndarray) -> np.ndarray:
        dtype = np.float16 if self.input.type == "tensor(float16)" else np.float32
        return self.session.run(None, {self.input.name: batch.astype(dtype, copy=False)})[0]


class StandIn:
    """The EAST demo network, with each of its cells as one anchor of one class."""

    def __init__(self, task: str | None) -> None:
        self.network = cv2.dnn.readNet(str(Path(__file__).parents[1] / "data" / "demo_east.onnx"))
        self.options, self.names, self.size = (
            {"task": task or "detect", "iou_threshold": 0.2},
            {0: "word"},
            1024,
        )

    def __call__(self, batch: np.ndarray) -> np.ndarray:
        self.network.setInput(batch)
        cells = quadnms.decode_rbox(*self.network.forward(["score", "geometry"]), score_threshold=None)
        fmt = "ultralytics" if self.options["task"] == "obb" else "cxcywh"
        boxes = quadnms.convert_boxes(cells.quads, "quad", fmt).T
        return np.vstack([boxes[:4], cells.scores, boxes[4:]])[None]


def detect(model: ExportedModel | StandIn, image: np.ndarray, score_threshold: float) -> quadnms.Detections:
    batch, transform = quadnms.letterbox(image, model.size, bgr=True)
    options = model.options | {"score_threshold": score_threshold}
    return quadnms.postprocess_yolo(model(batch), transform=transform, **options)


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("image", type=Path)
    parser.add_argument("--model", type=Path, metavar="FILE")
    parser.add_argument("--task", choices=["detect", "obb"], help="default: what the model says, or detect")
    parser.add_argument("--score-threshold", type=float, default=0.25)
    options = parser.parse_args(arguments)
    image = cv2.imread(str(options.image)) if options.image.is_file() else None
    if image is None:
        sys.exit(f"cannot read {options.image} as a picture")
    if options.model is None:
        print("No --model given: the EAST demo word detector stands in for a YOLO model.", file=sys.stderr)
    try:
        model = ExportedModel(options.model, options.task) if options.model else StandIn(options.task)
        found = detect(model, image, options.score_threshold)
    except ValueError as error:
        sys.exit(str(error))
    key, shapes = ("quad", found.quads) if model.options.get("task") == "obb" else ("box", found.boxes)
    for label, score, shape in zip(found.class_ids.tolist(), found.scores.tolist(), shapes, strict=True):
        row = {"class": model.names.get(label, label), "score": round(score, 3)}
        print(json.dumps(row | {key: shape.astype(float).round(1).tolist()}))


if __name__ == "__main__":
    main()
