"""Two gloo processes on loopback, started by the real torchrun."""

import os
import re
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
from typer.testing import CliRunner

from mbay_app.cli.main import cli
from mbay_core import Model, train

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs the interface lo, and /proc")

BOUND_TOLERANCE = 0.001  # nats a word
MODULE = ("-m", "mbay_core")


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def torchrun(*arguments, port=None, folder=None):
    meeting = [
        "--master-addr",
        "127.0.0.1",
        "--master-port",
        port or free_port(),
        "--local-addr",
        "127.0.0.1",
    ]
    command = [sys.executable, "-m", "torch.distributed.run", *map(str, [*meeting, *arguments])]
    environment = os.environ | {
        "GLOO_SOCKET_IFNAME": "lo",
        "OMP_NUM_THREADS": "1",
        "CUDA_VISIBLE_DEVICES": "",
    }
    environment["PYTHONPATH"] = str(Path(__file__).parents[2])
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=environment, cwd=folder) as run:
        try:
            yield run
        finally:
            run.terminate()  # torchrun passes it on


def finished(run):
    return run.communicate(timeout=240)[1]


def on_two_machines(tmp_path, *arguments):
    """Each has its own torchrun, and works in its own folder. Returns their statuses and messages."""
    port, nodes = free_port(), ("--nnodes", 2, "--node-rank")
    with (
        torchrun(*nodes, 0, *MODULE, *arguments, port=port, folder=tmp_path / "0") as first,
        torchrun(*nodes, 1, *MODULE, *arguments, port=port, folder=tmp_path / "1") as second,
    ):
        messages = [finished(first), finished(second)]
        return [first.returncode, second.returncode], messages


def worker_of_rank(run, rank):
    for child in (
        pid for task in Path(f"/proc/{run.pid}/task").glob("*/children") for pid in task.read_text().split()
    ):
        if f"RANK={rank}".encode() in Path(f"/proc/{child}/environ").read_bytes().split(b"\0"):
            return int(child)
    raise AssertionError(f"torchrun has no worker of rank {rank}")


def held_out_bounds(model):
    return model.about["steps"][0]["held_out_bounds"]


def test_two_processes_survive_a_killed_worker_and_reach_the_bound_of_one(toy_world, tmp_path):
    text, epochs = tmp_path / "text.tsv", 6
    toy_world.parallel(1500).to_csv(text, sep="\t", index=False)
    arguments = ["train", text, "--dim", 4, "--epochs", epochs, "--out", tmp_path / "model"]
    with torchrun("--nproc-per-node", 2, "--max-restarts", 1, *MODULE, *arguments) as run:
        next(line for line in run.stderr if line.startswith("Epoch 1 "))
        os.kill(worker_of_rank(run, 1), signal.SIGKILL)
        log = finished(run)
    assert run.returncode == 0, log
    assert log.count("Resuming from") == log.count(f"Epoch {epochs} of") == log.count("Wrote") == 1
    assert sorted(path.name for path in tmp_path.iterdir()) == ["model", "text.tsv"]
    shared, alone = Model.load(tmp_path / "model"), train(text, dim=4, epochs=epochs, device="cpu")
    assert held_out_bounds(alone)[-1] > held_out_bounds(alone)[0] + 20 * BOUND_TOLERANCE
    assert held_out_bounds(shared) == pytest.approx(held_out_bounds(alone), abs=BOUND_TOLERANCE)
    rows = [model.lexicon["de"].rows.ravel() for model in (shared, alone)]
    assert np.corrcoef(rows)[0, 1] > 0.999


def test_two_machines_embed_the_rows_that_one_does(toy_world, toy_model_folder, tmp_path):
    for machine in "01":
        (tmp_path / machine / "docs").mkdir(parents=True)
        for code in toy_world.languages:  # three chunks, so that the last turn is uneven
            table = toy_world.documents(5, code)
            table.loc[3, "text"], table.loc[5, "language"], table.loc[7, "language"] = "", "sv", ""
            table.to_csv(tmp_path / machine / "docs" / f"{code}.csv", index=False)
    options = ["--model", str(toy_model_folder), "--device", "cpu", "--out"]
    statuses, messages = on_two_machines(tmp_path, "embed", "docs", *options, "shared.parquet")
    assert statuses == [0, 0], messages
    assert "Wrote 60 rows" in messages[0]
    assert "the model lacks Swedish" in messages[0]
    assert not re.search("Wrote|Warning: ", messages[1])
    assert [path.name for path in (tmp_path / "1").iterdir()] == ["docs"]
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path / "0")
        CliRunner().invoke(cli, ["embed", "docs", *options, "alone.parquet"], catch_exceptions=False)
    shared, alone = (pq.read_table(tmp_path / "0" / f"{name}.parquet") for name in ("shared", "alone"))
    assert shared.schema.equals(alone.schema, check_metadata=True)
    pd.testing.assert_frame_equal(shared.to_pandas(), alone.to_pandas(), rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize(
    ("other_rows", "cause"),
    [(None, "In the process of rank 1: .*text.tsv"), (90, "The processes differ in their input")],
)
def test_a_mistake_on_one_machine_stops_both_with_one_message(toy_world, tmp_path, other_rows, cause):
    for machine, rows in (("0", 100), ("1", other_rows)):
        (tmp_path / machine).mkdir()
        if rows:
            toy_world.parallel(rows).to_csv(tmp_path / machine / "text.tsv", sep="\t", index=False)
    statuses, messages = on_two_machines(tmp_path, "train", "text.tsv", "--out", "model")
    assert all(statuses)
    (message,) = re.findall("^mbay: .*", "".join(messages), re.MULTILINE)
    assert re.search(cause, message)
    assert not list(tmp_path.glob("*/model*"))


def test_other_commands_are_refused():
    with torchrun("--nproc-per-node", 2, "--no-python", sys.executable, *MODULE, "topics", "x.csv") as run:
        log = finished(run)
    assert run.returncode
    assert log.count("runs in one process only") == 1
