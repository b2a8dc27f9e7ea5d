import pytest
import streamlit

from mbay_app.project.home import start_project
from mbay_core import train
from mbay_core.errors import silent
from mbay_core.io.corpus import Corpus


@pytest.fixture
def listen_on(monkeypatch):
    """Pretends that the server has this address."""
    real = streamlit.get_option
    return lambda address: monkeypatch.setattr(
        streamlit, "get_option", lambda name: address if name == "server.address" else real(name)
    )


@pytest.fixture
def home(tmp_path, toy_model_folder, monkeypatch, listen_on):
    monkeypatch.setenv("MBAY_HOME", str(tmp_path))
    monkeypatch.setenv("MBAY_MODEL", str(toy_model_folder))
    listen_on("127.0.0.1")


@pytest.fixture
def project_of(home, toy_model_folder):
    return lambda table, model=toy_model_folder: start_project("Test", Corpus.from_table(table), model)


@pytest.fixture(scope="session")
def bicvm_folder(toy_world, tmp_path_factory):
    """It has English and German, and lacks French."""
    folder = tmp_path_factory.mktemp("bicvm") / "model"
    train(toy_world.parallel(1500, ("en", "de")), encoder="bicvm-add", dim=16, device="cpu").save(folder)
    return folder


@pytest.fixture
def jobs(monkeypatch):
    """The jobs that pages start, each as a function that runs it here."""
    started = []

    def start_job(key, title, function, arguments, inputs=()):
        def run(**more):
            return function(**arguments, progress=silent, **more)

        run.arguments = arguments
        started.append(run)

    monkeypatch.setattr("mbay_app.widgets.jobs.start_job", start_job)
    monkeypatch.setattr("mbay_app.views.models.start_job", start_job)
    return started
