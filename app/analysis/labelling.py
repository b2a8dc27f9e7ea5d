"""A project's classifier and its predictions, which follow from the user's decisions about labels."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mbay_core import classify, geometry
from mbay_core.classify import NO_LABEL, Classifier, Labels, Names, Options, Pipeline, Rows
from mbay_core.errors import MBayError, Progress, counted, silent
from mbay_core.io import Bundle, check_version, label_key
from mbay_core.model import Model, Posteriors

from .label_decisions import LEAST_ANSWERS, LabelDecisions, Recipe, relabelled
from .label_shares import Shares, estimate_shares
from .label_storage import decisions_bundle, decisions_from

_VERSION = 2
_CHUNK_ROWS = 5000
# After a correction only the head of the review queue is classified again, so that the next comes at once.
_REFRESHED_AT_ONCE = 3000
_KEPT = "kept."  # before the names of a `_Kept`'s arrays


@dataclass(frozen=True, eq=False)
class _Kept:
    """A state that training would not give again, as the documents have changed. Undo comes back to it."""

    lesson: str
    classifier: Classifier
    judged: pd.DataFrame


@dataclass(frozen=True, eq=False)
class Labelling:
    decisions: LabelDecisions
    lots: NDArray[np.float64]  # each document's place in the random order, drawn once
    classifier: Classifier = field(default_factory=Classifier)
    # As `Pipeline.judge` gives it; whether that is `current`; and the `mark` of the posterior that it judged.
    judged: pd.DataFrame = field(default_factory=pd.DataFrame)
    kept: _Kept | None = None

    @classmethod
    def start(
        cls,
        recipe: Recipe,
        posteriors: Posteriors,
        examples: pd.Series | None = None,
        names: Names | None = None,
        earlier: Labelling | None = None,
    ) -> Labelling:
        """Train from examples or from names, keeping the `earlier` decisions."""
        examples = pd.Series(dtype="str") if examples is None else examples[examples.str.strip() != ""]
        log, lots = (earlier.decisions.log, earlier.lots) if earlier else ((), np.empty(0))
        decisions = replace(LabelDecisions.of(recipe, examples, names), log=log)
        return cls(decisions, _with_lots(lots, posteriors)).retrained(posteriors)

    @property
    def recipe(self) -> Recipe:
        return self.decisions.recipe

    @property
    def examples(self) -> pd.Series:
        return self.decisions.examples

    @property
    def corrected(self) -> pd.Series:
        return self.decisions.corrected

    @property
    def labels(self) -> list[str]:
        """The classifier's labels, and those that too few examples or answers have for it to learn them."""
        spelling = {label_key(name): name for name in [*self.decisions.labels, *self.classifier.classes_]}
        return sorted(spelling.values())

    def own_labels(self, size: int) -> Labels:
        """Return, for each of `size` rows, the label that the user gave as an example or an answer, or ""."""
        spelling, separator = {label_key(name): name for name in self.labels}, self.recipe.label_separator
        return _by_row(
            size, *(relabelled(own, spelling, separator) for own in (self.decisions.given, self.corrected))
        )

    def after(self, decisions: LabelDecisions, posteriors: Posteriors) -> Labelling:
        """Follow changed answers or renames. In a large project, `up_to_date` has the rest to do."""
        changed = replace(self, decisions=decisions)
        if decisions.lesson == self.decisions.lesson:
            return changed
        if self.kept and decisions.lesson == self.kept.lesson:
            return replace(changed, classifier=self.kept.classifier, judged=self.kept.judged)
        if decisions.renames == self.decisions.renames and not (
            decisions.names or self.examples.nunique() > 1
        ):
            return changed  # its examples were removed, and a few answers must not take their place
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

    def with_label(self, name: str, keywords: str, model: Model, posteriors: Posteriors) -> Labelling:
        """Add to the label names. What has been renamed or merged stays so."""
        recipe = replace(self.recipe, detail=f"{self.recipe.detail.rstrip()}\n{name}: {keywords}")
        grown = LabelDecisions.of(recipe, self.examples, embedded_names(model, recipe))
        decisions = replace(grown, log=self.decisions.log).with_renames_of(self.decisions)
        return Labelling(decisions, _with_lots(self.lots, posteriors)).retrained(posteriors)

    def with_model(self, model: Model, posteriors: Posteriors, progress: Progress = silent) -> Labelling:
        """Train again on the same documents, as `model` embeds them.

        A label whose examples were all removed is learned from the documents that it was given to.
        """
        names = embedded_names(model, self.recipe) if self.decisions.names else None
        moved = Labelling(replace(self.decisions, names=names), _with_lots(self.lots, posteriors))
        left = set(
            map(label_key, classify.distinct_labels(self.examples.unique(), self.recipe.label_separator))
        )
        gone = [own for own in self.decisions.trained if not names and label_key(own) not in left]
        closest = self.judged["closest"][self.judged["fits"]]
        stand_ins = closest[closest.isin(list(map(self.decisions.present_name, gone)))]
        return moved.retrained(posteriors, stand_ins).up_to_date(posteriors, progress)

    def among(self, kept: NDArray[np.bool_], posteriors: Posteriors) -> Labelling:
        """Keep the documents in this mask alone, whose `posteriors` these now are.

        The classifier stays as it is, and judges again only those whose posterior has changed.
        """
        seen = kept[: len(self.judged)]
        judged = self.judged[seen].reset_index(drop=True)
        judged["current"] &= judged["mark"] == _marks(posteriors)[: len(judged)]
        left = Labelling(self.decisions.among(kept), self.lots[seen], self.classifier, judged)
        return _keeping(left.up_to_date(posteriors))

    def up_to_date(
        self, posteriors: Posteriors, progress: Progress = silent, batches: np.ndarray | None = None
    ) -> Labelling:
        """Return itself, or a copy in which every document is judged, also those that were added.

        `batches` has each row's batch. They are taken in turn, so that no later one changes an earlier one.
        """
        stale = np.flatnonzero(~self.judged["current"].to_numpy())
        done = self.refreshed(stale, posteriors, progress) if len(stale) else self
        ends = [] if batches is None else (np.flatnonzero(np.diff(batches)) + 1).tolist()
        for end in [*ends, len(posteriors)]:
            if end > len(done.judged):
                done = _grown(done, posteriors[:end], progress)
        return done

    def results(self, posteriors: Posteriors) -> pd.DataFrame:
        """Return the table of `Classifier.classify`, with the answers instead of their predictions."""
        table, corrected = classify.verdicts(self.judged, posteriors, self.recipe.threshold), self.corrected
        table.loc[corrected.index, "label"] = corrected
        table.loc[corrected.index, ["probability", "status", "note"]] = (1.0, "reviewed", "")
        return table

    def to_bundle(self) -> Bundle:
        own, trained = decisions_bundle(self.decisions), classify.pipeline_bundle(self.classifier.pipeline_)
        meta = own.meta | {"version": _VERSION, "classifier": trained.meta}
        arrays, tables = (
            own.arrays | trained.arrays | {"lots": self.lots},
            own.tables | {"judged": self.judged},
        )
        if self.kept:
            earlier = classify.pipeline_bundle(self.kept.classifier.pipeline_)
            meta["kept"], tables["kept"] = [self.kept.lesson, earlier.meta], self.kept.judged
            arrays |= {_KEPT + name: array.copy() for name, array in earlier.arrays.items()}
        return Bundle(meta, arrays, tables)

    @classmethod
    def from_bundle(cls, bundle: Bundle) -> Labelling:
        check_version(bundle.meta["version"], _VERSION, "This project", "classifier")
        meta, arrays, judged = bundle.meta, bundle.arrays, bundle.tables["judged"]
        decisions, classifier = decisions_from(bundle), _classifier(meta["classifier"], arrays)
        if meta["version"] == 1:  # whose random order went by the rows
            judged = judged.assign(earned=judged.get("earned", True), mark=np.nan)
            return _keeping(cls(decisions, np.random.default_rng(1).random(len(judged)), classifier, judged))
        kept = None
        if "kept" in meta:
            own = {name.removeprefix(_KEPT): arrays[name] for name in arrays if name.startswith(_KEPT)}
            kept = _Kept(meta["kept"][0], _classifier(meta["kept"][1], own), bundle.tables["kept"])
        return cls(decisions, arrays["lots"], classifier, judged, kept)

    def retrained(self, posteriors: Posteriors, *stand_ins: pd.Series) -> Labelling:
        decisions, recipe, too_rare = self.decisions, self.recipe, self.decisions.too_rare
        unlearned = dict.fromkeys(map(label_key, [*too_rare, NO_LABEL]), "")
        taught = relabelled(decisions.taught, unlearned, recipe.label_separator)
        labels = _by_row(len(posteriors), *stand_ins, decisions.in_present_names(self.examples), taught)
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
        return replace(self, classifier=classify.as_classifier(pipeline), judged=judged)

    def refreshed(self, rows: Rows, posteriors: Posteriors, progress: Progress) -> Labelling:
        parts = [self.judged[~self.judged.index.isin(rows)]]
        for start in range(0, len(rows), _CHUNK_ROWS):
            progress("Classifying", start, len(rows))
            chunk = rows[start : start + _CHUNK_ROWS]
            documents = posteriors[chunk]
            judged, _ = self.classifier.pipeline_.judge(documents)
            parts.append(judged.set_axis(chunk).assign(current=True, mark=_marks(documents)))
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
    when added documents are shuffled in. A row is asked again if its answer was not offered every label.
    """
    order, answers = _shuffled(labelling, among)
    whole = np.isin(order, answers.index[~answers["unoffered"].astype(bool)])
    return order[np.logical_and.accumulate(whole)], order[~whole]


def interrupted_sample(labelling: Labelling, among: NDArray[np.bool_]) -> str:
    """Say how many answers wait for documents that were drawn before them, such as added ones, if any do."""
    order, answers = _shuffled(labelling, among)
    return _interruption(np.isin(order, answers.index))


def _interruption(answered: NDArray[np.bool_]) -> str:
    if not len(waiting := np.flatnonzero(answered & ~np.logical_and.accumulate(answered))):
        return ""
    return (
        f" Answers that are kept, but do not count yet: {len(waiting):,}. They do once you have checked "
        f"{counted((~answered[: waiting[-1]]).sum(), 'more document')} that the sample now includes."
    )


def shares_among(labelling: Labelling, posteriors: Posteriors, among: NDArray[np.bool_]) -> Shares:
    order, answers = _shuffled(labelling, among)
    answered = np.isin(order, answers.index)
    checked = answers.loc[order[np.logical_and.accumulate(answered)]]
    labels = labelling.own_labels(len(posteriors))
    labels[checked.index[checked["label"] == NO_LABEL]] = NO_LABEL  # if open, it still rules labels out
    shares = estimate_shares(
        labelling.classifier.pipeline_,
        posteriors if among.all() else posteriors[among],
        labels[among],
        (np.cumsum(among) - 1)[checked.index],
        checked["unoffered"].tolist(),
        true_examples=labelling.recipe.origin == "column",
    )
    return replace(shares, basis=shares.basis + _interruption(answered))


def _grown(before: Labelling, posteriors: Posteriors, progress: Progress) -> Labelling:
    """Adapt the classifier to added documents, and judge them. The earlier ones keep their verdicts."""
    size = len(before.judged)
    grown = replace(
        before,
        lots=_with_lots(before.lots, posteriors),
        classifier=before.classifier.adapted_to(posteriors),
        judged=before.judged.fillna({"mark": pd.Series(_marks(posteriors))}),  # format 1 had no marks
    )
    return _keeping(grown.refreshed(np.arange(size, len(posteriors)), posteriors, progress))


def _keeping(labelling: Labelling) -> Labelling:
    return replace(labelling, kept=_Kept(labelling.decisions.lesson, labelling.classifier, labelling.judged))


def _shuffled(labelling: Labelling, among: NDArray[np.bool_]) -> tuple[Rows, pd.DataFrame]:
    """Return the rows that a sample is drawn from, in their random order, and the sampled answers."""
    decisions, order = labelling.decisions, np.argsort(labelling.lots, kind="stable")
    order = order[among[order] & labelling.judged["probability"].notna().to_numpy()[order]]
    order = order[~np.isin(order, decisions.given.index) & ~np.isin(order, decisions.taught.index)]
    return order, decisions.answers[decisions.answers["sampled"]]


def _with_lots(lots: NDArray[np.float64], posteriors: Posteriors) -> NDArray[np.float64]:
    """Draw for the documents that have no lot yet."""
    return np.concatenate([lots, geometry.lots(posteriors)[len(lots) :]])


def _marks(posteriors: Posteriors) -> NDArray[np.float64]:
    """Return a number for each document that changes with its posterior."""
    return posteriors.mean.sum(axis=1, dtype=np.float64)


def _classifier(meta: dict, arrays: dict[str, np.ndarray]) -> Classifier:
    return classify.as_classifier(classify.pipeline_from(Bundle(meta, arrays)))


def _unjudged(size: int) -> pd.DataFrame:
    columns = {"closest": "", "probability": np.nan, "fits": True, "earned": True, "current": False}
    return pd.DataFrame(columns | {"mark": np.nan}, index=pd.RangeIndex(size))


def _by_row(size: int, *layers: pd.Series) -> Labels:
    labels = np.full(size, "", dtype=object)
    for layer in layers:
        labels[layer.index.to_numpy(dtype=np.intp)] = layer.to_numpy(dtype=object)
    return labels
