"""The bundled model of tone: the public class, and its files."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import regex
import torch

from mbay_core.assets import assets_folder
from mbay_core.errors import MBayError, Progress, silent
from mbay_core.geometry.sampling import draw_texts
from mbay_core.io.corpus import Corpus
from mbay_core.io.storage import Store
from mbay_core.model.base import Model, batches_of, detect_languages, lacks, unpack_documents
from mbay_core.model.lexicon import Lexicon
from mbay_core.text.clauses import clause_spans
from mbay_core.threads import in_parallel
from mbay_core.tone.network import ToneNetwork, word_features
from mbay_core.tone.pooling import TONES, in_context, likeliest, pooled
from mbay_core.tone.sequences import Sequences

_UNFIT = (
    "Tone needs the built-in starter, or a model that was made from it by adding languages or words. "
    "This model is another, or an earlier starter."
)
_NO_WORD = "no word that the model knows"
_PASSAGES_AT_ONCE, _TOKENS_AT_ONCE = 10_000, 2048  # the latter's vectors stay in the processor's cache
_PROBES, _PROBE_LENGTH = 500, 600  # documents, and their first characters, that show what a corpus is like
_LEAST_FEEDBACK, _LEAST_OPINIONS = 0.25, 0.25  # as shares of those documents
_TRAILING = regex.compile(r"\P{L}*$|[^\p{L}\n]*(?=\n)|[^\p{L}\s¿¡]*")
_LEADING = regex.compile(r"[^\p{L}¿¡]*")


class UnfitModel(MBayError):
    """Tone cannot be read under this model, as its rows lie in another space."""


class Tone:
    """Says whether texts are negative, neutral or positive, in every language of the starter.

    Get it from `Tone.load`. Questions, requests and plain facts are neutral.
    """

    def __init__(self, model: Model, folder: Path) -> None:
        store = tone_store(folder)
        manifest = store.read_manifest()
        if model.lexicon is None or _space_of(model.lexicon, manifest["words"]) != manifest["space"]:
            raise UnfitModel(_UNFIT)
        self.model, self._lexicon = model, model.lexicon
        self._network = ToneNetwork(**manifest["network"]).eval()
        weights = store.get_arrays(manifest["weights"])
        self._network.load_state_dict({name: torch.tensor(own) for name, own in weights.items()})

    @classmethod
    def load(cls, model: Model | None = None) -> Tone:
        """Open the model of tone.

        Args:
            model: By default `Model.load()`. It must be the starter, or have been made from it by adding
                languages or words. Any other is refused.
        """
        return cls(model or Model.load(), assets_folder() / "tone")

    def predict(
        self,
        documents: Corpus | Sequence[str],
        languages: str | Sequence[str] | None = None,
        *,
        progress: Progress = silent,
    ) -> pd.DataFrame:
        """Give each document its tone as a whole. The arguments are as in `Model.infer`.

        Returns:
            One row for each document, in order: language, tone, the probabilities negative, neutral and
            positive, and a note that says why a document has no tone.
        """
        texts, given, note = unpack_documents(documents, languages, drop_footers=True)
        progress("Detecting languages", 0, 0)
        language, _, note = detect_languages(self.model, texts, given, note)
        texts = [text * (own in ("", lacks(""))) for text, own in zip(texts, note, strict=True)]
        passages = self.passages(texts, language, progress)
        found = pooled(passages, passages["row"].to_numpy(), len(texts))
        note = np.where(np.isfinite(found[:, 0]), "", np.where(note == "", _NO_WORD, note))
        table = pd.DataFrame({"language": language, "tone": likeliest(found)}).astype("str")
        return table.assign(**dict(zip(TONES, found.T, strict=True)), note=pd.array(note, dtype="str"))

    def passages(
        self, texts: Sequence[str], language: np.ndarray, progress: Progress = silent
    ) -> pd.DataFrame:
        """Return row, start, end and the probabilities of every clause that can be read, for mbay's own use.

        `language` has each text's code. One that the model lacks leaves the text out.
        """
        language = np.where(language == "", "en", language)  # emoji alone have none, and read the same in any
        spans, said = [], []
        for row in np.flatnonzero(np.isin(language, self.model.languages)).tolist():
            for start, end, clause in _clauses(texts[row]):
                spans.append((row, start, end))
                said.append(clause)
        table = pd.DataFrame(np.array(spans, np.int64).reshape(-1, 3), columns=["row", "start", "end"])
        scores = self.scores(said, language[table["row"]], progress)
        table[list(TONES)] = scores[:, : len(TONES)].softmax(dim=1).numpy()
        return in_context(table.dropna(ignore_index=True))

    def finds_opinions(self, texts: pd.Series, language: np.ndarray) -> bool:
        """Say whether a corpus is feedback with opinions, unlike news. For mbay's own use."""
        rows = np.flatnonzero(np.isin(language, self.model.languages))
        rows = rows[draw_texts(texts.iloc[rows], _PROBES)]
        scores = self.scores([text[:_PROBE_LENGTH] for text in texts.iloc[rows]], language[rows])
        scores = scores[scores[:, 0].isfinite()]
        is_feedback, is_opinion = scores[:, -1] > 0, scores[:, :-1].argmax(dim=1) != TONES.index("neutral")
        return bool(
            is_feedback.float().mean() >= _LEAST_FEEDBACK and is_opinion.float().mean() >= _LEAST_OPINIONS
        )

    def scores(self, texts: list[str], language: np.ndarray, progress: Progress = silent) -> torch.Tensor:
        """Return the network's scores of some passages, or NaN. For mbay's own use."""

        def read(batch: tuple[str, np.ndarray]) -> int:
            code, rows = batch
            found = Sequences.of([texts[row] for row in rows], code, self._lexicon.counter(code))
            if found.readable.any():
                scores[rows[found.readable]] = self._read(found, code).numpy()
            return len(rows)

        scores = np.full((len(texts), len(TONES) + 1), np.nan, np.float32)
        progress("Reading the tone", done := 0, len(texts))
        for size in in_parallel(
            read, batches_of(texts, language, np.ones(len(texts), bool), _PASSAGES_AT_ONCE)
        ):
            progress("Reading the tone", done := done + size, len(texts))
        return torch.from_numpy(scores)

    def __repr__(self) -> str:
        return f"Tone({len(self.model.languages)} languages)"

    @torch.inference_mode()
    def _read(self, found: Sequences, code: str) -> torch.Tensor:
        part, used = self._lexicon[code], np.unique(found.words.indices)
        features = found.words[:, used] @ word_features(part.rows[used], part.bias[used])
        vectors = self._network.embed(torch.from_numpy(features), self._network.slots(code, found.known))
        tokens = torch.from_numpy(found.tokens[np.repeat(found.readable, found.lengths)])
        sizes = torch.from_numpy(found.lengths[found.readable])
        runs = sizes.split((sizes.cumsum(0) // _TOKENS_AT_ONCE).unique(return_counts=True)[1].tolist())
        blocks = zip(tokens.split([int(own.sum()) for own in runs]), runs, strict=True)
        return torch.cat([self._network(vectors[block], own) for block, own in blocks])


def _clauses(text: str) -> Iterator[tuple[int, int, str]]:
    """Yield each clause's span, and its text with the emoji around it.

    One between two clauses of a line could belong to either, and counts only where they serve as bullets.
    """
    done, has_bullets = 0, not text[:1].isalnum()
    for start, end in clause_spans(text) or [(0, len(text))]:
        if done and not has_bullets and "\n" not in text[done:start]:
            done = _LEADING.match(text, done).end()
        reach = _TRAILING.match(text, end).end()
        yield start, end, text[done:reach]
        done = reach


def tone_store(folder: Path) -> Store:
    return Store(folder, "model of tone", 1)


def save_network(network: ToneNetwork, lexicon: Lexicon, folder: Path) -> None:
    """Store a network that was trained on this lexicon's rows."""
    store, words = tone_store(folder), len(lexicon["en"].bias)
    weights = store.put_arrays(
        "network", {name: own.half().numpy() for name, own in network.state_dict().items()}
    )
    store.commit(
        {"space": _space_of(lexicon, words), "words": words, "network": network.sizes, "weights": weights}
    )


def _space_of(lexicon: Lexicon, words: int) -> str:
    """Return a digest of the first English rows, which added languages and words leave as they are."""
    rows = lexicon["en"].rows[:words].tobytes() if "en" in lexicon.languages else b""
    return hashlib.sha256(rows).hexdigest()[:16]
