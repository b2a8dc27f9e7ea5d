"""What is handed on has no personal data, with the starter model on made-up tickets of made-up people."""

import io
import itertools
import re

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from mbay_app.analysis.breakdown import Breakdown
from mbay_app.cli import topic_files
from mbay_app.cli.main import cli
from mbay_app.project.home import start_project
from mbay_app.project.tasks.clustering import topic_parts
from mbay_core import Corpus, Model, Topics
from mbay_core.assets import assets_folder
from tests.analysis.pages import show

PERSONAL = re.compile(
    r"(?i)\b(maria|keller|graham|smith|hans|meier|okafor|мария|келлер|müßig)\b|example\.|4111 1|234 56|7946 0"
)
SUBJECTS = {
    "parcel": ("The parcel", "My parcel", "Our parcel", "That parcel"),
    "invoice": ("The invoice", "My invoice", "Our invoice", "That invoice"),
    "password": ("The password", "My password", "Our password", "That password"),
}
TROUBLES = {
    "parcel": ("was lost by the courier", "came late by courier", "was damaged in delivery"),
    "invoice": ("shows the wrong amount", "charges the tax twice", "lists a payment too many"),
    "password": ("fails at the login", "cannot be reset for my account", "locks my login"),
}
DETAILS = (
    "so write to Maria.Keller@example.org or jürgen.müßig@example.de",
    "so ring 0171 - 234 56 78 or +44 20 7946 0958",
    "and it was card 4111 1111 1111 1111",
)
SIGNATURES = {
    "parcel": " Best regards, Maria Keller",
    "invoice": " -- Graham Smith, Senior Buyer",
    "password": "\nMit freundlichen Grüßen\nHans Meier",
}


@pytest.fixture(scope="module")
def tickets():
    texts = [
        f"{'Dear Mr Okafor, ' * (subject == 'invoice')}{start} {trouble} {detail}.{SIGNATURES[subject]}"
        for subject in SUBJECTS
        for start, trouble, detail in itertools.product(SUBJECTS[subject], TROUBLES[subject], DETAILS)
    ]
    return pd.DataFrame({"text": texts, "language": "en", "reply": "We will ring you, Ms Keller"})


def content(path):
    if path.suffix == ".parquet":
        return (
            pd.read_parquet(path).map(lambda cell: re.sub(r"^-?\d{16,}$", "", str(cell))).to_csv()
        )  # digests
    return "" if path.suffix == ".safetensors" else path.read_text("utf-8")


@pytest.fixture
def run(tickets, tmp_path, monkeypatch):
    """Run a command beside tickets.csv, and return its files' texts and what it said."""
    monkeypatch.chdir(tmp_path)
    tickets.to_csv("tickets.csv", index=False)

    def files(line):
        said = CliRunner().invoke(cli, [*line.split(), "--out", "out"], catch_exceptions=False).stderr
        return {path.name: content(path) for path in (tmp_path / "out").rglob("*.*")} | {"said": said}

    return files


def leaks(files):
    return {name: found[0] for name, text in files.items() if (found := PERSONAL.search(text))}


def read(text):
    return pd.read_csv(io.StringIO(text), keep_default_na=False)


@pytest.mark.parametrize("signatures", ["--drop-footers", "--no-drop-footers"])
@pytest.mark.parametrize("cut", ["--clauses", "--no-clauses --topics 3"])
def test_no_file_of_the_command_has_personal_data(run, cut, signatures, monkeypatch):
    monkeypatch.setattr(topic_files, "_SAMPLE", 90)  # the others are assigned in chunks
    files = run(f"topics tickets.csv --text-column text {cut} {signatures}")
    assert leaks(files) == {}
    assert "[e-mail]" in files["mentions.csv"] and "[number]" in files["mentions.csv"]
    # In a whole document, the clause with the name may mention no topic.
    assert "[name]" in files["mentions.csv"] or signatures == "--drop-footers" or "--no-clauses" in cut
    assert re.search(r'<p lang="en" dir="auto">[^<]*\[(e-mail|number)\]', files["report.html"])
    assert all(subject in " ".join(read(files["topics.csv"])["terms"]) for subject in SUBJECTS)


def test_no_quotes_leaves_no_text_and_with_text_keeps_it_whole(run, tickets):
    quoting = read(run("topics tickets.csv --text-column text")["mentions.csv"])
    files = run("topics tickets.csv --text-column text --no-quotes")
    assert not any(trouble in text for own in TROUBLES.values() for trouble in own for text in files.values())
    assert "<blockquote" not in files["report.html"]
    pd.testing.assert_frame_equal(read(files["mentions.csv"]), quoting.assign(passage=""))

    files = run("topics tickets.csv --text-column text --no-quotes --with-text")
    assert read(files["documents.csv"])["text"].tolist() == tickets["text"].tolist()
    assert list(leaks(files)) == ["documents.csv"] and "holds the whole texts" in files["said"]


