"""Topics as two bundles: the steps, saved at every edit, and the spaces with their units, saved seldom."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import asdict, fields
from typing import Any

import numpy as np
import pandas as pd

from mbay_core.geometry.offsets import LanguageOffsets
from mbay_core.io.storage import Bundle, check_version
from mbay_core.model.posteriors import Posteriors
from mbay_core.topics.answers import Answer, Answers
from mbay_core.topics.clustering import Borders
from mbay_core.topics.codebook import (
    Claim,
    Cluster,
    Kept,
    Merge,
    Regroup,
    Rename,
    RenameTheme,
    Split,
    Step,
    ThemeVote,
    Topic,
    with_earlier,
)
from mbay_core.topics.lessons import DECISION, Lesson
from mbay_core.topics.reach import Reach
from mbay_core.topics.rules import Keyword, Rule
from mbay_core.topics.space import CorpusFit, Space, WordVectors
from mbay_core.topics.tidying import Preparation, Tidying
from mbay_core.topics.units import Units

STEPS_PART = "topics"
SPACES_PART = "topic-material"
VERSION = 3
_STEPS: dict[str, Any] = {
    "cluster": Cluster,
    "rename": Rename,
    "rename theme": RenameTheme,
    "regroup": Regroup,
    "merge": Merge,
    "split": Split,
    "claim": Claim,
    "lesson": Lesson,
    "answers": Answers,
}
_TOPIC_FIELDS = ("number", "seen", "name", "theme", "usual_fit", "is_verdict")
_RULE_ARRAYS = ("direction", "start", "weights")
_FIT_ARRAYS = ("guess", "centre", "projection")

Spaces = dict[Space, Units | None]
"""Every space that undo or a kept group needs, with the units that were projected into it."""


def steps_bundle(steps: Sequence[Step], spaces: Sequence[Space]) -> Bundle:
    kinds, parts = {kind: name for name, kind in _STEPS.items()}, []
    index = {step: number for number, step in enumerate(with_earlier(steps))}
    for step in index:
        entry, arrays = {field.name: getattr(step, field.name) for field in fields(step)}, {}
        if topics := entry.get("topics"):
            entry["topics"] = [{name: getattr(topic, name) for name in _TOPIC_FIELDS} for topic in topics]
            arrays["centres"] = np.stack([topic.centre for topic in topics])
            arrays["centroids"] = np.stack([topic.centroid for topic in topics])
        if borders := entry.get("borders"):
            entry["borders"] = {"typical_noise": borders.typical_noise}
            arrays |= {"weights": borders.weights, "biases": borders.biases}
            arrays |= {} if borders.topic is None else {"joined": borders.topic}
        if reach := entry.get("reach"):
            entry["reach"] = {"floor": reach.floor, "document_floor": reach.document_floor}
            arrays |= {f"reach.{name}": getattr(reach, name) for name in ("origin", "weights", "biases")}
        if vote := entry.pop("theme_vote", None):
            arrays |= prefixed(vars(vote), "vote.")
        if kept := entry.get("kept"):
            entry["kept"] = vars(kept) | {"steps": [index[own] for own in kept.steps]}
        if "space" in entry:
            entry["space"] = spaces.index(entry["space"])
        part = Bundle({"kind": kinds[type(step)], **entry}, arrays)
        parts.append(_with_teaching(part) if isinstance(step, Lesson) else part)
    bundle = packed("steps", parts)
    bundle.meta["history"] = [index[step] for step in steps]
    return bundle


def read_steps(bundle: Bundle, spaces: Sequence[Space]) -> list[Step]:
    steps: list[Step] = []
    for part in unpacked("steps", bundle):
        entry, arrays = dict(part.meta), part.arrays
        if entry["kind"] == "lesson":
            entry |= _read_teaching(part)
        if entry["kind"] == "answers":
            entry["answers"] = tuple(Answer(*own) for own in entry["answers"])
        if entry.get("topics"):
            found = zip(entry["topics"], arrays["centres"], arrays["centroids"], strict=True)
            entry["topics"] = tuple(Topic(centre=c, centroid=centroid, **t) for t, c, centroid in found)
        if "borders" in entry:
            entry["borders"] = Borders(
                arrays["weights"], arrays["biases"], topic=arrays.get("joined"), **entry["borders"]
            )
        if entry.get("reach"):
            entry["reach"] = Reach(**under(arrays, "reach."), **entry["reach"])
        if vote := under(arrays, "vote."):
            entry["theme_vote"] = ThemeVote(**vote)
        if kept := entry.get("kept"):
            groups = [(level, number) for level, number in kept["groups"]]
            entry["kept"] = Kept(groups, tuple(steps[number] for number in kept["steps"]), kept["key"])
        if "space" in entry:
            entry["space"] = spaces[entry["space"]]
        entry.pop("keywords", None)
        steps.append(_STEPS[entry.pop("kind")](**entry))
    return [steps[number] for number in bundle.meta["history"]]


def _with_teaching(part: Bundle) -> Bundle:
    """Move a lesson's rules, decisions and examples out of its JSON."""
    rules, examples = part.meta.pop("rules"), part.meta.pop("examples")
    part.meta["keywords"] = {
        str(index): own.keywords for index, own in enumerate(rules.values()) if own.keywords
    }
    part.arrays["decisions"] = part.meta.pop("decisions").view(np.int64)
    if rules:
        part.arrays["rules"] = np.array(list(rules))
        part.arrays |= {
            name: np.stack([getattr(own, name) for own in rules.values()]) for name in _RULE_ARRAYS
        }
    if examples is not None:
        part.tables["examples"] = examples
    return part


