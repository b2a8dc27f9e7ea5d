"""The small groups that are worth a look, as the page, the report and the command list them."""

import numpy as np
import pandas as pd

from mbay_core.text import is_obscene, tokenize
from mbay_core.tone import tones_of
from mbay_core.topics import find_small_groups

from .breakdown import Breakdown
from .mentions import masked_passages

_SHOWN, _FEWEST = 12, 3  # groups, and documents of each that pass the filters
_COMPLAINTS = 2.5  # what a group gains in score if it has nothing else


def small_group_passages(breakdown: Breakdown, quotes: bool = True) -> pd.DataFrame:
    """Return a row for each document of a group: its unit, name, row, span, tone, language and passage.

    Groups count from 1 in the order to show them, in which complaints move up. Passages are masked.
    """
    table = find_small_groups(breakdown.topics, breakdown.language)
    table = table[breakdown.mask[table["row"]]].reset_index(drop=True)
    table["tone"] = "" if breakdown.tones is None else tones_of(table, breakdown.tones).astype("str")
    groups = table.assign(negative=table["tone"] == "negative").groupby("group")
    worth = groups["score"].first() + _COMPLAINTS * groups["negative"].mean()
    shown = worth[groups.size() >= _FEWEST].sort_values(ascending=False, kind="stable").index[:_SHOWN]
    table["group"] = shown.get_indexer(table["group"]) + 1
    table = table[table["group"] > 0].sort_values("group", kind="stable", ignore_index=True)
    table["language"] = breakdown.languages[table["row"]]
    return table.drop(columns="score").assign(
        passage=masked_passages(breakdown.corpus, table) if quotes else ""
    )


def small_group_summary(passages: pd.DataFrame, language: str) -> pd.DataFrame:
    """Return one row a group: name, documents, negative, and `examples` for a reader of `language`."""

    def examples(own: pd.DataFrame) -> list[str]:
        texts = zip(own["passage"], own["language"], strict=True)
        own = own[[not any(is_obscene(word, code) for word in tokenize(text, code)) for text, code in texts]]
        order = np.lexsort((~own["passage"].str.len().between(25, 200), own["language"] != language))
        return own["passage"].iloc[order].drop_duplicates()[:2].tolist()

    groups = passages.assign(negative=passages["tone"] == "negative").groupby("group")
    table = groups.agg(name=("name", "first"), documents=("row", "size"), negative=("negative", "sum"))
    return table.assign(examples=[examples(own) for _, own in groups])
