"""`mbay app`"""

import os
import socket
import sys
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Annotated

import typer

from mbay_core.errors import MBayError

from ..addresses import LOOPBACK, is_loopback, is_wildcard
from .console import warn
from .options import DeviceOption
from .window import find_browser, free_port, window


def app(
    port: Annotated[
        int | None, typer.Option(min=1, max=65535, help="Default: 8501, or the next one that is free.")
    ] = None,
    browser: Annotated[bool, typer.Option(help="Open the dashboard in a browser.")] = True,
    serve_to_others: Annotated[
        str | None,
        typer.Option(metavar="ADDRESS", help="Listen on this address of the machine. There is no sign-in."),
    ] = None,
    host_name: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME", help="A name or address by which others reach this machine. Repeatable."
        ),
    ] = None,
    in_window: Annotated[
        bool, typer.Option("--window", help="Open a window of its own, and stop when that is closed.")
    ] = False,
    device: DeviceOption = "auto",
) -> None:
    """Open the dashboard."""
    if host_name and not serve_to_others:
        raise MBayError("--host-name has a meaning only together with --serve-to-others.")
    if device != "auto":
        os.environ["MBAY_DEVICE"] = device  # for the pages, and for the jobs that they start
    address = serve_to_others or LOOPBACK
    frame: AbstractContextManager[None] = nullcontext()
    if in_window:
        port, browser = port or free_port(address), False
        frame = window(find_browser(), LOOPBACK if is_wildcard(address) else address, port)
    flags = server_flags(address, port, browser, host_name or [])
    if not is_loopback(address):
        warn(
            f"there is no sign-in and no encryption. Anyone who can reach {address} can read, change and "
            "delete every project. Reading this machine's paths is switched off; uploads still work."
        )
    with frame:
        _serve(flags)


def server_flags(address: str, port: int | None, browser: bool, host_names: list[str]) -> list[str]:
    """Return Streamlit's flags. They win over its environment variables and over every config file."""
    names = list(host_names)
    if is_wildcard(address):
        if not names:
            raise MBayError(
                f"{address} stands for every address of this machine, so name the one that others will type, "
                f"such as --host-name {socket.gethostname()}"
            )
    else:
        names.append(address)
    flags = [
        f"--server.address={address}",
        f"--browser.serverAddress={names[0]}",
        "--browser.gatherUsageStats=false",
        *(f"--server.allowedHosts={name}" for name in dict.fromkeys([*names, "localhost", LOOPBACK])),
    ]
    if port is not None:
        flags.append(f"--server.port={port}")
    if not browser:
        flags.append("--server.headless=true")
    return flags


def _serve(flags: list[str]) -> None:
    # Idle threads of torch and numpy spin by default, and take the cores that the browser needs to draw.
    # Both read these settings when they are imported.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")

    # Only now, so that the settings above count and other commands start without Streamlit.
    from streamlit import net_util
    from streamlit.web.cli import main

    # To vet a request from an unknown origin, Streamlit would ask an outside service for this machine's
    # public address. No setting turns that off.
    net_util.get_external_ip = net_util.get_internal_ip = lambda: None  # type: ignore[assignment]
    sys.argv = ["streamlit", "run", str(Path(__file__).parents[1] / "entry" / "dashboard.py"), *flags]
    main(prog_name="streamlit")
