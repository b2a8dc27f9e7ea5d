import errno
import os

import numpy as np
import pytest

from mbay_app.analysis.labelling import Labelling, Recipe
from mbay_app.project.changes import compare
from mbay_app.project.home import open_project, start_project
from mbay_app.project.project import ConflictError
from mbay_app.project.tasks.clustering import load_topics, topic_parts
from mbay_app.project.tasks.embedding import saved_labelling
from mbay_app.project.tasks.updating import save_intake, take_in
from mbay_core import Corpus, MBayError, Topics
from mbay_core.errors import silent
from mbay_core.io import Bundle


@pytest.fixture
def table(toy_world):
    """Forty tickets for the project, and four that come later."""
    return toy_world.documents(11, "en").assign(
        id=[f"T{n}" for n in range(44)], source="a.csv", status="open"
    )


@pytest.fixture
def worked_on(table, toy_model, toy_model_folder):
    """Two batches, with a named topic, an answer for row 25 and a map."""
    project = start_project("Test", Corpus.from_table(table[:20]), toy_model_folder)
    save_intake(project, intake_of(project, table[:40]))
    corpus, posteriors = project.corpus(), project.posteriors()
    labelling = Labelling.start(Recipe("column", "label"), posteriors, corpus.table["label"][:20])
    labelling = labelling.correct(25, "sports", posteriors).up_to_date(posteriors)
    topics = Topics.fit(toy_model, corpus, 4).rename(1, "Mine")
    project.save_parts({**topic_parts(topics), "labelling": labelling.to_bundle(), "map": Bundle()})
    return project


def intake_of(project, table):
    return compare(project.corpus(), Corpus.from_table(table), {"a.csv"}, project.batch_numbers()).intake()


def files_of(project):
    return {path.name: path.read_bytes() for path in project.folder.glob("[!.]*.*")}


def test_new_statuses_and_labels_change_nothing_else(worked_on, table):
    table.loc[[2, 25], ["status", "label"]] = "closed", "other"
    intake = intake_of(worked_on, table[:40])
    before = worked_on.posteriors().mean
    save_intake(worked_on, intake)
    project = open_project(worked_on.id)
    assert project.corpus().table.equals(Corpus.from_table(table[:40]).table)
    assert project.revisions == worked_on.revisions and project.documents_key != worked_on.documents_key
    assert project.batch_sizes == [20, 20] and (project.posteriors().mean == before).all()
    worked_on.save_part("map", Bundle())  # a job that began before the update may still save
    assert not len(intake_of(project, table[:40]).corpus)


def test_an_edited_text_keeps_its_row_and_answer_and_comes_in_with_the_new_rows(worked_on, table, toy_model):
    before, posteriors = load_topics(worked_on, toy_model).assignment, worked_on.posteriors()
    old_text, table.loc[25, "text"] = table["text"][25], table["text"][0] + " " + table["text"][4]
    save_intake(worked_on, intake_of(worked_on, table))
    project, others = open_project(worked_on.id), np.r_[:25, 26:40]
    assert project.batch_sizes == [20, 20, 4] and project.corpus().table["text"].equals(table["text"])
    assert (project.posteriors().mean[others] == posteriors.mean[others]).all()
    np.testing.assert_allclose(project.posteriors().mean, toy_model.infer(project.corpus()).mean, atol=1e-4)
    topics = load_topics(project, toy_model)
    assert topics.names()[1] == "Mine" and (topics.assignment[others] == before[others]).all()
    assert topics.assignment[25] == before[0] != before[25] and old_text not in set(
        topics.corpus.table["text"]
    )
    assert saved_labelling(project).corrected.to_dict() == {25: "sports"} and "map" not in project.revisions
    with pytest.raises(ConflictError, match="updated or removed"):
        worked_on.save_part("map", Bundle())


def test_a_wrong_language_is_put_right_by_adding_the_file_again(table, toy_model_folder):
    project = start_project("Test", Corpus.from_table(table.assign(language="de")), toy_model_folder)
    save_intake(project, intake_of(project, table))
    posteriors = open_project(project.id).posteriors()
    assert posteriors.language.tolist() == ["en"] * 44 and posteriors.placed.all()


def test_an_answer_that_is_given_during_an_update_is_kept(worked_on, table):
    def answer_once(stage, done, total):
        if stage == "Saving the project" and 30 not in (labelling := saved_labelling(other)).corrected:
            other.save_part("labelling", labelling.correct(30, "health", other.posteriors()).to_bundle())

    other = open_project(worked_on.id)
    table.loc[3, "text"] += " " + table["text"][7]
    save_intake(worked_on, intake_of(worked_on, table), answer_once)
    project = open_project(worked_on.id)
    assert len(project) == 44 and saved_labelling(project).corrected.to_dict() == {25: "sports", 30: "health"}


@pytest.mark.parametrize("status", ["open", "closed"])
def test_two_tabs_cannot_both_add_the_same_file(worked_on, table, status):
    def let_the_other_tab_finish(stage, done, total):
        if len(other := open_project(worked_on.id)) == 40:
            save_intake(other, intake)

    table.loc[2, "status"] = status
    intake, key = intake_of(worked_on, table), worked_on.documents_key
    with pytest.raises(ConflictError, match="changed meanwhile"):
        save_intake(worked_on, intake, let_the_other_tab_finish)
    with pytest.raises(ConflictError, match="changed meanwhile"):
        take_in(intake.corpus, project_id=worked_on.id, documents_key=key, rows=intake.rows, progress=silent)
    assert len(open_project(worked_on.id)) == 44


def test_a_full_disk_leaves_neither_the_update_nor_the_new_rows(worked_on, table, monkeypatch):
    def fsync(descriptor):
        if next(room, None) is None:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    table.loc[2, "status"], room, before = "closed", iter([1, 1]), files_of(worked_on)
    with monkeypatch.context() as patch, pytest.raises(MBayError, match="No space left"):
        patch.setattr(os, "fsync", fsync)
        save_intake(worked_on, intake_of(worked_on, table))
    assert files_of(worked_on) == before
