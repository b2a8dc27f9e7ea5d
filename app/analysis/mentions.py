"""The table of `Topics.own_mentions`, as pages and exports need it."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mbay_core.io import Corpus
from mbay_core.text import masked
from mbay_core.tone import tones_of
from mbay_core.topics import Level, Offer, Topics, name_offers, own_masks, with_main

from .respondents import questions_of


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


def in_rows(passages: pd.DataFrame, rows: range) -> pd.DataFrame:
    """Return the passages of a run of documents, from a table that is sorted by row."""
    return passages.iloc[slice(*passages["row"].searchsorted([rows.start, rows.stop]))]


def mention_spans(
    topics: Topics, mentions: pd.DataFrame, row: int, level: Level
) -> list[tuple[int, int, int]]:
    """Return where each passage of a document starts and ends in its text, and its topic or theme."""
    own = in_rows(mentions, range(row, row + 1))
    numbers = topics.codebook.group_of(own["topic"].to_numpy(), level).tolist()
    return list(zip(own["start"], own["end"], numbers, strict=True))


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
        passage=masked_passages(corpus, passages) if quotes else "",
        theme=passages["topic"].map(theme_of).astype("Int64"),
        source=documents["source"],
        tone="" if tones is None else tones_of(passages, tones).astype("str"),
    )


def codes_table(corpus: Corpus, codes: pd.DataFrame, names: pd.DataFrame, quotes: bool) -> pd.DataFrame:
    """Return one row for each code of each document. Passages are as in `passage_table`."""
    documents, questions = corpus.table.iloc[codes["row"]], questions_of(corpus)
    table = {
        "id": documents["id"].to_numpy(),
        "code": codes["topic"].map(names["code"]).to_numpy(),
        "probability": codes["probability"].to_numpy(),
        "passage": masked_passages(corpus, codes) if quotes else "",
        "tone": codes["tone"].astype("str").to_numpy() if "tone" in codes else "",
        "theme": codes["topic"].map(names["theme_name"]).to_numpy(),
        "source": documents["source"].to_numpy(),
    }
    if questions.ne("").any():
        table["question"] = questions.to_numpy()[codes["row"]]
    return pd.DataFrame(table)


def offers_table(topics: Topics, offers: Sequence[Offer], language: str | None, quotes: bool) -> pd.DataFrame:
    """Describe groups that fit no topic: code (a name for it), documents, and an example."""
    spans = topics.units.spans[[offer.units[0] for offer in offers]]
    examples = (
        masked_passages(topics.corpus, pd.DataFrame(spans, columns=["row", "start", "end"])) if quotes else ""
    )
    sizes = [len(offer.rows) for offer in offers]
    return pd.DataFrame(
        {"code": name_offers(topics, offers, language), "documents": sizes, "example": examples}
    )


def masked_passages(corpus: Corpus, spans: pd.DataFrame) -> list[str]:
    rows, owners = np.unique(spans["row"], return_inverse=True)
    found = own_masks(corpus, rows)
    bounds = zip((found[own] for own in owners.tolist()), spans["start"], spans["end"], strict=True)
    return [masked(text, masks, start, end) for (text, masks), start, end in bounds]
