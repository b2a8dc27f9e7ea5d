from dataclasses import fields
from inspect import getdoc, signature

import typer
from typer.testing import CliRunner

from mbay_app.cli.options import _FLAGS, DocumentsArgument, Reading, reading_flags
from mbay_core import read_corpus
from mbay_core.io.options import ReadOptions
from tests.io.samples import put


def test_flags_reach_the_reader_and_warnings_go_to_standard_error(tmp_path):
    cli = typer.Typer()

    @cli.command()
    @reading_flags
    def show(documents: DocumentsArgument, reading: Reading):
        print(reading.read(documents).table[["text", "language"]].to_numpy().tolist())

    path = put(tmp_path, "a.csv", "a;b\nRates rose;Shares fell\n;\nCut short\n")
    flags = ["--text-column", "b", "--text-column", "a", "--language", "en", "--header-row", "1"]
    result = CliRunner().invoke(cli, [str(path), *flags])
    assert result.stdout == "[['Shares fell\\nRates rose', 'en'], ['Cut short', 'en']]\n"
    assert "Warning: a.csv: Cells are missing" in result.stderr


def test_the_command_line_and_the_library_offer_every_option():
    set_by_commands = {"other_columns", "questions_apart"}
    assert set(_FLAGS) == {field.name for field in fields(ReadOptions)} - set_by_commands
    for flag, _, _ in _FLAGS.values():
        name = flag.partition("/")[0].removeprefix("--").replace("-", "_")
        assert name in signature(read_corpus).parameters and f" {name}: " in getdoc(read_corpus)
