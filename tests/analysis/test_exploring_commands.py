import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from mbay_app.cli.main import cli
from mbay_core import MBayError


@pytest.fixture
def run(toy_model_folder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda line: CliRunner().invoke(
        cli, [*line.split(), "--model", toy_model_folder], catch_exceptions=False
    )


def test_map_writes_a_place_and_a_covariance_for_every_placed_row(run, corpus):
    corpus.table[["text", "language", "region"]].to_csv("docs.csv", index=False)
    run("map docs.csv --out map.csv")
    table = pd.read_csv("map.csv")
    assert list(table)[:6] == ["id", "x", "y", "var_x", "cov_xy", "var_y"]
    placed, empty = table.iloc[:-1], table.iloc[-1]
    assert (placed["var_x"] * placed["var_y"] > placed["cov_xy"] ** 2).all()
    assert np.isnan(empty["x"]) and empty["note"] == "no text"


def test_emerging_names_the_new_subject_and_nothing_in_a_like_batch(run, toy_world):
    earlier, recent = toy_world.documents(80, "en"), toy_world.documents(20, "en", seed=1)
    earlier[earlier["label"] != "health"].to_csv("earlier.csv", index=False)
    recent.to_csv("recent.csv", index=False)
    run("emerging recent.csv --against earlier.csv --out new")
    documents, (group,) = pd.read_csv("new/documents.csv"), pd.read_csv("new/groups.csv").itertuples()
    assert documents["group"].notna().tolist() == (recent["label"] == "health").tolist()
    assert (group.documents, group.kind) == (20, "new")
    assert set(group.name.lower().split(" and ")) <= set(toy_world.words("health", "en"))

    earlier.to_csv("earlier.csv", index=False)
    assert "Nothing is new" in run("emerging recent.csv --against earlier.csv --out new").stderr
    assert pd.read_csv("new/groups.csv").empty and pd.read_csv("new/documents.csv")["group"].isna().all()

    earlier.assign(language="sw").to_csv("earlier.csv", index=False)
    with pytest.raises(MBayError, match="No document of --against"):
        run("emerging recent.csv --against earlier.csv --out new")
