"""Adding a language to a project, and carrying a project over to the present starter."""

import io
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from mbay_app.analysis.labelling import Labelling, Recipe
from mbay_app.project.home import export_project, grow_project, import_project, open_project, start_project
from mbay_app.project.manifest import MODEL_FOLDER
from mbay_app.project.models import has_older_starter
from mbay_app.project.project import ConflictError
from mbay_app.project.tasks import clustering, embedding
from mbay_app.project.tasks.clustering import topic_parts
from mbay_app.project.tasks.removing import remove_documents
from mbay_core import Corpus, MBayError, Model, Topics
from mbay_core.assets import starter_folder
from mbay_core.errors import silent
from mbay_core.io.storage import Bundle, Store
from mbay_core.model.card import describe_model
from mbay_core.training import grow


@pytest.fixture
def project(toy_world, toy_model_folder):
    """Every third document is "Somali", which is the toy world's French. They came in two batches."""
    tables = [toy_world.documents(6, code, 30, seed) for seed, code in enumerate(["en", "de", "fr"])]
    table = pd.concat(tables).sample(frac=1, random_state=0).replace({"language": {"fr": "so"}})
    project = start_project("Survey", Corpus.from_table(table[:50]), toy_model_folder)
    grow_project(project, Corpus.from_table(table[50:]))
    corpus, posteriors = project.corpus(), project.posteriors()
    topics = Topics.fit(Model.load(toy_model_folder), corpus, 4, posteriors=posteriors)
    topics = topics.rename(topics.numbers[0], "My name")
    english = corpus.table["label"][posteriors.language == "en"]
    labelling = Labelling.start(Recipe("column", "label"), posteriors, english)
    labelling = labelling.correct(int(np.argmax(posteriors.language == "de")), "health", posteriors)
    project.save_parts({**topic_parts(topics), "labelling": labelling.to_bundle(), "map": Bundle()})
    return project


@pytest.fixture
def teach(monkeypatch):
    """Adds Somali. `meanwhile` runs during the long part of the job."""

    def teach(project, meanwhile=lambda: None):
        def add_languages(model, codes, corpus, progress):
            assert set(corpus.table["language"]) == set(codes)
            meanwhile()
            return model.with_languages({"so": model.lexicon["fr"]}, {"step": "add-language"})

        monkeypatch.setattr(grow, "add_languages", add_languages)
        return embedding.add_languages(project.id, ["so"], silent)

    return teach


def work_in(project):
    project = open_project(project.id)
    topics = clustering.load_topics(project, Model.load(project.model_folder))
    return topics, Labelling.from_bundle(project.load_part("labelling"))


def test_a_new_language_joins_the_same_project_and_its_work(project, teach):
    somali = project.posteriors().language == "so"
    topics, labelling = work_in(project)
    assert teach(project, lambda: open_project(project.id).rename("Renamed meanwhile")) == somali.sum()

    after = open_project(project.id)
    assert (after.name, after.batch_sizes) == ("Renamed meanwhile", project.batch_sizes)
    assert after.posteriors().placed.all()
    assert "map" not in after.revisions
    new_topics, new_labelling = work_in(after)
    assert new_topics.names()[topics.numbers[0]] == "My name"
    before, now = topics.documents()["topic"], new_topics.documents()["topic"]
    assert now[~somali].equals(before[~somali])
    truth = after.corpus().table["label"]
    assert (now.groupby(truth).nunique(dropna=False) == 1).all()
    assert new_labelling.corrected.equals(labelling.corrected)
    assert (new_labelling.results(after.posteriors())["label"] == truth)[somali].mean() > 0.9

    with pytest.raises(ConflictError, match="gained a language"):
        project.save_part("map", Bundle())  # from a tab or job that still has the old posteriors
    export_project(after, stream := io.BytesIO())
    assert "so" in Model.load(import_project(stream, "survey.mbay").model_folder).languages


