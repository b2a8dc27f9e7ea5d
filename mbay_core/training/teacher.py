"""The sentence encoder whose vectors start rows of T, and the words to give it. Needs the extra `teacher`."""

from __future__ import annotations

import json
import sqlite3
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import closing, suppress
from functools import cached_property
from importlib.util import find_spec
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from mbay_core.errors import MBayError, Progress, silent
from mbay_core.text.tokens import fold, pieces, words_in
from mbay_core.text.vocabulary import LONGEST_WORD, Vocabulary, most_frequent

TEACHER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
TEACHER_LANGUAGES = frozenset(
    "ar bg ca cs da de el en es et fa fi fr gl gu he hi hr hu hy id it ja ka ko ku lt lv mk mn mr ms my "  # noqa: SIM905
    "nl no pl pt ro ru sk sl sq sr sv th tr uk ur vi zh".split()
)
_TOKENS_A_BATCH = 1024
_EXTRA = ("sentence_transformers", "wordfreq")

_TEXT_SHARE = 0.15  # the text at hand covers few subjects, the lists cover all
_WORDFREQ_CODES = {"no": "nb", "hr": "sh", "sr": "sh", "tl": "fil"}


def has_extra(modules: Sequence[str] = _EXTRA) -> bool:
    return all(map(find_spec, modules))


def require_extra(modules: Sequence[str] = _EXTRA) -> None:
    if not has_extra(modules):
        raise MBayError(
            "This needs the extra `teacher`. In mbay's folder, run `python run_app.py --extra teacher`, "
            'or `pip install ".[teacher]"` in an environment of your own.'
        )


