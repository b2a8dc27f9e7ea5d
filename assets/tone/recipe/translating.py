"""English passages put into other languages word by word, so that their words get the English labels."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch
from torch.nn import functional

from mbay_core.errors import Progress
from mbay_core.text.packed import runs
from mbay_core.tone.sequences import MARKS
from mbay_core.training.teacher import Teacher

from .corpus import Passages, Words

_LONGEST = 4  # tokens of a phrase. One Turkish word says "I didn't like".
_PHRASES, _LEAST_USES = 30_000, 3
_SEARCH_DIM = 320
_NEAREST, _SHARPNESS, _LEAST_COSINE = 2, 15.0, 0.45
_WORDS_AT_ONCE = 2048
_JOINED = 0.6  # the chance that a phrase becomes one word, if the language has one for it
_REVERSED, _JITTERED, _JITTER = 0.2, 0.5, 3.0  # shares of the passages, and how far a word moves


@dataclass(frozen=True, eq=False)
class Dictionary:
    english: Passages
    phrases: np.ndarray  # (_LONGEST, tokens): the phrase of each length that starts at a token, or -1
    entries: np.ndarray  # sorted: (language * phrases + phrase), plus the chance up to and with this word
    words: np.ndarray  # the token of each entry
    languages: int

    @classmethod
    def of(cls, english: Passages, words: Words, labse: Teacher, progress: Progress) -> Dictionary:
        """Link every word of every other language to the English phrases that are nearest under LaBSE."""
        phrases, spelled = _common_phrases(english, words)
        known = torch.from_numpy(labse.encode(spelled, progress, "Encoding phrases"))
        axes = torch.linalg.eigh(known.T.cov())[1][:, -_SEARCH_DIM:]

        def directions(vectors: torch.Tensor) -> torch.Tensor:
            return functional.normalize((vectors - vectors.mean(0)) @ axes).bfloat16()

        targets, tables = directions(known), []
        others = [code for code in words.firsts if code != "en"]
        for number, code in enumerate(others):
            progress("Translating words", number, len(others))
            part = words.lexicon[code]
            vectors = labse.encode(part.vocabulary.spellings, progress, f"Encoding words: {code}")
            blocks = directions(torch.from_numpy(vectors)).split(_WORDS_AT_ONCE)
            best = [(block @ targets.T).topk(_NEAREST) for block in blocks]
            cosine, phrase = (torch.cat(own).float().numpy().ravel() for own in zip(*best, strict=True))
            word = np.arange(len(vectors)).repeat(_NEAREST)
            weight = np.exp(_SHARPNESS * cosine + part.bias[word] / 2)
            key, word = number * _PHRASES + phrase.astype(int), word + words.firsts[code]
            tables.append(pd.DataFrame({"key": key, "word": word, "weight": weight})[cosine > _LEAST_COSINE])
        table = pd.concat(tables).sort_values("key", kind="stable")
        weights = table["weight"].astype(float).groupby(table["key"].to_numpy())
        entries = table["key"] + (1 - 1e-6) * weights.cumsum() / weights.transform("sum")
        return cls(english, phrases, entries.to_numpy(), table["word"].to_numpy() + len(MARKS), len(tables))

    def translated(self, rows: np.ndarray, random: np.random.Generator) -> Passages:
        """Put each of these English passages into a random language, often in another order."""
        sizes = self.english.sizes[rows]
        places, owner = runs(self.english.starts[rows], sizes), np.arange(len(rows)).repeat(sizes)
        phrases, tokens = self.phrases[:, places], self.english.tokens[places]
        keys = random.integers(self.languages, size=len(rows))[owner] * _PHRASES + phrases
        found = np.searchsorted(self.entries, keys + 0.999 * random.random(keys.shape))
        found = found.clip(max=len(self.words) - 1)
        usable = (phrases >= 0) & (self.entries[found].astype(int) == keys)
        usable[1:] &= random.random(len(tokens)) < _JOINED
        length = (usable * np.arange(1, _LONGEST + 1)[:, None]).max(axis=0)
        length[_inside(length)] = 0
        covered = _inside(length)
        each = np.arange(len(tokens))
        # What lay inside a phrase that gave way to an earlier one is still a word.
        length = np.where(length > 0, length, usable[0])
        tokens = np.where(length > 0, self.words[found[np.maximum(length - 1, 0), each]], tokens)

        is_mark = tokens < len(MARKS)
        clause = np.cumsum(is_mark | np.roll(is_mark, 1) | (np.diff(owner, prepend=-1) > 0))
        place = each + _JITTER * random.random(len(each)) * (random.random(len(rows)) < _JITTERED)[owner]
        order = np.lexsort((np.where((random.random(len(rows)) < _REVERSED)[owner], -place, place), clause))
        order = order[~covered[order]]
        return Passages(tokens[order], np.bincount(owner[order], minlength=len(rows)))


def _inside(length: np.ndarray) -> np.ndarray:
    """Mark the tokens that continue a phrase, given the length of that which starts at each."""
    covered = np.zeros(len(length), dtype=bool)
    for step in range(1, _LONGEST):
        covered[step:] |= length[:-step] > step
    return covered


def _common_phrases(english: Passages, words: Words) -> tuple[np.ndarray, list[str]]:
    spellings = dict(enumerate(words.lexicon["en"].vocabulary.spellings, len(MARKS) + words.firsts["en"]))
    spelled = pd.Series(english.tokens).map(spellings)
    owner = pd.Series(np.arange(len(english.sizes)).repeat(english.sizes))
    by_length = [spelled]
    for step in range(1, _LONGEST):
        by_length.append((by_length[-1] + " " + spelled.shift(-step)).where(owner == owner.shift(-step)))
    uses = pd.concat(by_length).value_counts()
    # A single word needs to be used only once, so that fewer foreign words are taken for a mere neighbour.
    is_word = ~uses.index.str.contains(" ")
    chosen = uses.index[is_word].append(uses.index[~is_word & (uses >= _LEAST_USES)])[:_PHRASES]
    typed = chosen.str.replace(r" (t|s|m|d|ve|re|ll)\b", r"'\1", regex=True)
    return np.stack([chosen.get_indexer(own) for own in by_length]), typed.tolist()
