"""What every kind of model offers: documents in, posteriors out."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from mbay_core.errors import MBayError, Progress, silent
from mbay_core.io.corpus import NO_TEXT, Corpus
from mbay_core.model.card import encoder_of
from mbay_core.model.posteriors import Posteriors
from mbay_core.text.bulk import Texts
from mbay_core.text.detection import assign_languages
from mbay_core.text.languages import language_name, placing_language

if TYPE_CHECKING:
    from mbay_core.model.lexicon import Lexicon


MODES = ("fast", "converged")
CLOSED_FORM = "closed form"  # the first step of both, for the many passages that mentions are sought in
_LOAD_BASELINE = "mbay_core.baselines.api:load_baseline"  # by name, as the baselines build on this module
_CHARACTERS_AT_ONCE = 4_000_000


@dataclass(frozen=True, eq=False)
class Placed:
    """What a model makes of some texts in one language."""

    known: np.ndarray  # which texts have a word that it can use
    mean: np.ndarray  # (known texts, K)
    variance: np.ndarray  # likewise; zero from a model that gives points
    tokens: np.ndarray  # words in each text
    coverage: np.ndarray  # share of them that it could use


class Model(ABC):
    """MBay, or another encoder to compare it with. Get one from `Model.load`, `train` or `extend`."""

    lexicon: Lexicon | None = None  # only MBay has word parameters; not part of the public library

    @staticmethod
    def load(
        path: str | Path | None = None, device: str = "auto", *, long_documents: str | None = None
    ) -> Model:
        """Open a model folder, by default the built-in starter, or the sentence-transformer `"st:NAME"`.

        A sentence-transformer reads only so many tokens: `long_documents` is "truncate" or "average".
        """
        return with_weights(open_model(path, device, long_documents))

    @property
    @abstractmethod
    def languages(self) -> tuple[str, ...]:
        """The codes of its languages. Empty for a model that tries any text."""

    @property
    @abstractmethod
    def dim(self) -> int:
        """K, the size of its embeddings."""

    @property
    @abstractmethod
    def fingerprint(self) -> str:
        """A digest of everything that decides the posteriors."""

    @abstractmethod
    def save(self, path: str | Path) -> None:
        """Write the model as a folder. A model that was there stays whole until this one is complete."""

    def map_to(self, fingerprint: str) -> np.ndarray | None:
        """A matrix that takes its posterior means into an earlier model's space. Not for public use."""
        return None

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
        return self._infer(documents, languages, inference, ignore, progress, lambda rows, texts: None)

    def _infer(
        self,
        documents: Corpus | Sequence[str],
        languages: str | Sequence[str] | None,
        inference: str,
        ignore: Collection[str],
        progress: Progress,
        keep: Callable[[np.ndarray, Texts], None],
    ) -> Posteriors:
        check_mode(inference)
        texts, given, note = _unpack(documents, languages)
        size = len(texts)
        progress("Placing documents", 0, size)
        language, confidence = assign_languages(texts, given)
        for code in set(language):
            language[language == code] = placing_language(code, self.languages)
        mean = np.full((size, self.dim), np.nan, dtype=np.float32)
        variance = mean.copy()
        tokens, coverage = np.zeros(size, dtype=np.int32), np.zeros(size, dtype=np.float32)
        batches = []
        for code in dict.fromkeys(language[note == ""]):
            own = np.flatnonzero((note == "") & (language == code))
            if reads(self, code):
                batches += [(code, rows) for rows in _batches(own, texts, self._batch_size(inference))]
            else:
                note[own] = lacks(code)
        done = int((note != "").sum())
        waiting: deque[Texts] = deque()

        def work() -> Iterator[tuple[Texts, str]]:
            for code, rows in batches:
                waiting.append(Texts((texts[row] for row in rows), code))
                yield waiting[-1], code

        for (_, rows), placed in zip(batches, self._place_each(work(), inference, ignore), strict=True):
            keep(rows, waiting.popleft())
            tokens[rows], coverage[rows] = placed.tokens, placed.coverage
            mean[rows[placed.known]], variance[rows[placed.known]] = placed.mean, placed.variance
            note[rows[~placed.known]] = "no word that the model knows"
            done += len(rows)
            progress("Placing documents", done, size)
        return Posteriors(mean, variance, language, confidence, tokens, coverage, note)

    def __repr__(self) -> str:
        return f"Model({', '.join(self.languages) or 'any language'}; dim={self.dim})"

    def _load_weights(self) -> None:  # noqa: B027
        """Those outside the model's folder, which only a sentence-transformer has."""

    def _batch_size(self, inference: str) -> int:
        """The most documents between two reports of progress."""
        return 1024

    def _place_each(
        self, batches: Iterable[tuple[list[str], str]], inference: str, ignore: Collection[str]
    ) -> Iterator[Placed]:
        return (self._place(texts, code, inference, ignore) for texts, code in batches)

    @abstractmethod
    def _place(self, texts: list[str], code: str, inference: str, ignore: Collection[str]) -> Placed: ...


def open_model(path: str | Path | None, device: str = "auto", long_documents: str | None = None) -> Model:
    """As `Model.load`, but weights that lie outside the folder are not looked for until text is placed."""
    if encoder_of(path) != "mbay":
        return resolve_name(_LOAD_BASELINE)(path, device, long_documents)
    if long_documents is not None:
        raise MBayError("Only a sentence-transformer limits a document's length. MBay reads it all.")
    from mbay_core.model.mbay import MBay  # late, as it imports torch

    return MBay.open(path, device)


def infer_and_keep(
    model: Model,
    documents: Corpus | Sequence[str],
    languages: Sequence[str] | None,
    inference: str,
    ignore: Collection[str],
    progress: Progress,
    keep: Callable[[np.ndarray, Texts], None],
) -> Posteriors:
    """As `Model.infer`. `keep` gets the rows and texts of each batch, and need not tokenise them again."""
    return model._infer(documents, languages, inference, ignore, progress, keep)  # noqa: SLF001


def place_batch(model: Model, texts: Texts, inference: str, ignore: Collection[str]) -> Placed:
    """Texts in a language that the model reads."""
    return model._place(texts, texts.language, inference, ignore)  # noqa: SLF001


def with_weights(model: Model) -> Model:
    model._load_weights()  # noqa: SLF001
    return model


def reads(model: Model, code: str) -> bool:
    return code in model.languages or not model.languages


def check_mode(mode: str) -> None:
    if mode not in MODES:
        raise MBayError(f"Unknown inference mode {mode!r}. Choose fast or converged.")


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


def _batches(rows: np.ndarray, texts: list[str], most: int) -> Iterator[np.ndarray]:
    """Runs of rows, short enough to bound memory and keep the progress moving."""
    least = _CHARACTERS_AT_ONCE // most
    ends = np.cumsum([max(len(texts[row]), least) for row in rows]) // _CHARACTERS_AT_ONCE
    yield from np.split(rows, np.flatnonzero(np.diff(ends)) + 1)


def lacks(code: str) -> str:
    if not code:
        return "its language cannot be told"
    name = language_name(code)
    return f"the model lacks the language {code!r}" if name == code else f"the model lacks {name} ({code})"
