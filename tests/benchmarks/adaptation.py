"""What adapting gains or loses against the same classifier without it, on even and uneven classes.

python -m tests.benchmarks.adaptation --data DIR [--model FOLDER] [--train-rows]

The examples are `train` rows in one language. The other rows of up to three other languages are adapted to
and tested on. A set in English alone is adapted to its own other rows.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mbay_core import Classifier, Model
from mbay_core.classify.splits import random_rank
from tests.benchmarks._data import read_tsv
from tests.benchmarks._labelled_sets import LabelledSet
from tests.benchmarks._tables import print_table
from tests.benchmarks._zero_shot import LabelledSets

LANGUAGES = {"sib200": "en de fr ru zh et he or sw th", "masakhanews": "en fr sw"}
SETS = ("news4", "masakhanews", "indic2", "sib200", "xsid", "sdg", "phones", "sotu", "banking77", "cebab")
MIXES = ("As it is", "5 examples", "Uneven", "With general", "Shifted", "One dominates", "30 documents")
UNEVEN = (44, 29, 17, 7, 3)  # the second is "general", if there is such a class
DRAWS, TARGETS = 30, 3


def restaurants(data: Path) -> pd.DataFrame:
    """CEBaB's reviews that judge one aspect, or none, which is "general". One version of each is kept."""
    table = read_tsv(data / "tone" / "cebab.tsv.gz")
    judged = table[["food", "service", "ambiance", "noise"]].isin(["positive", "negative"])
    label = judged.idxmax(axis=1).where(judged.any(axis=1), "general")
    return table.assign(label=label, language="en")[judged.sum(axis=1) <= 1].drop_duplicates("original")


def in_shares(rows: np.ndarray, labels: np.ndarray, shares: dict[str, float], short: float = 0) -> np.ndarray:
    """Take as many rows as fit these shares. The fraction `short` of the labels may fall short."""
    own = {label: rows[labels[rows] == label] for label in shares}
    total = np.quantile([len(own[label]) / share for label, share in shares.items()], short)
    return np.concatenate([own[label][: max(2, round(total * share))] for label, share in shares.items()])


def trial(corpus: LabelledSet, mix: str, draw: int) -> tuple[int, int]:
    """Return how many more documents are right with adapting, and how many were tested."""
    random, points = np.random.default_rng(draw), corpus.posteriors
    labels, common = corpus.table["label"].to_numpy(object), corpus.table["label"].value_counts().index
    codes, five = sorted(set(points.language)), random.permutation(common[:8].to_numpy(object))[:5]
    # Sets of translations begin in English, as users do. The others have a source for each language.
    source = "en" if corpus.table["id"].duplicated().any() else codes[draw % len(codes)]
    shares = dict(zip(five, UNEVEN, strict=False)) if mix in ("Uneven", "With general") else None
    if mix == "With general":
        labels = np.where(np.isin(labels, five), labels, five[1])
    examples = random.permutation(np.flatnonzero(corpus.training & (points.language == source)))
    if mix == "5 examples":
        examples = examples[random_rank(labels[examples], draw) < 5]
    examples = in_shares(examples, labels, shares) if shares else examples
    plain = Classifier(calibrate=False).fit(points[examples], labels[examples])
    gained = tested = 0
    for code in random.permutation([code for code in codes if code != source] or codes)[:TARGETS]:
        rows = np.flatnonzero(~corpus.training & (points.language == code) & np.isin(labels, plain.classes_))
        rows = random.permutation(rows)
        if shares:
            rows = in_shares(rows, labels, shares)
        elif mix == "Shifted":
            rows = in_shares(
                rows, labels, dict(zip(common, random.dirichlet([1] * len(common)), strict=True)), 0.25
            )
        elif mix == "One dominates":  # with six in seven
            is_large = labels[rows] == random.choice(common[:4])
            rows = np.concatenate([rows[is_large], rows[~is_large][: is_large.sum() // 6]])
        elif mix == "30 documents":
            rows = rows[:30]
        if len(rows):
            before, after = (
                own.predict(points[rows]) == labels[rows] for own in (plain, plain.adapted_to(points[rows]))
            )
            gained, tested = gained + after.sum() - before.sum(), tested + len(rows)
    return gained, tested


def gains(model: Model, sets: LabelledSets) -> Iterator[list[Any]]:
    yield ["Set", *MIXES]
    for name in SETS:
        table = (
            sets.split(restaurants(sets.data))
            if name == "cebab"
            else sets.read(name, LANGUAGES.get(name, "").split())
        )
        corpus, row = LabelledSet.of(table, model), [name]
        for mix in MIXES:
            if table["label"].nunique() < {"Uneven": 4, "With general": 7}.get(mix, 2):
                row.append("")
            else:
                gained, tested = np.sum([trial(corpus, mix, draw) for draw in range(DRAWS)], axis=0)
                row.append(f"{100 * gained / tested:+.1f}")
        yield row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--model", type=Path)
    parser.add_argument("--train-rows", action="store_true", help="leave the test rows unseen")
    arguments = parser.parse_args()
    sets = LabelledSets(arguments.data, arguments.train_rows)
    print_table("Gain in points", gains(Model.load(arguments.model), sets))


if __name__ == "__main__":
    main()
