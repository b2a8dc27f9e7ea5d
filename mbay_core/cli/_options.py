"""Options that several commands share."""

from pathlib import Path
from typing import Annotated, Literal

import typer

ModelOption = Annotated[
    Path | None, typer.Option("--model", help="A model folder. Default: the built-in starter.")
]
SeedOption = Annotated[int, typer.Option("--seed", min=0, max=2**32 - 1, help="Seed of every random step.")]
DeviceOption = Annotated[
    Literal["auto", "cpu", "cuda", "mps"], typer.Option("--device", help="Where torch computes.")
]
InferenceOption = Annotated[
    Literal["fast", "converged"], typer.Option("--inference", help="How posteriors are found.")
]
NewModelOption = Annotated[Path, typer.Option("--out", help="The model folder to write.")]
