"""Parallel text of any size, in made-up languages whose vocabularies keep growing as real ones do."""

from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np

_MEANINGS = 2_000_000
_CHUNK = 10_000


def write_pairs(folder: Path, languages: Sequence[str], pairs: int, words: int, exponent: float) -> None:
    """Word-for-word translations between the first language and each other, with words by Zipf's law."""
    folder.mkdir()
    random = np.random.default_rng(0)
    ends = np.cumsum((np.arange(_MEANINGS) + 3.0) ** -exponent)
    each = pairs // (len(languages) - 1)
    for number, code in enumerate(languages[1:], start=1):
        with (folder / f"{code}.tsv").open("w", encoding="utf-8") as file:
            file.write(f"{languages[0]}\t{code}\n")
            for start, stop in pairwise([*range(0, each, _CHUNK), each]):
                meanings = np.searchsorted(ends, ends[-1] * random.random((stop - start, words)))
                sides = (_sentences(meanings, language) for language in (0, number))
                file.writelines(f"{one}\t{other}\n" for one, other in zip(*sides, strict=True))


def _sentences(meanings: np.ndarray, language: int) -> list[str]:
    """Each meaning is a word of seven letters of its own."""
    scrambled = (meanings * 2_654_435_761 + language * 104_729) % 26**7
    letters = np.full((*meanings.shape, 8), ord(" "), dtype=np.uint8)
    letters[..., :7] = ord("a") + scrambled[..., None] // 26 ** np.arange(7) % 26
    return [row.tobytes().decode().rstrip() for row in letters]
