import io
from dataclasses import replace
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest

from mbay_app.analysis.breakdown import Breakdown
from mbay_app.analysis.findings import findings
from mbay_app.analysis.label_shares import Shares
from mbay_app.analysis.map import as_topics_see
from mbay_app.analysis.ratings import as_rating
from mbay_app.analysis.report import Contents, report_bytes
from mbay_app.analysis.tables import documents_table, embeddings_bytes, topics_table, with_own_columns
from mbay_app.colours import topic_colour
from mbay_core import MBayError, Topics
from mbay_core.io.corpus import Corpus

MARKUP = '"></title></style><script>alert(1)</script><img src="x.png">{{ 7*7 }}'


class Page(HTMLParser):
    def __init__(self, content):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(content.decode())

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data if self.lasttag == "style" else " ".join(data.split()) + " "


def breakdown(corpus, topics, mask=True, **more):
    return Breakdown(corpus, topics, "topic", "en", np.ones(len(corpus), bool) & np.asarray(mask), **more)


def report(corpus, topics, mask=True, **contents):
    if "rating" in contents:
        contents["rating"] = as_rating(corpus.table, contents["rating"])
    return report_bytes(breakdown(corpus, topics, mask), Contents(**contents))


def test_documents_keep_their_rows_text_and_columns(corpus, posteriors, topics):
    table = documents_table(corpus, posteriors, topics.rename(2, "Mine"))
    for name in ("id", "text", "label", "date", "region"):
        pd.testing.assert_series_equal(table[name], corpus.table[name])
    assert "split" not in table
    assert table["topic"][:-1].tolist() == topics.assignment[:-1].tolist()
    assert set(table.loc[table["topic"] == 2, "topic_name"]) == {"Mine"}
    assert table.iloc[-1][["topic", "topic_name", "topic_probability"]].isna().all()
    assert table["note"].iloc[-1] == "no text"


def test_a_users_column_is_never_overwritten(corpus, posteriors, topics):
    own = Corpus(corpus.table.assign(topic="mine", mbay_topic="also mine", language="Deutsch"))
    labels = pd.DataFrame({"assigned_label": ["x"] * len(own)})
    row = documents_table(own, posteriors, topics, labels).iloc[0]
    assert row[["topic", "mbay_topic", "mbay_mbay_topic"]].tolist() == [
        "mine",
        "also mine",
        topics.assignment[0],
    ]
    assert row[["language", "language_as_given", "assigned_label"]].tolist() == ["en", "Deutsch", "x"]


def test_topics_keep_number_and_colour_after_a_merge_and_count_the_filtered(corpus, topics):
    merged = topics.merge(1, 2)
    table = topics_table(breakdown(corpus, merged, corpus.table["language"] != "fr")).set_index("topic")
    assert table.loc[4, ["documents", "share", "colour"]].tolist() == [20, 0.25, topic_colour(3)]
    assert table.index.tolist() == list(merged.numbers)


def test_embeddings_are_exact_and_null_where_unplaced(corpus, posteriors):
    mask = np.arange(len(corpus)) >= 118
    table = pq.read_table(io.BytesIO(embeddings_bytes(corpus, posteriors, mask))).to_pydict()
    assert table["id"] == ["119", "120", "121"]
    assert table["mean"] == [*posteriors.mean[118:120].tolist(), None]
    assert table["variance"] == [*posteriors.variance[118:120].tolist(), None]
    assert table["note"] == ["", "", "no text"]


def test_report_shows_each_topic_under_its_number_and_colour(corpus, topics):
    merged = topics.merge(1, 2).rename(4, "Ball games")
    page = Page(report_bytes(replace(breakdown(corpus, merged), language="de"), Contents()))
    cards = {found["id"]: found["style"].split(";")[0] for tag, found in page.tags if tag == "article"}
    assert cards == {f"topic-{n}": f"--colour: {topic_colour(n - 1)}" for n in merged.numbers}
    dots = [found["d"].count("M") for _, found in page.tags if found.get("class") == "dots"]
    assert sorted(dots) == [30, 30, 60]
    for expected in ("Ball games", "30 documents (25%)", "no text", "Share by month", "Topics by label"):
        assert expected in page.text
    assert ", ".join(merged.words("fr", top=8).query("topic == 4")["word"]) in page.text


def test_report_refers_to_nothing_outside_and_text_stays_text(corpus, posteriors, topics):
    table = corpus.table
    marked = Corpus(table.assign(text=MARKUP + table["text"], id=MARKUP, label=MARKUP + table["label"]))
    page = Page(report(marked, topics.rename(1, MARKUP), title=MARKUP))
    assert not {tag for tag, _ in page.tags} & {"script", "img", "iframe", "object", "use"}
    addresses = [value for _, found in page.tags for name, value in found.items() if name in ("href", "src")]
    assert {address.split("-")[0] for address in addresses} == {"#topic", "data:,"}
    assert "url(" not in page.text
    assert "@import" not in page.text
    assert page.text.count(MARKUP) > 20


