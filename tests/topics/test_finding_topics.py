from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

from mbay_app.figures.topics import tree_figure
from mbay_core import Corpus, MBayError, Posteriors, Topics
from mbay_core.geometry.neighbours import neighbour_graph
from mbay_core.geometry.offsets import LanguageOffsets
from mbay_core.model.posteriors import unit
from mbay_core.text import bulk
from mbay_core.topics import centres


def corpus_of(texts, language="en"):
    return Corpus.from_table(pd.DataFrame({"text": texts, "language": language}))


def planted(subjects_by_language, lean=0.35, size=60, seed=0):
    """Posteriors around orthogonal subjects, each language leaning its own way, and their subjects."""
    random, axes = np.random.default_rng(seed), np.eye(32)
    means, subjects, languages = [], [], []
    for place, (language, own) in enumerate(subjects_by_language.items()):
        for subject in own:
            means.append(axes[subject] + lean * axes[10 + place] + random.normal(0, 0.1, (size, 32)))
            subjects += [subject] * size
            languages += [language] * size
    return Posteriors.from_arrays(np.concatenate(means), None, languages), np.array(subjects)


def gap(posteriors, first, second):
    return np.linalg.norm(posteriors.mean[first].mean(axis=0) - posteriors.mean[second].mean(axis=0))


def test_planted_subjects_become_the_themes_without_being_counted(fine, table):
    documents, summary, themes = fine.documents(), fine.summary(), fine.themes()
    assert adjusted_rand_score(table["label"], documents["theme"]) == 1
    assert themes["documents"].tolist() == [40] * 4
    assert summary.groupby("theme")["documents"].sum().tolist() == [40] * 4
    assert summary["theme"].is_monotonic_increasing and len(summary) > 8
    assert summary["theme_name"].unique().tolist() == themes["name"].tolist()
    for index, theme in enumerate(themes["theme"]):
        of_topics = fine.probabilities()[:, (summary["theme"] == theme).to_numpy()].sum(axis=1)
        assert fine.probabilities(level="theme")[:, index] == pytest.approx(of_topics, abs=1e-4)


@pytest.mark.parametrize("method", ["fitted", "k-means"])
@pytest.mark.parametrize("count", [1, 4, 7, 40])
def test_the_number_asked_for_is_the_number_found(toy_model, table, method, count):
    found = Topics.fit(toy_model, Corpus.from_table(table), count, method=method)
    assert set(found.assignment) == set(found.numbers) == set(range(1, count + 1))
    assert len(found.themes()) == min(count, 4)


def test_the_papers_way_gives_each_mean_to_the_nearest_centre(toy_model, table):
    found = Topics.fit(toy_model, Corpus.from_table(table), 9, method="k-means")
    means = unit(found.codebook.space.offsets.apply(toy_model.infer(Corpus.from_table(table))).mean)
    middles = np.stack([means[found.assignment == number].mean(axis=0) for number in range(1, 10)])
    nearest = ((means[:, None] - middles) ** 2).sum(axis=2).argmin(axis=1)
    assert (nearest + 1 == found.assignment).mean() > 0.98  # k-means stops a little short of the end


def test_words_that_the_model_lacks_shape_the_topics_and_place_later_documents(toy_model, toy_world):
    """Only the made-up product names tell the last two texts apart."""
    table = toy_world.documents(30, "en", words=8)
    product = table["label"].map({"sports": " Zorblax Quux", "health": " Vimto Wozzle"}).fillna("")
    found = Topics.fit(toy_model, corpus_of(table["text"] + product), 4)
    both = " ".join(toy_world.words("sports", "en")[:2] + toy_world.words("health", "en")[:2])
    later = found.assign(corpus_of([f"{both} Zorblax Quux", f"{both} Vimto Wozzle"]))["topic"]
    assert later.tolist() == [
        np.median(found.assignment[table["label"] == own]) for own in ("sports", "health")
    ]
    assert "Zorblax Quux" in found.terms().query(f"topic == {later[0]}")["term"].tolist()


