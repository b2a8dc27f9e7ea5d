"""A trained model: documents in, posteriors out."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mbay_core._errors import MBayError
from mbay_core._posteriors import Posteriors
from mbay_core._progress import Progress, silent
from mbay_core.corpus._corpus import NO_TEXT, Corpus
from mbay_core.model._card import Hyperparameters, ModelSummary, describe_model, fingerprint_of, model_store
from mbay_core.model._devices import choose_device
from mbay_core.model._files import language_digest, read_language, write_language
from mbay_core.model._inference import Inference, check_mode
from mbay_core.model._language import LanguageModel
from mbay_core.model._thinning import damp_fillers, length_weights, thin, thinned_bias, word_weights
from mbay_core.text._counting import WordCounter, WordCounts
from mbay_core.text._detection import assign_languages
from mbay_core.text._languages import language_name
from mbay_core.text._tokens import TOKENISER, locate, tokenize

_CHARACTERS_AT_ONCE = 4_000_000
_DOCUMENTS_AT_ONCE = {"fast": 8192, "converged": 1024}


@dataclass(frozen=True, eq=False)
class Attribution:
    spans: list[tuple[int, int]]  # in the original text
    words: list[str]  # folded
    shares: np.ndarray  # (words, K); they sum to the posterior mean


class Model:
    """An MBay model. Get one from `Model.load`, `train` or `extend`; the constructor is private."""

    def __init__(
        self,
        settings: Hyperparameters,
        languages: Mapping[str, LanguageModel],
        about: Mapping[str, Any] | None = None,
        shared: Mapping[str, np.ndarray] | None = None,
        device: str = "auto",
        stored: ModelSummary | None = None,
    ) -> None:
        self._settings = settings
        self._loaded = dict(languages)
        self._about = dict(about or {})
        self._own_shared = dict(shared or {})
        self._device = choose_device(device)
        self._stored = stored
        self._counters: dict[str, WordCounter] = {}
        self._inferences: dict[str, Inference] = {}

    @classmethod
    def load(cls, path: str | Path | None = None, device: str = "auto") -> Model:
        """Open a model folder, by default the built-in starter. Each language is read when first needed."""
        stored = describe_model(path)
        model_store(stored.folder).check_present(stored.files)
        return cls(stored.hyperparameters, {}, stored.about, device=device, stored=stored)

    @property
    def languages(self) -> tuple[str, ...]:
        return tuple(self._loaded) if self._stored is None else self._stored.languages

    @property
    def dim(self) -> int:
        return self._settings.dim

    @property
    def prior_precision(self) -> float:
        return self._settings.prior_precision

    @cached_property
    def fingerprint(self) -> str:
        """A digest of everything that decides the posteriors."""
        if self._stored is not None:
            return self._stored.fingerprint
        digests = {code: language_digest(part) for code, part in self._loaded.items()}
        return fingerprint_of(self._settings, digests)

    def infer(
        self,
        documents: Corpus | Sequence[str],
        languages: str | Sequence[str] | None = None,
        *,
        inference: str = "fast",
        ignore: Collection[str] = (),
        progress: Progress = silent,
    ) -> Posteriors:
        """One posterior a document, in order. A document that cannot be placed gets NaN and a note.

        `languages` is one language for all or one for each; where none is given it is detected.
        Words in `ignore` are left out of every document.
        """
        check_mode(inference)
        texts, given, note = _unpack(documents, languages)
        size = len(texts)
        progress("Placing documents", 0, size)
        language, confidence = assign_languages(texts, given)
        mean = np.full((size, self.dim), np.nan, dtype=np.float32)
        variance = mean.copy()
        tokens, coverage = np.zeros(size, dtype=np.int32), np.zeros(size, dtype=np.float32)
        usable = note == ""
        done = size - int(usable.sum())
        for code in dict.fromkeys(language[usable]):
            for rows in _batches(np.flatnonzero(usable & (language == code)), texts, inference):
                if code in self.languages:
                    counts = self._evidence([texts[row] for row in rows], code, ignore)
                    tokens[rows], coverage[rows] = counts.tokens, counts.coverage
                    known = counts.matrix.getnnz(axis=1) > 0
                    found = self._inference(code).posteriors(counts.matrix[known], inference)
                    mean[rows[known]], variance[rows[known]] = found
                    note[rows[~known]] = "no word that the model knows"
                else:
                    note[rows] = _lacks(code)
                done += len(rows)
                progress("Placing documents", done, size)
        return Posteriors(mean, variance, language, confidence, tokens, coverage, note)

    def save(self, path: str | Path) -> None:
        """Write the model as a folder. A model that was there stays whole until this one is complete."""
        store = model_store(path)
        store.check_writable()
        shared = self._shared
        entries = {code: self._write_language(code, path) for code in self.languages}
        store.commit(
            {
                "hyperparameters": asdict(self._settings),
                "tokeniser": TOKENISER,
                "languages": entries,
                "shared": store.put_arrays("shared", shared) if shared else None,
                "about": self._about,
            }
        )

    def __repr__(self) -> str:
        return f"Model({', '.join(self.languages)}; dim={self.dim})"

    @cached_property
    def _shared(self) -> dict[str, np.ndarray]:
        if self._own_shared or self._stored is None or self._stored.shared is None:
            return self._own_shared
        return model_store(self._stored.folder).get_arrays(self._stored.shared)

    def _with(self, languages: Mapping[str, LanguageModel], step: Mapping[str, Any]) -> Model:
        """A new model with these languages added or replaced. `step` goes into its record."""
        about = {**self._about, "steps": [*self._about.get("steps", []), dict(step)]}
        parts = {code: self._language(code) for code in self.languages} | dict(languages)
        return Model(self._settings, parts, about, self._shared, self._device.type)

    def _write_language(self, code: str, path: str | Path) -> dict[str, Any]:
        if self._stored is None:
            return write_language(model_store(path), code, self._loaded[code])
        entry = self._stored.files[code]
        for name in (entry["words"], entry["weights"]):
            content = model_store(self._stored.folder).get(name)
            model_store(path).put(name.rsplit(".", 2)[0], name.rsplit(".", 1)[1], content)
        return entry

    def _language(self, code: str) -> LanguageModel:
        if code not in self._loaded:
            if self._stored is None or code not in self._stored.files:
                raise MBayError(f"Cannot go on: {_lacks(code)}. It has: {', '.join(self.languages)}.")
            entry = self._stored.files[code]
            if describe_model(self._stored.folder).files.get(code) != entry:
                raise MBayError(f"The model in {self._stored.folder} was replaced while open. Load it again.")
            self._loaded[code] = read_language(model_store(self._stored.folder), entry, self.dim)
        return self._loaded[code]

    def _counter(self, code: str) -> WordCounter:
        if code not in self._counters:
            self._counters[code] = WordCounter(self._language(code).vocabulary, code)
        return self._counters[code]

    def _inference(self, code: str) -> Inference:
        if code not in self._inferences:
            part = self._language(code)
            bias = thinned_bias(part.bias, self._settings)
            self._inferences[code] = Inference(
                bias, part.rows, part.groups, self.prior_precision, self._device
            )
        return self._inferences[code]

    def _count(
        self, texts: Sequence[str], code: str, ignore: Collection[str] = (), known_only: bool = False
    ) -> WordCounts:
        """Plain counts."""
        return self._counter(code).count(texts, ignore, known_only)

    def _evidence(self, texts: Sequence[str], code: str, ignore: Collection[str] = ()) -> WordCounts:
        """The counts x that the bound sees: repeats, common words and great length count less."""
        counts = self._counter(code).count(texts, ignore, repeat_power=self._settings.repeat_power)
        damp_fillers(counts.matrix, self._language(code).bias, self._settings)
        thin(counts.matrix, word_weights(self._language(code).bias, self._settings))
        counts.matrix.data *= np.repeat(
            length_weights(counts.matrix, self._settings), counts.matrix.getnnz(axis=1)
        )
        return counts

    def _attribute(self, text: str, code: str, inference: str = "fast") -> Attribution:
        words = tokenize(text, code)
        evidence = self._evidence([text], code).matrix
        if not evidence.nnz:
            return Attribution(locate(text, words, code), words, np.zeros((len(words), self.dim), np.float32))
        # Each known word's evidence goes back to the words of the text that gave it.
        by_word = self._counter(code).resolve(words).astype(np.float32)
        thin(by_word, evidence.toarray()[0] / np.asarray(by_word.sum(axis=0)).ravel().clip(min=1e-9))
        mean, _ = self._inference(code).posteriors(evidence, inference)
        return Attribution(
            locate(text, words, code), words, self._inference(code).word_shares(by_word, mean[0])
        )


def _unpack(
    documents: Corpus | Sequence[str], languages: str | Sequence[str] | None
) -> tuple[list[str], list[str], np.ndarray]:
    """Texts, the languages given for them, and the notes of those that cannot be used."""
    if isinstance(documents, str):
        raise MBayError("Give a list of texts or a Corpus, not one string: write [text].")
    if isinstance(documents, pd.DataFrame):
        documents = Corpus.from_table(documents)
    if isinstance(documents, Corpus):
        texts, given = documents.table["text"].tolist(), documents.table["language"].tolist()
        note = documents.table["note"].to_numpy(dtype=object, copy=True)
    else:
        texts = list(documents)
        for number, text in enumerate(texts):
            if not isinstance(text, str):
                raise MBayError(f"Document {number} is {text!r}, not a text. Use '' for a missing one.")
        given = [""] * len(texts)
        note = np.array(["" if text.strip() else NO_TEXT for text in texts], dtype=object)
    if isinstance(languages, str):
        given = [languages] * len(texts)
    elif languages is not None:
        given = [code if isinstance(code, str) else "" for code in languages]
    if len(given) != len(texts):
        raise MBayError(f"There are {len(texts)} documents but {len(given)} languages. Give one for each.")
    return texts, given, note


def _batches(rows: np.ndarray, texts: list[str], inference: str) -> Iterator[np.ndarray]:
    """Runs of rows, short enough to bound memory and keep the progress moving."""
    least = _CHARACTERS_AT_ONCE // _DOCUMENTS_AT_ONCE[inference]
    ends = np.cumsum([max(len(texts[row]), least) for row in rows]) // _CHARACTERS_AT_ONCE
    yield from np.split(rows, np.flatnonzero(np.diff(ends)) + 1)


def _lacks(code: str) -> str:
    if not code:
        return "its language cannot be told"
    name = language_name(code)
    return f"the model lacks the language {code!r}" if name == code else f"the model lacks {name} ({code})"
