"""The tone of a corpus's passages, of what its documents say on each topic, and the user's corrections."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd
import regex

from mbay_core.io import Bundle, Corpus
from mbay_core.text import clause_spans
from mbay_core.tone import TONES, likeliest, overlaps, pooled

TONE_PART = "tone"
SIDES = {"negative": "complaints", "positive": "praise"}
_LAST_MARKS = regex.compile(r"[\p{P}\s]+$")

_Key = tuple[str, str, int]  # a `Correction` without its tone


class Correction(NamedTuple):
    """It names its passage by content, and so outlasts removals, updates and a change of model."""

    id: str  # of the document
    passage: str
    repeats: int  # how many like it stand before it
    tone: str


@dataclass(frozen=True)
class ToneDecisions:
    """What the user has decided about a project's tone."""

    shown: bool | None = None  # None leaves it to whether the documents voice opinions
    edits: tuple[tuple[Correction, ...], ...] = ()  # each is undone as one

    @classmethod
    def from_bundle(cls, bundle: Bundle) -> ToneDecisions:
        edits = tuple(tuple(Correction(*own) for own in edit) for edit in bundle.meta["edits"])
        return cls(bundle.meta["shown"], edits)

    def to_bundle(self) -> Bundle:
        return Bundle(meta={"version": 1, "shown": self.shown, "edits": self.edits})

    def corrected(self, corpus: Corpus, passages: pd.DataFrame, tones: Mapping[int, str]) -> ToneDecisions:
        """Give some passages, by their index, other tones. Tone then stays on, whatever is added."""
        keys = _keys(corpus, passages.loc[list(tones)])
        edit = tuple(Correction(*key, tone) for key, tone in zip(keys, tones.values(), strict=True))
        return ToneDecisions(True, (*self.edits, edit))

    def undone(self) -> ToneDecisions:
        return replace(self, edits=self.edits[:-1])

    def within(self, corpus: Corpus) -> ToneDecisions:
        """Drop the corrections of passages that no document has any longer, as they quote them."""
        named = corpus.table["id"].isin([own.id for edit in self.edits for own in edit])
        # Stock text that is set aside now may count again later.
        present = {
            key
            for texts in (corpus.own_texts, corpus.table["text"])
            for id, text in zip(corpus.table["id"][named], texts[named], strict=True)
            for key in _keys_in(id, text).values()
        }
        edits = (tuple(own for own in edit if own[:-1] in present) for edit in self.edits)
        return replace(self, edits=tuple(filter(None, edits)))

    def applied(self, corpus: Corpus, passages: pd.DataFrame) -> pd.DataFrame:
        """Return the table of `Tone.passages` with each one's `tone`, and whether it was `corrected`."""
        latest = {own[:-1]: own.tone for edit in self.edits for own in edit}
        named = corpus.table["id"].isin([key[0] for key in latest]).to_numpy()[passages["row"]]
        given = np.full(len(passages), "", dtype=object)
        given[named] = [latest.get(key, "") for key in _keys(corpus, passages[named])]
        corrected = given != ""
        found = np.where(corrected[:, None], given[:, None] == np.array(TONES), passages[list(TONES)])
        table = passages.assign(**dict(zip(TONES, found.T, strict=True)))
        return table.assign(tone=likeliest(found), corrected=corrected)


def document_tones(passages: pd.DataFrame, documents: int) -> pd.Categorical:
    """Return the tone of each document as a whole."""
    return likeliest(pooled(passages, passages["row"].to_numpy(), documents))


def passages_in(mentions: pd.DataFrame, passages: pd.DataFrame) -> pd.DataFrame:
    """Return the passages that these mentions consist of."""
    return passages.iloc[np.unique(overlaps(mentions, passages)[1])]


def _keys(corpus: Corpus, passages: pd.DataFrame) -> list[_Key]:
    ids, texts = corpus.table["id"], corpus.own_texts
    found = {row: _keys_in(ids.iat[row], texts.iat[row]) for row in set(passages["row"])}
    return [found[row][start] for row, start in zip(passages["row"], passages["start"], strict=True)]


def _keys_in(id: str, text: str) -> dict[int, _Key]:
    """Name a document's passages, by their starts. Punctuation at the end changes as a text is continued."""
    keys, seen = {}, Counter[str]()
    for start, end in clause_spans(text) or [(0, len(text))]:
        passage = _LAST_MARKS.sub("", text[start:end])
        keys[start] = id, passage, seen[passage]
        seen[passage] += 1
    return keys
