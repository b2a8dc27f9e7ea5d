"""What topics are found from: the tidied passages of a corpus, with their posteriors and their words.

A passage is a whole document, unless documents are cut into paragraphs or clauses.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy import sparse

from mbay_core.errors import MBayError, Progress, silent
from mbay_core.geometry.kmeans import sample
from mbay_core.io.corpus import Corpus
from mbay_core.model.base import CLOSED_FORM, infer_and_keep, place_batch
from mbay_core.model.posteriors import Posteriors, unit
from mbay_core.text.bulk import count_letters
from mbay_core.text.clauses import sentence_spans
from mbay_core.text.packed import runs
from mbay_core.topics.tidying import (
    Tidying,
    cut,
    drop_footers,
    find_footers,
    originals,
    signatures,
)
from mbay_core.topics.tokens import Tokens, by_language, function_words, tokenise

if TYPE_CHECKING:
    from mbay_core.model.base import Model


@dataclass(frozen=True)
class PassageSettings:
    few_words: int = 6  # a longer passage is never taken for blank
    sample_passages: int = 20_000  # the most in which words are counted
    sample_characters: int = 15_000_000
    # Documents are lists of points if the share `least_lists` of `probes` of them have several sentences,
    # and a first sentence is nearer to its own last one than to another's less often than `unrelated`.
    probes: int = 500
    least_probes: int = 40
    longest_list: int = 1500  # characters
    least_lists: float = 0.5
    unrelated: float = 0.65


SETTINGS = PassageSettings()


@dataclass(frozen=True, eq=False)
class Passages:
    """Its length is the number of documents."""

    tidying: Tidying
    inference: str
    documents: pd.DataFrame  # the corpus's table; empty for bare posteriors
    posteriors: Posteriors  # of the passages
    starts: np.ndarray  # document d has the passages starts[d] to starts[d + 1], and at least one
    blank: np.ndarray  # passages such as "n/a", of function words alone
    signatures: np.ndarray  # of each document, where copies are grouped
    footers: pd.DataFrame  # key, sentence, documents
    tally: dict[str, int]  # documents with a footer, and words ignored
    at_hand: dict[str, Tokens] | None = None  # all passages' words, which are not stored
    _samples: dict[tuple[int, int], dict[str, Tokens]] = field(default_factory=dict, init=False)

    def __len__(self) -> int:
        return len(self.starts) - 1

    @property
    def texts(self) -> pd.Series:
        """Of the documents, as they came."""
        return self.documents["text"]

    @cached_property
    def original(self) -> np.ndarray:
        """For each document, the one that stands for it: itself, unless it is a copy."""
        return originals(self.signatures) if self.tidying.group_copies else np.arange(len(self))

    @cached_property
    def owner(self) -> np.ndarray:
        """The document of each passage."""
        return np.repeat(np.arange(len(self)), np.diff(self.starts))

    @cached_property
    def usable(self) -> np.ndarray:
        """Which passages shape the topics: those that are placed, and neither blank nor copies."""
        return self.posteriors.placed & ~self.blank & (self.original[self.owner] == self.owner)

    @cached_property
    def weights(self) -> np.ndarray:
        """Each passage's say in its document: by its length, or among clauses by how early it comes."""
        if not self.tidying.clauses:
            return np.maximum(self.posteriors.tokens, 1)
        said = np.concatenate([[0], np.cumsum(self.posteriors.placed & ~self.blank)])
        return 1 / np.maximum(said[1:] - said[self.starts[self.owner]], 1)

    @cached_property
    def languages(self) -> tuple[str, ...]:
        """Those of the placed passages, the commonest first."""
        return tuple(pd.Series(self.posteriors.language[self.posteriors.placed]).value_counts().index)

    @property
    def main_language(self) -> str:
        """English if the corpus has some, else its commonest language."""
        return "en" if "en" in self.languages or not self.languages else self.languages[0]

    @property
    def footer_sentences(self) -> dict[str, str]:
        return dict(zip(self.footers["key"], self.footers["sentence"], strict=True))

    def of_documents(self, rows: np.ndarray) -> np.ndarray:
        """The passages of these documents."""
        return runs(self.starts[rows], self.starts[rows + 1] - self.starts[rows])

    def passage_texts(self, rows: np.ndarray) -> list[str]:
        """The tidied texts of some placed passages."""
        documents, owners = np.unique(self.owner[rows], return_inverse=True)
        texts = self.texts.iloc[documents].tolist()
        if footers := self.footer_sentences:
            texts = [drop_footers(text, footers)[0] for text in texts]
        parts = [cut(text, self.tidying) for text in texts]
        places = rows - self.starts[documents][owners]
        return [parts[owner][place] for owner, place in zip(owners.tolist(), places.tolist(), strict=True)]

    def tokens(self, rows: np.ndarray) -> dict[str, Tokens]:
        """The words of some placed passages, by language. The rows are in order."""
        if self.at_hand is not None:
            return by_language(own.take(np.isin(own.rows, rows)) for own in self.at_hand.values())
        if not len(self.texts):
            return {}
        found = tokenise(self.passage_texts(rows), self.posteriors.language[rows], rows)
        return {code: own.without(self.tidying.ignore) for code, own in found.items()}

    def word_sample(self, fitted: int, seen: int) -> dict[str, Tokens]:
        """The words of a sample of the first `seen` documents.

        The first `fitted` are sampled apart, so that later documents change no earlier count.
        """
        if (fitted, seen) not in self._samples:
            if seen > fitted:
                later = self.tokens(self._sampled(fitted, seen))
                found = by_language([*self.word_sample(fitted, fitted).values(), *later.values()])
            else:
                found = self.tokens(self._sampled(0, fitted))
            self._samples[fitted, seen] = found
        return self._samples[fitted, seen]

    def whole_documents(self) -> Posteriors:
        """One posterior a document. One that was split is the average of its passages."""
        if len(self.posteriors) == len(self):
            return self.posteriors
        average = self.averaging()
        mean, variance = average @ self.posteriors.mean, average.power(2) @ self.posteriors.variance
        mean[average.getnnz(axis=1) == 0] = variance[average.getnnz(axis=1) == 0] = np.nan
        return replace(self.posteriors[self.starts[:-1]], mean=mean, variance=variance)

    def averaging(self) -> sparse.csr_matrix:
        """Shape (documents, passages): each placed passage's share in its document."""
        used = np.flatnonzero(self.posteriors.placed)
        owner, weight = self.owner[used], self.weights[used]
        share = (weight / np.bincount(owner, weight, len(self))[owner]).astype(np.float32)
        return sparse.csr_matrix((share, (owner, used)), shape=(len(self), len(self.posteriors)))

    def report(self) -> dict[str, str]:
        """What each kind of tidying in use has done, by its field in `Tidying`."""
        copies = self.original[self.original != np.arange(len(self))]
        sizes = np.diff(self.starts)
        tally, footers, split = self.tally, len(self.footers), sizes[sizes > 1]
        lines = {
            "group_copies": f"Copies grouped: {len(copies):,}, under {len(np.unique(copies)):,} originals.",
            "drop_footers": f"Footers dropped: {footers:,}, from {tally['with_footer']:,} documents.",
            "ignore": f"Uses of ignored words left out: {tally['ignored']:,}.",
            "paragraphs": f"Documents split: {len(split):,}, into {split.sum():,} paragraphs.",
            "clauses": f"Topics were found among sentences and clauses: {len(split):,} documents make "
            f"{split.sum():,} separate points. A document's main topic leans to its first point.",
        }
        return {kind: line for kind, line in lines.items() if getattr(self.tidying, kind)}

    def _sampled(self, first: int, last: int) -> np.ndarray:
        start, end = self.starts[first], self.starts[last]
        rows = start + np.flatnonzero(self.posteriors[start:end].placed)
        rows = np.random.default_rng(0).permutation(rows)[: SETTINGS.sample_passages]
        documents = self.owner[rows]
        characters = self.texts.str.len().to_numpy()[documents] / np.diff(self.starts)[documents]
        return np.sort(rows[: np.searchsorted(np.cumsum(characters), SETTINGS.sample_characters) + 1])


