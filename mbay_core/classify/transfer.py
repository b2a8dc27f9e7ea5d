"""The paper's protocol: train on each language, test on every language. Also its results, and how
accuracy grows with the number of examples.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mbay_core.classify.examples import (
    check_class_count,
    check_labelled,
    distinct_labels,
    listed,
    membership,
    skipped_notes,
    tidy_labels,
)
from mbay_core.classify.methods import DEFAULT_METHOD, IN_PAPER, method_name
from mbay_core.classify.pipeline import Options, Pipeline
from mbay_core.classify.splits import Rows, make_splits, random_rank, stratified_sample
from mbay_core.errors import MBayError, Progress, silent
from mbay_core.geometry.sampling import draw, draw_texts
from mbay_core.io.storage import Bundle, check_version
from mbay_core.model.posteriors import Posteriors

TRANSFER_PART = "transfer"
_VERSION = 1
_PAIR = ["classifier", "source", "target"]

_SIZES = (2, 4, 8, 16, 32, 64, 128, 256)
_DRAWS = 8
_TEST_DOCUMENTS = 600


@dataclass(frozen=True, eq=False)
class Transfer:
    """Both tables are keyed by classifier, source, target and split."""

    scores: pd.DataFrame  # accuracy, macro_f1, documents
    predictions: pd.DataFrame  # row, label, predicted, probability, correct
    notes: list[str]
    curve: pd.DataFrame = field(default_factory=pd.DataFrame)  # see `learning_curve`
    source: dict[str, str] = field(default_factory=dict)  # in a project: the labels' column, and their digest

    def table(self) -> pd.DataFrame:
        """Return a row for each classifier and pair. With a single split, `std` is the standard error."""
        return self._table.copy()

    @cached_property
    def _table(self) -> pd.DataFrame:
        table = self.scores.groupby(_PAIR, sort=False, as_index=False).agg(
            accuracy=("accuracy", "mean"),
            std=("accuracy", "std"),
            macro_f1=("macro_f1", "mean"),
            macro_f1_std=("macro_f1", "std"),
            documents=("documents", "sum"),
            splits=("split", "size"),
        )
        error = np.sqrt(table["accuracy"] * (1 - table["accuracy"]) / table["documents"])
        return table.assign(std=table["std"].fillna(error))

    def averages(self, measure: str = "accuracy") -> pd.DataFrame:
        """Return `zero_shot` and `in_language` for each classifier, every pair counting the same."""
        table = self.table()
        kind = np.where(table["source"] == table["target"], "in_language", "zero_shot")
        means = table.assign(kind=kind).pivot_table(measure, "classifier", "kind", sort=False)
        return means.reindex(columns=["zero_shot", "in_language"]).rename_axis(columns=None)

    def matrix(self, classifier: str, measure: str = "accuracy") -> pd.DataFrame:
        """Return a table with sources down and targets across."""
        table = self.table()
        return table[table["classifier"] == classifier].pivot(
            index="source", columns="target", values=measure
        )

    def pair(self, classifier: str, source: str, target: str) -> pd.DataFrame:
        """Return one cell's predictions, all splits together."""
        rows = self.predictions
        return rows[
            (rows["classifier"] == classifier) & (rows["source"] == source) & (rows["target"] == target)
        ]

    def pooled(self, classifier: str, zero_shot: bool = True) -> pd.DataFrame:
        """Return the predictions of all zero-shot pairs, or of all in-language ones."""
        rows = self.predictions[self.predictions["classifier"] == classifier]
        same = rows["source"].cat.set_categories(rows["target"].cat.categories) == rows["target"]
        return rows[same != zero_shot]

    def to_bundle(self) -> Bundle:
        tables = {"scores": self.scores, "predictions": self.predictions, "curve": self.curve}
        return Bundle({"version": _VERSION, "notes": self.notes, "source": self.source}, tables=tables)

    @classmethod
    def from_bundle(cls, bundle: Bundle) -> Transfer:
        check_version(bundle.meta["version"], _VERSION, "This project", "transfer")
        return cls(**bundle.tables, notes=bundle.meta["notes"], source=bundle.meta.get("source", {}))


