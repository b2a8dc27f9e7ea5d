"""A small made-up world that every part of the suite shares."""

import os
import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

SYLLABLES = {
    "en": ("bdfg", "aeo"),
    "de": ("klmn", "aiu"),
    "fr": ("prst", "eio"),
    "sw": ("vwyz", "aou"),
    "fi": ("chjq", "eiu"),
}


class ToyWorld:
    """Made-up languages that share no word. Each has common words, and words of its own for each subject."""

    subjects = ("business", "health", "politics", "sports")
    languages = ("en", "de", "fr")
    words_a_subject = 20
    common_words = 20

    def __init__(self):
        self._lexicon = {code: self._invent(code) for code in SYLLABLES}

    def _invent(self, language):
        random = np.random.default_rng(list(language.encode()))
        consonants, vowels = SYLLABLES[language]
        syllables = [c + v for c in consonants for v in vowels]
        words = {}
        while len(words) < self.common_words + len(self.subjects) * self.words_a_subject:
            word = "".join(random.choice(syllables, 3))
            words.setdefault(word[:5], word)
        return np.array(list(words.values()))

    def words(self, subject, language):
        first = self.common_words + self.subjects.index(subject) * self.words_a_subject
        return self._lexicon[language][first : first + self.words_a_subject].tolist()

    def _meanings(self, subject, words, random):
        first = self.common_words + self.subjects.index(subject) * self.words_a_subject
        own = first + random.integers(self.words_a_subject, size=words)
        return np.where(random.random(words) < 0.6, own, random.integers(self.common_words, size=words))

    def documents(self, n_per_subject, language, words=30, seed=0):
        random = np.random.default_rng([seed, *language.encode()])
        rows = [
            (" ".join(self._lexicon[language][self._meanings(subject, words, random)]), language, subject)
            for _ in range(n_per_subject)
            for subject in self.subjects
        ]
        return pd.DataFrame(rows, columns=["text", "language", "label"])

    def parallel(self, rows, languages=languages, words=12, seed=0):
        """Word-for-word translations, in runs of eight rows on one subject."""
        random = np.random.default_rng(seed)
        subjects = np.repeat(random.choice(self.subjects, rows // 8 + 1), 8)[:rows]
        meanings = [self._meanings(subject, words, random) for subject in subjects]
        return pd.DataFrame(
            {code: [" ".join(self._lexicon[code][m]) for m in meanings] for code in languages}
        )


@pytest.fixture(scope="session")
def toy_world():
    return ToyWorld()


@pytest.fixture(scope="session")
def toy_model(toy_world):
    from mbay_core import train

    return train(toy_world.parallel(1500), dim=8, epochs=4, device="cpu")


@pytest.fixture(scope="session")
def toy_model_folder(toy_model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("toy") / "model"
    toy_model.save(folder)
    return folder


@pytest.fixture(scope="session")
def tiny_transformer(tmp_path_factory):
    """A random BERT that reads four words, with a dense layer as LaBSE and distiluse have, and its folder."""
    library = pytest.importorskip("sentence_transformers")
    import torch
    from transformers import BertConfig, BertModel, BertTokenizerFast

    folder = tmp_path_factory.mktemp("tiny")
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "red", "green", "blue", "black"]
    (folder / "vocab.txt").write_text("\n".join(words))
    torch.manual_seed(0)
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
    BertModel(BertConfig(vocab_size=9, max_position_embeddings=6, **sizes)).save_pretrained(folder)
    BertTokenizerFast.from_pretrained(folder).save_pretrained(folder)
    model = library.SentenceTransformer(str(folder), device="cpu")
    model.append(library.sentence_transformer.modules.Dense(8, 3))
    model.save(str(folder / "model"), create_model_card=False)
    return folder / "model", model.eval()


@pytest.fixture
def tiny(tiny_transformer, tmp_path):
    """A copy of that folder, to change or remove."""
    return shutil.copytree(tiny_transformer[0], tmp_path / "tiny")


@pytest.fixture(scope="session")
def shared_data():
    """The public corpora (see docs/results.md), from MBAY_DATA or from beside the checkout."""
    folder = Path(os.environ.get("MBAY_DATA") or Path(__file__).parents[2] / "shared" / "data")
    if not (folder / "labelled").is_dir():
        pytest.skip("the public corpora are not here; set MBAY_DATA")
    return folder


@pytest.fixture(autouse=True)
def _keep_main_module():
    """Streamlit's AppTest leaves its script as `__main__`, which child processes would then run."""
    main = sys.modules["__main__"]
    yield
    sys.modules["__main__"] = main
