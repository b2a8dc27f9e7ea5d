"""The language of a few typed words, too few for the detector: a query, keywords or label names."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from mbay_core.model.base import reads
from mbay_core.text.detection import assign_languages
from mbay_core.text.languages import placing_language
from mbay_core.text.tokens import tokenize

if TYPE_CHECKING:
    from mbay_core.model.base import Model
    from mbay_core.model.lexicon import Lexicon


@dataclass(frozen=True)
class _Settings:
    preferred_lead: float = 2.0  # nats in favour of the language that the user reads
    likely_lead: float = 2.0  # and in favour of each language of the documents
    unknown_rank: int = 10_000_000  # a word outside a vocabulary is as rare as one of this rank
    words_to_detect: int = 8  # from this many words on, the detector is heard
    well_known: float = 0.85  # a vocabulary with this share of the words outweighs it
    half_known: float = 0.6  # and one with this share outweighs a language that the model lacks


_SETTINGS = _Settings()


def query_language(model: Model, query: str, preferred: str = "en", likely: Collection[str] = ()) -> str:
    """The language in which the words are commonest. No weights are read for it.

    Near ties go to `preferred` and to the `likely` languages, such as those of the documents. The answer is a
    language that the model lacks only for a whole sentence that is in such a language.
    """
    if model.lexicon:
        best, known = _by_frequency(model.lexicon, query, preferred, likely)
    else:
        best, known = _by_coverage(model, query, [preferred, *likely])
    if known >= _SETTINGS.well_known:
        return best
    long = len(tokenize(query)) >= _SETTINGS.words_to_detect
    if known and not long:
        return best
    detected = placing_language(_detect(query), model.languages)
    if detected in model.languages or (long and detected and known < _SETTINGS.half_known):
        return detected
    return best or next(code for code in (preferred, *likely, *model.languages) if reads(model, code))


def _by_frequency(lexicon: Lexicon, query: str, preferred: str, likely: Collection[str]) -> tuple[str, float]:
    """The likeliest language, and the share of the words that it knows."""
    found = [(-np.inf, "", 0.0)]
    for code in lexicon.languages:
        ranks = lexicon.ranks(tokenize(query, code), code)
        if (known := ranks >= 0).any():
            # Zipf's law gives the frequencies, up to a factor that all languages share.
            surprise = np.log(np.where(known, ranks + 3, _SETTINGS.unknown_rank)).sum()
            lead = _SETTINGS.preferred_lead * (code == preferred) + _SETTINGS.likely_lead * (code in likely)
            found.append((lead - surprise, code, float(known.mean())))
    return max(found)[1:]


def _by_coverage(model: Model, query: str, first: list[str]) -> tuple[str, float]:
    """For an encoder without word frequencies: the language that can use most of the words."""
    if not model.languages:
        return "", 0.0
    codes = [code for code in dict.fromkeys([*first, _detect(query), *model.languages]) if reads(model, code)]
    tried = model.infer([query] * len(codes), codes)
    coverage = np.where(tried.placed, tried.coverage, 0)
    return (codes[coverage.argmax()], float(coverage.max())) if coverage.any() else ("", 0.0)


def _detect(text: str) -> str:
    return str(assign_languages([text], [""])[0][0])
