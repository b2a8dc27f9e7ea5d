"""The corpora of the page of results."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from benchmarks._data import FIVE_LANGUAGES, labelled, read_tsv
from mbay_core.baselines.pairs import read_rows
from mbay_core.cli.console import warn
from mbay_core.training.text import parallel_tables


@dataclass(frozen=True)
class Sets:
    parallel: Path | list[pd.DataFrame]
    held_out: pd.DataFrame  # English first
    sib: pd.DataFrame
    news: pd.DataFrame
    tatoeba: dict[str, pd.DataFrame]
    bucc: dict[str, pd.DataFrame]  # zh, en and gold


def read_sets(data: Path, share: float) -> Sets:
    """With a `share` under 1, the same part of each corpus for every encoder."""

    def first(table: pd.DataFrame, least: int = 1) -> pd.DataFrame:
        return table.head(max(least, round(share * len(table))))

    def by_class(table: pd.DataFrame) -> pd.DataFrame:
        kept = [first(own, 3) for _, own in table.groupby(["language", "split", "label"])]
        return pd.concat(kept).sort_index().reset_index(drop=True)

    languages = list(FIVE_LANGUAGES)
    parallel: Path | list[pd.DataFrame] = data / "parallel"
    if share < 1:
        parallel = [first(table) for table in parallel_tables(parallel, languages, warn)]
    folder = data / "retrieval"
    gold = first(read_tsv(folder / "bucc_zh-en" / "gold.tsv.gz"), 4)
    bucc = {"gold": gold}
    for code in ("zh", "en"):
        table = read_tsv(folder / "bucc_zh-en" / f"{code}.tsv.gz")
        bucc[code] = table[table["id"].isin(gold[code]) | table["id"].isin(first(table)["id"])]
    return Sets(
        parallel,
        read_rows(parallel, languages, warn)[1][languages],
        by_class(labelled(data, "sib200")),
        by_class(labelled(data, "news4")),
        {code: first(read_tsv(folder / "tatoeba" / f"{code}.tsv.gz"), 4) for code in languages[1:]},
        bucc,
    )
