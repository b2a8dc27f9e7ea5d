import io
from functools import cache

import numpy as np
import pandas as pd
import pytest

from mbay_core import train

KINDS = {
    "add": {"encoder": "bicvm-add", "dim": 16},
    "bi": {"encoder": "bicvm-bi", "dim": 16},
    "doc-add": {"encoder": "bicvm-add", "dim": 16, "doc": True},
    "doc-bi": {"encoder": "bicvm-bi", "dim": 16, "doc": True},
    "laser": {"encoder": "laser", "dim": 64, "piece_dim": 32, "decoder_dim": 32, "steps": 400},
}


@pytest.fixture(scope="session")
def trained(toy_world):
    """German and French never meet: each is paired with English sentences of its own."""
    tables = [
        toy_world.parallel(800, ["en", code], words=6, seed=seed).assign(doc=np.arange(800) // 8)
        for seed, code in enumerate(["de", "fr"])
    ]
    return cache(lambda kind: train(tables, device="cpu", **KINDS[kind]))


@pytest.fixture(params=KINDS)
def baseline(request, trained):
    return trained(request.param)


@pytest.fixture
def mbay():
    from typer.testing import CliRunner

    from mbay_app.cli.main import cli

    def run(*arguments):
        result = CliRunner().invoke(cli, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result

    return run


@pytest.fixture
def table_from(mbay, tmp_path):
    """What a command writes or prints."""

    def run(command, *arguments):
        if command == "search":
            return pd.read_csv(io.StringIO(mbay(command, *arguments).stdout))
        out = tmp_path / ("out.parquet" if command == "embed" else "out.csv")
        mbay(command, *arguments, "--out", out)
        return pd.read_parquet(out) if command == "embed" else pd.read_csv(out)

    return run
