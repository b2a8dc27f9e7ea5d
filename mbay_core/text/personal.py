"""Personal data in texts, and the texts without it: e-mail addresses, long numbers, and writers' names.

It is always sought in a whole text. A passage or a quote is masked by what was found there, so that a cut
leaves no half of an address or a number.
"""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from typing import NamedTuple

import phonenumbers
import regex

from mbay_core.text.bulk import candidates
from mbay_core.text.clauses import Span
from mbay_core.text.person_names import name_spans
from mbay_core.text.tokens import UNSPACED

_SHORTEST_PHONE, _LONGEST_AMOUNT = 7, 12  # digits
_REMEMBERED = 100_000  # texts
_SURE = 9  # so many digits are a phone, card or account number, whether or not they were typed rightly

_LETTER = rf"[[\p{{L}}\p{{M}}\d]--{UNSPACED}--\p{{Hangul}}]"
_LABEL = rf"[{_LETTER}\-]{{1,63}}+"
_AT, _DOT = r"[@＠]| ?[(\[](?i:at)[)\]] ?", r"(?:[.．]| ?[(\[](?i:dot)[)\]] ?)"
_ADDRESS = regex.compile(
    rf"""(?V1x) (?<![{_LETTER}_]) {_LETTER} [{_LETTER}_.．+%'\-]{{0,63}}+
    (?: (?:{_AT.replace(" ", "[ ]")}) {_LABEL} (?:{_DOT.replace(" ", "[ ]")}{_LABEL})+
      | (?:[ ]@[ ]?|@[ ]) (?:[a-z\d\-]++\.)+ [a-z]{{2,}}+
      | @ [a-z]{{3,}}+ )"""
)
_SIGN_OF_ADDRESS = r"(?i)[@＠]|[(\[]at[)\]]"

_DASH = r"\-‐-―−ー－"
_BETWEEN = rf"[\s.．/()（）·\u200e\u200f{_DASH}]{{1,3}}"
_DAY, _HOUR, _YEAR = r"(?:[0-2]?\d|3[01])", r"(?:[01]?\d|2[0-4])", r"(?:19|20|25|14)\d\d"
_MARK = r"(?<mark>[./\-]|[ ]/[ ]|\.[ ])"
# These end a run of digits if they follow it after a space.
_READABLE = rf"""(?:
    (?: {_DAY}{_MARK}{_DAY}\g<mark>{_YEAR} | {_YEAR}{_MARK}(?:0?\d|1[0-2])\g<mark>{_DAY} ) (?!\g<mark>\d)
    | \d\d?:\d\d (?::\d\d)?
    | {_HOUR}\.[0-5]\d [ ]?[{_DASH}][ ]? {_HOUR}\.[0-5]\d     # from one time to another
    | [1-9]\d?(?:\.\d)? / (?:5|10|100) (?![./\-]?\d)          # a rating
    | \d{{1,3}} (?:,\d{{3}})+ (?:\.\d\d?)?                    # an amount
) (?!\d)"""
_NUMBER = regex.compile(
    rf"""(?V1x) (?=[\d(（+＋]) (?: {_READABLE}  # the first check spares trying the rest at every letter
    # These could be the end of a phone number, and so are readable only by themselves.
    | {_DAY}{_MARK}{_DAY}\g<mark>\d\d (?!\g<mark>?\d)
    | [0-2]\d[0-5][05] [ ]?[{_DASH}][ ]? [0-2]\d[0-5][059] (?![ \-]?\d)
    | (?<=[A-Za-z]) [1-9]\d{{0,3}} (?![\d.\-]\d\d\d[\d.\-])(?!\d)     # of a flight or a model
    | (?<number> [(（]?[+＋]?[(（]? \d++
        (?: {_BETWEEN} (?!(?<=\s){_READABLE}) (?!\d\d?[a-zA-Z]{{1,2}}\b) \d++ )* ))"""
)
# To leave out the letters of every script would make RE2 thirty times slower.
_SIGN_OF_NUMBER = rf"\p{{Nd}}(?:[^a-zA-Z0-9一-鿿]{{0,4}}\p{{Nd}}){{{_SHORTEST_PHONE - 1}}}"
_IBAN = regex.compile(
    r"""(?x) (?<![A-Za-z\d])
    (?: [A-Z]{2}\d\d (?:[ -]?[A-Z\d]{4}){2,7} (?:[ -]?[A-Z\d]{1,3})? | [a-z]{2}\d\d[a-z\d]{11,30} )
    (?![A-Za-z\d])"""
)
_SIGN_OF_IBAN = r"[A-Z]{2}\d\d[ -]?[A-Z\d]{4}|[a-z]{2}\d\d[a-z\d]{11}"
_UNITS = "eur|euros?|usd|dollars|gbp|chf|rs|inr|rp|idr|vnd|kr|zł|f ?cfa|руб|km|miles|points"
_CURRENCY = rf"\p{{Sc}}|[円元원]|\b(?i:{_UNITS})\b"
_AFTER_CURRENCY = regex.compile(rf"(?<=(?:{_CURRENCY})\.? ?)")
_BEFORE_CURRENCY = regex.compile(rf",\d\d(?!\d)| ?(?:{_CURRENCY})(?! ?\d)")
_AMOUNT = re.compile(r"[1-9]\d{0,2}(?:(?: \d{3})+|(?:\.\d{3})+)")
_AMOUNTS = re.compile(rf"{_AMOUNT.pattern}(?: ?[{_DASH}] ?{_AMOUNT.pattern})?")
_YEARS = re.compile(rf"1\d{{3}} ?[{_DASH}] ?[12]\d{{3}}")
_DECIMAL = re.compile(r"[1-9]\d*\.\d\d?|\d\.\d+")


