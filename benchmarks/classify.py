"""The tables of docs/transfer.md and docs/classifying.md, in their order there.

python -m benchmarks.classify --data DIR [--model FOLDER]

Classifiers train on the rows whose split is "train" and are tested on the others, except in "5 splits".
"""

import argparse
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks._data import labelled, read_tsv
from benchmarks._labelled_sets import Placed, joined_pairs, short_and_long
from benchmarks._tables import print_table
from mbay_core import Classifier, Model
from mbay_core.classify.confidence import calibration_error, errors_removed
from mbay_core.classify.methods import DEFAULT_METHOD, DEFAULT_THRESHOLD, METHODS
from mbay_core.classify.transfer import Experiment, Protocol, Transfer, evaluate_transfer, learning_curve

DEFAULTS = Protocol(self_train=True, calibrate=True)
CENTRED = Protocol(self_train=False)
Row = Sequence[Any]


def measure(corpus: Placed, protocol: Protocol, methods: Sequence[str] = (DEFAULT_METHOD,)) -> Transfer:
    return evaluate_transfer(corpus.posteriors, corpus.table, methods, protocol)


def zero_shot(result: Transfer) -> float:
    return result.averages()["zero_shot"].item()


def defaults(sets: dict[str, Placed]) -> Iterator[Row]:
    yield "Set", "Zero-shot", "Macro-F1", "In-language", "5 splits"
    for name, corpus in sets.items():
        result = measure(corpus, DEFAULTS)
        scores = measure(corpus, Protocol(self_train=True, resample=True, group_column="id")).scores
        by_split = scores[scores["source"] != scores["target"]].groupby("split")["accuracy"].mean()
        yield (
            name,
            zero_shot(result),
            result.averages("macro_f1")["zero_shot"].item(),
            result.averages()["in_language"].item(),
            f"{100 * by_split.mean():.1f} ± {100 * by_split.std():.1f}",
        )


def every_classifier(corpus: Placed) -> Iterator[Row]:
    result = measure(corpus, CENTRED, METHODS)
    table, averages = result.table(), result.averages()
    by_source = table[table["source"] != table["target"]].pivot_table("accuracy", "classifier", "source")
    yield "Classifier", *by_source.columns, "Zero-shot", "In-language"
    for method in METHODS:
        yield method, *by_source.loc[method], *averages.loc[method]


def uncertainty(sets: dict[str, Placed]) -> Iterator[Row]:
    methods = ("GLC", "GLCU-P", "LR", "LRU-P")
    yield "Set", *methods
    for name, corpus in sets.items():
        result = measure(corpus, DEFAULTS, methods)
        cells = []
        for method in methods:
            rows = result.pooled(method)
            removed = errors_removed(rows["probability"], rows["correct"])
            cells.append(f"{100 * result.averages()['zero_shot'][method]:.1f} / {100 * removed:.0f}")
        yield name, *cells


def few_labels(sets: dict[str, Placed]) -> Iterator[Row]:
    sizes = (2, 4, 8, 16, 32)
    yield "Examples a label", *map(str, sizes)
    for name, corpus in sets.items():
        curve = learning_curve(Experiment(corpus.posteriors, corpus.table, DEFAULTS), DEFAULT_METHOD)
        yield name, *curve[curve["zero_shot"]].set_index("examples")["accuracy"][list(sizes)]


def calibration(sets: dict[str, Placed]) -> Iterator[Row]:
    yield "Set", "Calibration error", "Errors among the least certain 30%", "Under 0.6", "Right, of the rest"
    for name, corpus in sets.items():
        rows = measure(corpus, DEFAULTS).pooled(DEFAULT_METHOD)
        outcome, sure = (rows["probability"], rows["correct"]), rows["probability"] >= DEFAULT_THRESHOLD
        error = f"{calibration_error(*outcome):.3f}"
        yield name, error, errors_removed(*outcome), 1 - sure.mean(), rows["correct"][sure].mean()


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


def names_alone(sets: dict[str, Placed], model: Model) -> Iterator[Row]:
    """As `mbay classify --labels` on the test rows: "no class" counts as an error."""
    yield "Set", "All documents together", "Calibration error", "Each document alone"
    for name, corpus in sets.items():
        points, labels = (
            corpus.posteriors[~corpus.training],
            corpus.table["label"][~corpus.training].to_numpy(),
        )
        together, alone = (
            Classifier().fit_names(seen, sorted(set(labels)), model, "en").classify(points)
            for seen in (points, points[:0])
        )
        rows = together.assign(correct=together["label"] == labels).dropna(subset="probability")
        error = f"{calibration_error(rows['probability'], rows['correct']):.3f}"
        yield name, (together["label"] == labels).mean(), error, (alone["label"] == labels).mean()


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
    mixed = {"news4, short and long": Placed.of(short_and_long(news, 0), model)}
    languages = {code for corpus in sets.values() for code in corpus.posteriors.language}

    print_table("transfer.md: the default", defaults(sets))
    for name, corpus in sets.items():
        print_table(f"transfer.md: every classifier on {name}", every_classifier(corpus))
    print_table("transfer.md: uncertainty", uncertainty(sets | mixed))
    print_table("transfer.md: few labels", few_labels(sets))
    print_table("classifying.md: names alone", names_alone(sets, model))
    print_table("classifying.md: calibration", calibration(sets))
    print_table(
        "classifying.md: no class",
        no_class(sets, Placed.of(everyday_sentences(arguments.data, languages), model)),
    )
    print_table("classifying.md: several labels", several_labels(Placed.of(joined_pairs(news, 0), model)))


if __name__ == "__main__":
    main()
