import numpy as np
import pandas as pd
import pytest

from mbay_app.analysis.mentions import find_mentions
from mbay_core import Corpus, Topics
from mbay_core.text import bulk
from mbay_core.text.clauses import passage_spans
from mbay_core.topics.topics import view_of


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
    view = view_of(Topics.fit(toy_model, grown, 4))
    topic = {name: view.topics.assignment[grown.table["label"] == name][0] for name in ("sports", "health")}
    return grown, view, find_mentions(view, grown), topic, clauses


def test_a_second_point_is_a_mention_and_not_the_main_topic(mixed):
    corpus, view, mentions, topic, clauses = mixed
    last, matrix = len(corpus) - 1, mentions.matrix(view.topics)
    assert view.topics.assignment[last] == topic["sports"]
    assert set(np.array(view.topics.numbers)[matrix[last]]) == set(topic.values())
    assert matrix.sum(axis=1).tolist() == [1] * (last - 1) + [0, 2]  # the one before is empty
    spans = mentions.spans(last, view.topics)
    assert [corpus.table["text"][last][start:end] for start, end, _ in spans] == clauses
    assert [number for *_, number in mentions.spans(last, view.themes)] == [
        view.theme_of[n] for *_, n in spans
    ]


def test_the_table_and_the_matrix_count_the_same(mixed):
    corpus, view, mentions, topic, clauses = mixed
    table = mentions.table(corpus)
    assert pd.concat(mentions.tables(corpus, 40)).to_csv(index=False) == table.to_csv(index=False)
    assert (
        table.groupby("topic")["id"].nunique().tolist() == mentions.matrix(view.topics).sum(axis=0).tolist()
    )
    assert table.iloc[-1][["topic", "passage"]].tolist() == [topic["health"], clauses[-1]]


def test_a_long_text_is_cut_into_runs_of_sentences():
    text = "One thing, and another thing. " * 60
    spans = passage_spans(text)
    assert len(spans) == 12 and " ".join(text[start:end] for start, end in spans) == text.strip()


@pytest.mark.parametrize("clauses", [False, True])
def test_mentions_tokenise_no_text_again_but_those_with_markup(
    toy_world, toy_model, corpus, monkeypatch, clauses
):
    sports, health = (" ".join(toy_world.words(subject, "de")[:6]) for subject in ("sports", "health"))
    texts = [f"Straße 12, {sports}!{health}", f"{health}. {sports} https://example.org/a"]
    table = pd.concat([corpus.table[["text", "language"]], pd.DataFrame({"text": texts, "language": "de"})])
    grown = Corpus.from_table(table)
    view = view_of(Topics.fit(toy_model, grown, 4, clauses=clauses))
    cut, count_pieces = [], bulk.count_pieces
    monkeypatch.setattr(
        bulk, "count_pieces", lambda texts, code: cut.extend(texts) or count_pieces(texts, code)
    )
    mentions = find_mentions(view, grown)
    assert cut == ([] if clauses else [texts[1][slice(*span)] for span in passage_spans(texts[1])])
    assert mentions.matrix(view.topics)[-2:].sum(axis=1).tolist() == [2, 2]
    object.__setattr__(view.passages, "at_hand", None)  # as in a project that was opened again
    assert find_mentions(view, grown).passages.equals(mentions.passages)
