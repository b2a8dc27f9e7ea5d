"""Parallel text as pairs of sentences in memory, and finding a text's translation among many."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn.preprocessing import normalize

from mbay_core.baselines.base import Sequences, numbered_words
from mbay_core.errors import Progress, silent
from mbay_core.model.base import Model
from mbay_core.training.store import draw_rows
from mbay_core.training.text import Parallel, Warn, check_rows, parallel_tables, require_chain

CANDIDATES = 1000


@dataclass(frozen=True, eq=False)
class Link:
    """The rows that pair two languages."""

    pivot: str
    other: str
    rows: np.ndarray


@dataclass(frozen=True, eq=False)
class Pairs:
    languages: list[str]  # the one with the most rows first
    sentences: dict[str, Sequences]  # a list for each training row; empty for a gap
    words: dict[str, list[str]]
    links: list[Link]
    document: np.ndarray  # for each training row; -1 where there is none
    held_out: pd.DataFrame  # a column of text for each language

    @property
    def rows(self) -> int:
        return len(np.unique(np.concatenate([link.rows for link in self.links])))


def read_pairs(
    parallel: Parallel, languages: list[str] | None, warn: Warn, progress: Progress = silent
) -> Pairs:
    """A row in many languages pairs the commonest of them with each of the others."""
    table, held_out = read_rows(parallel, languages, warn, progress)
    sentences, words = {}, {}
    for done, code in enumerate(held_out.columns):
        progress("Finding words", done, held_out.shape[1])
        sentences[code], words[code] = numbered_words(table[code].tolist(), code)
    present = pd.DataFrame({code: own.lengths > 0 for code, own in sentences.items()})
    usable = present.sum(axis=1) > 1
    check_rows(usable.sum(), (~usable).sum(), languages, warn)
    sizes = present[usable].sum()
    codes = sorted(sizes.index[sizes > 0], key=lambda code: (-sizes[code], code != "en"))
    pivots = present[codes].to_numpy().argmax(axis=1)
    links = [
        Link(pivot, other, rows)
        for number, pivot in enumerate(codes)
        for other in codes[number + 1 :]
        if len(rows := np.flatnonzero((pivots == number) & present[pivot] & present[other]))
    ]
    require_chain([(link.pivot, link.other) for link in links], languages or codes, codes[:1])
    return Pairs(codes, sentences, words, links, table["doc"].to_numpy(), held_out[codes])


def read_rows(
    parallel: Parallel, languages: list[str] | None, warn: Warn, progress: Progress = silent
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the training rows, whose `doc` is a number, and the rows that MBay's training holds out too."""
    parts, held, rows = [], [], 0
    for table in parallel_tables(parallel, languages, warn):
        progress("Reading parallel text", rows, 0)
        names = table["doc"] if "doc" in table else pd.Series("", index=table.index)
        parts.append(table.assign(doc=np.where(names == "", -1, rows + pd.factorize(names)[0])))
        held.append(draw_rows(table)[0])
        rows += len(table)
    if not parts:
        return pd.DataFrame({"doc": []}), pd.DataFrame()
    whole, is_held = pd.concat(parts, ignore_index=True).fillna(""), np.concatenate(held)
    return whole[~is_held], whole[is_held].drop(columns="doc")


def directions(model: Model, texts: list[str], language: str) -> np.ndarray:
    """Return embeddings of unit length. A skipped text gets zeros, and so matches nothing."""
    return normalize(np.nan_to_num(model.infer(texts, language, drop_footers=False).mean))


def finds(queries: np.ndarray, candidates: np.ndarray, answers: np.ndarray) -> np.ndarray:
    """Return whether each query is nearer to its candidate in `answers` than to any other. A tie fails."""
    similarity = queries @ candidates.T
    right = similarity[np.arange(len(queries)), answers]
    return (similarity >= right[:, None]).sum(axis=1) == 1


def held_out_retrieval(model: Model, rows: pd.DataFrame) -> dict[str, np.ndarray]:
    """Return, by language, whether each text finds its translation among those of the first language.

    The candidates are up to 1,000 distinct texts, evenly spread over the rows.
    """
    pivot, *others = rows.columns
    distinct = pd.Index(rows[pivot][rows[pivot] != ""].unique())
    if len(distinct) < 2:
        return {}
    chosen = distinct[np.linspace(0, len(distinct) - 1, min(CANDIDATES, len(distinct))).astype(int)]
    candidates = directions(model, chosen.tolist(), pivot)
    found = {}
    for code in others:
        own = rows[(rows[code] != "") & rows[pivot].isin(chosen)].drop_duplicates(pivot)
        if len(own):
            queries = directions(model, own[code].tolist(), code)
            found[code] = finds(queries, candidates, chosen.get_indexer(own[pivot]))
    return found
