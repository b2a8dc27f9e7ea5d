"""The language of a few typed words, which are too little for the detector."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from mbay_core.model.base import reads
from mbay_core.text.detection import assign_languages
from mbay_core.text.tokens import tokenize

if TYPE_CHECKING:
    from mbay_core.model.base import Model
    from mbay_core.model.lexicon import Lexicon


_WORDS_TO_DETECT = 8  # from this many words on, the detector is reliable
_KNOWN_TO_OVERRULE = 0.85  # the share of words that a vocabulary must know to overrule it then
_UNKNOWN_RANK = 10_000_000
_PREFERENCE = 2.0  # nats in favour of the language that the user reads


def query_language(model: Model, query: str, preferred: str = "en") -> str:
    """The model's word frequencies decide, or without those, how many of the words it can use."""
    long = len(tokenize(query)) >= _WORDS_TO_DETECT
    if long and (detected := _detect(query)) and reads(model, detected):
        return detected
    least = _KNOWN_TO_OVERRULE if long else 0
    if model.lexicon:
        scores = _likelihoods(model.lexicon, query, preferred, least)
    else:
        scores = _coverages(model, query, preferred, least)
    if scores:
        return max(scores, key=scores.__getitem__)
    detected = _detect(query)
    return detected if long or detected in model.languages or not reads(model, preferred) else preferred


def _likelihoods(lexicon: Lexicon, query: str, preferred: str, least: float) -> dict[str, float]:
    likelihoods = {}
    for code in lexicon.languages:
        ranks = lexicon.ranks(tokenize(query, code), code)
        known = ranks >= 0
        if known.any() and known.mean() >= least:
            # Zipf's law gives the frequencies, up to a factor that all languages share.
            surprise = np.log(np.where(known, ranks + 3, _UNKNOWN_RANK)).sum()
            likelihoods[code] = _PREFERENCE * (code == preferred) - surprise
    return likelihoods


def _coverages(model: Model, query: str, preferred: str, least: float) -> dict[str, float]:
    """In the order that breaks ties."""
    if not model.languages:
        return {}
    codes = [
        code for code in dict.fromkeys([preferred, _detect(query), *model.languages]) if reads(model, code)
    ]
    tried = model.infer([query] * len(codes), codes)
    return {
        codes[row]: tried.coverage[row] for row in np.flatnonzero(tried.placed & (tried.coverage >= least))
    }


def _detect(text: str) -> str:
    return str(assign_languages([text], [""])[0][0])
