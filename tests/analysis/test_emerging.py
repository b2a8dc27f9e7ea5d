import numpy as np
import pandas as pd
import pytest

from mbay_app.analysis.emerging import find_emerging
from mbay_core import Model, Posteriors
from mbay_core.assets import assets_folder
from tests.benchmarks._data import labelled

DIM = 24


def batches(earlier, recent, language="en", offset=0.0):
    """Documents on numbered subjects, so many of each. The recent ones may be in another language."""
    subject = np.concatenate([np.repeat(np.arange(len(sizes)), sizes) for sizes in (earlier, recent)])
    is_recent = np.arange(len(subject)) >= sum(earlier)
    mean = 3 * np.eye(DIM)[subject] + 0.4 * np.random.default_rng(0).standard_normal((len(subject), DIM))
    mean[is_recent, -1] += offset
    return Posteriors.from_arrays(mean, language=np.where(is_recent, language, "en")), is_recent, subject


def test_a_new_subject_is_distinguished_from_a_growing_one():
    posteriors, recent, subject = batches([300, 300, 300, 20, 0], [60, 60, 60, 45, 20])
    growing, new = find_emerging(posteriors, recent, ~recent)
    assert set(subject[new.rows]) == {4} and len(new.rows) >= 18 and new.is_new and new.earlier == 0
    assert set(subject[growing.rows]) == {3} and len(growing.rows) >= 30
    assert growing.earlier == pytest.approx(20, abs=10)
    assert recent[growing.rows].all()


def test_a_batch_like_the_earlier_ones_raises_nothing_even_in_a_new_language():
    for more in ({}, {"language": "de", "offset": 4}):
        posteriors, recent, _ = batches([200] * 4, [50] * 4, **more)
        assert find_emerging(posteriors, recent, ~recent) == []


@pytest.mark.parametrize("others", [0, 50])
def test_a_subject_is_found_in_a_language_that_only_the_batch_has(others):
    posteriors, recent, subject = batches([200] * 4 + [0], [others] * 4 + [30], language="de", offset=1)
    (group,) = find_emerging(posteriors, recent, ~recent)
    assert set(subject[group.rows]) == {4} and len(group.rows) >= 25 and group.is_new


def test_documents_like_nothing_earlier_are_counted_though_they_share_no_subject():
    posteriors, recent, subject = batches([200] * 4, [50] * 4 + [1] * 16)
    (group,) = find_emerging(posteriors, recent, ~recent)
    assert group.scattered and group.earlier == 0
    assert set(subject[group.rows]) >= set(range(4, 20)) and len(group.rows) < 25


def test_the_order_of_the_rows_does_not_matter(monkeypatch):
    monkeypatch.setattr("mbay_app.analysis.emerging._MOST_RECENT", 150)
    monkeypatch.setattr("mbay_app.analysis.emerging._MOST_EARLIER", 400)
    posteriors, recent, _ = batches([300, 300, 20, 0], [100, 100, 90, 60])
    order = np.random.default_rng(1).permutation(len(recent))
    given = find_emerging(posteriors, recent, ~recent)
    shuffled = find_emerging(posteriors[order], recent[order], ~recent[order])
    assert len(given) == 2
    assert [([*own.rows], own.earlier) for own in given] == [
        ([*order[own.rows]], own.earlier) for own in shuffled
    ]


def test_the_demos_new_lift_is_told_from_its_growing_parking():
    table = pd.read_csv(assets_folder() / "demo-feedback.csv", parse_dates=["date"])
    recent = (table["date"] > table["date"].max() - pd.Timedelta(days=90)).to_numpy()
    lift, parking = (
        table["text"].str.contains(words, case=False).to_numpy()
        for words in ("lift|elevator|aufz|ascens|电梯", "park|aparca|parchegg|garage|停车")
    )
    new, growing = find_emerging(Model.load().infer([*table["text"]], [*table["language"]]), recent, ~recent)
    assert lift[new.rows].all() and len(new.rows) >= 35 and new.earlier == 0
    assert parking[growing.rows].all() and not growing.is_new
    growth = parking[recent].sum() / parking[~recent].sum()
    assert len(growing.rows) / growing.earlier > 0.65 * growth  # it may be the part that grows most


def test_unrelated_sentences_among_reviews_are_new_but_no_subject(shared_data):
    reviews = pd.read_csv(assets_folder() / "demo-feedback.csv")
    table = pd.concat([labelled(shared_data, "sib200", ["en"]).sample(60, random_state=0), reviews])
    recent = (np.arange(len(table)) < 60) | (np.arange(len(table)) % 4 == 0)
    (group,) = find_emerging(Model.load().infer([*table["text"]], [*table["language"]]), recent, ~recent)
    assert group.scattered and (group.rows < 60).sum() >= 48 and (group.rows >= 60).sum() <= 10


def test_copies_of_an_answer_that_was_always_common_raise_nothing():
    posteriors, recent, subject = batches([400, 400], [100, 100])
    posteriors.mean[subject == 0] = posteriors.mean[0]
    assert find_emerging(posteriors, recent, ~recent) == []


def test_documents_outside_the_searched_sample_join_their_group(monkeypatch):
    monkeypatch.setattr("mbay_app.analysis.emerging._MOST_RECENT", 150)
    posteriors, recent, subject = batches([300, 300, 0], [200, 200, 200])
    (group,) = find_emerging(posteriors, recent, ~recent)
    assert set(subject[group.rows]) == {2} and len(group.rows) > 150


def test_nothing_to_compare_gives_no_groups():
    posteriors, recent, _ = batches([3], [3])
    assert find_emerging(posteriors, recent, ~recent) == []
    assert find_emerging(posteriors, np.ones(6, bool), np.zeros(6, bool)) == []
