"""Words outside the vocabulary, as fractions of known words that share their stem or their parts."""

import unicodedata
from collections.abc import Sequence

_LONGEST_ENDING = 3
# People often type Latin scripts without their accents.
_UNACCENTED = {
    point: base
    for point in (*range(0xC0, 0x250), *range(0x1E00, 0x1F00))
    if (base := unicodedata.normalize("NFD", chr(point))[0]) != chr(point)
}


class StemIndex:
    def __init__(self, words: Sequence[str]) -> None:
        """`words` come the most frequent first. A stem stands for the commonest of its nearest relatives."""
        plain = [_plain(word) for word in words]
        self._word_of: dict[str, int] = {}
        for ending in range(_LONGEST_ENDING, -1, -1):
            for number in range(len(plain) - 1, -1, -1):
                word = plain[number]
                if len(word) > 2 * ending:
                    self._word_of[word[: len(word) - ending]] = number

    def parts(self, word: str) -> list[tuple[int, float]]:
        """Known words found in `word` from left to right, each with the share of the letters it explains."""
        word = _plain(word)
        if word in self._word_of and len(word) >= _shortest_part(word[0]):
            return [(self._word_of[word], 1.0)]
        found: list[tuple[int, float]] = []
        start, adjoining = 0, True
        while start < len(word):
            # In the middle of unexplained letters a short match is likely to be chance.
            shortest = _shortest_part(word[start]) + (0 if adjoining else 1)
            for end in range(len(word), start + shortest - 1, -1):
                if (number := self._word_of.get(word[start:end])) is not None:
                    found.append((number, (end - start) / len(word)))
                    start, adjoining = end, True
                    break
            else:
                start, adjoining = start + 1, False
        return found


def _plain(word: str) -> str:
    return word if word.isascii() else word.translate(_UNACCENTED)


def _shortest_part(letter: str) -> int:
    """How many code points it takes to mean something, by script."""
    if "\u3400" <= letter <= "\u9fff" or "\uac00" <= letter <= "\ud7a3":  # Han, Hangul
        return 1
    if "\u0590" <= letter <= "\u06ff" or "\u3040" <= letter <= "\u30ff":  # Hebrew, Arabic, kana
        return 3
    return 4
