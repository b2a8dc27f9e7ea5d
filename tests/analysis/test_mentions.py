import numpy as np
import pandas as pd
import pytest

from mbay_app.analysis.mentions import mention_matrix, mention_spans, passage_table
from mbay_app.project.tasks.clustering import topic_parts
from mbay_core import Corpus, Topics
from tests.topics.stored import opened


@pytest.fixture(scope="module")
def mixed(toy_world, toy_model, corpus):
    """The corpus, and last a text that is mainly about sports and ends on health."""
    sports, health = (toy_world.words(subject, "de") for subject in ("sports", "health"))
    clauses = [" ".join(sports[:8]) + ".", " ".join(sports[8:]) + ",", " ".join(health[:5])]
    table = pd.concat(
        [
            corpus.table[["text", "language", "label"]],
            pd.DataFrame({"text": [" ".join(clauses)], "language": "de"}),
        ]
    )
    grown = Corpus.from_table(table)
    topics = Topics.fit(toy_model, grown, 4)
    topic = {name: topics.assignment[grown.table["label"] == name][0] for name in ("sports", "health")}
    return grown, topics, topics.mentions(), topic, clauses


def test_a_second_point_is_a_mention_and_not_the_main_topic(mixed):
    corpus, topics, mentions, topic, clauses = mixed
    last, matrix = len(corpus) - 1, mention_matrix(topics, mentions, "topic")
    assert topics.assignment[last] == topic["sports"]
    assert set(np.array(topics.numbers)[matrix[last]]) == set(topic.values())
    assert matrix.sum(axis=1).tolist() == [1] * (last - 1) + [0, 2]  # the one before is empty
    spans = mention_spans(topics, mentions, last, "topic")
    assert [corpus.table["text"][last][start:end] for start, end, _ in spans] == clauses
    assert [number for *_, number in mention_spans(topics, mentions, last, "theme")] == [
        topics.codebook.theme_of[n] for *_, n in spans
    ]


def test_the_table_and_the_matrix_count_the_same(mixed):
    corpus, topics, mentions, topic, clauses = mixed
    table = passage_table(corpus, mentions, topics.assigned["topic"], topics.codebook.theme_of)
    counts = mention_matrix(topics, mentions, "topic").sum(axis=0)
    assert table.groupby("topic")["id"].nunique().tolist() == counts.tolist()
    assert table.iloc[-1][["topic", "passage"]].tolist() == [topic["health"], clauses[-1]]


@pytest.mark.parametrize("tidying", [{"clauses": False}, {"clauses": True}, {"paragraphs": True}])
def test_a_project_that_is_opened_again_has_the_same_mentions(toy_world, toy_model, corpus, tidying):
    sports, health = (" ".join(toy_world.words(subject, "de")[:6]) for subject in ("sports", "health"))
    texts = [f"Straße 12, {sports}!{health}", f"{health}. {sports} https://example.org/a"]
    texts.append("\n".join(f"{' '.join(toy_world.words(own, 'de'))}. " * 12 for own in ("sports", "health")))
    table = pd.concat([corpus.table[["text", "language"]], pd.DataFrame({"text": texts, "language": "de"})])
    topics = Topics.fit(toy_model, Corpus.from_table(table), 4, **tidying)
    assert mention_matrix(topics, topics.mentions(), "topic")[-3:].sum(axis=1).tolist() == [2, 2, 2]
    assert opened(topic_parts(topics), toy_model, topics.corpus).mentions().equals(topics.mentions())
