import os
import subprocess
import sys

import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score
from typer.testing import CliRunner

from mbay_app.cli import topic_files
from mbay_app.cli.main import cli
from mbay_core import MBayError


@pytest.fixture
def arguments(table, toy_model_folder, tmp_path):
    with_gap = pd.concat([table, pd.DataFrame({"text": ["123"], "language": "en", "label": "none"})])
    with_gap.assign(id=[f"{row:03}" for row in range(len(with_gap))]).to_csv(tmp_path / "in.csv", index=False)
    return ["topics", str(tmp_path / "in.csv"), "--model", str(toy_model_folder)]


def test_two_fresh_processes_with_one_seed_write_the_same(arguments, tmp_path):
    command = [
        sys.executable,
        "-m",
        "mbay_core",
        *arguments,
        "--topics",
        "9",
        "--seed",
        "3",
        "--group-copies",
    ]
    runs = [
        subprocess.Popen([*command, "--out", tmp_path / name], env=os.environ | {"PYTHONHASHSEED": name})
        for name in "12"
    ]
    assert [run.wait() for run in runs] == [0, 0]
    for name in ("documents.csv", "topics.csv", "words.csv"):
        assert (tmp_path / "1" / name).read_bytes() == (tmp_path / "2" / name).read_bytes()


@pytest.mark.parametrize("sample", [1000, 70])
def test_the_tables_cover_every_document_in_order(arguments, table, tmp_path, monkeypatch, sample):
    monkeypatch.setattr(topic_files, "_SAMPLE", sample)
    monkeypatch.setattr(topic_files, "_CHUNK", 40)
    CliRunner().invoke(cli, [*arguments, "--out", str(tmp_path / "out")], catch_exceptions=False)
    documents = pd.read_csv(tmp_path / "out" / "documents.csv", dtype={"id": str})
    assert documents.columns[:4].tolist() == ["id", "language", "topic", "probability"]
    assert documents["id"].tolist() == [f"{row:03}" for row in range(161)]
    assert adjusted_rand_score(table["label"], documents["theme"][:160]) == 1
    assert documents.loc[160, "note"] == "no word that the model knows"
    themes, topics = (pd.read_csv(tmp_path / "out" / name) for name in ("themes.csv", "topics.csv"))
    assert themes["documents"].tolist() == topics.groupby("theme")["documents"].sum().tolist() == [40] * 4
    assert set(topics["theme_name"]) == set(themes["name"])
    mentions = pd.read_csv(tmp_path / "out" / "mentions.csv", dtype={"id": str})
    assert (
        mentions[["id", "topic"]].to_numpy().tolist() == documents[["id", "topic"]][:160].to_numpy().tolist()
    )
    words = pd.read_csv(tmp_path / "out" / "words.csv")
    assert words.columns.tolist() == ["topic", "language", "rank", "word", "weight"]
    assert set(words["language"]) == {"en", "de", "fr"}
    assert documents["topic_name"][0] in (tmp_path / "out" / "report.html").read_text(encoding="utf-8")


def test_a_file_in_the_place_of_the_folder_is_refused(arguments):
    with pytest.raises(MBayError, match="Cannot write to the folder"):
        CliRunner().invoke(cli, [*arguments, "--out", arguments[1]], catch_exceptions=False)


def test_a_run_that_fails_leaves_the_earlier_files_as_they_were(arguments, tmp_path, monkeypatch):
    out = tmp_path / "out"
    (out / ".unfinished").mkdir(parents=True)
    earlier = dict.fromkeys(("documents.csv", "report.html"), "earlier")
    for name, text in earlier.items():
        (out / name).write_text(text)

    def refuse(*_):
        raise MBayError("The disk is full.")

    monkeypatch.setattr("mbay_app.cli.topic_files.report_bytes", refuse)
    with pytest.raises(MBayError, match="disk is full"):
        CliRunner().invoke(cli, [*arguments, "--out", str(out)], catch_exceptions=False)
    assert {path.name: path.read_text() for path in out.iterdir()} == earlier


def test_the_command_states_the_ratings_scale_and_takes_another(arguments, tmp_path):
    table = pd.read_csv(tmp_path / "in.csv")
    words = (["good", "poor", "fair", "n/a"] * len(table))[: len(table)]
    amounts = [f"1.{n + 100}" for n in range(len(table))]
    table.assign(score=amounts, rating=words).to_csv(tmp_path / "in.csv", index=False)
    run = [*arguments, "--out", str(tmp_path / "out")]
    said = CliRunner().invoke(cli, run, catch_exceptions=False).stderr
    assert "'1.100' can mean 1.100 or 1100" in said
    assert f"'poor' = 1, 'fair' = 2, 'good' = 3. Documents left out: {len(table) // 4} with no answer" in said
    CliRunner().invoke(cli, [*run, "--rating", "rating", "--scale", "good,fair,poor"], catch_exceptions=False)
    assert "poor&#39; = 3" in (tmp_path / "out" / "report.html").read_text("utf-8")
