"""One byte-pair vocabulary for all languages, over the words that MBay's tokeniser finds."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Mapping

import pandas as pd
from tokenizers import Tokenizer, models, pre_tokenizers, trainers

from mbay_core._errors import MBayError
from mbay_core.baselines._sequences import Sequences
from mbay_core.text._vocabulary import LONGEST_WORD, most_frequent

_WORD_START = "▁"
_FIRST_IDEOGRAPH = "\u2e80"


def learn_pieces(counts: Mapping[str, int], size: int) -> dict[str, pd.DataFrame]:
    """The tables `pieces` and `merges`, from the count of each word."""
    marked = {_marked(word): count for word, count in counts.items() if len(word) <= LONGEST_WORD}
    letters: Counter[str] = Counter()
    for word, count in marked.items():
        for letter in word:
            letters[letter] += count
    # Chosen here, as the library breaks ties between letters at random.
    alphabet = set(most_frequent(letters, size // 2, at_least=2))
    if len(alphabet) < 2:
        raise MBayError("Too little text, or too small a vocabulary, to learn pieces of words from.")
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    trainer = trainers.BpeTrainer(
        vocab_size=size, min_frequency=2, initial_alphabet=sorted(alphabet), show_progress=False
    )
    tokenizer.train_from_iterator((f"{w} " * n for w, n in marked.items() if alphabet.issuperset(w)), trainer)
    learned = json.loads(tokenizer.to_str())["model"]
    return {
        "pieces": pd.DataFrame({"piece": sorted(learned["vocab"], key=learned["vocab"].get)}),
        "merges": pd.DataFrame(learned["merges"], columns=["left", "right"], dtype="str"),
    }


class Splitter:
    def __init__(self, tables: Mapping[str, pd.DataFrame]) -> None:
        numbers = {piece: number for number, piece in enumerate(tables["pieces"]["piece"].tolist())}
        self._model = models.BPE(numbers, list(tables["merges"].itertuples(index=False, name=None)))

    def split(self, words: list[str]) -> Sequences:
        """Each word's pieces. Unknown letters are left out, and a word with no known letter has none."""
        found = (self._model.tokenize(_marked(word[: 2 * LONGEST_WORD])) for word in words)
        return Sequences.of(
            [piece.id for piece in own] if any(piece.value != _WORD_START for piece in own) else []
            for own in found
        )


def _marked(word: str) -> str:
    # Before each of thousands of ideographs, the mark would stay a piece of its own.
    return _WORD_START + word if word < _FIRST_IDEOGRAPH else word
