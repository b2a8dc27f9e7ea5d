"""The language of a few typed words, too few for the detector: a query, keywords or label names."""

from collections.abc import Collection

import numpy as np

from mbay_core.model.base import Model, reads
from mbay_core.text.detection import assign_languages
from mbay_core.text.languages import embedding_language
from mbay_core.text.tokens import tokenize

_LEAD = 2.0  # nats in favour of the language that the user reads, and of each language of the documents
_UNKNOWN_RANK = 10_000_000  # a word outside a vocabulary is as rare as one of this rank
_WORDS_TO_DETECT = 8  # from this many words on, the detector is heard
_WELL_KNOWN = 0.85  # a vocabulary with this share of the words outweighs it


def query_language(model: Model, query: str, preferred: str = "en", likely: Collection[str] = ()) -> str:
    """Return the language in which the words are commonest. No weights are read for it.

    Near ties go to `preferred` and to the `likely` languages, such as those of the documents. The answer is a
    language that the model lacks only for a whole sentence that is in such a language.
    """
    if model.lexicon:
        best, known = _by_frequency(model, query, preferred, likely)
    else:
        best, known = _by_coverage(model, query, [preferred, *likely])
    if known >= _WELL_KNOWN:
        return best
    long = len(tokenize(query)) >= _WORDS_TO_DETECT
    if known and not long:
        return best
    detected = embedding_language(_detect(query), model.languages)
    if detected in model.languages or (long and detected):
        return detected
    return best or next(code for code in (preferred, *likely, *model.languages) if reads(model, code))


def _by_frequency(model: Model, query: str, preferred: str, likely: Collection[str]) -> tuple[str, float]:
    """Return the likeliest language, and the share of the words that it knows."""
    assert model.lexicon is not None
    found = [(-np.inf, "", 0.0)]
    for code in model.languages:
        ranks = model.lexicon.ranks(tokenize(query, code), code)
        if (known := ranks >= 0).any():
            # Zipf's law gives the frequencies, up to a factor that all languages share.
            surprise = np.log(np.where(known, ranks + 3, _UNKNOWN_RANK)).sum()
            lead = _LEAD * ((code == preferred) + (code in likely))
            found.append((lead - surprise, code, float(known.mean())))
    return max(found)[1:]


def _by_coverage(model: Model, query: str, first: list[str]) -> tuple[str, float]:
    """Return the language that can use most of the words. This is for an encoder without frequencies."""
    if not model.languages:
        return "", 0.0
    codes = [code for code in dict.fromkeys([*first, _detect(query), *model.languages]) if reads(model, code)]
    tried = model.infer([query] * len(codes), codes, drop_footers=False)
    coverage = np.where(tried.placed, tried.coverage, 0)
    return (codes[coverage.argmax()], float(coverage.max())) if coverage.any() else ("", 0.0)


def _detect(text: str) -> str:
    return str(assign_languages([text], [""])[0][0])
