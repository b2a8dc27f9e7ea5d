"""Groups without a subject: verdicts such as "great phone, thanks", and signatures.

Reviews call what they judge "this phone" or "this course". That word is no subject in them, though "food" is
one in reviews of restaurants, where it is commoner still.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from mbay_core.topics.grammar import word_classes
from mbay_core.topics.keywords import Keywords
from mbay_core.topics.tokens import BREAK
from mbay_core.topics.usage import SYNONYMS, Usage, english_rows

_VERDICTS_BY_KIND = (
    "good great excellent nice perfect perfectly amazing awesome fantastic wonderful brilliant superb super",
    "best better fine lovely love loved liked enjoyed happy pleased satisfied satisfaction impressed",
    "recommend recommended bad terrible awful horrible worst disappointed disappointing okay expected",
    "expectations thanks thank hi hello dear regards hope comment comments overall highly absolutely",
)
_VERDICTS = [word for words in _VERDICTS_BY_KIND for word in words.split()]
_ANYTHING = ("product", "item", "experience", "thing")  # "a good product" says no more than "good"
_VAGUE = (*_ANYTHING, "problem", "issue", "purchase")
_ALIKE = 0.75  # the cosine with the row of one of those words
_SAME_THING = 0.7  # the same for what is reviewed, which has many names
_IN_REVIEWS = 0.03  # the least share of verdicts among their content words
_POINTED_AT, _LEAST_POINTED = 0.1, 5  # the share of a word's uses that follow "this", and their number
_FREQUENT = 60  # words of a language, among which "this" and what it points at are sought
_SUBJECT = 0.3  # the share of a group's units that must have a word, for that to be its subject
_FAINT = 0.15  # the score of a word in a tenth of a group's units, and in hardly any others


def are_verdicts(usage: Usage, keys: Sequence[str], rows: np.ndarray, cosine: float = _ALIKE) -> np.ndarray:
    """Return which of these words are praise, blame or greetings."""
    return _are_like(keys, rows, _VERDICTS, english_rows(usage.model, _VERDICTS), cosine)


def are_judged(usage: Usage, keys: Sequence[str], rows: np.ndarray) -> np.ndarray:
    """Return which of these words name what the documents review as a whole. None does outside reviews."""
    if "judged" not in usage.shared:
        usage.shared["judged"] = _judged_words(usage)
    judged, theirs = usage.shared["judged"]
    return _are_like(keys, rows, judged, theirs, _SAME_THING)


def find_filler(usage: Usage, keywords: Keywords) -> np.ndarray:
    """Return which groups have no subject: a verdict marks them best, and no other word is common there."""
    words = usage, keywords.keys, keywords.rows
    empty = are_verdicts(*words) | are_judged(*words)
    subjects = ~empty & (keywords.shares >= _SUBJECT) & (keywords.scores >= _FAINT)
    found = [
        bool(own) and empty[own[0]] and not subjects[g, own].any() for g, own in enumerate(keywords.best)
    ]
    return np.array(found, bool) | usage.are_signatures


def find_general(usage: Usage, keywords: Keywords) -> np.ndarray:
    """Return which groups are about nothing in particular: no word marks them, or one like "problem" does."""
    vague = (keywords.rows @ english_rows(usage.model, _VAGUE).T >= SYNONYMS).any(axis=1)
    own = enumerate(keywords.best)
    return np.array([not best or keywords.scores[g, best[0]] < _FAINT or vague[best[0]] for g, best in own])


def _are_like(
    keys: Sequence[str], rows: np.ndarray, listed: Sequence[str], theirs: np.ndarray, cosine: float = _ALIKE
) -> np.ndarray:
    return (rows @ theirs.T >= cosine).any(axis=1) | np.array([key in listed for key in keys], bool)


def _judged_words(usage: Usage) -> tuple[list[str], np.ndarray]:
    """Return the nouns that most often follow "this", and their rows."""
    model, languages = usage.model, usage.languages.values()
    verdicts = sum(own.uses_like(_VERDICTS, english_rows(model, _VERDICTS), _ALIKE) for own in languages)
    if verdicts <= _IN_REVIEWS * sum(own.totals[own.common[0]].sum() for own in languages):
        return [], english_rows(model, [])
    keys, rows = list(_ANYTHING), [english_rows(model, _ANYTHING)]
    for code, own in usage.languages.items():
        tokens, frequent = own.tokens, np.argsort(-own.totals, kind="stable")[: 4 * _FREQUENT]
        this = _are_like(
            tokens.words[frequent], own.directions(frequent), ["this"], english_rows(model, ["this"])
        )
        following = tokens.word[1:][np.isin(tokens.word[:-1], frequent[this]) & (tokens.link[1:] != BREAK)]
        pointed, words = np.bincount(following, minlength=len(tokens.words)), own.common[0][:_FREQUENT]
        words = words[pointed[words] >= np.maximum(_POINTED_AT * own.totals[words], _LEAST_POINTED)]
        classes = word_classes(model, tokens.words[words].tolist(), code)
        words = words[(classes["noun"] > 0).to_numpy() & ~classes["measure"].to_numpy()]
        words = words[2 * pointed[words] >= pointed[words].max(initial=0)]
        keys += tokens.words[words].tolist()
        rows.append(own.directions(words))
    return keys, np.vstack(rows)
