"""The commands that make a model: `train`, `extend`, `add-language` and `adapt`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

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
    from mbay_core.model import given_options

    chosen = {"dim": dim, "vocabulary_size": vocabulary, "epochs": epochs, "doc": doc or None, "noise": noise}
    chosen |= {"steps": steps, "layers": layers, "piece_dim": piece_dim, "decoder_dim": decoder_dim}
    options = given_options(encoder, chosen, spell=lambda name: "--" + name.replace("_", "-"))

    from mbay_core import training

    with (_resumable if (encoder, recipe) == ("mbay", "default") else _in_one_go)(out) as reporting:
        if recipe == "paper":
            del reporting["on_epoch"]  # it measures nothing on held-out text
        model = training.train(
            parallel,
            languages,
            encoder=encoder,
            recipe=recipe,
            seed=seed,
            device=device,
            **options,
            **reporting,
        )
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
    from mbay_core import training
    from mbay_core.model import Model

    with _resumable(out) as reporting:
        options = {"vocabulary_size": vocabulary, "epochs": epochs, "seed": seed, **reporting}
        training.extend(Model.load(model, device), parallel, languages, **options).save(out)


def _check_out(out: Path) -> None:
    from mbay_core.io import MANIFEST
    from mbay_core.model import check_new_model_folder

    check_new_model_folder(out)
    if (out / MANIFEST).exists():
        warn(f"The model in {out} will be replaced when training ends.")


@contextmanager
def _in_one_go(out: Path) -> Iterator[dict[str, Any]]:
    def on_epoch(epoch: int, epochs: int, found: float | None) -> None:
        measure = "too little text to hold any out"
        if found is not None:
            measure = f"{found:.1%} of held-out sentences find their translation"
        say(f"Epoch {epoch} of {epochs}: {measure}")

    _check_out(out)
    with progress_bar() as progress:
        yield {"progress": progress, "on_epoch": on_epoch, "warn": warn}
    say(f"Wrote {out}")


@contextmanager
def _resumable(out: Path) -> Iterator[dict[str, Any]]:
    from mbay_core.io import MANIFEST
    from mbay_core.training import remove_checkpoint

    if not current_cluster().leads:  # under torchrun, one process reports and writes for all
        yield {"warn": warn}
        return
    _check_out(out)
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
    vocabulary: Annotated[int, typer.Option(min=2, help="The most words a language.")] = WORDS,
    device: DeviceOption = "auto",
) -> None:
    """Add languages without parallel text. Needs the extra `teacher`, and downloads LaBSE (1.9 GB) once."""
    from mbay_core.model import MBay
    from mbay_core.training import add_languages, language_codes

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
    min_documents: Annotated[
        int, typer.Option(min=1, help="A new word must be in this many documents.")
    ] = ADAPT_DOCUMENTS,
    max_words: Annotated[int, typer.Option(min=1, help="The most new words a language.")] = ADAPT_WORDS,
    device: DeviceOption = "auto",
) -> None:
    """Add a corpus's own frequent unknown words. Needs the extra `teacher`."""
    from mbay_core import training
    from mbay_core.model import MBay

    out = _destination(out, "mbay-adapted")
    base, corpus = MBay.open(model, device), reading.read(docs)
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
    from mbay_core.model import check_new_model_folder

    if out is None and Path(default).exists():
        raise MBayError(f"{default} exists already. Name the new model with --out.")
    check_new_model_folder(out or Path(default))
    return out or Path(default)
