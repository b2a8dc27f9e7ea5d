"""`mbay classify` and `mbay transfer`."""

from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

import typer

from mbay_core import classify as classifying
from mbay_core import io, text
from mbay_core.classify import DEFAULT_METHOD, DEFAULT_THRESHOLD, IN_PAPER, METHODS, method_name
from mbay_core.errors import MBayError

from .console import progress_bar, say, warn
from .options import DocumentsArgument, ModelFlags, Reading, reading_flags
from .outputs import keep_inputs_safe

_INFERENCE_HELP = "How posteriors are found. Default: fast, or as the loaded classifier was trained."

CentreOption = Annotated[bool, typer.Option("--centre/--no-centre", help="Remove each language's offset.")]
SelfTrainOption = Annotated[
    bool,
    typer.Option("--self-train/--no-self-train", help="Also adapt the classes to each language's documents."),
]
PaperOption = Annotated[
    bool, typer.Option("--paper", help="The paper's own setting: no scaling, adapting or shrinkage.")
]
SeparatorOption = Annotated[
    str | None, typer.Option("--label-separator", help="Allow several labels in a cell, parted by this.")
]


@reading_flags
def classify(
    docs: DocumentsArgument,
    out: Annotated[Path, typer.Option("--out", help="The table to write, such as labels.csv.")],
    reading: Reading,
    how: ModelFlags,
    train: Annotated[
        list[Path] | None, typer.Option(metavar="LABELLED", help="Labelled examples. Can be repeated.")
    ] = None,
    labels: Annotated[
        str | None,
        typer.Option(help='Names alone, with keywords if you like: "sport, business: bank trade".'),
    ] = None,
    load: Annotated[Path | None, typer.Option(help="A classifier folder written by --save.")] = None,
    save: Annotated[Path | None, typer.Option(help="Keep the classifier in this folder.")] = None,
    shares: Annotated[
        Path | None, typer.Option(help="Also write each label's estimated share, with a 95% interval.")
    ] = None,
    classifier: Annotated[
        str | None, typer.Option(help=f"With --train: {', '.join(METHODS)}. Default: {DEFAULT_METHOD}.")
    ] = None,
    train_language: Annotated[
        str | None, typer.Option(help="The language of the examples or names. Default: detect it.")
    ] = None,
    threshold: Annotated[
        float, typer.Option(min=0, max=1, help='Below this probability the status is "unsure".')
    ] = DEFAULT_THRESHOLD,
    always_label: Annotated[
        bool, typer.Option("--always-label", help="Give the closest label even to text that fits no class.")
    ] = False,
    probabilities: Annotated[
        bool, typer.Option("--probabilities", help="Add a column with each label's probability.")
    ] = False,
    label_separator: SeparatorOption = None,
    centre: CentreOption = True,
    self_train: SelfTrainOption = True,
    paper: PaperOption = False,
    inference: Annotated[Literal["fast", "converged"] | None, typer.Option(help=_INFERENCE_HELP)] = None,
) -> None:
    """Label documents in any language, from examples in one or from label names."""
    if sum(way is not None for way in (train, labels, load)) != 1:
        raise MBayError('Give exactly one of --train LABELLED, --labels "sport,business" and --load FOLDER.')
    if train is None and (classifier or label_separator or paper):
        raise MBayError("--classifier, --label-separator and --paper go with --train only. Leave them out.")
    method = method_name(classifier or DEFAULT_METHOD)
    from .label_files import LabelRun, Spool, write_shares  # late, so that `mbay --help` imports no pandas

    if shares and shares.resolve() == out.resolve():
        raise MBayError("--shares and --out name the same file. Give each its own.")
    for table_path in filter(None, (out, shares)):
        io.check_table_path(table_path)
        keep_inputs_safe([*docs, *(train or [])], table_path)
    if save:
        classifying.classifier_store(save).check_writable()
    loaded = how.load()
    options = classifying.Options(method, centre, self_train, True, label_separator, how.seed, paper)
    # --language describes DOCS, and --label-column and --split-column the examples.
    examples = Reading(replace(reading.options, language=train_language, id_column=None, date_column=None))
    documents = Reading(replace(reading.options, label_column=None, split_column=None))
    with progress_bar() as progress, closing(Spool()) as spool:
        run = LabelRun(loaded, inference or "fast", progress)
        source: classifying.Pipeline | classifying.Names
        if load is not None:
            source, own = classifying.load_pipeline(load, loaded)
            run.inference = inference or own
            if run.inference != own:
                warn(f"The classifier was trained with --inference {own}, and may do worse with {inference}.")
        elif train is not None:
            source = run.train(options, examples.chunks(train))
        else:
            source = classifying.name_vectors(loaded, labels or "", train_language)
        run.embed(documents.chunks(docs), spool, ["id", "source"])
        fitted = run.adapt(source, options, spool)
        if save:
            fitted.save(save, loaded, run.inference)
        run.write_labels(
            fitted, spool, out, threshold, always_label=always_label, probabilities=probabilities
        )
        if shares:
            write_shares(fitted.pipeline_, spool, shares)


