import pytest

from tests.llm.server import serving


@pytest.fixture
def server(monkeypatch):
    monkeypatch.delenv("MBAY_LLM_KEY", raising=False)
    monkeypatch.setattr("keyring.get_password", lambda *_: None)
    with serving() as running:
        yield running
