"""Adding languages and words, with a made-up teacher that knows the toy world."""

import numpy as np
import pandas as pd
import pytest
from sklearn.neighbors import NearestCentroid
from typer.testing import CliRunner

from mbay_app.cli.main import cli
from mbay_core import Corpus, MBayError, Model
from mbay_core.model.mbay import MBay
from mbay_core.training import grow
from mbay_core.training import teacher as teacher_module
from mbay_core.training.grow import adapt, add_languages
from mbay_core.training.teacher import MINILM


@pytest.fixture
def teacher(stand_in):
    return stand_in()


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


def test_a_model_with_the_map_of_another_teacher_can_be_grown(
    toy_world, toy_model, teacher, english_classifier
):
    parts = {code: toy_model.lexicon[code] for code in toy_model.languages}
    earlier = MBay(toy_model.settings, parts, {"teacher": MINILM}, {"teacher_map": np.zeros((384, 8))})
    grown = add_languages(earlier, ["fi"], Corpus.from_table(toy_world.documents(20, "fi")), teacher=teacher)
    new = toy_world.documents(10, "fi", seed=1)
    assert english_classifier.score(grown.infer(new["text"], "fi").mean, new["label"]) > 0.9


@pytest.mark.parametrize(
    ("language", "cause"),
    [("qu", "does not know Quechua.*mbay extend"), ("de", "already has German"), ("fi", "--text DOCS")],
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


def test_the_commands_grow_a_stored_model_twice(toy_world, toy_model_folder, teacher, tmp_path, monkeypatch):
    monkeypatch.setattr(grow, "_teacher_of", lambda model: teacher)
    monkeypatch.chdir(tmp_path)
    table = toy_world.documents(20, "fi")
    table.to_csv("first.csv", index=False)
    table.assign(text=table["text"] + " Zorvexa").to_csv("later.csv", index=False)
    for command in (
        ["add-language", "Finnish", "--text", "first.csv", "--model", str(toy_model_folder)],
        ["adapt", "later.csv", "--model", "mbay-fi"],
    ):
        assert CliRunner().invoke(cli, command, catch_exceptions=False).exit_code == 0
    adapted = Model.load("mbay-adapted")
    assert adapted.languages == ("en", "de", "fr", "fi")
    assert adapted.infer(["zorvexa"], "fi").placed[0]


def test_growing_reads_no_language_that_it_does_not_need(toy_model_folder, tmp_path):
    base = Model.load(toy_model_folder)
    grown = base.with_languages({"sw": base.lexicon["de"], "fr": base.lexicon["de"]}, {"step": "test"})
    grown.save(tmp_path / "grown")
    assert (base.lexicon.in_memory, set(grown.lexicon.in_memory)) == (("de",), {"sw", "fr"})
    loaded = Model.load(tmp_path / "grown")
    assert loaded.fingerprint == grown.fingerprint != base.fingerprint
    assert np.array_equal(loaded.lexicon["fr"].rows, base.lexicon["de"].rows)
    assert np.array_equal(grown.lexicon["en"].rows, base.lexicon["en"].rows)
