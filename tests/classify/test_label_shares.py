import numpy as np
import pytest

from mbay_app.analysis.label_shares import estimate_shares
from mbay_core import Classifier
from mbay_core.classify.examples import NO_LABEL
from mbay_core.classify.names import Names
from mbay_core.classify.pipeline import Options, Pipeline
from tests.classify.planted import DIM, LABELS, planted

COUNTS = (480, 100, 20)
TRUTH = np.array(COUNTS) / 600
DOCUMENTS, TABLE = planted(COUNTS, noise=1.3, seed=1)


def in_order(shares):
    return shares.table.set_index("label").loc[list(LABELS)]


def holds(table):
    return ((table["low"] <= TRUTH) & (table["high"] >= TRUTH)).to_numpy()


@pytest.fixture(scope="module")
def named():
    return Pipeline.from_names(Options(), Names(LABELS, np.eye(3, DIM)), DOCUMENTS)


def test_held_out_examples_correct_the_counts():
    examples, table = planted((100, 100, 100), noise=1.3)
    found = in_order(estimate_shares(Classifier().fit(examples, table["label"]).pipeline_, DOCUMENTS))
    assert abs(found["share"] - TRUTH).sum() < abs(found["counted"] - TRUTH).sum() / 2
    assert found["share"].sum() == pytest.approx(1)
    assert holds(found).all()


def test_intervals_allow_for_a_language_in_which_one_label_leans_toward_another():
    examples, table = planted((300, 300, 300), noise=0.6)
    fitted, widths = Classifier().fit(examples, table["label"]), []
    for lean in (0, 0.7):
        documents, table = planted(5 * np.array(COUNTS), ["de"], noise=0.6, seed=1)
        documents.mean[table["label"] == "sport", :2] += [-lean, lean]
        found = in_order(estimate_shares(fitted.adapted_to(documents).pipeline_, documents))
        assert holds(found).all()
        widths.append(found["high"] - found["low"])
    assert widths[0]["Art"] < 0.8 * widths[1]["Art"]


def test_intervals_allow_for_a_broad_label_that_collects_another_languages_documents():
    examples, table = planted((300, 300, 300), noise=0.3)
    broad = (table["label"] == "money").to_numpy()
    examples.mean[broad] = planted((300, 300, 300), noise=2.5)[0].mean[broad]
    documents, _ = planted(COUNTS, ["de"], noise=0.9, seed=1)
    fitted = Classifier().fit(examples, table["label"]).adapted_to(documents)
    found = in_order(estimate_shares(fitted.pipeline_, documents))
    assert holds(found).all()


def test_names_alone_get_no_interval(named):
    shares = estimate_shares(named, DOCUMENTS)
    assert shares.table[["low", "high"]].isna().all(axis=None)
    assert "no intervals" in shares.basis


def test_a_random_sample_gives_intervals_that_hold(named):
    held = []
    for seed in range(30):
        sampled = np.random.default_rng(seed).permutation(600) < 80
        answers = np.where(sampled, TABLE["label"].to_numpy(), "")
        table = in_order(estimate_shares(named, DOCUMENTS, answers, np.flatnonzero(sampled)))
        assert (table["high"] - table["low"]).max() < 0.22
        held.append(holds(table))
    assert np.mean(held) >= 0.9


@pytest.mark.parametrize("sampled", [True, False])
def test_when_every_label_is_known_the_shares_are_exact(named, sampled):
    answers = TABLE["label"].replace("money", NO_LABEL).to_numpy(dtype=object)
    table = estimate_shares(named, DOCUMENTS, answers, np.arange(600 * sampled)).table
    assert table["label"].tolist() == ["sport", "Art", NO_LABEL, "money"]
    for column in ("share", "low", "high"):
        np.testing.assert_allclose(table[column], [*TRUTH, 0], atol=1e-9)


def test_several_labels_each_have_a_share_of_their_own():
    examples, table = planted((60, 60, 60), noise=0.6)
    fitted = Classifier(label_separator=";").fit(examples, table["label"].replace("Art", "Art;sport"))
    found = in_order(estimate_shares(fitted.pipeline_, planted(COUNTS, noise=0.6, seed=1)[0]))
    np.testing.assert_allclose(found["share"], [580 / 600, 100 / 600, 20 / 600], atol=0.03)
