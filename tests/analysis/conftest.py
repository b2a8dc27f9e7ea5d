import numpy as np
import pandas as pd
import pytest

from mbay_app.project.home import start_project
from mbay_app.project.tasks.clustering import topic_parts
from mbay_core import Topics
from mbay_core.io.corpus import Corpus


@pytest.fixture(scope="package")
def corpus(toy_world):
    """Three languages on four subjects over four months, and at the end one empty document."""
    table = pd.concat([toy_world.documents(10, code) for code in toy_world.languages], ignore_index=True)
    table["date"] = pd.date_range("2024-01-01", periods=len(table))
    table["region"] = np.resize(["north", "south", "=1+1"], len(table))
    return Corpus.from_table(pd.concat([table, pd.DataFrame({"text": [""], "region": ["north"]})]))


@pytest.fixture(scope="package")
def posteriors(toy_model, corpus):
    return toy_model.infer(corpus)


@pytest.fixture(scope="package")
def topics(toy_model, corpus, posteriors):
    return Topics.fit(toy_model, corpus, 4, posteriors=posteriors)


@pytest.fixture
def project(tmp_path, monkeypatch, corpus, topics, toy_model_folder):
    monkeypatch.setenv("MBAY_HOME", str(tmp_path))
    project = start_project("Test", corpus, toy_model_folder)
    project.save_parts(topic_parts(topics))
    return project
