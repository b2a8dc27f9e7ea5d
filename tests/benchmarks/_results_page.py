"""The figures as docs/method/results.md. The words around them are in results_page.md."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

from mbay_core.classify.methods import DEFAULT_METHOD
from tests.benchmarks._results_samples import TASKS
from tests.benchmarks._tables import percent

Figures = dict[str, dict[str, Any]]
_SCRATCH, _STARTER = "MBay from scratch", "Starter"


@dataclass(frozen=True)
class Measure:
    name: str
    of: Callable[[dict[str, Any]], float]
    sign: int = 1  # -1 where less is better


def _accuracy(corpus: str, kind: str) -> Callable[[dict[str, Any]], float]:
    return lambda own: own[corpus][DEFAULT_METHOD][kind]


_ACCURACIES = [
    (f"{title} {kind.replace('_', '-')}", corpus, kind)
    for title, corpus in {"SIB-200": "sib200", "news4": "news4"}.items()
    for kind in ("zero_shot", "in_language")
]
MEASURES = [
    *(Measure(name, _accuracy(corpus, kind)) for name, corpus, kind in _ACCURACIES),
    Measure("Tatoeba error", lambda own: fmean(map(fmean, own["tatoeba"].values())), sign=-1),
    Measure("BUCC F1", lambda own: own["bucc"]),
    Measure("Held-out found", lambda own: fmean(own["held_out"].values())),
]


def render_page(record: dict[str, Any], encoders: Sequence[str]) -> str:
    """`record` has the figures of each part by encoder, and the corpora's sizes."""
    whole, samples, pace = (
        {name: record[part][name] for name in encoders if name in record[part]}
        for part in ("whole", "samples", "pace")
    )
    trained = {name: own for name, own in whole.items() if "rows" in own}
    pretrained = [name for name in whole if name not in trained and name != _STARTER]
    queries = whole[_SCRATCH]["held_out_queries"]
    template = Path(__file__).with_name("results_page.md").read_text(encoding="utf-8")
    return template.format(
        **record["sizes"],
        machine=" and ".join(dict.fromkeys(own["machine"] for own in trained.values())),
        pace_machine=" and ".join(dict.fromkeys(own["machine"] for own in pace.values())),
        rows=" or ".join(f"{n:,}" for n in sorted({own["rows"] for own in trained.values()})),
        queries=", ".join(f"{code} {number:,}" for code, number in queries.items()),
        chance=100 / record["sizes"]["candidates"],
        samples=_table(_samples(samples)),
        sample_sizes=_table(_sample_sizes()),
        pace=_table(_pace(pace)),
        entailment=_table(
            [("Encoder", "Accuracy"), *((name, _with_error(record["xnli"].get(name))) for name in encoders)]
        ),
        overview=_table(_overview(whole)),
        same_pairs=_table(verdicts(whole, _SCRATCH, [name for name in trained if name != _SCRATCH])),
        ready_made=_table(verdicts(whole, _STARTER, pretrained)),
        classifiers=_table(_own_classifiers(whole)),
        retrieval=_table(_retrieval(whole)),
        speed=_table(_speed(trained)),
    )


def _samples(figures: Figures) -> Iterator[Sequence[str]]:
    yield "Task", *figures
    for task in TASKS:
        found = [own.get(task.name) for own in figures.values()]
        best = max((percent(each[0]) for each in found if each), key=float, default="")
        marks = ["**" if each and percent(each[0]) == best else "" for each in found]
        yield (
            task.name,
            *(f"{mark}{_with_error(each)}{mark}" for mark, each in zip(marks, found, strict=True)),
        )


def _sample_sizes() -> Iterator[Sequence[str]]:
    yield "Task", "Trained on", "Examples a class", "Tested on", "Test rows a language", "Self-training"
    for task in TASKS:
        sources, targets = (" ".join(codes) or "each language" for codes in (task.sources, task.targets))
        yield (
            task.name,
            sources,
            str(task.train_rows),
            targets,
            str(task.test_rows),
            "yes" if task.self_train else "no",
        )


def _pace(figures: Figures) -> Iterator[Sequence[str]]:
    yield "Encoder", "Dimensions", "Articles a second", "The starter is faster by a factor of"
    for name, own in figures.items():
        ratio = "" if name == _STARTER else f"{figures[_STARTER]['rate'] / own['rate']:,.0f}"
        yield name, str(own["dim"]), f"{own['rate']:,.{int(own['rate'] < 100)}f}", ratio


def _with_error(figure: Sequence[float] | None) -> str:
    return " ± ".join(map(percent, figure)) if figure else "not measured"


def verdicts(figures: Figures, name: str, rivals: Sequence[str]) -> Iterator[Sequence[str]]:
    """One encoder beside the best of its rivals on each measure."""
    yield "Measure", "Best rival", name
    for measure in MEASURES:
        points = {own: measure.sign * float(percent(measure.of(figures[own]))) for own in (name, *rivals)}
        best = max(rivals, key=points.__getitem__)
        gap = points[name] - points[best]
        yield measure.name, best, f"{'wins' if gap > 0 else 'loses'} by {abs(gap):.1f}" if gap else "ties"


def _overview(figures: Figures) -> Iterator[Sequence[str]]:
    yield "Encoder", *(measure.name for measure in MEASURES)
    best = [percent((max if m.sign > 0 else min)(map(m.of, figures.values()))) for m in MEASURES]
    for name, own in figures.items():
        cells = [percent(measure.of(own)) for measure in MEASURES]
        yield name, *(f"**{cell}**" if cell == top else cell for cell, top in zip(cells, best, strict=True))


def _own_classifiers(figures: Figures) -> Iterator[Sequence[str]]:
    yield "Encoder", "Classifier", *(name for name, _, _ in _ACCURACIES)
    for name, own in figures.items():
        yield name, own["method"], *(percent(own[c][own["method"]][kind]) for _, c, kind in _ACCURACIES)


def _retrieval(figures: Figures) -> Iterator[Sequence[str]]:
    any_one = figures[_SCRATCH]
    yield (
        "Encoder",
        *(f"Tatoeba error, {code}" for code in any_one["tatoeba"]),
        *(f"Held-out found, {code}" for code in any_one["held_out"]),
    )
    for name, own in figures.items():
        errors = (" / ".join(map(percent, both)) for both in own["tatoeba"].values())
        yield name, *errors, *map(percent, own["held_out"].values())


def _speed(figures: Figures) -> Iterator[Sequence[str]]:
    yield "Encoder", "Dimensions", "Training, seconds", "Articles a second"
    for name, own in figures.items():
        yield name, str(own["dim"]), f"{own['training_seconds']:,.0f}", f"{own['articles_a_second']:,.0f}"


def _table(rows: Iterable[Sequence[str]]) -> str:
    header, *body = rows
    lines = [f"| {' | '.join(row)} |" for row in (header, *body)]
    return "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:]])
