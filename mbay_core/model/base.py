"""What every kind of model offers: documents in, posteriors out."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from mbay_core.errors import MBayError, Progress, silent
from mbay_core.io.corpus import NO_ANSWER, NO_TEXT, Corpus
from mbay_core.model.card import describe_model
from mbay_core.model.posteriors import Posteriors
from mbay_core.text.bulk import Counted, Texts
from mbay_core.text.detection import assign_languages
from mbay_core.text.languages import embedding_language, language_name
from mbay_core.text.stock import find_stock, own_words

if TYPE_CHECKING:  # it imports torch, which the first screen does without
    from mbay_core.model.lexicon import Lexicon


MODES = ("fast", "converged")
CLOSED_FORM = "closed form"  # the first step of both, for the many passages that mentions are sought in
_CHARACTERS_AT_ONCE = 4_000_000
# These are given by name, as they build on this module.
_OPEN_MBAY, _OPEN_BASELINE = "mbay_core.model.mbay:MBay.open", "mbay_core.baselines.api:load_baseline"


@dataclass(frozen=True, eq=False)
class Embedded:
    """What a model makes of some texts in one language."""

    known: np.ndarray  # which texts have a word that it can use
    mean: np.ndarray  # (known texts, K)
    variance: np.ndarray  # likewise; zero from a model that gives points
    tokens: np.ndarray  # words in each text
    coverage: np.ndarray  # share of them that it could use


class Model(ABC):
    """A model embeds documents of all its languages in one space.

    It is MBay, or another encoder to compare it with. Get one from `Model.load`, `train` or `extend`.
    """

    lexicon: Lexicon | None = None  # only MBay has word parameters; not part of the public library
    _documents_at_once = 1024  # between two reports of progress

    @staticmethod
    def load(
        path: str | Path | None = None, device: str = "auto", *, long_documents: str | None = None
    ) -> Model:
        """Open a model of any encoder.

        Args:
            path: A model folder, or "st:NAME" for a sentence-transformer. The default is the folder that
                MBAY_MODEL names, or else the built-in starter.
            device: "cpu", "cuda" or "mps". "auto" takes MBAY_DEVICE, or else a GPU if one works.
            long_documents: What a sentence-transformer does with a document beyond its limit in tokens:
                "truncate" it (the default), or "average" its chunks. Other encoders read all of it.

        Returns:
            The model. MBay reads each language from the folder when it is first needed.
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
        """Return a matrix that takes its means into an earlier model's space. Not for public use."""
        return None

    def infer(
        self,
        documents: Corpus | Sequence[str],
        languages: str | Sequence[str] | None = None,
        *,
        inference: str = "fast",
        ignore: Collection[str] = (),
        drop_footers: bool = True,
        progress: Progress = silent,
    ) -> Posteriors:
        """Embed documents.

        Args:
            documents: A `Corpus`, a table with a column of text, or a list of texts.
            languages: One code or name for all documents, or one for each. The default is the corpus's own.
                Where none is given, the language is detected.
            inference: "fast" takes a few steps on an approximation of the bound. "converged" climbs the
                exact one, and is far slower. Only MBay has this choice.
            ignore: Words to leave out of every document.
            drop_footers: Leave out stock text, such as banners and placeholders. A corpus knows its own, and
                in a list it is looked for.
            progress: Is called with the stage, the documents done and the documents in all.

        Returns:
            One posterior for each document, in order. A document without text, without a known word or in a
            language that the model lacks is skipped: its row has NaN and a note.
        """
        check_inference(inference)
        texts, given, note = unpack_documents(documents, languages, drop_footers)
        progress("Embedding documents", 0, len(texts))
        language, confidence, note = detect_languages(self, texts, given, note)
        posteriors = infer_texts(self, texts, language, note, inference, ignore, progress)
        return replace(posteriors, language_confidence=confidence)

    def __repr__(self) -> str:
        return f"Model({', '.join(self.languages) or 'any language'}; dim={self.dim})"

    def _load_weights(self) -> None:  # noqa: B027
        """Load the weights outside the model's folder, which only a sentence-transformer has."""

    def _embed_each(
        self, batches: Iterable[Texts], inference: str, ignore: Collection[str]
    ) -> Iterator[Embedded]:
        return (self._embed_batch(texts, texts.language, inference, ignore) for texts in batches)

    @abstractmethod
    def _embed_batch(
        self, texts: list[str], code: str, inference: str, ignore: Collection[str]
    ) -> Embedded: ...


def open_model(path: str | Path | None, device: str = "auto", long_documents: str | None = None) -> Model:
    """Do as `Model.load` does, but look for weights outside the folder only once text is embedded."""
    summary = describe_model(path)
    if long_documents is not None and summary.encoder != "st":
        raise MBayError(
            f"Only a sentence-transformer limits a document's length. {summary.encoder} reads it all."
        )
    if summary.encoder == "mbay":
        return resolve_name(_OPEN_MBAY)(path, device)
    return resolve_name(_OPEN_BASELINE)(summary, device, long_documents)


