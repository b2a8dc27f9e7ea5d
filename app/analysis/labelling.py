"""A project's labels: how its classifier is trained, the user's corrections, and the predictions."""

from __future__ import annotations

import hashlib
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mbay_core.classify import (
    DEFAULT_METHOD,
    DEFAULT_THRESHOLD,
    NO_LABEL,
    Classifier,
    Labels,
    Names,
    Options,
    Pipeline,
    Rows,
    as_classifier,
    distinct_labels,
    listed,
    name_vectors,
    parse_names,
    pipeline_bundle,
    pipeline_from,
    split_labels,
    verdicts,
)
from mbay_core.errors import MBayError, Progress, silent
from mbay_core.io import Bundle, check_version, label_key
from mbay_core.model import Posteriors

from .label_shares import Shares, estimate_shares

if TYPE_CHECKING:
    from mbay_core.model import Model

_VERSION = 1
_CHUNK_ROWS = 5000
# After a correction only the head of the review queue is classified again, so that the next comes at once.
_REFRESHED_AT_ONCE = 3000
_LEAST_ANSWERS = 3  # for a new label to be learned: from fewer, it would take documents that are merely odd


@dataclass(frozen=True)
class Recipe:
    origin: Literal["column", "names", "topics"]
    detail: str = ""  # the column's name, or the label names as typed
    method: str = DEFAULT_METHOD
    centre: bool = True
    self_train: bool = True
    label_separator: str | None = None
    threshold: float = DEFAULT_THRESHOLD
    languages: Sequence[str] = ()  # chosen for the examples, or the one of the names; empty if not chosen
    every_split: bool = False  # rows that a split column holds out are examples too


