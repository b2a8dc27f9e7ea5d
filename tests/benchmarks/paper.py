"""The paper's own experiment on news4: its six classifiers in its setting, laid out as its Table 2.

python -m tests.benchmarks.paper --data DIR [--minutes 30] [--model FOLDER]

With --minutes, a model is first trained by the paper's recipe on as many pairs as that much CPU time allows.
Otherwise the starter, or --model, is measured.
"""

import argparse
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from mbay_core import Model, train
from mbay_core.classify.methods import IN_PAPER
from mbay_core.classify.transfer import Protocol, evaluate_transfer
from tests.benchmarks._data import labelled, read_tsv
from tests.benchmarks._labelled_sets import short_and_long
from tests.benchmarks._tables import print_table
from tests.benchmarks._zero_shot import place_all

SIX = ("GLC", "GLCU", "GLCU-P", "LR", "LRU", "LRU-P")
LANGUAGES = ("de", "fr", "zh")
TRIAL_PAIRS = 1500


def trained_within(minutes: float, data: Path, **sizes: Any) -> Model:
    """On news sentences, equally many for English with each other language."""
    files = (data / "parallel" / f"wmt.en-{code}.tsv.gz" for code in LANGUAGES)
    tables = [
        read_tsv(path).drop(columns="doc", errors="ignore").sample(frac=1, random_state=0) for path in files
    ]
    clock: list[float] = []
    trial: dict[str, Any] = {"epochs": 2, "on_epoch": lambda *_: clock.append(time.process_time())}
    train([table[:TRIAL_PAIRS] for table in tables], recipe="paper", **sizes | trial)
    each = int(60 * minutes / sizes["epochs"] * TRIAL_PAIRS / (clock[1] - clock[0]))
    began = time.process_time()
    model = train([table[:each] for table in tables], recipe="paper", **sizes)
    pairs = sum(len(table[:each]) for table in tables)
    print(
        f"Trained on {pairs:,} pairs in {(time.process_time() - began) / 60:.1f} CPU minutes, with {sizes}."
    )
    return model


def table_two(
    model: Model, table: pd.DataFrame, methods: Sequence[str], inference: str
) -> Iterator[Sequence[Any]]:
    """Each language's column is the mean from that source to the others. The last row is mbay's default."""
    names = [*(name + IN_PAPER for name in methods), "GLC"]
    result = evaluate_transfer(place_all(model, table, inference), table, names, Protocol(self_train=True))
    scores, averages = result.table(), result.averages()
    by_source = scores[scores["source"] != scores["target"]].pivot_table("accuracy", "classifier", "source")
    yield "Classifier", *by_source.columns, "Zero-shot", "In-language"
    for name in names:
        yield name, *by_source.loc[name], *averages.loc[name]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--model", type=Path)
    parser.add_argument("--minutes", type=float)
    parser.add_argument("--keep", type=Path, help="A folder for the trained model.")
    parser.add_argument("--dim", type=int, default=64)
    parser.add_argument("--vocabulary", type=int, default=4000)
    parser.add_argument("--epochs", type=int, default=30)
    given = parser.parse_args()
    if given.minutes:
        sizes = {"dim": given.dim, "vocabulary_size": given.vocabulary, "epochs": given.epochs}
        model = trained_within(given.minutes, given.data, **sizes)
        if given.keep:
            model.save(given.keep)
    else:
        model = Model.load(given.model)
    inference = "converged" if given.minutes or given.model else "fast"
    news = labelled(given.data, "news4")
    print_table("news4", table_two(model, news, SIX, inference))
    print_table(
        "news4, short and long", table_two(model, short_and_long(news, 0), ("GLC", "GLCU-P"), inference)
    )


if __name__ == "__main__":
    main()
