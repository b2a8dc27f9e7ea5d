"""Adding languages and words, with a made-up teacher that knows the toy world."""

import numpy as np
import pandas as pd
import pytest
from sklearn.neighbors import NearestCentroid

from mbay_core import Corpus, MBayError
from mbay_core.training import grow
from mbay_core.training import teacher as teacher_module
from mbay_core.training.grow import adapt, add_languages


class ToyTeacher:
    name = "toy"

    def __init__(self, world):
        self.subject = {
            word: number
            for number, subject in enumerate(world.subjects)
            for code in ("en", "de", "fr", "fi")
            for word in world.words(subject, code)
        }

    def encode(self, texts, progress, stage):
        return np.eye(5, dtype=np.float32)[[self.subject.get(text, 4) for text in texts]] + 3


@pytest.fixture
def teacher(toy_world, monkeypatch):
    for module in (grow, teacher_module):
        monkeypatch.setattr(module, "has_word_list", lambda language: False)
    return ToyTeacher(toy_world)


@pytest.fixture
def english_classifier(toy_world, toy_model):
    examples = toy_world.documents(10, "en")
    return NearestCentroid().fit(toy_model.infer(examples["text"], "en").mean, examples["label"])


def test_a_language_joins_without_parallel_text(toy_world, toy_model, teacher, english_classifier):
    grown = add_languages(
        toy_model, ["fi"], Corpus.from_table(toy_world.documents(20, "fi")), teacher=teacher
    )
    new = toy_world.documents(10, "fi", seed=1)
    assert english_classifier.score(grown.infer(new["text"], "fi").mean, new["label"]) > 0.9
    assert grown.lexicon["en"] is toy_model.lexicon["en"]


@pytest.mark.parametrize(
    ("language", "cause"),
    [("sw", "does not know Swahili.*mbay extend"), ("de", "already has German"), ("fi", "--text DOCS")],
)
def test_a_language_that_cannot_join_is_refused_by_name(toy_model, teacher, language, cause):
    with pytest.raises(MBayError, match=cause):
        add_languages(toy_model, [language], teacher=teacher)


def test_adapting_gives_a_new_name_the_meaning_of_its_documents(
    toy_world, toy_model, teacher, english_classifier
):
    table = toy_world.documents(10, "en")
    table.loc[table["label"] == "health", "text"] += " Zorvexa"
    table.loc[0, "text"] += " Quixxle"
    table = pd.concat([table, pd.DataFrame({"text": ["hej"], "language": "sv"})])
    warnings = []
    adapted = adapt(toy_model, Corpus.from_table(table), teacher=teacher, warn=warnings.append)
    before, after = toy_model.lexicon["en"], adapted.lexicon["en"]
    assert after.vocabulary.spellings[len(before.bias) :] == ["Zorvexa"]
    assert np.array_equal(after.rows[:-1], before.rows)
    assert not toy_model.infer(["zorvexa"], "en").placed[0]
    assert english_classifier.predict(adapted.infer(["zorvexa " * 5], "en").mean)[0] == "health"
    assert "lacks Swedish" in warnings[0]


def test_adapting_with_nothing_to_add_says_so(toy_world, toy_model, teacher):
    with pytest.raises(MBayError, match="nothing to add"):
        adapt(toy_model, Corpus.from_table(toy_world.documents(5, "en")), teacher=teacher)


def test_without_the_extra_the_command_to_install_it_is_given(toy_model, monkeypatch):
    monkeypatch.setattr(teacher_module, "find_spec", lambda name: None)
    with pytest.raises(MBayError, match="--extra teacher"):
        add_languages(toy_model, ["sv"])