def test_the_report_does_not_cite_an_address_as_an_id(run, tickets):
    tickets.assign(id=[f"c{row}@example.org" for row in tickets.index]).to_csv("tickets.csv", index=False)
    report = run("topics tickets.csv --text-column text")["report.html"]
    assert "<bdi>[e-mail]</bdi>" in report and "example" not in report


def test_what_is_new_has_a_masked_example_or_none(run, tickets):
    tickets[36:].to_csv("earlier.csv", index=False)
    tickets[:36].to_csv("tickets.csv", index=False)
    files = run("emerging tickets.csv --against earlier.csv --text-column text")
    assert leaks(files) == {}
    assert re.search(r"\[(number|e-mail)\]\.$", read(files["groups.csv"])["example"][0])
    files = run("emerging tickets.csv --against earlier.csv --text-column text --no-drop-footers")
    assert leaks(files) == {}
    assert read(files["groups.csv"])["example"][0].endswith("Best regards, [name]")
    files = run("emerging tickets.csv --against earlier.csv --text-column text --no-quotes")
    assert set(read(files["groups.csv"])["example"]) == {""}


def test_a_topic_that_is_only_mentioned_is_quoted_masked(tickets, monkeypatch):
    monkeypatch.setattr("mbay_app.analysis.breakdown.quotes", lambda *_: [])  # as if it were no main topic
    topics = Topics.fit(Model.load(), tickets[["text", "language"]], 9, clauses=True)
    everyone = np.ones(len(tickets), bool)
    breakdown = Breakdown(topics.corpus, topics, "topic", "en", everyone, topics.mentions())
    quoted = " ".join(quote.text for number in topics.numbers for quote in breakdown.quotes(number, 9))
    assert "[" in quoted and not PERSONAL.search(quoted)


def test_a_public_figure_still_names_a_topic_and_a_signers_name_may_be_a_subject():
    days = ("Monday", "Tuesday", "Friday", "Sunday")
    deeds = ("spoke in parliament", "met the cabinet", "lost the vote", "faced the press")
    breads = ("sold fresh bread", "burnt the cake", "had warm rolls", "made a pie")
    texts = [f"On {day} Angela Merkel {deed}." for day in days for deed in deeds]
    texts += [f"On {day} the baker {bread}." for day in days for bread in breads]
    texts += [f"My train was late on {day} at {hour}. Regards, Tom Baker" for day in days for hour in "123"]
    names = Topics.fit(
        Model.load(), pd.DataFrame({"text": texts, "language": "en"}), 3, clauses=False
    ).names()
    merkel, baker, train = (
        next(name for name in names.values() if word in name.lower()) for word in ("merkel", "baker", "train")
    )
    assert "Angela Merkel" in merkel and baker != train and not re.search("(?i)tom|baker", train)


def test_the_export_page_masks_what_is_handed_on_and_can_leave_out_all_text(tickets, tmp_path, monkeypatch):
    monkeypatch.setenv("MBAY_HOME", str(tmp_path))
    corpus, offered = Corpus.from_table(tickets), {}
    project = start_project("Tickets", corpus, assets_folder() / "starter")
    project.save_parts(topic_parts(Topics.fit(Model.load(), corpus, 3)))
    monkeypatch.setattr("streamlit.download_button", lambda label, make, **_: offered.update({label: make}))
    monkeypatch.setattr("mbay_app.views.export.start_download", lambda _, file: offered.update(report=file))

    def downloads(app):
        next(button for button in app.button if button.label == "Report (HTML)").click().run()
        files = {name: make().decode("utf-8-sig") for name, make in offered.items() if "CSV" in name}
        sheets = pd.read_excel(io.BytesIO(offered["Workbook (xlsx)"]()), sheet_name=None, engine="calamine")
        files |= {name: sheet.to_csv() for name, sheet in sheets.items()}
        return files | {"report": offered["report"].decode()}

    files = downloads(app := show("export", project))
    assert set(leaks(files)) == {"Documents (CSV)", "Documents"}
    assert read(files["Documents (CSV)"])["text"].tolist() == tickets["text"].tolist()
    assert all("[number]" in files[name] for name in ("Mentions (CSV)", "Mentions"))

    files = downloads(app.checkbox[0].uncheck().run())
    assert leaks(files) == {} and len(read(files["Documents (CSV)"])) == len(tickets)
    assert not any(trouble in text for own in TROUBLES.values() for trouble in own for text in files.values())
