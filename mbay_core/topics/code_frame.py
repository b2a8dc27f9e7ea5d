"""The topics as a spreadsheet of theme, code and keywords, and the edits that a changed one stands for."""

from __future__ import annotations

import re
from collections.abc import Mapping
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from mbay_core.errors import MBayError, Warn, listing, quoted
from mbay_core.io.corpus import label_key
from mbay_core.io.sheet import read_sheet
from mbay_core.io.sources import Upload
from mbay_core.model.base import Model
from mbay_core.model.language_guess import query_language
from mbay_core.topics.codebook import Regroup, Rename, Step, Topic
from mbay_core.topics.coding import evidence_of, latest_rule
from mbay_core.topics.description import code_names
from mbay_core.topics.lessons import Lesson
from mbay_core.topics.rules import Keyword, function_words_only, keyword_words
from mbay_core.topics.teaching import with_keywords
from mbay_core.topics.tidying import split_keywords
from mbay_core.topics.tokens import vocabulary_indices

if TYPE_CHECKING:
    from mbay_core.topics.topics import Topics

COLUMNS = ("number", "theme", "code", "keywords")
MOST_CODES = 500
_WORDS = 6  # that describe a found topic


def code_frame(topics: Topics, language: str | None) -> pd.DataFrame:
    """Return a row for each topic, theme by theme. A found topic's keywords are its best words."""
    codebook, names, themes = (
        topics.codebook,
        code_names(topics, language),
        topics.names(language, level="theme"),
    )
    keywords = {number: [own.text for own in latest_rule(topics, number).keywords] for number in names}
    if found := set(names) & set(topics.found.numbers):
        words = topics.words(language or topics.units.main_language)
        for number, word in words[(words["rank"] <= _WORDS) & words["topic"].isin(found)][
            ["topic", "word"]
        ].values:
            keywords[number].append(word)
    rows = [
        (number, themes[theme], names[number], ", ".join(dict.fromkeys(keywords[number])))
        for theme, numbers in codebook.groups("theme").items()
        for number in numbers
    ]
    return pd.DataFrame(rows, columns=COLUMNS)


def read_code_frame(file: Path | Upload, warn: Warn) -> pd.DataFrame:
    """Read and check a spreadsheet. The result is indexed by the rows' numbers in it."""
    try:
        table = read_sheet(file, "code").rename(columns={"keyword": "keywords", "key words": "keywords"})
        return checked(_under_headings(table.loc[:, ~table.columns.duplicated()], warn))
    except MBayError as error:
        raise MBayError(f"{file.name}: {str(error).removeprefix(f'{file.name}: ')}") from error


def checked(table: pd.DataFrame) -> pd.DataFrame:
    """Return the table with all `COLUMNS` as tidy text. Messages name a row by its index."""
    if "code" not in table.columns:
        raise MBayError("A codebook needs a column 'code'. It may also have 'theme' and 'keywords'.")
    table = table.reindex(columns=COLUMNS).astype("str").fillna("")
    table["number"] = table["number"].str.removesuffix(".0")
    for name in ("theme", "code"):
        table[name] = table[name].str.split().str.join(" ").astype("str").str.normalize("NFC")
    table = table[(table[["theme", "code", "keywords"]] != "").any(axis=1)]
    if not 0 < len(table) <= MOST_CODES:
        raise MBayError(f"A codebook has 1 to {MOST_CODES} codes, and this one has {len(table):,}.")
    if len(empty := table.index[table["code"] == ""]):
        raise MBayError(f"The code is empty in row {listing(empty)}. Name it, or delete the row.")
    keys = table["code"].map(label_key)
    for row in table.index[keys.duplicated()]:
        raise MBayError(
            f"Row {row} repeats the code {quoted(table['code'][row])} of row {(keys == keys[row]).idxmax()}. "
            "Rename one, or put their keywords in one row."
        )
    return table


def edits_for(
    topics: Topics, table: pd.DataFrame, shown: pd.DataFrame | None, warn: Warn, named: bool = False
) -> list[Step]:
    """Return the steps that lead from the code frame `shown` to the checked `table`, ending with a lesson.

    A row is the topic that has its name, or else its number. With `named`, all names become the user's.
    Without `shown` there are no topics yet.
    """
    codebook, before = topics.codebook, (table[:0] if shown is None else shown).set_index("number")
    first_code, first_theme = (1, 1) if shown is None else (codebook.next_number, codebook.next_theme)
    numbers = _numbers(table, before, first_code, warn)
    themes, theme_names = _themes(table, numbers, before, codebook.theme_of, first_theme, named)
    steps: list[Step] = []
    added, keywords, nowhere = [], {}, np.zeros(0)
    for (row, _, _, code, typed), number, theme in zip(table.itertuples(), numbers, themes, strict=True):
        if is_new := number not in before.index:
            added.append(Topic(number, nowhere, nowhere, 0, theme, code))
        else:
            steps += [Rename(number, code)] * (named or code != before["code"][number])
            steps += [Regroup([(number, theme)])] * (theme != codebook.theme_of[number])
        if is_new or split_keywords(typed) != split_keywords(before["keywords"][number]):
            own = {} if is_new else {word.text: word for word in latest_rule(topics, number).keywords}
            described = set() if is_new else set(_split(topics.model, before["keywords"][number])) - set(own)
            words = [word for word in _split(topics.model, typed) if word not in described]
            if not words and (is_new or number not in topics.found.numbers):
                warn(f"Row {row}, {quoted(code)}, has no keywords, so its name serves.")
                words = [part for part in map(str.strip, re.split(r"(?<=\w\w) ?/", code)) if part]
            if words != list(own):
                keywords[number] = _in_languages(
                    topics,
                    words,
                    ", ".join([*table["keywords"], *table["code"]]),
                    f"Row {row}, {quoted(code)}",
                    warn,
                )
    deleted = [number for number in before.index if number not in numbers]
    lesson = Lesson("editing the codebook", len(steps), tuple(added), theme_names, deleted)
    if not (steps or added or theme_names or deleted or keywords):
        return []
    return [*steps, with_keywords(topics.after(*steps), lesson, keywords)]


