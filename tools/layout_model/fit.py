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


def fit(model, draw, n_steps, rate, n_boxes=2000):
    """Train on batches of the lessons that `draw` returns."""
    hidden = [value for value in model.parameters() if value.ndim == 2 and min(value.shape) >= 16]
    others = [value for value in model.parameters() if all(value is not each for each in hidden)]
    optimisers = [  # Muon needs far fewer steps here than Adam
        torch.optim.Muon(hidden, rate, weight_decay=0.03, momentum=0.93),
        torch.optim.Adam(others, 0.3 * rate, fused=True),
    ]

    def pace(step):
        return min((step + 1) / 50, 1, (1 - step / n_steps) / 0.7)

    schedules = [torch.optim.lr_scheduler.LambdaLR(each, pace) for each in optimisers]
    totals, start = 0, time.process_time()
    for step in range(1, n_steps + 1):
        lessons = [draw()]
        while sum(len(lesson["features"]) for lesson in lessons) < n_boxes:
            lessons.append(draw())
        batch = _batch(lessons)
        with torch.autocast("cpu", enabled=torch.backends.cpu.get_cpu_capability() == "AVX512"):
            losses = model.losses(batch) / batch["weights"].sum()
        model.zero_grad()
        losses.sum().backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 0.5, foreach=True)
        for each in (*optimisers, *schedules):
            each.step()
        totals = totals + losses.detach().numpy()
        if step % 1000 == 0:
            print(step, (totals / 1000).round(4), f"{time.process_time() - start:.0f} s", flush=True)
            totals = 0
