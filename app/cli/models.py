"""The commands that make a model: `train`, `extend`, `add-language` and `adapt`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from mbay_core import io, training
from mbay_core import model as models
from mbay_core.errors import MBayError
from mbay_core.training import ADAPT_DOCUMENTS, ADAPT_WORDS, EXTEND_EPOCHS, WORDS, current_cluster

from .console import progress_bar, say, warn
from .options import (
    BaseModelOption,
    DeviceOption,
    DocumentsArgument,
    NewModelOption,
    Reading,
    SeedOption,
    reading_flags,
)

_BOUND = "held-out bound {:.4f} nats a word"
_RETRIEVAL = "{:.1%} of held-out sentences find their translation"

ParallelArgument = Annotated[
    list[Path],
    typer.Argument(
        metavar="PARALLEL...", help="Tables with a column a language, line-aligned files, or folders."
    ),
]
EpochsOption = Annotated[int, typer.Option("--epochs", min=1, help="Passes over the text.")]
VocabularyOption = Annotated[int, typer.Option("--vocabulary", min=2, help="The most words a language.")]

OutOption = Annotated[
    Path | None, typer.Option("--out", help="The model folder to write. Default: a new one in this folder.")
]


def _number(flag: str, help: str, least: int = 1, most: int | None = None) -> Any:
    return typer.Option(flag, min=least, max=most, help=help)


def train(
    parallel: ParallelArgument,
    out: NewModelOption,
    languages: Annotated[str | None, typer.Option(help="Such as en,de. Default: all in the text.")] = None,
    encoder: Annotated[
        Literal["mbay", "bicvm-add", "bicvm-bi", "laser"], typer.Option(help="The kind of model.")
    ] = "mbay",
    recipe: Annotated[
        Literal["default", "paper"],
        typer.Option(help="paper: plain counts, a learned m and Adam, with K = 256 and 100 epochs. Slow."),
    ] = "default",
    dim: Annotated[
        int | None, _number("--dim", "K, the size of the embeddings. Default: 128; laser 256.", most=4096)
    ] = None,
    vocabulary: Annotated[
        int | None,
        _number("--vocabulary", "The most words a language. Default: 30,000; laser 16,000 pieces.", least=2),
    ] = None,
    epochs: Annotated[int | None, _number("--epochs", "Passes over the text. Default: 6; laser 10.")] = None,
    seed: SeedOption = 0,
    device: DeviceOption = "auto",
    doc: Annotated[bool, typer.Option("--doc", help="BiCVM: also train on documents, by `doc`.")] = False,
    noise: Annotated[int | None, _number("--noise", "BiCVM: k, noise samples a pair. Default: 50.")] = None,
    steps: Annotated[int | None, _number("--steps", "laser: the most steps. Default: 6,000.")] = None,
    layers: Annotated[int | None, _number("--layers", "laser: the BiLSTM's layers. Default: 1.")] = None,
    piece_dim: Annotated[
        int | None, _number("--piece-dim", "laser: the size of a piece's vector. Default: 128.")
    ] = None,
    decoder_dim: Annotated[
        int | None, _number("--decoder-dim", "laser: the size of the decoder. Default: 256.")
    ] = None,
) -> None:
    """Train a model on parallel text. For MBay, the same command resumes a run that was stopped."""
    chosen = {"dim": dim, "vocabulary_size": vocabulary, "epochs": epochs, "doc": doc or None, "noise": noise}
    chosen |= {"steps": steps, "layers": layers, "piece_dim": piece_dim, "decoder_dim": decoder_dim}
    options = models.given_options(encoder, chosen, spell=lambda name: "--" + name.replace("_", "-"))
    measure = _BOUND if encoder == "mbay" else _RETRIEVAL
    with _training_to(out, measure if recipe == "default" else None) as reporting:
        options |= reporting | {"encoder": encoder, "recipe": recipe, "seed": seed, "device": device}
        model = training.train(parallel, languages, **options)
        if current_cluster().leads:
            model.save(out)


def extend(
    parallel: ParallelArgument,
    languages: Annotated[str, typer.Option(help="The languages to add, such as sw,ha.")],
    out: NewModelOption,
    model: BaseModelOption = None,
    vocabulary: VocabularyOption = WORDS,
    epochs: EpochsOption = EXTEND_EPOCHS,
    seed: SeedOption = 0,
    device: DeviceOption = "auto",
) -> None:
    """Add languages to a model, from text that is parallel to a language it has."""
    with _training_to(out, _BOUND) as reporting:
        options = {"vocabulary_size": vocabulary, "epochs": epochs, "seed": seed, **reporting}
        training.extend(models.Model.load(model, device), parallel, languages, **options).save(out)


@contextmanager
def _training_to(out: Path, measure: str | None) -> Iterator[dict[str, Any]]:
    """Yield the arguments that report on a run. `measure` words an epoch's figure, if the run has one."""
    if not current_cluster().leads:  # under torchrun, one process reports and writes for all
        yield {"warn": warn}
        return
    models.check_new_model_folder(out)
    if (out / io.MANIFEST).exists():
        warn(f"The model in {out} will be replaced when training ends.")
    # Only MBay's own trainer, which reports the bound, can resume.
    checkpoint = Path(f"{out.resolve()}.checkpoint") if measure == _BOUND else None
    if checkpoint and (checkpoint / io.MANIFEST).exists():
        say(f"Resuming from {checkpoint}")

    def on_epoch(epoch: int, epochs: int, figure: float | None) -> None:
        if measure:
            result = "too little text to hold any out" if figure is None else measure.format(figure)
            say(f"Epoch {epoch} of {epochs}: {result}")

    try:
        with progress_bar() as progress:
            yield {"checkpoint": checkpoint, "progress": progress, "on_epoch": on_epoch, "warn": warn}
    except KeyboardInterrupt:
        resumable = checkpoint and (checkpoint / io.MANIFEST).exists()
        say("Stopped. Run the same command to resume." if resumable else "Stopped without a checkpoint.")
        raise typer.Exit(130) from None
    if checkpoint:
        training.remove_checkpoint(checkpoint)
    say(f"Wrote {out}")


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
    vocabulary: VocabularyOption = WORDS,
    device: DeviceOption = "auto",
) -> None:
    """Add languages without parallel text. Needs the extra `teacher`, and downloads LaBSE (1.9 GB) once."""
    codes = training.language_codes(",".join(languages))
    out = _destination(out, f"mbay-{'-'.join(codes)}")
    base, corpus = models.MBay.open(model, device), reading.read(text) if text else None
    with progress_bar() as progress:
        training.add_languages(base, codes, corpus, vocabulary_size=vocabulary, progress=progress).save(out)
    say(f"Wrote {out}. Use it with --model {out}")


