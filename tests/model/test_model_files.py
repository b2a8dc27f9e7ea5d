import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from assets.starter.recipe.quantising import quantised
from mbay_core import MBayError, Model
from mbay_core.model.language import LanguageModel
from mbay_core.text.vocabulary import Vocabulary

FIXTURES = Path(__file__).parent / "fixtures"


@pytest.fixture
def folder(toy_model_folder, tmp_path):
    return Path(shutil.copytree(toy_model_folder, tmp_path / "model"))


@pytest.mark.parametrize("small", [False, True])
def test_saving_and_loading_change_nothing(toy_world, toy_model, tmp_path, small):
    model = toy_model.with_languages(
        {"en": quantised(toy_model.lexicon["en"])} if small else {}, {"step": "test"}
    )
    model.save(tmp_path / "first")
    Model.load(tmp_path / "first").save(tmp_path / "second")
    loaded = Model.load(tmp_path / "second")
    assert (loaded.fingerprint, loaded.languages) == (model.fingerprint, model.languages)
    texts = toy_world.documents(2, "en")["text"]
    for mode in ("fast", "converged"):
        before, after = (m.infer(texts, "en", inference=mode) for m in (model, loaded))
        assert np.array_equal(before.mean, after.mean)
        assert np.array_equal(before.variance, after.variance)
    assert loaded.lexicon.in_memory == ("en",)


def test_spellings_survive(toy_model, tmp_path):
    vocabulary = Vocabulary(
        ["grösse", "nato", "haus", "und", "istanbul"], ["Größe", "NATO", "Haus", "und", "İstanbul"]
    )
    part = LanguageModel.of(vocabulary, np.full(5, -1.6), np.ones((5, toy_model.dim)))
    toy_model.with_languages({"de": part}, {}).save(tmp_path)
    assert Model.load(tmp_path).lexicon["de"].vocabulary.spellings == vocabulary.spellings


def test_quantised_rows_keep_their_direction_and_length():
    rows = np.random.default_rng(0).standard_normal((3000, 18)) * np.linspace(0.1, 3, 3000)[:, None]
    words = [f"w{number}" for number in range(3000)]
    small = quantised(LanguageModel.of(Vocabulary(words, words), np.full(3000, -8.0), rows))
    lengths = np.linalg.norm(rows, axis=1)
    assert np.linalg.norm(small.rows, axis=1) == pytest.approx(lengths, rel=0.01)
    assert ((small.rows * rows).sum(axis=1) / lengths**2).mean() > 0.94
    assert small.packed["codes"].nbytes == 3000 * 5


def test_format_1_still_gives_its_posteriors():
    model = Model.load(FIXTURES / "format_1")
    expected = json.loads((FIXTURES / "format_1.json").read_text(encoding="utf-8"))
    found = model.infer(expected["texts"], expected["languages"], inference="converged")
    assert model.fingerprint == expected["fingerprint"]
    assert found.mean == pytest.approx(np.array(expected["mean"]), abs=0.05)
    assert found.variance == pytest.approx(np.array(expected["variance"]), rel=0.05)


@pytest.mark.parametrize("pattern", ["manifest.json", "en.*.safetensors", "en.*.parquet"])
@pytest.mark.parametrize("harm", ["cut", "flip"])
def test_a_damaged_model_is_named_as_such(folder, pattern, harm):
    (path,) = folder.glob(pattern)
    content = path.read_bytes()
    path.write_bytes(content[: len(content) // 2] if harm == "cut" else b"\xff" + content[1:])
    with pytest.raises(MBayError, match=f"is damaged: {path.name}"):
        Model.load(folder).infer(["text"], "en")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"version": 99}, "model format 99"),
        ({"tokeniser": {"version": 99}}, "tokeniser version 99"),
        ({"format": "mbay-project"}, "is not a model"),
        ({"languages": {}}, "damaged"),
        ({"hyperparameters": {"dim": "eight", "prior_precision": 1}}, "damaged"),
    ],
)
def test_a_manifest_that_cannot_be_used_is_refused(folder, change, cause):
    path = folder / "manifest.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(MBayError, match=cause):
        Model.load(folder)


def test_an_open_model_survives_a_change_of_directory_and_notices_its_replacement(
    toy_model, folder, monkeypatch
):
    monkeypatch.chdir(folder.parent)
    model = Model.load(folder.name)
    monkeypatch.chdir(folder)
    assert len(model.lexicon["en"].bias)
    toy_model.with_languages({"de": toy_model.lexicon["fr"]}, {}).save(folder)
    with pytest.raises(MBayError, match="replaced while open"):
        model.infer(["text"], "de")


def test_a_missing_folder_is_no_download(tmp_path):
    with pytest.raises(MBayError, match="no such folder"):
        Model.load(tmp_path / "some/name")


def test_saving_spares_what_is_not_ours(toy_model, folder, tmp_path):
    (folder / "notes.txt").write_text("mine")
    toy_model.save(folder)
    assert (folder / "notes.txt").read_text() == "mine"
    (tmp_path / "manifest.json").write_text('{"name": "a web app"}')
    with pytest.raises(MBayError, match="Choose another folder"):
        toy_model.save(tmp_path)
