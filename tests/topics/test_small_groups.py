"""A subject that is too small for a topic is listed, in the command's files too, and can become one."""

import numpy as np
import pandas as pd
import pytest

from mbay_app.analysis.breakdown import Breakdown
from mbay_app.analysis.small_groups import small_group_passages, small_group_summary
from mbay_core import Model, Topics
from mbay_core.assets import assets_folder
from mbay_core.geometry.neighbours import largest
from mbay_core.topics import offer_for_passages

PLANTED = [
    "Food poisoning after the breakfast, I was vomiting all night. Call me on +44 20 7946 0958.",
    "The eggs gave us food poisoning and stomach cramps.",
    "Vomiting and diarrhoea after the fucking breakfast.",
    "I got sick from the buffet, with stomach cramps and vomiting.",
    "Breakfast made my wife sick. The doctor said food poisoning.",
    "Nausea and diarrhoea for two days after the buffet.",
    "A stomach bug from the breakfast, we were both sick.",
]


@pytest.fixture(scope="module")
def hotels():
    table = pd.read_csv(assets_folder() / "demo-feedback.csv")[["text", "language"]]
    return pd.concat([pd.DataFrame({"text": PLANTED, "language": "en"}), table], ignore_index=True)


@pytest.fixture(scope="module")
def found(hotels):
    return Topics.fit(Model.load(), hotels, 12)


def groups(topics, mask=True, quotes=True):
    everyone = np.ones(len(topics.corpus), bool) & mask
    return small_group_passages(Breakdown(topics.corpus, topics, "theme", "en", everyone), quotes)


def test_a_planted_subject_leads_is_masked_and_can_become_a_topic(found):
    first = groups(found).query("group == 1")
    assert (first["row"] < len(PLANTED)).sum() >= 6 and len(first) <= 10
    assert first["name"].str.contains("(?i)vomit|poison|stomach|sick|diarrh").all()
    assert "7946" not in "".join(first["passage"]) and set(groups(found, quotes=False)["passage"]) == {""}
    (examples,) = small_group_summary(first, "en")["examples"]
    assert (
        "fucking" in "".join(first["passage"]) and len(examples) == 2 and "fucking" not in "".join(examples)
    )
    offer = offer_for_passages(found, first["unit"].to_numpy())
    assert 4 <= len(offer.rows) <= 12 and np.mean(offer.rows < len(PLANTED)) > 0.7


def test_filters_apply_and_the_order_of_the_rows_does_not(found, hotels):
    assert groups(found, np.arange(len(hotels)) >= len(PLANTED))["row"].min() >= len(PLANTED)
    shuffled = hotels.sample(frac=1, random_state=0)
    ours, theirs = groups(found), groups(Topics.fit(found.model, shuffled.reset_index(drop=True), 12))
    assert sorted(zip(ours["name"], ours["passage"], strict=True)) == sorted(
        zip(theirs["name"], theirs["passage"], strict=True)
    )


def test_a_small_corpus_has_none(topics):
    assert groups(topics).empty


def test_the_largest_fits_of_each_row_are_found_on_any_scale():
    values = np.random.default_rng(0).random((20, 800)) * 10.0 ** (np.arange(20) % 4)[:, None]
    assert (np.sort(largest(values, 5)) == np.sort(np.argsort(-values)[:, :5])).all()