@dataclass(frozen=True)
class Protocol:
    """How a transfer is measured. Empty `sources` or `targets` mean every language."""

    sources: tuple[str, ...] = ()
    targets: tuple[str, ...] = ()
    group_column: str | None = None
    resample: bool = False  # ignore a split column
    splits: int = 5
    centre: bool = True
    self_train: bool = False  # the paper does not; the commands and the dashboard do
    calibrate: bool = False  # changes probabilities only, and takes several fits more
    label_separator: str | None = None
    most_documents: int = 5000  # for each language, on each side of a split
    seed: int = 0


@dataclass(frozen=True)
class Trial:
    """One source language in one split."""

    split: int
    source: str
    train: Rows  # the source's labelled documents
    unlabelled: Rows  # documents of the other languages, for their offsets
    test: Rows


class Experiment:
    """The usable labelled documents, and the trials to run on them."""

    def __init__(self, posteriors: Posteriors, table: pd.DataFrame, protocol: Protocol) -> None:
        self.posteriors, self.protocol = posteriors, protocol
        self.labels = tidy_labels(table["label"], protocol.label_separator)
        self.notes: list[str] = []
        usable = self._in_content_order(self._usable_rows(), table)
        languages = sorted(set(posteriors.language[usable]))
        self.sources = self._present(protocol.sources, languages, "source")
        self.targets = self._present(protocol.targets, languages, "target")
        if protocol.group_column is not None and protocol.group_column not in table:
            raise MBayError(
                f'There is no column "{protocol.group_column}" to group by. '
                f"The columns are {listed(table.columns, 20)}."
            )
        rows = table.iloc[usable]
        splits = make_splits(
            rows.assign(language=posteriors.language[usable], label=self.labels[usable]),
            None if protocol.group_column is None else rows[protocol.group_column],
            protocol.resample,
            protocol.splits,
            protocol.seed,
        )
        self.notes = splits.notes + self.notes + self._label_notes(usable)
        self.trials = [t for n, test in enumerate(splits.test) for t in self._trials(n, usable, test)]
        self.notes = list(dict.fromkeys(self.notes))
        if not self.trials:
            raise MBayError(" ".join(["No pair of languages can be measured.", *self.notes]))

    def fit(self, method: str, trial: Trial, calibrate: bool) -> Pipeline:
        protocol, name = self.protocol, method.removesuffix(IN_PAPER)
        options = Options(
            name,
            protocol.centre,
            protocol.self_train,
            calibrate,
            protocol.label_separator,
            protocol.seed,
            name != method,
        )
        labels = np.concatenate([self.labels[trial.train], np.full(len(trial.unlabelled), "", dtype=object)])
        return Pipeline.from_examples(
            options, self.posteriors[np.concatenate([trial.train, trial.unlabelled])], labels
        )

    def _usable_rows(self) -> Rows:
        check_labelled(self.labels)
        check_class_count(distinct_labels(self.labels, self.protocol.label_separator))
        labelled = self.labels != ""
        if not labelled.all():
            self.notes.append(f"Documents left out because they have no label: {(~labelled).sum():,}.")
        self.notes += skipped_notes(self.posteriors, labelled)
        return np.flatnonzero(labelled & self.posteriors.placed)

    def _in_content_order(self, rows: Rows, table: pd.DataFrame) -> Rows:
        """By their texts if it has them, so that every model gets the same folds."""
        ties = table.filter(["split", self.protocol.group_column]).iloc[rows].astype("str").fillna("")
        ties = [self.posteriors.language[rows], self.labels[rows], *ties.to_numpy().T]
        rows = rows[np.lexsort([pd.factorize(own, sort=True)[0] for own in ties])]
        if "text" in table:
            return rows[
                draw_texts(table["text"].iloc[rows].astype("str").fillna(""), seed=self.protocol.seed)
            ]
        return draw(self.posteriors, rows, seed=self.protocol.seed)

    def _present(self, wanted: Sequence[str], languages: list[str], role: str) -> list[str]:
        if absent := [code for code in wanted if code not in languages]:
            self.notes.append(f"No usable labelled documents in {listed(absent)}: left out as {role}.")
        return [code for code in languages if code in wanted or not wanted]

    def _label_notes(self, usable: Rows) -> list[str]:
        separator, notes = self.protocol.label_separator, []
        classes = np.array(distinct_labels(self.labels[usable], separator), dtype=object)
        for language in sorted({*self.sources, *self.targets}):
            rows = usable[self.posteriors.language[usable] == language]
            counts = membership(self.labels[rows], list(classes), separator).sum(axis=0)
            if (counts == 0).any():
                notes.append(
                    f"{language} lacks {listed(classes[counts == 0])}. With {language} as the source, test "
                    "documents so labelled are left out; as the target, predicting such a label is an error."
                )
            if (counts == 1).any():
                notes.append(
                    f"{language} has only one example of {listed(classes[counts == 1])}, which can train or "
                    "test but not both. Add more."
                )
        return notes

    def _trials(self, split: int, usable: Rows, is_test: NDArray[np.bool_]) -> Iterator[Trial]:
        codes = sorted({*self.sources, *self.targets})
        language, separator = self.posteriors.language[usable], self.protocol.label_separator
        train = {code: self._capped(usable[~is_test & (language == code)]) for code in codes}
        test = {code: self._capped(usable[is_test & (language == code)]) for code in self.targets}
        for code in self.targets:
            if not len(test[code]):
                self.notes.append(
                    f"{code} has no test documents in at least one split, and is no target there."
                )
        for source in self.sources:
            classes = distinct_labels(self.labels[train[source]], separator)
            if len(classes) < 2:
                lack = "only one label to train on" if classes else "no training documents"
                self.notes.append(f"{source} has {lack} in at least one split, and is no source there.")
                continue
            if separator and membership(self.labels[train[source]], classes, separator).all(axis=0).any():
                self.notes.append(f"In at least one split, all of {source} shares a label: no source there.")
                continue
            # A language without a training side is centred on its test documents, labels unseen, as in use.
            others = [train[code] if len(train[code]) else test[code] for code in test if code != source]
            tested = _join(list(test.values()))
            tested = tested[membership(self.labels[tested], classes, separator).any(axis=1)]
            if len(tested):
                yield Trial(split, source, train[source], _join(others), tested)

    def _capped(self, rows: Rows) -> Rows:
        most = self.protocol.most_documents
        if len(rows) > most:
            self.notes.append(f"Large languages were sampled to about {most:,} documents on each side.")
        return rows[stratified_sample(self.labels[rows], most, self.protocol.seed)]


