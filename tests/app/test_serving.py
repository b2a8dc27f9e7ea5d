"""No server is started here: the flags that it would get are what is tested."""

import pytest
import streamlit as st
from streamlit import net_util
from streamlit.web.server.server_util import is_url_from_allowed_origins
from typer.testing import CliRunner

from mbay_app.widgets.models import server_paths_allowed
from mbay_core import MBayError
from mbay_core.cli import serve
from mbay_core.cli.main import cli


@pytest.fixture
def start(monkeypatch):
    flags = []
    monkeypatch.setattr(serve, "_serve", flags.extend)
    return lambda *arguments: (CliRunner().invoke(cli, ["app", *arguments], catch_exceptions=False), flags)


def test_by_default_only_this_machine_is_served_and_nothing_is_reported(start):
    result, flags = start()

    assert {"--server.address=127.0.0.1", "--browser.gatherUsageStats=false"} <= set(flags)
    assert [flag.split("=")[1] for flag in flags if "allowedHosts" in flag] == ["127.0.0.1", "localhost"]
    assert result.stderr == ""


def test_serving_to_others_warns_and_admits_only_the_named_hosts(start):
    result, flags = start("--serve-to-others", "0.0.0.0", "--host-name", "desk.example")

    assert "no sign-in" in result.stderr
    assert {"--server.address=0.0.0.0", "--server.allowedHosts=desk.example"} <= set(flags)


def test_vetting_an_unknown_origin_asks_no_outside_service(monkeypatch):
    asked = []
    monkeypatch.setattr(net_util, "get_external_ip", lambda: asked.append("external"))
    monkeypatch.setattr(net_util, "get_internal_ip", lambda: asked.append("internal"))
    monkeypatch.setattr("streamlit.web.cli.main", lambda prog_name: None)
    monkeypatch.setattr("sys.argv", [])
    assert not is_url_from_allowed_origins("http://other.example") and asked
    asked.clear()

    serve._serve([])

    assert not is_url_from_allowed_origins("http://other.example") and not asked


def test_every_address_needs_a_host_name(start):
    with pytest.raises(MBayError, match="--host-name"):
        start("--serve-to-others", "0.0.0.0")


@pytest.mark.parametrize(
    ("address", "allowed"),
    [
        ("127.0.0.1", True),
        ("::1", True),
        ("localhost", True),
        ("0.0.0.0", False),
        ("192.0.2.7", False),
        (None, False),
    ],
)
def test_the_servers_own_paths_are_read_on_loopback_only(monkeypatch, address, allowed):
    monkeypatch.setattr(st, "get_option", {"server.address": address}.get)

    assert server_paths_allowed() is allowed
