"""Training's matrix work as a share of this machine's matmul rate, on English-German news.

python -m tests.benchmarks.training_matmul --data DIR

The same steps run twice: once against the clock, and once with every dense product counted and timed.
"""

import argparse
import time
from collections import defaultdict
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
from scipy import sparse
from torch.utils._python_dispatch import TorchDispatchMode

from mbay_app.cli.console import warn
from mbay_core.errors import silent
from mbay_core.model.card import new_hyperparameters
from mbay_core.training.run import Schedule
from mbay_core.training.text import JointVocabulary, counted_words, open_parallel
from mbay_core.training.trainer import Trainer
from tests.benchmarks._matmul import matmul_rate
from tests.benchmarks._tables import print_table


class Products(TorchDispatchMode):
    def __init__(self) -> None:
        super().__init__()
        self.operations: dict[torch.dtype, int] = defaultdict(int)
        self.seconds = 0.0

    def __torch_dispatch__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        started = time.perf_counter()
        result = func(*args, **kwargs or {})
        if func in (torch.ops.aten.mm.default, torch.ops.aten.addmm.default):
            self.seconds += time.perf_counter() - started
            self.operations[result.dtype] += 2 * result.numel() * len(args[-1])
        return result


def seconds_for(joint: JointVocabulary, batches: list[sparse.csr_matrix], schedule: Schedule) -> float:
    random = np.random.default_rng(0)
    rows = torch.from_numpy(0.03 * random.standard_normal((len(joint.bias), joint.settings.dim), np.float32))
    trainer = Trainer(joint, rows, None, list(joint.spans), schedule.penalty, schedule.learning_rate)
    started = time.perf_counter()
    for batch in batches:
        trainer.step(batch, 1 / len(batches), 1.0, random)
    return time.perf_counter() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--dims", type=int, nargs="+", default=[128, 256])
    arguments = parser.parse_args()
    schedule, random, rate = Schedule(epochs=1), np.random.default_rng(0), cache(matmul_rate)
    shares = ("Share of the rate, in the products (%)", "Over whole steps (%)")
    rows: list[tuple[object, ...]] = [("K", "Mostly in", "Matmul GFLOP/s", "Training GFLOP/s", *shares)]
    with open_parallel(arguments.data / "parallel" / "wmt.en-de.tsv.gz", None, silent, warn) as store:
        lexicons = {code: counted_words(store, code, 30_000) for code in ("en", "de")}
        for dim in arguments.dims:
            joint = JointVocabulary(store, lexicons, new_hyperparameters(dim, 30_000))
            counts = joint.evidence(next(store.pools(random)).joined(schedule.passage, random))
            order = random.permutation(counts.shape[0])
            batches = [counts[part] for part in np.array_split(order, len(order) // schedule.batch_size)]
            seconds_for(joint, batches[:2], schedule)  # kernels are compiled at their first use
            seconds = seconds_for(joint, batches, schedule)
            with Products() as products:
                seconds_for(joint, batches, schedule)
            work = products.operations
            at_best, dtype = (
                sum(count / rate(kind) for kind, count in work.items()),
                max(work, key=work.__getitem__),
            )
            rates = (f"{each / 1e9:.0f}" for each in (rate(dtype), sum(work.values()) / seconds))
            name = str(dtype).removeprefix("torch.")
            rows.append((dim, name, *rates, at_best / products.seconds, at_best / seconds))
    print_table(f"Training steps on {torch.get_num_threads()} threads", rows)


if __name__ == "__main__":
    main()
