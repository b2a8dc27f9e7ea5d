"""What a transfer experiment found."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd
from pandas.api.types import union_categoricals

from mbay_core._storage import Bundle
from mbay_core.classify._versions import check_version

TRANSFER_PART = "transfer"
_VERSION = 1
_PAIR = ["classifier", "source", "target"]


@dataclass(frozen=True, eq=False)
class Transfer:
    """Both tables are keyed by classifier, source, target and split."""

    scores: pd.DataFrame  # accuracy, macro_f1, documents
    predictions: pd.DataFrame  # row, label, predicted, probability, correct
    notes: list[str]
    curve: pd.DataFrame = field(default_factory=pd.DataFrame)  # see `learning_curve`

    @classmethod
    def collect(cls, outcomes: Sequence[tuple[pd.DataFrame, pd.DataFrame]], notes: list[str]) -> Transfer:
        scores, parts = zip(*outcomes, strict=True)
        predictions = {
            name: union_categoricals([part[name] for part in parts])
            if dtype == "category"
            else np.concatenate([part[name] for part in parts])
            for name, dtype in parts[0].dtypes.items()
        }
        return cls(pd.concat(scores, ignore_index=True), pd.DataFrame(predictions), notes)

    def table(self) -> pd.DataFrame:
        """One row a classifier and pair. With a single split, `std` is the accuracy's standard error."""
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
        """`zero_shot` and `in_language` for each classifier, every pair counting the same."""
        table = self.table()
        kind = np.where(table["source"] == table["target"], "in_language", "zero_shot")
        means = table.assign(kind=kind).pivot_table(measure, "classifier", "kind", sort=False)
        return means.reindex(columns=["zero_shot", "in_language"]).rename_axis(columns=None)

    def matrix(self, classifier: str, measure: str = "accuracy") -> pd.DataFrame:
        """Sources down, targets across."""
        table = self.table()
        return table[table["classifier"] == classifier].pivot(
            index="source", columns="target", values=measure
        )

    def pair(self, classifier: str, source: str, target: str) -> pd.DataFrame:
        """One cell's predictions, all splits together."""
        rows = self.predictions
        return rows[
            (rows["classifier"] == classifier) & (rows["source"] == source) & (rows["target"] == target)
        ]

    def pooled(self, classifier: str, zero_shot: bool = True) -> pd.DataFrame:
        """The predictions of all zero-shot pairs, or of all in-language ones."""
        rows = self.predictions[self.predictions["classifier"] == classifier]
        same = rows["source"].cat.set_categories(rows["target"].cat.categories) == rows["target"]
        return rows[same != zero_shot]

    def to_bundle(self) -> Bundle:
        tables = {"scores": self.scores, "predictions": self.predictions, "curve": self.curve}
        return Bundle({"version": _VERSION, "notes": self.notes}, tables=tables)

    @classmethod
    def from_bundle(cls, bundle: Bundle) -> Transfer:
        check_version(bundle, "transfer result", _VERSION)
        return cls(**bundle.tables, notes=bundle.meta["notes"])
