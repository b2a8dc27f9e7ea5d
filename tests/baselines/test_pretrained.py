import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch

from mbay_core import Classifier, MBayError, Model
from mbay_core.baselines.transformer import _even_cuts, for_queries, full_name
from mbay_core.model.card import describe_model
from mbay_core.training import teacher


@pytest.fixture(scope="module")
def minilm():
    pytest.importorskip("sentence_transformers")
    try:
        return Model.load("st:MiniLM", "cpu", long_documents="average")
    except MBayError as error:
        if "Cannot get" not in str(error):
            raise
        pytest.skip("MiniLM cannot be downloaded")


def test_a_long_document_is_truncated_or_averaged(tiny, tiny_transformer):
    texts = ["red red green blue black black blue", "green", "1 2 3"]
    start, end, short = tiny_transformer[1].encode(["red red green blue", "black black blue", "green"])
    truncating, averaging = Model.load(f"st:{tiny}"), Model.load(f"st:{tiny}", long_documents="average")
    np.testing.assert_allclose(truncating.infer(texts, "en").mean, [start, short, [np.nan] * 3], atol=1e-5)
    found = averaging.infer(texts, "en")
    np.testing.assert_allclose(found.mean[:2], [(4 * start + 3 * end) / 7, short], atol=1e-5)
    assert not found.variance[:2].any()
    assert truncating.fingerprint != averaging.fingerprint


def test_queries_and_documents_get_their_saved_prompts_or_the_users(tiny, tiny_transformer, tmp_path):
    def vectors(model):
        return [own.infer(["green"], "en").mean[0] for own in (for_queries(model), model)]

    def check(model, *texts):
        np.testing.assert_allclose(vectors(model), tiny_transformer[1].encode(list(texts)), atol=1e-5)

    settings = tiny / "config_sentence_transformers.json"
    prompts = {"prompts": {"query": "red ", "passage": "blue "}}
    settings.write_text(json.dumps(json.loads(settings.read_bytes()) | prompts))
    prompted, bare = Model.load(f"st:{tiny}"), Model.load(f"st:{tiny}?prefix=")
    check(prompted, "red green", "blue green")
    check(bare, "green", "green")
    assert prompted.fingerprint != bare.fingerprint
    placed = bare.infer(["red", "red black", "green", "green black"], "en")
    Classifier().fit(placed, list("aabb")).save(tmp_path / "classifier", bare)  # as the first release would
    assert Classifier.load(tmp_path / "classifier", prompted).classes_.tolist() == ["a", "b"]
    bare.save(tmp_path / "bare")  # names no prefix, as the folders of the first release
    check(Model.load(tmp_path / "bare"), "green", "green")
    Model.load(f"st:{tiny}?document=black").save(tmp_path / "named")
    check(Model.load(tmp_path / "named"), "red green", "black green")


def test_chunks_are_even_and_end_between_words_if_they_can():
    assert _even_cuts(list(range(21)), 10) == [0, 7, 14, 21]
    assert _even_cuts([*range(15), 15, 15, *range(16, 31)], 20) == [0, 15, 32]
    assert _even_cuts([0] * 25, 10) == [0, 9, 17, 25]
    assert _even_cuts([], 10) == [0, 0]


def test_ignored_words_and_broken_characters(tiny):
    model = Model.load(f"st:{tiny}")
    found = model.infer(["red GREEN blue", "green", "red \ud800"], "en", ignore=["green"])
    assert found.placed.tolist() == [True, False, True]
    np.testing.assert_allclose(found.mean[:1], model.infer(["red blue"], "en").mean, atol=1e-5)


def test_the_fingerprint_follows_the_files_and_a_saved_name_checks_it(tiny, tiny_transformer, tmp_path):
    model = Model.load(f"st:{tiny}", long_documents="average")
    assert model.fingerprint == Model.load(f"st:{tiny_transformer[0]}", long_documents="average").fingerprint
    saved = tmp_path / "saved"
    model.save(saved)
    assert describe_model(saved).fingerprint == Model.load(saved).fingerprint == model.fingerprint
    assert json.loads((saved / "manifest.json").read_bytes()) == {
        "format": "mbay-model",
        "version": 1,
        "encoder": "st",
        "languages": [],
        "dim": 3,
        "words": 0,
        "fingerprint": model.fingerprint,
        "about": {"name": str(tiny.resolve()), "long_documents": "average"},
    }
    weights = tiny / "2_Dense" / "model.safetensors"
    weights.write_bytes(weights.read_bytes()[:-4] + bytes(4))
    with pytest.raises(MBayError, match="has changed since"):
        Model.load(saved)


