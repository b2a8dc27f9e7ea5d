"""The default trainer beside the paper's recipe, on as little English-German news as that can finish.

python -m tests.benchmarks.training_speed --data DIR [--pairs 2500] [--paper-epochs 10 100]

Both start from the same texts and learn the same vocabularies, and converged inference measures both.
Topic accuracy is zero-shot between the two languages, centred.
"""

import argparse
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from mbay_app.cli.console import warn
from mbay_core import Model, train
from mbay_core.model.posteriors import unit
from tests.benchmarks._data import labelled, read_tsv
from tests.benchmarks._tables import print_table
from tests.benchmarks._zero_shot import PROTOCOLS, embed_all, zero_shot

LANGUAGES = ("en", "de")
DIM, HELD_OUT = 128, 500


def retrieval_accuracy(model: Model, held_out: pd.DataFrame) -> float:
    """Return how often a sentence's nearest in the other language is its translation, in both directions."""
    tables = (pd.DataFrame({"text": held_out[code], "language": code}) for code in LANGUAGES)
    means = (embed_all(model, table, "converged").mean for table in tables)
    one, other = (unit(mean - mean.mean(axis=0)) for mean in means)
    similarity = one @ other.T
    return float(np.mean([similarity.argmax(axis=axis) == np.arange(len(one)) for axis in (0, 1)]))


def runs(data: Path, pairs: int, epochs: dict[str, list[int]]) -> Iterator[tuple[object, ...]]:
    text = read_tsv(data / "parallel" / "wmt.en-de.tsv.gz").drop_duplicates("en").drop_duplicates("de")
    held_out = text[pairs:].sample(HELD_OUT, random_state=0)
    sets = [labelled(data, "sib200", LANGUAGES), labelled(data, "news4")]
    sets = [table[table["language"].isin(LANGUAGES)].reset_index(drop=True) for table in sets]
    yield "Recipe", "Epochs", "CPU seconds", "SIB-200", "news4", f"Translation found among {HELD_OUT}"
    for recipe, counts in epochs.items():
        for count in counts:
            started = time.process_time()
            model = train(text[:pairs], recipe=recipe, dim=DIM, epochs=count, device="cpu", warn=warn)
            seconds = time.process_time() - started
            topics = [
                zero_shot(embed_all(model, own, "converged"), own, PROTOCOLS["Centred"]) for own in sets
            ]
            yield recipe, count, f"{seconds:.1f}", *topics, retrieval_accuracy(model, held_out)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--pairs", type=int, default=2500)
    parser.add_argument("--epochs", type=int, nargs="*", default=[2, 6])
    parser.add_argument("--paper-epochs", type=int, nargs="*", default=[10, 100])
    given = parser.parse_args()
    epochs = {"paper": given.paper_epochs, "default": given.epochs}
    print_table(
        f"{given.pairs:,} pairs, K = {DIM}, accuracies in percent", runs(given.data, given.pairs, epochs)
    )


if __name__ == "__main__":
    main()