def test_neighbours_cross_languages_only_where_subjects_do():
    def crossing(subjects, levelled):
        posteriors, _ = planted(subjects, lean=0.6)
        graph = neighbour_graph(unit(posteriors.mean), posteriors.language if levelled else None).tocoo()
        return np.average(
            posteriors.language[graph.row] != posteriors.language[graph.col], weights=graph.data
        )

    same = {"en": [0, 1], "de": [0, 1]}
    assert crossing(same, levelled=False) < 0.1 < 0.4 < crossing(same, levelled=True)
    assert crossing({"en": [0, 1], "de": [2, 3]}, levelled=True) == 0


@pytest.mark.parametrize("given", [False, True], ids=["texts alone", "with posteriors"])
@pytest.mark.parametrize("clauses", [None, True])
def test_each_word_is_tokenised_once_and_each_passage_embedded_once(
    toy_model, table, monkeypatch, given, clauses
):
    texts = table["text"].str.replace(r"^((?:\w+ ){14}\w+)", r"\1,", regex=True)
    corpus, words, embedded = Corpus.from_table(table.assign(text=texts)), [], []
    posteriors = toy_model.infer(corpus)  # which also prepares the words that English always leaves out
    posteriors = posteriors if given else None
    count_pieces, evidence = bulk.count_pieces, toy_model.lexicon.evidence
    monkeypatch.setattr(
        bulk,
        "count_pieces",
        lambda texts, code: words.extend(" ".join(texts).split()) or count_pieces(texts, code),
    )
    monkeypatch.setattr(
        toy_model.lexicon, "evidence", lambda texts, *rest: embedded.extend(texts) or evidence(texts, *rest)
    )
    found = Topics.fit(toy_model, corpus, posteriors=posteriors, clauses=clauses, group_copies=True)
    found.summary("de"), found.words(), found.mentions(), found.merge(1, 2).mentions()
    assert len(words) == pytest.approx(30 * len(table), abs=150)  # and a few for the names
    assert len(embedded) == len(set(embedded)) == len(table) * (2 if given or clauses else 3)


def test_a_document_gets_the_same_posterior_from_its_passages_as_whole(toy_model, table):
    marks = [", ", ". 12. ", " https://example.org/a?b=c,d ", "&#39;s; ", "<br class='a,b'>", "!\n***\n"]
    texts = [text.replace(" ", marks[row % len(marks)], 3) for row, text in enumerate(table["text"])]
    corpus = Corpus.from_table(table.assign(text=texts))
    ours, whole = Topics.fit(toy_model, corpus, 4, clauses=False).units.posteriors, toy_model.infer(corpus)
    assert ours.tokens.tolist() == whole.tokens.tolist()
    assert ours.mean == pytest.approx(whole.mean, abs=1e-4)


def test_a_lean_is_removed_on_shared_subjects_and_a_language_keeps_its_own_subject():
    posteriors, subject = planted({"en": [0, 1], "de": [0, 1, 2, 2, 2]})
    english, german = ((posteriors.language == code) & (subject == 0) for code in ("en", "de"))
    gaps = {
        correction: gap(LanguageOffsets.fit(posteriors, correction).apply(posteriors), english, german)
        for correction in ("shared", "mean", "none")
    }
    assert gaps["shared"] < 0.4 * min(gaps["mean"], gaps["none"])


def test_languages_that_share_no_subject_are_left_alone():
    posteriors, _ = planted({"en": [0], "de": [1]})
    assert np.abs(LanguageOffsets.fit(posteriors).offsets).max() < 0.01
    assert np.abs(LanguageOffsets.fit(posteriors, "mean").offsets).max() > 0.2


def test_few_documents_give_a_small_offset():
    few, many = (LanguageOffsets.fit(planted({"en": [0], "de": [0]}, size=size)[0]) for size in (3, 300))
    assert np.linalg.norm(few.offsets) < 0.2 * np.linalg.norm(many.offsets)


def test_a_document_is_treated_the_same_alone(topics, table):
    alone = topics.assign(Corpus.from_table(table.iloc[[90]]))
    pd.testing.assert_frame_equal(alone, topics.documents().iloc[[90]].reset_index(drop=True), atol=1e-3)


def test_uncertainty_flattens_probabilities(topics, toy_model, table):
    sure = toy_model.infer(Corpus.from_table(table))
    first, second = topics.assign(sure), topics.assign(replace(sure, variance=sure.variance * 100))
    assert (first["topic"] == second["topic"]).all()
    assert (second["probability"] < first["probability"]).all()
    assert topics.probabilities().sum(axis=1) == pytest.approx(1, abs=1e-5)


