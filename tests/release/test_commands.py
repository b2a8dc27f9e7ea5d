"""The command lines of the release 1a8d341. Later versions may accept more, but never less."""

import io
import json
import subprocess
import sys
import tomllib
from pathlib import Path
from pkgutil import resolve_name

import pandas as pd
import pyarrow.parquet as pq
import pytest
from typer.main import get_command
from typer.testing import CliRunner

from mbay_app.cli.main import cli
from mbay_core import Model

ROOT = Path(__file__).parents[2]

# A flag alone takes no value. Otherwise its values follow: all the choices, or the ends of the range.
# A flag that ends in "..." can be repeated.
READING = """--text-column...=a --keep-apart --id-column=a --language-column=a --label-column=a
    --date-column=a --split-column=a --language=de --sheet...=a --encoding=cp1252 --delimiter=tab
    --quotes=auto|wrap|text --header-row=0|3 --date-order=dmy|mdy|ymd --folders=auto|label|language|ignore
    --text-unit=auto|file|paragraph|line"""
DEVICE, SEED = "--device=auto|cpu|cuda|mps", "--seed=0|4294967295"
PLACING = f"""{READING} {DEVICE} {SEED} --model=folder|st:MiniLM --long-documents=truncate|average
    --inference=fast|converged"""
LABELLING = "--label-separator=; --centre --no-centre --self-train --no-self-train"
# For each command: what it cannot do without, and its flags.
COMMANDS = {
    "app": ("", "--port=1|65535 --browser --no-browser --serve-to-others=localhost --host-name...=desk"),
    "topics": (
        "a.csv --out o",
        f"""{PLACING} --out=o --topics=1|200 --words=1 --relevance=0|0.5|1 --names-in=de --correct-languages
        --no-correct-languages --group-copies --drop-footers --ignore...=a,b --paragraphs""",
    ),
    "classify": (
        "a.csv --out o.csv",
        f"""{PLACING} {LABELLING} --out=o.csv --train...=b.csv --labels=a,b --load=o --save=o
        --classifier=GLC|GLCU|GLCU-P|LR|LRU|LRU-P|MLP|AP --train-language=en --threshold=0|0.5|1
        --always-label --probabilities""",
    ),
    "transfer": (
        "a.csv --out o.csv",
        f"""{PLACING} {LABELLING} --out=o.csv --classifier...=GLC|GLC,LR|all --sources=en,de --targets=en,de
        --group-column=id --resample --splits=2|100 --max-documents=10""",
    ),
    "search": ("query a.csv", f"{PLACING} --top=1 --query-language=en"),
    "embed": ("a.csv --out o.parquet", f"{PLACING} --out=o.parquet"),
    "train": (
        "a.tsv --out o",
        f"""{DEVICE} {SEED} --out=o --languages=en,de --encoder=mbay|bicvm-add|bicvm-bi|laser --dim=1|4096
        --vocabulary=2 --epochs=1 --doc --noise=1 --steps=1 --layers=1 --piece-dim=1 --decoder-dim=1""",
    ),
    "extend": (
        "a.tsv --languages sw --out o",
        f"{DEVICE} {SEED} --out=o --languages=sw,ha --model=folder --vocabulary=2 --epochs=1",
    ),
    "add-language": ("sv", f"{READING} {DEVICE} --out=o --model=folder --text...=a.csv --vocabulary=2"),
    "adapt": ("a.csv", f"{READING} {DEVICE} --out=o --model=folder --min-documents=1 --max-words=1"),
    "fetch": ("opus", "--languages=en,de --corpus=Books --out=o --mirror=http://localhost"),
}


def parse(name, arguments):
    """Check a command line without running it. An unknown flag or a refused value raises."""
    return get_command(cli).commands[name].make_context(name, list(arguments))


@pytest.mark.parametrize("name", COMMANDS)
def test_every_flag_and_choice_is_accepted(name):
    required, flags = (text.split() for text in COMMANDS[name])
    command = parse(name, required).command
    repeatable = {flag for option in command.params if option.multiple for flag in option.opts}
    for entry in flags:
        spelled, _, values = entry.partition("=")
        flag = spelled.removesuffix("...")
        for value in values.split("|"):
            command.make_context(name, [*required, flag, value] if value else [*required, flag])
        assert flag == spelled or flag in repeatable, flag


@pytest.mark.parametrize("name", sorted(COMMANDS.keys() - {"app", "fetch"}))
def test_the_last_argument_can_be_repeated(name):
    parsed = parse(name, [*COMMANDS[name][0].split(), "another"]).params.values()

    assert any(isinstance(v, list | tuple) and len(v) == 2 and str(v[1]) == "another" for v in parsed)


@pytest.mark.parametrize("source", ["sib200", "masakhanews", "ntrex", "opus", "SIB200"])
def test_every_source_is_accepted(source):
    assert source.lower() in parse("fetch", [source]).params.values()


def test_both_ways_to_start():
    listed = subprocess.run([sys.executable, "-m", "mbay_core", "--help"], capture_output=True, check=True)
    script = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]["scripts"][
        "mbay"
    ]

    assert set(COMMANDS) <= set(listed.stdout.decode(errors="replace").split())
    assert callable(resolve_name(script))


