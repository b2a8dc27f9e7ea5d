import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch

from mbay_core import MBayError, Model, train
from mbay_core.baselines.pairs import directions, finds, read_pairs
from mbay_core.model.card import describe_model

FIXTURES = Path(__file__).parent / "fixtures"
TINY = {
    "bicvm-add": {"dim": 4, "epochs": 1},
    "bicvm-bi": {"dim": 4, "epochs": 1},
    "laser": {"dim": 4, "piece_dim": 4, "decoder_dim": 4, "steps": 3},
}


def test_french_and_german_align_through_english_alone(baseline, toy_world):
    unseen = toy_world.parallel(200, ["de", "fr"], words=6, seed=9)
    german, french = (directions(baseline, unseen[code].tolist(), code) for code in unseen)
    assert finds(german, french, np.arange(200)).mean() > 0.6  # knowing only the subject gives 0.02


def test_a_saved_model_is_the_same_model(baseline, toy_world, tmp_path):
    baseline.save(tmp_path)
    loaded, summary = Model.load(tmp_path, "cpu"), describe_model(tmp_path)
    texts = toy_world.documents(2, "de")["text"].tolist()
    assert np.array_equal(loaded.infer(texts, "de").mean, baseline.infer(texts, "de").mean)
    assert loaded.fingerprint == summary.fingerprint == baseline.fingerprint
    assert (summary.languages, summary.dim) == (("en", "de", "fr"), baseline.dim)
    assert {path.suffix for path in tmp_path.iterdir()} == {".json", ".safetensors", ".parquet"}


def test_every_document_keeps_its_row_and_its_own_vector(baseline, toy_world):
    one, other = toy_world.words("health", "de")[:2]
    texts = ["ёж", f"{one} {other}", "", "12. 13!", f"{one} ёж. 7. {other} {one}", one, f"{other} " * 5000]
    found = baseline.infer(texts, ["de"] * 5 + ["sw", "de"])
    assert found.placed.tolist() == [False, True, False, False, True, False, True]
    assert "lacks Swahili" in found.note[5]
    assert (found.tokens[4], found.coverage[4]) == (4, 0.75)
    assert not found.variance[found.placed].any()
    alone = np.concatenate([baseline.infer([texts[row]], "de").mean for row in (1, 4, 6)])
    np.testing.assert_allclose(found.mean[found.placed], alone, rtol=1e-4, atol=1e-5)
    ignoring = baseline.infer([texts[1]], "de", ignore=[other.upper()])
    np.testing.assert_allclose(ignoring.mean, baseline.infer([one], "de").mean)


@pytest.mark.parametrize("kind", ["add", "bi", "laser"])
def test_a_document_is_the_mean_of_its_sentences(trained, kind, toy_world):
    one, other = toy_world.parallel(2)["fr"]
    mean = trained(kind).infer([one, other, f"{one}. {other}."], "fr").mean
    np.testing.assert_allclose(mean[2], mean[:2].mean(axis=0), atol=1e-5)


@pytest.mark.parametrize("encoder", TINY)
def test_one_seed_gives_one_model_and_leaves_torchs_random_numbers_alone(encoder, toy_world):
    table, before = toy_world.parallel(100), torch.get_rng_state()
    first, again, other = (train(table, encoder=encoder, seed=s, **TINY[encoder]) for s in (0, 0, 1))
    assert first.fingerprint == again.fingerprint != other.fingerprint
    assert torch.equal(before, torch.get_rng_state())


def test_the_rows_are_those_that_mbay_trains_on(toy_world, toy_model):
    pairs = read_pairs(toy_world.parallel(1500), None, print)
    assert pairs.rows == toy_model.about["steps"][0]["rows"] == 1500 - len(pairs.held_out) < 1500
    assert [(link.pivot, link.other) for link in pairs.links] == [("en", "de"), ("en", "fr")]


@pytest.mark.parametrize("encoder", TINY)
def test_models_of_format_1_still_open(encoder):
    wanted = json.loads((FIXTURES / "format_1.json").read_text(encoding="utf-8"))
    found = Model.load(FIXTURES / encoder, "cpu").infer([wanted["text"]], "de")
    np.testing.assert_allclose(found.mean[0], wanted[encoder], atol=1e-5)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda manifest: manifest.update(encoder="newer"), "Upgrade mbay"),
        (lambda manifest: manifest.update(encoder="bicvm-add"), "damaged"),
        (lambda manifest: manifest.pop("dim"), "damaged"),
        (lambda manifest: manifest.pop("parameters"), "damaged"),
        (lambda manifest: manifest["parameters"]["meta"].update(layers=3), "damaged"),
        (lambda manifest: manifest["tokeniser"].update(version=2), "tokeniser version 2"),
    ],
)
def test_a_changed_manifest_is_refused(change, message, tmp_path):
    path = shutil.copytree(FIXTURES / "laser", tmp_path / "model") / "manifest.json"
    manifest = json.loads(path.read_bytes())
    change(manifest)
    path.write_text(json.dumps(manifest))
    with pytest.raises(MBayError, match=message):
        Model.load(path.parent)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"encoder": "word2vec"}, "no encoder 'word2vec'"),
        ({"doc": True}, "doc is for bicvm-add and bicvm-bi, not for mbay"),
        ({"encoder": "bicvm-bi", "layers": 2}, "layers is for laser"),
        ({"encoder": "laser", "checkpoint": "folder"}, "checkpoint is for mbay"),
        ({"encoder": "bicvm-add", "noise": 0}, "noise must be a whole number from 1"),
        ({"encoder": "laser", "vocabulary_size": 2}, "too small a vocabulary"),
        ({"encoder": "laser", "languages": ["en"]}, "at least two languages"),
        ({"encoder": "laser", "languages": ["en", "de", "ja"]}, "has no ja"),
        ({"encoder": "laser", "languages": ["ja", "zh"]}, "no rows with words in two languages"),
        ({"encoder": "bicvm-add"}, "No chain of parallel text leads from sw, fi to en"),
    ],
)
def test_what_does_not_fit_is_refused(options, message, toy_world):
    tables = [toy_world.parallel(40), toy_world.parallel(20, ["sw", "fi"])]
    with pytest.raises(MBayError, match=message):
        train(tables[0] if "vocabulary_size" in options else tables, **options)


def test_one_pair_of_sentences_is_refused():
    with pytest.raises(MBayError, match="too short"):
        train(pd.DataFrame({"en": ["a a b b"], "de": ["c c d d"]}), encoder="bicvm-add")


def test_the_main_path_and_a_summary_import_no_baseline():
    code = f"""
import sys
import mbay_app.cli.main
from mbay_core.model.card import describe_model
assert describe_model({str(FIXTURES / "laser")!r}).encoder == "laser"
assert describe_model("st:LaBSE").languages == ()
assert "torch" not in sys.modules
from mbay_core import Classifier, Model, Topics, train
print([name for name in sys.modules if name.startswith(("mbay_core.baselines", "tokenizers"))])
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"
