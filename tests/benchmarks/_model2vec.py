"""The quickest rival: model2vec, k-means and class TF-IDF. It knows no language, name, tone or report.

Run as a module, it is the whole process from a CSV file of texts to CSV files of topics and words. With one
argument, it saves the encoder there.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from model2vec import StaticModel
from tokenizers import Tokenizer

_DIM = 256  # as in model2vec's multilingual model
_TOPICS, _WORDS = 100, 10


def static_encoder(tokenizer: Tokenizer) -> StaticModel:
    """It reads whole texts. Its weights are random, which does not change its pace."""
    vectors = np.random.default_rng(0).standard_normal((tokenizer.get_vocab_size(), _DIM), np.float32)
    whole = Tokenizer.from_str(tokenizer.to_str())
    whole.no_truncation()
    whole.no_padding()
    return StaticModel(vectors, whole, normalize=True, max_length=None)


def file_to_topics(documents: Path, out: Path, model: Path) -> None:
    from sklearn.cluster import KMeans
    from sklearn.feature_extraction.text import CountVectorizer

    texts = pd.read_csv(documents)["text"]
    topic = KMeans(_TOPICS, random_state=0).fit_predict(
        StaticModel.from_pretrained(model).encode(texts.tolist())
    )
    counter = CountVectorizer()
    counts = counter.fit_transform(texts.groupby(topic).agg(" ".join)).toarray()
    scores = counts * np.log1p(counts.sum() / len(counts) / counts.sum(axis=0))
    best = np.argpartition(-scores, _WORDS)[:, :_WORDS]
    pd.DataFrame(counter.get_feature_names_out()[best]).to_csv(out.with_suffix(".words.csv"))
    pd.DataFrame({"topic": topic + 1}).to_csv(out, index=False)


if __name__ == "__main__":
    if len(sys.argv) == 2:
        from tests.benchmarks._bertopic import encoder

        static_encoder(encoder().tokenizer.backend_tokenizer).save_pretrained(sys.argv[1])
    else:
        file_to_topics(*map(Path, sys.argv[1:]))
