"""`mbay classify` and `mbay transfer`."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from mbay_core.classify import DEFAULT_METHOD, DEFAULT_THRESHOLD, IN_PAPER, METHODS, method_name
from mbay_core.errors import MBayError, Progress

from .console import Placement, progress_bar, say, warn
from .options import (
    DeviceOption,
    DocumentsArgument,
    InferenceOption,
    LongDocumentsOption,
    ModelOption,
    Reading,
    SeedOption,
    reading_flags,
)
from .outputs import keep_inputs_safe

if TYPE_CHECKING:
    import pandas as pd

    from mbay_core.classify import Classifier, Options, Pipeline, Transfer
    from mbay_core.io import Corpus
    from mbay_core.model import Model, Spool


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
        str | None, typer.Option(help="The language of the examples or names. Default: work it out.")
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
    model: ModelOption = None,
    long_documents: LongDocumentsOption = None,
    inference: Annotated[
        Literal["fast", "converged"] | None,
        typer.Option(
            help="How posteriors are found. Default: fast, or as the loaded classifier was trained."
        ),
    ] = None,
    device: DeviceOption = "auto",
    seed: SeedOption = 0,
) -> None:
    """Label documents in any language, from examples in one or from label names."""
    if sum(way is not None for way in (train, labels, load)) != 1:
        raise MBayError('Give exactly one of --train LABELLED, --labels "sport,business" and --load FOLDER.')
    if train is None and (classifier or label_separator or paper):
        raise MBayError("--classifier, --label-separator and --paper go with --train only. Leave them out.")
    method = method_name(classifier or DEFAULT_METHOD)

    from mbay_core.classify import (
        Options,
        Pipeline,
        as_classifier,
        classifier_store,
        load_pipeline,
        name_vectors,
        parse_names,
        sample_languages,
    )
    from mbay_core.io import check_table_path, write_chunks
    from mbay_core.model import Model, open_spool

    from ..analysis.label_coverage import coverage_notes

    if shares and shares.resolve() == out.resolve():
        raise MBayError("--shares and --out name the same file. Give each its own.")
    for table_path in filter(None, (out, shares)):
        check_table_path(table_path)
        keep_inputs_safe([*docs, *(train or [])], table_path)
    if save:
        classifier_store(save).check_writable()
    loaded = Model.load(model, device, long_documents=long_documents)
    options = Options(method, centre, self_train, label_separator=label_separator, seed=seed, paper=paper)
    mode: str = inference or "fast"
    with progress_bar() as progress, open_spool() as spool:
        if load is not None:
            pipeline, own_mode = load_pipeline(load, loaded)
            mode = inference or own_mode
            if mode != own_mode:
                warn(f"The classifier was trained with --inference {own_mode}, and may do worse with {mode}.")
        elif train is not None:
            pipeline = _train(
                options, _example_chunks(reading, train, train_language), loaded, mode, progress
            )
        else:
            names = name_vectors(loaded, parse_names(labels or ""), train_language)
        _place(_document_chunks(reading, docs), ["id", "source"], spool, loaded, mode, progress)
        sample = spool.posteriors(sample_languages(spool.languages, seed))
        if labels is not None:
            pipeline = Pipeline.from_names(options, names, sample)
            if loaded.lexicon:
                pipeline.notes.extend(coverage_notes(pipeline, sample, loaded.lexicon, names))
        fitted = as_classifier(pipeline).adapted_to(sample)
        for note in filter(None, [*fitted.notes_, fitted.pipeline_.caveat]):
            warn(note)
        if save:
            fitted.save(save, loaded, mode)
        tally: Counter[str] = Counter()

        def results() -> Iterator["pd.DataFrame"]:
            for table, part in spool:
                progress("Classifying", tally.total(), len(spool))
                result = fitted.classify(
                    part, threshold, always_label=always_label, probabilities=probabilities
                )
                result.insert(0, "id", table["id"])
                tally.update(result["status"].replace("", "not placed").value_counts().to_dict())
                yield result.assign(source=table["source"]).round(4)

        write_chunks(results(), out)
        if shares:
            _write_shares(fitted.pipeline_, spool, shares)
    _summarise_labels(fitted, tally, out)


def _example_chunks(reading: Reading, paths: list[Path], language: str | None) -> Iterator["Corpus"]:
    """--language describes DOCS, and the examples are usually in another."""
    return Reading(replace(reading.options, language=language, id_column=None, date_column=None)).chunks(
        paths
    )


def _document_chunks(reading: Reading, paths: list[Path]) -> Iterator["Corpus"]:
    """--label-column and --split-column describe the examples, and DOCS may lack those columns."""
    return Reading(replace(reading.options, label_column=None, split_column=None)).chunks(paths)


def _example_labels(tables: list["pd.DataFrame"]) -> "pd.Series":
    import pandas as pd

    from mbay_core.classify import held_out

    table = pd.concat(tables, ignore_index=True)
    labelled = table["label"].str.strip() != ""
    if labelled.any() and not labelled.all():
        warn(f"Examples left out because they have no label: {(~labelled).sum():,}.")
    held = labelled & held_out(table["split"].where(labelled, ""))
    if held.any():
        warn(
            f"Examples left out because their split is not train: {held.sum():,}. --split-column '' uses all."
        )
    return table["label"].where(~held, "")


def _train(
    options: "Options", chunks: Iterator["Corpus"], model: "Model", inference: str, progress: Progress
) -> "Pipeline":
    from mbay_core.classify import Pipeline, thinned_examples, tidy_labels
    from mbay_core.model import open_spool

    with open_spool() as spool:
        separators: list[str] = []
        _place(_noting_separators(chunks, separators), ["label", "split"], spool, model, inference, progress)
        options = replace(options, label_separator=options.label_separator or _only(separators))
        progress("Training", 0, 0)
        labels = tidy_labels(_example_labels([table for table, _ in spool]), options.label_separator)
        kept, notes = thinned_examples(spool.languages, labels, options.seed)
        pipeline = Pipeline.from_examples(options, spool.posteriors(kept), labels[kept])
    return replace(pipeline, notes=pipeline.notes + notes)


def _noting_separators(chunks: Iterator["Corpus"], separators: list[str]) -> Iterator["Corpus"]:
    """Files of labelling tools say themselves that a document can have several labels."""
    for chunk in chunks:
        if chunk.label_separator and chunk.label_separator not in separators:
            separators.append(chunk.label_separator)
        yield chunk


def _only(separators: list[str]) -> str | None:
    if len(separators) > 1:
        marks = " and ".join(f'"{mark}"' for mark in separators)
        raise MBayError(f"Some labels hold one of {marks}, which part the labels elsewhere. Rename those.")
    return next(iter(separators), None)


def _write_shares(pipeline: "Pipeline", spool: "Spool", path: Path) -> None:
    import numpy as np
    import pandas as pd

    from mbay_core.geometry import sample
    from mbay_core.io import write_table

    from ..analysis.label_shares import SHARES, estimate_shares

    placed, chosen = np.flatnonzero(pd.notna(spool.languages)), np.zeros(len(spool), dtype=bool)
    chosen[sample(placed, SHARES.most_documents, pipeline.options.seed)] = True
    shares = estimate_shares(pipeline, spool.posteriors(chosen), represented=len(placed))
    write_table(shares.table.round(4), path)
    say(f"Wrote {path}, with shares of {shares.documents:,} documents. {shares.basis}")


def _place(
    chunks: Iterator["Corpus"],
    columns: list[str],
    spool: "Spool",
    model: "Model",
    inference: str,
    progress: Progress,
) -> None:
    """Only one chunk's text is in memory at a time."""
    placement = Placement()
    for table, posteriors in placement.infer(model, chunks, inference, progress):
        spool.add(table[columns], posteriors)
    placement.warn_of_low_coverage()
    if not len(spool):
        raise MBayError("There are no documents in these files.")