def test_a_short_text_on_two_subjects_belongs_to_both(topics, toy_world, number_of):
    text = " ".join(toy_world.words("sports", "en")[:3] + toy_world.words("health", "en")[:3])
    row = topics.assign(corpus_of([text])).iloc[0]
    assert {row["topic"], row["second_topic"]} == {number_of["sports"], number_of["health"]}
    assert row["second_probability"] > 0.05


def test_posteriors_without_variance_serve(toy_model, table):
    corpus = Corpus.from_table(table)
    posteriors = toy_model.infer(corpus)
    points = Topics.fit(
        toy_model, corpus, 4, posteriors=replace(posteriors, variance=0 * posteriors.variance)
    )
    assert adjusted_rand_score(table["label"], points.assignment) == 1
    assert np.isfinite(points.probabilities()).all()


def test_real_topics_are_stable_and_arbitrary_ones_are_not(topics, toy_model, table):
    assert topics.summary()["stability"].min() > 0.95
    assert Topics.fit(toy_model, Corpus.from_table(table), 16).summary()["stability"].median() < 0.8


def test_every_document_keeps_its_row_and_says_why_it_has_no_topic(toy_model, toy_world, table):
    filler = toy_model.lexicon["en"].vocabulary.words[0]
    odd = pd.DataFrame({"text": ["", "zzz", "text", filler], "language": ["en", "en", "fi", "en"]})
    found = Topics.fit(toy_model, Corpus.from_table(pd.concat([table, odd])))
    assert found.assignment[-4:].tolist() == [-1, -1, -1, 0]
    assert found.documents()["note"].tail(4).tolist() == [
        "no text",
        "no word that the model knows",
        "the model lacks Finnish (fi)",
        "fits no topic: it says too little",
    ]
    assert found.documents()["topic"].tail(4).isna().all()
    assert not found.probabilities(slice(-4, None)).any()


def test_typical_documents_are_of_their_topic_and_language_and_pass_the_mask(topics, table):
    typical = topics.typical(2, among=table.index >= 8)
    assert len(typical) == 4 * 2 * 2
    assert (topics.assignment[typical["row"]] == typical["topic"]).all()
    assert table["language"][typical["row"]].tolist() == typical["language"].tolist()
    assert typical["row"].min() >= 8


def test_the_tree_joins_the_halves_of_a_subject_first(topics):
    split = topics.split(2)
    _, forks, leaves = tree_figure(
        centres(split, "topic")[0], split.names(), dict.fromkeys(split.numbers, 1)
    ).data
    assert len(leaves.y) == 5
    assert [forks.text[0], forks.text[-1]] == ["2, 5<br>2 documents", "1, 2, 3, 4, 5<br>5 documents"]


@pytest.mark.parametrize("size", [1, 2, 3, 5])
def test_tiny_corpora_give_topics(toy_model, table, size):
    found = Topics.fit(toy_model, Corpus.from_table(table.head(size)))
    assert (found.assignment > 0).all()
    assert found.summary().notna().all(axis=None)
    assert set(found.words("en")["topic"]) == set(found.numbers)


@pytest.mark.parametrize("rows, repeats", [(51, 5), (1, 51)])
def test_one_word_many_times_is_one_topic(toy_model, toy_world, rows, repeats):
    word = toy_world.words("sports", "en")[0]
    corpus = corpus_of([f"{word} " * repeats] * rows)
    found = Topics.fit(toy_model, corpus)
    assert found.assignment.tolist() == [1] * rows
    assert word in found.names()[1].lower()
    with pytest.raises(MBayError, match="Ask for 1"):
        Topics.fit(toy_model, corpus, 2)


@pytest.mark.parametrize("texts", [["😀", "🎉🎉", "12345"], [""], []])
def test_nothing_to_read_is_refused_plainly(toy_model, texts):
    with pytest.raises(MBayError, match=r"no documents|None of the documents"):
        Topics.fit(toy_model, texts, group_copies=True, drop_footers=True, paragraphs=True)


def test_more_topics_than_documents_are_refused(toy_model, table):
    with pytest.raises(MBayError, match=r"Cannot find 10 topics.*Ask for 1 to 3"):
        Topics.fit(toy_model, Corpus.from_table(table.head(3)), 10)
