"""Many articles in one text: the exports of Nexis, Factiva and ProQuest, or any with a separator."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable

from mbay_core.errors import quoted
from mbay_core.io.tables.dates import looks_like_date

Article = dict[str, str]

_LABEL = re.compile(r"([^\W\d][\w -]{1,25}):\s*(.*)")
_COPYRIGHT = re.compile(r"(?i)copyright\b|\(c\)|©")
_WORDS = r"\d[\d,. ]{0,8}(?i:words|mots|wörter|palabras|parole|palavras|woorden|слов\w*|字|語)"
_WORD_COUNT = re.compile(_WORDS)
_NEXIS_BODY = ("Body", "Text", "Texte", "Corps", "Textkörper", "Cuerpo")
_NEXIS_TAIL = re.compile(
    r"(?:Classification|Graphic)$|(?i:load-date):|(?:LANGUAGE|PUBLICATION-TYPE|UPDATE|SPRACHE|LANGUE|GRAPHIC):"
)
_FACTIVA_CODE = re.compile(
    r"(SE|HD|BY|CR|WC|PD|ET|SN|SC|ED|PG|VOL|LA|CY|LP|TD|ART|CT|RF|CO|IN|NS|RE|IPD|IPC|PUB|AN|CLM):?(?:\s+|$)"
)
_RULE = re.compile(r"(?m)^ *([-=_*#~]{3,}) *$")


def export_of(text: str) -> str | None:
    """Return the database from which a text was exported, if its marks show in it."""
    for name, (parting, proof, _) in _EXPORTS.items():
        if parting.search(text) and proof.search(text):
            return name
    return None


def articles_in(text: str, export: str) -> list[Article]:
    parting, proof, read = _EXPORTS[export]
    parts = parting.split(text)
    # Before the first article and after the last stand the cover and the search's summary.
    parts = [part for index, part in enumerate(parts) if 0 < index < len(parts) - 1 or proof.search(part)]
    return [read(part) for part in parts if part.strip()]


def separated(text: str, separator: str) -> list[str]:
    """Cut at lines that begin with the separator, or else wherever it stands. A number stands for any."""
    pattern = r"\s+".join(re.sub(r"\d+", r"\\d+", re.escape(word)) for word in separator.split())
    pattern += f"{re.escape(separator.strip()[-1])}*" * (not separator.strip()[-1].isalnum())
    parts = re.split(rf"(?im)^[^\S\n]*{pattern}", text)
    return [part.strip() for part in (parts if len(parts) > 1 else re.split(pattern, text)) if part.strip()]


def separator_hint(text: str) -> str:
    """Return a hint if one rule keeps recurring in the text, and else nothing."""
    for rule, count in Counter(_RULE.findall(text)).most_common(1):
        if count > 1:
            return f"If the line {quoted(rule)} parts documents, name it as the separator (--separator)."
    return ""


def _article(
    body: list[str], headline: str = "", publication: str = "", date: str = "", author: str = ""
) -> Article:
    text = "\n".join([headline, *body]).strip()
    return {"text": text, "date": date, "headline": headline, "publication": publication, "author": author}


def _lines(part: str) -> list[str]:
    return [line for line in (" ".join(line.split()) for line in part.split("\n")) if line]


def _first(lines: list[str], fits: Callable[[str], object], start: int = 0) -> int:
    return next((index for index in range(start, len(lines)) if fits(lines[index])), len(lines))


def _labelled(lines: list[str]) -> dict[str, str]:
    return {found[1].lower(): found[2] for line in lines if (found := _LABEL.fullmatch(line))}


def _is_date(line: str) -> bool:
    return not _LABEL.match(line) and not _COPYRIGHT.match(line) and looks_like_date(line)


def _nexis(part: str) -> Article:
    """Read the headline, publication, date and labelled lines, then "Body", the text and more labels."""
    lines = _lines(part)
    body = _first(lines, _NEXIS_BODY.__contains__)
    if body == len(lines):  # in a language that we lack, the word follows the labelled lines
        length = _first(lines, lambda line: _WORD_COUNT.fullmatch(line.rpartition(": ")[2]))
        body = _first(lines, lambda line: not _LABEL.match(line), length)
        if body == len(lines) or len(lines[body].split()) > 2:
            body = body - 1 if length < len(lines) else -1
    head, labels = lines[: max(body, 0)], _labelled(lines)
    text = lines[body + 1 : _first(lines, _NEXIS_TAIL.match, body + 1)]
    day = max((index for index, line in enumerate(head) if _is_date(line)), default=0)
    if day < 2:
        headline, publication, *_ = *head, "", ""
        return _article(text, headline, publication, labels.get("load-date", ""), labels.get("byline", ""))
    # The first article follows the cover's list of all.
    headline = " ".join(head[: day - 1]) if day <= 3 and "job number" not in labels else head[day - 2]
    return _article(text, headline, head[day - 1], head[day], labels.get("byline", ""))


def _old_nexis(part: str) -> Article:
    """Read paragraphs of wrapped lines: publication, date and edition, headline, labels, the text, labels."""
    blocks = [_lines(block) for block in re.split(r"\n\s*\n", part.strip())]
    paragraphs = [" ".join(block) for block in blocks]

    def is_label(paragraph: str) -> bool:
        return bool((found := _LABEL.match(paragraph)) and found[1].isupper())

    day = _first([block[0] for block in blocks[:5]], _is_date)
    if day >= min(5, len(blocks)):
        return _article(paragraphs)
    labels = _first(paragraphs[: day + 4], is_label, day + 1)
    if labels == len(paragraphs[: day + 4]):
        labels = day + 2
    body = _first(paragraphs, lambda paragraph: not is_label(paragraph), labels)
    text, found = paragraphs[body : _first(paragraphs, _NEXIS_TAIL.match, body)], _labelled(paragraphs[:body])
    headline = found.get("headline") or " ".join(paragraphs[day + 1 : labels])
    publication = paragraphs[day - 1] if day else ""
    return _article(text, headline, publication, blocks[day][0], found.get("byline", ""))


def _factiva(part: str) -> Article:
    """Read headline and author, words, date, time, publication, its code, language, copyright, the text."""
    lines = _lines(part)
    count = _first(lines, _WORD_COUNT.fullmatch)
    if count > len(lines) - 3:
        return _article(lines)
    above = [line for line in lines[max(0, count - 3) : count] if not re.match(r"(By|Von|Par|Por) ", line)]
    publication = _first(lines, lambda line: not re.match(r"\d\d?:\d\d", line), count + 2)
    notice = _first(lines[: count + 12], _COPYRIGHT.search, publication)
    body = notice + 1 if notice < len(lines[: count + 12]) else publication + 1
    headline = max(above, key=len, default="")
    return _article(lines[body:], headline, "".join(lines[publication : publication + 1]), lines[count + 1])


def _coded_factiva(part: str) -> Article:
    """With "Full Article plus Indexing", a code stands before each field."""
    fields = defaultdict[str, list[str]](list)
    code = ""
    for line in _lines(part):
        # Inside the text, a line may begin with "IN" or "BY" and be no field.
        if (found := _FACTIVA_CODE.match(line)) and found[1] not in fields:
            code, line = found[1], line[found.end() :]
        fields[code].extend(filter(None, [line]))
    about = (" ".join(fields[code]) for code in ("HD", "SN", "PD", "BY"))
    return _article(fields["LP"] + fields["TD"], *about)


def _proquest(part: str) -> Article:
    """Read paragraphs that each begin with a label; the full text runs on over its own."""
    found = _labelled(_lines(part)[::-1])
    body = re.search(r"(?ms)^Full text: ?(.*?)(?=\n\n[A-Z][\w /]{2,30}: |\Z)", part)
    text = _lines(body[1] if body else found.get("abstract", ""))
    names = ("title", "publication title", "publication date", "author")
    return _article(text, *(found.get(name, "") for name in names))


def _line(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"(?m)^[^\S\n]*(?:{pattern})[^\S\n]*$")


# What parts its articles, what else only it has, and how one article is read.
_EXPORTS: dict[str, tuple[re.Pattern[str], re.Pattern[str], Callable[[str], Article]]] = {
    "Nexis": (
        _line("End of Document|Ende des Dokuments|Fin du document|Fin del documento|Einde (?:van )?document"),
        _line(rf"Body|(?i:load-date):.*|\w+ ?:\s*{_WORDS}"),
        _nexis,
    ),
    "LexisNexis": (
        _line(r"(?i:\d+ (?:of|van|von|de) \d+ do[ck]ument\w*|do[ck]umento? \d+ (?:von|de|of) \d+)"),
        _line(r"(?:LENGTH|LOAD-DATE|LÄNGE|LONGUEUR|LENGTE):.*"),
        _old_nexis,
    ),
    "Factiva with field codes": (
        # An article begins at the last HD before a PD, whichever other fields were exported.
        re.compile(r"(?m)^(?<!^HD\n)(?= *HD:?(?: *\n.+|[ \t].*)\n(?:(?! *HD\b).*\n){0,30}? *PD\b)"),
        re.compile(r"(?m)^ *(?:LP|TD|WC):?\s"),
        _coded_factiva,
    ),
    "Factiva": (
        _line(r"(?:Do[ck]umento?|Документ|文書|文件) (?=\w*\d{8})[A-Za-z0-9]{16,30}"),
        _line(_WORDS),
        _factiva,
    ),
    "ProQuest": (_line("_{40,}"), _line("ProQuest document ID:.*"), _proquest),
}
