from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom, binomtest

from mbay_app.analysis.shares import Membership, compare_groups, overall_shares, topic_shares, wilson_interval
from mbay_app.analysis.trends import by_period, by_value, possible_periods, suggested_period, without_strays
from mbay_core import MBayError


def members(topics, languages="en"):
    numbers = sorted(set(topics) - {0})
    return Membership.of(np.arange(len(topics)), topics, numbers, np.resize(languages, len(topics)))


def dates(*values):
    return pd.Series(pd.to_datetime(list(values)))


@pytest.mark.parametrize(("count", "total"), [(0, 12), (3, 12), (12, 12), (400, 90_000)])
def test_interval_is_wilsons(count, total):
    expected = binomtest(count, total).proportion_ci(method="wilson")
    assert wilson_interval(count, total) == pytest.approx((expected.low, expected.high))


@pytest.mark.parametrize("total", [15, 200])
def test_intervals_cover_the_true_share_95_times_in_100(total):
    counts, truths = np.arange(total + 1), np.linspace(0.02, 0.98, 49)[:, None]
    low, high = wilson_interval(counts, total)
    coverage = (binom.pmf(counts, total, truths) * ((low <= truths) & (truths <= high))).sum(axis=1)
    assert coverage.mean() == pytest.approx(0.95, abs=0.01)


def test_documents_without_a_topic_count_in_the_total_and_empty_groups_stay_gaps():
    topic = members([1, 1, 5, 0, 5, 1])
    group = pd.Categorical(["a", "a", "a", "a", "c", None], categories=["a", "b", "c"])
    shares = topic_shares(topic, group).set_index(["group", "topic"])
    assert shares.loc["a", "share"].tolist() == [0.5, 0.25]
    assert shares.loc["c", "share"].tolist() == [0, 1]
    assert shares.loc["b", ["share", "low", "high"]].isna().all(axis=None)


def test_a_document_counts_once_under_each_topic_that_it_mentions():
    mentions = Membership.of([0, 0, 0, 1], [1, 2, 2, 2], [1, 2], np.full(4, "en"))
    assert overall_shares(mentions)["share"].tolist() == [0.25, 0.5]


def test_weighted_intervals_cover_the_population_though_the_sample_leans():
    random, covered = np.random.default_rng(0), []
    weights = np.repeat([1.0, 9.0], [270, 30])  # two halves of the population
    for _ in range(300):
        topics = 1 + (random.random(300) < np.where(weights > 1, 0.5, 0.1))
        share = overall_shares(members(topics).weighted(weights)).loc[2]
        covered.append(share["low"] <= 0.3 <= share["high"])
    assert np.mean(covered) == pytest.approx(0.95, abs=0.03)


def test_a_small_gap_is_clear_within_a_language_and_not_between_two():
    first = np.arange(20_000) < 10_000

    def compared(sizes, languages):
        return compare_groups(members(np.repeat([1, 0, 1, 0], sizes), languages), first, ~first).iloc[0]

    apart, small, doubled = np.where(first, "en", "tr"), [1300, 8700, 1500, 8500], [1300, 8700, 2600, 7400]
    assert compared(small, ["en", "tr"])["clear"]
    assert not compared(small, apart)["clear"] and compared(small, apart)["low"] < 0
    assert compared(doubled, apart)["clear"]


def test_more_mentions_of_everything_are_no_difference_between_languages():
    first = np.arange(20_000) < 10_000
    draws = np.random.default_rng(0).random((20_000, 10))

    def clear(rates):
        rows, topics = np.nonzero(draws > np.exp(-0.9 * np.where(first[:, None], 1, rates)))
        table = compare_groups(Membership.of(rows, topics, range(10), first), first, ~first)
        return table.loc[table["clear"], "topic"].tolist()

    assert clear(np.full(10, 1.33)) == []
    assert clear(np.where(np.arange(10) == 3, 1.6, 1)) == [3]


