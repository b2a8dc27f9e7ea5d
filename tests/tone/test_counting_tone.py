"""Complaints and praise by topic: their shares, their effects on a rating, and what the report says."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from mbay_app.analysis.breakdown import Breakdown
from mbay_app.analysis.findings import findings
from mbay_app.analysis.ratings import Rating, as_rating, topic_ratings
from mbay_app.analysis.report import Contents, report_bytes
from mbay_app.analysis.shares import Membership, compare_groups
from mbay_app.analysis.tone_effects import tone_effects
from mbay_app.analysis.tones import SIDES, ToneDecisions
from mbay_core import Corpus, Topics
from mbay_core.tone import TONES
from mbay_core.topics import generality


def broken_down(topics, tone):
    corpus = topics.corpus
    passages = tone.passages(corpus.own_texts.tolist(), topics.units.document_languages)
    everyone, tones = np.ones(len(corpus), bool), ToneDecisions().applied(corpus, passages)
    return Breakdown(corpus, topics, "theme", "en", everyone, topics.own_mentions(), tones=tones)


@pytest.fixture(scope="module")
def breakdown(hotels, tone):
    return broken_down(hotels, tone)


@pytest.mark.parametrize("level", ["theme", "topic"])
def test_the_three_tones_add_up_to_the_mentions_also_under_a_filter(breakdown, level):
    for mask in (breakdown.mask, (breakdown.corpus.table["hotel"] == "Airport").to_numpy()):
        shares = replace(breakdown, level=level, mask=mask).shares
        assert (
            shares[[f"{tone}_documents" for tone in TONES]].sum(axis=1).tolist()
            == shares["mentions"].tolist()
        )


def test_the_demos_top_complaint_is_dirt_and_its_top_praise_the_staff(breakdown, theme):
    assert breakdown.ranking("negative").index[0] == theme("dirty")
    assert theme("staff") in breakdown.ranking("positive").index[:2]
    assert "dirty" in breakdown.tone_quote(theme("dirty"), "negative").text


def test_a_group_about_nothing_in_particular_is_ranked_last_until_it_is_named(starter, tone, hotels):
    verdicts = [
        f"{start} {kind} experience{end}"
        for start in ("A", "What a", "Just a", "Such a", "Overall a")
        for kind in ("terrible", "poor", "bad", "dreadful", "miserable", "disappointing")
        for end in (".", " for us.", " from start to finish.", " this time.")
    ]
    topics = Topics.fit(starter, [*hotels.corpus.table["text"], *verdicts])
    number = topics.assigned["theme"][-len(verdicts) :].mode()[0]

    assert generality(topics, "theme")["general"].sum() == 1
    assert broken_down(topics, tone).ranking("negative").index[-1] == number
    assert broken_down(topics.rename_theme(number, "Verdicts"), tone).ranking("negative").index[0] == number


def test_an_effect_is_not_blamed_on_what_is_often_said_beside_it(breakdown, theme):
    """Only complaints about dirt cost stars, and so the staff look good by themselves."""
    dirty = breakdown.toned("negative").under(theme("dirty"))
    stars = 4 - 2 * dirty + np.random.default_rng(0).normal(0, 0.3, len(dirty))
    rating = Rating("stars", stars)

    found = tone_effects(breakdown, rating).set_index(["tone", "topic"])
    plain = topic_ratings(breakdown.members, rating, breakdown.rows).set_index("topic")

    assert (
        found.loc[("negative", theme("dirty")), "low"] < -2 < found.loc[("negative", theme("dirty")), "high"]
    )
    assert found.index[found["clear"]].tolist() == [("negative", theme("dirty"))]
    assert plain["clear"].sum() > 1


def test_effects_are_those_of_weighted_least_squares(breakdown):
    weights = np.random.default_rng(0).uniform(0.3, 3, len(breakdown.corpus))
    weighted = replace(breakdown, corpus=Corpus(breakdown.corpus.table.assign(w=weights)), weights="w")
    rating = as_rating(breakdown.corpus.table, "stars")
    marks = [breakdown.toned(tone).matrix.toarray() for tone in SIDES]
    design = np.hstack([*marks, pd.get_dummies(breakdown.languages)]) * np.sqrt(weights)[:, None]
    expected = np.linalg.lstsq(design, rating.values * np.sqrt(weights))[0][: 2 * len(breakdown.numbers)]

    found = tone_effects(weighted, rating).set_index(["tone", "topic"])["effect"]

    expected = pd.Series(expected, pd.MultiIndex.from_product([SIDES, breakdown.numbers]))
    np.testing.assert_allclose(found, expected[found.index], atol=1e-6)
    assert len(found) > 10


def test_an_effect_that_cannot_be_told_from_the_rest_is_not_given(breakdown, theme):
    only = replace(breakdown, mask=breakdown.toned("negative").under(theme("dirty")))
    found = tone_effects(only, as_rating(breakdown.corpus.table, "stars"))

    assert ("negative", theme("dirty")) not in found.set_index(["tone", "topic"]).index


def test_a_language_that_is_read_as_more_negative_makes_no_finding_but_a_doubling_does():
    def is_clear(share, by_tone):
        """40% of 20,000 English documents count under topic 1, and all documents under some topic."""
        topic = np.where(np.r_[np.linspace(0, 1, 20_000) < 0.4, np.linspace(0, 1, 20_000) < share], 1, 2)
        members = Membership.of(np.arange(40_000), topic, [1, 2], np.repeat(["en", "ja"], 20_000))
        sides = members.languages == 0, members.languages == 1
        return compare_groups(replace(members, by_tone=by_tone), *sides)["clear"].any()

    assert is_clear(0.52, by_tone=False) and not is_clear(0.52, by_tone=True)
    assert is_clear(0.85, by_tone=True)


def test_findings_name_the_costliest_complaint_and_one_that_rose(breakdown, theme):
    found = findings(breakdown, ["hotel"], as_rating(breakdown.corpus.table, "stars"))
    by_kind = {finding.kind: finding.topic for finding in found}

    assert by_kind["Complaints and stars"] == theme("dirty")
    assert by_kind["Complaints rose"] == theme("elevator")
    assert [own.kind for own in found if own.column == "hotel" and own.topic == theme("noise")] == [
        "Complaints by hotel"
    ]


def test_the_report_opens_with_both_rankings_and_can_quote_nothing(breakdown, theme):
    named = replace(breakdown, topics=breakdown.topics.rename_theme(theme("dirty"), "<b>Dirt</b>"))
    page, bare = (report_bytes(named, Contents(quotes=quotes)).decode() for quotes in (True, False))

    assert re.findall("<h2>(.*?)</h2>", page)[:3] == ["Top complaints", "Top praise", "Findings"]
    assert "&lt;b&gt;Dirt" in page and "<b>Dirt" not in page
    assert "<blockquote" in page.partition("<h2>Findings")[0] and "<blockquote" not in bare