def evaluate_transfer(
    posteriors: Posteriors,
    table: pd.DataFrame,
    methods: Sequence[str] = (DEFAULT_METHOD,),
    protocol: Protocol | None = None,
    progress: Progress = silent,
) -> Transfer:
    """Measure transfer. `table` has each posterior's `label`, and perhaps `split`, `id` and a group."""
    return run_experiment(Experiment(posteriors, table, protocol or Protocol()), methods, progress)


def run_experiment(experiment: Experiment, methods: Sequence[str], progress: Progress = silent) -> Transfer:
    """A method whose name ends in `IN_PAPER` runs in the paper's setting, whatever the protocol adapts."""
    names = (
        method_name(name.removesuffix(IN_PAPER)) + IN_PAPER * name.endswith(IN_PAPER) for name in methods
    )
    methods = list(dict.fromkeys(names))
    runs = [(method, trial) for method in methods for trial in experiment.trials]
    outcomes = []
    for done, (method, trial) in enumerate(runs):
        progress("Measuring transfer", done, len(runs))
        outcomes.append(run_trial(experiment, method, trial, experiment.protocol.calibrate))
    progress("Measuring transfer", len(runs), len(runs))
    scores, predictions = (pd.concat(parts, ignore_index=True) for parts in zip(*outcomes, strict=True))
    categories = dict.fromkeys([*_PAIR, "label", "predicted"], "category")
    return Transfer(scores, predictions.astype(categories), experiment.notes)