def _under_headings(table: pd.DataFrame, warn: Warn) -> pd.DataFrame:
    """Give a theme to all its codes, where it is written only once: above them, or beside the first."""
    if "theme" not in table.columns or "number" in table.columns:  # mbay's own sheets have no headings
        return table
    themes, below = table["theme"].mask(table["theme"] == ""), table["theme"].shift(-1)
    alone = (table.filter(["code", "keywords"]) == "").all(axis=1)
    is_heading = alone & themes.notna() & ((below == "") | (below == themes))
    if is_heading.any():
        warn(f"Row {listing(table.index[is_heading])} has no code, and is taken for a theme's heading.")
    filled = themes.isna() & themes.ffill().notna()
    if filled.any() and not themes.dropna().duplicated().any():
        warn(f"Row {listing(table.index[filled])} has no theme, and gets the one above. Else fill it in.")
        table = table.assign(theme=themes.ffill())
    return table[~is_heading]


def _split(model: Model, typed: str) -> tuple[str, ...]:
    """Words without commas are a list, unless they make a phrase such as "value for money"."""
    words = split_keywords(typed)
    if len(words) > 2 and list(words) == typed.split():
        language = query_language(model, typed)
        if any(function_words_only(model, Keyword(word, language)) for word in words):
            return (" ".join(words),)
    return words


def _numbers(table: pd.DataFrame, before: pd.DataFrame, first_free: int, warn: Warn) -> list[int]:
    """A name that has not changed outranks a number, which may have been copied or sorted apart."""
    by_name = {label_key(code): number for number, code in before["code"].items()}
    named = [by_name.get(label_key(code)) for code in table["code"]]
    free, numbers = count(first_free), []
    left = {str(number): number for number in before.index if number not in named}
    for number, (row, typed, _, code, keywords) in zip(named, table.itertuples(), strict=True):
        if not number and (number := left.pop(typed, None)) and keywords:
            old = before.loc[number]
            if set(split_keywords(keywords.casefold())).isdisjoint(
                split_keywords(old["keywords"].casefold())
            ):
                warn(
                    f"Row {row}, {quoted(code)}, keeps nothing of {quoted(old['code'])}, so it is a new code."
                )
                number = None
        numbers.append(number or next(free))
    return numbers


def _themes(
    table: pd.DataFrame,
    numbers: list[int],
    before: pd.DataFrame,
    theme_of: Mapping[int, int],
    first_free: int,
    named: bool,
) -> tuple[list[int], list[tuple[int, str]]]:
    """Return each row's theme, and the names to give. A code without a theme is one by itself."""
    typed = table["theme"].mask(table["theme"] == "", table["code"])
    keys = typed.map(label_key)
    known = {label_key(name): theme_of[number] for number, name in before["theme"].items()}
    themes, free = {key: known[key] for key in keys if key in known}, count(first_free)
    names: dict[int, str] = {}
    shown = {theme_of[number]: name for number, name in before["theme"].items()}
    for key, name, number in zip(keys, typed, numbers, strict=True):
        if key not in themes:  # it is the theme of its first code under a new name, if that is not in use
            earlier = theme_of[number] if number in before.index else None
            themes[key] = next(free) if earlier is None or earlier in themes.values() else earlier
        names.setdefault(themes[key], name)
    return [themes[key] for key in keys], [
        own for own in names.items() if named or shown.get(own[0]) != own[1]
    ]


def _in_languages(topics: Topics, words: list[str], sheet: str, place: str, warn: Warn) -> list[Keyword]:
    """Detect the keywords' language, that of the whole sheet first, and name those that the model lacks."""
    model, units = topics.model, topics.units
    if not words:
        return []
    if (key := ("language of", sheet)) not in units.cache:
        units.cache[key] = query_language(model, sheet)
    language, keywords, unknown = query_language(model, ", ".join(words), units.cache[key]), [], []

    def is_known(keyword: Keyword) -> bool:
        needed, rows = keyword_words(model, keyword)
        if not model.lexicon or keyword.language not in model.languages:
            return bool(needed) and not model.lexicon
        listed = vocabulary_indices(model, needed, keyword.language) >= 0
        return bool(needed) and bool((listed | rows.any(axis=1)).all())

    for word in words:
        if not is_known(keyword := Keyword(word, language)):
            other = Keyword(word, query_language(model, word, language))
            keyword = other if is_known(other) else keyword
            unknown += [keyword] * (keyword is not other)
        keywords.append(keyword)
    if unknown:
        message = f"{place}: the model does not know {listing(quoted(k.text) for k in unknown)}"
        used = (
            np.isin(keyword_words(model, own)[0] or [""], evidence_of(topics).words).all() for own in unknown
        )
        if len(unknown) == len(keywords) and not any(used):
            raise MBayError(f"{message}, and no document has that. Check the spelling, or add other words.")
        warn(f"{message}. That counts only where an answer spells it so.")
    return keywords