def as_corpus(documents: Corpus | Sequence[str]) -> Corpus:
    if isinstance(documents, Corpus):
        return documents
    if isinstance(documents, pd.DataFrame):
        return Corpus.from_table(documents)
    if isinstance(documents, str):
        raise MBayError("Give a list of texts or a Corpus, not one string: write [text].")
    return Corpus.from_table(pd.DataFrame({"text": pd.Series(list(documents), dtype=object)}))


def tidy_and_place(
    model: Model,
    corpus: Corpus,
    posteriors: Posteriors | None,
    tidying: Tidying,
    inference: str = "fast",
    *,
    footers: Mapping[str, str] | None = None,
    progress: Progress = silent,
) -> Passages:
    """Tidy and infer, unless `posteriors` already serve. Without `footers` they are found in this corpus."""
    tokens = None
    if posteriors is None:
        posteriors, tokens = _place(model, corpus, None, inference, (), progress)
    is_read = tokens is not None and not tidying.changes_text
    texts = [] if is_read else corpus.table["text"].where(posteriors.placed, "").tolist()
    if tokens is None and (not tidying.changes_text or (tidying.drop_footers and footers is None)):
        progress("Reading words", 0, 0)
        placed = np.flatnonzero(posteriors.placed)
        tokens = tokenise([texts[row] for row in placed], posteriors.language[placed], placed)
    if footers is None:
        footers = _footers_of(texts, tokens or {}, progress) if tidying.drop_footers else {}
    dropped: list[set[str]] = []
    if footers:
        progress("Dropping footers", 0, 0)
        texts, dropped = map(list, zip(*(drop_footers(text, footers) for text in texts), strict=True))
    sizes = np.ones(len(corpus), dtype=np.int64)
    if tokens is None or tidying.changes_text:
        parts = [cut(text, tidying) for text in texts]
        texts, sizes = [part for own in parts for part in own], np.fromiter(map(len, parts), np.int64)
        whole = posteriors[np.repeat(np.arange(len(sizes)), sizes)]
        posteriors, tokens = _place(model, texts, list(whole.language), inference, tidying.ignore, progress)
        posteriors = replace(posteriors, note=np.where(whole.placed, posteriors.note, whole.note))
    copies = np.zeros((0, 0), dtype=np.uint32)
    if tidying.group_copies:
        progress("Looking for copies", 0, 0)
        copies = signatures(tokens.values(), np.repeat(np.arange(len(sizes)), sizes), len(sizes))
    kept = {code: own.without(tidying.ignore) for code, own in tokens.items()}
    ignored = sum(len(tokens[code].word) - len(kept[code].word) for code in tokens)
    repeats = Counter(key for keys in dropped for key in keys)
    found = {"key": list(footers), "sentence": list(footers.values())}
    return Passages(
        tidying,
        inference,
        corpus.table,
        posteriors,
        np.concatenate([[0], np.cumsum(sizes)]),
        _blank(model, kept, posteriors),
        copies,
        pd.DataFrame(found | {"documents": [repeats[key] for key in footers]}),
        {"with_footer": sum(map(bool, dropped)), "ignored": ignored},
        kept,
    )


