"""The starter's recipe, on the toy world and with stand-in teachers."""

import numpy as np
import pytest
import torch

from assets.starter.recipe.build import StarterRecipe, build_starter
from assets.starter.recipe.student import QuickTeacher, Student
from mbay_core import Classifier, Corpus, Model
from mbay_core.model.posteriors import unit
from mbay_core.text.vocabulary import Vocabulary
from mbay_core.training import word_lists
from mbay_core.training.grow import add_languages
from mbay_core.training.teacher import LABSE, MINILM, Teacher
from mbay_core.training.word_lists import in_both_alphabets, in_cyrillic, in_latin, listed_vocabulary


def accuracy(classifier, model, world, code):
    new = world.documents(10, code, seed=1)
    return classifier.score(model.infer(new["text"], code), new["label"])


def test_the_recipe_makes_a_model_that_grows_and_takes_old_classifiers(
    toy_world, toy_model, stand_in, tmp_path
):
    encoded = {LABSE: {"en": 80, "sw": 60}, MINILM: {"en": 80}}
    recipe = StarterRecipe(new_languages=("sw",), encoded=encoded, dim=10, teachers_dim=12)
    text = toy_world.parallel(800, ["en", "de", "fr", "sw"])
    build_starter(toy_model, text, {name: stand_in(name) for name in encoded}, recipe).save(tmp_path / "new")
    built = Model.load(tmp_path / "new")
    assert (built.languages, built.dim) == (("en", "de", "fr", "sw"), 10)

    teacher, finnish = stand_in(), toy_world.documents(20, "fi")
    grown = add_languages(built, ["fi"], Corpus.from_table(finnish), teacher=teacher)
    assert teacher.encoded <= set(" ".join(finnish["text"]).split()) | set(teacher.whole_words)
    assert not teacher.encoded & set(toy_world.words("health", "en"))  # the stored map was used

    examples = toy_world.documents(10, "en")
    fresh = Classifier().fit(built.infer(examples["text"], "en"), examples["label"])
    Classifier().fit(toy_model.infer(examples["text"], "en"), examples["label"]).save(
        tmp_path / "c", toy_model
    )
    for classifier in (fresh, Classifier.load(tmp_path / "c", grown)):
        assert min(accuracy(classifier, grown, toy_world, code) for code in grown.languages) > 0.9


def test_a_student_predicts_the_words_that_its_teacher_never_encodes(toy_world, stand_in):
    teacher = stand_in()
    words = {c: [w for s in toy_world.subjects for w in toy_world.words(s, c)] for c in ("en", "de")}
    student = Student(teacher, {c: Vocabulary(w, w) for c, w in words.items()}, {"en": 80}, lambda *_: None)
    english, german = (unit(v - v.mean(axis=0)) for v in map(student.vectors, words))
    assert teacher.encoded == set(words["en"])
    assert ((german @ english.T).argmax(axis=1) == np.arange(80)).mean() > 0.8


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