def test_report_honours_the_filter_and_can_leave_out_all_quotes(corpus, posteriors, topics):
    page = Page(report(corpus, topics, corpus.table["label"] == "sports"))
    quoted = corpus.table[[f"· {name} " in page.text.replace("  ", " ") for name in corpus.table["id"]]]
    assert "sports" in set(quoted["label"]) and "filtered from 121 documents" in page.text
    assert b"<blockquote" not in report(corpus, topics, quotes=False)
    with pytest.raises(MBayError, match="nothing to report"):
        report(corpus, topics, corpus.table["id"] == "121")


def test_report_of_one_document_has_no_broken_figure(corpus, posteriors, topics):
    rated = Corpus(corpus.table.assign(stars=np.arange(len(corpus)) % 5))
    page = Page(report(rated, topics, corpus.table["id"] == "7", rating="stars"))
    assert "1 document (100%)" in page.text and " nan" not in page.text
    assert not any("nan" in value for _, found in page.tags for value in found.values())


def test_report_gives_the_labels_shares(corpus, topics):
    rows = [("<b>late", 0.61, 0.55, 0.666, 0.5), ("none of these", 0.39, np.nan, np.nan, 0.5)]
    shares = Shares(pd.DataFrame(rows, columns=["label", "share", "low", "high", "counted"]), 120, "Why.")
    page = Page(report_bytes(breakdown(corpus, topics), Contents(), labels=shares))
    assert "<b>late 61.0% 55.0% to 66.6% 50.0% none of these 39.0% none 50.0%" in " ".join(page.text.split())


def test_report_marks_only_clear_effects(corpus, posteriors, topics):
    table = corpus.table.assign(coin=np.arange(len(corpus)) // 4 % 2, first=topics.assignment == 1)
    marked = [
        report(Corpus(table), topics, rating=name).count(b'class="clear"') for name in ("coin", "first")
    ]
    assert marked == [0, 4]


def test_findings_state_what_was_planted_and_nothing_about_the_rest(corpus, topics):
    label, noise = corpus.table["label"], np.arange(len(corpus)) // 4 % 2
    sports, health = (topics.assignment[label == subject][0] for subject in ("sports", "health"))
    table = corpus.table.assign(
        stars=np.where(label == "sports", 1, 4) + noise,
        desk=np.where(label == "health", "ward", "office"),
        date=corpus.table["date"] + pd.to_timedelta(400 * (label == "health"), "D"),
    )
    named = topics.rename(sports, "Games").rename(health, "Health")
    found = findings(
        breakdown(Corpus(table), named), ["region", "desk", "language"], as_rating(table, "stars")
    )
    by_kind = {finding.kind: finding for finding in found}
    assert {finding.column for finding in found} == {"", "stars", "date", "desk"}
    assert [by_kind[kind].topic for kind in ("Lower stars", "Rose", "By desk")] == [sports, health, health]
    assert (
        "1.50 in these 30 documents and 4.50 in the rest: −3.00 (95% interval"
        in by_kind["Lower stars"].evidence
    )
    assert "desk “ward” more often" in by_kind["By desk"].claim
    assert table["stars"][by_kind["Lower stars"].quote.row] == 1


def test_weights_and_mentions_reach_the_tables(corpus, posteriors, topics):
    first = topics.assignment == 1
    weighted = Corpus(corpus.table.assign(w=np.where(first, 3, 1)))
    mentions = topics.mentions()
    row = topics_table(breakdown(weighted, topics, mentions=mentions, weights="w")).iloc[0]
    assert row[["documents", "share"]].tolist() == [30, 0.5]
    assert row["mentions"] >= 30 and row["mention_share"] >= 0.5
    listed = documents_table(corpus, posteriors, topics, mentions=mentions)["topics_mentioned"]
    assert all("1" in cell.split("; ") for cell in listed[first])


def test_a_commands_table_keeps_its_names_beside_the_users_columns(corpus):
    own = Corpus(corpus.table.assign(topic="mine"))
    table = with_own_columns(pd.DataFrame({"id": own.table["id"], "topic": 1}), own)
    assert list(table) == ["id", "topic", "text", "label", "date", "region", "your_topic"]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [({"by": ["town"]}, "no column 'town'.*region"), ({"rating": "region"}, "is no rating")],
)
def test_a_column_that_the_report_cannot_use_is_refused(corpus, flags, cause):
    with pytest.raises(MBayError, match=cause):
        Contents.choose(corpus, **flags)


def test_the_map_sees_documents_as_the_topics_do(toy_model, toy_world):
    sports, health = (" ".join(toy_world.words(subject, "en") * 5) for subject in ("sports", "health"))
    texts = [*toy_world.documents(5, "en")["text"], sports, health, f"{sports}\n\n{health}", ""]
    corpus = Corpus.from_table(pd.DataFrame({"text": texts, "language": "en"}))
    posteriors = toy_model.infer(corpus)
    split = Topics.fit(toy_model, corpus, 4, paragraphs=True, correct_languages=False)
    assert len(split.units.posteriors) > len(corpus)
    seen, correction = as_topics_see(split, posteriors)
    assert correction == "none"
    assert seen.placed.tolist() == posteriors.placed.tolist()
    assert seen.mean[-2] == pytest.approx(seen.mean[-4:-2].mean(axis=0), abs=1e-4)
