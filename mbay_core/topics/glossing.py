"""A foreign sentence word by word: its content words and negations in the reader's language, in order."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import groupby, pairwise

import numpy as np
import regex

from mbay_core.model.posteriors import lengths
from mbay_core.text.tokens import locate, tokenize
from mbay_core.topics.tokens import function_words
from mbay_core.topics.translation import Source, translate
from mbay_core.topics.usage import Usage, are_negations, directions

_TOPIC = 0.5  # the weight of the topic's words in a word's context, beside those of its sentence
_KEPT = regex.compile(r"\[(?:e-mail|number|name)\]|\p{N}+(?:[.,:]\p{N}+)*%?")
_PAUSE = regex.compile(r"[,;:.!?、，。；：！？،؛।]")


def gloss(usage: Usage, group: int, sentences: Sequence[tuple[str, str]], target: str) -> list[str]:
    """Gloss sentences of a group, each given with its language. A word that the model lacks stays as it is.

    The gloss is empty if no word could be translated.
    """
    model, (weights, rows) = usage.model, usage.context(group)
    if not model.lexicon:
        return [""] * len(sentences)
    weights = _TOPIC * weights / lengths(weights @ rows)
    sources, places, glossed = list[Source](), list[tuple[int, int]](), list[list[tuple[int, int, str]]]()
    for text, code in sentences:
        words = tokenize(plain := _KEPT.sub(lambda kept: " " * len(kept[0]), text), code)
        spans, negation = locate(plain, words, code), are_negations(model, words, code)
        content = ~function_words(model, words, code) & ~negation
        content[:-1] &= np.array(words[1:], object) != "t"  # "won't" is no use of "won"
        own = directions(model, words, code) * content[:, None]
        evenly = np.repeat(1 / lengths(own.sum(axis=0)), len(own))
        context = np.append(weights, evenly), np.vstack([rows, own])
        found = [(*kept.span(), kept[0]) for kept in _KEPT.finditer(text)]
        for at in np.flatnonzero(content | negation).tolist():
            if negation[at]:
                word = (
                    words[at] if code != "en" or words[at] in ("no", "never", "without", "nothing") else "not"
                )
                found.append((*spans[at], model.lexicon.glosses([word], code, target)[0]))
            else:
                sources.append(Source(words[at], code, context))
                places.append((len(glossed), len(found)))
                found.append((*spans[at], text[slice(*spans[at])]))
        glossed.append(found)
    translated = set()
    for (sentence, at), translation in zip(
        places, translate(usage, sources, target, sure=False), strict=True
    ):
        if translation.text:
            glossed[sentence][at] = (*glossed[sentence][at][:2], translation.text)
            translated.add(sentence)
    return [_joined(text, sorted(glossed[at])) * (at in translated) for at, (text, _) in enumerate(sentences)]


def _joined(text: str, words: list[tuple[int, int, str]]) -> str:
    """Keep the sentence's pauses, which show what belongs together."""
    pauses = [True, *(bool(_PAUSE.search(text[end:start])) for (_, end, _), (start, _, _) in pairwise(words))]
    clauses = groupby(zip(np.cumsum(pauses), words, strict=False), lambda own: own[0])
    return ", ".join(
        " ".join(word for word, _ in groupby(word for _, (_, _, word) in own)) for _, own in clauses
    )
