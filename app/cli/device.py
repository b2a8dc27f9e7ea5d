"""`mbay check-device`."""

from typing import Annotated

import typer

from mbay_core.errors import MBayError

from .console import progress_bar, say
from .options import DeviceOption


def check_device(
    device: DeviceOption = "auto",
    documents: Annotated[int, typer.Option(min=100, help="How many made-up documents to place.")] = 4000,
) -> None:
    """Compare a GPU with the CPU: its results, and its speed-up in training and inference."""
    from mbay_core.model import choose_device, describe_device

    from . import device_check

    chosen = choose_device(device)
    say(f"Comparing {describe_device(chosen)} with the CPU.")
    with progress_bar() as progress:
        checks = list(device_check.check_device(chosen.type, documents, progress))
    for check in checks:
        verdict = "agrees" if check.agrees else "DIFFERS"
        print(f"{check.work}: {check.speed_up:.1f} times the CPU's pace; {verdict} ({check.agreement})")
    if not all(check.agrees for check in checks):
        raise MBayError("This device gives other results than the CPU. Set MBAY_DEVICE=cpu to avoid it.")
