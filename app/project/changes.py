"""What incoming files hold that is new, known or changed, and what the user's choice makes of that."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mbay_core.io import OFFSET, STOCK, Corpus, concatenate

from .repeats import NEW, TELLING_BYTES, Cells, Rows, recognise, same_dates

Choice = Literal["update", "keep", "add"]


@dataclass(frozen=True)
class Intake:
    """What is to be saved. The first documents replace the project's `rows`, and the others are added."""

    corpus: Corpus
    rows: list[int]
    rewords: bool = False  # some of these get another text or language

    @property
    def added(self) -> int:
        return len(self.corpus) - len(self.rows)


@dataclass(frozen=True, eq=False)
class Comparison:
    """Incoming rows beside the project's documents, and beside those of the upload's earlier files."""

    both: Corpus  # the project's documents, then the incoming ones. All row numbers are this table's.
    size: int  # of the project
    known: pd.Series  # by incoming row, the earlier row that is the same document
    changes: pd.DataFrame  # by changed incoming row, which columns differ
    doubtful: Rows  # incoming rows that only share an id or a long text with an earlier one
    with_ids: Collection[str]
    suggested: Choice

    @property
    def new(self) -> int:
        return len(self.both) - self.size - len(self.known)

    @property
    def unchanged(self) -> int:
        return len(self.known) - len(self.changes)

    def examples(self, each: int = 3) -> pd.DataFrame:
        """Return the first changes in each column: its name, and the document and cells."""
        table, rows = self.both.table, []
        for name, changed in self.changes.items():
            for row in changed.index[changed][:each]:
                old, new = table.loc[self.known[row]], table.loc[row]
                rows.append((name, old["id"], old["text"], old[name], new[name]))
        return pd.DataFrame(rows, columns=["column", "id", "text", "before", "after"])

    def intake(self, changed: Choice | None = None, repeats: bool = False) -> Intake:
        """Apply the choice for `changed` documents. With `repeats`, the unchanged are added again."""
        table, changed = self.both.table.copy(), changed or self.suggested
        added = np.arange(len(table)) >= self.size
        added[self.known.index] = repeats
        added[self.changes.index] = changed == "add"
        changes = self.changes if changed == "update" else self.changes[:0]
        for name, differs in changes.items():
            # Of several files' versions, the last counts. A text's note and stock go with it.
            versions = self.known[differs.index[differs]].drop_duplicates(keep="last")
            for column in table.columns.intersection([name, "note", STOCK]) if name == "text" else [name]:
                table.loc[versions.to_numpy(), column] = table[column][versions.index].array
        rows = np.unique(self.known[changes.index])
        rows = rows[rows < self.size]
        _number_on(table, self.size, added & ~table["source"].isin(self.with_ids).to_numpy())
        chosen = table.iloc[np.r_[rows, np.flatnonzero(added)]].reset_index(drop=True)
        rewords = len(rows) > 0 and bool({"text", "language"} & set(changes.columns))
        return Intake(Corpus(chosen, self.both.warnings), rows.tolist(), rewords)


