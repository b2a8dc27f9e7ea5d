"""The figures as docs/results.md. The words around them are in results_page.md."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

from benchmarks._tables import percent
from mbay_core.classify.methods import DEFAULT_METHOD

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


def render_page(figures: Figures, sizes: dict[str, Any]) -> str:
    trained = [name for name, own in figures.items() if "rows" in own and name != _SCRATCH]
    pretrained = [name for name, own in figures.items() if "rows" not in own and name != _STARTER]
    queries = figures[_SCRATCH]["held_out_queries"]
    trial = f"**A trial on {sizes['share']:.1%} of every corpus. Do not quote it.**\n\n"
    template = Path(__file__).with_name("results_page.md").read_text(encoding="utf-8")
    return template.format(
        **sizes,
        trial=trial if sizes["share"] < 1 else "",
        machine=" and ".join(dict.fromkeys(own["machine"] for own in figures.values())),
        minutes=sum(v for own in figures.values() for k, v in own.items() if k.endswith("_seconds")) / 60,
        rows=" or ".join(f"{n:,}" for n in sorted({o["rows"] for o in figures.values() if "rows" in o})),
        queries=", ".join(f"{code} {number:,}" for code, number in queries.items()),
        chance=100 / sizes["candidates"],
        overview=_table(_overview(figures)),
        same_pairs=_table(verdicts(figures, _SCRATCH, trained)),
        ready_made=_table(verdicts(figures, _STARTER, pretrained)),
        classifiers=_table(_own_classifiers(figures)),
        retrieval=_table(_retrieval(figures)),
        speed=_table(_speed(figures)),
    )


def verdicts(figures: Figures, name: str, rivals: Sequence[str]) -> Iterator[Sequence[str]]:
    """One encoder beside the best of its rivals on each measure."""
    yield "Measure", "Best rival", name
    for measure in MEASURES:
        points = {own: measure.sign * float(percent(measure.of(figures[own]))) for own in (name, *rivals)}
        best = max(rivals, key=points.__getitem__)
        gap = points[name] - points[best]
        yield measure.name, best, f"{'wins' if gap > 0 else 'loses'} by {abs(gap):.1f}" if gap else "ties"
    rates = {own: figures[own]["articles_a_second"] for own in (name, *rivals)}
    best = max(rivals, key=rates.__getitem__)
    ratio = rates[name] / rates[best]
    yield (
        "Articles a second",
        best,
        f"wins: {ratio:,.1f} times as many" if ratio > 1 else f"loses: {ratio:.0%} as many",
    )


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
        seconds = f"{own['training_seconds']:,.0f}" if "rows" in own else "not trained here"
        rate = own["articles_a_second"]
        yield name, str(own["dim"]), seconds, f"{rate:,.{int(rate < 100)}f}"


def _table(rows: Iterable[Sequence[str]]) -> str:
    header, *body = rows
    lines = [f"| {' | '.join(row)} |" for row in (header, *body)]
    return "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:]])
