"""The `mbay` command. Each subcommand imports the library only when it runs."""

import atexit
import gc
import sys

import typer

from mbay_core.errors import MBayError
from mbay_core.training import under_torchrun

from ..memory import reuse_memory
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


def main() -> None:
    # torch brings a great many lasting objects. Searching them for garbage slows the start and the exit.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    reuse_memory()
    if under_torchrun():
        from .torchrun import run_launched  # it imports torch

        sys.exit(run_launched(lambda: cli(prog_name="mbay")))
    try:
        cli(prog_name="mbay")
    except MBayError as error:
        print(f"mbay: {error}", file=sys.stderr)
        sys.exit(1)
