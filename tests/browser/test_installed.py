"""mbay as pip installs it, run from outside the checkout."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from playwright.sync_api import expect

from tests.browser.harness import Server

ROOT = Path(__file__).parents[2]


def test_an_installed_mbay_finds_topics_and_shows_the_demo(new_tab, tmp_path, monkeypatch):
    source, site = os.environ.get("MBAY_INSTALL_FROM"), tmp_path / "site"
    if source is None:
        # A copy, as building leaves files behind.
        source = tmp_path / "checkout"
        shutil.copytree(
            ROOT, source, ignore=shutil.ignore_patterns(".venv", ".git", ".*_cache", "build", "*.egg-info")
        )
    install = ["install", "--quiet", "--no-deps", "--no-build-isolation", "--no-index", "--no-compile"]
    subprocess.run([sys.executable, "-m", "pip", *install, "--target", site, source], check=True)
    assert {path.name.split("-")[0] for path in site.iterdir()} == {
        "bin",
        "mbay",
        "mbay_app",
        "mbay_assets",
        "mbay_core",
    }
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(site))
    monkeypatch.delenv("MBAY_MODEL", raising=False)
    where = subprocess.check_output(
        [sys.executable, "-c", "import mbay_app; print(mbay_app.__file__)"], text=True
    )
    assert Path(where.strip()).is_relative_to(site)

    command = [
        shutil.which("mbay", path=site / "bin"),
        "topics",
        site / "mbay_assets" / "demo.csv",
        "--out",
        "out",
    ]
    with subprocess.Popen(command) as topics:
        server = Server(tmp_path / "home").start()
        try:
            tab = new_tab(on=server).open()
            # The colour comes from the Streamlit settings in the package.
            expect(tab.main.get_by_role("button", name="Load documents")).to_have_css(
                "background-color", "rgb(0, 114, 178)"
            )
            tab.click("Try the demo")
            expect(tab.main.locator(".topic-name").first).to_be_visible()
            tab.settle()
        finally:
            server.kill()

    assert topics.returncode == 0
    assert {"documents.csv", "words.csv", "report.html"} <= {
        path.name for path in (tmp_path / "out").iterdir()
    }
