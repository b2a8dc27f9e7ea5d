"""Answers that were coded elsewhere, as examples: which codes each has, however the file lays that out."""

from __future__ import annotations

from collections.abc import Mapping

import pandas as pd

from mbay_core.errors import MBayError, Warn, listing, quoted
from mbay_core.io.corpus import QUESTION, Corpus, completed, label_key


def coded_answers(coded: Corpus, names: Mapping[int, str], warn: Warn) -> tuple[Corpus, pd.DataFrame]:
    """Return each different answer once, and a mask of its codes with a column for each topic."""
    table = _whole_rows(coded.table) if QUESTION in coded.table else coded.table
    table = table[table["text"].str.strip() != ""].reset_index(drop=True)
    numbers = {label_key(name): number for number, name in names.items()}
    parted = {cell: _parts(cell, numbers) for cell in table["label"].unique()}
    labels = table["label"].map(parted).explode().dropna()
    if labels.empty:
        raise MBayError("The examples have no labels. Put their codes in a column 'label', parted by ';'.")
    topic = labels.map(label_key).map(numbers)
    unknown = listing(
        f"{quoted(name)} ({size:,})" for name, size in labels[topic.isna()].value_counts().items()
    )
    if topic.isna().all():
        raise MBayError(
            f"None of the examples' labels is a code: {unknown}. Spell them as the codebook does, and part "
            "them by ';'."
        )
    if unknown:
        warn(f"These labels are not in the codebook, and count as no code: {unknown}. Check their spelling.")
    # A file may have a row for each code of an answer.
    answer, topic = pd.factorize(table["text"].str.split().str.join(" "))[0], topic.dropna().astype(int)
    given = pd.crosstab(answer[topic.index], topic.to_numpy())
    given = given.reindex(index=range(answer.max() + 1), columns=list(names), fill_value=0) > 0
    firsts = table.groupby(answer).head(1).reset_index(drop=True)
    return Corpus(firsts.assign(label=table["label"].groupby(answer).max())), given


def _whole_rows(table: pd.DataFrame) -> pd.DataFrame:
    """Join the answers that were one row of their file, as its label is of them all."""
    turn = table.groupby(["source", "id", QUESTION]).cumcount()
    rows = table.assign(text=Corpus(table).own_texts).groupby(["source", "id", turn], sort=False)
    return completed(rows.agg({"text": "\n".join, "language": "first", "label": "first"})).table


def _parts(cell: str, numbers: Mapping[str, int]) -> list[str]:
    """A name may hold a comma, so a cell is parted by the mark that leaves the most codes."""
    ways = [[part.strip() for part in cell.split(mark) if part.strip()] for mark in ";\0|,¦"]
    return max(ways, key=lambda parts: sum(label_key(part) in numbers for part in parts))
