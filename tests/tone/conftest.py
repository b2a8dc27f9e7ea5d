import pytest

from mbay_app.project.home import start_project
from mbay_app.project.tasks.clustering import topic_parts
from mbay_core import Model, Tone, Topics, read_corpus
from mbay_core.assets import assets_folder, starter_folder


@pytest.fixture(scope="package")
def starter():
    return Model.load(starter_folder())


@pytest.fixture(scope="package")
def tone(starter):
    return Tone.load(starter)


@pytest.fixture(scope="package")
def hotels(starter):
    return Topics.fit(starter, read_corpus(assets_folder() / "demo-feedback.csv"))


@pytest.fixture(scope="package")
def theme(hotels):
    """Finds a theme of the hotels by one of its terms."""
    names = hotels.themes("en").set_index("theme")["terms"]
    return lambda word: int(names.index[names.str.contains(word, case=False)][0])


@pytest.fixture
def project(hotels, tmp_path, monkeypatch):
    monkeypatch.setenv("MBAY_HOME", str(tmp_path))
    project = start_project("Hotels", hotels.corpus, starter_folder())
    project.save_parts(topic_parts(hotels))
    return project
