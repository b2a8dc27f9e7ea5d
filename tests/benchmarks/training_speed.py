"""Time to the plain recipe's held-out accuracy, on a subset of English-German news that it can finish.

python -m tests.benchmarks.training_speed --data DIR [--pairs 2500]

Both sides start from the same texts and learn the same vocabularies. The clock stops while a model is
measured, and converged inference measures both.
Topic accuracy is zero-shot between the two languages, centred.
"""

import argparse
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from sklearn.preprocessing import normalize

from mbay_app.cli.console import say, warn
from mbay_core import Model, train
from mbay_core.errors import silent
from mbay_core.model.card import Hyperparameters
from mbay_core.model.language import LanguageModel
from mbay_core.model.mbay import MBay
from mbay_core.model.reference import PRIOR_PRECISION, train_plain
from mbay_core.text.vocabulary import WordCounter
from mbay_core.training.run import Schedule, Watch, fit, with_fitted_precision
from mbay_core.training.text import JointVocabulary, counted_words, open_parallel
from tests.benchmarks._data import labelled, read_tsv
from tests.benchmarks._tables import print_table
from tests.benchmarks._zero_shot import PROTOCOLS, place_all, zero_shot

LANGUAGES = ("en", "de")
DIM = 128
PLAIN_EPOCHS = (10, 25, 50, 100)
FAST_EPOCHS = (1, 2, 6, 12)


@dataclass(frozen=True)
class Result:
    epochs: int
    seconds: float
    accuracies: dict[str, float]


Measure = Callable[[Model], dict[str, float]]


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


def measuring(data: Path, held_out: pd.DataFrame) -> Measure:
    sets = {"SIB-200": labelled(data, "sib200", LANGUAGES), "news4": labelled(data, "news4")}
    sets = {
        name: table[table["language"].isin(LANGUAGES)].reset_index(drop=True) for name, table in sets.items()
    }

    def measure(model: Model) -> dict[str, float]:
        topics = {
            name: zero_shot(place_all(model, table, "converged"), table, PROTOCOLS["Centred"])
            for name, table in sets.items()
        }
        return topics | {f"Translation found among {len(held_out)}": retrieval_accuracy(model, held_out)}

    return measure


def plain_results(text: pd.DataFrame, measure: Measure, last_epoch: int) -> Iterator[Result]:
    seconds, started = 0.0, time.perf_counter()
    with open_parallel(text, list(LANGUAGES), silent, warn) as store:
        words = {code: counted_words(store, code, 30_000)[0] for code in LANGUAGES}
    counts = [WordCounter(words[code], code).count(text[code]).matrix.toarray() for code in LANGUAGES]
    for epoch, fitted in enumerate(train_plain(list(map(torch.from_numpy, counts)), DIM, last_epoch), 1):
        if epoch in (*PLAIN_EPOCHS, last_epoch):
            seconds += time.perf_counter() - started
            parts = {
                code: LanguageModel.of(words[code], bias.log_softmax(dim=0).numpy(), rows.numpy())
                for code, (bias, rows) in zip(LANGUAGES, fitted, strict=True)
            }
            model = MBay(Hyperparameters(DIM, PRIOR_PRECISION), parts, device="cpu")
            yield Result(epoch, seconds, measure(model))
            started = time.perf_counter()


def train_by_default(text: pd.DataFrame, epochs: int) -> Model:
    return train(text, dim=DIM, epochs=epochs, device="cpu", warn=warn)


def train_on_plain_counts(text: pd.DataFrame, epochs: int) -> Model:
    """The fast trainer on what the plain recipe sees: single sentences, and every word at full weight."""
    codes, cpu = list(LANGUAGES), torch.device("cpu")
    with open_parallel(text, codes, silent, warn) as store:
        lexicons = {code: counted_words(store, code, 30_000) for code in codes}
        joint = JointVocabulary(store, lexicons, Hyperparameters(DIM, 1.0))
        # The penalty was chosen on other sentences than those measured here.
        parts, _ = fit(store, joint, {}, codes, Schedule(epochs, penalty=3.0, passage=1.0), Watch(), cpu)
        settings = with_fitted_precision(joint, parts, joint.evidence(store.held_out()), cpu)
    return MBay(settings, parts, device="cpu")


FAST_TRAINERS = {"`train`": train_by_default, "The same on plain counts": train_on_plain_counts}


def fast_results(text: pd.DataFrame, measure: Measure, trainer: str) -> Iterator[Result]:
    for epochs in FAST_EPOCHS:
        started = time.perf_counter()
        model = FAST_TRAINERS[trainer](text, epochs)
        seconds = time.perf_counter() - started
        say(f"{trainer}, {epochs} epochs: {seconds:.1f} s")
        yield Result(epochs, seconds, measure(model))


def times_as_fast(target: Result, fast: list[Result], name: str) -> str:
    reached = next((result for result in fast if result.accuracies[name] >= target.accuracies[name]), None)
    return f"{target.seconds / reached.seconds:.0f}" if reached else "not reached"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--pairs", type=int, default=2500)
    parser.add_argument("--held-out", type=int, default=500)
    parser.add_argument("--plain-epochs", type=int, default=PLAIN_EPOCHS[-1])
    arguments = parser.parse_args()
    text, held_out = split_text(arguments.data, arguments.pairs, arguments.held_out)

    measure, plain = measuring(arguments.data, held_out), []
    for result in plain_results(text, measure, arguments.plain_epochs):
        plain.append(result)
        say(f"The plain recipe, epoch {result.epochs}: {result.seconds:.1f} s")
    fast = {trainer: list(fast_results(text, measure, trainer)) for trainer in FAST_TRAINERS}

    names = list(plain[0].accuracies)
    runs = [(trainer, run) for trainer, own in {"Plain recipe": plain, **fast}.items() for run in own]
    print_table(
        f"{len(text):,} pairs, K = {DIM}, {torch.get_num_threads()} threads; accuracies in percent",
        [
            ("Trainer", "Epochs", "Seconds", *names),
            *((name, run.epochs, f"{run.seconds:.2f}", *run.accuracies.values()) for name, run in runs),
        ],
    )
    rows = [("Measure", "Trainer", f"After its {plain[-1].epochs} epochs", "At its best measured epoch")]
    for name in names:
        best = plain[int(np.argmax([result.accuracies[name] for result in plain]))]
        for trainer, own in fast.items():
            rows.append((name, trainer, times_as_fast(plain[-1], own, name), times_as_fast(best, own, name)))
    print_table("Times as fast as the plain recipe, to its accuracy", rows)


if __name__ == "__main__":
    main()
