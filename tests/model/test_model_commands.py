import signal
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from mbay_app.cli.main import cli
from mbay_core import MBayError, Model


def mbay(*arguments):
    result = CliRunner().invoke(cli, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result


@pytest.fixture
def parallel(toy_world, tmp_path):
    toy_world.parallel(400, ["en", "de", "sw"]).to_csv(tmp_path / "text.tsv", sep="\t", index=False)
    return tmp_path / "text.tsv"


def test_train_then_extend(parallel, tmp_path):
    small, large = tmp_path / "small", tmp_path / "large"
    result = mbay("train", parallel, "--out", small, "--languages", "en,de", "--dim", 4, "--encoder", "mbay")
    assert "Epoch 6 of 6: held-out bound -" in result.stderr
    assert result.stdout == ""
    mbay("extend", parallel, "--languages", "sw", "--model", small, "--out", large)
    assert (Model.load(large).languages, Model.load(large).dim) == (("en", "de", "sw"), 4)
    for path in small.glob("*.safetensors"):
        assert (large / path.name).read_bytes() == path.read_bytes()
    assert not list(tmp_path.glob("*.checkpoint"))


def test_a_killed_run_resumes(parallel, tmp_path):
    arguments = ["train", parallel, "--dim", "4", "--epochs", "20", "--device", "cpu", "--out"]
    command = [sys.executable, "-m", "mbay_core", *arguments, tmp_path / "killed"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as run:
        next(line for line in run.stderr if line.startswith("Epoch 1 "))
        run.send_signal(getattr(signal, "SIGKILL", signal.SIGTERM))
    assert not (tmp_path / "killed").exists()
    assert "Resuming from" in mbay(*arguments, tmp_path / "killed").stderr
    mbay(*arguments, tmp_path / "unbroken")
    assert Model.load(tmp_path / "killed").fingerprint == Model.load(tmp_path / "unbroken").fingerprint


def test_an_unusable_destination_is_refused_before_training(parallel):
    with pytest.raises(MBayError, match="Cannot write to the folder"):
        mbay("train", "missing.tsv", "--out", parallel / "model")


def test_embed_keeps_every_row_in_order(toy_world, toy_model, toy_model_folder, tmp_path):
    texts = [
        toy_world.documents(1, "de")["text"][0],
        "",
        "hej",
        "xxxxxx " * 9 + toy_world.words("sports", "en")[0],
    ]
    table = pd.DataFrame(
        {"id": ["007", "b", "b", "d"], "language": ["Deutsch", "en", "sv", "en"], "text": texts}
    )
    table.to_csv(tmp_path / "in.csv", index=False)
    result = mbay(
        "embed", tmp_path / "in.csv", "--out", tmp_path / "out.parquet", "--model", toy_model_folder
    )
    written = pd.read_parquet(tmp_path / "out.parquet")
    assert list(written.columns[:4]) == ["id", "language", "mean", "variance"]
    assert written["id"].tolist() == ["007", "b", "b", "d"]
    assert written["note"].tolist() == ["", "no text", "the model lacks Swedish (sv)", ""]
    assert written["mean"].isna().tolist() == [False, True, True, False]
    assert np.array_equal(written["variance"][0], toy_model.infer(texts[:1], "de").variance[0])
    assert "knows only 10% of the words in the documents in en" in result.stderr


def test_help_answers_without_torch():
    program = (
        "import sys, mbay_app.cli.main; sys.exit(len({'torch', 'pandas', 'sklearn'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 0
