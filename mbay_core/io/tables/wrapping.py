"""Plain text from cells that an export has wrapped: in escapes, JSON, HTML or a machine translation."""

import json
import re

import pandas as pd
from ftfy.fixes import unescape_html

from mbay_core.io.corpus import Layout

# Two searches, the quickest first, find the few cells that are worth a closer look.
_FIRST_SIGN = '[_<&]|"text"|Google'
_MAY_BE_WRAPPED = r'_x[0-9A-Fa-f]{4}_|"text"\s*:|</\w|<p>|<[Bb][Rr]|&#?\w+;|Google[^()]{0,30}[)）]'
# A file name such as "photo_x1080_b.jpg" holds no escape.
_ESCAPE = re.compile(r"_x(00[0-9A-Fa-f]{2}(?=_)|[0-9A-Fa-f]{4}(?![\w-]*(?:/|\.[a-z]{3,4}\b)))_")
_BLOCKS = "article blockquote body br dd div dl dt h[1-6] hr html li ol p pre section table td th tr ul"
_BLOCK = re.compile(_BLOCKS.replace(" ", "|"), re.IGNORECASE)
_IS_HTML = re.compile(rf"(?i)<br ?/?>|(?<! )<p>|</(?:{_BLOCK.pattern}|a|b|code|em|font|i|span|strong|sup|u)>")
_TAG = re.compile(r"""(?i)</?([a-z][\w:]*)((?:\s+[\w:-]+=(?:"[^"<]*"|'[^'<]*'|[^\s<>]+))*+\s*/?)>""")
_UNSEEN = re.compile(r"(?is)<(script|style|title)\b[^<>]*>[^<]*</\1>|<!--[^<]*-->|<!doctype[^<>]*>")
# Google names itself in every language. A writer's own "(with Google Pay)" or "(by Google Translate)" stays.
_TRANSLATED = re.compile(
    r"[(（](?![a-z])[^()（）\n]{0,30}Google(?! ?(?:Tra|Übersetzer))[^()（）\n]{0,30}[)）]"
)
_TRANSLATE = re.compile(
    "(?i)transl|trad[uo]|übersetz|vertaal|[oö]vers[ae]t|käänt|tłumacz|p[řr]elo[žz]|preved|fordít|çevr|terjemah"
    "|dịch|пере[вк]|превед|μετ[άα]φρ|ترجم|ת[ור]+ג|अनुवाद|แปล|翻[訳译譯]|번역"
)
_ORIGINAL = re.compile(
    r"(?im)^[(（][^()（）\n]{2,30}[)）] *\r?$|[(（][\w' ’]{0,12}(?:or[iy][gj]in|ориг[иі]н|原文|원문)\w*[)）]"
)


def unwrap(cells: pd.DataFrame, layout: Layout) -> dict[str, pd.Series]:
    """Make the cells plain text. Return the machine translations that were taken out, as columns."""
    translations = {}
    for name in cells.columns.difference(["id"], sort=False):
        suspects = cells[name][cells[name].str.contains(_FIRST_SIGN)]
        if (suspects := suspects[suspects.str.contains(_MAY_BE_WRAPPED)]).empty:
            continue
        plain = (_without_html(_without_escapes(_joined_runs(cell))) for cell in suspects.tolist())
        texts, translated = zip(*map(_original_and_translation, plain), strict=True)
        cells.loc[suspects.index, name] = texts
        if any(translated):
            column = f"{name} (translated)"
            found = pd.Series(translated, suspects.index, "str")
            translations[column] = found.reindex(cells.index, fill_value="")
            layout.warn(f"Machine translations were moved out of the texts, to the column {column!r}.")
    return translations


def _without_escapes(cell: str) -> str:
    """Decode Office's `_x000D_`. An emoji takes two such escapes."""
    if not _ESCAPE.search(cell):
        return cell
    cell = _ESCAPE.sub(lambda found: chr(int(found[1], 16)), cell)
    cell = re.sub(r"[\0-\x08\x0e-\x1f]", " ", re.sub(r"\r+\n?|[\v\f]", "\n", cell))
    return cell.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _joined_runs(cell: str) -> str:
    """Join `{"text": "so "},{"text": "good", "bold": true}`. JSON with other data in it stays."""
    try:
        runs = json.loads(f"[{cell}]", strict=False) if cell.lstrip().startswith(("{", "[")) else []
    except (ValueError, RecursionError):
        return cell
    if len(runs) == 1 and isinstance(runs[0], dict) and len(runs[0]) == 1 and "text" not in runs[0]:
        runs = list(runs[0].values())
    if len(runs) == 1 and isinstance(runs[0], list):
        runs = runs[0]
    are_runs = all(
        isinstance(run, dict)
        and all(
            isinstance(value, str if key in ("text", "type", "url", "href") else dict | bool)
            for key, value in run.items()
        )
        for run in runs
    )
    if not (are_runs and any("text" in run for run in runs)):
        return cell
    return "".join(run.get("text", "") for run in runs).encode(errors="replace").decode()


def _without_html(cell: str) -> str:
    """Remove tags one by one: a parser would also swallow the `<ann@example.org>` that someone typed."""

    def gap(tag: re.Match[str]) -> str:
        if _BLOCK.fullmatch(tag[1]):
            return "\n"
        return "" if tag[2] or tag[1].lower() in closed else tag[0]

    if _IS_HTML.search(cell):
        closed = set(re.findall(r"</([\w:]+)", cell.lower()))
        lines = _TAG.sub(gap, _UNSEEN.sub("", cell)).replace("&nbsp;", " ").split("\n")
        cell = "\n".join(filter(None, (" ".join(line.split()) for line in lines)))
    return unescape_html(cell)


def _original_and_translation(cell: str) -> tuple[str, str]:
    """Part "(Translated by Google) … (Original) …", or "… (Translated by Google) …"."""
    for mark in _TRANSLATED.finditer(cell):
        before, after = cell[: mark.start()].strip(), cell[mark.end() :].strip()
        second = _ORIGINAL.search(after)
        if after and (_TRANSLATE.search(mark[0]) or (second and not before)):
            if second and (original := f"{before}\n{after[second.end() :].strip()}".strip()):
                return original, after[: second.start()].strip()
            return (before, after) if before else (after, "")
    return cell, ""
