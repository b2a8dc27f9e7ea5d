"""Words outside the vocabulary, as fractions of known words that share their stem or their parts."""

import unicodedata
from dataclasses import replace
from functools import cache

import numpy as np

from mbay_core.text._packed import HashIndex, PackedWords, runs

_LONGEST_ENDING = 3


class StemIndex:
    def __init__(self, words: PackedWords) -> None:
        """`words` come the most frequent first. A stem stands for the commonest of its nearest relatives."""
        plain = _unaccented(words)
        hashes, numbers = [], []
        for ending in range(_LONGEST_ENDING + 1):
            own = np.flatnonzero(plain.lengths > 2 * ending)
            hashes.append(plain.hash_spans(plain.starts[own], plain.lengths[own] - ending))
            numbers.append(own)
        self._word_of = HashIndex(np.concatenate(hashes), np.concatenate(numbers))

    def parts(self, words: PackedWords) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Known words found in `words`, from left to right and the longest first.

        For each find: the word that holds it, the known word, and the share of the letters that it explains.
        """
        words = _unaccented(words)
        ends = words.starts + words.lengths
        open_words = np.flatnonzero(words.lengths)
        start, adjoining = words.starts[open_words], np.ones(len(open_words), dtype=bool)
        finds = [(open_words[:0], open_words[:0], np.zeros(0))]
        while len(open_words):
            left = ends[open_words] - start
            # In the middle of unexplained letters a short match is likely to be chance.
            shortest = _shortest_part(words.points[start]) + ~adjoining
            tries = np.maximum(left - shortest + 1, 0)
            tried, length = np.repeat(np.arange(len(start)), tries), -runs(-left, tries)
            known = self._word_of.find(words.hash_spans(start[tried], length))
            hits = np.flatnonzero(known >= 0)
            longest = hits[np.diff(tried[hits], prepend=-1) > 0]
            matched, holders = tried[longest], open_words[tried[longest]]
            finds.append((holders, known[longest], length[longest] / words.lengths[holders]))
            step, adjoining = np.ones_like(start), np.zeros_like(adjoining)
            step[matched], adjoining[matched] = length[longest], True
            going = step < left
            open_words, start, adjoining = open_words[going], (start + step)[going], adjoining[going]
        holders, known, shares = (np.concatenate(column) for column in zip(*finds, strict=True))
        return holders, known, shares


def _unaccented(words: PackedWords) -> PackedWords:
    """People often type Latin scripts without their accents."""
    bases = _base_letters()
    return replace(
        words, points=np.where(words.points < len(bases), bases.take(words.points, mode="clip"), words.points)
    )


@cache
def _base_letters() -> np.ndarray:
    bases = np.arange(0x1F00, dtype=np.uint32)
    for point in (*range(0xC0, 0x250), *range(0x1E00, 0x1F00)):
        bases[point] = ord(unicodedata.normalize("NFD", chr(point))[0])
    return bases


def _shortest_part(letters: np.ndarray) -> np.ndarray:
    """How many code points it takes to mean something, by script."""
    return _shortest_parts().take(letters, mode="clip")


@cache
def _shortest_parts() -> np.ndarray:
    shortest = np.full(0x10000, 4, dtype=np.int8)
    shortest[0x3400:0xA000] = shortest[0xAC00:0xD7A4] = 1  # Han, Hangul
    shortest[0x0590:0x0700] = shortest[0x3040:0x3100] = 3  # Hebrew, Arabic, kana
    return shortest
