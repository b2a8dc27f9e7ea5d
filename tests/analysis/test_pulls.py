"""Ellipses are checked against other texts drawn on the same subjects, not against samples of themselves."""

import math
from itertools import combinations

import numpy as np
import pytest

from mbay_app.analysis.ellipses import COVERAGE, REACH_SQUARED
from mbay_app.analysis.map import DocumentMap
from mbay_app.analysis.pulls import word_pulls
from mbay_core.model.posteriors import unit


@pytest.fixture(scope="module")
def document_map(posteriors):
    return DocumentMap.fit(posteriors)


@pytest.fixture
def measure(toy_model, document_map):
    def positions_and_covariances(texts):
        embedded = toy_model.infer(texts, "en")
        pulls = word_pulls(toy_model, texts, ["en"] * len(texts))
        return document_map.position(embedded), document_map.covariances(embedded, pulls)

    return positions_and_covariances


def drawn(toy_world, subjects, words, count=300, seed=0):
    pool = [word for subject in subjects for word in toy_world.words(subject, "en")]
    return [" ".join(row) for row in np.random.default_rng(seed).choice(pool, (count, words))]


def test_two_texts_drawn_alike_lie_in_their_joint_region_about_as_often_as_stated(toy_world, measure):
    (one, first), (other, second) = (
        measure(drawn(toy_world, toy_world.subjects[:2], 16, seed=s)) for s in (0, 1)
    )
    distances = np.einsum("ni,nij,nj->n", one - other, np.linalg.inv(first + second), one - other)
    assert (distances < REACH_SQUARED).mean() == pytest.approx(COVERAGE, abs=0.12)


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
