"""The public corpora, read from the folder given as `--data`."""

import csv
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

FIVE_LANGUAGES = ("en", "de", "fr", "ru", "zh")


def read_tsv(path: Path) -> pd.DataFrame:
    return pd.read_csv(path, sep="\t", quoting=csv.QUOTE_NONE, dtype=str, keep_default_na=False)


def labelled(data: Path, name: str, languages: Sequence[str] = FIVE_LANGUAGES) -> pd.DataFrame:
    """Columns id, language, split, label, text. `languages` picks among a set's files, if it has several."""
    folder = data / "labelled" / name
    if folder.is_dir():
        return pd.concat([read_tsv(folder / f"{code}.tsv.gz") for code in languages], ignore_index=True)
    return read_tsv(data / "labelled" / f"{name}.tsv.gz")