@reading_flags
def adapt(
    docs: DocumentsArgument,
    reading: Reading,
    out: OutOption = None,
    model: BaseModelOption = None,
    min_documents: Annotated[
        int, typer.Option(min=1, help="A new word must be in this many documents.")
    ] = ADAPT_DOCUMENTS,
    max_words: Annotated[int, typer.Option(min=1, help="The most new words a language.")] = ADAPT_WORDS,
    device: DeviceOption = "auto",
) -> None:
    """Add a corpus's own frequent unknown words. Needs the extra `teacher`."""
    out = _destination(out, "mbay-adapted")
    base, corpus = models.MBay.open(model, device), reading.read(docs)
    with progress_bar() as progress:
        adapted = training.adapt(
            base, corpus, least_documents=min_documents, most_words=max_words, progress=progress, warn=warn
        )
        adapted.save(out)
    for code, added in adapted.about["steps"][-1]["words"].items():
        examples = adapted.lexicon[code].vocabulary.spellings[-added:][:5]
        say(f"{code}: {added:,} new words, such as {', '.join(examples)}")
    say(f"Wrote {out}. Use it with --model {out}")


def _destination(out: Path | None, default: str) -> Path:
    if out is None and Path(default).exists():
        raise MBayError(f"{default} exists already. Name the new model with --out.")
    models.check_new_model_folder(out or Path(default))
    return out or Path(default)