@pytest.fixture
def mbay(toy_world, toy_model_folder, tmp_path, monkeypatch):
    """Runs a command beside docs.csv, whose last row is empty, and labelled.csv, its English rows."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MBAY_MODEL", str(toy_model_folder))
    table = pd.concat([toy_world.documents(10, code) for code in ("en", "de")], ignore_index=True)
    table.loc[len(table)] = ["", "en", ""]
    table.insert(0, "id", [f"d{row}" for row in table.index])
    table.to_csv("docs.csv", index=False)
    table[:40].to_csv("labelled.csv", index=False)

    def run(line, *more):
        result = CliRunner().invoke(cli, [*line.split(), *more], catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.stdout

    return run


def read(path, columns):
    table = pd.read_parquet(path) if path.endswith(".parquet") else pd.read_csv(path)
    assert [name for name in table if name in columns.split()] == columns.split()
    return table


def read_documents(path, columns):
    """Every input row comes out, in order, and only the one that cannot be placed has to have a note."""
    table = read(path, columns)
    assert table["id"].tolist() == [f"d{row}" for row in range(81)]
    assert table["source"].str.contains("docs.csv").all()
    assert table["language"][:80].tolist() == ["en"] * 40 + ["de"] * 40
    assert table["note"].fillna("").iloc[-1]
    return table[:80]


def test_topics(mbay):
    mbay("topics docs.csv --out found --topics 4 --words 3 --names-in de --group-copies")

    columns = "id language topic probability topic_name second_topic second_probability note source"
    documents = read_documents("found/documents.csv", columns)
    topics = read("found/topics.csv", "topic name documents share stability").set_index("topic")
    words = read("found/words.csv", "topic language rank word weight")
    assert "copy_of" in documents and len(topics) == 4
    assert documents["topic"].value_counts().to_dict() == topics["documents"].to_dict()
    assert documents["topic_name"].dropna().tolist() == topics["name"][documents["topic"].dropna()].tolist()
    assert (set(words["language"]), set(words["rank"])) == ({"en", "de", "fr"}, {1, 2, 3})
    assert "<html" in Path("found/report.html").read_text(encoding="utf-8")


def test_classify(mbay, toy_world):
    names = "; ".join(f"{s}: {', '.join(toy_world.words(s, 'fr')[:5])}" for s in toy_world.subjects)

    mbay("classify docs.csv --train labelled.csv --out trained.csv --save kept --probabilities")
    mbay("classify docs.csv --load kept --out loaded.csv")
    mbay("classify docs.csv --out named.csv --train-language fr --always-label --labels", names)

    columns = "id language label probability status closest note source"
    trained, loaded, named = (read_documents(f"{way}.csv", columns) for way in ("trained", "loaded", "named"))
    for table in (trained, loaded, named):
        assert (table["label"] == list(toy_world.subjects) * 20).mean() > 0.8
        assert set(table["status"]) <= {"sure", "unsure", "no class"}
    assert trained["label"].equals(loaded["label"])
    assert {f"p({subject})" for subject in toy_world.subjects} <= set(trained)


def test_transfer(mbay):
    mbay("transfer docs.csv --out transfer.csv --classifier GLC,LR --sources en --splits 2 --group-column id")

    table = read(
        "transfer.csv", "classifier source target accuracy std macro_f1 macro_f1_std documents splits"
    )
    pairs = set(table[["classifier", "source", "target"]].itertuples(index=False, name=None))
    assert pairs == {(method, "en", target) for method in ("GLC", "LR") for target in ("en", "de")}
    assert table["accuracy"].between(0.8, 1).all() and set(table["splits"]) == {2}


def test_search(mbay, toy_world):
    query = " ".join(toy_world.words("sports", "fr")[:5])

    hits = pd.read_csv(io.StringIO(mbay("search --top 5 --query-language fr", query, "docs.csv")))

    assert list(hits)[:5] == ["id", "language", "score", "text", "source"]
    assert hits["score"].is_monotonic_decreasing
    assert pd.read_csv("docs.csv", index_col="id")["label"][hits["id"]].tolist() == ["sports"] * 5


def test_train_extend_and_embed(mbay, toy_world):
    toy_world.parallel(300, ["en", "de", "sw"]).to_csv("text.tsv", sep="\t", index=False)

    mbay("train text.tsv --languages en,sw --dim 4 --epochs 1 --out small")
    mbay("extend text.tsv --languages de --model small --epochs 1 --out large")
    mbay("embed docs.csv --model large --out vectors.parquet")

    table = read_documents("vectors.parquet", "id language mean variance")
    assert set(table["mean"].map(len)) == set(table["variance"].map(len)) == {4}
    assert set(table["words"]) == {30} and set(table["language_confidence"]) == {1}
    assert table["coverage"].between(0.5, 1).all()
    assert pd.read_parquet("vectors.parquet")["mean"].iloc[-1] is None
    about = json.loads(pq.read_schema("vectors.parquet").metadata[b"mbay"])
    assert (about["model"], about["inference"]) == (Model.load("large").fingerprint, "fast")
