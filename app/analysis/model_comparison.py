"""Transfer with several models, on the same documents and the same splits."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from mbay_core.classify import (
    Experiment,
    Protocol,
    Transfer,
    check_labelled,
    held_out,
    run_experiment,
    stratified_sample,
    tidy_labels,
)
from mbay_core.errors import MBayError, Progress, silent
from mbay_core.geometry import draw_texts
from mbay_core.io import Bundle, Corpus, check_version
from mbay_core.model import Model, Posteriors
from mbay_core.text import language_name

COMPARISON_PART = "comparison"
_VERSION = 1


@dataclass(frozen=True, eq=False)
class Comparison:
    method: str
    scores: pd.DataFrame  # model, source, target, split, accuracy, macro_f1, documents
    models: pd.DataFrame  # model, fingerprint, given, placed, seconds
    left_out: pd.DataFrame  # row, model, reason: one row for each document that a model skipped
    notes: list[str]
    source: dict[str, str] = field(default_factory=dict)  # as a `Transfer` has it

    @property
    def transfer(self) -> Transfer:
        """The scores as a `Transfer`, with each model standing for a classifier."""
        return Transfer(self.scores.rename(columns={"model": "classifier"}), pd.DataFrame(), self.notes)

    def summary(self, measure: str = "accuracy") -> pd.DataFrame:
        """Return each model's zero_shot, in_language, documents_a_second, given and placed."""
        models = self.models.set_index("model")
        speed = (models["placed"] / models["seconds"]).rename("documents_a_second")
        averages = self.transfer.averages(measure).reindex(models.index)
        return pd.concat([averages, speed, models[["given", "placed"]]], axis=1)

    def table(self) -> pd.DataFrame:
        """Return one row a model and pair of languages, with that model's speed and reach."""
        table = self.transfer.table().rename(columns={"classifier": "model"})
        table.insert(1, "classifier", self.method)
        return table.join(self.summary()[["documents_a_second", "given", "placed"]], on="model")

    def to_bundle(self) -> Bundle:
        tables = {"scores": self.scores, "models": self.models, "left_out": self.left_out}
        meta = {"version": _VERSION, "method": self.method, "notes": self.notes, "source": self.source}
        return Bundle(meta, tables=tables)

    @classmethod
    def from_bundle(cls, bundle: Bundle) -> Comparison:
        check_version(bundle.meta["version"], _VERSION, "This project", "comparison")
        meta = bundle.meta
        return cls(meta["method"], **bundle.tables, notes=meta["notes"], source=meta.get("source", {}))


def compare_models(
    loaders: Mapping[str, Callable[[], Model]],
    table: pd.DataFrame,
    method: str,
    protocol: Protocol,
    inference: str = "fast",
    progress: Progress = silent,
) -> Comparison:
    """Measure transfer with each model. `table` is a corpus's, and its index names the skipped rows.

    `protocol.most_documents` bounds each language's documents in all, as a model may be slow to embed them.
    """
    notes: list[str] = []
    sample = _sample(table, protocol, notes)
    corpus = Corpus(sample.reset_index(drop=True))
    embedded, facts = {}, []
    for name, load in loaders.items():
        progress(f"{name}: loading", 0, 0)
        model = load()
        embedded[name], seconds = _timed(model, corpus, inference, _prefixed(progress, name))
        facts.append((name, model.fingerprint, len(corpus), int(embedded[name].placed.sum()), seconds))
        del model  # before the next is loaded
    common = np.logical_and.reduce([posteriors.placed for posteriors in embedded.values()])
    notes = _unequal_reach(embedded, common) + notes
    if not common.any():
        raise MBayError(" ".join(["No document can be embedded by all of these models.", *notes]))
    scores = []
    for name, posteriors in embedded.items():
        # Splits follow from the table and the languages alone, so they are the same for every model.
        experiment = Experiment(posteriors[common], corpus.table[common], replace(protocol, calibrate=False))
        found = run_experiment(experiment, [method], _prefixed(progress, name))
        scores.append(found.scores.drop(columns="classifier").assign(model=name))
    left_out = pd.concat(
        pd.DataFrame({"row": sample.index, "model": name, "reason": posteriors.note})[~posteriors.placed]
        for name, posteriors in embedded.items()
    )
    return Comparison(
        method,
        pd.concat(scores, ignore_index=True),
        pd.DataFrame(facts, columns=["model", "fingerprint", "given", "placed", "seconds"]),
        left_out.astype({"model": "str", "reason": "str"}).reset_index(drop=True),
        notes + found.notes,
    )


def _sample(table: pd.DataFrame, protocol: Protocol, notes: list[str]) -> pd.DataFrame:
    """Draw labelled documents, before any model has seen them, in the proportions of labels and split."""
    labels = tidy_labels(table["label"], protocol.label_separator)
    check_labelled(labels)
    if unlabelled := int((labels == "").sum()):
        notes.append(f"Documents left out because they have no label: {unlabelled:,}.")
    table, labels = table[labels != ""], labels[labels != ""]
    strata = labels + np.where(held_out(table["split"]), "\ntest", "")
    order = np.argsort(strata, kind="stable")  # for copies of a text
    order = order[draw_texts(table["text"].iloc[order], seed=protocol.seed)]
    rows = np.concatenate(
        [
            own[stratified_sample(strata[own], protocol.most_documents, protocol.seed)]
            for own in map(order.take, table.iloc[order].groupby("language").indices.values())
        ]
    )
    if len(rows) < len(table):
        notes.append(f"All models were given the same sample: {len(rows):,} of {len(table):,} documents.")
    return table.iloc[np.sort(rows)]


def _timed(model: Model, corpus: Corpus, inference: str, progress: Progress) -> tuple[Posteriors, float]:
    """Time the embedding of raw text, once a document of each language has made the model load."""
    firsts = corpus.table[corpus.table["note"] == ""].drop_duplicates("language")
    model.infer(Corpus(firsts.reset_index(drop=True)), inference=inference)
    began = time.perf_counter()
    posteriors = model.infer(corpus, inference=inference, progress=progress)
    return posteriors, time.perf_counter() - began


def _unequal_reach(embedded: Mapping[str, Posteriors], common: np.ndarray) -> list[str]:
    notes = []
    for name, posteriors in embedded.items():
        if missed := int((~posteriors.placed).sum()):
            lacking = sorted(set(posteriors.language) - set(posteriors.language[posteriors.placed]) - {""})
            whole = f", among them all in {', '.join(map(language_name, lacking))}" * bool(lacking)
            notes.append(f"{name} skipped {missed:,}{whole}.")
    lead = f"Only the {common.sum():,} of {len(common):,} documents that every model embedded are scored."
    return [" ".join([lead, *notes])] if notes else []


def _prefixed(progress: Progress, name: str) -> Progress:
    return lambda stage, done, total: progress(f"{name}: {stage.lower()}", done, total)
