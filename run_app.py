"""Set mbay up in .venv, if that is still to do, and open the dashboard.

Other options go to `mbay app`, such as --port 8600, or with --test to pytest.
"""

# This file runs before anything is installed, and must parse on an old Python to say that it is too old.
from __future__ import annotations

import argparse
import hashlib
import importlib
import json
import os
import platform
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
STAMP = VENV / "mbay-setup.json"
TORCH_INDEX = "https://download.pytorch.org/whl/"
NEWEST_PYTHON, OLDEST_MACOS = (3, 14), 14  # that every pin has a wheel for
LONGEST_PATH, LONGEST_IN_TORCH = 259, 171  # characters: Windows' limit, and a licence file in torch's wheel
BROWSERS = ("chromium", "chromium-browser", "google-chrome", "chrome")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--test", action="store_true", help="run the tests instead of the dashboard")
    parser.add_argument("--setup-only", action="store_true", help="install, and start nothing")
    parser.add_argument(
        "--extra",
        action="append",
        default=[],
        choices=["teacher", "benchmarks"],
        help="also install this extra",
    )
    parser.add_argument(
        "--torch", metavar="BUILD", default="", help="cpu, or a GPU build as PyTorch names it, such as cu130"
    )
    options, others = parser.parse_known_args()
    check_machine()
    set_up([*options.extra, *["test"] * options.test], options.torch)
    if options.setup_only:
        print(f"Ready. The command line is {PYTHON.with_name('mbay')}")
        return 0
    if options.test:
        if (
            not others
        ):  # the whole suite in two processes of one thread each, with no slow file left to the end
            others = ["-n", "2", "--dist", "loadfile", "--no-loadscope-reorder"]
            os.environ.setdefault("OMP_NUM_THREADS", "1")
        return subprocess.call([str(PYTHON), "-m", "pytest", *others], cwd=ROOT)
    command = [str(PYTHON), "-m", "mbay_core", "app", *others]
    if os.name == "nt":
        return subprocess.call(command, cwd=ROOT)
    sys.stdout.flush()
    os.chdir(ROOT)
    os.execv(PYTHON, command)  # so that stopping this process stops the server


def check_machine() -> None:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit(f"mbay needs Python 3.11 or newer, and this is {platform.python_version()}.")
    if sys.platform == "darwin" and platform.machine() == "x86_64":
        sys.exit("PyTorch no longer has builds for Intel Macs. On Apple silicon, use an arm64 Python.")


def check_wheels() -> None:
    """Stop before pip fails for a reason that its message would not make plain."""
    if sys.version_info[:2] > NEWEST_PYTHON:
        newest = ".".join(map(str, NEWEST_PYTHON))
        sys.exit(
            f"The packages that mbay pins have no builds for Python {platform.python_version()}. "
            f"Install Python {newest} from python.org beside it, and run this file with that."
        )
    if sys.platform == "darwin" and int(platform.mac_ver()[0].split(".")[0] or 99) < OLDEST_MACOS:
        sys.exit(
            f"PyTorch needs macOS {OLDEST_MACOS} or newer, and this is {platform.mac_ver()[0]}. "
            "Update it in System Settings, under Software Update."
        )
    if sysconfig.get_platform() == "win-arm64":
        sys.exit(
            "Some of mbay's packages have no builds for Windows on ARM. Install the 64-bit (x64) Python from "
            "python.org, which Windows 11 can emulate, and run this file with that."
        )
    excess = len(str(VENV / "Lib" / "site-packages")) + 1 + LONGEST_IN_TORCH - LONGEST_PATH
    if sys.platform == "win32" and excess > 0 and not long_paths_allowed():
        sys.exit(
            f"This folder lies too deep: one of PyTorch's paths would be {excess} characters over Windows' "
            "limit. Move the folder to a short path such as C:\\mbay, or switch on long paths in Windows."
        )


def long_paths_allowed() -> bool:
    registry: Any = importlib.import_module("winreg")
    try:
        with registry.OpenKey(
            registry.HKEY_LOCAL_MACHINE, r"SYSTEM\CurrentControlSet\Control\FileSystem"
        ) as key:
            return bool(registry.QueryValueEx(key, "LongPathsEnabled")[0])
    except OSError:
        return False


def has_nvidia_driver() -> bool:
    return bool(shutil.which("nvidia-smi")) or Path("/proc/driver/nvidia/version").exists()


