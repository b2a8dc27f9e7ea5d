"""Accuracy, calibration, text of no class, and the paper's own experiment.

python -m tests.benchmarks.classify --data DIR [--model FOLDER] [--inference converged]

Classifiers train on the rows whose split is "train" and are tested on the others.
"""

import argparse
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mbay_core import Classifier, Model
from mbay_core.classify.confidence import calibration_error, errors_removed
from mbay_core.classify.methods import DEFAULT_METHOD, IN_PAPER, METHODS
from mbay_core.classify.transfer import Experiment, Protocol, Transfer, evaluate_transfer, learning_curve
from tests.benchmarks._data import labelled, read_tsv
from tests.benchmarks._labelled_sets import LabelledSet, joined_pairs, short_and_long
from tests.benchmarks._tables import print_table

DEFAULTS = Protocol(self_train=True, calibrate=True)
Row = Sequence[Any]


def measure(corpus: LabelledSet, protocol: Protocol, methods: Sequence[str] = (DEFAULT_METHOD,)) -> Transfer:
    return evaluate_transfer(corpus.posteriors, corpus.table, methods, protocol)


def defaults(sets: dict[str, LabelledSet]) -> Iterator[Row]:
    yield (
        "Set",
        "Zero-shot",
        "Macro-F1",
        "In-language",
        "Calibration error",
        "Errors among the least certain 30%",
    )
    for name, corpus in sets.items():
        result = measure(corpus, DEFAULTS)
        rows = result.pooled(DEFAULT_METHOD)
        outcome = rows["probability"], rows["correct"]
        yield (
            name,
            result.averages()["zero_shot"].item(),
            result.averages("macro_f1")["zero_shot"].item(),
            result.averages()["in_language"].item(),
            f"{calibration_error(*outcome):.3f}",
            errors_removed(*outcome),
        )


def every_classifier(sets: dict[str, LabelledSet]) -> Iterator[Row]:
    yield "Zero-shot", *METHODS
    for name, corpus in sets.items():
        yield (
            name,
            *measure(corpus, Protocol(self_train=True), METHODS).averages()["zero_shot"][list(METHODS)],
        )


def in_the_papers_setting(corpus: LabelledSet, methods: Sequence[str]) -> Iterator[Row]:
    """As in its Table 2, a language's column is the mean from that source to the others."""
    names = [*(name + IN_PAPER for name in methods), DEFAULT_METHOD]
    result = measure(corpus, Protocol(self_train=True), names)
    scores, averages = result.table(), result.averages()
    by_source = scores[scores["source"] != scores["target"]].pivot_table("accuracy", "classifier", "source")
    yield "Classifier", *by_source.columns, "Zero-shot", "In-language"
    for name in names:
        yield name, *by_source.loc[name], *averages.loc[name]


def few_labels(sets: dict[str, LabelledSet]) -> Iterator[Row]:
    sizes = (2, 4, 8, 16, 32)
    yield "Examples a label", *map(str, sizes)
    for name, corpus in sets.items():
        curve = learning_curve(Experiment(corpus.posteriors, corpus.table, DEFAULTS), DEFAULT_METHOD)
        yield name, *curve[curve["zero_shot"]].set_index("examples")["accuracy"][list(sizes)]


def no_class(sets: dict[str, LabelledSet], chatter: LabelledSet) -> Iterator[Row]:
    """Trained on one language and adapted to the others' training rows, which include the unknown subject."""
    yield "Marked “no class”", "Of a known class", "Of a class left out of training", "Everyday sentences"
    for name, corpus in sets.items():
        points, labels, training = corpus.posteriors, corpus.table["label"], corpus.training
        known, unknown, everyday = [], [], []
        for source in sorted(set(points.language)):
            test, examples = ~training & (points.language != source), labels.where(points.language == source)
            fitted = Classifier().fit(points[training], examples[training])
            known.append(_flagged(fitted, corpus, test))
            everyday.append(_flagged(fitted, chatter, np.isin(chatter.table["language"], points.language)))
            for label in labels.unique() if labels.nunique() > 2 else ():
                fitted = Classifier().fit(points[training], examples.where(labels != label)[training])
                unknown.append(_flagged(fitted, corpus, test & (labels == label).to_numpy()))
        yield name, np.mean(known), np.mean(unknown) if unknown else "–", np.mean(everyday)


def _flagged(fitted: Classifier, corpus: LabelledSet, rows: np.ndarray) -> float:
    return (fitted.classify(corpus.posteriors[rows])["status"] == "no class").mean()


def several_labels(pairs: LabelledSet) -> Iterator[Row]:
    yield "Joined pairs of news4", "Zero-shot", "In-language"
    result = measure(pairs, replace(DEFAULTS, label_separator=";"))
    yield "Macro-F1", *result.averages("macro_f1").iloc[0]
    yield "All labels right", *result.averages().iloc[0]


def everyday_sentences(data: Path, languages: Iterable[str]) -> pd.DataFrame:
    """Tatoeba's sentences, which are on none of the sets' subjects but by chance."""
    parts = []
    for path in sorted((data / "retrieval" / "tatoeba").glob("*.tsv.gz")):
        table = read_tsv(path).head(200)
        parts += [
            pd.DataFrame({"text": table[code], "language": code}) for code in table if code in languages
        ]
    return pd.concat(parts).groupby("language").head(200)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--model", type=Path)
    parser.add_argument("--inference", default="fast")
    arguments = parser.parse_args()
    news = labelled(arguments.data, "news4")
    embed = partial(LabelledSet.of, model=Model.load(arguments.model), inference=arguments.inference)
    files = {"news4": "news4", "SIB-200": "sib200", "indic2": "indic2", "indic3": "indic3"}
    sets = {name: embed(labelled(arguments.data, file)) for name, file in files.items()}
    print("Skipped documents:", ", ".join(f"{n} {s.left_out}" for n, s in sets.items()))
    sets = {name: corpus for name, corpus in sets.items() if len(corpus.table)}
    first_two = dict(list(sets.items())[:2])
    languages = {code for corpus in first_two.values() for code in corpus.posteriors.language}

    print_table("The default", defaults(sets))
    print_table("Every classifier", every_classifier(dict(list(sets.items())[:1])))
    print_table("Few examples", few_labels(first_two))
    print_table("No class", no_class(first_two, embed(everyday_sentences(arguments.data, languages))))
    print_table("Several labels", several_labels(embed(joined_pairs(news, 0))))
    print_table("The paper's setting", in_the_papers_setting(sets["news4"], METHODS[:6]))
    print_table("Short and long", in_the_papers_setting(embed(short_and_long(news, 0)), ("GLC", "GLCU-P")))


if __name__ == "__main__":
    main()
