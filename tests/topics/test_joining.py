"""Twins become one topic, and verdicts one group apart from the subjects."""

import itertools

import numpy as np
import pandas as pd
import pytest

from mbay_app.project.tasks.clustering import topic_parts
from mbay_core import Corpus, Model, Topics
from mbay_core.topics import Tidying, refit, with_model
from tests.topics.stored import opened

SUBJECTS = {
    "verdict": [
        "Great course",
        "This course is excellent",
        "Terrible course",
        "Thank you",
        "I loved this course",
    ],
    "teacher": ["The teacher is great", "Terrible teacher", "The teacher was wonderful", "Awful teacher"],
    "videos": ["The videos buffer", "Videos freeze halfway", "The videos lack subtitles"],
    "price": ["The price is too high", "A fair price", "The price doubled"],
}
ENDINGS = ["", " for me", " for us", " again", " as before", " so far", " here", " after all", " too", " now"]
MIXED = "This course is excellent. I loved this course. The videos buffer."


@pytest.fixture(scope="module")
def reviews():
    rows = [(a + b, subject) for subject, own in SUBJECTS.items() for a, b in itertools.product(own, ENDINGS)]
    return pd.DataFrame([*rows, (MIXED, "videos")], columns=["text", "label"]).assign(language="en")


@pytest.fixture(scope="module")
def courses(reviews):
    return Topics.fit(Model.load(), Corpus.from_table(reviews), clauses=True)


def topics_of(topics, reviews, subject):
    return set(topics.assignment[reviews["label"] == subject].tolist())


def test_parts_of_one_subject_are_joined_unless_a_number_was_asked_for(toy_model, fine):
    joined = Topics.fit(toy_model, fine.corpus)
    assert len(fine.numbers) == 15 and len(joined.numbers) == 4
    assert pd.crosstab(joined.assignment, fine.assigned["theme"]).astype(bool).sum(axis=1).eq(1).all()
    assert joined.summary()["stability"].min() > 0.9
    assert np.array_equal(opened(topic_parts(joined), toy_model, joined.corpus).assignment, joined.assignment)


def test_verdicts_on_the_whole_form_the_last_theme_and_those_on_a_subject_stay_with_it(courses, reviews):
    summary = courses.summary()
    (verdict,) = summary.query("filler").itertuples()
    assert topics_of(courses, reviews, "verdict") == {verdict.topic} == {courses.numbers[-1]}
    assert verdict.name == verdict.theme_name == "General comments"
    assert courses.themes()["filler"].tolist() == [False] * (verdict.theme - 1) + [True]
    (teacher,) = topics_of(courses, reviews, "teacher")
    assert "teacher" in courses.names()[teacher].lower()
    assert "Course" not in summary["name"].tolist()


def test_a_verdict_is_mentioned_with_its_tone_but_yields_to_a_subject(courses, reviews):
    mentions, last = courses.mentions(tone=True), len(reviews) - 1
    assert "video" in courses.names()[courses.assignment[last]].lower()
    verdicts = mentions[mentions["topic"] == courses.numbers[-1]]
    assert last in verdicts["row"].tolist() and {"negative", "positive"} <= set(verdicts["tone"])


def test_verdicts_stay_apart_around_a_kept_topic_under_another_model_and_with_a_number(courses, reviews):
    (price, *_) = topics_of(courses, reviews, "price")
    again = refit(courses.rename(price, "Mine"), tidying=Tidying(clauses=True, ignore=("halfway",)))
    for topics in (again, with_model(again, again.model, None), refit(courses, 9)):
        filler = topics.summary().query("filler")
        assert topics_of(topics, reviews, "verdict") - {0} == set(filler["topic"])
        assert filler["documents"].sum() >= 45
        assert topics.codebook.groups("theme")[filler["theme"].iat[0]] == tuple(filler["topic"])
    assert again.summary()["filler"].sum() == 1 and again.names()[price] == "Mine"
