"""The user's own language model, played by a server that answers well, badly or not at all."""

import itertools
import time

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from mbay_app.analysis.breakdown import Breakdown
from mbay_app.analysis.generating import ask, preview, questions, with_answers
from mbay_app.analysis.llm import Endpoint
from mbay_app.analysis.report import Contents, report_bytes
from mbay_app.analysis.tables import topics_table
from mbay_app.cli.main import cli
from mbay_core import Corpus, MBayError, Model, Topics
from mbay_core.errors import silent
from mbay_core.topics import refit, with_documents, with_model
from tests.llm.server import sensible, serving

KEY = "sk-secret-123"
TEXTS = {
    "en": [
        "The parcel was lost by the courier, ring 0171 - 234 56 78",
        "The invoice shows the wrong tax amount",
        "My password fails at the login of my account",
    ],
    "de": [
        "Das Paket ging beim Kurier verloren",
        "Die Rechnung zeigt 19 Prozent Steuer",
        "Mein Passwort geht beim Login nicht",
    ],
}


@pytest.fixture(scope="module")
def tickets():
    endings = {"en": ("", " again", " too", " now", " as before"), "de": ("", " auch", " wieder")}
    rows = [(a + b, code) for code, own in TEXTS.items() for a, b in itertools.product(own, endings[code])]
    return pd.DataFrame(rows, columns=["text", "language"])


@pytest.fixture(scope="module")
def topics(tickets):
    return Topics.fit(Model.load(), tickets, 3, clauses=False)


def shown(topics):
    return Breakdown(topics.corpus, topics, "topic", "en", np.ones(len(topics.corpus), bool))


def asking(topics, server, **options):
    return ask(topics, Endpoint.of(server.address, "tiny"), questions([shown(topics)], **options), silent)


def test_what_is_shown_first_is_all_that_is_sent_and_the_answers_are_marked(topics, server):
    before = preview(questions([shown(topics)]))
    assert not server.requests and "[number]" in before and "234 56" not in before
    answered, problems = asking(topics, server)
    assert not problems and len(server.requests) == before.count("--- Request") == 9
    for path, _, body in server.requests:
        assert path == "/v1/chat/completions" and body["model"] == "tiny"
        assert [own["content"] in before for own in body["messages"]] == [True]
    table = answered.summary()
    assert table["name"].str.fullmatch("All about [a-z ]+").all() and table["generated_name"].all()
    assert table["generated_summary"].str.fullmatch(r"Guests [^.]+\. They [^.]+\.").all()
    numbers = ["documents", "share", "stability", "theme"]
    pd.testing.assert_frame_equal(table[numbers], topics.summary()[numbers])
    assert answered.names("de") == topics.names("de") and answered.undo().names() == topics.names()
    report = report_bytes(shown(answered), Contents()).decode()
    assert all(
        mark in report for mark in ("generated name", "Generated summary", "generated translation: <bdi>So")
    )
    assert "Guests write" not in report_bytes(shown(answered), Contents(quotes=False)).decode()
    assert "generated_summary" not in topics_table(shown(answered), quotes=False)
    assert not questions([shown(answered)])


def test_without_quotes_only_words_are_sent(topics, server):
    answered, _ = asking(topics, server, with_quotes=False)
    assert {own.task for own in answered.codebook.answers.answers} == {"name"}
    assert not any(text[:12] in str(server.requests) for own in TEXTS.values() for text in own)


def test_answers_are_stored_edited_and_dropped_with_what_they_describe(topics, server, tmp_path):
    answered = asking(topics, server)[0]
    first = next(own for own in answered.codebook.answers.answers if own.task == "summary")
    edited = with_answers(answered, [first._replace(text="My own words.", edited=True)]).rename(2, "Mine")
    edited = asking(edited, server, again=True)[0]
    edited.save(tmp_path / "topics")
    for own in (Topics.load(tmp_path / "topics", topics.model), with_model(edited, topics.model, None)):
        table = own.summary().set_index("topic")
        assert table["generated_summary"][first.number] == "My own words."
        assert table["name"][2] == "Mine" and table["generated_name"].tolist() == [True, False, True]
    assert [name.startswith("All") for name in answered.merge(1, 2).names().values()] == [False, True]
    again = refit(edited, 5)
    assert again.summary().set_index("topic")["generated_summary"][first.number] == "My own words."
    assert again.codebook.answers.translations("en") == edited.codebook.answers.translations("en")
    assert again.undo().steps == edited.steps

    edited.save_codebook(tmp_path / "codebook")
    assert not any(b"So to say" in path.read_bytes() for path in (tmp_path / "codebook").iterdir())
    kept = (topics.corpus.table["language"] == "en").to_numpy()
    corpus = Corpus(topics.corpus.table[kept].reset_index(drop=True))
    fewer = with_documents(edited, topics.model, corpus, topics.model.infer(corpus), kept)
    assert "Paket" in str(edited.steps[1:]) and "Paket" not in str(fewer.steps[1:])
    assert fewer.names()[1] == edited.names()[1] and "My own words." in str(fewer.steps[1:])
    corpus = Corpus(
        topics.corpus.table.assign(text=topics.corpus.table["text"].str.replace("Paket", "Päckchen"))
    )
    updated = with_documents(
        edited, topics.model, corpus, topics.model.infer(corpus), np.ones(len(kept), bool)
    )
    assert "Paket" not in str(updated.steps[1:]) and "Passwort" in str(updated.steps[1:])