def are_lists_of_points(model: Model, corpus: Corpus, posteriors: Posteriors | None) -> bool:
    """Whether most documents have a few sentences, hardly more alike than those of different documents."""
    rows = sample(np.arange(len(corpus)), SETTINGS.probes, seed=0)
    some = Corpus(corpus.table.iloc[rows].reset_index(drop=True))
    texts = some.table["text"].tolist()
    spans = [sentence_spans(text) if len(text) <= SETTINGS.longest_list else [] for text in texts]
    several = [place for place, own in enumerate(spans) if len(own) > 1]
    if len(several) < max(SETTINGS.least_lists * len(texts), SETTINGS.least_probes):
        return False
    languages = (model.infer(some) if posteriors is None else posteriors[rows]).language[several]
    ends = [[texts[place][slice(*spans[place][end])] for place in several] for end in (0, -1)]
    first, last = (unit(model.infer(own, list(languages)).mean) for own in ends)
    placed = ~np.isnan(first[:, 0] + last[:, 0])
    if placed.sum() < SETTINGS.least_probes:
        return False
    first, last, languages = first[placed], last[placed], languages[placed]
    for code in set(languages):
        for own in (first, last):
            own[languages == code] -= own[languages == code].mean(axis=0)
    cosines = unit(first) @ unit(last).T
    return bool(np.mean(np.diag(cosines)[:, None] >= cosines) < SETTINGS.unrelated)


def read_like(passages: Passages, model: Model, corpus: Corpus, posteriors: Posteriors | None) -> Passages:
    """Other documents, tidied in the same way."""
    tidying, inference = passages.tidying, passages.inference
    return tidy_and_place(model, corpus, posteriors, tidying, inference, footers=passages.footer_sentences)


