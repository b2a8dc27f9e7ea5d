"""`mbay fetch`: download a public corpus."""

from functools import partial
from pathlib import Path
from typing import Annotated, Literal

import typer

from mbay_core.errors import MBayError

from .console import progress_bar, say

_DEFAULT_LANGUAGES = {"sib200": "en,de,fr,ru,zh", "masakhanews": "en,fr", "ntrex": "en,de,fr,ru,zh"}


def fetch(
    source: Annotated[
        Literal["sib200", "masakhanews", "ntrex", "opus"],
        typer.Argument(
            case_sensitive=False,
            metavar="SOURCE",
            help="Labelled documents: sib200 or masakhanews. Parallel text: ntrex or opus.",
        ),
    ],
    languages: Annotated[
        str | None,
        typer.Option(help="Such as en,de. Default: en,de,fr,ru,zh; for masakhanews en,fr; opus needs two."),
    ] = None,
    corpus: Annotated[str | None, typer.Option(help="Which corpus of OPUS, such as News-Commentary.")] = None,
    out: Annotated[Path | None, typer.Option(help="The folder for all corpora. Default: your cache.")] = None,
    mirror: Annotated[
        str | None, typer.Option(help="The web address of a copy of the source, with the same paths.")
    ] = None,
) -> None:
    """Download a public corpus and print where its files are."""
    from . import public_corpora as corpora  # here, so that `mbay --help` imports no pandas

    if (source == "opus") != (corpus is not None):
        raise MBayError(
            "opus needs --corpus, and the other sources take none. "
            "For example: mbay fetch opus --corpus News-Commentary --languages de,en"
        )
    listed = _DEFAULT_LANGUAGES.get(source, "") if languages is None else languages
    spellings = [spelling.strip() for spelling in listed.split(",") if spelling.strip()]
    if not spellings:
        raise MBayError("No language was given. Name them, as in --languages de,en.")
    fetch_files = {
        "sib200": corpora.fetch_sib200,
        "masakhanews": corpora.fetch_masakhanews,
        "ntrex": corpora.fetch_ntrex,
    }.get(source) or partial(corpora.fetch_opus, corpus or "")
    address = (corpora.ADDRESSES[source] if mirror is None else mirror).rstrip("/")
    with progress_bar() as progress:
        paths = list(fetch_files(spellings, out or corpora.cache_folder(), corpora.Server(address, progress)))
    say(corpora.CREDITS[source])
    use = "mbay train or mbay extend" if source in ("ntrex", "opus") else "mbay topics or the Load page"
    say(f"Ready for {use}:")
    for path in paths:
        print(path)
