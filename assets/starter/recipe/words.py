"""Each language's words and their frequencies, from wordfreq, the parallel text and Tesseract's lists."""

import shutil
import subprocess
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from langcodes import Language

from mbay_core.errors import MBayError
from mbay_core.text.vocabulary import Vocabulary, tally_texts
from mbay_core.training.store import ParallelStore
from mbay_core.training.teacher import Teacher
from mbay_core.training.text import WordList
from mbay_core.training.word_lists import has_word_list, listed_vocabulary, zipf_frequencies

INDIC = ("bn", "gu", "hi", "kn", "ml", "mr", "or", "pa", "ta", "te")
_LOANS, _LOAN_SHARE = 8000, 0.03  # English words that Indic texts borrow in Latin letters


def word_list(
    code: str, size: int, store: ParallelStore, ranker: Teacher, english: WordList | None
) -> WordList:
    """`ranker`'s tokeniser knows how likely a spelling is."""
    extra: Counter[str] = Counter()
    if not has_word_list(code):
        # The dictionaries come from the web, and are full of English.
        foreign, found = english[0].index if english else {}, tally_texts(ocr_words(code), code)[1]
        spellings = [spelling for word, spelling in found.items() if len(word) > 2 and word not in foreign]
        likeliest = np.argsort(-np.array(ranker.plausibility(spellings)), kind="stable")[:size]
        extra.update(zipf_frequencies([spellings[number] for number in likeliest]))
    if code in INDIC and english is not None:
        # Flattened, as names and terms are borrowed more readily than the commonest words.
        weights = np.exp(english[1][:_LOANS] / 4)
        extra.update(dict(zip(english[0].spellings, _LOAN_SHARE * weights / weights.sum(), strict=False)))
    return listed_vocabulary(code, size, ranker, *store.tally(code), extra)


def ocr_words(code: str) -> list[str]:
    """Return the words of Tesseract's dictionary, which has the languages that wordfreq lacks."""
    name = Language.get(code).to_alpha3()
    listing = _run("tesseract", "--list-langs") if shutil.which("tesseract") else ""
    if name not in listing.split():
        raise MBayError(
            f"Install Tesseract with its data for {code}. On Debian that is tesseract-ocr-{name}."
        )
    with TemporaryDirectory() as scratch:
        _run("combine_tessdata", "-u", Path(listing.split('"')[1], f"{name}.traineddata"), f"{scratch}/own.")
        _run(
            "dawg2wordlist", *(f"{scratch}/own.{end}" for end in ("lstm-unicharset", "lstm-word-dawg", "txt"))
        )
        return Path(scratch, "own.txt").read_text(encoding="utf-8").split()


def _run(*command: str | Path) -> str:
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def loans(vocabulary: Vocabulary, english: Vocabulary) -> dict[int, int]:
    """In another script, a word in Latin letters is English. Map each one's index to its English one."""
    if np.mean([word.isascii() for word in vocabulary.words[:1000]]) > 0.2:
        return {}
    latin = (pair for pair in enumerate(vocabulary.words) if pair[1].isascii())
    return {number: english.index[word] for number, word in latin if word in english.index}
