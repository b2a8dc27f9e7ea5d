"""The state machine: how an action is checked, and those on a project and its documents."""

import io
import os
import shutil
from functools import wraps
from itertools import takewhile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import streamlit
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    precondition,
    rule,
)

from mbay_app.analysis.ratings import Scale
from mbay_app.project.changes import compare, restocked
from mbay_app.project.home import import_project
from mbay_app.project.tasks import embedding, removing, updating
from mbay_app.session import open_in_this_tab, this_tab
from mbay_app.state import topics as topic_state
from mbay_app.state import workspace as workspaces
from mbay_app.state.cache import ProjectCache
from mbay_app.state.labels import stored_labelling
from mbay_app.state.topics import LEVELS, current_topics
from mbay_core import MBayError
from mbay_core.classify import DEFAULT_THRESHOLD
from mbay_core.errors import silent
from mbay_core.io import Log, ReadOptions, read_all
from tests.project.exporting import exported
from tests.sequences.export import (
    EVERYTHING,
    Export,
    assert_equal,
    assert_same,
    assert_same_rows,
)
from tests.sequences.record import Answer, Labelled
from tests.sequences.survey import COPY, FIRST_SUBJECTS, LATER_SUBJECT, answer, wave

SUBJECTS = (*FIRST_SUBJECTS, LATER_SUBJECT)
NAMES = ("Wi-Fi", "Preise & Gebühren", "=1+1", "2024")
BY_ID = ("documents", "assigned", "labels", "mentions")
RULES = set()

picks, flags = st.integers(0, 11), st.booleans()


def pick(options, index):
    options = list(options)
    return options[index % len(options)]


def action(changes=(), needs=lambda self: True, refusable=False, **arguments):
    """Make a rule that may change the tables `changes` and no others, and none at all if it is refused.

    It returns False if it found nothing to do. It writes to the record only after its work is saved.
    """

    def decorate(method):
        @wraps(method)
        def checked(self, **values):
            self.before, may_change = self.export, changes
            try:
                self.ran[method.__name__] += method(self, **values) is not False
            except MBayError as error:
                if not refusable:
                    raise
                self.refusals.append(str(error))
                may_change = ()
            self.look()
            unchanged = [name for name in EVERYTHING if name not in may_change]
            assert_same(self.export, self.before, unchanged, f"{method.__name__} changed what it must not")
            self.check_record()

        RULES.add(method.__name__)
        return precondition(needs)(rule(**arguments)(checked))

    return decorate


def has_topics(self):
    return self.shaping is not None


