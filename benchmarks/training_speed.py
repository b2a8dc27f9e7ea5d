"""Time to the plain recipe's held-out accuracy, on a subset of English-German news that it can finish.

python -m benchmarks.training_speed --data DIR [--pairs 3000]

Both sides start from the same texts and learn the same vocabularies. The clock stops while a model is
measured, and converged inference measures both.
"""

import argparse
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from sklearn.preprocessing import normalize

from benchmarks._data import read_tsv
from benchmarks._tables import percent, print_table
from benchmarks._zero_shot import place_all
from mbay_core import Model, train
from mbay_core._progress import silent
from mbay_core.cli._console import say, warn
from mbay_core.model._card import Hyperparameters
from mbay_core.model._language import LanguageModel
from mbay_core.model._mbay import MBay
from mbay_core.model._plain import PRIOR_PRECISION, train_plain
from mbay_core.model._training_text import counted_lexicon, open_parallel
from mbay_core.text._counting import WordCounter

LANGUAGES = ("en", "de")
DIM = 128
PLAIN_EPOCHS = (10, 25, 50, 100)
FAST_EPOCHS = (1, 2, 3, 4, 6, 9, 12, 18, 24)


@dataclass(frozen=True)
class Result:
    epochs: int
    seconds: float
    accuracy: float


def split_text(data: Path, pairs: int, held_out: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The first pairs, and a sample of the later ones."""
    table = read_tsv(data / "parallel" / "wmt.en-de.tsv.gz").drop_duplicates("en").drop_duplicates("de")
    return table[:pairs], table[pairs:].sample(held_out, random_state=0)


def retrieval_accuracy(model: Model, held_out: pd.DataFrame) -> float:
    """How often a sentence's nearest in the other language is its translation, in both directions."""
    tables = (pd.DataFrame({"text": held_out[code], "language": code}) for code in LANGUAGES)
    means = (place_all(model, table, "converged").mean for table in tables)
    one, other = (normalize(mean - mean.mean(axis=0)) for mean in means)
    similarity = one @ other.T
    return float(np.mean([similarity.argmax(axis=axis) == np.arange(len(one)) for axis in (0, 1)]))


def plain_results(text: pd.DataFrame, held_out: pd.DataFrame, last_epoch: int) -> Iterator[Result]:
    seconds, started = 0.0, time.perf_counter()
    with open_parallel(text, list(LANGUAGES), silent, warn) as store:
        words = {code: counted_lexicon(store, code, 30_000)[0] for code in LANGUAGES}
    counts = [WordCounter(words[code], code).count(text[code]).matrix.toarray() for code in LANGUAGES]
    for epoch, fitted in enumerate(train_plain(list(map(torch.from_numpy, counts)), DIM, last_epoch), 1):
        if epoch in (*PLAIN_EPOCHS, last_epoch):
            seconds += time.perf_counter() - started
            parts = {
                code: LanguageModel.of(words[code], bias.log_softmax(dim=0).numpy(), rows.numpy())
                for code, (bias, rows) in zip(LANGUAGES, fitted, strict=True)
            }
            model = MBay(Hyperparameters(DIM, PRIOR_PRECISION), parts, device="cpu")
            yield Result(epoch, seconds, retrieval_accuracy(model, held_out))
            started = time.perf_counter()


def fast_result(text: pd.DataFrame, held_out: pd.DataFrame, epochs: int) -> Result:
    started = time.perf_counter()
    model = train(text, dim=DIM, epochs=epochs, device="cpu", warn=warn)
    seconds = time.perf_counter() - started
    return Result(epochs, seconds, retrieval_accuracy(model, held_out))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--pairs", type=int, default=3000)
    parser.add_argument("--held-out", type=int, default=1000)
    parser.add_argument("--plain-epochs", type=int, default=PLAIN_EPOCHS[-1])
    arguments = parser.parse_args()
    text, held_out = split_text(arguments.data, arguments.pairs, arguments.held_out)

    plain, fast = [], []
    for result in plain_results(text, held_out, arguments.plain_epochs):
        plain.append(result)
        say(f"Plain recipe: {result}")
    best = max(plain, key=lambda result: result.accuracy)
    for epochs in FAST_EPOCHS:
        fast.append(fast_result(text, held_out, epochs))
        say(f"mbay train: {fast[-1]}")
        if fast[-1].accuracy >= best.accuracy:
            break

    runs = [*(("Plain recipe", result) for result in plain), *(("`train`", result) for result in fast)]
    print_table(
        f"{len(text):,} pairs, K = {DIM}, {torch.get_num_threads()} threads",
        [
            ("Trainer", "Epochs", "Seconds", f"Translation found among {len(held_out):,} (%)"),
            *((name, result.epochs, f"{result.seconds:.2f}", result.accuracy) for name, result in runs),
        ],
    )
    comparisons = {f"its {plain[-1].epochs} epochs": plain[-1], "its best measured epoch": best}
    rows: list[tuple[str, ...]] = [("The plain recipe, after", "Accuracy", "Times as fast to that accuracy")]
    for name, target in comparisons.items():
        reached = next((result for result in fast if result.accuracy >= target.accuracy), None)
        ratio = f"{target.seconds / reached.seconds:.0f}" if reached else "not reached"
        rows.append((name, percent(target.accuracy), ratio))
    print_table("Time to accuracy", rows)


if __name__ == "__main__":
    main()
