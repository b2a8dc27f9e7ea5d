"""The examples of the user docs work. To try those of another checkout, name it in MBAY_DOCS.

The Python blocks and `mbay` lines of a page run in order, in one folder. A table that they read is made from
a demo. Of the commands that cannot run here, and of those inside a sentence, only the flags are checked.
"""

import os
import re
import shlex
import shutil
from itertools import pairwise
from pathlib import Path

import pandas as pd
import pytest
from markdown_it import MarkdownIt
from typer.testing import CliRunner

from mbay_app.cli.main import cli

ROOT = Path(__file__).parents[1]
DOCS = Path(os.environ.get("MBAY_DOCS") or ROOT)
PAGES = [DOCS / "README.md", *sorted(DOCS.glob("docs/*.md"))]

COMMAND = re.compile(r"^(?:\$ )?(?:\S*[/\\])?mbay ([a-z].*)", re.MULTILINE)
# These serve, train, download or compile, or have a placeholder such as DOCS.
CANNOT_RUN = re.compile(
    r"^(app|train|extend|add-language|adapt|fetch|check-device)\b|st:|umap|\$\(|\b[A-Z]{4,}\b|\.\.\.| N\b"
)
INPUT_TABLE = re.compile(r"(?<!--out )(?<!--shares )(?<!> )(?<![\w./-])[\w./-]+\.(?:csv|xlsx)\b")


def examples(page):
    """Yield ("python", code), ("command", line) and ("mention", line), each line without its `mbay`."""
    for token in MarkdownIt().parse(page.read_text(encoding="utf-8")):
        if token.info == "python":
            yield "python", token.content
        elif token.type in ("fence", "code_block"):
            yield from (("command", line) for line in COMMAND.findall(token.content.replace("\\\n", " ")))
        for span in token.children or ():
            if span.type == "code_inline":
                yield from (("mention", line) for line in COMMAND.findall(span.content))


def arguments_of(line):
    """Optional parts in brackets are taken, and a redirection is left out."""
    return shlex.split(re.sub(r"[\[\]]| > \S+", "", line), comments=True)


def provide_table(path):
    if re.search("review|survey|feedback|answer", path.name):
        table = pd.read_csv(ROOT / "assets" / "demo-feedback.csv").assign(weight=1.0)
    else:
        table = pd.read_csv(ROOT / "assets" / "demo.csv")
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".xlsx":
        survey = table.rename(columns={"text": "Q3"}).assign(Q4="")[:60]
        survey.to_excel(path, sheet_name="Answers", index=False, engine="xlsxwriter")
    else:
        table.to_csv(path, index=False)


def check_flags(line):
    """The command's help must list each flag, and each value of a flag that has choices."""
    name, *words = arguments_of(line)
    usage = CliRunner().invoke(cli, [name, "--help"])
    assert usage.exit_code == 0, line
    choices = dict(re.findall(r"(?:^  | / )(--[\w-]+)(?: [<\[](\S+\|\S+)[>\]])?", usage.stdout, re.MULTILINE))
    for flag, value in pairwise([*words, ""]):
        if flag.startswith("--"):
            assert flag in choices, line
            if choices[flag] and value.islower():
                assert set(value.split("|")) <= set(choices[flag].split("|")), line


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_work(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("MBAY_MODEL", raising=False)
    Path("assets").mkdir()
    for demo in ROOT.glob("assets/demo*.csv"):
        shutil.copy(demo, "assets")
    variables = {}
    for kind, example in examples(page):
        if kind == "mention" or (kind == "command" and CANNOT_RUN.search(example)):
            check_flags(example)
            continue
        for path in map(Path, INPUT_TABLE.findall(example)):
            if not path.exists():
                provide_table(path)
        if kind == "python":
            exec(example, variables)
        else:
            result = CliRunner().invoke(cli, arguments_of(example), catch_exceptions=False)
            assert result.exit_code == 0, f"mbay {example}\n{result.output}"


def test_examples_of_each_kind_are_found():
    assert {kind for page in PAGES for kind, _ in examples(page)} == {"python", "command", "mention"}


@pytest.mark.parametrize("line", ["chart docs.csv", "map docs.csv --lay umap", "map docs.csv --layout tsne"])
def test_a_wrong_command_flag_or_choice_is_noticed(line):
    with pytest.raises(AssertionError):
        check_flags(line)
