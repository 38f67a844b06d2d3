"""The table's sample calls with tensors for arrays, and a whole pipeline around a tiny network."""

import numpy as np
import torch
from torch.utils._pytree import tree_map_only

import quadnms
from quadnms import fixed
from quadnms._samples.sample import Size
from quadnms._samples.table import SAMPLES, has_backends, operation_named
from quadnms._torch.declarations import DECLARED

NEVER_WAIT = [name for name, declaration in DECLARED.items() if not declaration.waits]


def tensors(*arrays, device="cpu"):
    return [torch.from_numpy(np.ascontiguousarray(array)).to(device) for array in arrays]


def pixels(*shape, seed=0):
    return np.random.default_rng(seed).integers(256, size=shape, dtype=np.uint8)


def all_cases(name, n_rows=12, device="cpu"):
    """The arguments and options of each of an operation's samples."""
    calls = [(sample.arguments, sample.options) for sample in SAMPLES[name](Size(n_rows))]
    return tree_map_only(np.ndarray, lambda array: torch.tensor(array, device=device), calls)


def case(name, n_rows=12, device="cpu"):
    """Those of its usual call."""
    return all_cases(name, n_rows, device)[0]


def on_triton(name):
    return {"backend": "triton"} if has_backends(operation_named(name)) else {}


def call_on_triton(name, arguments, options):
    return operation_named(name)(*arguments, **options, **on_triton(name))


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