@pytest.mark.parametrize(
    "nonsense",
    [
        lambda prompt: "",
        lambda prompt: "Purple elephants dance",
        lambda prompt: "I'm sorry, but I cannot help with that request today, my friend.",
        lambda prompt: "parcel invoice password " * 30,
        lambda prompt: "45% " + sensible(prompt).rpartition(">")[2],
        lambda prompt: "Half of all " + sensible(prompt).rpartition(">")[2],
        lambda prompt: "<img src=x> " + sensible(prompt).rpartition(">")[2],
        lambda prompt: (200, '{"choices": [{"message": {"content": null}}]}'),
    ],
    ids=[
        "empty",
        "another subject",
        "a refusal",
        "endless",
        "a number",
        "a number in words",
        "markup",
        "null",
    ],
)
def test_nonsense_leaves_the_offline_names_with_a_message(topics, server, nonsense):
    server.answer = lambda prompt: nonsense(prompt) if "heading" in prompt else sensible(prompt)
    answered, problems = asking(topics, server)
    assert answered.names() == topics.names() and "Left out 3 answers" in problems and "6 of 9" in problems


def test_no_number_and_no_name_twice_comes_from_it(topics, server):
    def answer(prompt):
        if "heading" in prompt:
            return "Parcel, invoice and password"
        return sensible(prompt).replace("19", "91").replace("Guests", "12 guests")

    server.answer = answer
    answered = asking(topics, server)[0]
    assert len(set(answered.names().values())) == 3
    assert not any(map(str.isdigit, "".join(own.text for own in answered.codebook.answers.answers)))


@pytest.mark.parametrize(
    "failure, cause",
    [
        ((401, f'{{"error": {{"message": "Bad key {KEY}"}}}}'), "wants a key"),
        ((404, "{}"), "no such model"),
        ((500, KEY), "status 500"),
        ((307, ""), "status 307"),
        ((200, "<html>"), "does not follow"),
        ((200, '{"choices": []}'), "does not follow"),
        (None, "no answer in"),
    ],
)
def test_a_failure_keeps_what_came_and_names_its_cause_but_not_the_key(
    topics, server, monkeypatch, failure, cause
):
    monkeypatch.setenv("MBAY_LLM_KEY", KEY)
    monkeypatch.setattr("mbay_app.analysis.llm._TIMEOUT", 60 if failure else 1)
    server.answer = lambda prompt: (
        sensible(prompt) if len(server.requests) < 2 else failure or time.sleep(2) or ""
    )
    answered, problems = asking(topics, server)
    assert cause in problems and "1 of 9" in problems and KEY not in problems
    assert len(answered.codebook.answers.answers) == 1 and len(server.requests) <= 3
    assert {path for path, _, _ in server.requests} == {"/v1/chat/completions"}


def test_a_server_that_is_gone_changes_nothing(topics, server):
    server.shutdown()
    server.server_close()
    answered, problems = asking(topics, server)
    assert answered is topics and "cannot be reached" in problems


def test_a_server_on_this_machine_is_not_reached_through_a_proxy(topics, server, monkeypatch):
    with serving() as proxy:
        monkeypatch.setenv("http_proxy", proxy.address)
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        asking(topics, server, with_quotes=False)
    assert server.requests and not proxy.requests


def test_the_key_is_this_addresses_own(topics, server, monkeypatch):
    ring = {}
    monkeypatch.setattr("keyring.set_password", lambda *own: ring.update({own[:2]: own[2]}))
    monkeypatch.setattr("keyring.get_password", lambda *own: ring.get(own))
    for name in ("OPENAI_API_KEY", "OPENAI_ORG_ID"):
        monkeypatch.setenv(name, "for-another-service")
    Endpoint.of(server.address + "/other", "tiny").store_key("for-another-address")
    asking(topics, server, with_quotes=False)
    assert "for-another" not in str(server.requests)
    Endpoint.of(server.address + "/v1/chat/completions", "tiny").store_key(KEY)
    asking(topics, server, with_quotes=False)
    assert server.requests[-1][1]["authorization"] == f"Bearer {KEY}"


@pytest.mark.parametrize(
    "address", ["", "localhost:11434", "http://", f"http://me:{KEY}@here/v1", f"http://here/?k={KEY}"]
)
def test_an_address_is_whole_and_holds_no_key(address):
    with pytest.raises(MBayError) as refusal:
        Endpoint.of(address, "tiny")
    assert KEY not in str(refusal.value)


def test_the_command_sends_nothing_until_told_and_writes_no_key(tickets, server, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MBAY_LLM_KEY", KEY)
    tickets.to_csv("tickets.csv", index=False)
    flags = ["--llm", server.address, "--llm-model", "tiny"]
    line = ["topics", "tickets.csv", "--out", "out", "--topics", "3", "--no-clauses", *flags]
    said = CliRunner().invoke(cli, line, catch_exceptions=False).stderr
    assert "Its words: " in said and "Nothing was sent" in said and not server.requests
    assert "generated_name" not in pd.read_csv("out/topics.csv")

    server.answer = lambda prompt: f"Parcel {KEY}" if prompt.startswith("Translate") else sensible(prompt)
    said = CliRunner().invoke(cli, [*line, "--yes"], catch_exceptions=False).stderr
    for name in ("topics", "themes"):
        assert pd.read_csv(f"out/{name}.csv")["generated_name"].all()
    assert pd.read_csv("out/documents.csv")["topic_name"].str.startswith("All about").all()
    assert KEY not in said and not any(KEY.encode() in own.read_bytes() for own in tmp_path.rglob("*.*"))
