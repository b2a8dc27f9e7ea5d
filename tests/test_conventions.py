"""What scripts rely on: the conventions of Python, numpy and scikit-learn, and the commands' columns."""

import json
from dataclasses import fields

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
from sklearn.base import clone
from sklearn.model_selection import cross_val_score
from typer.testing import CliRunner

from mbay_app.cli.main import cli
from mbay_core import Classifier, Corpus, MBayError, Model, Posteriors, Topics, read_corpus


@pytest.fixture(scope="module")
def table(toy_world):
    """The four subjects in turn, in English and then in German. The last document is empty."""
    table = pd.concat([toy_world.documents(15, code) for code in ("en", "de")], ignore_index=True)
    table.loc[len(table)] = ["", "en", ""]
    return table


@pytest.fixture(scope="module")
def posteriors(toy_model, table):
    return toy_model.infer(Corpus.from_table(table))


@pytest.fixture
def mbay(table, toy_model_folder, tmp_path, monkeypatch):
    """Run a command beside docs.csv."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MBAY_MODEL", str(toy_model_folder))
    table.to_csv("docs.csv", index_label="id")
    return lambda line: CliRunner().invoke(cli, line.split(), catch_exceptions=False)


@pytest.mark.parametrize("read", [read_corpus, Model.load])
def test_a_users_mistake_is_a_value_error(read, tmp_path):
    with pytest.raises(ValueError, match="missing") as caught:
        read(tmp_path / "missing")
    assert isinstance(caught.value, MBayError)


def test_posteriors_index_like_an_array(posteriors):
    joined = Posteriors.concatenate([posteriors[:5], posteriors[5:]])

    for field in fields(Posteriors):
        np.testing.assert_array_equal(getattr(joined, field.name), getattr(posteriors, field.name))
    assert (len(posteriors), len(posteriors[3]), len(posteriors[posteriors.placed])) == (121, 1, 120)
    np.testing.assert_array_equal(posteriors[[7, 2]].mean, posteriors.mean[[7, 2]])


def test_a_classifier_is_a_scikit_learn_estimator(posteriors, table):
    english, labels = posteriors[:60], table["label"][:60].to_numpy(object)
    settings = {"centre": False, "self_train": False, "calibrate": False, "seed": 3}
    classifier = clone(Classifier("LR", **settings)).set_params(method="GLC")

    assert classifier.get_params().items() >= {"method": "GLC", **settings}.items()
    assert cross_val_score(classifier, english, labels, cv=2).min() > 0.8
    classifier.fit(english, labels)
    assert classifier.score(english[:2], ["business", "wrong"], sample_weight=[3, 1]) == 0.75


def test_topics_skip_an_empty_text_and_refuse_a_number_that_they_lack(toy_model, table):
    topics = Topics.fit(toy_model, Corpus.from_table(table), 4)

    assert topics.assign([""])["topic"].isna().tolist() == [True]
    with pytest.raises(MBayError):
        topics.rename(99, "Other")


def test_embeddings_record_their_model(mbay, toy_model):
    mbay("embed docs.csv --out vectors.parquet")

    about = json.loads(pq.read_schema("vectors.parquet").metadata[b"mbay"])
    assert (about["model"], about["inference"]) == (toy_model.fingerprint, "fast")


def test_transfer_writes_a_row_for_each_classifier_and_pair(mbay):
    mbay("transfer docs.csv --out transfer.csv --classifier GLC,LR --sources en --splits 2 --group-column id")

    found = pd.read_csv("transfer.csv", index_col=["classifier", "source", "target"])
    assert set(found.index) == {(name, "en", target) for name in ("GLC", "LR") for target in ("en", "de")}
    assert set(found) >= {"accuracy", "std", "macro_f1", "macro_f1_std", "documents", "splits"}
    assert found["accuracy"].between(0.8, 1).all() and set(found["splits"]) == {2}