def run_trial(
    experiment: Experiment, method: str, trial: Trial, calibrate: bool
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the scores on each target, and each test document's prediction."""
    pipeline = experiment.fit(method, trial, calibrate)
    documents, labels = experiment.posteriors[trial.test], experiment.labels[trial.test]
    predicted, probability = pipeline.choose(pipeline.probabilities(documents))
    classes, separator = list(pipeline.classes), experiment.protocol.label_separator
    truth, guess = membership(labels, classes, separator), membership(predicted, classes, separator)
    correct = (truth == guess).all(axis=1)
    scores = pd.DataFrame(
        {
            "target": target,
            "accuracy": correct[rows].mean(),
            "macro_f1": macro_f1(truth[rows], guess[rows]),
            "documents": len(rows),
        }
        for target, rows in pd.Series(correct).groupby(documents.language).indices.items()
    )
    predictions = pd.DataFrame(
        {
            "target": documents.language,
            "row": trial.test.astype(np.int32),
            "label": labels,
            "predicted": predicted,
            "probability": probability.astype(np.float32),
            "correct": correct,
        }
    )
    key = {"classifier": method, "source": trial.source, "split": np.int16(trial.split)}
    return scores.assign(**key), predictions.sort_values("row").assign(**key)


def macro_f1(truth: NDArray[np.bool_], guess: NDArray[np.bool_]) -> float:
    """Return the mean F1 of the classes that occur in `truth`. Both are (documents, classes)."""
    present = truth.any(axis=0)
    hits, sizes = (truth & guess).sum(axis=0), truth.sum(axis=0) + guess.sum(axis=0)
    return float(np.mean(2 * hits[present] / sizes[present]))


def _join(parts: list[Rows]) -> Rows:
    return np.concatenate(parts) if parts else np.empty(0, dtype=np.intp)


def learning_curve(experiment: Experiment, method: str, progress: Progress = silent) -> pd.DataFrame:
    """Return columns classifier, examples (at most so many a label), zero_shot, accuracy and std.

    Each size is tried on a few trials and draws of examples, and tested on a sample.
    """
    labels, language = experiment.labels, experiment.posteriors.language
    order = np.random.default_rng(experiment.protocol.seed).permutation(len(experiment.trials))
    trials = [experiment.trials[index] for index in np.resize(order, _DRAWS)]
    most = max(pd.Series(labels[trial.train]).value_counts().median() for trial in trials)
    sizes = [size for size in _SIZES if size <= max(most, _SIZES[0])]
    parts = []
    for attempt, trial in enumerate(trials):
        progress("Trying fewer labels", attempt, _DRAWS)
        seed = experiment.protocol.seed + attempt
        rank = random_rank(labels[trial.train], seed)
        at_home = language[trial.test] == trial.source
        # Sampled apart, or among 25 languages few of the source's own documents would be left.
        test = np.concatenate(
            [
                rows[stratified_sample(language[rows], _TEST_DOCUMENTS // 2, seed)]
                for rows in (trial.test[at_home], trial.test[~at_home])
            ]
        )
        for size in sizes:
            few = replace(trial, train=trial.train[rank < size], test=test)
            scores, _ = run_trial(experiment, method, few, calibrate=False)
            parts.append(
                scores.assign(examples=size, draw=attempt, zero_shot=scores["target"] != trial.source)
            )
    keys = ["classifier", "examples", "zero_shot"]
    draws = pd.concat(parts).groupby([*keys, "draw"])["accuracy"].mean()
    return draws.groupby(keys).agg(accuracy="mean", std="std").reset_index()
