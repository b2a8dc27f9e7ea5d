"""The table of `Topics.own_mentions`, as pages and exports need it."""

import sys
from collections.abc import Mapping

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mbay_core.io import Corpus
from mbay_core.text import masked
from mbay_core.tone import tones_of
from mbay_core.topics import Level, Topics, own_masks


def mention_matrix(topics: Topics, mentions: pd.DataFrame, level: Level) -> NDArray[np.bool_]:
    """Mark what each document mentions, in the shape (documents, topics). Its main topic always counts."""
    numbers = np.array(list(topics.codebook.groups(level)))
    found = topics.assigned[level].to_numpy()[:, None] == numbers
    mentioned = topics.codebook.group_of(mentions["topic"].to_numpy(), level)
    found[mentions["row"], np.searchsorted(numbers, mentioned)] = True
    return found


def at_level(topics: Topics, mentions: pd.DataFrame, level: Level) -> pd.DataFrame:
    """Return the mentions with their themes as their `topic`, if that is the level."""
    return mentions.assign(topic=topics.codebook.group_of(mentions["topic"].to_numpy(), level))


def mention_spans(
    topics: Topics, mentions: pd.DataFrame, row: int, level: Level
) -> list[tuple[int, int, int]]:
    """Return where each passage of a document starts and ends in its text, and its topic or theme."""
    own = mentions.iloc[slice(*mentions["row"].searchsorted([row, row + 1]))]
    numbers = topics.codebook.group_of(own["topic"].to_numpy(), level).tolist()
    return list(zip(own["start"], own["end"], numbers, strict=True))


def with_main(mentions: pd.DataFrame, main: pd.Series) -> pd.DataFrame:
    """Return the mentions of the documents whose `main` topics are given by row.

    Where no passage has a document's main topic, the whole text stands for it.
    """
    mentions = mentions[mentions["row"].isin(main.index)]
    shown = mentions["row"][mentions["topic"] == mentions["row"].map(main)]
    unseen = main[(main > 0) & ~main.index.isin(shown)]
    whole = pd.DataFrame({"row": unseen.index, "start": 0, "end": sys.maxsize, "topic": unseen.to_numpy()})
    return pd.concat([whole, mentions]).sort_values("row", kind="stable", ignore_index=True)


def passage_table(
    corpus: Corpus,
    mentions: pd.DataFrame,
    main: pd.Series,
    theme_of: Mapping[int, int],
    quotes: bool = True,
    tones: pd.DataFrame | None = None,
) -> pd.DataFrame:
    """Return one row for each of `with_main`. `tones` are those of the corpus's passages.

    Personal data is masked, and without `quotes` the passages are empty.
    """
    passages = with_main(mentions, main)
    documents = corpus.table[["id", "source"]].iloc[passages["row"]].reset_index(drop=True)
    return documents[["id"]].assign(
        topic=passages["topic"],
        passage=_passages(corpus, passages) if quotes else "",
        theme=passages["topic"].map(theme_of).astype("Int64"),
        source=documents["source"],
        tone="" if tones is None else tones_of(passages, tones).astype("str"),
    )


def _passages(corpus: Corpus, spans: pd.DataFrame) -> list[str]:
    rows, owners = np.unique(spans["row"], return_inverse=True)
    found = own_masks(corpus, rows)
    bounds = zip((found[own] for own in owners.tolist()), spans["start"], spans["end"], strict=True)
    return [masked(text, masks, start, end) for (text, masks), start, end in bounds]
