"""Both inference modes beside the paper's recipe, from the same counts.

python -m tests.benchmarks.inference --data DIR [--model FOLDER]
"""

import argparse
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch

from mbay_core.model.bound import DenseCounts, sampled_bound
from mbay_core.model.mbay import MBay
from mbay_core.model.thinning import thinned_bias
from tests.benchmarks._data import labelled
from tests.benchmarks._matmul import matmul_rate
from tests.benchmarks._plain_inference import infer_plain
from tests.benchmarks._tables import print_table

_COMPARED = 64  # the plain recipe takes only so many articles, and all bounds are of those
_SAMPLES = 64


def mean_bound(side: DenseCounts, mean: Any, variance: Any, precision: float) -> float:
    """Equation (3) with the same samples for every method, in nats above the model without topics."""
    bias, rows, counts = side
    noise = torch.randn(_SAMPLES // 2, _COMPARED, rows.shape[1], generator=torch.Generator().manual_seed(1))
    mean, variance = (torch.as_tensor(values[:_COMPARED]) for values in (mean, variance))
    parts = torch.cat([noise, -noise]).split(8)
    bound = torch.stack([sampled_bound([side], mean, variance, precision, part) for part in parts]).mean(
        dim=0
    )
    return float((bound - counts @ bias).mean())


def product_operations(method: Callable[[], Any]) -> float:
    """The floating-point operations in a method's matrix products, padded rows included."""
    with torch.profiler.profile(record_shapes=True, with_flops=True) as profile:
        method()
    operations = 0.0
    for event in profile.events():
        if event.name == "aten::mkldnn_linear":  # the profiler does not count these
            (rows, inner), (columns, _) = event.input_shapes[:2]
            operations += 2 * rows * inner * columns
        elif event.name in ("aten::mm", "aten::addmm", "aten::bmm"):
            operations += event.flops
    return operations


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--model", type=Path)
    arguments = parser.parse_args()
    model = MBay.open(arguments.model, "cpu")
    news = labelled(arguments.data, "news4")
    counts = model.lexicon.evidence(news["text"][news["language"] == "en"].tolist(), "en").matrix
    english, inference = model.lexicon["en"], model.inference_in("en")
    arrays = (thinned_bias(english.bias, model.settings), english.rows, counts[:_COMPARED].toarray())
    bias, rows, dense = (torch.from_numpy(np.asarray(array)) for array in arrays)
    side = (bias, rows, dense)
    inference.posteriors(counts[:1], "converged")  # builds what a language needs once
    methods: dict[str, Callable[[], tuple[Any, Any]]] = {
        "Plain recipe, 50 steps": lambda: infer_plain(side, model.prior_precision),
        "converged": lambda: inference.posteriors(counts, "converged"),
        "fast": lambda: inference.posteriors(counts, "fast"),
    }
    peak = matmul_rate()
    header = ("Method", "Articles a second", "Times the plain recipe", "Bound, nats", "Share of matmul rate")
    table: list[tuple[str, ...]] = [header]
    rates = []
    for name, method in methods.items():
        operations = product_operations(method)
        started = time.perf_counter()
        mean, variance = method()
        seconds = time.perf_counter() - started
        rates.append(len(mean) / seconds)
        bound = mean_bound(side, mean, variance, model.prior_precision)
        share = f"{operations / seconds / peak:.0%}"
        table.append((name, f"{rates[-1]:,.1f}", f"{rates[-1] / rates[0]:,.0f}", f"{bound:.2f}", share))
    machine = f"{torch.get_num_threads()} threads, matmul at {peak / 1e9:,.0f} GFLOP/s"
    print_table(f"English articles of news4, V = {len(bias):,}, {machine}", table)


if __name__ == "__main__":
    main()