class Mask(NamedTuple):
    start: int
    end: int
    label: str  # what stands in its place


# Names, quotes and tables all ask about the same texts. This holds their hashes and places, and no text.
_searched: dict[tuple[int, int], tuple[Mask, ...]] = {}


def find_personal(texts: Sequence[str]) -> list[list[Mask]]:
    """Return each text's personal data, in order and without overlaps."""
    keys = [(hash(text), len(text)) for text in texts]
    found = {key: _searched.get(key) for key in keys}
    if new := {key: text for key, text in zip(keys, texts, strict=True) if found[key] is None}:
        found |= (fresh := dict(zip(new, map(tuple, _search(list(new.values()))), strict=True)))
        if len(_searched) > _REMEMBERED:
            _searched.clear()
        _searched.update(fresh)
    return [list(found[key] or ()) for key in keys]


def _search(texts: list[str]) -> list[list[Mask]]:
    found = [[Mask(*span, "[name]") for span in spans] for spans in name_spans(texts)]
    # Arrow tells at once which few texts are worth a search.
    signs = candidates(texts, _SIGN_OF_ADDRESS, _SIGN_OF_IBAN, _SIGN_OF_NUMBER)
    finders = ((_addresses, "[e-mail]"), (_accounts, "[number]"), (_numbers, "[number]"))
    for (finder, label), rows in zip(finders, signs, strict=True):
        for row in rows:
            found[row] += (Mask(*span, label) for span in finder(texts[row]))
    return [_joined(own) if len(own) > 1 else own for own in found]


def masked(text: str, masks: Sequence[Mask], start: int = 0, end: int | None = None) -> str:
    """Return `text[start:end]`, with a label for each of the text's `masks` that reaches into it."""
    parts, end = [], len(text) if end is None else end
    for mask in masks:
        if mask.start < end and mask.end > start:
            parts += [text[start : mask.start], mask.label]
            start = mask.end
    return "".join([*parts, text[start:end]])


def without_personal(texts: Sequence[str]) -> list[str]:
    """Return whole texts with labels for their personal data."""
    return [masked(text, masks) for text, masks in zip(texts, find_personal(texts), strict=True)]


def _joined(masks: list[Mask]) -> list[Mask]:
    joined: list[Mask] = []
    for mask in sorted(masks, key=lambda mask: (mask.start, -mask.end)):
        if joined and mask.start < joined[-1].end:
            joined[-1] = joined[-1]._replace(end=max(mask.end, joined[-1].end))
        else:
            joined.append(mask)
    return joined


def _addresses(text: str) -> Iterator[Span]:
    sign = re.search(_SIGN_OF_ADDRESS, text)  # the whole pattern is slow, and a mailbox's name is short
    return (
        found.span() for found in _ADDRESS.finditer(text, max(sign.start() - 80, 0) if sign else len(text))
    )


def _accounts(text: str) -> Iterator[Span]:
    """Find what is shaped like an IBAN. One with a typing error is as private as any."""
    return (found.span() for found in _IBAN.finditer(text) if sum(map(str.isdigit, found[0])) >= _SURE)


def _numbers(text: str) -> Iterator[Span]:
    plain = text if text.isascii() else regex.sub(r"(?V1)[\d--0-9]", lambda digit: str(int(digit[0])), text)
    for found in _NUMBER.finditer(plain):
        if found["number"] and len(found[0]) >= _SHORTEST_PHONE:
            start, end = found.span()
            is_price = _AFTER_CURRENCY.match(plain, start) or _BEFORE_CURRENCY.match(plain, end)
            typed = unicodedata.normalize("NFKC", found[0])
            if _is_personal(typed, bool(is_price)):
                yield start + (typed[0] == "(" and ")" not in typed), end


def _is_personal(typed: str, is_price: bool) -> bool:
    groups = re.findall(r"\d+", typed)
    digits, typed = "".join(groups), typed.lstrip("(")
    if len(digits) < _SHORTEST_PHONE:
        return False
    if typed.startswith("+") and not typed.endswith("000"):
        return True
    if len(digits) <= _LONGEST_AMOUNT and digits[0] != "0":
        is_round = len(groups) > 1 and all(group.endswith("00") for group in groups)
        is_amount = _AMOUNTS.fullmatch(typed) or (len(groups) == 1 and len(digits) < _SURE)
        is_price &= len(digits) < _SURE or digits.endswith("00") or bool(_AMOUNTS.fullmatch(typed))
        if is_price or is_round or _DECIMAL.fullmatch(typed) or (is_amount and digits.endswith("000")):
            return False
        if _AMOUNT.fullmatch(typed):
            return _is_phone(digits)
    if _YEARS.fullmatch(typed) or all(re.fullmatch(r"(19|20)\d\d|[1-9]|10", group) for group in groups):
        return False
    return len(digits) >= _SURE or (min(map(len, groups[1:] or groups)) > 1 and _is_phone(digits))


@lru_cache(maxsize=4096)
def _is_phone(digits: str) -> bool:
    """Return whether some country has such a line. A writer seldom says which country they are in."""
    number = int(digits)  # without the 0 that is dialled within a country
    return any(
        phonenumbers.is_valid_number(phonenumbers.PhoneNumber(code, number))
        for code in _calling_codes(len(str(number)))
    )


@cache
def _calling_codes(length: int) -> list[int]:
    """Return those of the countries that have lines with so many digits."""
    plans = map(phonenumbers.PhoneMetadata.metadata_for_region, phonenumbers.SUPPORTED_REGIONS)
    return sorted(
        {
            plan.country_code
            for plan in plans
            if plan and plan.country_code
            for kind in (plan.mobile, plan.fixed_line)
            if kind and length in kind.possible_length
        }
    )
