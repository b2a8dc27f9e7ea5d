"""Stored topics of formats 1 and 2, rewritten in today's format. No other module knows of those.

Both kept units apart from spaces, and did not say where a unit lies in its text. Format 1 had one set of
units, no fitted words and no themes. Every document keeps its topic, in every state that undo can reach.
"""

from __future__ import annotations

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pandas as pd

from mbay_core.geometry.kmeans import k_means
from mbay_core.io.storage import Bundle
from mbay_core.text.clauses import Span, passage_spans, sentence_spans
from mbay_core.topics.saving import SPACES_PART, STEPS_PART, packed, prefixed, under, unpacked
from mbay_core.topics.tidying import without_footers

_FIELDS_OF_SPACE = ("offsets", "correction", "passages")
_PROBIT = 1.7  # expit(1.7 z) is close to the normal distribution function


def upgrade_topics(steps: Bundle, material: Bundle, texts: pd.Series) -> dict[str, Bundle]:
    """Return the two parts of a project in today's format, given the old ones and the documents' texts."""
    old_units, fitted = [material], []
    if material.meta["version"] > 1:
        old_units, fitted = (
            unpacked("passages", material, "passages"),
            unpacked("embeddings", material, "embedding"),
        )
    units = [_units(own, texts) for own in old_units]
    spaces: dict[object, Bundle] = {}
    new_steps = unpacked("steps", steps)
    for step in new_steps:
        step.meta, arrays = dict(step.meta), step.arrays
        if "topics" in step.meta:
            arrays.setdefault("centroids", arrays["centres"])
        if step.meta["kind"] == "add":
            _as_claim(step)
        if step.meta["kind"] in ("merge", "split", "claim"):
            step.meta["recounts"] = True
        if step.meta["kind"] == "cluster":
            _give_reach(step)
            step.meta |= {"fitted": step.meta["topics"][0]["seen"], "stale": True}
            key, space = _take_space(step, fitted)
            own = units[space.meta.get("passages", 0)]
            spaces.setdefault(
                key, Bundle(space.meta | own.meta, space.arrays | own.arrays, space.tables | own.tables)
            )
            step.meta = {"method": "k-means", **step.meta, "space": list(spaces).index(key)}
    _give_themes(new_steps)
    history = packed("steps", new_steps)
    history.meta["history"] = list(range(len(new_steps)))
    return {STEPS_PART: history, SPACES_PART: packed("spaces", list(spaces.values()))}


def _take_space(step: Bundle, fitted: list[Bundle]) -> tuple[object, Bundle]:
    """Return a clustering's space, and what identifies it.

    One without fitted words was stored within the step.
    """
    step.meta.pop("curve", None)
    if (index := step.meta.pop("embedding", None)) is not None:
        arrays = dict(fitted[index].arrays)
        arrays["projected"] = arrays.pop("means")
        return index, replace(fitted[index], arrays=arrays)
    meta = {name: step.meta.pop(name) for name in list(step.meta) if name in _FIELDS_OF_SPACE}
    arrays = {name: step.arrays.pop(name) for name in list(step.arrays) if name.startswith("offsets.")}
    return (str(meta), arrays["offsets.centre"].tobytes()), Bundle(meta, arrays)


def _units(old: Bundle, texts: pd.Series) -> Bundle:
    sizes, footers = np.diff(old.arrays["starts"]), old.tables["footers"]
    tidied = without_footers(texts.iloc[: len(sizes)], footers["key"])[0]
    spans = [
        (row, *span)
        for row, (text, size) in enumerate(zip(tidied, sizes.tolist(), strict=True))
        for span in _spans(text, size, old.meta["tidying"]["paragraphs"])
    ]
    arrays = {"spans": np.array(spans), "blank": old.arrays["blank"], "signatures": old.arrays["signatures"]}
    arrays |= prefixed(under(old.arrays, "passages."), "units.")
    tables = {"footers": footers} | ({"units": old.tables["passages"]} if "passages" in old.tables else {})
    meta = {name: old.meta[name] for name in ("tidying", "inference", "tally")}
    return Bundle(meta | {"first_leads": True}, arrays, tables)


def _spans(text: str, count: int, paragraphs: bool) -> list[Span]:
    """Return so many spans: today's passages if there are as many, or else equal shares of the text."""
    if count == 1:
        return [(0, len(text))]
    if len(spans := passage_spans(text, paragraphs)) == count:
        return spans
    if len(spans := sentence_spans(text)) < count:
        spans = list(pairwise(range(len(text) + 1)))
    cuts = [len(spans) * part // count for part in range(count + 1)]
    return [(spans[first][0], spans[last - 1][1]) for first, last in pairwise(cuts)]


def _give_reach(step: Bundle) -> None:
    """A unit fits from one cosine with any topic, in the corrected space."""
    centroids = step.arrays["centroids"]
    step.meta["reach"] = dict.fromkeys(("floor", "document_floor"), step.meta.pop("floor"))
    reach = {"origin": 0 * centroids[0], "weights": centroids.copy(), "biases": 0 * centroids[:, 0]}
    step.arrays |= prefixed(reach, "reach.")


def _as_claim(step: Bundle) -> None:
    """A topic that was added in format 1 takes the points that are nearer to it than to their own."""
    steepness = _PROBIT / max(step.meta.pop("spread"), 1e-4) ** 0.5
    step.meta |= {"kind": "claim", "borders": {}, "resistance": steepness}
    step.arrays |= {"weights": steepness * step.arrays["centres"], "biases": np.zeros(1, np.float32)}


def _give_themes(steps: list[Bundle]) -> None:
    """Topics without themes are grouped by their centres. An edit's topics join the nearest one's theme."""
    theme_of: dict[int, int] = {}
    for step in (step for step in steps if "topics" in step.meta):
        topics, centres = step.meta["topics"], step.arrays["centres"]
        if topics[0].get("theme"):
            continue
        if step.meta["kind"] == "cluster":
            themes = first_themes = k_means(centres, min(max(4, len(topics) // 3), 15), seed=0, starts=20) + 1
            first_centres, theme_of = centres, {}
        else:
            nearest = first_themes[(first_centres @ centres[0]).argmax()]
            themes = np.full(len(topics), theme_of.get(topics[0]["number"], nearest))
        step.meta["topics"] = [t | {"theme": int(theme)} for t, theme in zip(topics, themes, strict=True)]
        theme_of |= {topic["number"]: topic["theme"] for topic in step.meta["topics"]}
