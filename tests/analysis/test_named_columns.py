"""A column that the user names for something stays what it is, and so does one that gives the label."""

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from mbay_app.analysis.overview import filter_choices
from mbay_app.cli.main import cli
from mbay_core import MBayError, read_corpus
from mbay_core.io import Log, ReadOptions, read_all
from tests.io.samples import put, statistics


@pytest.fixture
def run(toy_world, toy_model_folder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    texts = toy_world.documents(15, "en")["text"]

    def run(line, **columns):
        cells = {name: np.resize(values, len(texts)) for name, values in columns.items()}
        pd.DataFrame({"text": texts, **cells}).to_csv("docs.csv", index=False)
        arguments = [*line.split(), "docs.csv", "--language", "en", "--model", toy_model_folder]
        return CliRunner().invoke(cli, arguments, catch_exceptions=False).output

    return run


@pytest.mark.parametrize(
    ("flags", "name", "values"),
    [
        ("--by market", "market", ["Iberia", "Nordics"]),
        ("--by MARKET", "Market", ["Iberia", "Nordics"]),
        ("--by category", "category", ["Iberia", "Nordics"]),
        ("--by market --label-column market", "market", ["Iberia", "Nordics"]),
        ("--by source", "source", ["Iberia", "Nordics"]),
        ("--by Label", "Label", ["Iberia", "Nordics"]),
        ("--by Sprache", "Sprache", ["en-GB", "en-US"]),
        ("--by year", "Year", ["2031", "2032"]),
        ("--by created_at", "created_at", ["2031-05-01", "2032-05-01"]),
        ("--by Date", "date", ["2031-05-01", "2032-05-01"]),
        ("--by id", "id", ["shop-71", "shop-72"]),
    ],
)
def test_the_report_is_broken_down_by_the_column(run, tmp_path, flags, name, values):
    output = run(f"topics --out found {flags}", **{name: values})
    assert "taken for the label" not in output
    report = (tmp_path / "found" / "report.html").read_text("utf-8")
    assert all(value in report for value in values)


@pytest.mark.parametrize("flags", ["--rating sentiment", "--rating Sentiment", ""])
def test_a_sentiment_is_the_rating(run, flags):
    output = run(f"topics --out found {flags}", sentiment=["negative", "neutral", "positive"])
    assert "The scale of 'sentiment' is 'negative' = -1" in output


def test_a_column_called_note_can_be_the_rating(run):
    assert "is 1 to 5" in run("topics --out found --rating note", note=[1, 2, 3, 4, 5])


def test_a_column_that_is_not_there_is_still_an_error(run):
    with pytest.raises(MBayError, match=r"no column 'region'.*market"):
        run("topics --out found --by region", market=["Iberia", "Nordics"])


def test_the_group_column_is_not_the_label(run, toy_world, tmp_path):
    run("transfer --out t.csv --group-column Category", category=range(20), topic=toy_world.subjects)
    assert pd.read_csv(tmp_path / "t.csv")["accuracy"].min() > 0.9


def test_naming_one_column_gives_no_other_its_role(tmp_path):
    rows = "".join(
        f"Der Bus kam heute wieder viel zu spät,{row % 3},{'AB'[row % 2]},de\n" for row in range(9)
    )
    path = put(tmp_path, "a.csv", f"text,stars,depot,Sprache\n{rows}")
    table = read_all(path, ReadOptions(other_columns=("stars", "sprache")), Log()).table
    assert set(table["label"]) == {""}
    assert set(table["language"]) == set(table["Sprache"]) == {"de"}


def test_a_surveys_variable_can_be_named_by_its_code(toy_world, toy_model_folder, tmp_path):
    columns = {"text": toy_world.documents(5, "en")["text"].tolist(), "Q3": [1, 2, 3, 4, 5] * 4}
    path = put(tmp_path, "a.sav", statistics("sav", columns, column_labels={"Q3": "How was the trip?"}))
    line = ["topics", str(path), "--out", str(tmp_path / "found"), "--rating", "q3", "--language", "en"]
    result = CliRunner().invoke(cli, [*line, "--model", toy_model_folder], catch_exceptions=False)
    assert "The scale of 'How was the trip?' is 1 to 5" in result.output


def test_the_labels_column_is_offered_once_under_its_own_name(toy_world, toy_model, tmp_path):
    toy_world.documents(3, "en").rename(columns={"label": "desk"}).to_csv(tmp_path / "a.csv", index=False)
    corpus = read_corpus(tmp_path / "a.csv")
    assert corpus.table["label"].tolist() == corpus.table["desk"].tolist()
    assert list(filter_choices(corpus, toy_model.infer(corpus))) == ["desk"]
