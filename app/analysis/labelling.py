"""A project's classifier and its predictions, which follow from the user's decisions about labels."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mbay_core import classify
from mbay_core.classify import NO_LABEL, Classifier, Labels, Names, Options, Pipeline, Rows
from mbay_core.errors import MBayError, Progress, silent
from mbay_core.io import Bundle, check_version, label_key
from mbay_core.model import Model, Posteriors

from .label_decisions import LEAST_ANSWERS, LabelDecisions, Recipe, relabelled
from .label_shares import Shares, estimate_shares

_VERSION = 1
_CHUNK_ROWS = 5000
# After a correction only the head of the review queue is classified again, so that the next comes at once.
_REFRESHED_AT_ONCE = 3000


@dataclass(frozen=True, eq=False)
class Labelling:
    decisions: LabelDecisions
    classifier: Classifier = field(default_factory=Classifier)
    judged: pd.DataFrame = field(default_factory=pd.DataFrame)  # as `Pipeline.judge` gives it, and current

    @classmethod
    def start(
        cls,
        recipe: Recipe,
        posteriors: Posteriors,
        examples: pd.Series | None = None,
        names: Names | None = None,
        earlier: Labelling | None = None,
    ) -> Labelling:
        """Train from examples or from names, keeping the `earlier` answers."""
        examples = pd.Series(dtype="str") if examples is None else examples[examples.str.strip() != ""]
        decisions = LabelDecisions(recipe, examples, names)
        if earlier:
            before = earlier.decisions
            same = before.scheme == decisions.scheme or before.recipe.origin == recipe.origin == "names"
            decisions = replace(
                decisions, corrections=before.corrections, renames=before.renames if same else {}
            )
        return cls(decisions).retrained(posteriors)

    @property
    def recipe(self) -> Recipe:
        return self.decisions.recipe

    @property
    def examples(self) -> pd.Series:
        return self.decisions.examples

    @property
    def corrected(self) -> pd.Series:
        """The label of each row that has an answer, the oldest answer first."""
        return self.decisions.answers["label"]

    @property
    def labels(self) -> list[str]:
        """The classifier's labels, and those that too few answers have used for it to learn them."""
        answered = classify.distinct_labels(self.corrected.to_numpy(), self.recipe.label_separator)
        spelling = {label_key(name): name for name in [*answered, *self.classifier.classes_]}
        return sorted(set(spelling.values()) - {NO_LABEL})

    def own_labels(self, size: int) -> Labels:
        """Return, for each of `size` rows, the label that the user gave as an example or an answer, or ""."""
        spelling, separator = {label_key(name): name for name in self.labels}, self.recipe.label_separator
        return _by_row(
            size, *(relabelled(own, spelling, separator) for own in (self.decisions.given, self.corrected))
        )

    def after(self, decisions: LabelDecisions, posteriors: Posteriors) -> Labelling:
        """Follow changed answers or renames. In a large project, `up_to_date` has the rest to do."""
        changed = replace(self, decisions=decisions)
        if decisions.taught.equals(self.decisions.taught) and decisions.renames == self.decisions.renames:
            return changed
        changed = changed.retrained(posteriors)
        if len(changed.judged) <= _REFRESHED_AT_ONCE:
            return changed.up_to_date(posteriors)
        return changed.refreshed(review_queue(changed)[:_REFRESHED_AT_ONCE], posteriors, silent)

    def correct(self, row: int, label: str, posteriors: Posteriors, sampled: bool = False) -> Labelling:
        return self.after(self.decisions.answered(row, label, sampled), posteriors)

    def with_threshold(self, threshold: float) -> Labelling:
        return replace(
            self, decisions=replace(self.decisions, recipe=replace(self.recipe, threshold=threshold))
        )

    def with_model(self, model: Model, posteriors: Posteriors, progress: Progress = silent) -> Labelling:
        """Train again on the same documents, as `model` embeds them."""
        names = embedded_names(model, self.recipe) if self.decisions.names else None
        return (
            Labelling(replace(self.decisions, names=names))
            .retrained(posteriors)
            .up_to_date(posteriors, progress)
        )

    def among(self, kept: NDArray[np.bool_], posteriors: Posteriors) -> Labelling:
        """Keep the documents in this mask alone, whose `posteriors` these are."""
        left = Labelling(self.decisions.among(kept), self.classifier)
        with suppress(MBayError):  # too few examples are left, so the classifier stays as it was trained
            left = left.retrained(posteriors)
        return left.up_to_date(posteriors)

    def up_to_date(self, posteriors: Posteriors, progress: Progress = silent) -> Labelling:
        """Return itself, or a copy in which the present classifier has judged every document."""
        if len(self.judged) < len(posteriors):
            grown = Labelling(
                self.decisions, self.classifier.adapted_to(posteriors), _unjudged(len(posteriors))
            )
            return grown.up_to_date(posteriors, progress)
        stale = np.flatnonzero(~self.judged["current"].to_numpy())
        return self.refreshed(stale, posteriors, progress) if len(stale) else self

    def results(self, posteriors: Posteriors) -> pd.DataFrame:
        """Return the table of `Classifier.classify`, with the answers instead of their predictions."""
        table, corrected = classify.verdicts(self.judged, posteriors, self.recipe.threshold), self.corrected
        table.loc[corrected.index, "label"] = corrected
        table.loc[corrected.index, ["probability", "status", "note"]] = (1.0, "reviewed", "")
        return table

    def to_bundle(self) -> Bundle:
        bundle, decisions = classify.pipeline_bundle(self.classifier.pipeline_), self.decisions
        meta = {"version": _VERSION, "recipe": asdict(self.recipe), "classifier": bundle.meta}
        meta["renames"], arrays = decisions.renames, dict(bundle.arrays)
        if decisions.names:
            meta["names"], arrays["names"] = list(decisions.names.labels), decisions.names.vectors
        examples = self.examples.rename("label").rename_axis("row").reset_index()
        return Bundle(
            meta, arrays, {"examples": examples, "corrections": decisions.corrections, "judged": self.judged}
        )

    @classmethod
    def from_bundle(cls, bundle: Bundle) -> Labelling:
        check_version(bundle.meta["version"], _VERSION, "This project", "classifier")
        meta, tables = bundle.meta, bundle.tables
        decisions = LabelDecisions(
            Recipe(**meta["recipe"] | {"languages": tuple(meta["recipe"].get("languages", ()))}),
            tables["examples"].set_index("row")["label"],
            Names(tuple(meta["names"]), bundle.arrays["names"]) if "names" in meta else None,
            tables["corrections"],
            meta.get("renames", {}),
        )
        pipeline = classify.pipeline_from(Bundle(meta["classifier"], bundle.arrays))
        return _upgraded(cls(decisions, classify.as_classifier(pipeline), tables["judged"]))

    def retrained(self, posteriors: Posteriors) -> Labelling:
        decisions, recipe, too_rare = self.decisions, self.recipe, self.decisions.too_rare
        unlearned = dict.fromkeys(map(label_key, [*too_rare, NO_LABEL]), "")
        taught = relabelled(decisions.taught, unlearned, recipe.label_separator)
        labels = _by_row(len(posteriors), decisions.in_present_names(self.examples), taught)
        options = Options(
            recipe.method, recipe.centre, recipe.self_train, label_separator=recipe.label_separator
        )
        if names := decisions.names:
            present = tuple(map(decisions.present_name, names.labels))
            if len(set(present)) < 2:
                raise MBayError("A classifier needs at least two labels.")
            pipeline = Pipeline.from_names(options, replace(names, labels=present), posteriors, labels)
        else:
            pipeline = Pipeline.from_examples(options, posteriors, labels)
        if too_rare:
            few = classify.listed(too_rare)
            pipeline.notes.append(
                f"A new label is learned from {LEAST_ANSWERS} answers on. Too few have {few}."
            )
        judged = self.judged.assign(current=False) if len(self.judged) else _unjudged(len(posteriors))
        return Labelling(decisions, classify.as_classifier(pipeline), judged)

    def refreshed(self, rows: Rows, posteriors: Posteriors, progress: Progress) -> Labelling:
        parts = [self.judged.drop(index=rows)]
        for start in range(0, len(rows), _CHUNK_ROWS):
            progress("Classifying", start, len(rows))
            chunk = rows[start : start + _CHUNK_ROWS]
            judged, _ = self.classifier.pipeline_.judge(posteriors[chunk])
            parts.append(judged.set_axis(chunk).assign(current=True))
        return replace(self, judged=pd.concat(parts).sort_index().reset_index(drop=True))


