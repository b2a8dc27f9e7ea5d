"""Which words the passages use: over an MBay model's vocabulary, or else over the passages' own."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy import sparse

from mbay_core.model.function_words import listed_among
from mbay_core.text.vocabulary import Vocabulary, WordCounter, most_frequent, tally_texts

if TYPE_CHECKING:
    from mbay_core.model.base import Model


_MOST_WORDS = 50_000


@dataclass(frozen=True, eq=False)
class WordSample:
    """Which words occur in some passages of one language."""

    passages: np.ndarray
    present: sparse.csr_matrix  # (passages, V), of ones
    vocabulary: Vocabulary | None = None  # None stands for the model's

    def joined(self, added: WordSample) -> WordSample:
        """With later passages. New words come last, so that the earlier ones keep their columns."""
        vocabulary, old, new = self.vocabulary, self.present.copy(), added.present
        if vocabulary is not None and added.vocabulary is not None:
            spelled = dict(zip(vocabulary.words, vocabulary.spellings, strict=True))
            for word, spelling in zip(added.vocabulary.words, added.vocabulary.spellings, strict=True):
                spelled.setdefault(word, spelling)
            vocabulary = Vocabulary(list(spelled), list(spelled.values()))
            column = np.array([vocabulary.index[word] for word in added.vocabulary.words], dtype=np.int32)
            old.resize(old.shape[0], len(vocabulary))
            new = sparse.csr_matrix((new.data, column[new.indices], new.indptr), (new.shape[0], len(spelled)))
        passages = np.concatenate([self.passages, added.passages])
        return WordSample(passages, sparse.vstack([old, new], format="csr"), vocabulary)


def sample_words(
    model: Model, texts: Sequence[str], passages: np.ndarray, code: str, ignore: Collection[str]
) -> WordSample:
    """`texts` are those of `passages`."""
    if model.lexicon:
        vocabulary, counts = None, model.lexicon.counts(texts, code, ignore, known_only=True).matrix
    else:
        vocabulary, counts = _count_own_words(texts, code, ignore)
    return WordSample(passages, (counts > 0).astype(np.float32), vocabulary)


def say_nothing(model: Model, texts: Sequence[str], code: str) -> np.ndarray:
    """Which texts have function words alone."""
    idle: Callable[[np.ndarray], np.ndarray]
    if model.lexicon:
        counts, idle = model.lexicon.counts(texts, code).matrix, model.lexicon.function_words(code).among
    else:
        vocabulary, counts = _count_own_words(texts, code, most=None)
        idle = partial(listed_among, vocabulary, code)
    used = np.unique(counts.indices)
    return counts[:, used] @ ~idle(used) == 0


def vocabulary_tables(samples: Mapping[str, WordSample]) -> dict[str, pd.DataFrame]:
    """The samples' own vocabularies, for a bundle. Samples over a model's vocabulary give no table."""
    rows = [
        (code, word, spelling)
        for code, sample in samples.items()
        if sample.vocabulary is not None
        for word, spelling in zip(sample.vocabulary.words, sample.vocabulary.spellings, strict=True)
    ]
    own = any(sample.vocabulary is not None for sample in samples.values())
    return {"vocabulary": pd.DataFrame(rows, columns=["language", "word", "spelling"])} if own else {}


def with_vocabularies(
    samples: Mapping[str, WordSample], tables: Mapping[str, pd.DataFrame]
) -> dict[str, WordSample]:
    """Undoes `vocabulary_tables`."""
    if (table := tables.get("vocabulary")) is None:
        return dict(samples)
    parts = {code: table[table["language"] == code] for code in samples}
    return {
        code: replace(samples[code], vocabulary=Vocabulary(part["word"].tolist(), part["spelling"].tolist()))
        for code, part in parts.items()
    }


def _count_own_words(
    texts: Sequence[str], code: str, ignore: Collection[str] = (), most: int | None = _MOST_WORDS
) -> tuple[Vocabulary, sparse.csr_matrix]:
    frequencies, spellings = tally_texts(texts, code)
    words = most_frequent(frequencies, most or len(frequencies))
    vocabulary = Vocabulary(words, [spellings[word] for word in words])
    return vocabulary, WordCounter(vocabulary, code).count(texts, ignore, known_only=True).matrix
