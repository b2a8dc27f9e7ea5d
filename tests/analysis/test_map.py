import os
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from typer.testing import CliRunner

from mbay_app.analysis.ellipses import COVERAGE, centre_ellipse, gaussian_ellipses, group_ellipse
from mbay_app.analysis.map import (
    AnchoredLayout,
    DocumentMap,
    inside_polygon,
    nearest_anchors,
    positions_table,
)
from mbay_app.cli.main import cli
from mbay_app.state.maps import Maps
from mbay_core import Corpus, MBayError, Posteriors
from mbay_core.io.storage import Store
from mbay_core.model.posteriors import unit

FIXTURES = Path(__file__).parent / "fixtures"
DIM = 12


def subjects(size, seed=0, variance=0.2):
    """Documents on four subjects, and the subject of each."""
    random = np.random.default_rng(seed)
    subject = np.arange(size) % 4
    mean = 3 * np.eye(DIM)[subject] + 0.5 * random.standard_normal((size, DIM))
    return Posteriors.from_arrays(mean, variance * random.gamma(1, size=(size, DIM)), "en"), subject


def anchored(posteriors, subject):
    """A map of separate, bent islands like UMAP's, without the wait for UMAP."""
    linear = DocumentMap.fit(posteriors)
    vectors = linear.offsets.apply(posteriors).mean
    islands = np.array([[0, 0], [12, 0], [0, 12], [12, 12]])[subject]
    positions = (islands + 2 * np.tanh(5 * vectors[:, 4:6]) + 9 * vectors[:, 6:8] ** 2).astype(np.float32)
    return replace(linear, layout=AnchoredLayout(unit(vectors), positions), positions=positions)


def ellipses(document_map, posteriors):
    return gaussian_ellipses(
        document_map.position(posteriors), document_map.posterior_covariances(posteriors)
    )


def share_inside(document_map, posteriors):
    """For each document, how many fresh samples of its posterior land inside the outline that is drawn."""
    corrected = document_map.offsets.apply(posteriors)
    noise = np.random.default_rng(99).standard_normal((len(posteriors), 500, DIM))
    samples = corrected.mean[:, None] + np.sqrt(corrected.variance)[:, None] * noise
    outlines = ellipses(document_map, posteriors).outlines()
    return np.array(
        [
            inside_polygon(document_map.layout.locate(drawn), outline).mean()
            for drawn, outline in zip(samples, outlines, strict=True)
        ]
    )


def test_pca_ellipses_hold_the_stated_share():
    posteriors, _ = subjects(200)
    shares = share_inside(DocumentMap.fit(posteriors), posteriors[:40])
    assert shares.mean() == pytest.approx(COVERAGE, abs=0.01)
    assert shares == pytest.approx(COVERAGE, abs=0.08)


@pytest.mark.parametrize("variance", [0.01, 0.3, 3])
def test_sampled_ellipses_hold_the_stated_share(variance):
    shares = share_inside(anchored(*subjects(300)), subjects(30, seed=1, variance=variance)[0])
    assert shares.mean() == pytest.approx(COVERAGE, abs=0.04)
    assert shares == pytest.approx(COVERAGE, abs=0.25)


def test_being_an_anchor_does_not_make_a_document_look_certain():
    posteriors, subject = subjects(300)
    document_map = anchored(posteriors, subject)

    def typical_area(some):
        return np.median(np.sqrt(np.linalg.det(ellipses(document_map, some).shape)))

    assert typical_area(posteriors[:40]) > 0.6 * typical_area(subjects(40, seed=1)[0])


def test_a_topics_ellipse_holds_the_stated_share_of_further_documents_and_ignores_a_far_island():
    def cloud(seed):
        points = np.random.default_rng(seed).gamma(3, size=(3000, 2)) @ [[1, 0.5], [0, 0.3]]
        points[:300] += 200
        return points

    (outline,) = group_ellipse(cloud(0)).outlines()
    assert inside_polygon(cloud(1), outline).mean() == pytest.approx(COVERAGE, abs=0.025)
    assert np.ptp(outline, axis=0).max() < 10
    assert len(group_ellipse(cloud(0)[:3])) == 0