@pytest.mark.parametrize("part", ["", "2_Dense"])
def test_no_pickle_is_loaded(part, tiny, monkeypatch):
    monkeypatch.setattr(torch, "load", lambda *_, **__: pytest.fail("a pickle was opened"))
    (tiny / part / "pytorch_model.bin").touch()
    assert Model.load(f"st:{tiny}").dim == 3
    (tiny / part / "model.safetensors").unlink()
    with pytest.raises(MBayError, match="never loads a pickle"):
        Model.load(f"st:{tiny}")
    (tiny / part / "pytorch_model.bin").unlink()  # as from the hub, where no pickle is fetched
    with pytest.raises(MBayError, match="only weights in safetensors"):
        Model.load(f"st:{tiny}")


def test_a_model_with_code_of_its_own_is_refused(tiny):
    (tiny / "modules.json").write_text(json.dumps([{"path": "", "type": "custom.Transformer"}]))
    with pytest.raises(MBayError, match="needs code of its own"):
        Model.load(f"st:{tiny}")


def test_names(tmp_path):
    assert full_name("labse") == full_name("sentence-transformers/LaBSE") == "sentence-transformers/LaBSE"
    assert full_name("distiluse") == "sentence-transformers/distiluse-base-multilingual-cased-v2"
    assert full_name("stsb-xlm-r") == "sentence-transformers/stsb-xlm-r-multilingual"
    assert full_name("all-MiniLM-L6-v2") == "sentence-transformers/all-MiniLM-L6-v2"
    for mistaken in ("", "./absent", tmp_path / "absent"):  # none becomes a download
        with pytest.raises(MBayError, match="is no folder"):
            Model.load(f"st:{mistaken}")


def test_without_the_extra_there_is_an_install_hint(monkeypatch):
    monkeypatch.setattr(teacher, "find_spec", lambda name: None)
    with pytest.raises(MBayError, match="--extra teacher"):
        Model.load("st:LaBSE")


def test_minilm_reads_the_end_of_a_long_document(minilm):
    weather = "It rained all day and the wind was cold. " * 12
    football = "The striker scored twice and his club won the league. " * 12
    texts = [weather + weather, weather + football, "Der Stürmer schoss ein Tor für seinen Verein."]
    mean = minilm.infer(texts, ["en", "en", "de"]).mean
    similarity = mean @ mean[2] / np.linalg.norm(mean, axis=1) / np.linalg.norm(mean[2])
    assert similarity[1] > similarity[0] + 0.1  # their first 128 tokens are the same


def test_minilm_in_embed_classify_transfer_and_search(minilm, table_from, tmp_path, monkeypatch):
    things = {
        "en": {"animal": "dog cat horse cow sheep goat", "city": "London Paris Rome Berlin Madrid Vienna"},
        "de": {"animal": "Hund Katze Pferd Kuh Schaf Ziege", "city": "Moskau Prag Wien Rom Lissabon Athen"},
    }
    for code, groups in things.items():
        rows = [(word, code, label) for label, words in groups.items() for word in words.split()]
        pd.DataFrame(rows, columns=["text", "language", "label"]).to_csv(
            tmp_path / f"{code}.csv", index=False
        )
    # Loading takes longer than all the rest.
    monkeypatch.setattr("mbay_core.baselines.transformer._load", lambda *_: minilm._encoder)

    def table_of(*arguments):
        return table_from(*arguments, "--model", "st:MiniLM")

    english, german = tmp_path / "en.csv", tmp_path / "de.csv"
    assert len(table_of("embed", german, "--long-documents", "average")) == 12
    assert (
        table_of("classify", german, "--train", english)["closest"].tolist() == ["animal"] * 6 + ["city"] * 6
    )
    assert table_of("transfer", english, german)["accuracy"].mean() > 0.9
    assert table_of("search", "a galloping horse", german)["text"][0] == "Pferd"


def test_a_sentence_transformer_saved_in_format_1_is_read():
    # Not loaded: its publisher may change the weights.
    saved = describe_model(Path(__file__).parent / "fixtures" / "st")
    assert (saved.encoder, saved.dim, saved.fingerprint) == ("st", 384, "d273fbc833487d7c")
    assert saved.about["name"].endswith("MiniLM-L12-v2")
    assert saved.about["long_documents"] == "average"
