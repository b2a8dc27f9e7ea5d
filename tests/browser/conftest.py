import pytest

from mbay_app.project.home import start_project
from mbay_core.io.corpus import Corpus
from tests.browser.harness import Server, Tab, chromium


@pytest.fixture(scope="session")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="session")
def server(tmp_path_factory, toy_model_folder):
    """One server for all tests, as each start costs seconds of imports."""
    server = Server(tmp_path_factory.mktemp("home"), toy_model_folder)
    # UMAP lays out so few documents in plain Python sooner than numba compiles it.
    server.environment["NUMBA_DISABLE_JIT"] = "1"
    yield server.start()
    server.kill()


@pytest.fixture
def new_tab(browser, server):
    """Opens tabs, and fails the test if one of them contacted another host or ran a user's script."""
    tabs = []

    def new_tab(on=server):
        tabs.append(Tab(browser, on))
        return tabs[-1]

    yield new_tab
    for tab in tabs:
        tab.context.close()
        assert (tab.strays, tab.alerts) == ([], [])


@pytest.fixture
def tab(new_tab):
    return new_tab()


@pytest.fixture
def new_project(server, toy_model_folder, monkeypatch):
    """Makes a project on the shared server from a table with a `text` column."""
    monkeypatch.setenv("MBAY_HOME", str(server.home))
    return lambda table, name="Test": start_project(name, Corpus.from_table(table), toy_model_folder)
