"""Starting the dashboard. Mostly, the flags that its server would get are what is tested."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import streamlit as st
from streamlit import net_util
from streamlit.web.server.server_util import is_url_from_allowed_origins
from typer.testing import CliRunner

import mbay_app
from mbay_app.cli import serve
from mbay_app.cli.main import cli
from mbay_app.widgets.models import serves_one_user
from mbay_core import MBayError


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

    assert serves_one_user() is allowed


def test_the_device_reaches_pages_and_jobs(start, monkeypatch):
    monkeypatch.setenv("MBAY_DEVICE", "")
    start("--device", "cpu")
    assert os.environ["MBAY_DEVICE"] == "cpu"


@pytest.mark.skipif(os.name == "nt", reason="the stand-in browser is a script")
def test_closing_the_window_stops_the_server(tmp_path):
    browser = tmp_path / "browser"
    browser.write_text(
        f"#!{sys.executable}\nimport sys, urllib.request as web\n"
        "page = web.build_opener(web.ProxyHandler({})).open(sys.argv[1].removeprefix('--app='))\n"
        f"open({str(tmp_path / 'page')!r}, 'wb').write(page.read())\n"
    )
    browser.chmod(0o755)
    environment = os.environ | {"MBAY_CHROMIUM": str(browser), "MBAY_HOME": str(tmp_path)}
    subprocess.run(
        [sys.executable, "-m", "mbay_core", "app", "--window"], env=environment, timeout=120, check=True
    )
    assert "<html" in (tmp_path / "page").read_text()


@pytest.mark.skipif(os.name == "nt", reason="the stand-in browser is a script")
def test_the_server_stops_though_the_browser_outlives_its_window_but_not_on_a_reload(tmp_path):
    browser = tmp_path / "browser"
    browser.write_text(
        f"#!{sys.executable}\nimport pathlib, sys, time\nfrom websockets.sync.client import connect\n"
        "for visit in 'ab':\n"
        "    with connect(sys.argv[1].replace('--app=http', 'ws') + '/_stcore/stream', proxy=None):\n"
        "        time.sleep(1)\n"
        f"        pathlib.Path({str(tmp_path)!r}, visit).touch()\n"
        "    time.sleep(0.5)\n"
        "time.sleep(300)\n"
    )
    browser.chmod(0o755)
    environment = os.environ | {"MBAY_CHROMIUM": str(browser), "MBAY_HOME": str(tmp_path)}
    script = "from mbay_app.cli import main, window; window._GRACE = 3; main.main()"
    subprocess.run(
        [sys.executable, "-c", script, "app", "--window"], env=environment, timeout=120, check=True
    )
    assert (tmp_path / "b").exists()


def test_a_window_without_a_browser_is_refused_with_a_way_out(start, monkeypatch):
    monkeypatch.setenv("MBAY_CHROMIUM", "no-such-browser")
    with pytest.raises(MBayError, match="leave out --window"):
        start("--window")


def test_streamlit_still_has_what_the_style_sheets_name():
    """They would stop working in silence, and one hides a download that writes formulas."""
    scripts = "".join(path.read_text("utf-8") for path in Path(st.__file__).parent.glob("static/**/*.js"))
    styles = "".join(path.read_text("utf-8") for path in Path(mbay_app.__file__).parent.glob("*.css"))
    names = set(re.findall(r'(?:data-testid|aria-label)="([^"]+)"', styles))
    assert "Download as CSV" in names
    assert [name for name in names if name not in scripts] == []
