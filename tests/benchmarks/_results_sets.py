"""The whole corpora on which the encoders are compared."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from mbay_app.cli.console import warn
from mbay_core.baselines.pairs import read_rows
from tests.benchmarks._data import FIVE_LANGUAGES, labelled, read_tsv


@dataclass(frozen=True)
class Sets:
    parallel: Path
    held_out: pd.DataFrame  # English first
    sib: pd.DataFrame
    news: pd.DataFrame
    tatoeba: dict[str, pd.DataFrame]
    bucc: dict[str, pd.DataFrame]  # zh, en and gold


def read_sets(data: Path) -> Sets:
    languages, parallel, folder = list(FIVE_LANGUAGES), data / "parallel", data / "retrieval"
    return Sets(
        parallel,
        read_rows(parallel, languages, warn)[1][languages],
        labelled(data, "sib200"),
        labelled(data, "news4"),
        {code: read_tsv(folder / "tatoeba" / f"{code}.tsv.gz") for code in languages[1:]},
        {name: read_tsv(folder / "bucc_zh-en" / f"{name}.tsv.gz") for name in ("gold", "zh", "en")},
    )
