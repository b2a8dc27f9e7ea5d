"""The actions of the Classify and Review pages."""

from dataclasses import replace

import numpy as np
import pandas as pd
from hypothesis import strategies as st

from mbay_app.analysis.label_decisions import Recipe
from mbay_app.analysis.labelling import Labelling, embedded_names, random_sample, review_queue
from mbay_app.state.labels import save_labelling, stored_labelling
from mbay_core.classify import NO_LABEL
from tests.sequences.export import (
    LABELS,
    assert_same,
)
from tests.sequences.project_actions import SUBJECTS, ProjectActions, action, has_topics, pick, picks
from tests.sequences.record import Answer, Labelled, Rename
from tests.sequences.survey import FIRST_SUBJECTS, LATER_SUBJECT

NEW_LABELS = ("weather", "travel")


def has_labels(self):
    return self.labelled.labels is not None


class LabelActions(ProjectActions):
    def check_record(self):
        super().check_record()
        if not has_labels(self):
            return
        record, labels = self.labelled, self.export.labels
        assert {record.called(own) for own in record.trained} <= set(self.labelling.labels), "a label is lost"
        for document, given in record.answers.items():
            names = {record.called(own) for own in given.meant}
            shown = tuple(labels.loc[document, ["assigned_label", "label_status"]])
            if len(names) == 1:
                assert shown == (*names, "reviewed"), f"the answer for {document} is lost"
            else:  # it named a merged label, which has been parted since
                assert document in self.ids(self.labelling.decisions.answers.index)
                assert shown[1] != "reviewed", f"nobody chose {shown[0]} for {document}"
        answers = [entry for entry in record.log if isinstance(entry, Answer) and entry.meant]
        assert set(labels.index[labels["label_status"] == "reviewed"]) <= {own.id for own in answers}
        if not record.own(Rename):
            for document in self.ids(random_sample(self.labelling, self.workspace.mask)[0]):
                offers = [own.offered for own in answers if own.id == document]
                assert any(record.trained <= own for own in offers), "a sample counts for a label it lacked"
        # The same decisions give the same export, however one came back to them.
        state = self.training, self.threshold, len(self.history), record.log
        assert_same(self.export, self.label_exports.setdefault(state, self.export), LABELS, "back again")

    @action(LABELS, refusable=True, column=st.sampled_from(["label", "area"]))
    def train_from_a_column(self, column):
        if column not in self.workspace.documents:
            return False
        examples = self.workspace.documents[column].astype("str").fillna("")
        self.train(column, set(self.documents[column]) - {""}, Recipe("column", column), examples=examples)

    @action(LABELS, subjects=st.sampled_from([FIRST_SUBJECTS, SUBJECTS, SUBJECTS[1:]]))
    def train_from_names(self, subjects):
        recipe = Recipe(
            "names", "\n".join(f"{own}: {self.keywords(own)}" for own in subjects), languages=("en",)
        )
        names = embedded_names(self.workspace.model, recipe)
        self.train(("names", frozenset(subjects)), subjects, recipe, names=names)

    @action(LABELS, has_topics, refusable=True)
    def train_from_topics(self):
        names, rows = self.topics.names("en"), np.flatnonzero(self.topics.assignment > 0)
        if len({name.casefold() for name in names.values()}) < len(names):
            names = {number: f"{number} {name}" for number, name in names.items()}
        examples = pd.Series(self.topics.assignment[rows], rows).map(names).astype("str")
        self.train(("topics", frozenset(examples)), examples, Recipe("topics"), examples=examples)

    @action(
        LABELS, lambda self: has_labels(self) and self.labelled.labels == ("names", frozenset(FIRST_SUBJECTS))
    )
    def add_a_label(self):
        keywords, record = self.keywords(LATER_SUBJECT), self.labelled
        grown = self.labelling.with_label(LATER_SUBJECT, keywords, self.workspace.model, self.posteriors)
        save_labelling(self.workspace, grown.up_to_date(self.posteriors))
        labels = "names", frozenset(SUBJECTS)
        renames = (replace(rename, labels=labels) for rename in record.own(Rename))
        self.labelled = Labelled(labels, frozenset(SUBJECTS), (*record.log, *renames))
        self.training = grown.recipe, len(self.history)
        self.look()
        for document, given in record.answers.items():
            if given.meant != {NO_LABEL} and document not in self.labelled.answers:
                assert document in self.ids(self.labelling.decisions.answers.index), "an answer is lost"

    @action(LABELS, has_labels, label=picks, times=st.integers(1, 3))
    def answer_the_least_certain(self, label, times):
        for _ in range(times):
            for row in review_queue(self.labelling)[:1]:
                self.answer(row, pick([*self.labelling.labels, NO_LABEL, *NEW_LABELS], label), False)

    @action(LABELS, has_labels, label=picks, times=st.sampled_from([1, 4, 22]))
    def check_a_random_sample(self, label, times):
        for turn in range(times):
            for row in random_sample(self.labelling, self.workspace.mask)[1][:1]:
                self.answer(row, pick([*self.labelling.labels, NO_LABEL], label + turn), True)

    @action(LABELS, lambda self: has_labels(self) and len(self.labelling.decisions.answers), which=picks)
    def undo_an_answer(self, which):
        row = pick(self.labelling.decisions.answers.index[::-1], which % 3)
        self.decide(
            self.labelling.decisions.without_answer(row), self.labelled.without_answer(*self.ids([row]))
        )

    @action(
        LABELS,
        has_labels,
        refusable=True,
        which=picks,
        name=st.sampled_from(["Sonstiges", "to do", NO_LABEL]),
    )
    def rename_a_label(self, which, name):
        self.relabel(pick(self.labelling.labels, which), name)

    @action(LABELS, has_labels, refusable=True, which=picks, into=picks)
    def merge_labels(self, which, into):
        labels = self.labelling.labels
        self.relabel(pick(labels, which), pick(labels, which + 1 + into % max(len(labels) - 1, 1)))

    @action(LABELS, lambda self: self.labelled.answers)
    def clear_the_answers(self):
        record = self.labelled.without(lambda own: own in self.labelled.own(Answer) and own.meant)
        for document in self.ids(self.labelling.decisions.answers.index):
            record = record.without_answer(document)
        self.decide(self.labelling.decisions.without_answers(), record)
        assert self.labelling.corrected.empty

    @action(LABELS, has_labels, threshold=st.sampled_from([0.5, 0.9]))
    def set_the_threshold(self, threshold):
        save_labelling(self.workspace, self.labelling.with_threshold(threshold))
        self.threshold = threshold

    @action(LABELS, lambda self: self.labelled.own(Rename))
    def restore_the_original_labels(self):
        renames = self.labelled.own(Rename)
        self.decide(
            self.labelling.decisions.without_renames(), self.labelled.without(lambda own: own in renames)
        )

    def keywords(self, subject):
        return ", ".join(self.world.words(subject, "en")[:6])

    def train(self, labels, trained, recipe, examples=None, names=None):
        started = Labelling.start(recipe, self.posteriors, examples, names, earlier=self.labelling)
        started = started.with_threshold(self.threshold)
        save_labelling(self.workspace, started.up_to_date(self.posteriors))
        self.labelled = Labelled(labels, frozenset(trained), self.labelled.log)
        self.training = recipe, len(self.history), None if examples is None else tuple(examples.items())

    def answer(self, row, label, sampled):
        decisions = self.labelling.decisions.answered(row, label, sampled)
        self.decide(decisions, self.labelled.answered(*self.ids([row]), label, sampled))

    def relabel(self, old, new):
        self.decide(self.labelling.decisions.renamed(old, new), self.labelled.renamed(old, new))

    def decide(self, decisions, record):
        save_labelling(self.workspace, self.labelling.after(decisions, self.posteriors))
        self.labelled, self.labelling = record, stored_labelling(self.workspace)
