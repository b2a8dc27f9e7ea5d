"""A project's labels: how its classifier is trained, the user's corrections, and the predictions."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field, replace
from typing import Literal

import numpy as np
import pandas as pd

from mbay_core.classify.classifier import Classifier
from mbay_core.classify.confidence import verdicts
from mbay_core.classify.examples import Labels, distinct_labels, split_labels
from mbay_core.classify.methods import DEFAULT_METHOD, DEFAULT_THRESHOLD
from mbay_core.classify.names import Names
from mbay_core.classify.saving import classifier_bundle, classifier_from
from mbay_core.classify.splits import Rows
from mbay_core.corpus.corpus import label_key
from mbay_core.errors import Progress, silent
from mbay_core.posteriors import Posteriors
from mbay_core.storage import Bundle, check_version

_VERSION = 1
_CHUNK_ROWS = 5000
# After a correction only the head of the review queue is classified again, so that the next comes at once.
_REFRESHED_AT_ONCE = 3000


@dataclass(frozen=True)
class Recipe:
    origin: Literal["column", "names", "topics"]
    detail: str = ""  # the column's name, or the label names as typed
    method: str = DEFAULT_METHOD
    centre: bool = True
    self_train: bool = True
    label_separator: str | None = None
    threshold: float = DEFAULT_THRESHOLD

    @property
    def scheme(self) -> str:
        """Which set of labels this is, so that corrections made for another do not add stray classes."""
        return f"column {self.detail}" if self.origin == "column" else self.origin


@dataclass(frozen=True, eq=False)
class Labelling:
    """Immutable. Documents are known by their row numbers."""

    recipe: Recipe
    examples: pd.Series  # label by row
    names: Names | None
    corrections: pd.DataFrame  # row, label, scheme; oldest first
    classifier: Classifier = field(default_factory=Classifier)
    judged: pd.DataFrame = field(default_factory=pd.DataFrame)  # closest, probability, fits, current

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
        corrections = _corrections([], "", "") if earlier is None else earlier.corrections
        return cls(recipe, examples, names, corrections)._retrained(posteriors)

    @property
    def corrected(self) -> pd.Series:
        """Label by row, for the corrections that apply to this recipe, oldest first."""
        separator = self.recipe.label_separator
        known = self.names.labels if self.names else distinct_labels(self.examples.unique(), separator)
        keys = set(map(label_key, known))
        shared = [
            keys.issuperset(map(label_key, split_labels(c, separator))) for c in self.corrections["label"]
        ]
        rows = self.corrections[np.array(shared, bool) | (self.corrections["scheme"] == self.recipe.scheme)]
        return rows.drop_duplicates("row", keep="last").set_index("row")["label"]

    def correct(self, row: int, label: str, posteriors: Posteriors) -> Labelling:
        corrections = pd.concat([self.corrections, _corrections([row], label, self.recipe.scheme)])
        return replace(self, corrections=corrections)._retrained(posteriors)._head_refreshed(posteriors)

    def take_back(self, row: int, posteriors: Posteriors) -> Labelling:
        corrections = self.corrections[self.corrections["row"] != row]
        return replace(self, corrections=corrections)._retrained(posteriors)._head_refreshed(posteriors)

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
        given = self.judged.index.isin(self.examples.index) & (self.recipe.origin == "column")
        order = np.lexsort((probability, given))
        return order[~np.isnan(probability[order]) & ~np.isin(order, self.corrected.index)]

    def to_bundle(self) -> Bundle:
        bundle = classifier_bundle(self.classifier)
        meta = {"version": _VERSION, "recipe": asdict(self.recipe), "classifier": bundle.meta}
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
        return cls(
            Recipe(**meta["recipe"]),
            tables["examples"].set_index("row")["label"],
            Names(tuple(meta["names"]), bundle.arrays["names"]) if "names" in meta else None,
            tables["corrections"],
            classifier_from(Bundle(meta["classifier"], bundle.arrays)),
            tables["judged"],
        )

    def _retrained(self, posteriors: Posteriors) -> Labelling:
        recipe = self.recipe
        labels = _by_row(len(posteriors), self.examples, self.corrected)
        classifier = Classifier(
            recipe.method,
            centre=recipe.centre,
            self_train=recipe.self_train,
            label_separator=recipe.label_separator,
        )
        if self.names:
            classifier._fit_names(self.names, posteriors, labels)
        else:
            classifier.fit(posteriors, labels)
        judged = self.judged.assign(current=False) if len(self.judged) else _unjudged(len(posteriors))
        return replace(self, classifier=classifier, judged=judged)

    def _head_refreshed(self, posteriors: Posteriors) -> Labelling:
        if len(self.judged) <= _REFRESHED_AT_ONCE:
            return self.up_to_date(posteriors)
        return self._refreshed(self.queue()[:_REFRESHED_AT_ONCE], posteriors, silent)

    def _refreshed(self, rows: Rows, posteriors: Posteriors, progress: Progress) -> Labelling:
        parts = [self.judged.drop(index=rows)]
        for start in range(0, len(rows), _CHUNK_ROWS):
            progress("Classifying", start, len(rows))
            chunk = rows[start : start + _CHUNK_ROWS]
            parts.append(self.classifier._judge(posteriors[chunk])[0].set_axis(chunk).assign(current=True))
        return replace(self, judged=pd.concat(parts).sort_index().reset_index(drop=True))


def _corrections(rows: list[int], label: str, scheme: str) -> pd.DataFrame:
    table = pd.DataFrame({"row": np.array(rows, dtype=np.int64), "label": label, "scheme": scheme})
    return table.astype({"label": "str", "scheme": "str"})


def _unjudged(size: int) -> pd.DataFrame:
    columns = {"closest": "", "probability": np.nan, "fits": True, "current": False}
    return pd.DataFrame(columns, index=pd.RangeIndex(size))


def _by_row(size: int, *layers: pd.Series) -> Labels:
    labels = np.full(size, "", dtype=object)
    for layer in layers:
        labels[layer.index.to_numpy(dtype=np.intp)] = layer.to_numpy(dtype=object)
    return labels
