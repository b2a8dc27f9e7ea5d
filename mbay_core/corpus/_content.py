"""What a sample of a column's cells looks like."""

import re
from collections.abc import Sequence
from statistics import median

from mbay_core.corpus._dates import looks_like_date

SPLITS = {"train", "training", "test", "testing", "dev", "val", "valid", "validation", "eval"}

_NUMBER = re.compile(r"[-+−]?\d[\d.,' ]*%?|[-+]?\.\d+")
_LETTER = re.compile(r"[^\W\d_]")
_UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]")


def filled(cells: Sequence[str]) -> list[str]:
    return [stripped for cell in cells if (stripped := cell.strip())]


def is_number(cell: str) -> bool:
    return len(cell) < 40 and _NUMBER.fullmatch(cell) is not None


def word_count(cell: str) -> float:
    """Roughly, from the start of the cell. Two characters of a script without spaces count as a word."""
    start = cell[:600]
    words = sum(_LETTER.search(piece) is not None for piece in start.split())
    return max(words, len(_UNSPACED.findall(start)) / 2)


def prose_amount(cells: Sequence[str]) -> float:
    """Words a row, not counting repeats; 0 for a column of codes, numbers, dates or single words."""
    distinct = list(dict.fromkeys(filled(cells)))
    counts = [word_count(cell) for cell in distinct[:60]]
    if not counts or sum(counts) < 1.5 * len(counts) or holds_dates(distinct):
        return 0
    return sum(counts) / len(counts) * len(distinct) / len(cells)


def holds_dates(cells: Sequence[str]) -> bool:
    sample = filled(cells)[:40]
    return sum(map(looks_like_date, sample)) > 0.8 * len(sample)


def holds_numbers(cells: Sequence[str]) -> bool:
    sample = filled(cells)[:40]
    return sum(map(is_number, sample)) > 0.8 * len(sample)


def holds_splits(cells: Sequence[str]) -> bool:
    values = {cell.lower() for cell in filled(cells)}
    return bool(values) and values <= SPLITS


def holds_categories(cells: Sequence[str]) -> bool:
    sample = filled(cells)
    few = 2 <= len(set(sample)) <= min(100, len(sample) * 2 / 3)
    return few and median(map(len, sample)) <= 40 and not holds_numbers(sample) and not holds_dates(sample)


def holds_ids(cells: Sequence[str]) -> bool:
    sample = filled(cells)
    unique = len(set(sample)) == len(cells)
    return unique and all(re.fullmatch(r"[\w:/#-]*\d[\w:/#-]*", cell[:80]) for cell in sample)


def names_languages_of(cells: Sequence[str], texts: Sequence[str]) -> bool:
    """Whether the cells are languages and the texts agree: `IT`, `HR` and `no` often mean other things."""
    from mbay_core.text._languages import is_placeholder, language_code

    pairs = [(cell, text) for cell, text in zip(cells, texts, strict=True) if not is_placeholder(cell)]
    if not pairs or not all(len(cell) < 40 and language_code(cell) for cell, _ in pairs):
        return False
    from mbay_core.text._detection import assign_languages

    pairs = pairs[:: 1 + len(pairs) // 60]
    detected, _ = assign_languages([text for _, text in pairs], [""] * len(pairs))
    agreed = [code == language_code(cell) for (cell, _), code in zip(pairs, detected, strict=True) if code]
    return sum(agreed) > 0.7 * len(agreed)
