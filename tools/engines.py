"""Real OCR engines that download nothing, for the tests and the benchmark of `quadnms.integrations`.

The PP-OCR networks are those inside the `rapidocr` package. The other engines' weights are not in any package
of their makers, so their networks are random, and callers put stored maps in place of the detector's output.
"""

import importlib.util
import os
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from tools.samples import DATA, stored

# These are read when the engines are imported, which is why that happens inside the functions.
os.environ.update(PADDLE_PDX_DISABLE_MODEL_SOURCE_CHECK="True", HF_HUB_OFFLINE="1")

PADDLE_NAMES = {"det": "PP-OCRv6_small_det", "rec": "PP-OCRv6_small_rec"}


def ppocr_model(role: str) -> Path:
    package = importlib.util.find_spec("rapidocr")
    return next(Path(package.origin).parent.glob(f"models/*{role}*.onnx"))


def page(name: str) -> np.ndarray:
    return cv2.imread(str(DATA / "images" / f"{name}.jpg"))


def word_logits(name: str) -> np.ndarray:
    """A word detector's 1024 x 1024 logits for a rendered page: the stored EAST scores, enlarged."""
    prob = cv2.resize(stored(name)["score"].astype(np.float32), (1024, 1024)).clip(1e-3, 1 - 1e-3)
    return np.log(prob / (1 - prob))


def craft_maps(name: str) -> np.ndarray:
    """The CRAFT network's stored output, (H, W, 2)."""
    with np.load(DATA / "craft" / f"{name}.npz") as archive:
        return np.stack([archive["region"], archive["affinity"]], 2).astype(np.float32)


def rapidocr(params: dict[str, Any] | None = None) -> Any:
    from rapidocr import RapidOCR

    paths = {f"{role}.model_path": str(ppocr_model(role.lower())) for role in ("Det", "Cls", "Rec")}
    return RapidOCR(params={"Global.log_level": "error", **paths, **(params or {})})


def paddle_model(folder: Path, role: str, **post_process: Any) -> str:
    """Lay a network out in a new folder, as PaddleX expects it."""
    import onnxruntime
    import yaml

    steps: list[dict[str, Any]] = [{"DecodeImage": {"channel_first": False, "img_mode": "BGR"}}]
    if role == "det":
        scaling = {"mean": [0.485, 0.456, 0.406], "std": [0.229, 0.224, 0.225], "order": "hwc"}
        steps += [
            {"DetResizeForTest": {"resize_long": 960}},
            {"NormalizeImage": scaling},
            {"ToCHWImage": None},
        ]
        post_process = {"name": "DBPostProcess", "unclip_ratio": 1.5, **post_process}
    else:
        steps.append({"RecResizeImg": {"image_shape": [3, 48, 320]}})
        metadata = onnxruntime.InferenceSession(ppocr_model(role)).get_modelmeta().custom_metadata_map
        post_process = {"name": "CTCLabelDecode", "character_dict": metadata["character"].splitlines()}
    config = {
        "Global": {"model_name": PADDLE_NAMES[role]},
        "PreProcess": {"transform_ops": steps},
        "PostProcess": post_process,
    }
    folder.mkdir(parents=True)
    (folder / "inference.onnx").symlink_to(ppocr_model(role))
    (folder / "inference.yml").write_text(yaml.safe_dump(config))
    return str(folder)


def paddleocr(folder: Path, **options: Any) -> Any:
    from paddleocr import PaddleOCR

    return PaddleOCR(
        text_detection_model_name=PADDLE_NAMES["det"],
        text_detection_model_dir=paddle_model(folder / "det", "det"),
        text_recognition_model_name=PADDLE_NAMES["rec"],
        text_recognition_model_dir=paddle_model(folder / "rec", "rec"),
        use_doc_orientation_classify=False,
        use_doc_unwarping=False,
        use_textline_orientation=False,
        engine="onnxruntime",
        device="cpu",
        **options,
    )


def doctr(detector: str = "fast_base", recogniser: str = "crnn_vgg16_bn", **options: Any) -> Any:
    from doctr.models import ocr_predictor

    return ocr_predictor(
        detector,
        recogniser,
        pretrained=False,
        pretrained_backbone=False,
        disable_page_orientation=True,
        disable_crop_orientation=True,
        **options,
    )


def onnxtr(detector: Path, recogniser: Path, **options: Any) -> Any:
    """The default architectures, from two ONNX files."""
    from onnxtr.models import crnn_vgg16_bn, fast_base, ocr_predictor

    return ocr_predictor(
        fast_base(str(detector)),
        crnn_vgg16_bn(str(recogniser)),
        disable_page_orientation=True,
        disable_crop_orientation=True,
        **options,
    )


def easyocr(folder: Path, language: str = "en") -> Any:
    """A reader that lacks only its two networks: set `detector` and `recognizer`."""
    from easyocr import Reader, detection, utils

    reader = Reader(
        [language],
        gpu=False,
        detector=False,
        recognizer=False,
        download_enabled=False,
        verbose=False,
        model_storage_directory=str(folder),
        user_network_directory=str(folder),
    )
    reader.get_textbox, reader.converter = detection.get_textbox, utils.CTCLabelConverter(reader.character)
    return reader
