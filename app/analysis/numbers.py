"""Numbers in a column of text, read in one locale."""

from contextlib import suppress

import numpy as np
import pandas as pd
import regex
from babel.numbers import NumberFormatError, get_decimal_symbol, get_group_symbol, parse_decimal
from numpy.typing import NDArray

from mbay_core.errors import MBayError, quoted

# Between them, these write numbers in all the usual ways: 1,234.5 and 1.234,5 and 1,23,456.5.
_LOCALES = ("en", "de", "en_IN")
_OUT_OF = r"\s*(?:/|out of|of|von|sur|de|su|van|av|z|из)\s*(?P<top>\d+)"
# A number, perhaps with its currency, its scale, and a unit or a label: "$4", "4/5", "4 stars", "4 - good".
_CELL = regex.compile(
    rf"(?P<sign>[-+]?)(?:[A-Z]{{0,2}}\p{{Sc}} ?|(?:USD|EUR|GBP|CHF) )?"
    rf"(?P<figure>-?(?:[0-9][0-9.,]*[0-9]|[.,]?[0-9]+))(?P<power>[eE][-+]?\d{{1,3}})?(?:{_OUT_OF})?"
    r"(?P<label>\s*[-–=:.)]\s*\p{L}.*|[^\p{Latin}\d]\D*)?",
    regex.DOTALL,
)
_LABEL_FIRST = regex.compile(r"(\D+?) ?\(([-+]?\d+)\)")  # "Good (4)"
_SPACED = regex.compile(r"(?<=\d)[\s'’](?=\d{3}(?!\d))")  # these only ever set off thousands
_MONEY = regex.compile(r"\p{Sc}|\b(?:USD|EUR|GBP|CHF)\b")
_PLAIN = r"-?[0-9]{1,15}(?:\.[0-9]{1,2}|\.[0-9]{4,})?"  # most cells, which need no closer look
_ASCII = str.maketrans(
    "−０１２３４５６７８９．，／٠١٢٣٤٥٦٧٨٩۰۱۲۳۴۵۶۷۸۹٫٬", "-0123456789.,/01234567890123456789.,"
)
_NOT_WORDS = r"^[^a-z]{0,5}[0-9０-９٠-٩۰-۹]|[0-9]\)$"


def distinct_cells(column: pd.Series) -> tuple[NDArray[np.intp], pd.Series]:
    """Return each row's index among the column's distinct cells, and those as text."""
    codes, cells = pd.factorize(column, use_na_sentinel=False)
    texts = pd.Series(cells).astype("str").fillna("").str.strip()
    if pd.api.types.is_float_dtype(column.dtype):  # a fourth decimal, so that no locale reads it otherwise
        texts = texts.mask(texts.str.contains(r"\.\d{3}$"), texts + "0")
    merged, distinct = pd.factorize(texts)  # some differed only in spaces
    return merged[codes], pd.Series(distinct, name=column.name)


def read_numbers(cells: pd.Series, any_scale: bool = False) -> pd.DataFrame:
    """Return each cell's `number` (NaN if it has none), the `top` of "4/5", and the `label` that follows.

    With `any_scale`, numbers that are all a thousand times too large or small would do as well.

    Raises:
        MBayError: The column does not show whether a mark sets off decimals or thousands.
    """
    is_plain = cells.str.fullmatch(_PLAIN)
    parts = pd.DataFrame(
        {"sign": "", "figure": cells.where(is_plain, ""), "power": "", "top": "", "label": ""}
    )
    other = cells[~is_plain & cells.str.contains(_NOT_WORDS)]
    # A sample spares a million addresses or timestamps the closer look.
    if any(_split(cell)[1] for cell in other.iloc[:: 1 + len(other) // 1000].tolist()):
        parts.loc[other.index] = [_split(cell) for cell in other.tolist()]
    figures = parts["figure"]
    # Which locales can read a figure depends only on its shape, and a column has few of those.
    shapes = figures.str.lstrip("-").str.replace(r"[1-9]|\B0", "1", regex=True)
    readers = {shape: _locales_of(shape) for shape in shapes.unique()}
    readers = {shape: own for shape, own in readers.items() if own}
    shared = [locale for locale in _LOCALES if all(locale in own for own in readers.values())]
    doubtful = shapes.isin([shape for shape, own in readers.items() if _differ(shape, own)])
    if doubtful.any() and (not shared or _differ(shapes[doubtful].iloc[0], shared)):
        whole = pd.to_numeric(figures[shapes.isin(list(readers)) & ~doubtful], errors="coerce")
        shared = _settle(cells[doubtful], figures[doubtful], whole, any_scale) if shared else []
        if not shared:
            raise _ambiguous(cells[doubtful])
    # Without a doubtful figure, "4,5" may stand beside "3.5", as in files from two countries.
    locales = shapes.map({shape: (shared or own)[0] for shape, own in readers.items()})
    numbers = np.full(len(cells), np.nan)
    for locale in locales.dropna().unique():
        own = figures[locales == locale].str.replace(get_group_symbol(locale), "")
        spelled = parts["sign"][own.index] + own.str.replace(get_decimal_symbol(locale), ".")
        numbers[locales == locale] = pd.to_numeric(spelled + parts["power"][own.index], errors="coerce")
    return pd.DataFrame(
        {
            "number": np.where(np.isfinite(numbers), numbers, np.nan),
            "top": pd.to_numeric(parts["top"], errors="coerce"),
            "label": parts["label"],
        }
    )


def _split(cell: str) -> list[str]:
    cell = _SPACED.sub("", cell[:200].translate(_ASCII))
    if turned := _LABEL_FIRST.fullmatch(cell):
        cell = f"{turned[2]} {turned[1]}"
    found = _CELL.fullmatch(cell)
    return [part or "" for part in found.groups()] if found else [""] * 5


def _locales_of(figure: str) -> list[str]:
    fitting = []
    for locale in _LOCALES:
        with suppress(NumberFormatError, ArithmeticError):
            parse_decimal(figure, locale, strict=True)
            fitting.append(locale)
    return fitting


def _differ(figure: str, locales: list[str]) -> bool:
    return len({parse_decimal(figure, locale) for locale in locales}) > 1


def _settle(cells: pd.Series, figures: pd.Series, whole: pd.Series, any_scale: bool) -> list[str]:
    """Choose the locale, if any is plain. The `figures` are all like 1.234, and the others are `whole`."""
    decimals, thousands = ("en", "de") if "." in figures.iloc[0] else ("de", "en")
    if _MONEY.search(cells.iloc[0]):
        return [thousands]
    if not (whole := whole.abs()).any():
        return [decimals] if any_scale else []
    # 980 lies nearer to 1234 than to 1.234, by ratio, and 2 does not.
    if whole.max() > np.sqrt(1000) * pd.to_numeric(figures.str.replace(",", ".")).abs().min():
        return [thousands]
    # Whoever writes two as 2 does not write two and a half as 2.500.
    return [] if figures.str.endswith("0").any() else [decimals]


def _ambiguous(cells: pd.Series) -> MBayError:
    cell = cells.iloc[0]
    figure = _split(cell)[1]
    return MBayError(
        f"In the column {quoted(str(cells.name))}, {quoted(cell)} can mean {figure.replace(',', '.')} "
        f"or {regex.sub('[.,]', '', figure)}, and the other cells do not settle it. Save the column with no "
        "mark between thousands, and with more or fewer decimals than three."
    )
