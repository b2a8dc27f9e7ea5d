"""The table of `Topics.own_mentions`, as pages and exports need it."""

import sys
from collections.abc import Mapping

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mbay_core.io import Corpus
from mbay_core.text import masked
from mbay_core.topics import Level, Topics, own_masks


def mention_matrix(topics: Topics, mentions: pd.DataFrame, level: Level) -> NDArray[np.bool_]:
    """Mark what each document mentions, in the shape (documents, topics). Its main topic always counts."""
    numbers = np.array(list(topics.codebook.groups(level)))
    found = topics.assigned[level].to_numpy()[:, None] == numbers
    mentioned = topics.codebook.group_of(mentions["topic"].to_numpy(), level)
    found[mentions["row"], np.searchsorted(numbers, mentioned)] = True
    return found


def mention_spans(
    topics: Topics, mentions: pd.DataFrame, row: int, level: Level
) -> list[tuple[int, int, int]]:
    """Return where each passage of a document starts and ends in its text, and its topic or theme."""
    own = mentions.iloc[slice(*mentions["row"].searchsorted([row, row + 1]))]
    numbers = topics.codebook.group_of(own["topic"].to_numpy(), level).tolist()
    return list(zip(own["start"], own["end"], numbers, strict=True))


def passage_table(
    corpus: Corpus, mentions: pd.DataFrame, main: pd.Series, theme_of: Mapping[int, int], quotes: bool = True
) -> pd.DataFrame:
    """Return one row a passage, for the documents whose `main` topics are given by row.

    Where no passage has a document's main topic, the whole text stands for it. Personal data is masked, and
    without `quotes` the passages are empty.
    """
    mentions = mentions[mentions["row"].isin(main.index)]
    shown = mentions["row"][mentions["topic"] == mentions["row"].map(main)]
    unseen = main[(main > 0) & ~main.index.isin(shown)]
    whole = pd.DataFrame({"row": unseen.index, "start": 0, "end": sys.maxsize, "topic": unseen.to_numpy()})
    passages = pd.concat([whole, mentions]).sort_values("row", kind="stable", ignore_index=True)
    documents = corpus.table[["id", "source"]].iloc[passages["row"]].reset_index(drop=True)
    return documents[["id"]].assign(
        topic=passages["topic"],
        passage=_passages(corpus, passages) if quotes else "",
        theme=passages["topic"].map(theme_of).astype("Int64"),
        source=documents["source"],
    )


def _passages(corpus: Corpus, spans: pd.DataFrame) -> list[str]:
    rows, owners = np.unique(spans["row"], return_inverse=True)
    found = own_masks(corpus, rows)
    bounds = zip((found[own] for own in owners.tolist()), spans["start"], spans["end"], strict=True)
    return [masked(text, masks, start, end) for (text, masks), start, end in bounds]
