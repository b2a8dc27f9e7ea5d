import pytest

from mbay_app.project.home import start_project
from mbay_core.io.corpus import Corpus


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("MBAY_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture
def corpus(toy_world):
    table = toy_world.documents(3, "en", 30, 1).assign(region="north", date="2024-03-05")
    table.loc[0, "text"] = ""
    return Corpus.from_table(table)


@pytest.fixture
def project(corpus, toy_model_folder):
    return start_project("Survey", corpus, toy_model_folder)