class Teacher:
    """Encodes words and sentences. With a `cache` file, each text is encoded once across runs."""

    def __init__(self, name: str = TEACHER, device: str = "cpu", cache: Path | None = None) -> None:
        self.name = name
        self._device = device
        self._cache = cache

    @cached_property
    def _encoder(self) -> Any:
        require_extra()
        from sentence_transformers import SentenceTransformer

        # A copy in the cache comes first: asking the hub about it can take minutes on a poor connection.
        with suppress(OSError):
            return SentenceTransformer(self.name, device=self._device, local_files_only=True)
        try:
            return SentenceTransformer(self.name, device=self._device)
        except OSError as error:
            raise MBayError(
                f"Cannot load the teacher {self.name}. Its first use downloads it from huggingface.co "
                "(about 500 MB): check the connection."
            ) from error

    @cached_property
    def piece_scores(self) -> dict[str, float]:
        """The pieces of the teacher's tokeniser, with their log probabilities."""
        model = json.loads(self._encoder.tokenizer.backend_tokenizer.to_str())["model"]
        return dict(model["vocab"]) if model["type"] == "Unigram" else {}

    def plausibility(self, spellings: Sequence[str]) -> list[float]:
        """Log probabilities under the teacher's tokeniser, which was fitted to real, cased text."""
        encodings = self._encoder.tokenizer.backend_tokenizer.encode_batch(
            list(spellings), add_special_tokens=False
        )
        return [
            sum(
                self.piece_scores.get(t, -20.0)
                for t, real in zip(e.tokens, e.attention_mask, strict=True)
                if real
            )
            for e in encodings
        ]

    def piece_vectors(self, words: Sequence[str]) -> np.ndarray:
        """Sums of input embeddings. They keep some meaning in languages that the teacher never learnt."""
        table = self._encoder[0].auto_model.get_input_embeddings().weight.detach().cpu().numpy()
        vectors = np.zeros((len(words), table.shape[1]), dtype=np.float32)
        for row, ids in enumerate(
            self._encoder.tokenizer(list(words), add_special_tokens=False)["input_ids"]
        ):
            if ids:
                own = table[ids]
                vectors[row] = (own / np.linalg.norm(own, axis=1, keepdims=True)).sum(axis=0) / len(
                    ids
                ) ** 0.5
        return vectors

    def encode(
        self, texts: Sequence[str], progress: Progress = silent, stage: str = "Encoding"
    ) -> np.ndarray:
        """One vector a text, shape (texts, width), rounded to half precision whether cached or not."""
        with closing(sqlite3.connect(self._cache or ":memory:", timeout=60)) as store:
            store.execute(
                "CREATE TABLE IF NOT EXISTS vectors (teacher, text, vector, PRIMARY KEY (teacher, text))"
            )
            query = "SELECT vector FROM vectors WHERE teacher = ? AND text = ?"
            found = {
                text: row[0] for text in texts if (row := store.execute(query, (self.name, text)).fetchone())
            }
            wanted = dict.fromkeys(texts)
            for batch in self._batches([text for text in wanted if text not in found]):
                progress(stage, len(found), len(wanted))
                vectors = self._encoder.encode(batch, batch_size=len(batch), show_progress_bar=False)
                fresh = {t: v.astype(np.float16).tobytes() for t, v in zip(batch, vectors, strict=True)}
                with store:
                    rows = [(self.name, text, vector) for text, vector in fresh.items()]
                    store.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?, ?)", rows)
                found |= fresh
        packed = np.frombuffer(b"".join(found[text] for text in texts), dtype=np.float16)
        return packed.reshape(len(texts), -1).astype(np.float32)

    def _batches(self, texts: list[str]) -> list[list[str]]:
        """Texts of equal length in tokens, so that no time goes to padding."""
        if not texts:
            return []
        by_length = defaultdict(list)
        for text, ids in zip(
            texts, self._encoder.tokenizer(texts, truncation=True)["input_ids"], strict=True
        ):
            by_length[len(ids)].append(text)
        batches = []
        for length, group in by_length.items():
            size = max(1, _TOKENS_A_BATCH // length)
            batches += [group[start : start + size] for start in range(0, len(group), size)]
        return batches


def has_word_list(language: str) -> bool:
    require_extra()
    import wordfreq

    return _WORDFREQ_CODES.get(language, language) in wordfreq.available_languages()


def listed_vocabulary(
    language: str,
    size: int,
    teacher: Teacher,
    counts: Mapping[str, int],
    spellings: Mapping[str, str],
    extra: Mapping[str, float] | None = None,
) -> tuple[Vocabulary, np.ndarray]:
    """The `size` commonest words and their log frequencies.

    `counts` and `spellings` come from real text. `extra` has more spellings, with their frequencies.
    """
    frequencies, listed = (
        _word_list(language, 2 * size) if has_word_list(language) else (defaultdict(float), {})
    )
    total = sum(counts.values())
    share = _TEXT_SHARE if frequencies else 1.0
    for word, count in counts.items():
        # What a small corpus shows once or twice is rarer than it looks there.
        if count > 1 or share == 1.0:
            frequencies[word] += share * max(count - 1, 0.3) / total
    spellings = dict(spellings)
    for spelling, frequency in (extra or {}).items():
        frequencies[fold(spelling)] += frequency
        spellings.setdefault(fold(spelling), spelling)
    if not frequencies:
        raise MBayError(
            f"There is no word list for {language}. Give some text in it, to take the words from."
        )
    words = most_frequent(frequencies, size)
    unseen = [word for word in words if word not in spellings]
    guessed = dict(zip(unseen, _restore_case([listed[w] for w in unseen], language, teacher), strict=True))
    shares = np.array([frequencies[word] for word in words])
    vocabulary = Vocabulary(words, [spellings.get(word) or guessed[word] for word in words])
    return vocabulary, np.log(shares / shares.sum()).astype(np.float32)


def stems_in_script(teacher: Teacher, word: str, share: float) -> dict[str, float]:
    """The teacher's word pieces in the script of `word`, with frequencies that sum to `share`."""
    block = ord(word[0]) // 128
    weights: dict[str, float] = defaultdict(float)
    for piece, score in teacher.piece_scores.items():
        stem = piece.removeprefix("▁")  # the mark of a piece that begins a word
        shortest, weight = (4, 0.2) if stem == piece else (2, 1.0)
        if len(stem) >= shortest and ord(stem[0]) // 128 == block and words_in(stem) == [stem]:
            weights[stem] += weight * np.exp(score)
    total = sum(weights.values())
    return {stem: share * weight / total for stem, weight in weights.items()}


def _word_list(language: str, entries: int) -> tuple[dict[str, float], dict[str, str]]:
    import wordfreq

    frequencies: dict[str, float] = defaultdict(float)
    spellings: dict[str, str] = {}
    source = wordfreq.get_frequency_dict(_WORDFREQ_CODES.get(language, language))
    for entry, frequency in islice(source.items(), entries):
        for word in (word for piece in pieces(entry, language) for word in words_in(piece)):
            key = fold(word)
            # wordfreq turns the digits of longer numbers into zeros.
            if key and len(key) <= LONGEST_WORD and "00" not in key:
                frequencies[key] += frequency
                spellings.setdefault(key, word)
    return frequencies, spellings


def _restore_case(words: list[str], language: str, teacher: Teacher) -> list[str]:
    """wordfreq is case-folded: take the spelling that the teacher's tokeniser finds likeliest."""
    options = [_candidates(word, language) for word in words]
    doubtful = [spelling for option in options if len(option) > 1 for spelling in option]
    score = dict(zip(doubtful, teacher.plausibility(doubtful), strict=True)) if doubtful else {}
    return [max(option, key=lambda s: score.get(s, 0.0) - option[s]) for option in options]


def _candidates(word: str, language: str) -> dict[str, float]:
    """Possible spellings, each with the lead in nats that it needs over the plain one."""
    if word.endswith("σ"):
        word = word[:-1] + "ς"
    bases = {word: 0.0}
    if language == "de" and "ss" in word[1:]:
        bases["ß".join(word.rsplit("ss", 1))] = 2.0
        bases[word.replace("ss", "ß", 1)] = 2.0
    options = dict(bases)
    for base, lead in bases.items():
        initial = "İ" if language == "tr" and base[0] == "i" else base[0].upper()
        options.setdefault(initial + base[1:], lead + (-0.5 if language == "de" else 2.0))
    if len(word) <= 5:
        options.setdefault(word.upper(), 2.0)
    return options
