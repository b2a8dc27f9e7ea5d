"""The MBay model: its languages' parameters, their files, and the way from text to posteriors."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np

from mbay_core.errors import MBayError
from mbay_core.model.base import Embedded, Model
from mbay_core.model.card import Hyperparameters, MBaySummary, describe_model, fingerprint_of, model_store
from mbay_core.model.devices import choose_device
from mbay_core.model.inference import Inference
from mbay_core.model.language import LanguageModel, language_digest, write_language
from mbay_core.model.lexicon import Lexicon
from mbay_core.model.thinning import thin, thinned_bias
from mbay_core.text.bulk import Texts
from mbay_core.text.tokens import TOKENISER, locate, tokenize
from mbay_core.text.vocabulary import WordCounts
from mbay_core.threads import in_parallel


@dataclass(frozen=True, eq=False)
class Attribution:
    spans: list[tuple[int, int]]  # in the original text
    words: list[str]  # folded
    shares: np.ndarray  # (words, K); they sum to the posterior mean


class MBay(Model):
    """The one kind of model with word parameters m and T, and with variances."""

    _documents_at_once = 8192

    def __init__(
        self,
        settings: Hyperparameters,
        languages: Mapping[str, LanguageModel],
        about: Mapping[str, Any] | None = None,
        shared: Mapping[str, np.ndarray] | None = None,
        device: str = "auto",
        stored: MBaySummary | None = None,
    ) -> None:
        self.settings = settings
        self.lexicon: Lexicon = Lexicon(settings, languages, stored)
        self.about = dict(about or {})
        self._own_shared = dict(shared or {})
        self.device = choose_device(device)
        self._stored = stored
        self._inferences: dict[str, Inference] = {}

    @classmethod
    def open(cls, path: str | Path | None = None, device: str = "auto") -> MBay:
        """Do as `Model.load` does, but refuse other encoders. Each language is read when first needed."""
        if not isinstance(stored := describe_model(path), MBaySummary):
            raise MBayError(f"This needs an MBay model, and {path} is of the kind {stored.encoder}.")
        model_store(stored.folder).check_present(stored.files)
        return cls(stored.hyperparameters, {}, stored.about, device=device, stored=stored)

    @property
    def languages(self) -> tuple[str, ...]:
        return self.lexicon.languages

    @property
    def dim(self) -> int:
        return self.settings.dim

    @property
    def prior_precision(self) -> float:
        return self.settings.prior_precision

    @cached_property
    def fingerprint(self) -> str:
        if self._stored is not None:
            return self._stored.fingerprint
        digests = {code: language_digest(self.lexicon[code]) for code in self.languages}
        return fingerprint_of(self.settings, digests)

    def save(self, path: str | Path) -> None:
        store = model_store(path)
        store.check_writable()
        shared = self.shared
        entries = {code: self._write_language(code, path) for code in self.languages}
        store.commit(
            {
                "hyperparameters": asdict(self.settings),
                "tokeniser": TOKENISER,
                "languages": entries,
                "shared": store.put_arrays("shared", shared) if shared else None,
                "about": self.about,
            }
        )

    def map_to(self, fingerprint: str) -> np.ndarray | None:
        return self.shared.get(f"map_to.{fingerprint}")

    def _embed_batch(self, texts: list[str], code: str, inference: str, ignore: Collection[str]) -> Embedded:
        return self._embed_counts(self.lexicon.evidence(texts, code, ignore), code, inference)

    def _embed_each(
        self, batches: Iterable[Texts], inference: str, ignore: Collection[str]
    ) -> Iterator[Embedded]:
        turns = dict[str, Lock]()

        def counted(texts: Texts) -> tuple[WordCounts, str]:
            with turns.setdefault(texts.language, Lock()):  # a language is prepared by one thread
                self.lexicon.counter(texts.language)
                if self.device.type == "cpu":
                    self.inference_in(texts.language)
            return self.lexicon.evidence(texts, texts.language, ignore), texts.language

        def solved(own: tuple[WordCounts, str]) -> Embedded:
            return self._embed_counts(*own, inference)

        if self.device.type == "cpu":
            return in_parallel(lambda texts: solved(counted(texts)), batches)
        return map(solved, in_parallel(counted, batches))  # a GPU is used from one thread

    def _embed_counts(self, counts: WordCounts, code: str, inference: str) -> Embedded:
        known = counts.matrix.getnnz(axis=1) > 0
        mean, variance = self.inference_in(code).posteriors(counts.matrix[known], inference)
        return Embedded(known, mean, variance, counts.tokens, counts.coverage)

    @cached_property
    def shared(self) -> dict[str, np.ndarray]:
        if self._own_shared or self._stored is None or self._stored.shared is None:
            return self._own_shared
        return model_store(self._stored.folder).get_arrays(self._stored.shared)

    def with_languages(self, languages: Mapping[str, LanguageModel], step: Mapping[str, Any]) -> MBay:
        """Return a new model with these languages added or replaced. `step` goes into its record."""
        about = {**self.about, "steps": [*self.about.get("steps", []), dict(step)]}
        # What lies in this model's folder stays there until it is needed.
        files = {c: e for c, e in self._stored.files.items() if c not in languages} if self._stored else {}
        parts = {c: languages.get(c) or self.lexicon[c] for c in self.languages if c not in files}
        parts |= languages
        stored = None
        if self._stored:
            digests = {code: entry["digest"] for code, entry in files.items()}
            digests |= {code: language_digest(part) for code, part in parts.items()}
            codes = tuple(dict.fromkeys([*self.languages, *languages]))
            fingerprint = fingerprint_of(self.settings, digests)
            stored = replace(self._stored, languages=codes, files=files, fingerprint=fingerprint)
        return MBay(self.settings, parts, about, self.shared, self.device.type, stored)

    def _write_language(self, code: str, path: str | Path) -> dict[str, Any]:
        if self._stored is None or code not in self._stored.files:
            return write_language(model_store(path), code, self.lexicon[code])
        entry = self._stored.files[code]
        for name in (entry["words"], entry["weights"]):
            content = model_store(self._stored.folder).get(name)
            model_store(path).put(name.rsplit(".", 2)[0], name.rsplit(".", 1)[1], content)
        return entry

    def inference_in(self, code: str) -> Inference:
        if code not in self._inferences:
            part = self.lexicon[code]
            bias = thinned_bias(part.bias, self.settings)
            made = Inference(bias, part.rows, part.groups, self.prior_precision, self.device)
            self._inferences.setdefault(code, made)
        return self._inferences[code]

    def attribute(self, text: str, code: str, inference: str = "fast") -> Attribution:
        """Split a text's posterior mean among its words."""
        words, evidence = tokenize(text, code), self.lexicon.evidence([text], code).matrix
        shares = np.zeros((len(words), self.dim), np.float32)
        if evidence.nnz:
            # Each known word's evidence goes back to the words of the text that gave it.
            by_word = self.lexicon.counter(code).resolve(words).astype(np.float32)
            thin(by_word, evidence.toarray()[0] / np.asarray(by_word.sum(axis=0)).ravel().clip(min=1e-9))
            mean, _ = self.inference_in(code).posteriors(evidence, inference)
            shares = self.inference_in(code).word_shares(by_word, mean[0])
        return Attribution(locate(text, words, code), words, shares)
