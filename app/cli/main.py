"""The `mbay` command. Each subcommand imports the library only when it runs."""

import atexit
import ctypes
import gc
import os
import sys
from contextlib import suppress

import typer

from mbay_core.errors import MBayError
from mbay_core.training import under_torchrun

from .code import code
from .device import check_device
from .documents import embed, search
from .exploring import emerging, map_documents
from .fetch import fetch
from .labels import classify, transfer
from .models import adapt, add_language, extend, train
from .serve import app
from .tone import tone
from .topics import topics

_MALLOC = {-8: 1, -3: 2**25, -1: 2**27}  # glibc's M_ARENA_MAX, M_MMAP_THRESHOLD and M_TRIM_THRESHOLD

cli = typer.Typer(
    help="Find topics across languages.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


cli.command()(app)
cli.command()(topics)
cli.command()(code)
cli.command()(tone)
cli.command()(classify)
cli.command()(transfer)
cli.command()(emerging)
cli.command("map")(map_documents)
cli.command()(search)
cli.command()(embed)
cli.command()(train)
cli.command()(extend)
cli.command()(add_language)
cli.command()(adapt)
cli.command()(fetch)
cli.command()(check_device)


def _reuse_memory() -> None:
    """Allocators would keep freed memory for each thread apart, and fetch every large array anew."""
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    with suppress(AttributeError, OSError, TypeError):
        for setting in _MALLOC.items():
            ctypes.CDLL(None).mallopt(*setting)


def main() -> None:
    # torch brings a great many lasting objects. Searching them for garbage slows the start and the exit.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    _reuse_memory()
    if under_torchrun():
        from .torchrun import run_launched  # it imports torch

        sys.exit(run_launched(lambda: cli(prog_name="mbay")))
    try:
        cli(prog_name="mbay")
    except MBayError as error:
        print(f"mbay: {error}", file=sys.stderr)
        sys.exit(1)
