import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest

from mbay_app.analysis.ratings import Rating, as_rating, rating_columns, survey_weights, topic_ratings
from mbay_app.analysis.shares import Membership
from mbay_core import MBayError
from tests.benchmarks.ratings import MADE_UP, coverage

nan = np.nan


def members(topics):
    return Membership.of(np.arange(len(topics)), topics, sorted(set(topics)), np.full(len(topics), "en"))


@pytest.mark.parametrize(
    ("cells", "values", "counted"),
    [
        (["4", "4,5", "", "3 stars", "2/5"], [4, 4.5, nan, 3, 2], ""),
        (["1,200", "950", "12,000.5"], [1200, 950, 12000.5], ""),
        ([*"123456789", "don't know"], [*range(1, 10), nan], ""),
        ([1.5, nan, -2.0], [1.5, nan, -2], ""),
        (["no", "Yes", "yes", ""], [0, 1, 1, nan], "Yes"),
        (["stayed", "left", "stayed"], [0, 1, 0], "left"),
        ([True, False, True], [1, 0, 1], "True"),
        (["0", "1", "1"], [0, 1, 1], "1"),
        (["positive", "mixed", "Negative", "neutral"], [1, 0, -1, 0], ""),
    ],
)
def test_columns_become_ratings(cells, values, counted):
    rating = as_rating(pd.DataFrame({"x": cells}), "x")
    np.testing.assert_array_equal(rating.values, values)
    assert rating.counted == counted


def test_other_columns_are_no_ratings_and_named_ones_come_first():
    table = pd.DataFrame(
        {"paid": [*"yny"], "age": [20, 30, 40], "Stars": [*"125"], "town": [*"abc"], "none": "", "same": "3"}
    )
    assert rating_columns(table, list(table)) == ["Stars", "age", "paid"]


@pytest.mark.parametrize(
    ("cells", "cause"), [(["1", "", "-2"], r"2 of the documents \(id b, c"), ([0] * 3, "are 0")]
)
def test_weights_must_be_complete(cells, cause):
    with pytest.raises(MBayError, match=cause):
        survey_weights(pd.DataFrame({"id": [*"abc"], "w": cells}), "w")


def test_means_and_effects_are_weighted_and_skip_the_unrated():
    weighted = members([1, 1, 2, 2, 2]).weighted(np.array([3.0, 1, 1, 1, 9]))
    table = topic_ratings(weighted, Rating("x", np.array([1, 5, 4, 5, nan])), np.arange(5))
    expected = [[2, 4 / 6, 2, 4.5, -2.5], [2, 2 / 6, 4.5, 2, 2.5]]
    np.testing.assert_allclose(table[["documents", "share", "mean", "others", "effect"]], expected)


def test_a_two_valued_column_gets_wilsons_interval():
    values = np.repeat([1.0, 0, 0], [3, 9, 20])
    row = topic_ratings(members([1] * 12 + [2] * 20), Rating("x", values, "yes"), np.arange(32)).iloc[0]
    assert (row["low"], row["high"]) == pytest.approx(tuple(binomtest(3, 12).proportion_ci(method="wilson")))


def test_a_planted_effect_is_clear_and_skewed_ratings_raise_few_false_ones():
    random, rows = np.random.default_rng(0), np.arange(600)
    topics = random.choice(20, 600, p=np.arange(1, 21) / 210)
    weighted = members(topics).weighted(random.lognormal(sigma=0.7, size=600))
    draws = random.choice([1.0, 2, 3, 4, 5], (60, 600), p=[0.1, 0.05, 0.05, 0.1, 0.7])
    tables = [topic_ratings(weighted, Rating("x", draw), rows) for draw in draws]
    assert sum(table["clear"].any() for table in tables) <= 4
    assert 0.92 < np.mean([(table["low"] <= 4.25) & (table["high"] >= 4.25) for table in tables]) < 0.99
    planted = topic_ratings(weighted, Rating("x", draws[0] - 1.5 * (topics == 15)), rows)
    assert planted.loc[planted["clear"], "topic"].tolist() == [15]


@pytest.mark.parametrize("name", ["88% five stars", "Amounts, log-normal with σ = 1"])
@pytest.mark.parametrize("weighted", [False, True])
def test_intervals_hold_on_skewed_ratings_and_large_topics_keep_narrow_ones(name, weighted):
    found = coverage(MADE_UP[name], weighted, runs=300, seed=2).groupby("size").mean()
    assert found[["mean", "effect"]].to_numpy().min() >= 0.93
    assert found["width"][300] < (0.45 if weighted else 0.35)


def test_an_effects_test_agrees_with_its_interval():
    random = np.random.default_rng(0)
    topics = random.choice(40, 1500)
    values = random.lognormal(size=1500) * np.linspace(0.3, 3, 40)[topics]
    table = topic_ratings(members(topics), Rating("x", values), np.arange(1500))
    assert (table["p_value"] < 0.05).tolist() == (table["effect_low"] * table["effect_high"] > 0).tolist()
    assert 0 < (table["p_value"] < 0.05).sum() < 40


def test_a_sample_keeps_its_values_and_what_was_left_out_of_them():
    table, rows = pd.DataFrame({"x": ["1", "", "5", "n/a", "3", "", "4"]}), np.array([0, 2, 3, 5, 6])
    among, alone = as_rating(table, "x").among(rows), as_rating(table.iloc[rows].reset_index(drop=True), "x")

    np.testing.assert_array_equal(among.values, alone.values)
    assert among.describe() == alone.describe() and among.left_out.index.tolist() == [2, 3]
