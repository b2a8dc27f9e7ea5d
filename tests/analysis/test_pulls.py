"""Ellipses are checked against other texts drawn on the same subjects, not against samples of themselves."""

import math
from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from sklearn.manifold import TSNE

from mbay_app.analysis.ellipses import COVERAGE, share_inside
from mbay_app.analysis.map import AnchoredLayout, DocumentMap
from mbay_app.analysis.pulls import halves, word_pulls
from mbay_core import Model
from mbay_core.model.posteriors import unit


@pytest.fixture(scope="module")
def document_map(posteriors):
    return DocumentMap.fit(posteriors)


@pytest.fixture
def measure(toy_model, document_map):
    def positions_and_covariances(texts):
        embedded = toy_model.infer(texts, "en")
        pulls = word_pulls(toy_model, texts, ["en"] * len(texts))
        return document_map.position(embedded), document_map.covariances(embedded, pulls, shortfall=5)

    return positions_and_covariances


def drawn(toy_world, subjects, words, count=300, seed=0):
    pool = [word for subject in subjects for word in toy_world.words(subject, "en")]
    return [" ".join(row) for row in np.random.default_rng(seed).choice(pool, (count, words))]


def answers(model, authors, words, seed):
    """As in a survey, all mix the same six subjects, each in their own way, among common words."""
    part, random = model.lexicon["en"], np.random.default_rng(seed)
    rows = unit(part.rows[200:4000])
    pool = np.r_[:30, 200 + np.argsort(-rows[::650] @ rows.T, axis=1)[:, :30].ravel()]
    mixes = np.random.default_rng(0).dirichlet(np.ones(6), authors)
    chances = np.repeat(np.c_[np.ones(authors), mixes], 30, axis=1) / 60
    return [" ".join(part.vocabulary.words[i] for i in random.choice(pool, words, p=own)) for own in chances]


@pytest.mark.parametrize("layout", ["pca", "anchored"])
def test_two_answers_of_one_author_lie_in_their_joint_region_as_often_as_stated(layout):
    model = Model.load()
    corpus = answers(model, 800, 20, seed=0)[400:]
    embedded = model.infer(corpus, "en")
    document_map = DocumentMap.fit(embedded)
    if layout == "anchored":  # t-SNE's islands stand in for UMAP's, which takes minutes to compile
        vectors = unit(document_map.offsets.apply(embedded).mean)
        spots = TSNE(max_iter=300, random_state=0).fit_transform(vectors)
        document_map = replace(document_map, layout=AnchoredLayout(vectors, spots), positions=spots)
    shortfall = document_map.shortfall(halves(model, pd.Series(corpus), embedded))

    def held(words, shortfall):
        texts = answers(model, 400, words, seed=1) + answers(model, 400, words, seed=2)
        pairs = model.infer(texts, "en")
        covariances = document_map.covariances(pairs, word_pulls(model, texts, ["en"] * 800), shortfall)
        gaps = np.subtract(*np.split(document_map.position(pairs), 2))
        return share_inside(gaps, np.add(*np.split(covariances, 2)))

    assert held(10, shortfall) == pytest.approx(COVERAGE, abs=0.06)
    assert held(10, 0) < 0.6
    assert held(40, shortfall) == pytest.approx(COVERAGE, abs=0.07)


def test_answers_too_short_to_split_still_get_ellipses(toy_world, toy_model):
    texts = pd.Series(drawn(toy_world, toy_world.subjects, 2, 40))
    embedded = toy_model.infer(texts.tolist(), "en")
    document_map = DocumentMap.fit(embedded)
    shortfall = document_map.shortfall(halves(toy_model, texts, embedded))
    pulls = word_pulls(toy_model, texts.tolist(), ["en"] * 40)
    assert (np.linalg.det(document_map.covariances(embedded, pulls, shortfall)) > 0).all()


def test_fewer_words_give_a_larger_ellipse_and_one_word_could_lie_anywhere(toy_world, measure, document_map):
    sizes = [np.trace(measure(drawn(toy_world, ["sports"], n, 30))[1].mean(axis=0)) for n in (1, 5, 40)]
    assert sizes[0] == pytest.approx(np.nanvar(document_map.positions, axis=0).sum(), rel=0.01)
    assert sizes[0] > 3 * sizes[1] > 9 * sizes[2]


def test_a_mixed_text_is_stretched_between_its_subjects_and_its_words_pull_toward_their_own(
    toy_world, toy_model, measure, document_map
):
    # Four equally distant subjects do not fit in a plane, so take the two that this map keeps farthest apart.
    texts = [" ".join(toy_world.words(subject, "en")) for subject in toy_world.subjects]
    one, other = max(combinations(texts, 2), key=lambda pair: math.dist(*measure(list(pair))[0]))
    positions, covariances = measure([one, other, f"{one} {other}"])
    line = unit(positions[0] - positions[1])
    assert abs(np.linalg.eigh(covariances[2])[1][:, 1] @ line) > 0.95
    assert line @ covariances[2] @ line > 3 * line @ covariances[0] @ line
    (pulls,) = word_pulls(toy_model, [f"{one} {other}"], ["en"])
    arrows = document_map.word_arrows(toy_model.infer([f"{one} {other}"], "en"), pulls)
    assert len(arrows) == 8 and all((move @ line > 0) == (word in one) for word, move in arrows.items())


def test_a_romanised_word_in_english_pulls_nowhere():
    mixed, plain = word_pulls(Model.load(), ["the battery hai weak", "the battery weak"], ["en", "en"])
    assert mixed.words == plain.words
    np.testing.assert_allclose(mixed.vectors, plain.vectors, atol=1e-6)
