"""What whole words say of a text's language, by the starter's vocabularies, whichever model embeds the text.

A language draws a word from its own vocabulary by Zipf's law, or borrows it, or spells a new one.
"""

import json
from collections.abc import Sequence
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from mbay_core.assets import starter_folder
from mbay_core.text.bulk import count_folded
from mbay_core.text.languages import embedding_language
from mbay_core.text.word_lists import ROMANISED, is_function_word, romanised_words

_ENGLISH, _BORROWED, _NEW = 0.05, 0.02, 0.05  # shares of a language's words
_BORROWED_WITHOUT_VOCABULARY = 0.15
_LETTERS = 12.0  # each letter of a new word is a choice among so many
_LONGEST = 7  # letters; a longer word is no more surprising, as it has familiar parts
_ENGLISH_IN_ROMANISED = 0.3  # the share of English words, and of new ones
_LISTED_FREQUENCY = 3e-3  # of each function word in romanised text
_PLAIN_ENGLISH = 5e-6  # a rarer word is as likely a name or chance


def word_evidence(texts: Sequence[str], codes: Sequence[str]) -> np.ndarray:
    """Return log likelihoods [texts, codes], which are 0 for a language without a vocabulary."""
    counts, packed = count_folded(texts, "zh")  # which only simplifies Chinese characters
    words = pa.array(packed.tolist(), pa.string())
    hosts, bare = [embedding_language(code, _files()) for code in codes], _unaccented(words)
    known = {code: _frequencies(bare, code) for code in {"en", *hosts} & _files().keys()}
    new = _LETTERS ** -(np.minimum(packed.lengths, _LONGEST) + 1.0)
    anywhere = np.max(list(known.values()), axis=0)
    foreign = _ENGLISH * known["en"] + _BORROWED * anywhere + _NEW * new
    listed = _LISTED_FREQUENCY * np.asarray(pc.is_in(words, pa.array(romanised_words())))
    known[ROMANISED] = listed + _ENGLISH_IN_ROMANISED * (known["en"] + new)
    unknown = new + _BORROWED_WITHOUT_VOCABULARY * anywhere
    gains = [np.log((known[code] + foreign) / unknown) if code in known else 0 * new for code in hosts]
    return counts @ np.array(gains, np.float32).T


def have_english(texts: Sequence[str]) -> np.ndarray:
    """Mark the texts with an English word that says something about a subject."""
    counts, packed = count_folded(texts, "en")
    words = packed.tolist()
    telling = [len(word) > 2 and not is_function_word(word, "en") for word in words]
    common = _frequencies(pa.array(words, pa.string()), "en") > _PLAIN_ENGLISH
    return counts @ (common * telling) > 0


def _frequencies(words: pa.Array, code: str) -> np.ndarray:
    # Words that differ only in their accents all get the sum, by way of the first of them.
    places = pc.index_in(_vocabulary(code), words).fill_null(-1).to_numpy()
    ranks = np.flatnonzero(places >= 0)
    return np.bincount(places[ranks], 0.1 / (ranks + 3), len(words))[pc.index_in(words, words).to_numpy()]


def _unaccented(words: pa.Array) -> pa.Array:
    """People often type without accents, and the n-grams have seen those that are there."""
    return pc.replace_substring_regex(pc.utf8_normalize(words, "NFD"), "[\u0300-\u036f]", "")


@cache
def _vocabulary(code: str) -> pa.Array:
    table = pq.ParquetFile(starter_folder() / _files()[code]["words"]).read(["word"])
    return _unaccented(table["word"].combine_chunks().cast(pa.string()))


@cache
def _files() -> dict[str, dict[str, str]]:
    return json.loads((starter_folder() / "manifest.json").read_bytes())["languages"]
