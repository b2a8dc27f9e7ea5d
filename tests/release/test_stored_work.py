"""Work that a release stored opens whole. The releases wrote the fixtures: never make them again."""

import json
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from mbay_app.analysis.labelling import Labelling
from mbay_app.analysis.map import DocumentMap
from mbay_app.project.home import import_project, open_project
from mbay_app.project.tasks.clustering import load_topics
from mbay_core import Classifier, MBayError, Model, Topics, read_corpus
from mbay_core.classify.transfer import Transfer

FIXTURES = Path(__file__).with_name("fixtures")
DEMO = Path(__file__).parents[2] / "assets" / "demo.csv"
EXPECTED = json.loads((FIXTURES / "edited_project.json").read_text(encoding="utf-8"))


@pytest.mark.parametrize("name", ["starter_classifier", "second_starter_classifier"])
def test_a_classifier_saved_with_an_earlier_starter_works_with_the_default_model(name, monkeypatch):
    """1a8d341 and dd4d820 trained them on the demo's English rows, and scored them on the others."""
    monkeypatch.delenv("MBAY_MODEL", raising=False)
    recorded = json.loads((FIXTURES / f"{name}.json").read_text(encoding="utf-8"))
    model, others = Model.load(), read_corpus(DEMO).table.query("language != 'en'")

    classifier = Classifier.load(FIXTURES / name, model)

    posteriors = model.infer(others["text"].tolist(), others["language"].tolist())
    assert list(classifier.classes_) == recorded["classes"]
    assert len(others) == recorded["documents"]
    assert classifier.score(posteriors, others["label"]) >= recorded["accuracy"] - 0.02


@pytest.fixture(params=["imported", "found in the home folder"])
def project(request, tmp_path, monkeypatch):
    """Made-up text. Its topics were renamed, merged, split and seeded, and then four documents were added."""
    monkeypatch.setenv("MBAY_HOME", str(tmp_path))
    with (FIXTURES / "edited_project.mbay").open("rb") as stream:
        if request.param == "imported":
            return import_project(stream, "edited_project.mbay")
        zipfile.ZipFile(stream).extractall(tmp_path / "projects" / "0123456789ab")
        return open_project("0123456789ab")


def assert_close(found, recorded, within=2e-4):
    np.testing.assert_allclose(np.asarray(found, float), np.array(recorded, float), atol=within, rtol=0)


def assert_has_columns(table, recorded):
    for name, values in recorded.items():
        if pd.api.types.is_numeric_dtype(table[name]):
            assert_close(table[name], values)
        else:
            assert [None if pd.isna(cell) else cell for cell in table[name]] == values, name


def test_documents_posteriors_and_model(project):
    table, model = project.corpus().table, Model.load(project.model_folder)

    assert (project.name, model.fingerprint) == (EXPECTED["name"], EXPECTED["model"])
    assert_has_columns(table.assign(date=table["date"].dt.strftime("%Y-%m-%d")), EXPECTED["documents"])
    for posteriors in (project.posteriors(), model.infer(project.corpus())):
        assert_close(posteriors.mean, EXPECTED["mean"], 1e-3)
        assert_close(posteriors.variance, EXPECTED["variance"], 1e-3)


def test_topics_with_their_names_and_every_undo(project):
    topics = load_topics(project, Model.load(project.model_folder))

    assert list(topics.numbers) == EXPECTED["topic_numbers"]
    names = {str(number): name for number, name in topics.names("en").items()}
    assert EXPECTED["given_names"].items() <= names.items()
    # Automatic names are not stored, so better ones may come. They must still be about the same thing.
    for number, name in EXPECTED["automatic_names"].items():
        words = topics.words("en", top=20).query(f"topic == {number}")["word"]
        assert names[number] and set(name.split(", ")) & set(words)
    latest, *earlier = EXPECTED["topics_after_each_undo"]
    assert topics.assignment.tolist() == latest
    for assignment in earlier:
        topics = topics.undo()
        assert topics.assignment.tolist() == assignment
    with pytest.raises(MBayError):
        topics.undo()


def test_its_topics_are_upgraded_once(project):
    assert project.versions["topics"] == project.versions["topic-material"] == 3
    assert open_project(project.id).revisions == project.revisions


def test_review_answers_and_labels(project):
    labelling, posteriors = Labelling.from_bundle(project.load_part("labelling")), project.posteriors()

    assert [list(answer) for answer in labelling.corrected.items()] == EXPECTED["answers"]
    assert_has_columns(labelling.results(posteriors), EXPECTED["labels"])
    assert list(labelling.classifier.predict(posteriors)) == EXPECTED["predicted"]
    assert labelling.correct(35, "sports", posteriors).corrected.to_dict() == {
        **dict(EXPECTED["answers"]),
        35: "sports",
    }


def test_the_map(project):
    saved = DocumentMap.from_bundle(project.load_part("map"))

    assert saved.method == "umap"
    assert saved.describes(project.posteriors(), "shared")  # or else the page would discard it
    assert_close(saved.positions, EXPECTED["map"])
    assert_close(saved.position(project.posteriors()), EXPECTED["map"], 0.05)


def test_the_transfer_result(project):
    transfer = Transfer.from_bundle(project.load_part("transfer"))

    assert_has_columns(transfer.table(), EXPECTED["transfer"])
    assert_has_columns(transfer.curve, EXPECTED["learning_curve"])
    assert len(transfer.predictions) == EXPECTED["transfer_predictions"]


def test_its_topics_can_be_taught_and_used_as_a_codebook(project, tmp_path):
    topics = load_topics(project)
    taught = topics.correct(0, topics.numbers[-1]).delete(topics.numbers[0])
    for own in (topics, taught):
        own.save_codebook(tmp_path / "codebook")
        again = Topics.from_codebook(own.model, own.corpus, tmp_path / "codebook")
        assert np.array_equal(again.coding().given, own.coding().given)