@reading_flags
def transfer(
    labelled: Annotated[list[Path], typer.Argument(metavar="LABELLED...", help="Documents with labels.")],
    out: Annotated[Path, typer.Option("--out", help="The table to write, such as transfer.csv.")],
    reading: Reading,
    how: ModelFlags,
    classifier: Annotated[
        list[str] | None,
        typer.Option(help=f"{', '.join(METHODS)} or all. Can be repeated. Default: {DEFAULT_METHOD}."),
    ] = None,
    sources: Annotated[str, typer.Option(help="Languages to train on, such as en,de. Default: all.")] = "",
    targets: Annotated[str, typer.Option(help="Languages to test on. Default: all.")] = "",
    group_column: Annotated[
        str | None, typer.Option(help="Rows that share its value, such as translations, stay on one side.")
    ] = None,
    resample: Annotated[bool, typer.Option("--resample", help="Ignore a split column.")] = False,
    splits: Annotated[int, typer.Option(min=2, max=100, help="How many stratified splits to draw.")] = 5,
    max_documents: Annotated[
        int, typer.Option(min=10, help="Sample each language down to this many on each side of a split.")
    ] = 5000,
    label_separator: SeparatorOption = None,
    centre: CentreOption = True,
    self_train: SelfTrainOption = True,
    paper: PaperOption = False,
) -> None:
    """Train on each language's labels, and measure accuracy on every language."""
    from .label_files import LabelRun

    names = _items(",".join(classifier or [])) or (["GLC", "GLCU-P"] if paper else [DEFAULT_METHOD])
    methods = METHODS if "all" in map(str.lower, names) else tuple(map(method_name, names))
    protocol = classifying.Protocol(
        sources=tuple(text.language_code(name) or name for name in _items(sources)),
        targets=tuple(text.language_code(name) or name for name in _items(targets)),
        group_column=group_column,
        resample=resample,
        splits=splits,
        centre=centre,
        self_train=self_train,
        label_separator=label_separator,
        most_documents=max_documents,
        seed=how.seed,
    )
    io.check_table_path(out)
    keep_inputs_safe(labelled, out)
    loaded = how.load()
    with progress_bar() as progress:
        names = [name + IN_PAPER * paper for name in methods]
        chunks = reading.reserving(group_column).chunks(labelled)
        result = LabelRun(loaded, how.inference, progress).transfer(chunks, names, protocol)
    io.write_table(result.table().round(4), out)
    for note in result.notes:
        warn(note)
    for method, row in result.averages().iterrows():
        figures = [f"{kind.replace('_', '-')} {value:.1%}" for kind, value in row.dropna().items()]
        say(f"{method}: mean accuracy {', '.join(figures)}.")
    say(f"Wrote {out}.")


def _items(typed: str) -> list[str]:
    return [item.strip() for item in typed.split(",") if item.strip()]
