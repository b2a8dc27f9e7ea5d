"""The paper's protocol: train on each language, test on every language."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mbay_core._errors import MBayError
from mbay_core._posteriors import Posteriors
from mbay_core._progress import Progress, silent
from mbay_core.classify._classifier import Classifier
from mbay_core.classify._estimator import Rows
from mbay_core.classify._examples import check_class_count, check_labelled, unplaced_notes
from mbay_core.classify._labels import distinct_labels, listed, membership, tidy_labels
from mbay_core.classify._methods import DEFAULT_METHOD, method_name
from mbay_core.classify._metrics import macro_f1
from mbay_core.classify._splits import make_splits, stratified_sample
from mbay_core.classify._transfer_results import Transfer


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
        usable = self._usable_rows()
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

    def fit(self, method: str, trial: Trial, calibrate: bool) -> Classifier:
        labels = np.concatenate([self.labels[trial.train], np.full(len(trial.unlabelled), "", dtype=object)])
        classifier = Classifier(
            method,
            centre=self.protocol.centre,
            self_train=self.protocol.self_train,
            calibrate=calibrate,
            label_separator=self.protocol.label_separator,
            seed=self.protocol.seed,
        )
        return classifier.fit(self.posteriors[np.concatenate([trial.train, trial.unlabelled])], labels)

    def _usable_rows(self) -> Rows:
        check_labelled(self.labels)
        check_class_count(distinct_labels(self.labels, self.protocol.label_separator))
        labelled = self.labels != ""
        if not labelled.all():
            self.notes.append(f"Documents left out because they have no label: {(~labelled).sum():,}.")
        self.notes += unplaced_notes(self.posteriors, labelled)
        return np.flatnonzero(labelled & self.posteriors.placed)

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
    """`table` has a row for each posterior, with `label`, and perhaps `split`, `id` and a group column."""
    return run_experiment(Experiment(posteriors, table, protocol or Protocol()), methods, progress)


def run_experiment(experiment: Experiment, methods: Sequence[str], progress: Progress = silent) -> Transfer:
    methods = list(dict.fromkeys(method_name(method) for method in methods))
    runs = [(method, trial) for method in methods for trial in experiment.trials]
    outcomes = []
    for done, (method, trial) in enumerate(runs):
        progress("Measuring transfer", done, len(runs))
        outcomes.append(run_trial(experiment, method, trial, experiment.protocol.calibrate))
    progress("Measuring transfer", len(runs), len(runs))
    return Transfer.collect(outcomes, experiment.notes)


def run_trial(
    experiment: Experiment, method: str, trial: Trial, calibrate: bool
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The scores on each target, and each test document's prediction."""
    classifier = experiment.fit(method, trial, calibrate)
    documents, labels = experiment.posteriors[trial.test], experiment.labels[trial.test]
    predicted, probability = classifier._choose(classifier.predict_proba(documents))
    classes, separator = list(classifier.classes_), experiment.protocol.label_separator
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
    names = dict.fromkeys(["classifier", "source", "target", "label", "predicted"], "category")
    return scores.assign(**key), predictions.assign(**key).astype(names)


def _join(parts: list[Rows]) -> Rows:
    return np.concatenate(parts) if parts else np.empty(0, dtype=np.intp)
