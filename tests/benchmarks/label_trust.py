"""How far labels and their counts can be trusted.

python -m tests.benchmarks.label_trust --data DIR [--model FOLDER] [--tables shares,added,sure,...]

Examples are a set's training rows in one language. Everything is measured on its other rows.
"""

import argparse
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mbay_app.analysis.label_coverage import uncovered_topics
from mbay_app.analysis.label_shares import estimate_shares
from mbay_app.analysis.labelling import Labelling, Recipe, random_sample, shares_among
from mbay_core import Classifier, Model
from mbay_core.classify import NO_LABEL
from mbay_core.classify.names import group_documents, name_vectors
from mbay_core.classify.splits import random_rank
from tests.benchmarks._data import labelled
from tests.benchmarks._labelled_sets import LabelledSet
from tests.benchmarks._tables import print_table

Row = Sequence[Any]
# The first language gives the examples.
LANGUAGES = {
    "news4": "en de fr zh",
    "news4 from Chinese": "zh en de fr",
    "sib200": "en de ru zh",
    "masakhanews": "en fr",
    "indic2": "gu bn kn ta",
    "indic3": "gu kn or te",
    "xsid": "en de tr zh",
    "banking77": "en",
    "sdg": "en de tr zh",
    "sotu": "en",
    "phones": "en de tr zh",
}
MOST_ROWS = 750  # on each side of the split, of each language where there are several
CORPORA, SAMPLE, DRAWS = 20, 100, 3


class Sets:
    def __init__(self, data: Path, model: Model) -> None:
        self.data, self.model = data, model
        self.embedded = cache(self._embedded)

    def _embedded(self, name: str) -> LabelledSet:
        codes = LANGUAGES[name].split()
        table = labelled(self.data, name.split()[0], codes)
        table = table.query("language in @codes").sample(frac=1, random_state=0)
        most = len(table) if len(codes) == 1 else MOST_ROWS
        return LabelledSet.of(table.groupby(["language", table["split"] == "train"]).head(most), self.model)

    def test(self, name: str, abroad: bool | None = None) -> LabelledSet:
        """The test rows of the examples' language, of the others, or of all."""
        corpus = self.embedded(name)
        foreign = corpus.posteriors.language != LANGUAGES[name].split()[0]
        return _part(corpus, ~corpus.training & (True if abroad is None else foreign == abroad))

    def trained(self, name: str, each: int = 10_000, seed: int = 0, **options: Any) -> Classifier:
        corpus = self.embedded(name)
        own = _part(corpus, corpus.training & (corpus.posteriors.language == LANGUAGES[name].split()[0]))
        own = _part(own, random_rank(own.table["label"].to_numpy(), seed) < each)
        return Classifier(**options).fit(own.posteriors, own.table["label"])

    def keywords(self, name: str, without: str = "") -> dict[str, list[str]]:
        """The set's own labels. One like "BookRestaurant" gets its words as keywords."""
        labels = sorted(set(self.embedded(name).table["label"]) - {without})
        words = {label: re.sub(r"(?<=[a-z])(?=[A-Z])", " ", label) for label in labels}
        return {label: [own] * (own != label) for label, own in words.items()}

    def named(self, name: str, corpus: LabelledSet, without: str = "", **options: Any) -> Classifier:
        keywords = self.keywords(name, without)
        return Classifier(**options).fit_names(corpus.posteriors, keywords, self.model, "en")


def _part(corpus: LabelledSet, rows: np.ndarray) -> LabelledSet:
    return LabelledSet(corpus.table[rows].reset_index(drop=True), corpus.posteriors[rows], 0)


def _skewed(corpus: LabelledSet, seed: int) -> LabelledSet:
    """Each label keeps between 3% and all of its documents."""
    random, (labels, names) = np.random.default_rng(seed), pd.factorize(corpus.table["label"])
    kept = random.permutation(np.geomspace(0.03, 1.5, len(names)))
    return _part(corpus, random.random(len(labels)) < kept[labels])


def shares(sets: Sets) -> Iterator[Row]:
    """The error is half the sum of the shares' absolute errors: the part of the corpus that is misplaced."""
    yield (
        "Set",
        "From",
        "Error of counting",
        "Error of the shares",
        "Less by",
        "Intervals that hold",
        "Mean width",
        "Corpora that get intervals",
    )
    cases = [
        ("sotu", False),
        ("xsid", False),
        ("xsid", True),
        ("banking77", False),
        ("news4", True),
        ("news4 from Chinese", True),
        ("phones", True),
    ]
    for name, abroad in cases:
        fitted, found = sets.trained(name), []
        for seed in range(CORPORA):
            corpus = _skewed(sets.test(name, abroad), seed)
            labels, adapted = corpus.table["label"], fitted.adapted_to(corpus.posteriors)
            ways = {"examples": (adapted, 0), f"examples, {SAMPLE} checked": (adapted, SAMPLE)}
            if name == "sotu":
                ways[f"names, {SAMPLE} checked"] = (sets.named(name, corpus), SAMPLE)
            for way, (classifier, size) in ways.items():
                checked = np.random.default_rng(seed + CORPORA).permutation(len(labels)) < size
                answers = np.where(checked, labels.to_numpy(), "")
                table = estimate_shares(
                    classifier.pipeline_, corpus.posteriors, answers, np.flatnonzero(checked)
                ).table
                truth = table["label"].map(labels.value_counts(normalize=True)).astype(float).fillna(0)
                errors = (abs(table[column] - truth).sum() / 2 for column in ("counted", "share"))
                holds = truth.between(table["low"] - 1e-9, table["high"] + 1e-9).mean()
                width = (table["high"] - table["low"]).mean()
                found.append((way, *errors, holds if pd.notna(width) else np.nan, width, pd.notna(width)))
        for way, counted, corrected, *intervals in pd.DataFrame(found).groupby(0).mean().itertuples():
            yield (
                name + ", other languages" * abroad,
                way,
                counted,
                corrected,
                1 - corrected / counted,
                *intervals,
            )


