"""The starter's recipe, on the toy world and with stand-in teachers."""

import numpy as np
import pytest
import torch

from assets.starter.recipe import words
from assets.starter.recipe.build import Size, StarterRecipe, build_starter
from assets.starter.recipe.english import TEACHERS
from assets.starter.recipe.quick_teacher import QuickTeacher
from assets.starter.recipe.sources import training_rows
from mbay_core import Classifier, Corpus, MBayError, Model
from mbay_core.model.card import new_hyperparameters
from mbay_core.text.vocabulary import Vocabulary
from mbay_core.training import word_lists
from mbay_core.training.grow import add_languages
from mbay_core.training.teacher import Teacher
from mbay_core.training.word_lists import in_both_alphabets, in_cyrillic, in_latin, listed_vocabulary


def accuracy(classifier, model, world, code):
    new = world.documents(10, code, seed=1)
    return classifier.score(model.infer(new["text"], code), new["label"])


@pytest.fixture
def build(toy_world, stand_in, monkeypatch):
    """Swahili gets no parallel text, and its words come from the dictionary alone."""

    def dictionary(code):
        return [word for subject in toy_world.subjects for word in toy_world.words(subject, code)]

    monkeypatch.setattr(words, "ocr_words", dictionary)
    sizes = {code: Size(500, 2) for code in ("en", "de", "fr", "sw")}
    text, everyday = toy_world.parallel(800, ["en", "de", "fr"]), toy_world.documents(10, "en")["text"]

    def build(dim=10, earlier=None):
        recipe = StarterRecipe(sizes, new_hyperparameters(dim, 500))
        teachers = {name: stand_in(name) for name in TEACHERS}
        return build_starter(text, everyday.tolist(), teachers, recipe, earlier=earlier)

    return build


def fitted(model, world):
    examples = world.documents(10, "en")
    return Classifier().fit(model.infer(examples["text"], "en"), examples["label"])


def test_the_recipe_needs_no_earlier_model_and_makes_one_that_grows(build, toy_world, stand_in, tmp_path):
    build().save(tmp_path)
    built = Model.load(tmp_path)
    assert (built.languages, built.dim) == (("en", "de", "fr", "sw"), 10)

    teacher, finnish = stand_in(), toy_world.documents(20, "fi")
    grown = add_languages(built, ["fi"], Corpus.from_table(finnish), teacher=teacher)
    assert teacher.encoded <= set(" ".join(finnish["text"]).split()) | set(teacher.whole_words)
    assert not teacher.encoded & set(toy_world.words("health", "en"))  # the stored map was used
    classifier = fitted(built, toy_world)
    assert min(accuracy(classifier, grown, toy_world, code) for code in grown.languages) > 0.9


def test_a_starter_opens_the_classifiers_of_all_before_it(build, toy_world, toy_model, tmp_path):
    second = build(10, toy_model)
    third = build(9, second)
    for earlier in (toy_model, second):
        fitted(earlier, toy_world).save(tmp_path / earlier.fingerprint, earlier)
        classifier = Classifier.load(tmp_path / earlier.fingerprint, third)
        assert min(accuracy(classifier, third, toy_world, code) for code in third.languages) > 0.9


def test_only_training_rows_are_everyday_texts(tmp_path):
    (tmp_path / "a.tsv").write_text('split\ttext\ntrain\t"Good\ntest\tBad\ntrain\t"Good\n')
    assert training_rows(tmp_path / "a.tsv")["text"].tolist() == ['"Good', '"Good']


def test_a_missing_dictionary_names_its_package(monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(MBayError, match="tesseract-ocr-est"):
        words.ocr_words("et")


@pytest.mark.skipif(torch.backends.quantized.engine == "none", reason="torch has no 8-bit kernels here")
def test_eight_bits_give_nearly_the_teachers_vectors(tiny_transformer):
    words = ["red", "green", "blue black", "black"]
    exact, quick = (kind(str(tiny_transformer[0])).encode(words) for kind in (Teacher, QuickTeacher))
    assert 0 < np.abs(quick - exact).max() < 0.1 * exact.std(axis=0).max()


def test_serbian_words_get_a_twin_in_cyrillic():
    assert in_latin("Љубав и џеп, Ђорђе") == "Ljubav i džep, Đorđe"
    assert in_cyrillic("Njiva, LJUDI, kuća") == "Њива, ЉУДИ, кућа"
    both, places = in_both_alphabets(Vocabulary(["novac", "wifi", "srbija"], ["novac", "WiFi", "Srbija"]))
    assert both.spellings == ["novac", "новац", "WiFi", "Srbija", "Србија"]
    assert places.tolist() == [0, 0, 1, 2, 2]


def test_debris_of_web_pages_is_no_word(stand_in):
    counts = {"http": 9, "www": 9, "com": 9, "casa": 2}
    for code, kept in {"es": ["casa"], "pt": ["com", "casa"]}.items():
        assert listed_vocabulary(code, 10, stand_in(), counts, {w: w for w in counts})[0].words == kept


def test_a_teachers_own_words_fill_the_gaps_of_a_language_without_a_list(stand_in):
    teacher = stand_in()
    teacher.whole_words = ["nyumbani", "government", "watumiaji", "правительство"]
    found = word_lists.teacher_words(teacher, "sw", ["abcdefghijklmnopqrstuvwxyz"])
    assert set(found) == {"nyumbani", "watumiaji"}
    assert found["nyumbani"] > found["watumiaji"]
