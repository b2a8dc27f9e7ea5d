"""Options that several commands share."""

from pathlib import Path
from typing import Annotated, Literal

import typer

ModelOption = Annotated[
    str | None,
    typer.Option("--model", help="A model folder, or st:NAME, a sentence-transformer. Default: the starter."),
]
BaseModelOption = Annotated[
    Path | None, typer.Option("--model", help="An MBay model's folder. Default: the built-in starter.")
]
LongDocumentsOption = Annotated[
    Literal["truncate", "average"] | None,
    typer.Option(
        "--long-documents",
        help="For st:NAME: read only the start of a document (the default), or average over its chunks.",
    ),
]
SeedOption = Annotated[int, typer.Option("--seed", min=0, max=2**32 - 1, help="Seed of every random step.")]
DeviceOption = Annotated[
    Literal["auto", "cpu", "cuda", "mps"], typer.Option("--device", help="Where torch computes.")
]
InferenceOption = Annotated[
    Literal["fast", "converged"], typer.Option("--inference", help="How posteriors are found.")
]
NewModelOption = Annotated[Path, typer.Option("--out", help="The model folder to write.")]