def test_the_ellipse_of_a_centre_holds_the_true_one_as_often_as_it_says():
    clouds = np.random.default_rng(0).normal(size=(600, 60, 2)) @ [[1, 0.5], [0, 0.3]]
    inside = [inside_polygon(np.zeros((1, 2)), centre_ellipse(cloud).outlines()[0]) for cloud in clouds]
    assert np.mean(inside) == pytest.approx(COVERAGE, abs=0.05)


def test_zero_variance_gives_an_ellipse_of_no_size():
    posteriors, subject = subjects(80, variance=0)
    for document_map in (DocumentMap.fit(posteriors), anchored(posteriors, subject)):
        assert (
            np.abs(ellipses(document_map, posteriors[:3]).outlines() - document_map.positions[:3, None]).max()
            < 1e-3
        )


def test_a_document_between_subjects_lands_on_an_island():
    posteriors, subject = subjects(300)
    document_map = anchored(posteriors, subject)
    mixed = Posteriors.from_arrays(posteriors.mean[0:200:4] + posteriors.mean[3:200:4], language="en")
    gaps = np.linalg.norm(document_map.position(mixed)[:, None] - document_map.positions, axis=2).min(axis=1)
    assert gaps.max() < 1


def test_added_documents_move_none_and_changed_ones_are_noticed():
    posteriors, _ = subjects(120)
    posteriors.mean[[3, 110]] = np.nan
    before = DocumentMap.fit(posteriors[:100])
    after = before.extended(posteriors)
    np.testing.assert_array_equal(after.positions[:100], before.positions)
    assert np.flatnonzero(np.isnan(after.positions[:, 0])).tolist() == [3, 110]
    assert before.describes(posteriors, "shared")
    assert not before.describes(posteriors, "none")
    assert not before.describes(posteriors[1:], "shared")
    assert not after.describes(posteriors[:100], "shared")


def test_umap_keeps_subjects_apart_in_a_stored_map_and_in_the_command(
    toy_world, toy_model_folder, tmp_path, monkeypatch
):
    """All in one test, so that only one process of the suite waits for UMAP to compile."""
    posteriors, subject = subjects(64)
    fitted, store = DocumentMap.fit(posteriors, "umap"), Store(tmp_path, "map", 1)
    assert list(Path(os.environ["NUMBA_CACHE_DIR"]).glob("umap*/*.nbi"))
    assert (DocumentMap.fit(posteriors, "umap").positions == fitted.positions).all()
    store.commit(store.put_bundle("map", fitted.to_bundle()))
    stored = open_map(tmp_path)
    new, new_subject = subjects(100, seed=1)
    assert stored.method == "umap"
    neighbours = KNeighborsClassifier().fit(stored.positions, subject)
    assert neighbours.score(stored.position(new), new_subject) > 0.97
    assert np.sort(stored.positions, axis=0) == pytest.approx(
        np.sort(stored.layout.anchor_positions, axis=0), abs=1e-4
    )

    # It keeps neighbours that PCA loses, and survives equal distances.
    subject = np.arange(240) % DIM
    mean = np.eye(DIM)[subject] + 0.1 * np.random.default_rng(0).standard_normal((240, DIM))
    maps = (DocumentMap.fit(Posteriors.from_arrays(mean, None, "en"), method) for method in ("pca", "umap"))
    pca, umap = (cross_val_score(KNeighborsClassifier(), own.positions, subject, cv=2).mean() for own in maps)
    assert pca < 0.9 and umap > 0.98
    assert np.isfinite(AnchoredLayout.fit(np.eye(40), seed=0).anchor_positions).all()

    monkeypatch.chdir(tmp_path)
    documents = toy_world.documents(15, "en")
    documents.to_csv("docs.csv", index=False)
    line = ["map", "docs.csv", "--out", "map.csv", "--layout", "umap", "--model", str(toy_model_folder)]
    assert "the first UMAP" in CliRunner().invoke(cli, line, catch_exceptions=False).stderr
    table = pd.read_csv("map.csv")
    assert cross_val_score(KNeighborsClassifier(), table[["x", "y"]], [*documents["label"]]).mean() > 0.9
    assert (table["var_x"] > 0).all()