def _summarise_labels(fitted: "Classifier", tally: Counter[str], out: Path) -> None:
    if fitted.accuracy_ is not None:
        say(
            f"Cross-validated accuracy on the examples: {fitted.accuracy_:.0%}. Other languages may get less."
        )
    counts = ", ".join(f"{count:,} {status}" for status, count in tally.most_common())
    say(f"Wrote {out}: {counts}.")


@reading_flags
def transfer(
    labelled: Annotated[list[Path], typer.Argument(metavar="LABELLED...", help="Documents with labels.")],
    out: Annotated[Path, typer.Option("--out", help="The table to write, such as transfer.csv.")],
    reading: Reading,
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
    model: ModelOption = None,
    long_documents: LongDocumentsOption = None,
    inference: InferenceOption = "fast",
    device: DeviceOption = "auto",
    seed: SeedOption = 0,
) -> None:
    """Train on each language's labels, and measure accuracy on every language."""
    import pandas as pd

    from mbay_core.classify import Protocol, evaluate_transfer
    from mbay_core.io import check_table_path, write_table
    from mbay_core.model import Model, Posteriors
    from mbay_core.text import language_code

    names = _items(",".join(classifier or [])) or (["GLC", "GLCU-P"] if paper else [DEFAULT_METHOD])
    methods = METHODS if "all" in map(str.lower, names) else tuple(map(method_name, names))
    protocol = Protocol(
        sources=tuple(language_code(name) or name for name in _items(sources)),
        targets=tuple(language_code(name) or name for name in _items(targets)),
        group_column=group_column,
        resample=resample,
        splits=splits,
        centre=centre,
        self_train=self_train,
        label_separator=label_separator,
        most_documents=max_documents,
        seed=seed,
    )
    check_table_path(out)
    keep_inputs_safe(labelled, out)
    loaded = Model.load(model, device, long_documents=long_documents)
    with progress_bar() as progress:
        tables, parts, placement = [], [], Placement()
        separators: list[str] = []
        chunks = _noting_separators(reading.chunks(labelled), separators)
        for chunk, part in placement.infer(loaded, chunks, inference, progress):
            tables.append(chunk.drop(columns="text"))
            parts.append(part)
        placement.warn_of_low_coverage()
        if not tables:
            raise MBayError("There are no documents in these files.")
        table, posteriors = pd.concat(tables, ignore_index=True), Posteriors.concatenate(parts)
        parts.clear()
        protocol = replace(protocol, label_separator=label_separator or _only(separators))
        result = evaluate_transfer(
            posteriors, table, [name + IN_PAPER * paper for name in methods], protocol, progress
        )
    write_table(result.table().round(4), out)
    _summarise_transfer(result)
    say(f"Wrote {out}.")


def _items(text: str) -> list[str]:
    return [item.strip() for item in text.split(",") if item.strip()]


def _summarise_transfer(result: "Transfer") -> None:
    for note in result.notes:
        warn(note)
    for method, row in result.averages().iterrows():
        figures = [f"{kind.replace('_', '-')} {value:.1%}" for kind, value in row.dropna().items()]
        say(f"{method}: mean accuracy {', '.join(figures)}.")
