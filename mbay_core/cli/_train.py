"""`mbay train` and `mbay extend`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from mbay_core._cluster import current_cluster
from mbay_core.cli._console import progress_bar, say, warn
from mbay_core.cli._options import BaseModelOption, DeviceOption, NewModelOption, SeedOption

ParallelArgument = Annotated[
    list[Path],
    typer.Argument(
        metavar="PARALLEL...", help="Tables with a column a language, line-aligned files, or folders."
    ),
]
EpochsOption = Annotated[int, typer.Option("--epochs", min=1, help="Passes over the text.")]
VocabularyOption = Annotated[int, typer.Option("--vocabulary", min=2, help="The most words a language.")]


def train(
    parallel: ParallelArgument,
    out: NewModelOption,
    languages: Annotated[str | None, typer.Option(help="Such as en,de. Default: all in the text.")] = None,
    dim: Annotated[int, typer.Option(min=1, max=4096, help="K, the size of the embeddings.")] = 128,
    encoder: Annotated[Literal["mbay"], typer.Option(help="The kind of model.")] = "mbay",
    vocabulary: VocabularyOption = 30_000,
    epochs: EpochsOption = 6,
    seed: SeedOption = 0,
    device: DeviceOption = "auto",
) -> None:
    """Train a model on parallel text. The same command resumes a run that was stopped."""
    from mbay_core.model import _training

    with _resumable(out) as reporting:
        options = {"vocabulary_size": vocabulary, "epochs": epochs, "seed": seed, **reporting}
        model = _training.train(parallel, languages, dim=dim, device=device, **options)
        if current_cluster().leads:
            model.save(out)


def extend(
    parallel: ParallelArgument,
    languages: Annotated[str, typer.Option(help="The languages to add, such as sw,ha.")],
    out: NewModelOption,
    model: BaseModelOption = None,
    vocabulary: VocabularyOption = 30_000,
    epochs: EpochsOption = 3,
    seed: SeedOption = 0,
    device: DeviceOption = "auto",
) -> None:
    """Add languages to a model, from text that is parallel to a language it has."""
    from mbay_core.model import _training
    from mbay_core.model._model import Model

    with _resumable(out) as reporting:
        options = {"vocabulary_size": vocabulary, "epochs": epochs, "seed": seed, **reporting}
        _training.extend(Model.load(model, device), parallel, languages, **options).save(out)


@contextmanager
def _resumable(out: Path) -> Iterator[dict[str, Any]]:
    from mbay_core._storage import MANIFEST
    from mbay_core.model._card import check_new_model_folder
    from mbay_core.model._schedule import remove_checkpoint

    if not current_cluster().leads:  # under torchrun, one process reports and writes for all
        yield {"warn": warn}
        return
    check_new_model_folder(out)
    if (out / MANIFEST).exists():
        warn(f"The model in {out} will be replaced when training ends.")
    checkpoint = Path(f"{out.resolve()}.checkpoint")
    if (checkpoint / MANIFEST).exists():
        say(f"Resuming from {checkpoint}")

    def on_epoch(epoch: int, epochs: int, bound: float | None) -> None:
        measure = (
            "too little text to hold any out" if bound is None else f"held-out bound {bound:.4f} nats a word"
        )
        say(f"Epoch {epoch} of {epochs}: {measure}")

    try:
        with progress_bar() as progress:
            yield {"checkpoint": checkpoint, "progress": progress, "on_epoch": on_epoch, "warn": warn}
    except KeyboardInterrupt:
        resumable = (checkpoint / MANIFEST).exists()
        say(
            "Stopped. Run the same command to resume."
            if resumable
            else "Stopped before the first checkpoint."
        )
        raise typer.Exit(130) from None
    remove_checkpoint(checkpoint)
    say(f"Wrote {out}")
