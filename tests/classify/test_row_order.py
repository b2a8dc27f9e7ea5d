"""The same documents in another order give the same classifier, folds and shares."""

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from mbay_app.analysis.label_shares import estimate_shares
from mbay_app.cli.main import cli
from mbay_core import Classifier
from mbay_core.classify import evaluate_transfer
from mbay_core.classify.names import Names
from mbay_core.classify.pipeline import Options, Pipeline
from tests.classify.planted import DIM, LABELS, planted

DOCUMENTS, TABLE = planted((90, 60, 30), ("en", "de"), noise=1.2, shift=1, turn=0.1)
# Some documents occur twice, with different labels.
DOCUMENTS = DOCUMENTS[np.r_[:360, :20]]
TABLE = pd.DataFrame({"label": [*TABLE["label"], *["Art"] * 20], "text": np.r_[:360, :20].astype(str)})
ORDER = np.random.default_rng(0).permutation(len(TABLE))


@pytest.fixture(autouse=True)
def small_samples(monkeypatch):
    monkeypatch.setattr("mbay_core.classify.adaptation._SAMPLE", 40)
    monkeypatch.setattr("mbay_core.classify.examples._MOST_EXAMPLES", 60)
    monkeypatch.setattr("mbay_core.classify.names.MOST_CLUSTERED", 70)
    monkeypatch.setattr("mbay_app.analysis.label_shares.MOST_DOCUMENTS", 70)
    monkeypatch.setattr("mbay_app.cli.label_files.MOST_DOCUMENTS", 70)


@pytest.mark.parametrize("method", ["GLC", "LRU", "AP"])
def test_examples(method):
    labels = np.where(DOCUMENTS.language == "en", TABLE["label"], "")
    one = Classifier(method).fit(DOCUMENTS, labels)
    other = Classifier(method).fit(DOCUMENTS[ORDER], labels[ORDER])
    np.testing.assert_array_equal(one.predict_proba(DOCUMENTS), other.predict_proba(DOCUMENTS))
    assert one.accuracy_ == other.accuracy_
    pd.testing.assert_frame_equal(
        estimate_shares(one.pipeline_, DOCUMENTS).table,
        estimate_shares(one.pipeline_, DOCUMENTS[ORDER]).table,
    )


def test_names():
    names = Names(LABELS, np.eye(3, DIM))
    one, other = (Pipeline.from_names(Options(), names, own) for own in (DOCUMENTS, DOCUMENTS[ORDER]))
    np.testing.assert_array_equal(one.probabilities(DOCUMENTS), other.probabilities(DOCUMENTS))


@pytest.mark.parametrize("columns", [["label"], ["label", "text"]])
def test_folds(columns):
    table = TABLE[columns]
    one, other = evaluate_transfer(DOCUMENTS, table), evaluate_transfer(DOCUMENTS[ORDER], table.iloc[ORDER])
    pd.testing.assert_frame_equal(one.scores, other.scores)


def test_the_command(toy_world, toy_model_folder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    examples, documents = toy_world.documents(25, "en"), toy_world.documents(25, "de")
    documents["id"] = documents.index

    def run(seed):
        examples.sample(frac=1, random_state=seed).to_csv("examples.csv", index=False)
        documents.sample(frac=1, random_state=seed).to_csv("docs.csv", index=False)
        line = f"classify docs.csv --train examples.csv --out {seed}.csv --shares shares{seed}.csv"
        result = CliRunner().invoke(cli, [*line.split(), "--model", str(toy_model_folder)])
        assert result.exit_code == 0, result.output
        labels = pd.read_csv(f"{seed}.csv", index_col="id").sort_index().drop(columns="source")
        return labels, pd.read_csv(f"shares{seed}.csv")

    for one, other in zip(run(0), run(1), strict=True):
        pd.testing.assert_frame_equal(one, other)
