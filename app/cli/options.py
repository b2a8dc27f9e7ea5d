"""Options that several commands share, among them those that say how to read documents."""

import functools
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from mbay_core import io
from mbay_core import model as models
from mbay_core.errors import silent
from mbay_core.io import DateOrder, FolderRole, Quotes, ReadOptions, TextUnit

from .console import progress_bar, warn

_MODEL_HELP = "A model folder, or st:NAME, a sentence-transformer. Default: the starter."
_SCALE_HELP = "The rating's ends, as in 1,5, or its answers from low to high, as in poor,fair,good."
_LONG_HELP = "For st:NAME: read only the start of a document (the default), or average over its chunks."

BaseModelOption = Annotated[
    Path | None, typer.Option("--model", help="An MBay model's folder. Default: the built-in starter.")
]
SeedOption = Annotated[int, typer.Option("--seed", min=0, max=2**32 - 1, help="Seed of every random step.")]
DeviceOption = Annotated[
    Literal["auto", "cpu", "cuda", "mps"], typer.Option("--device", help="Where torch computes.")
]
NewModelOption = Annotated[Path, typer.Option("--out", help="The model folder to write.")]

NoQuotes = Annotated[
    bool, typer.Option("--no-quotes", help="Quote no document. By default quotes have personal data masked.")
]

Rating = Annotated[
    str, typer.Option("--rating", help="The rating's column. Default: one named like a rating.")
]
Scale = Annotated[str, typer.Option("--scale", help=_SCALE_HELP)]
Weights = Annotated[str, typer.Option("--weights", help="A column of survey weights, for every share.")]

DocumentsArgument = Annotated[
    list[Path], typer.Argument(metavar="DOCS...", help="Tables, document files, zips or folders.")
]

# A field of ReadOptions: its flag, its type on the command line, its help.
_FLAGS: dict[str, tuple[str, Any, str]] = {
    "text_columns": ("--text-column", list[str] | None, "The column of text. Repeat it to join several."),
    "keep_apart": ("--keep-apart", bool, "Make a document of each text column in place of joining them."),
    "id_column": ("--id-column", str | None, "The column of ids. For any column, '' means none."),
    "language_column": ("--language-column", str | None, "The column of languages."),
    "label_column": ("--label-column", str | None, "The column of labels."),
    "date_column": ("--date-column", str | None, "The column of dates."),
    "split_column": ("--split-column", str | None, "The column that says train or test."),
    "language": ("--language", str | None, "The language of all documents. Default: detect each."),
    "sheets": ("--sheet", list[str] | None, "A workbook's sheet, by name or number. Can be repeated."),
    "encoding": ("--encoding", str | None, "The encoding of text files, such as cp1252."),
    "delimiter": ("--delimiter", str | None, "What separates cells: a character, 'tab' or 'none'."),
    "quotes": ("--quotes", Quotes, "Whether quotation marks wrap cells or are ordinary text."),
    "header_row": ("--header-row", int | None, "The row with the column names; 0 if there is none."),
    "date_order": ("--date-order", DateOrder | None, "How to read dates such as 03/05/24."),
    "folders": ("--folders", FolderRole, "What the names of subfolders are."),
    "text_unit": ("--text-unit", TextUnit, "What one document is in a .txt file."),
    "separator": ("--separator", str | None, "The line that stands between the documents of one file."),
    "drop_footers": ("--drop-footers/--no-drop-footers", bool, "Set banners and other stock text aside."),
    "take_back": ("--take-back", list[str] | None, "Stock text with this phrase counts. Can be repeated."),
}


@dataclass(frozen=True)
class Reading:
    """A reader of files that follows the flags and prints its warnings."""

    options: ReadOptions

    def chunks(self, paths: Sequence[Path], chunk_rows: int = 20_000) -> "Iterator[io.Corpus]":
        return io.iter_corpus(paths, self.options, chunk_rows=chunk_rows, warn=warn)

    def reserving(self, *columns: str | None) -> "Reading":
        """Return a reader that leaves these columns as they are, because other flags name them."""
        return Reading(replace(self.options, other_columns=tuple(filter(None, columns))))

    def read(self, paths: Sequence[Path], log: "io.Log | None" = None) -> "io.Corpus":
        # In a log, a line for so short a step would only stand between the user and an error.
        with progress_bar() if sys.stderr.isatty() else nullcontext(silent) as progress:
            return io.read_all(paths, self.options, log or io.Log(warn), progress)


def column_meant(typed: str, corpus: "io.Corpus", layouts: "Sequence[io.Layout]" = ()) -> str:
    """Return the column that a flag names. The user's own `source`, now `source (2)`, comes before mbay's."""
    aliases = {alias: name for layout in layouts for alias, name in layout.aliases.items()}
    own = corpus.metadata_columns
    found = io.find_column(typed, own, aliases) or io.find_column(f"{typed} (2)", own, {})
    return typed and (found or io.find_column(typed, list(corpus.table), aliases) or typed)


@dataclass(frozen=True)
class ModelFlags:
    """The flags that say which model embeds the documents, and how."""

    model: Annotated[str | None, typer.Option(help=_MODEL_HELP)] = None
    long_documents: Annotated[Literal["truncate", "average"] | None, typer.Option(help=_LONG_HELP)] = None
    inference: Annotated[Literal["fast", "converged"], typer.Option(help="How posteriors are found.")] = (
        "fast"
    )
    device: DeviceOption = "auto"
    seed: SeedOption = 0

    def load(self) -> "models.Model":
        return models.Model.load(self.model, self.device, long_documents=self.long_documents)


def reading_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Replace a command's parameters `reading: Reading` and `how: ModelFlags` by their flags.

    A flag of `ModelFlags` that the command declares itself stays the command's.
    """
    own = signature(command, eval_str=True).parameters
    shared = signature(ModelFlags).parameters if "how" in own else {}
    model_flags = {name: parameter for name, parameter in shared.items() if name not in own}

    @functools.wraps(command)
    def with_flags(**arguments: Any) -> None:
        given = {field: arguments.pop(f"reading_{field}") for field in _FLAGS}
        values: dict[str, Any] = {
            field: tuple(value) if isinstance(value, list) else value
            for field, value in given.items()
            if value is not None
        }
        if model_flags:
            arguments["how"] = ModelFlags(**{name: arguments.pop(name) for name in model_flags})
        command(**arguments, reading=Reading(ReadOptions(**values)))

    parameters = [
        parameter for name, parameter in {**own, **model_flags}.items() if name not in ("reading", "how")
    ]
    for field, (flag, kind, description) in _FLAGS.items():
        default = None if getattr(ReadOptions, field) == () else getattr(ReadOptions, field)
        annotation: Any = Annotated[kind, typer.Option(flag, help=description)]
        parameters.append(
            Parameter(f"reading_{field}", Parameter.KEYWORD_ONLY, default=default, annotation=annotation)
        )
    with_flags.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
    with_flags.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return with_flags
