"""Results as tables to hand on."""

import io
from typing import get_args

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mbay_core.io import Corpus
from mbay_core.model import Posteriors
from mbay_core.threads import chunked
from mbay_core.tone import overlaps, stances
from mbay_core.topics import Level, Topics, qualities, with_main, wording

from ..colours import topic_colour
from .breakdown import Breakdown
from .mentions import at_level, mention_matrix, passage_table
from .spool import write_embeddings
from .tones import SIDES, document_tones

_OPTIONAL = ("label", "split", "date")
_CHUNK = 20_000


def documents_table(
    corpus: Corpus,
    posteriors: Posteriors,
    topics: Topics | None = None,
    labels: pd.DataFrame | None = None,
    language: str | None = None,
    mentions: pd.DataFrame | None = None,
    with_text: bool = True,
    tones: pd.DataFrame | None = None,
) -> pd.DataFrame:
    """Return one row a document: the user's columns as they came, then what mbay found.

    `labels` has further columns, a row for each document. `language` is that of the topics' names.
    Without `with_text` all of the user's columns are left out, as any of them may hold what a person wrote.
    """
    given = corpus.table
    own = given[["id", "source", *_own_columns(corpus) * with_text]]
    found = pd.DataFrame({"language": pd.array(posteriors.language, dtype="str")})
    if ((given["language"] != "") & (given["language"] != found["language"])).any():
        found["language_as_given"] = given["language"]
    note = pd.Series(posteriors.note, dtype="str")
    if topics is not None:
        assigned, names = topics.documents(), topics.names(language)
        found["theme"] = assigned["theme"]
        found["theme_name"] = assigned["theme"].map(topics.names(language, level="theme")).astype("str")
        for prefix in ("", "second_"):
            found[f"{prefix}topic"] = assigned[f"{prefix}topic"]
            found[f"{prefix}topic_name"] = assigned[f"{prefix}topic"].map(names).astype("str")
            found[f"{prefix}topic_probability"] = assigned[f"{prefix}probability"]
        if mentions is not None:
            for level in get_args(Level):
                numbers = tuple(topics.codebook.groups(level))
                found[f"{level}s_mentioned"] = _listed(mention_matrix(topics, mentions, level), numbers)
                if tones is not None:
                    spans = with_main(at_level(topics, mentions, level), topics.assigned[level])
                    found = found.assign(**_sides(stances(spans, tones), len(found), level))
        if tones is not None:
            found["tone"] = document_tones(tones, len(found)).astype("str")
        if topics.units.preparation.tidying.group_copies:
            found["copy_of"] = copy_of(topics)
        note = assigned["note"]
    found = pd.concat([found, labels, note.rename("note")], axis=1)
    return pd.concat([own, found.rename(columns=lambda name: _free_name(name, own.columns))], axis=1)


def with_own_columns(found: pd.DataFrame, corpus: Corpus) -> pd.DataFrame:
    """Append the text and the user's other columns to a command's table of documents.

    Scripts read the command's columns by name, so here it is a column of the user's that gives way.
    """
    own = corpus.table[_own_columns(corpus)]
    taken = found.columns.union(own.columns)
    renamed = {name: _free_name(name, taken, "your_") for name in own.columns.intersection(found.columns)}
    return pd.concat([found, own.rename(columns=renamed)], axis=1)


def topics_table(breakdown: Breakdown, quotes: bool = True) -> pd.DataFrame:
    """Return one row a theme or topic. Sizes and shares count the documents that pass the filters."""
    topics, level, shares = breakdown.topics, breakdown.level, breakdown.shares.sort_index()
    quality = qualities(topics, level)
    table = shares[["documents", "share"]].assign(
        stability=quality["stability"].astype(float),
        colour=[topic_colour(number - 1) for number in shares.index],
        filler=quality["filler"],
    )
    table.insert(0, "name", pd.Series(breakdown.names))
    table = table.join(shares.drop(columns=["documents", "share"]))
    if level == "topic":
        table["theme"] = pd.Series(topics.codebook.theme_of)
        table["theme_name"] = table["theme"].map(topics.names(breakdown.language, level="theme"))
    worded = wording(topics, level, breakdown.language)
    if not quotes:  # a summary may repeat them
        worded = worded.drop(columns="generated_summary", errors="ignore")
    return table.join(worded).reset_index(names=level).round(4)


def mentions_table(breakdown: Breakdown, quotes: bool = True) -> pd.DataFrame:
    """Return one row for each passage that has a topic, in the documents that pass the filters."""
    topics, main = breakdown.topics, breakdown.topics.assigned["topic"][breakdown.mask]
    theme_of, tones = topics.codebook.theme_of, breakdown.tones
    table = passage_table(breakdown.corpus, breakdown.mentions, main, theme_of, quotes, tones)
    tone = table.pop("tone")
    for level in ("topic", "theme"):
        table[f"{level}_name"] = table[level].map(topics.names(breakdown.language, level=level))
    if tones is None:
        return table
    corrected = overlaps(with_main(breakdown.mentions, main), tones[tones["corrected"]])[0]
    return table.assign(tone=tone, tone_corrected=table.index.isin(corrected))


def copy_of(topics: Topics) -> NDArray:
    """Return the id of each copy's original, and "" for the other documents."""
    original = topics.units.original
    return np.where(original == np.arange(len(original)), "", topics.corpus.table["id"].to_numpy()[original])


def embeddings_bytes(
    corpus: Corpus, posteriors: Posteriors, mask: NDArray[np.bool_], origin: dict[str, str] | None = None
) -> bytes:
    stream, chunks = io.BytesIO(), chunked(np.flatnonzero(mask), _CHUNK)
    write_embeddings(((corpus.table.iloc[some], posteriors[some]) for some in chunks), stream, origin)
    return stream.getvalue()


def _own_columns(corpus: Corpus) -> list[str]:
    table = corpus.table
    filled = [name for name in _OPTIONAL if (table[name].notna() & (table[name] != "")).any()]
    twin = corpus.label_column
    return ["text", *filled, *(name for name in corpus.metadata_columns if name != twin)]


def _listed(matrix: NDArray[np.bool_], numbers: tuple[int, ...]) -> list[str]:
    """List each row's numbers. A spreadsheet would take "1,2" for a decimal, and keeps "1; 2" as text."""
    spelled = np.array([str(number) for number in numbers], dtype=object)
    return ["; ".join(spelled[row]) for row in matrix]


def _sides(taken: pd.DataFrame, documents: int, level: Level) -> dict[str, pd.Series]:
    """List for each document what it complains about, and what it praises."""
    return {
        f"{level}s_{tone}": taken[taken["tone"] == tone]
        .astype({"topic": "str"})
        .groupby("row")["topic"]
        .agg("; ".join)
        .reindex(range(documents), fill_value="")
        for tone in SIDES
    }


def _free_name(name: str, taken: pd.Index, prefix: str = "mbay_") -> str:
    while name in taken:
        name = prefix + name
    return name
