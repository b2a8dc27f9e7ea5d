"""`mbay transfer`: how well labels carry from each language to each other."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mbay_core._errors import MBayError
from mbay_core.classify._methods import DEFAULT_METHOD, METHODS, method_name
from mbay_core.cli._classify import CentreOption, SelfTrainOption, SeparatorOption
from mbay_core.cli._console import progress_bar, say, warn
from mbay_core.cli._options import DeviceOption, InferenceOption, LongDocumentsOption, ModelOption, SeedOption
from mbay_core.cli._placement import Placement
from mbay_core.cli._reading import Reading, keep_inputs_safe, reading_flags

if TYPE_CHECKING:
    from mbay_core.classify._transfer_results import Transfer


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
    model: ModelOption = None,
    long_documents: LongDocumentsOption = None,
    inference: InferenceOption = "fast",
    device: DeviceOption = "auto",
    seed: SeedOption = 0,
) -> None:
    """Train on each language's labels, and measure accuracy on every language."""
    import pandas as pd

    from mbay_core._posteriors import Posteriors
    from mbay_core.classify._transfer import Protocol, evaluate_transfer
    from mbay_core.corpus._write import check_table_path, write_table
    from mbay_core.model._model import Model
    from mbay_core.text._languages import language_code

    names = _items(",".join(classifier or [])) or [DEFAULT_METHOD]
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
        for chunk, part in placement.infer(loaded, reading.chunks(labelled), inference, progress):
            tables.append(chunk.drop(columns="text"))
            parts.append(part)
        placement.warn_of_low_coverage()
        if not tables:
            raise MBayError("There are no documents in these files.")
        table, posteriors = pd.concat(tables, ignore_index=True), Posteriors.concatenate(parts)
        parts.clear()
        result = evaluate_transfer(posteriors, table, methods, protocol, progress)
    write_table(result.table().round(4), out)
    _summarise(result)
    say(f"Wrote {out}.")


def _items(text: str) -> list[str]:
    return [item.strip() for item in text.split(",") if item.strip()]


def _summarise(result: "Transfer") -> None:
    for note in result.notes:
        warn(note)
    for method, row in result.averages().iterrows():
        figures = [f"{kind.replace('_', '-')} {value:.1%}" for kind, value in row.dropna().items()]
        say(f"{method}: mean accuracy {', '.join(figures)}.")
