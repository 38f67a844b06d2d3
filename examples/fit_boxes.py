"""Fit rotated boxes to a page's words by gradient descent. Each starts as a square that misses its word.

python examples/fit_boxes.py data/east/page_skewed.npz
"""

import argparse

import numpy as np
import torch

import quadnms

N_STEPS = 300


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("maps", help="an .npz with an EAST detector's score and geometry")
    parser.add_argument(
        "--kind", default="giou", choices=["iou", "giou", "diou"], help="iou cannot move them"
    )
    options = parser.parse_args()
    maps = np.load(options.maps)
    words = torch.from_numpy(quadnms.postprocess_east(maps["score"], maps["geometry"]).quads)

    # As in a detector's head: an offset from an anchor, the logarithm of a size, and an angle.
    anchors = words.mean(1) + torch.tensor([0, 80])
    head = torch.zeros(len(words), 5, requires_grad=True)
    optimizer = torch.optim.Adam([head], lr=0.1, betas=(0.8, 0.9))
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, N_STEPS)
    for step in range(N_STEPS + 1):
        boxes = torch.cat([anchors + 20 * head[:, :2], 20 * head[:, 2:4].exp(), head[:, 4:]], 1)
        quads = quadnms.convert_boxes(boxes, "mmcv", "quad")
        loss = quadnms.iou_loss(quads, words, kind=options.kind)
        if step % 50 == 0:
            iou = quadnms.quad_iou(quads.detach(), words, aligned=True).mean()
            print(f"step {step:3}  loss {loss.item():.3f}  IoU {iou.item():.3f}")
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        schedule.step()


if __name__ == "__main__":
    main()
