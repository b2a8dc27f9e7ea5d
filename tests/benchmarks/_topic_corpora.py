"""Corpora that are hard for topic models, cut from news4 and SIB-200. Each keeps the index of its source."""

from pathlib import Path

import numpy as np
import pandas as pd

from tests.benchmarks._data import FIVE_LANGUAGES, labelled


def unequal_coverage(news: pd.DataFrame) -> dict[str, pd.DataFrame]:
    sports, german = news["label"] == "sports", news["language"] == "de"
    own_subject = news["language"].map(
        {"en": "business", "fr": "politics", "de": "sports", "zh": "technology"}
    )
    return {
        "Sports in German only": news[~sports | german],
        "German is all sports, the rest has none": news[sports == german],
        "One subject a language": news[news["label"] == own_subject],
    }


def with_rare_subject(news: pd.DataFrame, label: str, seed: int, share: float = 0.02) -> pd.DataFrame:
    others = news[news["label"] != label]
    rare = news[news["label"] == label].sample(round(len(others) * share / (1 - share)), random_state=seed)
    return pd.concat([others, rare]).sort_index()


def sentences(data: Path) -> pd.DataFrame:
    """Each sentence of SIB-200 in one language only."""
    table = labelled(data, "sib200")
    ids = np.sort(table["id"].unique())
    language = dict(zip(ids, np.resize(FIVE_LANGUAGES, len(ids)), strict=True))
    return table[table["language"] == table["id"].map(language)].reset_index(drop=True)
