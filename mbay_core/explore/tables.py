"""Results as tables to hand on."""

from __future__ import annotations

import io
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mbay_core.assets import topic_colour
from mbay_core.corpus.corpus import Corpus
from mbay_core.posteriors import Posteriors
from mbay_core.spool import write_embeddings

if TYPE_CHECKING:
    from mbay_core.topics.topics import Topics


_OPTIONAL = ("label", "split", "date")
_CHUNK = 20_000


def documents_table(
    corpus: Corpus,
    posteriors: Posteriors,
    topics: Topics | None = None,
    labels: pd.DataFrame | None = None,
    language: str | None = None,
) -> pd.DataFrame:
    """One row a document: the user's columns as they came, then what mbay found.

    `labels` has further columns, a row for each document. `language` is that of the topics' names.
    """
    given = corpus.table
    filled = [name for name in _OPTIONAL if (given[name].notna() & (given[name] != "")).any()]
    own = given[["id", "source", "text", *filled, *corpus.metadata_columns]]
    found = pd.DataFrame({"language": pd.array(posteriors.language, dtype="str")})
    if ((given["language"] != "") & (given["language"] != found["language"])).any():
        found["language_as_given"] = given["language"]
    note = pd.Series(posteriors.note, dtype="str")
    if topics is not None:
        assigned, names = topics.documents(), topics.names(language)
        for prefix in ("", "second_"):
            found[f"{prefix}topic"] = assigned[f"{prefix}topic"]
            found[f"{prefix}topic_name"] = assigned[f"{prefix}topic"].map(names).astype("str")
            found[f"{prefix}topic_probability"] = assigned[f"{prefix}probability"]
        if topics._material.tidying.group_copies:
            original = topics._material.original
            found["copy_of"] = np.where(original == given.index, "", given["id"].to_numpy()[original])
        note = assigned["note"]
    found = pd.concat([found, labels, note.rename("note")], axis=1)
    return pd.concat([own, found.rename(columns=lambda name: _free_name(name, own.columns))], axis=1)


def topics_table(topics: Topics, language: str | None, mask: NDArray[np.bool_]) -> pd.DataFrame:
    """One row a topic: topic, name, documents, share, stability, colour. Sizes count the marked documents."""
    summary, assignment = topics.summary(language), topics.assignment[mask]
    placed = assignment[assignment >= 0]
    sizes = np.bincount(placed, minlength=max(topics.numbers) + 1)[summary["topic"]]
    return summary.assign(
        documents=sizes,
        share=(sizes / max(len(placed), 1)).round(4),
        stability=summary["stability"].astype(float).round(4),
        colour=[topic_colour(number - 1) for number in summary["topic"]],
    )


def embeddings_bytes(
    corpus: Corpus, posteriors: Posteriors, mask: NDArray[np.bool_], origin: dict[str, str] | None = None
) -> bytes:
    stream, rows = io.BytesIO(), np.flatnonzero(mask)
    chunks = (rows[start : start + _CHUNK] for start in range(0, len(rows), _CHUNK))
    write_embeddings(((corpus.table.iloc[some], posteriors[some]) for some in chunks), stream, origin)
    return stream.getvalue()


def _free_name(name: str, taken: pd.Index) -> str:
    """A column of the user's is never overwritten: ours gives way."""
    while name in taken:
        name = f"mbay_{name}"
    return name