def test_a_swap_within_a_theme_is_clear_within_a_language_and_not_between_two():
    first = np.arange(20_000) < 10_000

    def clear(sizes, languages):
        topics = members(np.repeat([1, 2, 3, 0] * 2, [1600, 500, 900, 7000, *sizes]), languages)
        table = compare_groups(replace(topics, themes=(1, 1, 2)), first, ~first)
        return sorted(table.loc[table["p_value"] < 0.005, "topic"])

    apart, swapped, grown = np.where(first, "en", "tr"), [500, 1600, 900, 7000], [1600, 1600, 900, 5900]
    assert clear(swapped, ["en", "tr"]) == [1, 2]
    assert clear(swapped, apart) == []
    assert clear(grown, apart) == [2]


def test_comparison_gives_newcombes_interval():
    topic = members(np.repeat([1, 2, 1, 2], [48, 32, 56, 14]))
    first = np.arange(150) < 80
    gain = compare_groups(topic, first, ~first).iloc[0]
    assert gain[["topic", "difference", "low", "high"]].tolist() == pytest.approx(
        [1, 0.2, 0.0524, 0.3339], abs=1e-4
    )


def test_a_planted_change_is_clear_and_chance_ones_seldom_are():
    random, first = np.random.default_rng(0), np.arange(1200) < 600
    draws = [random.integers(1, 21, size=1200) for _ in range(25)]
    alarms = [compare_groups(members(draw), first, ~first)["clear"].any() for draw in draws]
    assert sum(alarms) <= 3
    draws[0][-60:] = 7
    changed = compare_groups(members(draws[0]), first, ~first)
    assert changed.loc[changed["clear"], "topic"].tolist() == [7]


@pytest.mark.parametrize(("second", "cause"), [([0, 0, 0], "no documents"), ([1, 1, 0], "sides share")])
def test_sides_must_be_filled_and_separate(second, cause):
    with pytest.raises(MBayError, match=cause):
        compare_groups(members([1, 2, 1]), np.array([1, 0, 0], bool), np.array(second, bool))


def test_periods_run_without_holes_and_skip_missing_dates():
    months = by_period(dates("1969-12-31", None, "1970-03-02"), "month")
    assert months.categories.strftime("%Y-%m").tolist() == ["1969-12", "1970-01", "1970-02", "1970-03"]
    assert months.codes.tolist() == [0, -1, 3]
    assert by_period(dates(None), "day").codes.tolist() == [-1]


def test_period_suits_the_span_and_the_number_of_documents():
    assert suggested_period(pd.Series(pd.date_range("2023-01-01", "2024-06-01", periods=900))) == "month"
    assert suggested_period(pd.Series(pd.date_range("2023-01-01", "2023-01-20", periods=900))) == "day"
    assert possible_periods(dates("2024-01-01", "2024-01-03"))[0] == "day"
    assert possible_periods(dates("1500-01-01", "2024-01-03")) == ["year"]


def test_rare_values_are_pooled_and_blanks_named():
    groups = by_value(pd.Series(["b", "a", "a", "", None, "c", "d", "a ", "b"]), most=3)
    assert groups.categories.tolist() == ["a", "b", "(all others)", "(blank)"]
    assert groups.codes.tolist() == [1, 0, 0, 3, 3, 2, 2, 0, 1]


def test_numbers_keep_their_order_and_many_become_ranges():
    assert by_value(pd.Series(["10", "9", "10", "1"])).categories.tolist() == ["1", "9", "10"]
    ages = by_value(pd.Series([*map(float, range(20, 70)), np.nan]))
    assert ages.categories[[0, 4, 5]].tolist() == ["20 to 29", "60 to 69", "(blank)"]
    assert ages.value_counts().tolist() == [10, 10, 10, 10, 10, 1]


@pytest.mark.parametrize(
    ("others", "strays"),
    [
        (["1900-01-01"], 1),
        (["1900-01-01"] * 9 + ["1970-01-01", "2204-05-06"], 11),
        (["2022-03-01", None], 0),
        (["2010-01-01"] * 50, 0),
    ],
)
def test_only_a_few_dates_far_from_the_rest_are_strays(others, strays):
    given = dates(*pd.date_range("2024-01-01", "2024-12-31", 100), *others)
    kept = without_strays(given)
    assert kept.isna().sum() - given.isna().sum() == strays and kept[:100].notna().all()
