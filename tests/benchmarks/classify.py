"""Accuracy, calibration and text of no class, for docs/method/classifying.md.

python -m tests.benchmarks.classify --data DIR [--model FOLDER]

Classifiers train on the rows whose split is "train" and are tested on the others.
"""

import argparse
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mbay_core import Classifier, Model
from mbay_core.classify.confidence import calibration_error, errors_removed
from mbay_core.classify.methods import DEFAULT_METHOD, METHODS
from mbay_core.classify.transfer import Experiment, Protocol, Transfer, evaluate_transfer, learning_curve
from tests.benchmarks._data import labelled, read_tsv
from tests.benchmarks._labelled_sets import Placed, joined_pairs
from tests.benchmarks._tables import print_table

DEFAULTS = Protocol(self_train=True, calibrate=True)
Row = Sequence[Any]


def measure(corpus: Placed, protocol: Protocol, methods: Sequence[str] = (DEFAULT_METHOD,)) -> Transfer:
    return evaluate_transfer(corpus.posteriors, corpus.table, methods, protocol)


def defaults(sets: dict[str, Placed]) -> Iterator[Row]:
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


def every_classifier(sets: dict[str, Placed]) -> Iterator[Row]:
    yield "Zero-shot", *METHODS
    for name, corpus in sets.items():
        yield (
            name,
            *measure(corpus, Protocol(self_train=True), METHODS).averages()["zero_shot"][list(METHODS)],
        )


def few_labels(sets: dict[str, Placed]) -> Iterator[Row]:
    sizes = (2, 4, 8, 16, 32)
    yield "Examples a label", *map(str, sizes)
    for name, corpus in sets.items():
        curve = learning_curve(Experiment(corpus.posteriors, corpus.table, DEFAULTS), DEFAULT_METHOD)
        yield name, *curve[curve["zero_shot"]].set_index("examples")["accuracy"][list(sizes)]


def no_class(sets: dict[str, Placed], chatter: Placed) -> Iterator[Row]:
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


def _flagged(fitted: Classifier, corpus: Placed, rows: np.ndarray) -> float:
    return (fitted.classify(corpus.posteriors[rows])["status"] == "no class").mean()


def several_labels(pairs: Placed) -> Iterator[Row]:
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
    arguments = parser.parse_args()
    model, news = Model.load(arguments.model), labelled(arguments.data, "news4")
    files = {"news4": "news4", "SIB-200": "sib200", "indic2": "indic2", "indic3": "indic3"}
    sets = {name: Placed.of(labelled(arguments.data, file), model) for name, file in files.items()}
    print("Documents that could not be placed:", ", ".join(f"{n} {s.left_out}" for n, s in sets.items()))
    sets = {name: corpus for name, corpus in sets.items() if len(corpus.table)}
    first_two = dict(list(sets.items())[:2])
    languages = {code for corpus in first_two.values() for code in corpus.posteriors.language}

    print_table("The default", defaults(sets))
    print_table("Every classifier", every_classifier(dict(list(sets.items())[:1])))
    print_table("Few examples", few_labels(first_two))
    print_table(
        "No class",
        no_class(first_two, Placed.of(everyday_sentences(arguments.data, languages), model)),
    )
    print_table("Several labels", several_labels(Placed.of(joined_pairs(news, 0), model)))


if __name__ == "__main__":
    main()
