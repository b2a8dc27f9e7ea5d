"""A user's corrections of tone, and the pages that show tone."""

import io

import numpy as np
import pandas as pd
import pytest

from mbay_app.analysis.tables import documents_table, mentions_table
from mbay_app.analysis.tones import TONE_PART, ToneDecisions
from mbay_app.project.changes import Intake
from mbay_app.project.home import import_project, open_project, start_project
from mbay_app.project.tasks.clustering import topic_parts
from mbay_app.project.tasks.embedding import carry_over
from mbay_app.project.tasks.removing import remove_documents
from mbay_app.project.tasks.updating import save_intake
from mbay_app.state.tones import current_tones
from mbay_app.state.topics import current_breakdown
from mbay_app.state.workspace import Workspace
from mbay_core import Corpus, Topics, read_corpus
from mbay_core.assets import assets_folder, starter_folder
from mbay_core.errors import silent
from mbay_core.io import Bundle
from tests.analysis.pages import captions, choose, show
from tests.project.exporting import exported

ROW, ID, PASSAGE = 2, "guest-003", "No Wi-Fi signal on the fourth floor."


def corrected(project):
    """Return the id, text and tone of each corrected passage."""
    workspace = Workspace(open_project(project.id))
    rows = current_tones(workspace).query("corrected").itertuples()
    ids, texts = workspace.documents["id"], workspace.corpus.own_texts
    return [(ids[own.row], texts[own.row][own.start : own.end], own.tone) for own in rows]


def correct(project, tone):
    workspace = Workspace(project)
    passages = current_tones(workspace)
    earlier = workspace.part(TONE_PART, ToneDecisions.from_bundle) or ToneDecisions()
    decisions = earlier.corrected(
        workspace.corpus, passages, {passages.index[passages["row"] == ROW][0]: tone}
    )
    project.save_part(TONE_PART, decisions.to_bundle())
    return decisions


def test_a_correction_reaches_the_shares_and_the_exports_and_can_be_undone(project, theme):
    def exports():
        own = current_breakdown(workspace := Workspace(project))
        documents = documents_table(
            own.corpus, workspace.posteriors, own.topics, mentions=own.mentions, tones=own.tones
        )
        return own.shares.loc[theme("Wi-Fi")], mentions_table(own), documents.iloc[ROW]

    shares, mentions, document = exports()
    correct(project, "neutral")
    decisions = correct(project, "positive")
    new_shares, new_mentions, new_document = exports()

    moved = (new_shares - shares).filter(like="_documents").tolist()
    changed = new_mentions[new_mentions["tone"] != mentions["tone"]]
    assert moved == [-1, 0, 1]
    assert changed[["id", "passage", "tone"]].to_numpy().tolist() == [[ID, PASSAGE, "positive"]]
    assert new_mentions.index[new_mentions["tone_corrected"]].equals(changed.index)
    assert document["themes_negative"] == str(theme("Wi-Fi")) and new_document["themes_negative"] == ""
    assert new_document["tone"] == "positive"

    project.save_part(TONE_PART, decisions.undone().to_bundle())
    assert corrected(project) == [(ID, PASSAGE, "neutral")]
    project.save_part(TONE_PART, decisions.undone().undone().to_bundle())
    assert exports()[1].equals(mentions)


def test_it_outlasts_removals_updates_a_backup_and_a_new_starter(project):
    correct(project, "positive")
    remove_documents(project, np.array([0]))
    table = project.corpus().table[ROW - 1 : ROW].reset_index(drop=True)
    save_intake(project, Intake(Corpus(table.assign(text=f"A short stay. {PASSAGE}")), [ROW - 1], True))
    imported = import_project(io.BytesIO(exported(open_project(project.id))), "backup.mbay")

    assert corrected(open_project(carry_over(imported.id, silent))) == [(ID, PASSAGE, "positive")]


@pytest.mark.parametrize("how", ["removed", "rewritten"])
def test_a_passage_that_is_gone_leaves_no_text_behind(project, how):
    correct(project, "positive")
    if how == "removed":
        remove_documents(project, np.array([ROW]))
    else:
        table = project.corpus().table[ROW : ROW + 1].reset_index(drop=True)
        save_intake(project, Intake(Corpus(table.assign(text="Nothing to say.")), [ROW], True))

    assert PASSAGE[:-1] not in (project.folder / "manifest.json").read_text("utf-8")
    assert corrected(project) == []


def test_a_repeated_passage_is_corrected_alone_and_stays_so_when_the_text_goes_on(tone):
    def read(text):
        corpus = Corpus.from_table(pd.DataFrame({"id": ["a"], "text": [text]}))
        return corpus, tone.passages([text], np.array(["en"]))

    text = "Was it cheap? Not at all. Was it noisy? Not at all"
    decisions, later = ToneDecisions().corrected(*read(text), {3: "positive"}), read(f"{text}. So there.")

    assert decisions.within(later[0]).applied(*later)["corrected"].tolist() == [False] * 3 + [True, False]
    assert decisions.within(read("Not at all cheap. Not at all.")[0]).edits == ()


def test_format_1_opens(project):
    stored = {
        "version": 1,
        "shown": True,
        "edits": [[[ID, "No Wi-Fi signal on the fourth floor", 0, "neutral"]]],
    }
    project.save_part("tone", Bundle(meta=stored))

    assert corrected(project) == [(ID, PASSAGE, "neutral")]


def texts(app):
    return " ".join(own.value for own in [*app.subheader, *app.markdown])


def test_tone_can_be_switched_off_everywhere(project):
    app = show("tone", project)
    assert "Top complaints" in texts(app) and "Complaints" in texts(show("ratings", project))

    choose(app, "Show tone", False)

    assert "Tone is off" in texts(app) and "Complaints" not in texts(show("ratings", project))
    assert not [own for own in show("topics", project).button if "negative" in own.label]


def test_trends_count_complaints(project):
    choose(app := show("trends", project), "Count", "Complaints")
    assert "that **complain about** the theme" in captions(app)

    choose(app, "View", "Compare")
    choose(app, "Count", "Praise")
    assert "that **praise** the theme" in captions(app)


def test_on_news_it_stays_out_of_the_way(project, starter):
    corpus = read_corpus(assets_folder() / "demo.csv")
    news = start_project("News", corpus, starter_folder())
    news.save_parts(topic_parts(Topics.fit(starter, corpus)))

    assert "read like news" in texts(show("tone", news))
    assert "Complaints" not in show("trends", news).segmented_control[1].options


def test_under_another_model_the_page_says_why(project, toy_world, toy_model_folder):
    other = start_project("Toy", Corpus.from_table(toy_world.documents(5, "en")), toy_model_folder)

    assert "Tone does not fit this project's model" in texts(show("tone", other))