def test_too_little_to_map_is_refused_plainly():
    with pytest.raises(MBayError, match="at least 30 different documents, and there are 4"):
        DocumentMap.fit(subjects(4)[0][np.arange(100) % 4], "umap")
    with pytest.raises(MBayError, match="nothing to map"):
        DocumentMap.fit(Posteriors.from_arrays(np.full((2, DIM), np.nan)))
    assert DocumentMap.fit(subjects(1)[0]).positions.tolist() == [[0, 0]]


def open_map(folder):
    store = Store(folder, "map", 1)
    return DocumentMap.from_bundle(store.get_bundle(store.read_manifest()))


def test_a_map_of_format_1_opens_and_a_newer_one_is_refused():
    stored = open_map(FIXTURES / "map_v1")
    posteriors = Posteriors.from_arrays(np.eye(3), language="en")
    assert stored.describes(posteriors, "shared")
    assert stored.position(posteriors) == pytest.approx(np.array([[0, 0], [5, 0], [0, 5]]), abs=1e-4)
    bundle = stored.to_bundle()
    bundle.meta["version"] = 2
    with pytest.raises(MBayError, match="format 2"):
        DocumentMap.from_bundle(bundle)


def test_a_narrower_filter_keeps_the_sampled_documents_and_so_do_shuffled_rows():
    posteriors, order = subjects(1000)[0], np.random.default_rng(0).permutation(1000)
    uncached = SimpleNamespace(cached=lambda name, version, compute: compute())
    maps, shuffled = (Maps(uncached, own, "shared", ()) for own in (posteriors, posteriors[order]))
    everything, even = np.ones(1000, bool), np.arange(1000) % 2 == 0
    wide, narrow = maps.sample(everything, 100), maps.sample(even, 100)
    assert len(wide) == len(narrow) == 100
    assert even[narrow].all()
    assert set(wide[even[wide]]) <= set(narrow)
    assert order[shuffled.sample(even[order], 100)].tolist() == narrow.tolist()


@pytest.mark.parametrize("method", ["pca", "umap"])
def test_shuffled_rows_get_the_same_positions_and_ellipses(method, toy_world, toy_model, monkeypatch):
    monkeypatch.setattr("mbay_app.analysis.map.FITTED_DOCUMENTS", 50)
    # Like UMAP's, this layout depends on the order of the anchors.
    monkeypatch.setattr(
        "mbay_app.analysis.map._umap", lambda vectors, seed: vectors[:, :2].cumsum(axis=0, dtype=np.float32)
    )

    def mapped(table):
        corpus = Corpus.from_table(table)
        posteriors = toy_model.infer(corpus)
        found = positions_table(DocumentMap.fit(posteriors, method), toy_model, corpus, posteriors)
        return found.set_index("id").sort_index()[["x", "y", "var_x", "cov_xy", "var_y"]].to_numpy()

    table = toy_world.documents(20, "en").assign(id=lambda own: own.index.astype(str), language="en")
    np.testing.assert_allclose(mapped(table.sample(frac=1, random_state=0)), mapped(table), 1e-3, 1e-5)


def test_the_larger_the_ellipses_the_fewer_are_drawn():
    document_map = DocumentMap.fit(subjects(100)[0])
    whole = np.tile(np.cov(document_map.positions.T, bias=True), (300, 1, 1))
    assert [document_map.legible(share * whole) for share in (0.01, 0.23, 5)] == [300, 65, 15]


def test_a_shortened_anchor_counts_as_further_away():
    nearest, distances = nearest_anchors(np.array([[1.0, 0]]), np.array([[0.9, 0], [0.96, 0.28]]), 2)
    assert nearest.tolist() == [[1, 0]] and distances[0] == pytest.approx([0.04, 0.1])


def test_a_lasso_may_be_concave():
    horseshoe = np.array([[0, 0], [3, 0], [3, 3], [2, 3], [2, 1], [1, 1], [1, 3], [0, 3]])
    points = np.array([[0.5, 2], [1.5, 2], [2.5, 2], [1.5, 0.5], [4, 1], [np.nan, np.nan]])
    assert inside_polygon(points, horseshoe).tolist() == [True, False, True, True, False, False]
