"""What a user has decided about labels: where they come from, their renames, and the answers in Review.

Nothing here needs a classifier or an embedding. Documents are known by their row numbers.
"""

import hashlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mbay_core.classify import (
    DEFAULT_METHOD,
    DEFAULT_THRESHOLD,
    NO_LABEL,
    Names,
    distinct_labels,
    split_labels,
)
from mbay_core.errors import MBayError
from mbay_core.io import label_key

LEAST_ANSWERS = 3  # for a new label to be learned: from fewer, it would take documents that are merely odd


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


def _answer_table(
    rows: Sequence[int] = (), label: str = "", scheme: str = "", sampled: bool = False
) -> pd.DataFrame:
    table = pd.DataFrame({"row": np.array(rows, dtype=np.int64), "label": label, "scheme": scheme})
    return table.astype({"label": "str", "scheme": "str"}).assign(sampled=sampled)


@dataclass(frozen=True, eq=False)
class LabelDecisions:
    recipe: Recipe
    examples: pd.Series  # label by row
    names: Names | None
    # Row, label, scheme and sampled; oldest first. A sampled answer is kept from training, to measure with.
    corrections: pd.DataFrame = field(default_factory=_answer_table)
    renames: dict[str, str] = field(default_factory=dict)  # by the key of an example's label, or of a name

    @cached_property
    def scheme(self) -> str:
        """The name of this set of labels. Answers that were given for another must not add stray labels."""
        if self.recipe.origin == "column":
            return f"column {self.recipe.detail}"
        keys = "\n".join(sorted(map(label_key, self._source_labels)))
        return f"{self.recipe.origin} {hashlib.sha256(keys.encode()).hexdigest()[:16]}"

    @cached_property
    def answers(self) -> pd.DataFrame:
        """The latest answer for each row, among those that apply to this set of labels."""
        return self.corrections[self._applying].drop_duplicates("row", keep="last").set_index("row")

    @property
    def given(self) -> pd.Series:
        """The examples whose labels are the user's own."""
        return self.in_present_names(self.examples) if self.recipe.origin == "column" else self.examples[:0]

    @cached_property
    def taught(self) -> pd.Series:
        """The answers that the classifier may learn from."""
        return self.answers["label"][~self.answers["sampled"]]

    @property
    def too_rare(self) -> list[str]:
        """The new labels that too few answers have used for the classifier to learn them."""
        uses = Counter(name for cell in self.taught for name in self._new_labels(cell))
        return sorted(name for name, count in uses.items() if count < LEAST_ANSWERS and name != NO_LABEL)

    def present_name(self, label: str) -> str:
        """Return what a label of the examples or names is called after renaming and merging."""
        return self.renames.get(label_key(label), label)

    def in_present_names(self, labels: pd.Series) -> pd.Series:
        return relabelled(labels, self.renames, self.recipe.label_separator)

    def answered(self, row: int, label: str, sampled: bool = False) -> Self:
        answer = _answer_table([row], label, self.scheme, sampled)
        return replace(self, corrections=pd.concat([self.corrections, answer], ignore_index=True))

    def without_answer(self, row: int) -> Self:
        return replace(self, corrections=self.corrections[self.corrections["row"] != row])

    def without_answers(self) -> Self:
        return replace(self, corrections=self.corrections[~self._applying])

    def renamed(self, old: str, new: str, labels: Sequence[str]) -> Self:
        """Rename a label. If `new` is another of the present `labels`, the two are merged."""
        separator, key = self.recipe.label_separator, label_key(old)
        new = {label_key(name): name for name in labels if name != old}.get(label_key(new), new.strip())
        if not new or new == NO_LABEL or (separator and separator in new):
            raise MBayError(f'"{new}" cannot be the name of a label. Choose another.')
        sources = [
            label_key(name) for name in self._source_labels if label_key(self.present_name(name)) == key
        ]
        return self._with_renames(self.renames | dict.fromkeys(sources, new), {key: new})

    def without_renames(self) -> Self:
        """An answer with a merged label goes to the label that gave its name, if one did."""
        kept_last = sorted(self._source_labels, key=lambda name: label_key(name) not in self.renames)
        return self._with_renames({}, {label_key(self.present_name(name)): name for name in kept_last})

    def among(self, kept: NDArray[np.bool_]) -> Self:
        """Keep the decisions about the documents in this mask, under their new row numbers."""
        new_row, rows = np.cumsum(kept) - 1, self.examples.index.to_numpy(dtype=np.intp)
        left = replace(self, examples=self.examples.set_axis(new_row[rows])[kept[rows]])
        corrections = self.corrections[kept[self.corrections["row"]]]
        # A set of topics is known by its labels, and may just have lost one.
        schemes = corrections["scheme"].replace(self.scheme, left.scheme)
        return replace(left, corrections=corrections.assign(row=new_row[corrections["row"]], scheme=schemes))

    @cached_property
    def _source_labels(self) -> Sequence[str]:
        separator = self.recipe.label_separator
        return self.names.labels if self.names else distinct_labels(self.examples.unique(), separator)

    @cached_property
    def _source_keys(self) -> set[str]:
        return {label_key(self.present_name(name)) for name in self._source_labels}

    @cached_property
    def _applying(self) -> NDArray[np.bool_]:
        """Which corrections were made for this set of labels, or use only labels that it has."""
        shared = [not self._new_labels(cell) for cell in self.corrections["label"]]
        return np.array(shared, bool) | (self.corrections["scheme"] == self.scheme).to_numpy()

    def _new_labels(self, cell: str) -> list[str]:
        names = split_labels(cell, self.recipe.label_separator)
        return [name for name in names if label_key(name) not in self._source_keys]

    def _with_renames(self, renames: dict[str, str], in_answers: dict[str, str]) -> Self:
        answers = self.corrections["label"]
        corrections = self.corrections.assign(
            label=answers.mask(self._applying, relabelled(answers, in_answers, self.recipe.label_separator)),
            scheme=self.corrections["scheme"].mask(self._applying, self.scheme),
        )
        return replace(self, renames=renames, corrections=corrections)


def relabelled(labels: pd.Series, renames: dict[str, str], separator: str | None) -> pd.Series:
    """Apply `renames`, which is by label key. A label that is renamed to "" is dropped."""
    if not renames:
        return labels

    def rename(cell: str) -> str:
        names = {renames.get(label_key(name), name) for name in split_labels(cell, separator)}
        return (separator or "").join(sorted(names - {""}))

    return labels.map({cell: rename(cell) for cell in labels.unique()}).astype("str")