class ProjectActions(RuleBasedStateMachine):
    def __init__(self, world, model_folder, ran):
        super().__init__()
        self.world, self.model_folder, self.ran = world, model_folder, ran
        self.home = Path(os.environ["MBAY_HOME"])
        self.home.mkdir(exist_ok=True)
        self.name, self.weights, self.scales = "Survey", "", {}
        self.taken_back = set()  # of the stock text
        self.documents, self.waves = wave(world, 0, 60), 1
        self.shaping, self.labelled = None, Labelled()
        self.undoable = []  # an `Earlier` for each edit of the topics
        # For each change to the documents: whether it only added some, and the ids of those that it changed.
        self.history = []
        self.training = None  # all that the classifier was last trained from
        self.refusals = []  # to read when a sequence fails
        self.threshold = DEFAULT_THRESHOLD
        self.label_exports = {}  # by all that they should follow from

    def teardown(self):
        self.forget()
        shutil.rmtree(self.home)

    def forget(self):
        streamlit.session_state.clear()
        workspaces._PROJECTS = ProjectCache(10**9)

    def look(self):
        """Draw a page, as the router does after every click."""
        assert not this_tab().complaints
        self.workspace = workspaces.current_workspace()
        with self.workspace.showing():
            self.export = Export.of(self.workspace)
        self.project, self.posteriors = self.workspace.project, self.workspace.posteriors
        self.topics, self.labelling = current_topics(self.workspace), stored_labelling(self.workspace)

    def read(self, table, stock=None):
        table.to_csv(path := self.home / f"wave {self.waves}.csv")
        return read_all(path, ReadOptions(), Log(), stock=stock)

    def check_record(self):
        """What holds after every action."""
        documents = self.export.documents
        assert_equal(documents.reindex(columns=self.documents.columns), self.documents, "the documents")
        assert self.project.name == self.name
        stock = self.workspace.corpus.stock
        self.taken_back &= set(stock.index)
        assert set(stock.index[~stock["set_aside"]]) == self.taken_back
        assert topic_state.chosen_weights(self.workspace) == self.weights
        assert topic_state.chosen_scales(self.workspace) == self.scales

    def ids(self, rows):
        return list(self.documents.index[rows])

    # Restarts and settings

    @action(memo=flags)
    def restart(self, memo):
        if memo:
            topic_state.save_memo(self.workspace)
        self.forget()
        open_in_this_tab(self.project.id)

    @action()
    def export_and_import(self):
        content = exported(self.project)
        shutil.rmtree(self.project.folder.parent)
        self.forget()
        open_in_this_tab(import_project(io.BytesIO(content), "survey.mbay").id)

    @action(name=st.sampled_from(NAMES))
    def rename_the_project(self, name):
        self.project.rename(name)
        self.name = name

    @action(LEVELS)
    def switch_weights(self):
        self.weights = "" if self.weights else "weight"
        topic_state.save_weights(self.workspace, self.weights)

    @action(scale=st.sampled_from([Scale((1, 4)), Scale((1, 5), {"3": None}), None]))
    def set_a_scale(self, scale):
        topic_state.save_scale(self.workspace, "rating", scale)
        self.scales = {"rating": scale} if scale else {}

    # Documents

    @action(EVERYTHING, size=st.sampled_from([6, 24]), new_subject=flags, repeats=st.sampled_from([0, 8]))
    def add_a_batch(self, size, new_subject, repeats):
        new = wave(self.world, self.waves, size, (LATER_SUBJECT,) if new_subject else FIRST_SUBJECTS)
        self.take_in(pd.concat([self.documents[:repeats], new]), "update")
        self.documents_are(pd.concat([self.documents, new]))

    @action(EVERYTHING, column=st.sampled_from(["status", "text"]), update=flags, first=picks, more=flags)
    def add_changed_documents(self, column, update, first, more):
        changed, random = self.documents.copy(), np.random.default_rng(self.waves)
        ids = changed.index[first % len(changed) :: 12]
        for document in ids:
            addition = answer(self.world, pick(SUBJECTS, first), changed["language"][document], random)
            changed.loc[document, column] += f" {addition}" if column == "text" else "!"
        new = wave(self.world, self.waves, 6)[: 6 * more]
        self.take_in(pd.concat([changed, new]), "update" if update else "keep")
        edited = {*ids, *(ids + COPY)} if update else set()  # a grouped copy follows its original
        after = pd.concat([changed if update else self.documents, new])
        self.documents_are(after, edited if column == "text" else (), but="status")

    @action(EVERYTHING, lambda self: len(self.workspace.corpus.stock), which=picks)
    def switch_stock_text(self, which):
        found = self.workspace.corpus.with_stock()
        key = pick(found.stock.index, which)
        self.taken_back = {*found.stock.index[~found.stock["set_aside"]]} ^ {key}
        intake = restocked(self.workspace.corpus, found.counting(self.taken_back))
        destination = {"project_id": self.project.id, "documents_key": self.project.documents_key}
        updating.take_in(intake.corpus, rows=intake.rows, progress=silent, **destination)
        self.documents_are(self.documents, {id + end for id in self.ids(intake.rows) for end in ("", COPY)})

    @action(EVERYTHING, lambda self: len(self.project.batch_sizes) > 1, batch=picks)
    def remove_a_batch(self, batch):
        self.remove(np.flatnonzero(self.project.batch_numbers() == batch % len(self.project.batch_sizes)))

    @action(EVERYTHING, lambda self: len(self.documents) > 12, first=picks, every=st.sampled_from([99, 4]))
    def remove_some_rows(self, first, every):
        self.remove(np.arange(first, len(self.documents), every))

    @action(refusable=True)
    def try_to_remove_everything(self):
        with pytest.raises(MBayError, match="at least one document"):
            removing.remove_documents(self.project, np.arange(len(self.documents)))

    @action(EVERYTHING, lambda self: "so" not in self.workspace.model_languages)
    def add_a_language(self):
        embedding.add_languages(self.project.id, ["so"], silent)
        self.history.append((False, set(self.documents.index[self.documents["language"] == "so"])))
        self.look()
        others = self.documents.index[self.documents["language"] != "so"]
        assert_same_rows(self.export, self.before, ["assigned", "mentions"], others, "a language", "_name")

    @action(EVERYTHING, refusable=True)
    def carry_over(self):
        open_in_this_tab(embedding.carry_over(self.project.id, silent))
        self.name = f"{self.name} (new starter)"
        # Undo now reaches back to the last clustering, or to a state in which a topic may lack documents.
        if self.undoable:
            whole = self.export.topic["documents"].all() and all(added for added, _ in self.history)
            edits = takewhile(lambda was: whole and not was.found_again, reversed(self.undoable))
            self.undoable = list(takewhile(lambda was: was.export.topic["documents"].all(), edits))[::-1]
        self.history.append((False, set(self.documents.index)))
        if has_topics(self):  # a topic is rebuilt from its documents, so one without any may go
            self.look()
            empty = {group for group in self.shaping.shaped if not self.before.members(*group)}
            self.shaping = self.shaping.without(empty - self.export.groups)

    def take_in(self, table, choice):
        corpus, project = self.read(table, self.workspace.corpus.stock), self.project
        self.waves += 1
        comparison = compare(
            self.workspace.corpus, corpus, set(corpus.table["source"]), project.batch_numbers()
        )
        if len((intake := comparison.intake(choice)).corpus):
            destination = {"project_id": project.id, "documents_key": project.documents_key}
            updating.take_in(intake.corpus, rows=intake.rows, progress=silent, **destination)

    def documents_are(self, documents, reworded=(), but="^$"):
        """Note added or updated documents. No other row may have changed, nor any name or word."""
        others, self.documents = self.documents.index.difference(list(reworded)), documents
        self.history.append((not reworded, set(reworded)))
        self.look()
        if reworded:
            assert_same_rows(self.export, self.before, BY_ID, others, "updating", "_name|copy_of")
        else:
            assert_same_rows(self.export, self.before, BY_ID, others, "adding", but)
            assert_same(self.export, self.before, ["words"], "adding")

    def remove(self, rows):
        gone = set(self.ids(rows))
        removing.remove_documents(self.project, rows)
        self.documents = self.documents.drop(gone)
        self.labelled = self.labelled.without(lambda entry: isinstance(entry, Answer) and entry.id in gone)
        self.history.append((False, set()))
        self.look()
        assert_same_rows(self.export, self.before, BY_ID, self.documents.index, "removing", "_name|copy_of")
        if has_topics(self):
            old, new = (
                export.topic["name"].str.fullmatch(r"Topic \d+") for export in (self.before, self.export)
            )
            large = self.export.topic["documents"] >= 6
            assert not (new & ~old & large).any(), "a topic's documents no longer name it"
