"""A stand-in for the teachers, which knows the toy world."""

import numpy as np
import pytest
from tokenizers import Tokenizer, models, pre_tokenizers

from assets.starter.recipe import words
from mbay_core.training import grow, word_lists
from mbay_core.training.teacher import LABSE, Teacher


class StandIn(Teacher):
    """A word is one piece. Its vector shows its subject and its meaning, over an offset for its language."""

    def __init__(self, world, name=LABSE):
        super().__init__(name)
        random = np.random.default_rng(list(name.encode()))
        subjects, meanings = random.normal(size=(4, 12)), random.normal(size=(4, world.words_a_subject, 12))
        self.vectors = {"[UNK]": np.zeros(12)}
        for code in ("en", "de", "fr", "fi", "sw"):
            offset = random.normal(size=12) / 4
            for number, subject in enumerate(world.subjects):
                own = offset + subjects[number] + meanings[number] / 2
                self.vectors |= zip(world.words(subject, code), own, strict=True)
        pieces = {word: number for number, word in enumerate(self.vectors)}
        self.tokeniser = Tokenizer(models.WordPiece(pieces, unk_token="[UNK]"))
        self.tokeniser.pre_tokenizer = pre_tokenizers.Whitespace()
        self.encoded = set()

    def fetch(self, progress=None):
        """There is nothing to download."""

    def encode(self, texts, progress=None, stage=""):
        self.encoded.update(texts)
        found = [[self.vectors.get(word, np.zeros(12)) for word in text.split()] for text in texts]
        return np.array([np.mean(own, axis=0) for own in found], dtype=np.float32) + 3


@pytest.fixture
def stand_in(toy_world, monkeypatch):
    """Makes stand-ins by name. The toy languages have no word lists."""
    for module in (grow, words, word_lists):
        monkeypatch.setattr(module, "has_word_list", lambda language: False)
    return lambda name=LABSE: StandIn(toy_world, name)