def place_parts(model: Model, passages: Passages, texts: Sequence[str], documents: np.ndarray) -> Passages:
    """The parts of some placed documents, in order. MBay places them by the closed form."""
    languages, ignore = passages.posteriors.language[passages.starts[documents]], passages.tidying.ignore
    if model.lexicon:
        tokens = _words_of_parts(passages, texts, documents, languages)
        mean = np.full((len(texts), model.dim), np.nan, dtype=np.float32)
        posteriors = Posteriors.from_arrays(mean, mean.copy(), languages.tolist())
        for own in tokens.values():
            placed = place_batch(model, own.as_texts(texts[row] for row in own.rows), CLOSED_FORM, ignore)
            known = own.rows[placed.known]
            posteriors.mean[known], posteriors.variance[known] = placed.mean, placed.variance
            posteriors.tokens[own.rows] = placed.tokens
    else:
        posteriors, tokens = _place(model, texts, languages.tolist(), passages.inference, ignore, silent)
    kept = {code: own.without(ignore) for code, own in tokens.items()}
    return replace(bare(posteriors), blank=_blank(model, kept, posteriors), at_hand=kept)


def bare(posteriors: Posteriors) -> Passages:
    """Posteriors without their texts."""
    size, no_texts, no_copies = len(posteriors), pd.DataFrame({"text": []}), np.zeros((0, 0), np.uint32)
    starts, blank = np.arange(size + 1), np.zeros(size, dtype=bool)
    return Passages(Tidying(), "", no_texts, posteriors, starts, blank, no_copies, pd.DataFrame(), {})


def joined(old: Passages, new: Passages) -> Passages:
    return replace(
        old,
        documents=pd.concat([old.documents, new.documents], ignore_index=True),
        posteriors=Posteriors.concatenate([old.posteriors, new.posteriors]),
        starts=np.concatenate([old.starts, old.starts[-1] + new.starts[1:]]),
        blank=np.concatenate([old.blank, new.blank]),
        signatures=np.concatenate([old.signatures, new.signatures]),
        footers=old.footers.assign(documents=old.footers["documents"] + new.footers["documents"]),
        tally={name: count + new.tally[name] for name, count in old.tally.items()},
        at_hand=None,
    )


def _place(
    model: Model,
    documents: Corpus | Sequence[str],
    languages: Sequence[str] | None,
    inference: str,
    ignore: Collection[str],
    progress: Progress,
) -> tuple[Posteriors, dict[str, Tokens]]:
    """The posteriors, and the words that the tokeniser gave for them."""
    parts: list[Tokens] = []
    posteriors = infer_and_keep(
        model,
        documents,
        languages,
        inference,
        ignore,
        progress,
        keep=lambda rows, texts: parts.append(Tokens.of(texts, rows)),
    )
    return posteriors, by_language(parts)


def _words_of_parts(
    passages: Passages, texts: Sequence[str], documents: np.ndarray, languages: np.ndarray
) -> dict[str, Tokens]:
    """Taken from the words of their documents, where those are at hand."""
    found, missing = [], np.ones(len(texts), dtype=bool)
    if passages.at_hand and not passages.tidying.changes_text:
        letters = count_letters(texts)
        for code, own in passages.tokens(np.unique(documents)).items():
            parts = np.flatnonzero(languages == code)
            found.append(own.divided(documents[parts], letters[parts], parts))
            missing[found[-1].rows] = False
    rest = np.flatnonzero(missing)
    return by_language(
        [*found, *tokenise([texts[row] for row in rest.tolist()], languages[rest], rest).values()]
    )


def _footers_of(texts: list[str], tokens: Mapping[str, Tokens], progress: Progress) -> dict[str, str]:
    progress("Looking for footers", 0, 0)
    # The sentences of a story that was printed many times are no footers.
    original = originals(signatures(tokens.values(), np.arange(len(texts)), len(texts)))
    return find_footers([texts[row] for row in np.unique(original)])


def _blank(model: Model, tokens: Mapping[str, Tokens], posteriors: Posteriors) -> np.ndarray:
    blank = np.count_nonzero(posteriors.mean, axis=1) == 0
    short = posteriors.placed & (posteriors.tokens <= SETTINGS.few_words)
    for code, own in tokens.items():
        if short[own.rows].any():
            few = own.take(short[own.rows])
            blank[few.rows] |= few.present @ ~function_words(model, few.words.tolist(), code) == 0
    return blank
