"""Outputs that cannot be written, and what killed runs leave behind."""

import subprocess
import sys

import pandas as pd
import pytest
from typer.testing import CliRunner

from mbay_app.cli.main import cli
from mbay_app.project.folders import building
from mbay_core import MBayError
from mbay_core.io.write import write_table


def killed_within(block, path):
    imports = "from mbay_core.io.storage import replacing; from mbay_app.project.folders import building"
    script = f"import os, pathlib, sys; {imports}\nwith {block}(pathlib.Path(sys.argv[1])): os._exit(0)"
    subprocess.run([sys.executable, "-c", script, path], check=True)


def test_the_next_run_clears_a_killed_ones_file_and_spares_those_of_others(tmp_path):
    killed_within("replacing", tmp_path / "other.csv")
    [other] = tmp_path.iterdir()
    killed_within("replacing", tmp_path / "labels.csv")
    assert len(list(tmp_path.iterdir())) == 2
    write_table(pd.DataFrame({"a": [1]}), tmp_path / "labels.csv")
    assert set(tmp_path.iterdir()) == {other, tmp_path / "labels.csv"}


def test_the_next_project_clears_a_killed_ones_folder_and_spares_one_being_built(tmp_path):
    killed_within("building", tmp_path / "killed")
    assert list(tmp_path.iterdir())
    with building(tmp_path / "slow"), building(tmp_path / "quick"):
        pass
    assert sorted(path.name for path in tmp_path.iterdir()) == ["quick", "slow"]


@pytest.mark.parametrize(
    "command",
    [
        "embed in.csv --out file/a.parquet",
        "map in.csv --out file/a.csv",
        "transfer in.csv --out file/a.csv",
        "classify in.csv --labels a,b --out file/a.csv",
        "classify in.csv --labels a,b --out a.csv --save file/a",
        "topics in.csv --out file/a",
        "emerging in.csv --against in.csv --out file/a",
        "train in.csv --out file/a",
    ],
)
def test_an_output_that_cannot_be_written_is_refused_before_anything_is_read(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "file").touch()
    with pytest.raises(MBayError, match="Cannot write to the folder"):
        CliRunner().invoke(cli, command.split(), catch_exceptions=False)
