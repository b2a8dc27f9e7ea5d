"""The words of an MBay model: each language's parameters, texts as counts, and a word's nearest words.

This is `model.lexicon`. The other encoders give no vector for each word, and have None there.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mbay_core.errors import MBayError
from mbay_core.io.storage import data_files
from mbay_core.model.card import Hyperparameters, MBaySummary, model_store
from mbay_core.model.function_words import FunctionWords, obscenities
from mbay_core.model.language import LanguageModel, read_language
from mbay_core.model.posteriors import unit
from mbay_core.model.thinning import damp_fillers, length_weights, thin, word_weights
from mbay_core.text.languages import language_name
from mbay_core.text.vocabulary import WordCounter, WordCounts
from mbay_core.text.word_lists import has_word_lists, romanised_words

# A translation is about as frequent as the word itself. Without this, rare inflections and typos win.
_FREQUENCY_GAP_COST = 0.02  # of cosine, for each factor of e
_WORDS_AT_ONCE = 256


class Lexicon:
    """`lexicon[code]` has a language's words, m and T. A stored language is read when it is first needed."""

    def __init__(
        self, settings: Hyperparameters, languages: Mapping[str, LanguageModel], stored: MBaySummary | None
    ) -> None:
        self._settings = settings
        self._loaded = dict(languages)
        self._stored = stored
        self._counters: dict[str, WordCounter] = {}
        self._function_words: dict[str, FunctionWords] = {}
        self._obscenities: dict[str, NDArray[np.bool_]] = {}

    @property
    def languages(self) -> tuple[str, ...]:
        return tuple(self._loaded) if self._stored is None else self._stored.languages

    @property
    def in_memory(self) -> tuple[str, ...]:
        return tuple(self._loaded)

    def __getitem__(self, code: str) -> LanguageModel:
        if code not in self._loaded:
            self._loaded.setdefault(code, self._read(code))  # another thread may have been quicker
        return self._loaded[code]

    def commonest(self, code: str, least_frequency: float) -> Lexicon:
        """Return one language without its rare words. These are not read, and nothing is kept here."""
        part = self._loaded[code].commonest(least_frequency) if code in self._loaded else None
        found = Lexicon(self._settings, {code: part or self._read(code, least_frequency)}, None)
        if code != "en" and "en" in self.languages:  # the others' words are judged by the English ones
            found._loaded["en"], found._function_words["en"] = self["en"], self.function_words("en")
        return found

    def _read(self, code: str, least_frequency: float = 0) -> LanguageModel:
        if self._stored is None or code not in self._stored.files:
            has = ", ".join(self.languages)
            raise MBayError(f"The model lacks {language_name(code)} ({code}). It has: {has}.")
        store, entry = model_store(self._stored.folder), self._stored.files[code]
        if not data_files(entry) <= data_files(store.read_manifest()):
            raise MBayError(f"The model in {self._stored.folder} was replaced while open. Load it again.")
        return read_language(store, entry, self._settings.dim, least_frequency)

    def counter(self, code: str) -> WordCounter:
        if code not in self._counters:
            self._counters[code] = WordCounter(self[code].vocabulary, code)
        return self._counters[code]

    def counts(
        self, texts: Sequence[str], code: str, ignore: Collection[str] = (), known_only: bool = False
    ) -> WordCounts:
        return self.counter(code).count(texts, ignore, known_only)

    def evidence(self, texts: Sequence[str], code: str, ignore: Collection[str] = ()) -> WordCounts:
        """Return the counts x that the bound sees: repeats, common words and great length count less."""
        if code == "en":  # romanised texts are read as English, where "hai" would be a rare and telling word
            ignore = [*([ignore] if isinstance(ignore, str) else ignore), *romanised_words()]
        counts = self.counter(code).count(texts, ignore, repeat_power=self._settings.repeat_power)
        damp_fillers(counts.matrix, self[code].bias, self._settings)
        thin(counts.matrix, word_weights(self[code].bias, self._settings))
        counts.matrix.data *= np.repeat(
            length_weights(counts.matrix, self._settings), counts.matrix.getnnz(axis=1)
        )
        return counts

    def ranks(self, words: list[str], code: str) -> NDArray[np.intp]:
        """Return each word's index in the vocabulary, or -1."""
        if code in self._loaded or self._stored is None:
            found = self[code].vocabulary.index
        else:
            # The words alone: loading every language's weights would take seconds and hundreds of megabytes.
            known = _stored_words(self._stored.folder, self._stored.files[code]["words"])
            found = {word: rank for rank, word in known[known.isin(words)].items()}
        return np.array([found.get(word, -1) for word in words], dtype=np.intp)

    def function_words(self, code: str) -> FunctionWords:
        if code not in self._function_words:
            english = self.function_words("en") if code != "en" and "en" in self.languages else None
            self._function_words[code] = FunctionWords(self[code], code, english)
        return self._function_words[code]

    def obscenities(self, code: str) -> NDArray[np.bool_]:
        """Return a mask over the vocabulary."""
        if code not in self._obscenities:
            english = self["en"] if "en" in self.languages and not has_word_lists(code) else None
            self._obscenities[code] = obscenities(self[code], code, english)
        return self._obscenities[code]

    def nearest_words(
        self, word: str, source: str, targets: Sequence[str] | None = None, top: int = 5
    ) -> pd.DataFrame:
        """Return columns language, rank, word, similarity. `targets` defaults to all the other languages."""
        directions, log_frequencies = self._look_up([word], source)
        if not directions.any():
            raise MBayError(
                f"The model does not know {word!r} in {language_name(source)}. "
                "Check its spelling and language."
            )
        found = []
        for target in [code for code in self.languages if code != source] if targets is None else targets:
            (scores,) = self._similarities(directions, log_frequencies, target)
            spellings = self[target].vocabulary.spellings
            best = np.argsort(-scores, kind="stable")[:top]
            found += [(target, rank, spellings[i], float(scores[i])) for rank, i in enumerate(best, 1)]
        return pd.DataFrame(found, columns=["language", "rank", "word", "similarity"])

    def glosses(self, words: Sequence[str], source: str, target: str) -> list[str]:
        """Return the nearest word in `target` for each of `words`; "" for an unknown one."""
        spellings = self[target].vocabulary.spellings
        found = []
        for start in range(0, len(words), _WORDS_AT_ONCE):
            directions, log_frequencies = self._look_up(words[start : start + _WORDS_AT_ONCE], source)
            best = self._similarities(directions, log_frequencies, target).argmax(axis=1)
            found += [
                spellings[i] if known else "" for i, known in zip(best, map(np.any, directions), strict=True)
            ]
        return found

    def _look_up(self, words: Sequence[str], code: str) -> tuple[NDArray, NDArray]:
        """Return each word's direction (zero if unknown) and log frequency. A compound sums its parts."""
        counts = self.counts(list(words), code).matrix
        total = np.asarray(counts.sum(axis=1)).ravel()
        return unit(counts @ self[code].rows), counts @ self[code].bias / np.maximum(total, 1e-9)

    def _similarities(self, directions: NDArray, log_frequencies: NDArray, code: str) -> NDArray:
        language = self[code]
        cosines = directions.astype(np.float32) @ language.rows.T / language.lengths
        gaps = np.abs(log_frequencies[:, None].astype(np.float32) - language.bias)
        return cosines - _FREQUENCY_GAP_COST * gaps


@lru_cache(maxsize=256)
def _stored_words(folder: Path, file: str) -> pd.Series:
    return model_store(folder).get_table(file, ["word"])["word"]
