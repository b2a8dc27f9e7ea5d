"""A vocabulary with frequencies for a language: from wordfreq, from text at hand, and from a teacher."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from itertools import islice

import numpy as np
from py3langid import classify

from mbay_core.errors import MBayError
from mbay_core.text.languages import language_code
from mbay_core.text.tokens import fold, pieces, words_in
from mbay_core.text.vocabulary import LONGEST_WORD, Vocabulary, most_frequent, tally_spellings
from mbay_core.training.teacher import Teacher, require_extra

_TEXT_SHARE = 0.15  # beside a list: the text at hand covers few subjects, a list covers all
_GUESSED_SHARE = 0.1  # of words whose frequencies are guessed, beside the text
_FIRST_RANK = 500  # the rank in the language that the first of those is taken to have
_RARE_LETTER = 1e-4  # a letter with a smaller share of a text is foreign

_WORDFREQ_CODES = {"no": "nb", "hr": "sh", "sr": "sh", "bs": "sh", "tl": "fil"}
_WEB_DEBRIS = frozenset(["http", "https", "www", "href", "nbsp", "quot", "htm", "aspx", "utm", "jpg"])

_CYRILLIC = "љњџабвгдђежзијклмнопрстћуфхцчш"
_LATIN = ["lj", "nj", "dž", *"abvgdđežzijklmnoprstćufhcčš"]  # the pairs first, so that they match first
_TO_CYRILLIC = {
    spelled: letter if spelled == latin else letter.upper()
    for latin, letter in zip(_LATIN, _CYRILLIC, strict=True)
    for spelled in (latin, latin.upper(), latin.capitalize())
}
_TO_LATIN = str.maketrans({letter: latin for latin, letter in _TO_CYRILLIC.items()})
_LATIN_LETTER = re.compile("|".join(_TO_CYRILLIC))


def has_word_list(language: str) -> bool:
    require_extra()
    import wordfreq

    return _WORDFREQ_CODES.get(language, language) in wordfreq.available_languages()


def _is_web_debris(word: str, language: str) -> bool:
    """Return whether a word is left over from the addresses and markup of web pages."""
    return word in _WEB_DEBRIS or (word == "com" and language not in ("pt", "ca"))


def listed_vocabulary(
    language: str,
    size: int,
    teacher: Teacher,
    counts: Mapping[str, int],
    spellings: Mapping[str, str],
    extra: Mapping[str, float] | None = None,
) -> tuple[Vocabulary, np.ndarray]:
    """Return the `size` commonest words and their log frequencies.

    `counts` and `spellings` come from real text. `extra` has more spellings, with their frequencies.
    """
    if language == "sr":  # wordfreq lists it in Latin letters
        latin: Counter[str] = Counter()
        for word, count in counts.items():
            latin[in_latin(spellings[word])] += count
        counts, spellings = tally_spellings(latin)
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
    words = most_frequent({w: f for w, f in frequencies.items() if not _is_web_debris(w, language)}, size)
    unseen = [word for word in words if word not in spellings]
    guessed = dict(zip(unseen, _restore_case([listed[w] for w in unseen], language, teacher), strict=True))
    shares = np.array([frequencies[word] for word in words])
    # NFKC takes the Thai vowel "am" apart, which nobody writes so.
    spelled = [(spellings.get(word) or guessed[word]).replace("\u0e4d\u0e32", "\u0e33") for word in words]
    vocabulary = Vocabulary(words, spelled)
    return vocabulary, np.log(shares / shares.sum()).astype(np.float32)


def teacher_words(teacher: Teacher, language: str, sample: Collection[str]) -> dict[str, float]:
    """Return whole words of the teacher's tokeniser that look like `language`, with guessed frequencies.

    They fill the gaps of a language that has no list. `sample` has words of it, which tell its alphabet.
    """
    letters = Counter(letter for word in sample for letter in word.lower())
    rare = _RARE_LETTER * letters.total()
    alphabet = {letter for letter, count in letters.items() if count > rare}
    known = [word for word in teacher.whole_words if len(word) > 2 and alphabet.issuperset(word)]
    alike = [word for word in known if language_code(classify(f" {word} ")[0]) == language]
    # A tokeniser lists its commonest pieces first.
    return zipf_frequencies(
        [w for entry in alike for piece in pieces(entry, language) for w in words_in(piece)]
    )


def zipf_frequencies(words: Sequence[str]) -> dict[str, float]:
    """Guess the frequencies of further words from their order, the commonest first."""
    weights = 1 / (np.arange(len(words)) + _FIRST_RANK)
    return dict(zip(words[::-1], (_GUESSED_SHARE * weights / weights.sum())[::-1], strict=True))


def in_latin(serbian: str) -> str:
    return serbian.translate(_TO_LATIN)


def in_cyrillic(serbian: str) -> str:
    return _LATIN_LETTER.sub(lambda letter: _TO_CYRILLIC[letter[0]], serbian)


def in_both_alphabets(vocabulary: Vocabulary) -> tuple[Vocabulary, np.ndarray]:
    """Follow each Serbian word in Latin letters by its Cyrillic twin. Also return each one's old index."""
    found: dict[str, tuple[str, int]] = {}
    for index, spelling in enumerate(vocabulary.spellings):
        found.setdefault(vocabulary.words[index], (spelling, index))
        twin = in_cyrillic(spelling)
        if not re.search("[a-zA-Z]", twin):  # a word with q, w, x or y is foreign, and stays in Latin letters
            found.setdefault(fold(twin), (twin, index))
    spellings, indices = zip(*found.values(), strict=True)
    return Vocabulary(list(found), list(spellings)), np.array(indices)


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
    """Undo wordfreq's case folding: take the spelling that the teacher's tokeniser finds likeliest."""
    options = [_candidates(word, language) for word in words]
    doubtful = [spelling for option in options if len(option) > 1 for spelling in option]
    score = dict(zip(doubtful, teacher.plausibility(doubtful), strict=True)) if doubtful else {}
    return [max(option, key=lambda s: score.get(s, 0.0) - option[s]) for option in options]


def _candidates(word: str, language: str) -> dict[str, float]:
    """Return possible spellings, each with the lead in nats that it needs over the plain one."""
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
