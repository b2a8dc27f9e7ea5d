import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

import run_app

ROOT = Path(run_app.__file__).parent
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))


def pins(name):
    lines = (ROOT / name).read_text(encoding="utf-8").splitlines()
    return [Requirement(line) for line in lines if not line.startswith("#")]


@pytest.mark.parametrize(("name", "extra"), [("requirements.txt", None), ("requirements-test.txt", "test")])
def test_the_pins_meet_every_range_in_pyproject(name, extra):
    project = PROJECT["project"]
    for wanted in map(Requirement, project["dependencies"] + project["optional-dependencies"].get(extra, [])):
        pinned = [pin for pin in pins(name) if pin.name == canonicalize_name(wanted.name)]
        versions = [specifier.version for pin in pinned for specifier in pin.specifier]
        assert versions and all(v in wanted.specifier for v in versions), f"{wanted}: run .ci/pin"


def test_the_pins_leave_gpu_libraries_to_torch():
    assert [
        pin for pin in pins("requirements.txt") if pin.name.startswith(("nvidia", "cuda", "triton"))
    ] == []


def test_every_package_is_listed_for_the_wheel():
    names = {"mbay_core": "mbay_core", "app": "mbay_app", "assets": "mbay_assets"}
    found = {
        ".".join([name, *path.parent.relative_to(ROOT / folder).parts])
        for folder, name in names.items()
        for path in (ROOT / folder).rglob("__init__.py")
        if path.parent.name != "recipe"  # the starter's, which runs from a checkout
    }

    assert found == set(PROJECT["tool"]["setuptools"]["packages"])


@pytest.fixture
def installs(tmp_path, monkeypatch):
    """The pip commands of a set-up in a copy of the checkout. None is run."""
    for name in ("requirements.txt", "requirements-test.txt", "pyproject.toml"):
        shutil.copy(ROOT / name, tmp_path)
    commands = []
    monkeypatch.setattr(run_app, "ROOT", tmp_path)
    monkeypatch.setattr(run_app, "STAMP", tmp_path / "stamp.json")
    monkeypatch.setattr(run_app, "PYTHON", Path(sys.executable))
    monkeypatch.setattr(run_app, "has_pip", lambda: True)
    monkeypatch.setattr(run_app, "pip", lambda *arguments: commands.append(" ".join(arguments)))
    monkeypatch.setattr(run_app, "has_nvidia_driver", lambda: True)
    (tmp_path / "torch.py").touch()  # what the set-up imports, as it runs in this folder
    return commands


def test_later_starts_install_nothing_until_the_pins_change(installs, tmp_path, capsys):
    run_app.set_up(["teacher"], "")
    assert "downloads about" in capsys.readouterr().out
    run_app.set_up([], "")
    assert installs == ["install -r requirements.txt -e .[teacher]"]

    (tmp_path / "requirements.txt").write_text("torch==2.13.1\n")
    run_app.set_up([], "")
    assert installs == ["install -r requirements.txt -e .[teacher]"] * 2


def test_the_chosen_torch_build_goes_in_before_the_pins(installs, monkeypatch):
    monkeypatch.setattr(sys, "platform", "linux")

    run_app.set_up([], "cpu")

    assert installs[-2].endswith("torch==2.13.0 --index-url https://download.pytorch.org/whl/cpu")
    assert installs[-1] == "install -r requirements.txt -e ."


@pytest.mark.parametrize("reachable", [True, False])
def test_linux_without_a_driver_tries_the_small_build_once(installs, monkeypatch, capsys, reachable):
    monkeypatch.setattr(sys, "platform", "linux")
    monkeypatch.setattr(run_app, "has_nvidia_driver", lambda: False)
    monkeypatch.setattr(run_app, "try_pip", lambda *arguments: installs.append(arguments[-1]) or reachable)

    run_app.set_up([], "")
    run_app.set_up([], "")

    assert installs == [run_app.TORCH_INDEX + "cpu", "install -r requirements.txt -e ."]
    assert ("3 GB" in capsys.readouterr().out) != reachable


@pytest.mark.parametrize(
    ("machine", "cause"),
    [
        ({"sys.version_info": (3, 15, 0)}, "Install Python 3.14"),
        ({"sys.platform": "darwin", "platform.mac_ver": lambda: ("13.6", (), "")}, "macOS 14 or newer"),
        ({"sysconfig.get_platform": lambda: "win-arm64"}, "Windows on ARM"),
        (
            {"sys.platform": "win32", "run_app.VENV": Path("x" * 80), "run_app.long_paths_allowed": bool},
            "too deep",
        ),
    ],
)
def test_a_machine_without_wheels_is_named_before_pip_runs(installs, monkeypatch, machine, cause):
    with monkeypatch.context() as patch, pytest.raises(SystemExit, match=cause):
        for name, value in machine.items():
            patch.setattr(name, value)
        run_app.set_up([], "")
    assert installs == []


def test_a_set_up_that_stopped_is_taken_up_again(installs, monkeypatch):
    run_app.set_up([], "")
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(run_app, "pip", lambda *arguments: sys.exit("offline"))
        run_app.set_up([], "cpu")

    run_app.set_up([], "")

    assert len(installs) == 2


def test_a_torch_that_does_not_load_on_windows_names_the_runtime(installs, monkeypatch, tmp_path):
    (tmp_path / "torch.py").write_text("raise OSError(126, 'Error loading c10.dll')")
    with monkeypatch.context() as patch, pytest.raises(SystemExit, match=r"Visual C\+\+.*vc_redist"):
        patch.setattr(run_app, "check_wheels", lambda: None)
        patch.setattr(sys, "platform", "win32")
        run_app.set_up([], "")
    assert not run_app.STAMP.exists()


@pytest.mark.parametrize(
    "release",
    ["typer 0.18", "pyreadstat 1.3.2", "pyarrow 19.0.0", "scipy 1.13.0", "numpy 2.0.0", "threadpoolctl 3.6"],
)
def test_the_ranges_refuse_versions_that_are_known_to_fail(release):
    name, failing = release.split()
    [wanted] = [own for own in map(Requirement, PROJECT["project"]["dependencies"]) if own.name == name]
    assert failing not in wanted.specifier


def test_the_first_screen_does_not_wait_for_the_heavy_libraries():
    code = "import sys, mbay_app.router, mbay_app.views.home\n"
    code += "print({'torch', 'sklearn'} & set(sys.modules))"

    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
