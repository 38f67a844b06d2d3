"""A small call of each operation that `torch.compile` takes, and a whole pipeline around a tiny network."""

import dataclasses
from operator import attrgetter

import numpy as np
import torch

import quadnms
from quadnms import Transform, fixed
from tests.detectors.test_east import patch
from tests.suppression.test_merge import words


def tensors(*arrays, device="cpu"):
    return [torch.from_numpy(np.ascontiguousarray(array)).to(device) for array in arrays]


def pixels(*shape, seed=0):
    return np.random.default_rng(seed).integers(256, size=shape, dtype=np.uint8)


def cases(n_rows=12, device="cpu"):
    """Each operation's name, with its arguments and options. Sizes grow with `n_rows`."""
    quads, scores = words(n_rows)
    rows = np.arange(n_rows)
    boxes, groups, edges = np.hstack([quads.min(1), quads.max(1)]), rows % 2, np.c_[rows[2:], rows[:-2]]
    maps = [np.stack([part[..., :6, : n_rows + 1]] * 2) for part in patch()]
    quads, scores, boxes, groups, edges, score, geometry, image = tensors(
        quads, scores, boxes, groups, edges, *maps, pixels(n_rows + 30, 2 * n_rows + 50, 3), device=device
    )
    transform = Transform.for_letterbox([(n_rows + 50, 200), (300, n_rows + 100)], 64)
    output = torch.cat([boxes.T, scores[None], 1 - scores[None], scores[None]]).repeat(2, 1, 1)
    sides, grid = output[:, :4] / 8, (boxes[:, :2], scores)
    yolo = {"transform": transform, "layout": "channels_first"}
    return {
        "quad_iou": ((quads, quads[:5].double()), {"metric": "ios"}),
        "box_iou": ((boxes, boxes), {"aligned": True}),
        "quad_adjacency": ((quads,), {"groups": groups, "iou_threshold": 0.3}),
        "merge_quads": ((quads, scores), {"groups": groups, "counts": groups + 1, "score": "sum"}),
        "merge_from_adjacency": ((quads.reshape(-1, 8), scores, edges), {}),
        "quad_nms": ((quads.half(), scores), {"max_output": 3}),
        "box_nms": ((boxes, scores), {"score_threshold": 0.2, "fmt": "xywh"}),
        "decode_rbox": ((score[0], geometry[0]), {"score_threshold": None}),
        "postprocess_east": ((score, geometry), {"transform": transform}),
        "letterbox": (
            ([image, image[:20, :, 0]], (32, 48)),
            {"stride": 8, "mean": (0.1, 0.2, 0.3), "std": 2},
        ),
        "Transform.quads_to_source": ((transform, quads, groups), {"clip": True}),
        "Transform.quads_to_input": ((transform[0], quads), {}),
        "Transform.boxes_to_source": ((transform, boxes.double()), {"image_ids": groups}),
        "Transform.boxes_to_input": ((transform, boxes, groups), {}),
        "crop_quads": ((image, quads), {"height": 8, "dtype": torch.float16, "pad_value": 7}),
        "postprocess_yolo": ((output.bfloat16(),), {"task": "obb", **yolo}),
        "anchor_grid": (((n_rows + 20, 64),), {"like": boxes.double()}),
        "decode_ltrb": ((sides[0], *grid), {}),
        "decode_dfl": ((sides.repeat(1, 16, 1), *grid), {}),
        "decode_obb": ((sides, output[:, -1], *grid), {"angle_logits": True}),
        "convert_boxes": ((quads, "quad", "opencv"), {}),
        "fixed.merge_quads": ((quads, scores), {"capacity": 4, "method": "greedy"}),
        "fixed.quad_nms": ((quads, scores), {"capacity": 20, "groups": groups}),
        "fixed.box_nms": ((boxes, scores), {"capacity": 3}),
        "fixed.postprocess_east": ((score, geometry), {"capacity": 8, "transform": transform}),
        "fixed.postprocess_yolo": ((output,), {"capacity": 6, "max_output": 3, **yolo}),
    }


def call_on_triton(name, arguments, options):
    backend = {} if name == "convert_boxes" else {"backend": "triton"}  # it has no kernel
    return attrgetter(name)(quadnms)(*arguments, **options, **backend)


def assert_same(found, expected):
    """The same types, dtypes and bits."""
    assert type(found) is type(expected)
    if dataclasses.is_dataclass(expected):
        for field in dataclasses.fields(expected):
            assert_same(getattr(found, field.name), getattr(expected, field.name))
    elif isinstance(expected, (tuple, list)):
        for pair in zip(found, expected, strict=True):
            assert_same(*pair)
    else:
        torch.testing.assert_close(found, expected, rtol=0, atol=0, equal_nan=True)


class Pipeline(torch.nn.Module):
    """Letterbox, a network that sees text wherever a cell is bright, and regions in source pixels."""

    def __init__(self, backend="auto"):
        super().__init__()
        self.backend = backend
        self.head = torch.nn.Conv2d(3, 6, 4, stride=4).requires_grad_(False)
        self.head.weight.zero_()[0] = 1
        self.head.bias.copy_(torch.tensor([-36, 4, 12, 4, 12, 0]))

    def forward(self, image):
        batch, transform = quadnms.letterbox(image, 32, backend=self.backend)
        maps = self.head(batch)
        score, geometry = maps[:, :1].sigmoid(), maps[:, 1:]
        return fixed.postprocess_east(score, geometry, capacity=8, transform=transform, backend=self.backend)


def page(n_lines, height=64, width=64, device="cpu"):
    """A picture in which `Pipeline` finds `n_lines` regions, up to three."""
    image = torch.zeros(height, width, 3, dtype=torch.uint8)
    for line in range(n_lines):
        image[8 + 16 * line : 16 + 16 * line, 8:48] = 255
    return image.to(device)