def _read_teaching(part: Bundle) -> dict[str, Any]:
    arrays, keywords, rules = part.arrays, part.meta["keywords"], {}
    for index, (number, since) in enumerate(arrays["rules"].tolist() if "rules" in arrays else ()):
        own = tuple(Keyword(*keyword) for keyword in keywords.get(str(index), ()))
        rules[number, since] = Rule(own, *(arrays[name][index] for name in _RULE_ARRAYS))
    decisions, examples = arrays["decisions"].view(DECISION), part.tables.get("examples")
    return {"rules": rules, "decisions": decisions, "examples": examples}


def spaces_bundle(spaces: Spaces, all_posteriors: bool) -> Bundle:
    """The posteriors of untidied documents are left out unless asked for, as a project has them already."""
    parts = []
    for space, units in spaces.items():
        preparation, offsets = space.preparation, space.offsets.to_bundle()
        meta: dict[str, Any] = {"tidying": asdict(preparation.tidying), "inference": preparation.inference}
        meta |= {
            "correction": space.correction,
            "offsets": offsets.meta,
            "first_leads": preparation.first_leads,
        }
        part = Bundle(meta, prefixed(offsets.arrays, "offsets."), {"footers": preparation.footers})
        if space.fit:
            words = [(code, word) for code, own in space.fit.words.items() for word in own.words]
            part.meta["languages"] = list(space.fit.words)
            part.meta["hashed"] = any(own.hashed for own in space.fit.words.values())
            part.tables["words"] = pd.DataFrame(words, columns=["language", "word"], dtype="str")
            part.arrays |= {name: getattr(space.fit, name) for name in _FIT_ARRAYS}
            part.arrays |= {f"vectors.{code}": own.vectors for code, own in space.fit.words.items()}
        if units:
            part.meta["tally"] = units.tally
            part.arrays |= {"spans": units.spans, "blank": units.blank, "signatures": units.signatures}
            if units.projected is not None:
                part.arrays["projected"] = units.projected
            if all_posteriors or preparation.tidying.changes_text:
                values = dict(vars(units.posteriors))
                part.tables["units"] = pd.DataFrame({name: values.pop(name) for name in ("language", "note")})
                part.arrays |= prefixed(values, "units.")
        parts.append(part)
    return packed("spaces", parts)


def read_spaces(bundle: Bundle, texts: pd.Series, posteriors: Posteriors | None) -> Spaces:
    """`texts` and `posteriors` are of all documents, of which the bundle may cover only the first."""
    spaces: Spaces = {}
    for part in unpacked("spaces", bundle):
        meta, arrays, fit = part.meta, part.arrays, None
        preparation = Preparation(
            Tidying.from_json(meta["tidying"]), meta["inference"], part.tables["footers"], meta["first_leads"]
        )
        offsets = LanguageOffsets.from_bundle(Bundle(meta["offsets"], under(arrays, "offsets.")))
        if (table := part.tables.get("words")) is not None:
            listed = {code: table["word"][table["language"] == code] for code in meta["languages"]}
            words = {
                c: WordVectors(pd.Index(own, object), arrays[f"vectors.{c}"], meta.get("hashed", False))
                for c, own in listed.items()
            }
            fit = CorpusFit(words, *(arrays[name] for name in _FIT_ARRAYS))
        units = _read_units(part, preparation, texts, posteriors) if "spans" in arrays else None
        spaces[Space(preparation, offsets, meta["correction"], fit)] = units
    return spaces


def _read_units(
    part: Bundle, preparation: Preparation, texts: pd.Series, posteriors: Posteriors | None
) -> Units:
    arrays, covered = part.arrays, slice(part.arrays["spans"][-1, 0] + 1)
    if "units" in part.tables:
        columns = {name: column.to_numpy(dtype=object) for name, column in part.tables["units"].items()}
        own = Posteriors(**columns, **under(arrays, "units."))
    else:
        assert posteriors is not None
        own = posteriors[covered]
    rest = arrays["blank"], arrays["signatures"], part.meta["tally"], arrays.get("projected")
    return Units(preparation, texts.iloc[covered], arrays["spans"], own, *rest)


def packed(name: str, parts: Sequence[Bundle]) -> Bundle:
    """Join several bundles into one."""
    bundle = Bundle({"version": VERSION, name: [part.meta for part in parts]})
    for index, part in enumerate(parts):
        bundle.arrays |= prefixed(part.arrays, f"{index}.")
        bundle.tables |= prefixed(part.tables, f"{index}-")
    return bundle


def unpacked(name: str, bundle: Bundle, prefix: str = "") -> list[Bundle]:
    check_version(bundle.meta["version"], VERSION, "This work", "topics")
    return [
        Bundle(meta, under(bundle.arrays, f"{prefix}{index}."), under(bundle.tables, f"{prefix}{index}-"))
        for index, meta in enumerate(bundle.meta[name])
    ]


def prefixed(values: Mapping[str, Any], prefix: str) -> dict[str, Any]:
    return {prefix + name: value for name, value in values.items()}


def under(values: Mapping[str, Any], prefix: str) -> dict[str, Any]:
    return {name.removeprefix(prefix): value for name, value in values.items() if name.startswith(prefix)}
