import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score

from mbay_app.analysis.history import tidying_report
from mbay_core import Corpus, Topics
from mbay_core.topics.tidying import originals, signatures, split_words, without_footers
from mbay_core.topics.tokens import tokenize_rows


def test_copies_are_grouped_under_the_first_and_short_answers_are_not(toy_world):
    texts = toy_world.documents(5, "en", words=200)["text"].tolist()
    texts += [texts[3].upper(), f"Wire: {texts[3]} More soon.", texts[7], "Too dear", "Too dear"]
    rows = np.arange(len(texts))
    tokens = tokenize_rows(texts, np.full(len(texts), "en"), rows)
    assert originals(signatures(tokens.values(), rows, len(texts))).tolist() == [*range(20), 3, 3, 7, 23, 24]


def test_a_much_copied_story_does_not_get_a_topic_of_its_own(toy_model, toy_world, table):
    story = " ".join(toy_world.words("sports", "en")[:6] + toy_world.words("health", "en")[:5])
    corpus = Corpus.from_table(pd.concat([table, pd.DataFrame({"text": [story] * 200, "language": "en"})]))
    plain, grouped = (Topics.fit(toy_model, corpus, 4, group_copies=on) for on in (False, True))
    assert adjusted_rand_score(table["label"], plain.assignment[:160]) < 1
    assert adjusted_rand_score(table["label"], grouped.assignment[:160]) == 1
    assert grouped.summary()["documents"].sum() == 360
    assert tidying_report(grouped) == {"group_copies": "Copies grouped: 199, under 1 originals."}


def test_a_footer_no_longer_pulls_documents_together(toy_model, toy_world, table):
    footer = " ".join(toy_world.words("politics", "en") * 4)
    with_footer = (table.index < 80) & (table.index // 4 % 2 == 0)
    texts = table["text"].mask(with_footer, table["text"] + f".\n{footer}")
    corpus = Corpus.from_table(table.assign(text=texts))
    plain, tidied = (Topics.fit(toy_model, corpus, 4, drop_footers=on) for on in (False, True))
    assert adjusted_rand_score(table["label"], plain.assignment) < 0.8
    assert adjusted_rand_score(table["label"], tidied.assignment) == 1
    assert tidied.corpus.stock["documents"].tolist() == [40]
    assert corpus.table["text"].tolist() == texts.tolist()


def test_footers_of_stored_topics_may_differ_in_numbers_and_never_empty_a_document():
    texts = pd.Series(["News. Copyright 1999 The Daily Paper.", "Copyright 1999 The Daily Paper."])
    assert without_footers(texts, ["copyright 0 the daily paper."])[0].tolist() == [
        "News.".ljust(len(texts[0])),
        texts[1],
    ]


def test_ignored_words_are_counted_and_never_shown(toy_model, topics, table):
    word = topics.words("en", top=1)["word"][0]
    tidied = Topics.fit(toy_model, Corpus.from_table(table), 4, ignore=[word.upper()])
    assert word not in tidied.words("en", top=30)["word"].tolist()
    assert tidied.units.tally["ignored"] == " ".join(table["text"]).split().count(word)
    assert (
        tidied.assign(Corpus.from_table(pd.DataFrame({"text": [word], "language": "en"})))["topic"]
        .isna()
        .all()
    )


def test_a_long_document_is_shared_between_the_topics_of_its_paragraphs(toy_model, toy_world, table):
    parts = toy_world.documents(2, "en", words=100).set_index("label")["text"]
    long = pd.DataFrame(
        {"text": ["\n\n".join([*parts["sports"], parts["health"].iloc[0]]), ""], "language": "en"}
    )
    found = Topics.fit(toy_model, Corpus.from_table(pd.concat([table, long])), 4, paragraphs=True)
    assert found.assignment[-2:].tolist() == [found.assignment[3], -1]
    assert np.allclose(np.sort(found.probabilities(160)[0]), [0, 0, 1 / 3, 2 / 3], atol=0.02)
    assert tidying_report(found) == {"paragraphs": "Documents split: 1, into 3 paragraphs."}


def test_typed_words():
    assert split_words(" Reuters, AP;新华社、AP ") == ("Reuters", "AP", "新华社")


def test_lists_of_separate_points_get_their_topics_among_the_points(toy_model, toy_world):
    sentences = toy_world.documents(40, "en", words=10)
    others = sentences.sample(frac=1, random_state=0, ignore_index=True)
    alike = toy_world.documents(40, "en", words=10, seed=1)
    lists, coherent = (
        Topics.fit(
            toy_model, Corpus.from_table(sentences.assign(text=sentences["text"] + ". " + own["text"])), 4
        )
        for own in (others, alike)
    )
    assert "160 documents make 320 separate points" in tidying_report(lists)["clauses"]
    assert adjusted_rand_score(sentences["label"], lists.assignment) > 0.9
    assert not coherent.units.preparation.tidying.clauses