def embedded_names(model: Model, recipe: Recipe) -> Names:
    return classify.name_vectors(model, recipe.detail, next(iter(recipe.languages), None))


def review_queue(labelling: Labelling) -> Rows:
    """Return the rows to review: those without a given label first, and among them the least certain."""
    probability = labelling.judged["probability"].to_numpy()
    order = np.lexsort((probability, labelling.judged.index.isin(labelling.decisions.given.index)))
    return order[~np.isnan(probability[order]) & ~np.isin(order, labelling.corrected.index)]


def random_sample(labelling: Labelling, among: NDArray[np.bool_]) -> tuple[Rows, Rows]:
    """Return the rows checked so far, and those to check next, in one fixed shuffle of the unlabelled rows.

    Only the unbroken run of answers at its start is a random sample. That stays true under filters, and
    when added documents are shuffled in.
    """
    order = np.argsort(np.random.default_rng(1).random(len(labelling.judged)))
    sampled = labelling.decisions.answers["sampled"]
    order = order[among[order] & labelling.judged["probability"].notna().to_numpy()[order]]
    order = order[~np.isin(order, labelling.decisions.given.index) & ~np.isin(order, sampled.index[~sampled])]
    answered = np.isin(order, sampled.index)
    return order[np.logical_and.accumulate(answered)], order[~answered]


def shares_among(labelling: Labelling, posteriors: Posteriors, among: NDArray[np.bool_]) -> Shares:
    checked = np.zeros(len(posteriors), dtype=bool)
    checked[random_sample(labelling, among)[0]] = True
    return estimate_shares(
        labelling.classifier.pipeline_,
        posteriors if among.all() else posteriors[among],
        labelling.own_labels(len(posteriors))[among],
        checked[among],
        true_examples=labelling.recipe.origin == "column",
    )


def _upgraded(opened: Labelling) -> Labelling:
    """The first release lacked two columns, and had one scheme for all label names and one for all topics."""
    decisions, judged, stored = opened.decisions, opened.judged, opened.decisions.corrections
    schemes = stored["scheme"].replace(decisions.recipe.origin, decisions.scheme)
    decisions = replace(
        decisions, corrections=stored.assign(scheme=schemes, sampled=stored.get("sampled", False))
    )
    return Labelling(decisions, opened.classifier, judged.assign(earned=judged.get("earned", True)))


def _unjudged(size: int) -> pd.DataFrame:
    columns = {"closest": "", "probability": np.nan, "fits": True, "earned": True, "current": False}
    return pd.DataFrame(columns, index=pd.RangeIndex(size))


def _by_row(size: int, *layers: pd.Series) -> Labels:
    labels = np.full(size, "", dtype=object)
    for layer in layers:
        labels[layer.index.to_numpy(dtype=np.intp)] = layer.to_numpy(dtype=object)
    return labels
