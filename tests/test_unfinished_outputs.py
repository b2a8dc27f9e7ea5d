"""Outputs that cannot be written, and what killed runs leave behind."""

import os
import subprocess
import sys

import pandas as pd
import pytest
from typer.testing import CliRunner

from mbay_app.cli import moving
from mbay_app.cli.main import cli
from mbay_app.cli.outputs import all_or_none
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


@pytest.fixture
def earlier(tmp_path):
    (out := tmp_path / "out").mkdir()
    for name in "abc":
        (out / name).write_text("old")
    return out


def before_rename(number, action, folder):
    """Write a copy of the program that renames, which does something else before one of its renames."""
    hook = "import os, sys\nseen = []\ndef hook(event, _):\n    if event == 'os.rename':\n"
    hook += f"        seen.append(1)\n        if len(seen) == {number}: {action}\nsys.addaudithook(hook)\n"
    (path := folder / "hooked.py").write_text(
        f"{hook}import runpy; runpy.run_path({moving.__file__!r}, run_name='__main__')"
    )
    return str(path)


def contents(out):
    return {path.name: path.read_text() for path in out.iterdir() if path.is_file()}


@pytest.mark.skipif(os.name == "nt", reason="it kills a group of processes")
@pytest.mark.parametrize("number", [2, 5])
def test_a_command_that_is_killed_during_its_last_renames_leaves_all_its_files(earlier, tmp_path, number):
    hooked = before_rename(number, "os.killpg(os.getpgid(os.getppid()), 9)", tmp_path)
    script = f"""import pathlib; from mbay_app.cli import moving, outputs
moving.__file__ = {hooked!r}
with outputs.all_or_none(pathlib.Path({str(earlier)!r}), "abc") as folder:
    for name in "abc": (folder / name).write_text("new")"""
    ended = subprocess.run([sys.executable, "-c", script], start_new_session=True, stdout=subprocess.PIPE)
    assert ended.returncode == -9 and contents(earlier) == dict.fromkeys("abc", "new")


@pytest.mark.parametrize("number", [2, 5])
@pytest.mark.parametrize("action", ["raise PermissionError(13, 'In use')", "os._exit(9)"])
def test_renames_that_fail_or_are_killed_themselves_leave_the_earlier_files(
    earlier, tmp_path, monkeypatch, number, action
):
    monkeypatch.setattr(moving, "__file__", before_rename(number, action, tmp_path))
    with pytest.raises(MBayError, match="Close them"), all_or_none(earlier, "abcd") as folder:
        for name in "bcd":
            (folder / name).write_text("new")
    assert contents(earlier) == dict.fromkeys("abc", "old") and len(list(earlier.iterdir())) == 3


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
