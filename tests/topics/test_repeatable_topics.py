"""The same data gives the same answer, an edit moves only what it names, and chance gives no themes."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, assume, given, settings
from hypothesis import strategies as st
from sklearn.metrics import adjusted_rand_score
from typer.testing import CliRunner

from mbay_app.cli.main import cli
from mbay_core import Corpus, MBayError, Model, Topics, read_corpus
from mbay_core.geometry.kmeans import soft_k_means
from mbay_core.model.posteriors import unit
from mbay_core.topics import Merge, merge_themes, offer_for_documents, space
from mbay_core.topics.clustering import SETTINGS
from tests.benchmarks._data import labelled
from tests.benchmarks._reviews import reviews
from tests.benchmarks.repeatability import drawn_at_random, fit, largest_move, themes_of

ASSETS = Path(__file__).parents[2] / "assets"
STRANGERS = [
    "The senator resigned after the committee published its report.",
    "The striker scored twice in the second half of the final.",
    "Photosynthesis turns carbon dioxide into sugar.",
    "Das Parlament hat das Gesetz mit knapper Mehrheit beschlossen.",
    "El volcán entró en erupción tras varios terremotos.",
]


def english(texts):
    return Corpus.from_table(pd.DataFrame({"text": texts, "language": "en"}))


@pytest.fixture(scope="module")
def starter():
    return Model.load(ASSETS / "starter")


@pytest.fixture(scope="module")
def feedback():
    return pd.read_csv(ASSETS / "demo-feedback.csv")


@pytest.fixture(scope="module")
def hotel(starter, feedback):
    topics = fit(starter, feedback)
    assert topics.units.preparation.tidying.clauses and not topics.doubt()
    return topics


def theme_of(topics, text):
    return topics.assign(english([text]))["theme"][0]


@pytest.mark.parametrize("sample", [7000, 600], ids=["all passages", "a sample"])
def test_shuffled_rows_give_equal_results(starter, feedback, monkeypatch, sample):
    monkeypatch.setattr(space, "SAMPLE", sample)
    order = np.random.default_rng(1).permutation(len(feedback))
    first, second = fit(starter, feedback), fit(starter, feedback.iloc[order])

    pd.testing.assert_frame_equal(
        first.documents().iloc[order].reset_index(drop=True), second.documents(), atol=2e-4
    )
    for ask in (Topics.themes, Topics.summary, lambda own: own.summary("de"), lambda own: own.words("en")):
        pd.testing.assert_frame_equal(ask(first), ask(second), atol=2e-4)
    mentions = second.mentions().assign(row=lambda own: order[own["row"]])
    pd.testing.assert_frame_equal(first.mentions(), mentions.sort_values(["row", "start"], ignore_index=True))
    for edit in (lambda own: own.split(1, 3), lambda own: own.seed("coffee, eggs")):
        assert np.array_equal(edit(first).assignment[order], edit(second).assignment)


def test_a_twentieth_fewer_reviews_give_much_the_same_themes(starter, shared_data):
    lounges = reviews(shared_data)["lounges"]
    whole = fit(starter, lounges)

    for places in (np.arange(len(lounges)), np.random.default_rng(0).permutation(len(lounges))):
        part = themes_of(fit(starter, lounges[kept := places % 20 > 0]))
        assert adjusted_rand_score(themes_of(whole)[kept], part) >= 0.8
        assert largest_move(themes_of(whole), part, kept) <= 3
    assert (
        np.mean(themes_of(whole) == theme_of(whole, "My flight left from terminal 2 of the airport.")) < 0.25
    )


def test_themes_to_spare_do_not_cut_a_subject_by_chance():
    subjects = np.repeat(np.arange(6), [900, 300, 100, 100, 100, 100])
    centres = np.eye(6, 30)
    centres[5] = unit(centres[4] + 2 * centres[5])  # two that are near, but apart
    points = unit(centres[subjects] + np.random.default_rng(0).normal(0, 0.07, (len(subjects), 30)))

    found = soft_k_means(points, 10, SETTINGS.concentration, seed=0, starts=4)

    assert adjusted_rand_score(subjects, found) == 1


def test_the_main_topic_is_what_a_review_dwells_on(hotel):
    opening, rest = "The hotel is in a central location.", "The wifi was slow. The internet kept dropping."

    assert theme_of(hotel, opening) != theme_of(hotel, rest)
    assert theme_of(hotel, f"{opening} {rest}") == theme_of(hotel, rest)


@settings(max_examples=25, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck))
@given(st.data())
def test_an_edit_moves_only_the_documents_that_it_names(hotel, data):
    topics = hotel
    for kind in data.draw(
        st.lists(
            st.sampled_from(["merge", "split", "seed", "chosen", "move", "themes"]), min_size=1, max_size=4
        )
    ):
        numbers, themes = (
            st.sampled_from(topics.numbers),
            st.sampled_from(list(topics.codebook.groups("theme"))),
        )
        one, before = data.draw(numbers), topics.assigned
        named = data.draw(st.lists(numbers, min_size=2, max_size=8, unique=True))
        try:
            topics = {
                "merge": lambda own=topics, named=named: own.merge(*named),
                "split": lambda own=topics, one=one: own.split(one, data.draw(st.integers(2, 4))),
                "seed": lambda own=topics: own.seed(
                    data.draw(st.sampled_from(["coffee", "sauna, spa", "night"]))
                ),
                "chosen": lambda own=topics, one=one: (
                    offer_for_documents(own, np.arange(one, one + 9)).topics
                ),
                "move": lambda own=topics, one=one, themes=themes: own.move(
                    one, data.draw(themes | st.none())
                ),
                "themes": lambda own=topics, themes=themes: merge_themes(
                    own, data.draw(themes), data.draw(themes)
                ),
            }[kind]()
        except MBayError:
            assume(False)
        step, after = topics.steps[-1], topics.assigned
        made = [topic.number for topic in getattr(step, "topics", ())]
        moved = after["topic"] != before["topic"]
        assert after["topic"][moved].isin(made).all()
        if kind in ("merge", "split"):
            assert (
                after["topic"]
                .isin(made)
                .equals(before["topic"].isin(named if isinstance(step, Merge) else [one]))
            )
        regrouped = before["topic"].isin([topic for topic, _ in getattr(step, "themes", ())])
        assert (after["theme"] == before["theme"])[~moved & ~regrouped].all()


def test_strangers_get_no_topic_and_new_reviews_get_one(hotel):
    newcomers = [
        "Our room had not been cleaned.",
        "Loud music kept us awake.",
        "Frühstück und Parkplatz waren gut.",
    ]
    seeded = hotel.seed("price, expensive")

    for topics in (hotel, seeded):
        assert topics.assign(STRANGERS)["note"].tolist() == ["fits no topic"] * len(STRANGERS)
        assert topics.assign(newcomers)["topic"].notna().all()


def test_a_topic_from_keywords_leaves_what_only_brushes_them(starter):
    news = read_corpus(ASSETS / "demo.csv")
    seeded = Topics.fit(starter, news).seed("tennis, Wimbledon")

    taken = " ".join(news.table["text"][seeded.assignment == seeded.numbers[-1]])
    assert "the tennis final" in taken and "tennisballgroßen Hagelkörnern" not in taken


def test_words_drawn_at_random_give_no_stable_theme_and_no_finding(feedback, tmp_path):
    own = feedback[feedback["language"] == "en"]
    noise = drawn_at_random(pd.concat([own] * 4, ignore_index=True))
    noise.drop(columns="id").to_csv(tmp_path / "noise.csv", index=False)

    result = CliRunner().invoke(cli, ["topics", str(tmp_path / "noise.csv"), "--out", str(tmp_path / "out")])

    report = (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    assert "These texts show no themes" in result.stderr and "These texts show no themes" in report
    assert 'class="finding"' not in report
    assert pd.read_csv(tmp_path / "out" / "themes.csv")["stability"].max() == 0


def test_a_few_texts_many_times_are_not_called_stable(starter, feedback):
    topics = fit(starter, pd.concat([feedback.query("language == 'en'").head(6)] * 50))

    assert "too few different texts (6)" in topics.doubt()
    assert topics.themes()["stability"].max() == 0


def test_answers_of_one_word_are_not_taken_for_chance(toy_model, toy_world):
    words = [word for subject in toy_world.subjects for word in toy_world.words(subject, "en")]

    assert Topics.fit(toy_model, english(words * 3)).doubt() == ""


def test_reversed_articles_get_the_same_names_also_between_equally_large_languages(starter):
    news = read_corpus(ASSETS / "demo.csv").table.query("language in ('de', 'fr')")
    news = news.groupby("language").head(news["language"].value_counts().min())
    first, second = fit(starter, news), fit(starter, news[::-1])

    assert first.names() == second.names() and first.names("en") == second.names("en")


def test_which_copy_comes_first_changes_no_other_document(starter, feedback):
    own = feedback[["text", "language"]]
    long = own[own["text"].str.count(" ") > 14]
    table = pd.concat([own, long.assign(text=long["text"] + " Wifi ok.")], ignore_index=True)
    first, second = (Topics.fit(starter, rows, group_copies=True) for rows in (table, table[::-1]))

    alone = np.bincount(first.units.original)[first.units.original] == 1
    assert (~alone).sum() > 40
    assert np.array_equal(first.assignment[alone], second.assignment[::-1][alone])


def test_random_words_are_noticed_in_a_few_texts_of_each_language(starter, feedback):
    assert fit(starter, drawn_at_random(feedback.query("language != 'zh'"))).doubt().startswith("These texts")


def test_tennis_takes_no_basketball_report_and_no_statue(starter, shared_data):
    news = labelled(shared_data, "news4")
    seeded = fit(starter, news).seed("tennis, Wimbledon")

    taken = news["text"][seeded.assignment == seeded.numbers[-1]]
    assert taken.str.contains("Grand-Slam|Wimbledon").sum() >= 3
    assert not taken.str.contains("篮|NBA|Haïlé Sélassié").any()