def compare(
    existing: Corpus | None,
    incoming: Corpus,
    with_ids: Collection[str] = (),
    batches: NDArray | None = None,
    trusting: bool = False,
) -> Comparison:
    """Recognise the incoming documents, and find what has changed in them.

    `with_ids` are the incoming sources whose ids are the user's own, and `batches` has the batch of each
    `existing` document. With `trusting`, the doubtful rows count as known.
    """
    both = concatenate([incoming] if existing is None else [existing, incoming])
    table, size = both.table, len(both) - len(incoming)
    cells = Cells(
        table, np.r_[np.zeros(size) if batches is None else batches + 1, np.full(len(incoming), 2**31)]
    )
    partner, rows, doubtful = (
        np.full(len(table), NEW),
        np.arange(len(table)),
        np.zeros(len(table), dtype=bool),
    )
    differences = []
    # Files that are one document each are compared as one table.
    earlier = rows[:size]
    for source, group in pd.Series(rows[size:]).groupby(
        table["source"].mask(cells.whole, "/")[size:].to_numpy(), sort=False
    ):
        file = group.to_numpy()
        if len(earlier):
            sure, likely = recognise(cells, earlier, file, source in with_ids)
            partner[file] = np.maximum(sure, likely) if trusting else sure
            doubtful[file] = likely != NEW
        if source == "/":
            _link_files(cells, partner, earlier[cells.whole[earlier]], file)
        # What could not be read replaces nothing.
        known = file[(partner[file] != NEW) & ~cells.unread[file]]
        differences.append(_differences(table, cells, file, known, partner[known], source in with_ids))
        earlier = np.r_[earlier, file[partner[file] == NEW]]
    changes = pd.concat(differences).reindex(columns=table.columns).eq(True).sort_index()
    changes = changes.loc[changes.any(axis=1), changes.any()]
    links = pd.Series(partner)[partner != NEW]
    suggested: Choice = "add" if not trusting and _is_a_wave(cells, links) else "update"
    return Comparison(both, size, links, changes, rows[doubtful & (partner == NEW)], with_ids, suggested)


def restocked(before: Corpus, after: Corpus) -> Intake:
    """Return the documents of which other stock text is set aside `after`."""
    old, new = (own.table.reindex(columns=[STOCK], fill_value="")[STOCK] for own in (before, after))
    rows = np.flatnonzero(old != new)
    return Intake(Corpus(after.table.iloc[rows].reset_index(drop=True)), rows.tolist(), rewords=True)


def _is_a_wave(cells: Cells, links: pd.Series) -> bool:
    """Say whether the rows start over from an earlier file's first, and each is of another day.

    Even with the same texts, that is rather a new wave than an update. And a batch can be taken back.
    """
    old, new = links.to_numpy(), links.index.to_numpy()
    days = np.abs(cells.written[old] - cells.written[new]) / np.timedelta64(1, "D")
    return bool((days >= 1).all() and ((cells.lines[old] == 1) & (cells.lines[new] == 1)).any())


def _link_files(cells: Cells, partner: Rows, earlier: Rows, files: Rows) -> None:
    """Link the copies among whole files. One that could not be read, then or now, is known by its name."""
    named = dict(zip(cells.codes["id"][earlier], earlier, strict=True))
    first: dict[np.uint64, int] = {}
    for row in files:
        namesake = named.get(cells.codes["id"][row])
        if partner[row] == NEW and namesake is not None and cells.unread[[row, namesake]].any():
            partner[row] = namesake
        if cells.sizes[row] >= TELLING_BYTES:
            copied = first.setdefault(cells.codes["text"][row], row if partner[row] == NEW else partner[row])
            if partner[row] == NEW and copied != row:
                partner[row] = copied


def _differences(
    table: pd.DataFrame, cells: Cells, file: Rows, new: Rows, old: Rows, with_ids: bool
) -> pd.DataFrame:
    """Compare the columns that the file fills. The project keeps those that the file lacks."""
    columns = cells.codes | {"date": same_dates(cells.dates, file, file)}  # it may have lost its time
    filled = {name for name, codes in columns.items() if codes[file].any()} | {"text"}
    filled |= {"date as typed", OFFSET} & set(table.columns) if "date" in filled else set()
    return pd.DataFrame(
        {name: columns[name][old] != columns[name][new] for name in filled if with_ids or name != "id"}, new
    )


def _number_on(table: pd.DataFrame, size: int, rows: NDArray[np.bool_]) -> None:
    """Renumber these rows, which have no ids of the user's, going on from the project's highest."""
    taken, numbered = table["id"][:size], rows & table["id"].str.fullmatch(r"[0-9]+").to_numpy()
    if table["id"][numbered].isin(taken).any():
        highest = max(map(int, taken[taken.str.fullmatch(r"[0-9]{1,12}")]), default=0)
        table.loc[numbered, "id"] = [str(highest + number) for number in range(1, numbered.sum() + 1)]