def check_inference(inference: str) -> None:
    if inference not in MODES:
        raise MBayError(f"Unknown inference mode {inference!r}. Choose fast or converged.")


def detect_languages(
    model: Model, texts: list[str], given: list[str], note: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each text's language, the confidence in it, and its note, which says if the model lacks it."""
    (language, confidence), note = assign_languages(texts, given), note.copy()
    for code in set(language):
        own, embedded_as = language == code, embedding_language(code, model.languages)
        language[own] = embedded_as
        if not reads(model, embedded_as):
            note[own & (note == "")] = lacks(code)
    return language, confidence, note


def infer_texts(
    model: Model,
    texts: list[str],
    language: np.ndarray,
    note: np.ndarray,
    inference: str,
    ignore: Collection[str],
    progress: Progress,
    counted: Callable[[np.ndarray, str], Counted | None] = lambda rows, code: None,
) -> Posteriors:
    """Embed the texts that have no note. `counted` can give the words of some rows of one language."""
    size, note, done = len(texts), note.copy(), int((note != "").sum())
    mean, variance = (np.full((size, model.dim), np.nan, dtype=np.float32) for _ in range(2))
    tokens, coverage = np.zeros(size, dtype=np.int32), np.zeros(size, dtype=np.float32)
    most = (Model if inference == "converged" else model)._documents_at_once  # noqa: SLF001
    progress("Embedding documents", done, size)
    batches = batches_of(texts, language, note == "", most)
    work = (Texts((texts[row] for row in rows), code, counted(rows, code)) for code, rows in batches)
    for (_, rows), found in zip(batches, model._embed_each(work, inference, ignore), strict=True):  # noqa: SLF001
        tokens[rows], coverage[rows] = found.tokens, found.coverage
        mean[rows[found.known]], variance[rows[found.known]] = found.mean, found.variance
        note[rows[~found.known]] = "no word that the model knows"
        progress("Embedding documents", done := done + len(rows), size)
    return Posteriors(mean, variance, language, np.ones(size, np.float32), tokens, coverage, note)


def with_weights(model: Model) -> Model:
    model._load_weights()  # noqa: SLF001
    return model


def reads(model: Model, code: str) -> bool:
    return code in model.languages or not model.languages


def unpack_documents(
    documents: Corpus | Sequence[str], languages: str | Sequence[str] | None, drop_footers: bool
) -> tuple[list[str], list[str], np.ndarray]:
    """Return texts, the languages given for them, and the notes of those that cannot be used."""
    if isinstance(documents, str):
        raise MBayError("Give a list of texts or a Corpus, not one string: write [text].")
    if isinstance(documents, pd.DataFrame):
        documents = Corpus.from_table(documents)
    if isinstance(documents, Corpus):
        # A new corpus, as the table may have been edited since this one worked out its own texts.
        documents = replace(documents) if drop_footers else documents.take_back()
        texts, given = documents.own_texts.tolist(), documents.table["language"].tolist()
        note = documents.table["note"].to_numpy(dtype=object, copy=True)
    else:
        texts = list(documents)
        for number, text in enumerate(texts):
            if not isinstance(text, str):
                raise MBayError(f"Document {number} is {text!r}, not a text. Use '' for a missing one.")
        given = [""] * len(texts)
        note = np.array(["" if text.strip() else NO_TEXT for text in texts], dtype=object)
        for row, pieces in find_stock(texts).items() if drop_footers else ():
            texts[row] = own_words(texts[row], pieces)[1]
            note[row] = "" if texts[row] else NO_ANSWER
    if isinstance(languages, str):
        given = [languages] * len(texts)
    elif languages is not None:
        given = [code if isinstance(code, str) else "" for code in languages]
    if len(given) != len(texts):
        raise MBayError(f"There are {len(texts)} documents but {len(given)} languages. Give one for each.")
    return texts, given, note


def batches_of(
    texts: list[str], language: np.ndarray, wanted: np.ndarray, most: int
) -> list[tuple[str, np.ndarray]]:
    """Cut the wanted rows into runs of one language, which bound the memory and keep progress moving."""
    sizes, batches = np.maximum(np.fromiter(map(len, texts), int), _CHARACTERS_AT_ONCE // most), []
    for code in dict.fromkeys(language[wanted]):
        rows = np.flatnonzero(wanted & (language == code))
        ends = np.flatnonzero(np.diff(np.cumsum(sizes[rows]) // _CHARACTERS_AT_ONCE)) + 1
        batches += [(code, some) for some in np.split(rows, ends)]
    return batches


def lacks(code: str) -> str:
    if not code:
        return "its language cannot be told"
    name = language_name(code)
    return f"the model lacks the language {code!r}" if name == code else f"the model lacks {name} ({code})"
