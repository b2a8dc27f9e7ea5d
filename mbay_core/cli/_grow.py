"""`mbay add-language` and `mbay adapt`."""

from pathlib import Path
from typing import Annotated

import typer

from mbay_core._errors import MBayError
from mbay_core.cli._console import progress_bar, say, warn
from mbay_core.cli._options import BaseModelOption, DeviceOption
from mbay_core.cli._reading import DocumentsArgument, Reading, reading_flags

OutOption = Annotated[
    Path | None, typer.Option("--out", help="The model folder to write. Default: a new one in this folder.")
]


@reading_flags
def add_language(
    languages: Annotated[
        list[str], typer.Argument(metavar="LANGUAGE...", help="Codes or names, such as sv.")
    ],
    reading: Reading,
    out: OutOption = None,
    model: BaseModelOption = None,
    text: Annotated[
        list[Path] | None, typer.Option(help="Documents to take words and spellings from. Can be repeated.")
    ] = None,
    vocabulary: Annotated[int, typer.Option(min=2, help="The most words a language.")] = 30_000,
    device: DeviceOption = "auto",
) -> None:
    """Add languages that the teacher knows, without parallel text. Needs the extra `teacher`."""
    from mbay_core.model._growing import add_languages
    from mbay_core.model._mbay import MBay
    from mbay_core.model._training_text import language_codes

    codes = language_codes(",".join(languages))
    out = _destination(out, f"mbay-{'-'.join(codes)}")
    base, corpus = MBay.open(model, device), reading.read(text) if text else None
    with progress_bar() as progress:
        add_languages(base, codes, corpus, vocabulary_size=vocabulary, progress=progress).save(out)
    say(f"Wrote {out}. Use it with --model {out}")


@reading_flags
def adapt(
    docs: DocumentsArgument,
    reading: Reading,
    out: OutOption = None,
    model: BaseModelOption = None,
    min_documents: Annotated[int, typer.Option(min=1, help="A new word must be in this many documents.")] = 3,
    max_words: Annotated[int, typer.Option(min=1, help="The most new words a language.")] = 5000,
    device: DeviceOption = "auto",
) -> None:
    """Add a corpus's own frequent unknown words. Needs the extra `teacher`."""
    from mbay_core.model import _growing
    from mbay_core.model._mbay import MBay

    out = _destination(out, "mbay-adapted")
    base, corpus = MBay.open(model, device), reading.read(docs)
    with progress_bar() as progress:
        adapted = _growing.adapt(
            base, corpus, least_documents=min_documents, most_words=max_words, progress=progress, warn=warn
        )
        adapted.save(out)
    for code, added in adapted._about["steps"][-1]["words"].items():
        examples = adapted._language(code).vocabulary.spellings[-added:][:5]
        say(f"{code}: {added:,} new words, such as {', '.join(examples)}")
    say(f"Wrote {out}. Use it with --model {out}")


def _destination(out: Path | None, default: str) -> Path:
    from mbay_core.model._card import check_new_model_folder

    if out is None and Path(default).exists():
        raise MBayError(f"{default} exists already. Name the new model with --out.")
    check_new_model_folder(out or Path(default))
    return out or Path(default)