def test_a_language_is_added_though_the_classifiers_examples_were_removed(project, teach):
    remove_documents(project, np.flatnonzero(project.posteriors().language == "en"))
    assert teach(project) > 0

    after = open_project(project.id)
    labels = work_in(after)[1].results(after.posteriors())["label"]
    assert (labels == after.corpus().table["label"])[after.posteriors().language == "so"].mean() > 0.8


def test_a_failure_at_the_last_step_leaves_the_project_as_it_was(project, teach, monkeypatch):
    commit = Store.commit

    def fail_for_projects(store, content):
        if store.kind == "project":
            raise MBayError("The disk is full.")
        commit(store, content)

    with monkeypatch.context() as patch, pytest.raises(MBayError, match="disk is full"):
        patch.setattr(Store, "commit", fail_for_projects)
        teach(project)
    same = open_project(project.id)
    assert (same.revisions, same.model_folder) == (project.revisions, project.model_folder)
    assert not same.posteriors().placed.all()
    assert teach(project) > 0
    assert len(list(project.folder.glob(f"{MODEL_FOLDER}*"))) == 2


def test_a_model_is_not_replaced_over_work_saved_since(project, toy_model_folder):
    open_project(project.id).save_part("notes", Bundle())
    with pytest.raises(ConflictError):
        embedding.replace_model(project, toy_model_folder, project.posteriors(), {})


def test_carrying_over_makes_a_copy_with_the_names_and_answers(project, toy_model, monkeypatch, tmp_path):
    starter = toy_model.with_languages({"so": toy_model.lexicon["fr"]}, {"step": "add-language"})
    starter.save(tmp_path / "starter")
    monkeypatch.setattr(embedding, "starter_folder", lambda: tmp_path / "starter")
    topics, labelling = work_in(project)

    copy = open_project(embedding.carry_over(project.id, silent))

    assert open_project(project.id).revisions == project.revisions
    assert (copy.model_fingerprint, copy.batch_sizes) == (starter.fingerprint, project.batch_sizes)
    assert copy.posteriors().placed.all()
    new_topics, new_labelling = work_in(copy)
    assert new_topics.names()[topics.numbers[0]] == "My name"
    had_one = topics.documents()["topic"].notna()
    assert new_topics.documents()["topic"][had_one].equals(topics.documents()["topic"][had_one])
    assert new_labelling.corrected.equals(labelling.corrected)


def test_labels_are_carried_over_though_their_examples_were_removed(project, toy_model_folder, monkeypatch):
    monkeypatch.setattr(embedding, "starter_folder", lambda: toy_model_folder)
    remove_documents(project, np.flatnonzero(project.posteriors().language == "en"))
    both = open_project(project.id), open_project(embedding.carry_over(project.id, silent))
    before, after = (work_in(own)[1].results(own.posteriors())["label"] for own in both)
    assert after.nunique() > 2 and after.equals(before)


def test_carrying_over_keeps_weights_and_scales_but_no_map(project, toy_model_folder, monkeypatch):
    monkeypatch.setattr(embedding, "starter_folder", lambda: toy_model_folder)
    choices = {"weights": {"column": "weight"}, "scales": {"columns": {"stars": {"ends": [1, 5]}}}}
    project.save_parts({name: Bundle(meta) for name, meta in choices.items()})

    copy = open_project(embedding.carry_over(project.id, silent))

    assert {name: copy.load_part(name).meta for name in choices} == choices
    assert "map" not in copy.revisions


def test_only_an_earlier_starter_is_offered_the_present_one(toy_model_folder):
    present = describe_model(starter_folder())
    steps = present.about["steps"]
    grown, earlier = (
        replace(present, about=present.about | {"steps": own})
        for own in ([*steps, {}], [{"step": "quantise"}])
    )
    models = (present, grown, describe_model(toy_model_folder), earlier)
    assert list(map(has_older_starter, models)) == [False, False, False, True]
