"""BERTopic with its multilingual defaults, and a cache so that each text is embedded once.

Run as a module, it is the whole process from a CSV file of texts to a CSV file of topics, without that cache.
"""

import hashlib
import sys
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mbay_core.training.teacher import Teacher


def run_bertopic(texts: Sequence[str], folder: Path, seed: int) -> np.ndarray:
    """Each text's topic, from 1 up and 0 for an outlier."""
    from bertopic import BERTopic

    model = BERTopic(language="multilingual")
    model.umap_model.random_state = seed
    return np.array(model.fit_transform(list(texts), embed(texts, folder))[0]) + 1


def bertopic_names(texts: Sequence[str], folder: Path, seed: int) -> tuple[np.ndarray, dict[int, str]]:
    """As `run_bertopic`, with the four words of each name. English stop words are left out."""
    from bertopic import BERTopic
    from sklearn.feature_extraction.text import CountVectorizer

    model = BERTopic(language="multilingual", vectorizer_model=CountVectorizer(stop_words="english"))
    model.umap_model.random_state = seed
    found = np.array(model.fit_transform(list(texts), embed(texts, folder))[0]) + 1
    words = {number + 1: [word for word, _ in own[:4]] for number, own in model.get_topics().items()}
    return found, {number: ", ".join(own).capitalize() for number, own in words.items()}


def embed(texts: Sequence[str], folder: Path) -> np.ndarray:
    path = folder / "minilm.parquet"
    known = dict(pd.read_parquet(path).itertuples(index=False)) if path.exists() else {}
    keys = [hashlib.sha256(text.encode()).hexdigest() for text in texts]
    if missing := {key: text for key, text in zip(keys, texts, strict=True) if key not in known}:
        known |= dict(zip(missing, encoder().encode(list(missing.values())), strict=True))
        folder.mkdir(parents=True, exist_ok=True)
        pd.DataFrame({"key": list(known), "embedding": list(known.values())}).to_parquet(path)
    return np.stack([known[key] for key in keys])


@cache
def encoder() -> Any:
    return Teacher().encoder


def file_to_topics(articles: Path, out: Path) -> None:
    from bertopic import BERTopic

    # The encoder is BERTopic's own choice, opened without asking the hub. No seed: UMAP would use one thread.
    model = BERTopic(language="multilingual", embedding_model=encoder())
    found, _ = model.fit_transform(pd.read_csv(articles)["text"].tolist())
    pd.DataFrame({"topic": np.array(found) + 1}).to_csv(out, index=False)


if __name__ == "__main__":
    file_to_topics(*map(Path, sys.argv[1:]))
