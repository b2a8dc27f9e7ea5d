"""The `mbay` command. Each subcommand imports the library only when it runs."""

import atexit
import gc
import sys

import typer

from mbay_core.cli.device import check_device
from mbay_core.cli.documents import embed, search
from mbay_core.cli.exploring import emerging, map_documents
from mbay_core.cli.fetch import fetch
from mbay_core.cli.labels import classify, transfer
from mbay_core.cli.models import adapt, add_language, extend, train
from mbay_core.cli.serve import app
from mbay_core.cli.topics import topics
from mbay_core.distributed.group import under_torchrun
from mbay_core.errors import MBayError

cli = typer.Typer(
    help="Find topics across languages.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


cli.command()(app)
cli.command()(topics)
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
    if under_torchrun():
        from mbay_core.cli.torchrun import run_launched

        sys.exit(run_launched(lambda: cli(prog_name="mbay")))
    try:
        cli(prog_name="mbay")
    except MBayError as error:
        print(f"mbay: {error}", file=sys.stderr)
        sys.exit(1)
