"""The public texts that the recipes read."""

import csv
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from mbay_app.cli import public_corpora
from mbay_core.errors import Progress

_NOT_IN_NTREX = {"or"}


def training_rows(path: Path) -> pd.DataFrame:
    table = pd.read_csv(path, sep="\t", quoting=csv.QUOTE_NONE, dtype=str, keep_default_na=False)
    return table[table["split"] == "train"] if "split" in table else table


def ntrex(languages: Iterable[str], progress: Progress) -> list[Path]:
    """Download NTREX in those of the languages that it has."""
    server = public_corpora.Server(public_corpora.ADDRESSES["ntrex"], progress)
    codes = [code for code in languages if code not in _NOT_IN_NTREX]
    return list(public_corpora.fetch_ntrex(codes, public_corpora.cache_folder(), server))