@dataclass(frozen=True, eq=False)
class Labelling:
    """Immutable. Documents are known by their row numbers."""

    recipe: Recipe
    examples: pd.Series  # label by row
    names: Names | None
    # Row, label, scheme and sampled; oldest first. A sampled answer is kept from training, to measure with.
    corrections: pd.DataFrame
    classifier: Classifier = field(default_factory=Classifier)
    judged: pd.DataFrame = field(default_factory=pd.DataFrame)  # as `Pipeline.judge` gives it, and current
    renames: dict[str, str] = field(default_factory=dict)  # by the key of an example's label, or of a name

    @classmethod
    def start(
        cls,
        recipe: Recipe,
        posteriors: Posteriors,
        examples: pd.Series | None = None,
        names: Names | None = None,
        earlier: Labelling | None = None,
    ) -> Labelling:
        """Train from examples or from names, keeping the `earlier` corrections."""
        examples = pd.Series(dtype="str") if examples is None else examples[examples.str.strip() != ""]
        started = cls(
            recipe, examples, names, _corrections([], "", "") if earlier is None else earlier.corrections
        )
        if earlier and (
            earlier.scheme == started.scheme or earlier.recipe.origin == recipe.origin == "names"
        ):
            started = replace(started, renames=earlier.renames)
        return started.retrained(posteriors)

    @cached_property
    def scheme(self) -> str:
        """Which codebook this is, so that answers given for another do not add stray labels."""
        if self.recipe.origin == "column":
            return f"column {self.recipe.detail}"
        keys = "\n".join(sorted(map(label_key, self._source_labels)))
        return f"{self.recipe.origin} {hashlib.sha256(keys.encode()).hexdigest()[:16]}"

    @property
    def corrected(self) -> pd.Series:
        """Label by row, for the answers that apply to this codebook, oldest first."""
        return self._answers["label"]

    @property
    def given(self) -> pd.Series:
        """Label by row, for the examples whose labels are the user's own."""
        return self.in_present_names(self.examples) if self.recipe.origin == "column" else self.examples[:0]

    def in_present_names(self, labels: pd.Series) -> pd.Series:
        """Labels as the examples spell them, after any renaming and merging."""
        return _renamed(labels, self.renames, self.recipe.label_separator)

    def own_labels(self, size: int) -> Labels:
        """For each of so many rows, the label that the user gave as an example or an answer, if any."""
        spelling, separator = {label_key(name): name for name in self.labels}, self.recipe.label_separator
        return _by_row(size, *(_renamed(own, spelling, separator) for own in (self.given, self.corrected)))

    @property
    def labels(self) -> list[str]:
        """The classifier's, and those that too few answers have used for it to learn them."""
        answered = distinct_labels(self.corrected.to_numpy(), self.recipe.label_separator)
        spelling = {label_key(name): name for name in [*answered, *self.classifier.classes_]}
        return sorted(set(spelling.values()) - {NO_LABEL})

    def correct(self, row: int, label: str, posteriors: Posteriors, sampled: bool = False) -> Labelling:
        answer = _corrections([row], label, self.scheme, sampled)
        return self._with_corrections(pd.concat([self.corrections, answer]), posteriors)

    def take_back(self, row: int, posteriors: Posteriors) -> Labelling:
        return self._with_corrections(self.corrections[self.corrections["row"] != row], posteriors)

    def without_answers(self, posteriors: Posteriors) -> Labelling:
        return self._with_corrections(self.corrections[~self._applying], posteriors)

    def renamed(self, old: str, new: str, posteriors: Posteriors) -> Labelling:
        """With the name of another label, the two are merged."""
        separator = self.recipe.label_separator
        others = {label_key(name): name for name in self.labels if name != old}
        new = others.get(label_key(new), new.strip())
        if not new or new == NO_LABEL or (separator and separator in new):
            raise MBayError(f'"{new}" cannot be the name of a label. Choose another.')
        present = {label_key(name): self.renames.get(label_key(name), name) for name in self._source_labels}
        renames = self.renames | {
            key: new for key, name in present.items() if label_key(name) == label_key(old)
        }
        return self._relabelled(renames, {label_key(old): new}, posteriors)

    def without_renames(self, posteriors: Posteriors) -> Labelling:
        """An answer with a merged label goes to the label that gave its name, if one did."""
        originals = {
            label_key(self.renames.get(label_key(name), name)): name
            for name in sorted(self._source_labels, key=lambda name: label_key(name) not in self.renames)
        }
        return self._relabelled({}, originals, posteriors)

    def with_model(self, model: Model, posteriors: Posteriors, progress: Progress = silent) -> Labelling:
        """Trained again on the same documents as `model` places them."""
        recipe, names = self.recipe, None
        if self.names:
            names = name_vectors(model, parse_names(recipe.detail), next(iter(recipe.languages), None))
        moved = replace(self, names=names, judged=pd.DataFrame())
        return moved.retrained(posteriors).up_to_date(posteriors, progress)

    def among(self, kept: NDArray[np.bool_], posteriors: Posteriors) -> Labelling:
        """For the documents in this mask alone, whose `posteriors` these are."""
        new_row = np.cumsum(kept) - 1
        examples = self.examples[kept[self.examples.index.to_numpy(dtype=np.intp)]]
        corrections = self.corrections[kept[self.corrections["row"]]]
        left = replace(
            self,
            examples=examples.set_axis(new_row[examples.index.to_numpy(dtype=np.intp)]),
            corrections=corrections.assign(row=new_row[corrections["row"]]),
            judged=pd.DataFrame(),
        )
        # A codebook of topics is known by its labels, and may just have lost one.
        schemes = left.corrections["scheme"].replace(self.scheme, left.scheme)
        left = replace(left, corrections=left.corrections.assign(scheme=schemes))
        with suppress(MBayError):  # too few examples are left, so the classifier stays as it was trained
            left = left.retrained(posteriors)
        return left.up_to_date(posteriors)

    def with_threshold(self, threshold: float) -> Labelling:
        return replace(self, recipe=replace(self.recipe, threshold=threshold))

    def up_to_date(self, posteriors: Posteriors, progress: Progress = silent) -> Labelling:
        """Itself, or a copy in which the present classifier has judged every document."""
        if len(self.judged) < len(posteriors):
            classifier = self.classifier.adapted_to(posteriors)
            grown = replace(self, classifier=classifier, judged=_unjudged(len(posteriors)))
            return grown.up_to_date(posteriors, progress)
        stale = np.flatnonzero(~self.judged["current"].to_numpy())
        return self._refreshed(stale, posteriors, progress) if len(stale) else self

    def results(self, posteriors: Posteriors) -> pd.DataFrame:
        """As `Classifier.classify` gives them, with the corrections in place of predictions."""
        table = verdicts(self.judged, posteriors, self.recipe.threshold)
        corrected = self.corrected
        table.loc[corrected.index, "label"] = corrected
        table.loc[corrected.index, ["probability", "status", "note"]] = (1.0, "reviewed", "")
        return table

    def queue(self) -> Rows:
        """Rows to review: those without a given label first, and among them the least certain."""
        probability = self.judged["probability"].to_numpy()
        order = np.lexsort((probability, self.judged.index.isin(self.given.index)))
        return order[~np.isnan(probability[order]) & ~np.isin(order, self.corrected.index)]

    def random_sample(self, among: NDArray[np.bool_]) -> tuple[Rows, Rows]:
        """The rows checked so far, and those to check next, in one fixed shuffle of the unlabelled rows.

        Only the unbroken run of answers at its start is a random sample. That stays true under filters, and
        when added documents are shuffled in.
        """
        order = np.argsort(np.random.default_rng(1).random(len(self.judged)))
        sampled = self._answers["sampled"]
        order = order[among[order] & self.judged["probability"].notna().to_numpy()[order]]
        order = order[~np.isin(order, self.given.index) & ~np.isin(order, sampled.index[~sampled])]
        answered = np.isin(order, sampled.index)
        return order[np.logical_and.accumulate(answered)], order[~answered]

    def shares(self, posteriors: Posteriors, among: NDArray[np.bool_]) -> Shares:
        """Of the documents in the mask `among`."""
        checked = np.zeros(len(posteriors), dtype=bool)
        checked[self.random_sample(among)[0]] = True
        return estimate_shares(
            self.classifier.pipeline_,
            posteriors if among.all() else posteriors[among],
            self.own_labels(len(posteriors))[among],
            checked[among],
            true_examples=self.recipe.origin == "column",
        )

    def to_bundle(self) -> Bundle:
        bundle = pipeline_bundle(self.classifier.pipeline_)
        meta = {"version": _VERSION, "recipe": asdict(self.recipe), "classifier": bundle.meta}
        meta["renames"] = self.renames
        arrays = dict(bundle.arrays)
        if self.names:
            meta["names"], arrays["names"] = list(self.names.labels), self.names.vectors
        examples = self.examples.rename("label").rename_axis("row").reset_index()
        return Bundle(
            meta, arrays, {"examples": examples, "corrections": self.corrections, "judged": self.judged}
        )

    @classmethod
    def from_bundle(cls, bundle: Bundle) -> Labelling:
        check_version(bundle.meta["version"], _VERSION, "This project", "classifier")
        meta, tables = bundle.meta, bundle.tables
        judged, corrections = tables["judged"], tables["corrections"]
        opened = cls(
            Recipe(**meta["recipe"] | {"languages": tuple(meta["recipe"].get("languages", ()))}),
            tables["examples"].set_index("row")["label"],
            Names(tuple(meta["names"]), bundle.arrays["names"]) if "names" in meta else None,
            corrections.assign(sampled=corrections.get("sampled", False)),
            as_classifier(pipeline_from(Bundle(meta["classifier"], bundle.arrays))),
            judged.assign(earned=judged.get("earned", True)),
            meta.get("renames", {}),
        )
        # The first release had one scheme for all label names, and one for all topics.
        schemes = corrections["scheme"].replace(opened.recipe.origin, opened.scheme)
        return replace(opened, corrections=opened.corrections.assign(scheme=schemes))

    @cached_property
    def _source_labels(self) -> Sequence[str]:
        separator = self.recipe.label_separator
        return self.names.labels if self.names else distinct_labels(self.examples.unique(), separator)

    @cached_property
    def _codebook(self) -> set[str]:
        """The keys of the labels that the examples or names bring."""
        return {label_key(self.renames.get(label_key(name), name)) for name in self._source_labels}

    @cached_property
    def _applying(self) -> NDArray[np.bool_]:
        """Which corrections were made for this codebook, or use only labels that it has."""
        shared = [not self._new_labels(cell) for cell in self.corrections["label"]]
        return np.array(shared, bool) | (self.corrections["scheme"] == self.scheme).to_numpy()

    @cached_property
    def _answers(self) -> pd.DataFrame:
        return self.corrections[self._applying].drop_duplicates("row", keep="last").set_index("row")

    @cached_property
    def taught(self) -> pd.Series:
        """The answers that the classifier may learn from."""
        return self.corrected[~self._answers["sampled"]]

    def _new_labels(self, cell: str) -> list[str]:
        names = split_labels(cell, self.recipe.label_separator)
        return [name for name in names if label_key(name) not in self._codebook]

    def _relabelled(
        self, renames: dict[str, str], in_answers: dict[str, str], posteriors: Posteriors
    ) -> Labelling:
        answers = self.corrections["label"]
        changed = _renamed(answers, in_answers, self.recipe.label_separator)
        corrections = self.corrections.assign(
            label=np.where(self._applying, changed, answers),
            scheme=np.where(self._applying, self.scheme, self.corrections["scheme"]),
        ).astype({"label": "str", "scheme": "str"})
        relabelled = replace(self, renames=renames, corrections=corrections)
        return relabelled.retrained(posteriors).up_to_date(posteriors)

    def _with_corrections(self, corrections: pd.DataFrame, posteriors: Posteriors) -> Labelling:
        changed = replace(self, corrections=corrections)
        if changed.taught.equals(self.taught):
            return changed
        return changed.retrained(posteriors).head_refreshed(posteriors)

    def retrained(self, posteriors: Posteriors) -> Labelling:
        recipe, separator = self.recipe, self.recipe.label_separator
        uses = Counter(name for cell in self.taught for name in self._new_labels(cell))
        waiting = sorted(name for name, count in uses.items() if count < _LEAST_ANSWERS and name != NO_LABEL)
        taught = _renamed(self.taught, dict.fromkeys(map(label_key, [*waiting, NO_LABEL]), ""), separator)
        labels = _by_row(len(posteriors), self.in_present_names(self.examples), taught)
        options = Options(recipe.method, recipe.centre, recipe.self_train, label_separator=separator)
        if self.names:
            present = tuple(self.renames.get(label_key(name), name) for name in self.names.labels)
            if len(set(present)) < 2:
                raise MBayError("A classifier needs at least two labels.")
            pipeline = Pipeline.from_names(options, replace(self.names, labels=present), posteriors, labels)
        else:
            pipeline = Pipeline.from_examples(options, posteriors, labels)
        if waiting:
            pipeline.notes.append(
                f"A new label is learned from {_LEAST_ANSWERS} answers on. Too few have {listed(waiting)}."
            )
        judged = self.judged.assign(current=False) if len(self.judged) else _unjudged(len(posteriors))
        return replace(self, classifier=as_classifier(pipeline), judged=judged)

    def head_refreshed(self, posteriors: Posteriors) -> Labelling:
        if len(self.judged) <= _REFRESHED_AT_ONCE:
            return self.up_to_date(posteriors)
        return self._refreshed(self.queue()[:_REFRESHED_AT_ONCE], posteriors, silent)

    def _refreshed(self, rows: Rows, posteriors: Posteriors, progress: Progress) -> Labelling:
        parts = [self.judged.drop(index=rows)]
        for start in range(0, len(rows), _CHUNK_ROWS):
            progress("Classifying", start, len(rows))
            chunk = rows[start : start + _CHUNK_ROWS]
            parts.append(
                self.classifier.pipeline_.judge(posteriors[chunk])[0].set_axis(chunk).assign(current=True)
            )
        return replace(self, judged=pd.concat(parts).sort_index().reset_index(drop=True))


def _corrections(rows: list[int], label: str, scheme: str, sampled: bool = False) -> pd.DataFrame:
    table = pd.DataFrame({"row": np.array(rows, dtype=np.int64), "label": label, "scheme": scheme})
    return table.astype({"label": "str", "scheme": "str"}).assign(sampled=sampled)


def _renamed(labels: pd.Series, renames: dict[str, str], separator: str | None) -> pd.Series:
    """`renames` is by label key. A label that is renamed to "" is dropped."""
    if not renames:
        return labels

    def rename(cell: str) -> str:
        names = {renames.get(label_key(name), name) for name in split_labels(cell, separator)}
        return (separator or "").join(sorted(names - {""}))

    return labels.map({cell: rename(cell) for cell in labels.unique()}).astype("str")


def _unjudged(size: int) -> pd.DataFrame:
    columns = {"closest": "", "probability": np.nan, "fits": True, "earned": True, "current": False}
    return pd.DataFrame(columns, index=pd.RangeIndex(size))


def _by_row(size: int, *layers: pd.Series) -> Labels:
    labels = np.full(size, "", dtype=object)
    for layer in layers:
        labels[layer.index.to_numpy(dtype=np.intp)] = layer.to_numpy(dtype=object)
    return labels
