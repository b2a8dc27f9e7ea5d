"""What whole words say of a text's language, by the starter's vocabularies, whichever model embeds the text.

A language draws a word from its own vocabulary by Zipf's law, or borrows it, or spells a new one.
"""

import json
from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from mbay_core.assets import starter_folder
from mbay_core.text.bulk import count_folded
from mbay_core.text.languages import embedding_language
from mbay_core.text.word_lists import ROMANISED, is_function_word, romanised_words
from mbay_core.threads import once

_ENGLISH, _BORROWED, _NEW = 0.05, 0.02, 0.05  # shares of a language's words
_BORROWED_WITHOUT_VOCABULARY = 0.15
_LETTERS = 12.0  # each letter of a new word is a choice among so many
_LONGEST = 7  # letters; a longer word is no more surprising, as it has familiar parts
_FIRST_SYLLABIC = 0x2E80  # from here on, in Chinese, Japanese and Korean, a character is worth three letters
_ENGLISH_IN_ROMANISED = 0.3  # the share of English words, and of new ones
_LISTED_FREQUENCY = 3e-3  # of each function word in romanised text
_PLAIN_ENGLISH = 5e-6  # a rarer word is as likely a name or chance


def word_evidence(texts: Sequence[str], codes: Sequence[str]) -> np.ndarray:
    """Return log likelihoods [texts, codes], which are 0 for a language without a vocabulary."""
    counts, packed = count_folded(texts, "zh")  # which only simplifies Chinese characters
    letters = packed.lengths * np.where(packed.points[packed.starts] >= _FIRST_SYLLABIC, 3, 1)
    words, new = packed.tolist(), _LETTERS ** -(np.minimum(letters, _LONGEST) + 1.0)
    known = _frequencies(words)
    anywhere = np.max(list(known.values()), axis=0)
    foreign = _ENGLISH * known["en"] + _BORROWED * anywhere + _NEW * new
    listed = _LISTED_FREQUENCY * pd.Index(words, object).isin(romanised_words())
    known[ROMANISED] = listed + _ENGLISH_IN_ROMANISED * (known["en"] + new)
    unknown = new + _BORROWED_WITHOUT_VOCABULARY * anywhere
    gains = np.array([np.log((own + foreign) / unknown) for own in known.values()], np.float32)
    hosts = [embedding_language(code, known) for code in codes]
    return pd.DataFrame(counts @ gains.T, columns=list(known)).reindex(columns=hosts, fill_value=0).to_numpy()


def have_english(texts: Sequence[str]) -> np.ndarray:
    """Mark the texts with an English word that says something about a subject."""
    counts, packed = count_folded(texts, "en")
    words = packed.tolist()
    telling = [len(word) > 2 and not is_function_word(word, "en") for word in words]
    return counts @ ((_frequencies(words)["en"] > _PLAIN_ENGLISH) * telling) > 0


def _frequencies(words: list[str]) -> dict[str, np.ndarray]:
    bare, listed = _unaccented(pa.array(words, pa.string())).dictionary_encode(), vocabularies()
    places = pc.index_in(pa.chunked_array(listed.values()), bare.dictionary).fill_null(-1).to_numpy()
    found, ends = {}, np.cumsum([len(own) for own in listed.values()])
    for code, own in zip(listed, np.split(places, ends[:-1]), strict=True):
        ranks = np.flatnonzero(own >= 0)
        found[code] = np.bincount(own[ranks], 0.1 / (ranks + 3), len(words))[bare.indices.to_numpy()]
    return found


def _unaccented(words: pa.Array) -> pa.Array:
    """People often type without accents, and the n-grams have seen those that are there."""
    return pc.replace_substring_regex(pc.utf8_normalize(words, "NFD"), "[\u0300-\u036f]", "")


@once
def vocabularies() -> dict[str, pa.Array]:
    """Read each language's words, the commonest first. No weights are needed."""
    entries = json.loads((starter_folder() / "manifest.json").read_bytes())["languages"]
    files = {code: pq.ParquetFile(starter_folder() / entry["words"]) for code, entry in entries.items()}
    return {
        code: _unaccented(file.read(["word"])["word"].combine_chunks().cast(pa.string()))
        for code, file in files.items()
    }
