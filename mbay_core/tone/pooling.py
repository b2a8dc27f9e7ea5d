"""The tone of several passages together: of a whole text, or of all that it says on a topic."""

import numpy as np
import pandas as pd

from mbay_core.text.packed import runs

TONES = ("negative", "neutral", "positive")
_FEW, _STRAYS = 5, 0.4  # in a neutral text, this share of the passages beyond a few may seem to be opinions
_CONTEXT = 2.0  # the most that the rest of a text adds to the log odds of a passage's side


def in_context(passages: pd.DataFrame) -> pd.DataFrame:
    """Tip each passage toward the side of its text's others: "a small room" is seldom praise in a rant.

    How neutral it is does not change.
    """
    lean = passages["positive"] - passages["negative"]
    texts = lean.groupby(passages["row"])
    others = (texts.transform("sum") - lean) / texts.transform("size")
    positive = passages["positive"] * np.exp(_CONTEXT * others)
    scale = (1 - passages["neutral"]) / (passages["negative"] + positive).clip(lower=1e-30)
    return passages.assign(negative=passages["negative"] * scale, positive=positive * scale)


def pooled(passages: pd.DataFrame, owners: np.ndarray, size: int) -> np.ndarray:
    """Return the probabilities of `size` groups of passages, with NaN for a group that has none.

    A group is as neutral as its least neutral passage, since facts do not cancel an opinion, but a long one
    may have some strays. The rest is shared as its passages share theirs, where the less neutral weigh more.
    """
    negative, neutral, positive = passages[list(TONES)].to_numpy(float).T
    sizes, ordered = np.bincount(owners, minlength=size), neutral[np.lexsort((neutral, owners))]
    places = np.cumsum(sizes) - sizes + (_STRAYS * (sizes - _FEW).clip(min=0)).astype(int)
    least = np.append(ordered, np.nan)[np.where(sizes > 0, places, -1)]
    against, in_favour = (np.bincount(owners, own * (1 - neutral), size) for own in (negative, positive))
    rest = (1 - least) / np.maximum(against + in_favour, 1e-30)
    return np.column_stack([rest * against, least, rest * in_favour])


def likeliest(probabilities: np.ndarray) -> pd.Categorical:
    """Return each row's tone, which is missing where its probabilities are."""
    known = np.isfinite(probabilities[:, 0])
    return pd.Categorical.from_codes(np.where(known, probabilities.argmax(axis=1), -1), TONES)


def overlaps(spans: pd.DataFrame, passages: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """Return the positions of each span and passage that overlap. Both tables have row, start and end.

    The `passages` are in order.
    """

    def keys(table: pd.DataFrame, edge: str) -> np.ndarray:
        return (table["row"].to_numpy(np.int64) << 32) + np.minimum(table[edge].to_numpy(np.int64), 2**32 - 1)

    first = np.searchsorted(keys(passages, "end"), keys(spans, "start"), side="right")
    sizes = np.maximum(np.searchsorted(keys(passages, "start"), keys(spans, "end")) - first, 0)
    return np.repeat(np.arange(len(spans)), sizes), runs(first, sizes)


def tones_of(spans: pd.DataFrame, passages: pd.DataFrame) -> pd.Categorical:
    """Return the tone of each span, from the passages that it overlaps."""
    owners, within = overlaps(spans, passages)
    return likeliest(pooled(passages.iloc[within], owners, len(spans)))


def stances(mentions: pd.DataFrame, passages: pd.DataFrame) -> pd.DataFrame:
    """Return row, topic and tone: one for all that a document says on a topic."""
    groups = mentions.groupby(["row", "topic"])
    owners, within = overlaps(mentions, passages)
    found = pooled(passages.iloc[within], groups.ngroup().to_numpy()[owners], groups.ngroups)
    return groups.size().index.to_frame(index=False).assign(tone=likeliest(found))
