"""The training loop."""

import time

import numpy as np
import torch


def _batch(lessons):
    """Make one graph of several pages."""
    starts = np.cumsum([0] + [len(lesson["features"]) for lesson in lessons], dtype=np.int32)
    shifted = {
        "links": lambda links, start: np.where(links < 0, links, links + start),
        "orders": np.add,
        "steps": lambda steps, start: steps + np.array([start, start, start, 0]),
    }
    batch = {}
    for key in lessons[0]:
        parts = [
            shifted.get(key, lambda part, _: part)(each[key], start)
            for each, start in zip(lessons, starts, strict=False)
        ]
        if key in ("links", "orders"):
            batch[key] = np.concatenate(parts, 1)
        else:
            # Each new shape costs a compilation of the products. The padding has no weight and no label.
            count, filler = sum(map(len, parts)), -1 if key in ("labels", "step_labels", "choices") else 0
            padding = np.full((256 - count % 256, *parts[0].shape[1:]), filler, parts[0].dtype)
            if key == "steps":
                padding[:, 2] = starts[-1]
            joined = torch.from_numpy(np.concatenate([*parts, padding]))
            batch[key] = joined.float() if joined.is_floating_point() else joined
    return batch


def _orthogonal(matrix):
    """Newton-Schulz steps towards the nearest orthogonal matrix, as the Muon optimiser takes them."""
    matrix = matrix / (matrix.norm() + 1e-7)
    for _ in range(5):
        square = matrix @ matrix.T
        matrix = 3.4445 * matrix + (-4.775 * square + 2.0315 * square @ square) @ matrix
    return matrix


def fit(model, draw, n_steps, rate, n_boxes=1500):
    """Train on batches of the lessons that `draw` returns. Muon needs far fewer steps here than Adam."""
    hidden = [value for name, value in model.named_parameters() if value.ndim == 2 and min(value.shape) >= 16]
    others = torch.optim.Adam(
        [value for value in model.parameters() if all(value is not each for each in hidden)], fused=True
    )
    momenta, totals, start = [torch.zeros_like(value) for value in hidden], 0, time.process_time()
    for step in range(n_steps):
        lessons = [draw()]
        while sum(len(lesson["features"]) for lesson in lessons) < n_boxes:
            lessons.append(draw())
        batch = _batch(lessons)
        with torch.autocast("cpu", enabled=torch.backends.cpu.get_cpu_capability() == "AVX512"):
            losses = model.losses(batch) / batch["weights"].sum()
        model.zero_grad()
        losses.sum().backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 0.5, foreach=True)
        pace = rate * min((step + 1) / 50, 1, 1.4 * (1 - step / n_steps))
        others.param_groups[0]["lr"] = 0.3 * pace
        others.step()
        with torch.no_grad():
            for value, momentum in zip(hidden, momenta, strict=True):
                update = value.grad.lerp(momentum.lerp_(value.grad, 0.07), 0.93)
                update = _orthogonal(update) if len(value) <= value.shape[1] else _orthogonal(update.T).T
                value.mul_(1 - 0.03 * pace).sub_(update, alpha=pace)
        totals = totals + losses.detach().numpy()
        if (step + 1) % 500 == 0:
            print(step + 1, (totals / 500).round(4), f"{time.process_time() - start:.0f} s", flush=True)
            totals = 0
