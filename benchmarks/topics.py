"""Topics beside BERTopic's, on news4 and on harder corpora.

python -m benchmarks.topics --data DIR --cache DIR
"""

import argparse
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import _topic_corpora as corpora
from benchmarks._bertopic import run_bertopic
from benchmarks._data import labelled
from benchmarks._tables import print_table
from benchmarks._topic_scores import Result
from mbay_core import Corpus, Model, Topics


@dataclass
class Bench:
    model: Model
    cache: Path
    seed: int
    rows: str

    def ours(self, table: pd.DataFrame, count: int | None = None, correct: bool = True) -> Result:
        corpus = Corpus.from_table(table[["text", "language"]])
        topics = Topics.fit(self.model, corpus, count, correct_languages=correct, seed=self.seed)
        words = topics.words(table["language"].unique().tolist()).groupby(["topic", "language"])["word"]
        lists = words.agg(list).to_dict()
        return Result(table, topics.assignment, self._scored(table), lambda *key: lists.get(key, []))

    def theirs(self, table: pd.DataFrame) -> Result:
        found, words = run_bertopic(table["text"].tolist(), self.cache, self.seed)
        return Result(table, found, self._scored(table), lambda topic, _: words[topic])

    def _scored(self, table: pd.DataFrame) -> np.ndarray:
        return ((table["split"] == "train") == (self.rows == "train")).to_numpy()


def show(title: str, head: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    print_table(f"### {title}", [head, *rows], "{:.2f}".format)


def overall(title: str, results: dict[str, Result], with_words: bool) -> None:
    head = ["", "Topics", "NMI, subject", "AMI, subject", "NMI, language", "One-language topics", "No topic"]
    rows = []
    for name, result in results.items():
        row = [
            name,
            result.count,
            result.nmi("label"),
            result.ami,
            result.nmi("language"),
            result.one_language,
        ]
        row.append(f"{result.left_out:.0%}")
        rows.append([*row, result.npmi, result.diversity] if with_words else row)
    show(title, [*head, "NPMI", "Diversity"] if with_words else head, rows)


def unequal(bench: Bench, news: pd.DataFrame) -> None:
    rows = []
    for name, table in corpora.unequal_coverage(news).items():
        results = (
            bench.ours(table, 4),
            bench.ours(table, 4, correct=False),
            bench.ours(table),
            bench.theirs(table),
        )
        rows.append([name, *(f"{r.nmi('label'):.2f} / {r.apart('sports'):.2f}" for r in results)])
    head = [
        "NMI with subject / F1 of sports",
        "mbay, 4",
        "mbay, 4, uncorrected",
        "mbay, suggested",
        "BERTopic",
    ]
    show("Languages that cover different subjects", head, rows)


def rare(bench: Bench, news: pd.DataFrame) -> None:
    rows = []
    for label in sorted(news["label"].unique()):
        table = corpora.with_rare_subject(news, label, bench.seed)
        size = int((table["label"] == label).sum())
        rows.append(
            [f"{label} ({size})", bench.ours(table, 20).best_f1(label), bench.theirs(table).best_f1(label)]
        )
    show("One subject at 2% of the documents", ["F1 of its best topic", "mbay, 20", "BERTopic"], rows)


def sports(bench: Bench, news: pd.DataFrame) -> None:
    table = news[news["label"] == "sports"]
    results = {
        "mbay": bench.ours(table, 10),
        "mbay, uncorrected": bench.ours(table, 10, correct=False),
        "BERTopic": bench.theirs(table),
    }
    rows = []
    for name, result in results.items():
        for number in range(1, result.count + 1):
            mix = table["language"][result.topic == number].value_counts()
            languages = ", ".join(f"{code} {size}" for code, size in mix.items())
            rows.append([name if number == 1 else "", languages, ", ".join(result.words(number, "en")[:6])])
    show("Sports articles alone, with 10 topics", ["", "Documents", "Top words"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--cache", type=Path, default=Path(tempfile.gettempdir()) / "mbay-benchmarks")
    parser.add_argument("--model", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--rows", choices=["test", "train"], default="test", help="train: use no other rows")
    arguments = parser.parse_args()
    bench = Bench(Model.load(arguments.model), arguments.cache, arguments.seed, arguments.rows)
    news, sentences = labelled(arguments.data, "news4"), corpora.sentences(arguments.data)
    if arguments.rows == "train":
        news, sentences = (table[table["split"] == "train"] for table in (news, sentences))

    overall(
        "news4",
        {
            "mbay, 4 topics": bench.ours(news, 4),
            "mbay, suggested": bench.ours(news),
            "mbay, suggested, uncorrected": bench.ours(news, correct=False),
            "BERTopic": bench.theirs(news),
        },
        with_words=True,
    )
    overall(
        "Single sentences (SIB-200)",
        {
            "mbay, 7 topics": bench.ours(sentences, 7),
            "mbay, suggested": bench.ours(sentences),
            "BERTopic": bench.theirs(sentences),
        },
        with_words=False,  # too few words meet in single sentences to measure coherence
    )
    unequal(bench, news)
    rare(bench, news)
    sports(bench, news)


if __name__ == "__main__":
    main()
