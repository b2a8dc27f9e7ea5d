"""The actions of the Topics page."""

from dataclasses import asdict, replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from hypothesis import strategies as st

from mbay_app.analysis.generating import with_answers
from mbay_app.project.tasks import clustering
from mbay_app.state.topics import LEVELS, save_topics
from mbay_core import MBayError, Topics
from mbay_core.topics import Answer, merge_themes, offer_for_documents, refit
from tests.sequences.export import (
    TOPICS,
    Export,
    assert_same,
    assert_same_rows,
)
from tests.sequences.project_actions import (
    BY_ID,
    NAMES,
    SUBJECTS,
    ProjectActions,
    action,
    flags,
    has_topics,
    pick,
    picks,
)
from tests.sequences.record import Shaping
from tests.sequences.survey import FIRST_SUBJECTS

UNDO_REACHES = 5  # times that the topics were found again

levels = st.sampled_from(LEVELS)


class Earlier(NamedTuple):
    """What undo should come back to."""

    shaping: Shaping
    export: Export
    changes: int  # to the documents, until then
    weights: str
    found_again: bool


class TopicActions(ProjectActions):
    def check_record(self):
        super().check_record()
        if not has_topics(self):
            return
        for level in LEVELS:
            names = {number: name for (own, number), name in self.shaping.names.items() if own == level}
            shown = getattr(self.export, level)["name"]
            assert shown[shown.isin(NAMES)].to_dict() == names, f"a {level}'s name is lost or has moved"
            used = self.export.assigned.dropna(subset=level)
            assert list(used[f"{level}_name"]) == list(shown[used[level]])
        assert self.shaping.shaped <= self.export.groups

    @action(TOPICS, lambda self: not has_topics(self), refusable=True)
    def find_topics(self):
        model, corpus = self.workspace.stored_model, self.workspace.corpus
        save_topics(self.workspace, Topics.fit(model, corpus, posteriors=self.posteriors))
        self.shaping = Shaping()

    @action(TOPICS, has_topics, level=levels, which=picks, name=st.sampled_from([*NAMES, ""]))
    def rename(self, level, which, name):
        number = pick(getattr(self.export, level).index, which)
        rename = self.topics.rename_theme if level == "theme" else self.topics.rename
        self.edit(rename(number, name), self.shaping.named((level, number), name))
        assert_same_rows(self.export, self.before, BY_ID, self.documents.index, "renaming", "_name")

    @action(TOPICS, has_topics, level=levels, which=picks)
    def take_a_language_models_answer(self, level, which):
        number, language = int(pick(getattr(self.export, level).index, which)), self.workspace.reader_language
        answer = Answer("name", level, number, language, [0], text=f"Generated for {level} {number}")
        self.edit(with_answers(self.topics, [answer]), self.shaping)
        assert_same_rows(self.export, self.before, BY_ID, self.documents.index, "an answer", "_name")

    @action(TOPICS, has_topics, which=picks, to=st.none() | picks)
    def move(self, which, to):
        number = pick(self.export.topic.index, which)
        others = self.export.theme.index.drop(self.export.topic["theme"][number])
        theme = None if to is None or others.empty else pick(others, to)
        self.edit(self.topics.move(number, theme), self.shaping.having_made(("topic", number)))
        assert self.export.topic["theme"][number] == theme or theme is None
        self.assert_members_stay(("topic", own) for own in self.export.topic.index)

    @action(TOPICS, has_topics, refusable=True, level=levels, first=picks, second=picks)
    def merge(self, level, first, second):
        numbers = getattr(self.export, level).index
        parts = [pick(numbers, first), pick(numbers, first + 1 + second % max(len(numbers) - 1, 1))]
        names = {self.shaping.names.get((level, number)) for number in parts} - {None}
        merged = merge_themes(self.topics, *parts) if level == "theme" else self.topics.merge(*parts)
        was_taught = level == "topic" and self.topics.codebook.teaching.only(parts).taught
        self.edit(merged, self.shaping.undecided(parts if level == "topic" else ()))
        (number,) = set(parts) & set(getattr(self.export, level).index)
        if names:
            name = getattr(self.export, level)["name"][number]
            assert name in names, "merging lost the name"
            self.shaping = self.shaping.named((level, number), name)
        self.shaping = self.shaping.having_made((level, number))
        if was_taught:
            assert self.export.mentioning(number) == self.before.mentioning(*parts)
        if not self.is_taught:
            assert self.export.members(level, number) == set().union(
                *(self.before.members(level, n) for n in parts)
            )
            self.assert_members_stay((level, own) for own in numbers.drop(parts))

    @action(TOPICS, has_topics, refusable=True, which=picks, parts=st.integers(2, 3))
    def split(self, which, parts):
        numbers = self.export.topic.index
        number = pick(numbers, which)
        was_taught = number in self.topics.codebook.teaching.taught
        self.edit(self.topics.split(number, parts), self.shaping.undecided([number]))
        children = [number, *self.export.topic.index.difference(numbers)]
        self.shaping = self.shaping.having_made(*(("topic", child) for child in children))
        if was_taught:
            assert self.export.mentioning(*children) == self.before.mentioning(number)
        if self.is_taught:
            return
        assert self.before.members("topic", number) == set().union(
            *(self.export.members("topic", c) for c in children)
        )
        self.assert_members_stay(("topic", own) for own in numbers.drop(number))

    @action(
        TOPICS,
        has_topics,
        refusable=True,
        subject=st.sampled_from(SUBJECTS),
        name=st.sampled_from(["", *NAMES]),
    )
    def seed_a_topic(self, subject, name):
        self.add_topic(self.topics.seed(self.world.words(subject, "en")[:4], "en", name), name)

    @action(TOPICS, has_topics, refusable=True)
    def add_a_topic_of_the_last_documents(self):
        self.add_topic(offer_for_documents(self.topics, np.arange(len(self.documents))[-12:]).topics, "")

    @action(TOPICS, has_topics, refusable=True, count=st.sampled_from([0, 2, 3, 5, 8]), release=flags)
    def find_another_number(self, count, release):
        return self.find_again(release, count=count)

    @action(TOPICS, has_topics, refusable=True, release=flags)
    def switch_the_method(self, release):
        method = "k-means" if self.topics.codebook.start.method == "fitted" else "fitted"
        return self.find_again(release, method=method)

    @action(TOPICS, has_topics, refusable=True, release=flags)
    def switch_the_correction(self, release):
        return self.find_again(release, correct=self.topics.codebook.space.correction == "none")

    @action(TOPICS, lambda self: has_topics(self) and self.history, refusable=True, release=flags)
    def find_topics_again(self, release):
        return self.find_again(release)

    def tidy(self, option, as_job, value=None):
        now = self.topics.units.preparation.tidying
        tidying = replace(now, **{option: not getattr(now, option) if value is None else value})
        if not as_job:
            return self.find_again(False, tidying=tidying)
        clustering.retidy_project(self.project.id, asdict(tidying))
        return self.found_again(self.shaping)

    @action(TOPICS, has_topics, refusable=True, as_job=flags)
    def tidy_copies(self, as_job):
        return self.tidy("group_copies", as_job)

    @action(TOPICS, has_topics, refusable=True, as_job=flags)
    def tidy_paragraphs(self, as_job):
        return self.tidy("paragraphs", as_job)

    @action(TOPICS, has_topics, refusable=True, as_job=flags)
    def tidy_clauses(self, as_job):
        return self.tidy("clauses", as_job)

    @action(TOPICS, has_topics, refusable=True, as_job=flags, subject=st.sampled_from(FIRST_SUBJECTS))
    def tidy_words(self, as_job, subject):
        words = tuple(self.world.words(subject, "en")[:3])
        return self.tidy(
            "ignore", as_job, () if self.topics.units.preparation.tidying.ignore == words else words
        )

    @action(TOPICS, lambda self: self.undoable)
    def undo(self):
        save_topics(self.workspace, self.topics.undo())
        was = self.undoable.pop()
        self.shaping, earlier, since = was.shaping, was.export, self.history[was.changes :]
        self.look()
        ids = earlier.documents.index.difference([own for _, ids in since for own in ids])
        but = "^$" if all(only_added for only_added, _ in since) else "_name|copy_of"
        assert_same_rows(
            self.export,
            earlier,
            ["assigned", "mentions"],
            ids.intersection(self.documents.index),
            "undo",
            but,
        )
        if not since and was.weights == self.weights:
            assert_same(self.export, earlier, TOPICS, "undo")

    def edit(self, topics, shaping):
        save_topics(self.workspace, topics)
        self.edited(shaping)

    def edited(self, shaping, found_again=False):
        self.undoable.append(Earlier(self.shaping, self.before, len(self.history), self.weights, found_again))
        while sum(own.found_again for own in self.undoable) > UNDO_REACHES:
            del self.undoable[0]
        self.look()
        # A merge takes a topic away, and a theme goes with its last topic.
        self.shaping = shaping if found_again else shaping.without(shaping.shaped - self.export.groups)

    def add_topic(self, topics, name):
        group = "topic", topics.numbers[-1]
        self.edit(topics, self.shaping.named(group, name).having_made(group))
        for number in () if self.is_taught else self.before.topic.index:
            assert self.export.members("topic", number) == self.before.members(
                "topic", number
            ) - self.export.members(*group)

    def find_again(self, release, **options):
        released = sorted(self.shaping.shaped)[:1] if release else []
        try:
            again = refit(self.topics, release=released, **options)
        except MBayError as error:
            # Refusing is safe, but must not take the place of carrying a topic over.
            has_empty = not all(
                self.export.members(*group) for group in self.shaping.without(released).shaped
            )
            assert has_empty or "cannot be carried over" not in str(error)
            raise
        if again is self.topics:
            return False
        save_topics(self.workspace, again)
        return self.found_again(self.shaping.without(released))

    def found_again(self, shaping):
        self.edited(shaping, found_again=True)
        # A copy follows its original, whatever topic it had.
        copy_of = [
            export.assigned.get("copy_of", pd.Series(dtype=str)) for export in (self.before, self.export)
        ]
        self.assert_members_stay(shaping.shaped, but=set(copy_of[1].index[copy_of[1] != ""]))

    @property
    def is_taught(self):
        """Then the codes are what must stay, as the likeliest leads where a main topic was taken away."""
        return bool(self.topics.codebook.teaching)

    def assert_mentions_stay(self, numbers, but=frozenset()):
        for number in numbers:
            assert self.export.mentioning(number) - but == self.before.mentioning(number) - but, number

    def assert_members_stay(self, groups, but=frozenset()):
        if self.is_taught:
            return self.assert_mentions_stay([number for level, number in groups if level == "topic"], but)
        for group in groups:
            assert self.export.members(*group) - but == self.before.members(*group) - but, (
                f"{group} has changed"
            )
