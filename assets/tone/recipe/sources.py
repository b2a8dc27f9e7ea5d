"""The texts that the recipe starts from."""

from collections.abc import Callable, Collection, Iterable, Sequence
from pathlib import Path

import pandas as pd

from mbay_core.io.parallel import read_parallel
from mbay_core.io.storage import write_atomically

_LONGEST_SENTENCE = 160  # characters
_PLAIN_EMOTIONS = ("admiration", "love", "joy", "anger", "annoyance", "disappointment", "disgust")
_PAIRS = 30_000  # of each language


def by_stars(reviews: pd.DataFrame) -> pd.DataFrame:
    """Return the text and tone of the reviews that have other than three stars of five."""
    tones = {"1": "negative", "2": "negative", "4": "positive", "5": "positive"}
    return reviews.assign(tone=reviews["rating"].map(tones))[["text", "tone"]].dropna()


def plainly_felt(comments: pd.DataFrame) -> pd.DataFrame:
    """Return the text and tone of the comments whose one emotion is plainly for or against something."""
    return comments.loc[comments["emotions"].isin(_PLAIN_EMOTIONS), ["text", "tone"]]


def translations(paths: Sequence[Path], languages: Collection[str]) -> pd.DataFrame:
    """Return short English sentences with a translation: en, language and text, shuffled within languages."""
    pairs = pd.concat(
        chunk[chunk["en"].str.len().between(2, _LONGEST_SENTENCE)]
        .drop(columns="doc", errors="ignore")
        .melt("en", var_name="language", value_name="text")
        for chunk in read_parallel(paths, languages)
        if "en" in chunk
    )
    pairs = pairs[pairs["text"] != ""].drop_duplicates(["language", "text"]).sample(frac=1, random_state=0)
    return pairs.groupby("language").head(_PAIRS).sort_values("language", kind="stable", ignore_index=True)


def kept_lines(path: Path, write: Callable[[], Iterable[str]]) -> list[str]:
    """Return the distinct lines of a file, which is written first if it is not there."""
    if not path.exists():
        write_atomically(path, "\n".join(write()).encode())
    return list(dict.fromkeys(path.read_text(encoding="utf-8").splitlines()))