def set_up(extras: list[str], torch_build: str) -> None:
    """Install what is missing. Extras and the torch build are remembered from earlier runs."""
    earlier = read_stamp()
    wanted: dict[str, Any] = {
        "recipe": recipe_digest(),
        "extras": sorted({*earlier.get("extras", []), *extras}),
        "torch": torch_build or earlier.get("torch", ""),
    }
    if wanted == earlier:
        return
    check_wheels()
    small = not earlier and not wanted["torch"] and sys.platform == "linux" and not has_nvidia_driver()
    pins = "requirements-test.txt" if "test" in wanted["extras"] else "requirements.txt"
    announce(pins, wanted["extras"], "cpu" if small else wanted["torch"], first_time=not earlier)
    if earlier:  # a set-up that stops halfway must not count as done
        STAMP.write_text(json.dumps({**earlier, "recipe": ""}), encoding="utf-8")
    if not has_pip():
        advice = "On Debian and Ubuntu, install the package python3-venv first."
        run([sys.executable, "-m", "venv", "--clear", str(VENV)], f"Cannot create {VENV}. {advice}")
    if wanted["torch"] and sys.platform != "darwin":  # macOS has one build only
        if wanted["torch"] != earlier.get("torch"):
            pip("uninstall", "--yes", "--quiet", "torch")
        pip("install", "--no-input", torch_pin(), "--index-url", TORCH_INDEX + wanted["torch"])
    elif small and not try_pip(
        "install", "--no-input", "--no-deps", torch_pin(), "--index-url", TORCH_INDEX + "cpu"
    ):
        print(
            "PyTorch's small build cannot be fetched, so this takes the usual one: about 3 GB more.",
            flush=True,
        )
    pip("install", "-r", pins, "-e", f".[{','.join(wanted['extras'])}]" if wanted["extras"] else ".")
    check_torch()
    if "test" in wanted["extras"] and not (
        os.environ.get("MBAY_CHROMIUM") or any(map(shutil.which, BROWSERS))
    ):
        print("Downloading Chromium for the browser tests (about 200 MB).", flush=True)
        advice = "Install Chromium or Chrome, and put it on PATH or name it in MBAY_CHROMIUM."
        run([str(PYTHON), "-m", "playwright", "install", "chromium"], f"That download failed. {advice}")
    STAMP.write_text(json.dumps(wanted), encoding="utf-8")


def check_torch() -> None:
    advice = f"Delete {VENV}, and run this again."
    if sys.platform == "win32":
        advice = (
            "It needs Microsoft's Visual C++ runtime, which a new Windows lacks. "
            "Install https://aka.ms/vs/17/release/vc_redist.x64.exe, and run this again."
        )
    run([str(PYTHON), "-c", "import torch"], f"PyTorch is installed but does not start. {advice}")


def announce(pins: str, extras: list[str], torch_build: str, first_time: bool) -> None:
    also = f" and the extras {', '.join(extras)}" if extras else ""
    print(f"Installing the packages of {pins}{also} into {VENV}. Later starts install nothing.")
    if first_time:
        print("This downloads about 500 MB, and takes 2 GB of disk.")
    if (first_time and sys.platform == "linux" and not torch_build) or torch_build not in ("", "cpu"):
        print("PyTorch's build for GPUs, the default on Linux, is about 3 GB more. mbay needs no GPU:")
        print("for the small build, press Ctrl-C and run  python run_app.py --torch cpu")
    sys.stdout.flush()


def read_stamp() -> dict[str, Any]:
    try:
        return json.loads(STAMP.read_bytes()) if PYTHON.exists() else {}
    except (OSError, ValueError):
        return {}


def recipe_digest() -> str:
    """Changes when the dependencies do, or when the checkout is moved."""
    files = ("requirements.txt", "requirements-test.txt", "pyproject.toml")
    return hashlib.sha256(
        b"".join([bytes(ROOT), *((ROOT / name).read_bytes() for name in files)])
    ).hexdigest()


def torch_pin() -> str:
    lines = (ROOT / "requirements.txt").read_text(encoding="utf-8").splitlines()
    return next(line for line in lines if line.startswith("torch=="))


def has_pip() -> bool:
    for module in (["pip", "--version"], ["ensurepip"]):
        if (
            PYTHON.exists()
            and subprocess.run([str(PYTHON), "-m", *module], capture_output=True).returncode == 0
        ):
            return True
    return False


def pip(*arguments: str) -> None:
    run(
        [str(PYTHON), "-m", "pip", "--disable-pip-version-check", *arguments],
        "The set-up stopped; pip's message above says why. Check the connection and the free disk space, "
        "then run the same command again: it carries on where it stopped.",
    )


def try_pip(*arguments: str) -> bool:
    """For an install that there is a way around: a host that does not answer is given up at once."""
    command = [str(PYTHON), "-m", "pip", "--disable-pip-version-check", "--retries", "0", "--timeout", "10"]
    return subprocess.call([*command, *arguments], cwd=ROOT, stderr=subprocess.DEVNULL) == 0


def run(command: list[str], failure: str) -> None:
    if subprocess.call(command, cwd=ROOT) != 0:
        sys.exit(failure)


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)
