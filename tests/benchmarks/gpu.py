"""The starter on a GPU beside the same machine's CPU, on real articles. `mbay check-device` has training.

python -m tests.benchmarks.gpu --data DIR
"""

import argparse
import time
from pathlib import Path

import numpy as np
import torch

from mbay_core import Model, Topics
from mbay_core.model import MODES, choose_device, describe_device, unit
from mbay_core.topics.topics import as_corpus
from tests.benchmarks._data import labelled
from tests.benchmarks._tables import print_table
from tests.benchmarks._zero_shot import PROTOCOLS, embed_all, zero_shot

_RUNS = 3


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    news, gpu = labelled(parser.parse_args().data, "news4"), choose_device("auto")
    if gpu.type == "cpu":
        parser.error("this machine has no GPU that works")
    models = [Model.load(device="cpu"), Model.load(device=gpu.type)]
    some = np.random.default_rng(0).permutation(len(news))[: len(news) // 3]
    topics = Topics.fit(models[0], as_corpus(news[["text", "language"]]))
    header = ("Mode", "Times the CPU", "Least cosine", "Zero-shot, CPU", "GPU", "Same topic")
    rows: list[tuple[object, ...]] = [(*header, "Largest change among other documents")]
    for mode in MODES:
        found, seconds = [embed_all(model, news, mode) for model in models], np.zeros((_RUNS, 2))
        for run, side in np.ndindex(seconds.shape):
            started = time.perf_counter()
            embed_all(models[side], news, mode)
            seconds[run, side] = time.perf_counter() - started
        on_cpu, on_gpu = np.median(seconds, axis=0)
        cosine = (unit(found[0].mean) * unit(found[1].mean)).sum(axis=1)[found[0].mean.any(axis=1)].min()
        accuracies = [zero_shot(own, news, PROTOCOLS["Centred"]) for own in found]
        one, other = (topics.assign(own)["topic"].fillna(0) for own in found)
        change = np.abs(embed_all(models[1], news.iloc[some], mode).mean - found[1].mean[some]).max()
        same = float((one == other).mean())
        rows.append((mode, f"{on_cpu / on_gpu:.1f}", f"{cosine:.5f}", *accuracies, same, f"{change:.1e}"))
    print_table(f"news4, {describe_device(gpu)} and {torch.get_num_threads()} threads", rows)


if __name__ == "__main__":
    main()
