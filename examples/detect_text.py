"""Find the words in a picture: image -> EAST network -> regions -> an overlay.

python examples/detect_text.py data/images/page_skewed.jpg overlay.png

OpenCV runs the network. Any build will do; without one, run `pip install ".[examples]"` in the clone.
"""

import argparse
import time
from pathlib import Path

import cv2
import numpy as np

import quadnms

MODEL = Path(__file__).parents[1] / "data" / "demo_east.onnx"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("image")
    parser.add_argument(
        "output", type=Path, help="the overlay to write, or an .npz to get the network's maps"
    )
    parser.add_argument("--size", type=int, default=1024, help="the longer side of the network's input")
    options = parser.parse_args()
    image = cv2.imread(options.image)
    if image is None:
        parser.error(f"cannot read a picture from {options.image}")

    batch, transform = quadnms.letterbox(image, options.size, stride=16, bgr=True)
    network = cv2.dnn.readNetFromONNX(str(MODEL))
    network.setInput(batch)
    score, geometry = network.forward(["score", "geometry"])
    if options.output.suffix == ".npz":
        np.savez(options.output, score=score, geometry=geometry)
        return

    for _ in range(2):  # the first call loads or compiles the kernels
        start = time.perf_counter()
        regions = quadnms.postprocess_east(score, geometry, iou_threshold=0.3, transform=transform)
        seconds = time.perf_counter() - start
    print(f"{len(regions)} regions in {seconds * 1e3:.2f} ms")
    if not cv2.imwrite(str(options.output), quadnms.draw(image, regions)):
        parser.error(f"cannot write {options.output}")


if __name__ == "__main__":
    main()
