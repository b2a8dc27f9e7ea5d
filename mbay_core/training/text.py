"""Parallel text as a training run takes it: its languages, their links, their words and the held-out rows."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd
from scipy import sparse

from mbay_core.errors import MBayError, Progress
from mbay_core.io.parallel import read_parallel
from mbay_core.model.card import Hyperparameters
from mbay_core.model.thinning import thin, thinned_bias, word_weights
from mbay_core.text.languages import language_code
from mbay_core.text.tokens import fold
from mbay_core.text.vocabulary import Vocabulary, WordCounter, most_frequent
from mbay_core.training.store import ParallelStore

Parallel: TypeAlias = str | Path | pd.DataFrame | Sequence[str | Path | pd.DataFrame]
Warn = Callable[[str], None]
WordList = tuple[Vocabulary, np.ndarray]  # a language's words and their log frequencies

_WORDS_AT_ONCE = 20_000


def language_codes(spellings: Collection[str]) -> list[str]:
    names = spellings.split(",") if isinstance(spellings, str) else spellings
    codes = []
    for name in filter(None, (name.strip() for name in names)):
        if (code := language_code(name)) is None:
            raise MBayError(f"{name!r} is not a language. Give codes or names, such as en,de or Swahili.")
        codes.append(code)
    if not codes:
        raise MBayError("No language was named. Give codes or names, such as en,de or Swahili.")
    return list(dict.fromkeys(codes))


@contextmanager
def open_parallel(
    parallel: Parallel,
    languages: list[str] | None,
    progress: Progress,
    warn: Warn,
    needing: Sequence[str] = (),
) -> Iterator[ParallelStore]:
    """With `needing`, only the rows that have one of those languages are read."""
    tables = parallel_tables(parallel, languages, warn)
    if needing:
        tables = (t[(t[own] != "").any(axis=1)] for t in tables if (own := [c for c in needing if c in t]))
    with closing(ParallelStore((table for table in tables if len(table)), progress)) as store:
        if store.rows or not needing:
            check_rows(store.rows, store.rows_without_translation, languages, warn)
        progress("Choosing words", 0, 0)
        yield store


def check_rows(usable: int, unusable: int, languages: list[str] | None, warn: Warn) -> None:
    if unusable:
        warn(f"{unusable:,} rows have words in under two languages and are not used.")
    if not usable:
        among = f" among {', '.join(languages)}" if languages else ""
        raise MBayError(f"The parallel text has no rows with words in two languages{among}.")


def languages_to_train(languages: Collection[str] | None) -> list[str] | None:
    """None stands for all that the text has."""
    wanted = None if languages is None else language_codes(languages)
    if wanted is not None and len(wanted) < 2:
        raise MBayError(f"Training needs at least two languages, and was given only {', '.join(wanted)}.")
    return wanted


def require_chain(
    links: Collection[Collection[str]], languages: Collection[str], known: Collection[str]
) -> None:
    """Refuse `languages` unless a chain of `links` (pairs of codes) leads from each to a known one."""
    if absent := [code for code in languages if not any(code in pair for pair in links)]:
        raise MBayError(f"The parallel text has no {', '.join(absent)}. Check its column names, or add text.")
    reached = set(known)
    while linked := {code for pair in links if reached.intersection(pair) for code in pair} - reached:
        reached |= linked
    if apart := [code for code in languages if code not in reached]:
        raise MBayError(
            f"No chain of parallel text leads from {', '.join(apart)} to "
            f"{'one of ' if len(known) > 1 else ''}{', '.join(known)}. Add text that links them."
        )


def counted_words(store: ParallelStore, language: str, size: int) -> WordList:
    counts, spellings = store.tally(language)
    words = most_frequent(counts, size, at_least=2)
    if len(words) < 2:
        raise MBayError(f"The text in {language} is too short: it has not even two words that occur twice.")
    frequency = np.array([counts[word] for word in words], dtype=np.float64)
    bias = np.log(frequency / frequency.sum()).astype(np.float32)
    return Vocabulary(words, [spellings[word] for word in words]), bias


def parallel_tables(parallel: Parallel, languages: list[str] | None, warn: Warn) -> Iterable[pd.DataFrame]:
    sources = [parallel] if isinstance(parallel, str | Path | pd.DataFrame) else list(parallel)
    if paths := [source for source in sources if not isinstance(source, pd.DataFrame)]:
        yield from read_parallel(paths, languages, warn=warn)
    for table in (source for source in sources if isinstance(source, pd.DataFrame)):
        codes = {name: name if name == "doc" else language_codes([str(name)])[0] for name in table.columns}
        if len(set(codes.values())) < len(table.columns):
            raise MBayError(f"The table has one language twice among {', '.join(map(str, table.columns))}.")
        kept = [name for name, code in codes.items() if languages is None or code in [*languages, "doc"]]
        if set(kept) - {"doc"}:
            yield table[kept].rename(columns=codes).astype("str").fillna("")


class JointVocabulary:
    """The words of several languages, end to end. `spans` has each language's stretch of them."""

    def __init__(
        self, store: ParallelStore, lexicons: Mapping[str, WordList], settings: Hyperparameters
    ) -> None:
        sizes = [len(vocabulary) for vocabulary, _ in lexicons.values()]
        ends = np.cumsum(sizes).tolist()
        self.spans = {code: slice(end - n, end) for code, n, end in zip(lexicons, sizes, ends, strict=True)}
        self.bias = np.concatenate([thinned_bias(bias, settings) for _, bias in lexicons.values()])
        self._language_of = np.repeat(np.arange(len(sizes)), sizes)
        self.lexicons = dict(lexicons)
        self.settings = settings
        columns, keys = [], []
        resolved: list[sparse.csr_matrix] = []
        for code, (vocabulary, bias) in lexicons.items():
            spellings, counter = store.columns[code], WordCounter(vocabulary, code)
            numbers, words = pd.factorize(np.array([fold(spelling) for spelling in spellings], dtype=object))
            columns.append(np.fromiter(spellings.values(), np.int32))
            keys.append(numbers + sum(part.shape[0] for part in resolved))
            parts = np.array_split(words, len(words) // _WORDS_AT_ONCE + 1)
            resolved.append(sparse.vstack([counter.resolve(part.tolist()) for part in parts], "csr"))
            thin(resolved[-1], word_weights(bias, settings))
        self._resolving = sparse.block_diag(resolved, format="csr", dtype=np.float32)
        shape = (store.width, self._resolving.shape[0])
        cells = np.concatenate(columns), np.concatenate(keys)
        self._folding = sparse.csr_matrix((np.ones(len(cells[0]), np.float32), cells), shape=shape)

    def evidence(self, by_spelling: sparse.csr_matrix) -> sparse.csr_matrix:
        """Weigh the store's counts for the bound. Rows are short, so length and fillers are left alone."""
        by_word = by_spelling @ self._folding
        by_word.data **= self.settings.repeat_power
        return by_word @ self._resolving

    def lengths(self, counts: sparse.csr_matrix) -> np.ndarray:
        """Return N, of shape (rows, languages)."""
        arrays = (counts.data, self._language_of[counts.indices], counts.indptr)
        return sparse.csr_matrix(arrays, shape=(counts.shape[0], len(self.spans))).toarray()
