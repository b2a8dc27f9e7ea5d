"""Models side by side, on the Transfer page."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from mbay_app.analysis import model_comparison as comparison_module
from mbay_app.analysis.model_comparison import Comparison, compare_models
from mbay_app.project.models import shelve_model
from mbay_core import Corpus, MBayError, Model
from mbay_core.classify.transfer import Protocol, evaluate_transfer
from mbay_core.io.storage import Store
from mbay_core.training import teacher
from tests.app.pages import choose, press, show, texts, widget


@pytest.fixture
def table(toy_world):
    """Texts of three words, so that models make mistakes, and different ones."""
    parts = [toy_world.documents(10, code, words=3) for code in toy_world.languages]
    return Corpus.from_table(pd.concat(parts, ignore_index=True)).table


@pytest.fixture
def loaders(toy_model, bicvm_folder):
    return {"MBay": lambda: toy_model, "BiCVM": lambda: Model.load(bicvm_folder)}


def comparing(project):
    app = show("transfer", project)
    choose(app, "Models", "Compare models")
    return app


def test_each_model_scores_as_it_would_alone_on_the_documents_that_all_place(table, loaders):
    comparison = compare_models(loaders, table, "GLC", Protocol(splits=2))

    shared = table[table["language"] != "fr"]
    for name, load in loaders.items():
        alone = evaluate_transfer(load().infer(Corpus(shared)), shared, ["GLC"], Protocol(splits=2))
        pd.testing.assert_frame_equal(comparison.transfer.matrix(name), alone.matrix("GLC"))
    assert not comparison.transfer.matrix("MBay").equals(comparison.transfer.matrix("BiCVM"))
    assert comparison.summary()["placed"].to_dict() == {"MBay": 120, "BiCVM": 80}
    assert comparison.left_out["row"].tolist() == list(range(80, 120))
    assert "80 of 120" in comparison.notes[0] and "BiCVM skipped 40" in comparison.notes[0]


def test_all_models_train_and_test_on_the_same_rows_of_one_sample(table, loaders, monkeypatch):
    seen, run = [], comparison_module.run_experiment

    def noting(experiment, *others):
        seen.append([(trial.train.tolist(), trial.test.tolist()) for trial in experiment.trials])
        return run(experiment, *others)

    monkeypatch.setattr(comparison_module, "run_experiment", noting)
    large = pd.concat([table] * 3, ignore_index=True)
    comparison = compare_models(loaders, large, "GLC", Protocol(splits=2, most_documents=60))

    assert len(seen) == 2 and seen[0] == seen[1]
    assert comparison.models["given"].tolist() == [180, 180]
    assert any("180 of 360" in note for note in comparison.notes)


def test_models_that_share_no_document_are_refused_with_the_reason(table, loaders):
    with pytest.raises(MBayError, match=r"No document can be embedded by all.*all in French"):
        compare_models(loaders, table[table["language"] == "fr"], "GLC", Protocol())


def test_the_page_shows_one_colour_scale_the_difference_and_what_was_left_out(
    table, project_of, bicvm_folder, jobs
):
    shelve_model(bicvm_folder, "Mine")
    project = project_of(table[["text", "language", "label"]])
    app = comparing(project)
    widget(app.multiselect, "Compare with your models").set_value(["Mine"]).run()
    press(app, "Compare")
    jobs[0]()

    app = comparing(project)
    own, mine, gain = (json.loads(chart.proto.spec)["data"][0] for chart in app.get("plotly_chart"))
    first, second, difference = (np.array(map_["text"], dtype=float) for map_ in (own, mine, gain))
    assert (own["zmin"], own["zmax"]) == (mine["zmin"], mine["zmax"])
    assert own["zmin"] <= min(first.min(), second.min())
    assert difference.any() and np.allclose(first - second, difference, atol=0.11)
    summary, left_out = (frame.value for frame in app.dataframe)
    assert summary["model"].tolist() == ["Default", "Mine"] and (summary["documents_a_second"] > 0).all()
    assert set(left_out["reason"]) == {"the model lacks French (fr)"} and len(left_out) == 40
    assert "Mine skipped 40, among them all in French" in texts(app.warning)


def test_a_sentence_transformer_is_asked_for_in_each_chosen_way(table, project_of, jobs, monkeypatch):
    monkeypatch.setattr(teacher, "find_spec", lambda name: True)
    app = comparing(project_of(table[["text", "language", "label"]]))
    widget(app.multiselect, "And with sentence-transformers").set_value(["LaBSE"]).run()
    widget(app.get("button_group"), "Long documents").set_value(["truncate", "average"])
    press(app, "Compare")

    assert jobs[0].arguments["rivals"] == {
        "LaBSE, truncated": {"path": "st:LaBSE", "long_documents": "truncate"},
        "LaBSE, averaged over chunks": {"path": "st:LaBSE", "long_documents": "average"},
    }


def test_no_folder_is_read_while_serving_to_others(table, project_of, jobs, monkeypatch, listen_on, tmp_path):
    monkeypatch.setattr(teacher, "find_spec", lambda name: True)
    monkeypatch.setattr("mbay_app.views.transfer_setup.TRANSFORMERS", [str(tmp_path)])
    listen_on("0.0.0.0")
    app = comparing(project_of(table[["text", "language", "label"]]))
    widget(app.multiselect, "And with sentence-transformers").set_value([str(tmp_path)]).run()
    press(app, "Compare")

    assert "reads no folder" in texts(app.error) and not jobs


def test_without_the_extra_the_page_gives_the_command(table, project_of, monkeypatch):
    monkeypatch.setattr(teacher, "find_spec", lambda name: None)

    app = comparing(project_of(table[["text", "language", "label"]]))

    assert "need the extra" in texts(app.info)
    assert app.code[0].value.endswith(("--extra teacher --setup-only", "sentence-transformers wordfreq"))


def test_a_comparison_of_format_1_opens():
    store = Store(Path(__file__).parent / "fixtures" / "comparison_v1", "comparison", 1)

    comparison = Comparison.from_bundle(store.get_bundle(store.read_manifest()))

    assert comparison.summary()["placed"].to_dict() == {"MBay": 120, "BiCVM": 80}
    assert len(comparison.table()) == 8 and len(comparison.left_out) == 40
