import io
from functools import partial

import numpy as np
import pandas as pd
import pytest

from mbay_app.analysis.labelling import Labelling, Recipe
from mbay_app.project.home import (
    export_project,
    grow_project,
    import_project,
    list_projects,
    open_project,
    rescue_project,
    start_project,
)
from mbay_app.project.project import ConflictError
from mbay_app.project.tasks.clustering import load_topics, topic_parts
from mbay_app.project.tasks.removing import remove_documents
from mbay_core import Corpus, MBayError, Topics
from mbay_core.io.storage import Bundle
from mbay_core.topics import Tidying, refit


@pytest.fixture
def worked_on(toy_world, toy_model, toy_model_folder, tmp_path, monkeypatch):
    """Three batches of 20, of which the second holds a secret. Row 45 has an answer."""
    monkeypatch.setenv("MBAY_HOME", str(tmp_path))
    first, second, third = (toy_world.documents(5, "en", seed=seed) for seed in range(3))
    project = start_project("Test", Corpus.from_table(first), toy_model_folder)
    for table in (second.assign(text=second["text"] + " xyzzysecret"), third.assign(label="")):
        grow_project(project, Corpus.from_table(table))
    corpus, posteriors = project.corpus(), project.posteriors()
    labelling = Labelling.start(Recipe("column", "label"), posteriors, corpus.table["label"])
    labelling = labelling.correct(45, "sports", posteriors).up_to_date(posteriors)
    topics = Topics.fit(toy_model, corpus, 4).rename(1, "Mine")
    project.save_parts({**topic_parts(topics), "labelling": labelling.to_bundle()})
    return project


def test_a_removed_batch_leaves_the_disk_and_topics_and_answers_stay(worked_on, toy_model):
    before, stale = load_topics(worked_on, toy_model).assignment, open_project(worked_on.id)
    remove_documents(worked_on, np.arange(20, 40))
    remove_documents(worked_on, np.array([0]))
    project = open_project(worked_on.id)
    topics = load_topics(project, toy_model)
    assert project.batch_sizes == [19, 20] and topics.names()[1] == "Mine"
    assert topics.assignment.tolist() == [*before[1:20], *before[40:]]
    labelling = Labelling.from_bundle(project.load_part("labelling"))
    assert labelling.corrected.to_dict() == {24: "sports"} and len(labelling.judged) == 39
    assert labelling.examples.tolist() == project.corpus().table["label"][:19].tolist()
    stored = [pd.read_parquet(path).to_csv() for path in project.folder.glob("*.parquet")]
    assert "xyzzysecret" not in "".join([*stored, (project.folder / "manifest.json").read_text()])
    with pytest.raises(ConflictError, match="removed meanwhile"):
        stale.save_part("map", Bundle())
    with pytest.raises(MBayError, match="delete the project"):
        remove_documents(project, np.arange(39))


@pytest.mark.parametrize("go_back", [Topics.undo, partial(refit, tidying=Tidying(clauses=True))])
def test_an_earlier_tidying_is_embedded_only_once_after_a_removal(worked_on, toy_model, go_back, monkeypatch):
    clauses = refit(load_topics(worked_on, toy_model), tidying=Tidying(clauses=True))
    worked_on.save_parts(topic_parts(refit(clauses, tidying=Tidying())))
    remove_documents(worked_on, np.array([0]))
    project = open_project(worked_on.id)
    before = load_topics(project, toy_model)
    project.save_parts(topic_parts(go_back(before), before))
    monkeypatch.setattr("mbay_core.topics.topics.embed_units", lambda *_: pytest.fail("embedded again"))
    assert load_topics(project, toy_model).units.preparation.tidying.clauses


def test_a_damaged_part_is_named_is_not_exported_and_can_be_dropped(worked_on, toy_model):
    assert list_projects()[1] == []
    file = next(worked_on.folder.glob("labelling.*.safetensors"))
    file.write_bytes(file.read_bytes()[:50])
    assert [own.parts for own in list_projects()[1]] == [("labelling",)]
    with pytest.raises(MBayError, match="damaged"):
        export_project(worked_on, io.BytesIO())

    rescue_project(worked_on.id)
    export_project(open_project(worked_on.id), stream := io.BytesIO())
    copies = [import_project(stream, "backup.mbay") for _ in range(2)]
    assert [copy.name for copy in copies] == ["Test (2)", "Test (3)"]
    assert load_topics(copies[0], toy_model).names()[1] == "Mine" and "labelling" not in copies[0].revisions