def added(sets: Sets) -> Iterator[Row]:
    """A sample is checked from names that lack one of the four commonest labels, which is then added.

    Its documents were answered with none of these, or with the nearest label.
    """
    yield (
        "Set",
        "Added as",
        "Answered",
        "Other labels' intervals that hold",
        "Mean width",
        "New label gets an interval",
        "Its error",
    )
    for name in ("news4", "sib200", "sotu"):
        whole, found = sets.test(name), []
        for seed in range(CORPORA):
            corpus = _skewed(whole, seed)
            points, labels, everything = corpus.posteriors, corpus.table["label"], corpus.table.index >= 0
            late = labels.value_counts().index[seed % 4]
            few, every = (name_vectors(sets.model, sets.keywords(name, own), "en") for own in (late, ""))
            first = Labelling.start(Recipe("names"), points, names=few).up_to_date(points)
            rows = np.random.default_rng(seed).permutation(len(labels))
            first = replace(first, lots=rows / len(rows))
            for answered, instead in (("none", NO_LABEL), ("nearest", first.judged["closest"])):
                checked, answers = first, labels.mask(labels == late, instead)
                for row in random_sample(first, everything)[1][:SAMPLE]:
                    checked = checked.correct(row, answers[row], points, sampled=True)
                example = labels.index[labels == late].difference(checked.corrected.index)[:1]
                ways = {"a name": Labelling.start(Recipe("names"), points, names=every, earlier=checked)}
                if len(example):
                    ways["one answer"] = checked.correct(example[0], late, points)
                for way, grown in ways.items():
                    table = shares_among(grown.up_to_date(points), points, everything).table.set_index(
                        "label"
                    )
                    table["truth"] = labels[points.placed].value_counts(normalize=True)
                    new, others = table.loc[late], table.drop([late, NO_LABEL], errors="ignore").fillna(0)
                    holds = others["truth"].between(others["low"] - 1e-9, others["high"] + 1e-9).mean()
                    width, error = (others["high"] - others["low"]).mean(), abs(new["share"] - new["truth"])
                    found.append((way, answered, holds, width, pd.notna(new["low"]), error))
        for kind, *figures in pd.DataFrame(found).groupby([0, 1]).mean().itertuples():
            yield name, *kind, *figures


def sure(sets: Sets) -> Iterator[Row]:
    """Each cell has the accuracy, the share marked sure, and the share of those that is right."""

    def cell(classifiers: list[Classifier], corpus: LabelledSet) -> str:
        tables = [each.adapted_to(corpus.posteriors).classify(corpus.posteriors) for each in classifiers]
        table = pd.concat([table.assign(right=table["closest"] == corpus.table["label"]) for table in tables])
        marked = table["status"] == "sure"
        right = f"{100 * table['right'][marked].mean():.0f}" if marked.any() else "–"
        return f"{100 * table['right'].mean():.0f} / {100 * marked.mean():.0f} / {right}"

    yield "Set", "Names", "5 examples a label", "All examples"
    for name in LANGUAGES:
        corpus, few = sets.test(name), [sets.trained(name, 5, seed) for seed in range(DRAWS)]
        yield name, *(cell(own, corpus) for own in ([sets.named(name, corpus)], few, [sets.trained(name)]))


def names(sets: Sets) -> Iterator[Row]:
    """Accuracy from the labels' names alone, in all languages."""
    yield "Set", "Not adapted", "Centred", "Default"
    for name in ("news4", "sib200", "masakhanews", "xsid", "banking77", "sdg", "sotu", "phones"):
        corpus, ways = sets.test(name), ({"centre": False, "self_train": False}, {"self_train": False}, {})
        named = (sets.named(name, corpus, **options) for options in ways)
        yield name, *(own.score(corpus.posteriors, corpus.table["label"]) for own in named)


def uncovered(sets: Sets) -> Iterator[Row]:
    """Each of the four commonest labels is left out of the names in turn."""
    yield "In topics shown as uncovered", "Documents of the missing label", "Other documents"
    for name in ("news4", "sib200", "xsid", "sotu"):
        corpus, found = sets.test(name), []
        for label in corpus.table["label"].value_counts().index[:4]:
            pipeline = sets.named(name, corpus, label).pipeline_
            names = name_vectors(sets.model, sets.keywords(name, label), "en")
            topics = 1 + next(group_documents(pipeline.centred(corpus.posteriors), len(pipeline.classes), 9))
            shown = np.isin(topics, uncovered_topics(pipeline, corpus.posteriors, topics, names).index)
            missing = (corpus.table["label"] == label).to_numpy()
            found.append((shown[missing].mean(), shown[~missing].mean()))
        yield name, *np.mean(found, axis=0)


def main() -> None:
    tables = {table.__name__: table for table in (shares, added, sure, names, uncovered)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--model", type=Path)
    parser.add_argument("--tables", default=",".join(tables))
    given = parser.parse_args()
    sets = Sets(given.data, Model.load(given.model))
    for name in given.tables.split(","):
        print_table(name, tables[name](sets))


if __name__ == "__main__":
    main()
