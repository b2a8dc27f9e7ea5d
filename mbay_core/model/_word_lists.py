"""A vocabulary with frequencies for a language, from wordfreq's lists and from any text at hand."""

from collections import defaultdict
from collections.abc import Mapping
from itertools import islice

import numpy as np

from mbay_core._errors import MBayError
from mbay_core.model._teacher import Teacher, require_extra
from mbay_core.text._tokens import fold, pieces, words_in
from mbay_core.text._vocabulary import LONGEST_WORD, Vocabulary, most_frequent

_TEXT_SHARE = 0.15  # the text at hand covers few subjects, the lists cover all
_WORDFREQ_CODES = {"no": "nb", "hr": "sh", "sr": "sh", "tl": "fil"}


def has_word_list(language: str) -> bool:
    require_extra()
    import wordfreq

    return _WORDFREQ_CODES.get(language, language) in wordfreq.available_languages()


def listed_vocabulary(
    language: str,
    size: int,
    teacher: Teacher,
    counts: Mapping[str, int],
    spellings: Mapping[str, str],
    extra: Mapping[str, float] | None = None,
) -> tuple[Vocabulary, np.ndarray]:
    """The `size` commonest words and their log frequencies.

    `counts` and `spellings` come from real text. `extra` has more spellings, with their frequencies.
    """
    frequencies, listed = (
        _word_list(language, 2 * size) if has_word_list(language) else (defaultdict(float), {})
    )
    total = sum(counts.values())
    share = _TEXT_SHARE if frequencies else 1.0
    for word, count in counts.items():
        # What a small corpus shows once or twice is rarer than it looks there.
        if count > 1 or share == 1.0:
            frequencies[word] += share * max(count - 1, 0.3) / total
    spellings = dict(spellings)
    for spelling, frequency in (extra or {}).items():
        frequencies[fold(spelling)] += frequency
        spellings.setdefault(fold(spelling), spelling)
    if not frequencies:
        raise MBayError(
            f"There is no word list for {language}. Give some text in it, to take the words from."
        )
    words = most_frequent(frequencies, size)
    unseen = [word for word in words if word not in spellings]
    guessed = dict(zip(unseen, _restore_case([listed[w] for w in unseen], language, teacher), strict=True))
    shares = np.array([frequencies[word] for word in words])
    vocabulary = Vocabulary(words, [spellings.get(word) or guessed[word] for word in words])
    return vocabulary, np.log(shares / shares.sum()).astype(np.float32)


def stems_in_script(teacher: Teacher, word: str, share: float) -> dict[str, float]:
    """The teacher's word pieces in the script of `word`, with frequencies that sum to `share`."""
    block = ord(word[0]) // 128
    weights: dict[str, float] = defaultdict(float)
    for piece, score in teacher.piece_scores.items():
        stem = piece.removeprefix("▁")  # the mark of a piece that begins a word
        shortest, weight = (4, 0.2) if stem == piece else (2, 1.0)
        if len(stem) >= shortest and ord(stem[0]) // 128 == block and words_in(stem) == [stem]:
            weights[stem] += weight * np.exp(score)
    total = sum(weights.values())
    return {stem: share * weight / total for stem, weight in weights.items()}


def _word_list(language: str, entries: int) -> tuple[dict[str, float], dict[str, str]]:
    import wordfreq

    frequencies: dict[str, float] = defaultdict(float)
    spellings: dict[str, str] = {}
    source = wordfreq.get_frequency_dict(_WORDFREQ_CODES.get(language, language))
    for entry, frequency in islice(source.items(), entries):
        for word in (word for piece in pieces(entry, language) for word in words_in(piece)):
            key = fold(word)
            # wordfreq turns the digits of longer numbers into zeros.
            if key and len(key) <= LONGEST_WORD and "00" not in key:
                frequencies[key] += frequency
                spellings.setdefault(key, word)
    return frequencies, spellings


def _restore_case(words: list[str], language: str, teacher: Teacher) -> list[str]:
    """wordfreq is case-folded: take the spelling that the teacher's tokeniser finds likeliest."""
    options = [_candidates(word, language) for word in words]
    doubtful = [spelling for option in options if len(option) > 1 for spelling in option]
    score = dict(zip(doubtful, teacher.plausibility(doubtful), strict=True)) if doubtful else {}
    return [max(option, key=lambda s: score.get(s, 0.0) - option[s]) for option in options]


def _candidates(word: str, language: str) -> dict[str, float]:
    """Possible spellings, each with the lead in nats that it needs over the plain one."""
    if word.endswith("σ"):
        word = word[:-1] + "ς"
    bases = {word: 0.0}
    if language == "de" and "ss" in word[1:]:
        bases["ß".join(word.rsplit("ss", 1))] = 2.0
        bases[word.replace("ss", "ß", 1)] = 2.0
    options = dict(bases)
    for base, lead in bases.items():
        initial = "İ" if language == "tr" and base[0] == "i" else base[0].upper()
        options.setdefault(initial + base[1:], lead + (-0.5 if language == "de" else 2.0))
    if len(word) <= 5:
        options.setdefault(word.upper(), 2.0)
    return options
