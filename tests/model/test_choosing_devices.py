"""GPUs are simulated here: torch is told that it has one."""

from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from typer.testing import CliRunner

from mbay_app.cli import device as device_command
from mbay_app.cli.main import cli
from mbay_core import MBayError
from mbay_core.model import devices
from mbay_core.model.devices import choose_device


@pytest.fixture
def listed(monkeypatch):
    monkeypatch.delenv("MBAY_DEVICE", raising=False)
    yield lambda only: monkeypatch.setattr(devices, "_GPUS", {"cuda": bool, "mps": bool, only: lambda: True})
    devices.gpu_fault.cache_clear()


def test_a_card_that_the_build_has_no_kernel_for_gives_way_to_the_cpu(listed, monkeypatch):
    def ones(*_, **__):
        raise RuntimeError("CUDA error: no kernel image is available\nA long explanation")

    listed("cuda")
    devices.gpu_fault.cache_clear()
    monkeypatch.setattr(torch, "ones", ones)
    with pytest.warns(UserWarning, match=r"no kernel image is available\). mbay uses the CPU"):
        assert choose_device("auto").type == "cpu"
    with pytest.raises(MBayError, match="no kernel image"):
        choose_device("cuda")


@pytest.mark.parametrize("named", ["", "mps"])
def test_only_the_main_thread_gets_mps(listed, monkeypatch, named):
    listed("mps")
    monkeypatch.setenv("MBAY_DEVICE", named)
    monkeypatch.setattr(torch, "ones", lambda *size, device: torch.zeros(*size))
    with ThreadPoolExecutor() as pool:
        assert pool.submit(choose_device, "auto").result().type == "cpu"
    assert choose_device("auto").type == "mps"


def test_the_environment_names_the_default_device(listed, monkeypatch):
    listed("cuda")
    monkeypatch.setenv("MBAY_DEVICE", "cpu")
    assert choose_device("auto").type == "cpu"
    monkeypatch.setenv("MBAY_DEVICE", "tpu")
    with pytest.raises(MBayError, match="'tpu' in MBAY_DEVICE"):
        choose_device("auto")
    assert choose_device("cpu").type == "cpu"


def test_the_check_passes_the_cpu_and_fails_a_device_that_differs(monkeypatch):
    arguments = ["check-device", "--device", "cpu", "--documents", "100"]
    result = CliRunner().invoke(cli, arguments, catch_exceptions=False)
    assert result.stdout.count("agrees") == 3
    monkeypatch.setattr(device_command, "_checks", lambda *_: [("Training", 9, False, "")])
    with pytest.raises(MBayError, match="other results"):
        CliRunner().invoke(cli, arguments, catch_exceptions=False)
