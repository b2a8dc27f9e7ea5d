"""How well a topic's mentions find the reviews that speak of an aspect, beside main topics alone.

python -m tests.benchmarks.mentions --data DIR [--tuning]
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

from mbay_app.analysis.mentions import mention_matrix
from mbay_core import Corpus, Model, Topics
from mbay_core.text.clauses import passage_spans
from tests.benchmarks._data import labelled
from tests.benchmarks._tables import print_table

ASPECTS = ("battery/longevity", "logistics", "screen", "camera", "price")
_LEAST_REVIEWS = 80


def aspects_of(reviews: pd.DataFrame, tuning: bool = False) -> pd.DataFrame:
    """Reviews × aspects: the five that are reported, or the other common ones."""
    has = reviews["labels"].str.lower().str.get_dummies(";").astype(bool)
    reported = list(ASPECTS)
    return (
        has.drop(columns=reported).loc[:, lambda own: own.sum() >= _LEAST_REVIEWS]
        if tuning
        else has[reported]
    )


def best_f1(members: np.ndarray, aspects: pd.DataFrame) -> np.ndarray:
    """For each aspect, the F1 of the group that matches it best."""
    both = aspects.to_numpy(dtype=float).T @ members
    return (2 * both / (aspects.sum().to_numpy()[:, None] + members.sum(axis=0))).max(axis=1)


def passages_by_language(table: pd.DataFrame) -> None:
    counts = table["text"].map(passage_spans).map(len).groupby(table["language"]).mean()
    print_table("Passages in the same reviews", [[*counts.index], [*counts]], "{:.1f}".format)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--model", type=Path)
    parser.add_argument("--tuning", action="store_true", help="score the other common aspects instead")
    arguments = parser.parse_args()
    translations = labelled(arguments.data, "phones")
    passages_by_language(translations[translations["split"] == ("train" if arguments.tuning else "test")])
    reviews = translations.query("pick == '1'").reset_index(drop=True)
    corpus, aspects = Corpus.from_table(reviews[["text", "language"]]), aspects_of(reviews, arguments.tuning)
    topics = Topics.fit(Model.load(arguments.model), corpus)
    mentions, rows = topics.mentions(), []
    for level in ("topic", "theme"):
        for name, counted in (("main", mentions[:0]), ("mentions", mentions)):
            members = mention_matrix(topics, counted, level)
            scores = best_f1(members, aspects)
            rows.append([f"{members.shape[1]} {level}s, {name}", *scores, scores.mean()])
    print_table("F1 of the best group", [["", *aspects.columns, "Mean"], *rows], "{:.2f}".format)


if __name__ == "__main__":
    main()
