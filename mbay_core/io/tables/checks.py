"""What is mended or pointed out in rows that read without error: their texts, ids and languages."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass

import numpy as np
import pandas as pd

from mbay_core.errors import listing, quoted
from mbay_core.io import limits
from mbay_core.io.corpus import Log
from mbay_core.io.tables.cells import names_fuller_text, names_text, word_count


@dataclass(frozen=True)
class _Settings:
    ids: int = 1_000_000  # of a table, that are remembered
    most_rows: int = 3_000  # whose language is checked: shared among the tables
    fewest_rows: int = 100  # but so many of each
    words: int = 5  # that a text needs for its language to be checked
    odds: float = 1e4  # against the given language, from which a text belies it
    speakers: int = 5_000_000  # that the other language needs: rare ones are mostly false alarms


_SETTINGS = _Settings()
# How UTF-8 looks when read as Western, Cyrillic or Mac text. Only such cells are worth ftfy's time.
_MAY_BE_GARBLED = "[Â-ô][\x80-¿Œ-˜–-›€™]|[РС][^ ][РС][^ ][РС]|√[^ 0-9]"
_CUT = re.compile(r"(?:…|\.\.\.)\s*(?:https?://\S+|\[\+\d+ chars\])?$")


def repair_garbled(cells: pd.DataFrame, source: str, log: Log) -> None:
    """Mend text that was decoded wrongly before it was saved, as in Facebook's exports."""
    for name in cells.columns:
        suspects = cells[name][cells[name].str.contains(_MAY_BE_GARBLED, na=False)]
        if suspects.empty or name in ("id", "source"):
            continue
        from ftfy import fix_encoding

        repaired = suspects.map({cell: fix_encoding(cell) for cell in suspects.unique()})
        if (changed := repaired[repaired != suspects]).size:
            cells.loc[changed.index, name] = changed
            example = quoted(changed.iloc[0])
            message = f"Text that was garbled by a wrong encoding has been repaired, as in {example}."
            log.warn_once("garbled", source, message)


def prefer_full_texts(cells: pd.DataFrame, name: str, source: str, log: Log) -> None:
    """Where the text is only the start of another column's, as in X's exports, take that."""
    for other in cells.columns:
        if other == name or not names_text(other):
            continue
        differ = cells.index[(cells[other] != "") & (cells[other] != cells[name])]
        pairs = zip(differ, cells[name][differ].tolist(), cells[other][differ].tolist(), strict=True)
        rows = [row for row, text, full in pairs if _is_start_of(text, full, other)]
        if rows:
            cells.loc[rows, name] = cells[other][rows]
            log.warn(source, f"Texts that are cut short in {quoted(name)} were taken from {quoted(other)}.")


def _is_start_of(text: str, full: str, column: str) -> bool:
    if not text:  # but a post without words does not get those of the one that it quotes
        return names_fuller_text(column) and "quoted" not in column
    cut = _CUT.search(text, max(0, len(text) - 200))
    start = re.sub(r"^RT @\w+: ", "", text[: cut.start()] if cut else text).strip()
    return bool(cut or names_fuller_text(column)) and len(full) > len(start) and full.startswith(start[:30])


def note_over_long(documents: pd.DataFrame, source: str, log: Log) -> None:
    """A text past the limit keeps its row and its first words."""
    text = documents["text"]
    rows = (text.str.len() > limits.DOCUMENT_CHARACTERS) | text.str.contains(limits.CUT_MARK)
    if rows.any():
        documents.loc[rows, "text"] = text[rows].str[:200] + "…"
        documents.loc[rows, "note"] = limits.over_long()
        ids = listing(map(quoted, documents["id"][rows]))
        log.warn(
            source, f"Texts that are {limits.over_long()}, are kept with a note and not used (id {ids})."
        )


def tell_repeated_ids(documents: pd.DataFrame, seen: set[str], source: str, log: Log) -> bool:
    """Whether there is no more to tell. Translations may share an id, so it counts with its language."""
    keys = documents["id"] + "\t" + documents.get("language", "")
    keys = keys[documents["id"] != ""].tolist()
    counts = Counter(keys)
    repeated = [key.rpartition("\t")[0] for key, count in counts.items() if count > 1 or key in seen]
    seen.update(keys)
    if repeated:
        cause = "Results can be matched to rows only by their order."
        if re.fullmatch(r"\d[.,]\d+E\+\d+", repeated[0], re.IGNORECASE):
            cause = "A spreadsheet has rounded them: use the original export, or import that column as text."
        message = (
            f"Some ids repeat: {listing(map(quoted, repeated), 3)}. {cause} You can choose (--id-column)."
        )
        log.warn(source, message)
    return bool(repeated) or len(seen) > _SETTINGS.ids


def tell_other_languages(documents: pd.DataFrame, column: str, source: str, log: Log) -> None:
    """A survey's language is often that of its form, in which people need not answer."""
    from mbay_core.text.detection import detectable_languages, likelihoods
    from mbay_core.text.languages import language_code, language_name, speakers

    most = max(_SETTINGS.most_rows // len(log.layouts), _SETTINGS.fewest_rows)
    rows = documents.iloc[:: 1 + len(documents) // most]
    rows = rows[(rows["language"] != "") & (rows["text"].map(word_count) >= _SETTINGS.words)]
    if rows.empty:
        return
    known = list(detectable_languages())
    given = [language_code(spelling) for spelling in rows["language"]]
    evidence = likelihoods(rows["text"].tolist())
    common = np.array([speakers(code) >= _SETTINGS.speakers for code in known])
    belied = [
        (key, code, known[row.argmax()])
        for key, code, row in zip(rows["id"], given, evidence, strict=True)
        if code in known and common[row.argmax()] and row.max() > _SETTINGS.odds * row[known.index(code)]
    ]
    if belied:
        pairs = Counter(f"{language_name(found)} though marked {code}" for _, code, found in belied)
        findings, ids = listing(dict(pairs.most_common()), 3), listing(key for key, _, _ in belied)
        log.warn(
            source,
            f"The column {quoted(column)} may give the language of a form or account, not of the text. Of "
            f"{len(rows):,} texts checked, {len(belied):,} look{'s' * (len(belied) == 1)} {findings} "
            f"(id {ids}). To detect each text's language, choose no language column (--language-column '').",
        )
