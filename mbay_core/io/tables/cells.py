"""What a column's name and a sample of its cells say about it."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence
from functools import lru_cache

from mbay_core.io.tables.calendars import words
from mbay_core.io.tables.dates import looks_like_date
from mbay_core.text.detection import assign_languages
from mbay_core.text.languages import is_placeholder, language_code
from mbay_core.text.tokens import UNSPACED

ROLES = ("text", "id", "language", "label", "date", "split")
Columns = dict[str, list[str]]  # a sample of each one's cells

_AROUND_LANGUAGE = re.compile(r"(?i)translations?|sentences?|text|source|target")

# The likeliest name first.
_NAMES = {
    "text": """text fulltext body content contents comment comments message review sentence article tweet post
        response answer feedback verbatim abstract description transcript paragraph passage document summary
        inhalt kommentar nachricht antwort beschreibung freitext artikel texte contenu commentaire réponse
        texto contenido comentario mensaje respuesta descripción testo contenuto commento risposta conteúdo
        mensagem resposta tekst inhoud opmerking treść komentarz metin içerik yorum teksti teks текст
        комментарий сообщение отзыв содержание نص النص متن पाठ
        文本 内容 正文 评论 本文 テキスト コメント 回答
        텍스트 내용 본문 complaint rezension avis reseña recensione avaliação 评价 レビュー 口コミ 리뷰""",
    "id": """id docid documentid textid uuid guid identifier key rowid recordid responseid commentid reviewid
        respondentid idstr tweetid articleid postid messageid ticketid indexid nr nummer kennung identifiant
        идентификатор 编号 番号""",
    "language": """language lang languagecode langcode locale lng userlanguage startlanguage sprache langue
        idioma lingua taal język dil språk язык мова اللغة भाषा 语言 語言 言語 언어""",
    "label": """labelname labeltext label labels category class cats topic theme tag kategorie klasse thema
        rubrik catégorie étiquette classe thème categoría categoria etiqueta etichetta tema categorie
        kategoria kategori категория метка тема 标签 类别 分类 ラベル カテゴリ カテゴリー 카테고리""",
    "date": """date datetime timestamp published publishedat pubdate created createdat createdutc timestampms
        datum zeitstempel fecha dato tarih дата التاريخ दिनांक
        日期 时间 日付 日時 날짜""",
    "split": "split partition subset fold set",
}

SPLITS = {"train", "training", "test", "testing", "dev", "val", "valid", "validation", "eval"}
IDENTIFIER = re.compile(r"(?=\D*\d)[\w:/#-]{1,80}")

_DATE_WORDS = 12  # the most around a date
_NUMBER = re.compile(r"[-+−]?\d[\d.,' ]*%?|[-+]?\.\d+")
_LETTER = re.compile(r"[^\W\d_]")
_UNSPACED = re.compile(UNSPACED)


@lru_cache(maxsize=4096)
def name_words(name: str) -> tuple[str, ...]:
    """Split a name into words without case and accents, so that `reviewText` and `REVIEW_TEXT` agree."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z][a-z]|ID)", " ", unicodedata.normalize("NFKD", name))
    bare = "".join(letter for letter in spaced.casefold() if unicodedata.category(letter)[0] != "M")
    return tuple(re.findall(r"[^\W_]+", bare))


def spelled(name: str) -> str:
    return " ".join(name_words(name))


_RANKS = {
    "".join(name_words(name)): (role, rank)
    for role, names in _NAMES.items()
    for rank, name in enumerate(names.split())
}


def named_role(name: str) -> tuple[str, int] | None:
    """Return the role that a name stands for, and the name's rank among those of that role."""
    return _RANKS.get("".join(name_words(name))) if len(name) < 40 else None


def hinted_role(name: str) -> str | None:
    """Return the role that one word of a longer name points to, as in `Customer comment` or `data.lang`."""
    own = name_words(name) if len(name) < 60 else ()
    found = [_RANKS[word][0] for word in own if word in _RANKS] if len(own) <= 4 else []
    return found[-1] if found else None


@lru_cache(maxsize=4096)
def names_text(name: str) -> bool:
    """Return whether a field is named like a text, at whatever depth it lies: `body`, `tweet.full_text`."""
    role = named_role(name.rpartition(".")[2])
    return role is not None and role[0] == "text"


def column_language(name: str) -> str | None:
    """Return the language that heads a column of parallel text: `de`, `German`, `translation.de`."""
    if len(name) > 40:
        return None
    return language_code(name) or language_code(_AROUND_LANGUAGE.sub("", name).strip(" ._-:()"))


def filled(cells: Sequence[str]) -> list[str]:
    return [stripped for cell in cells if (stripped := cell.strip())]


def is_figure(cell: str) -> bool:
    """Return whether a cell is a number or a date."""
    return (len(cell) < 40 and _NUMBER.fullmatch(cell) is not None) or looks_like_date(cell)


def mostly(fits: Callable[[str], object], cells: Sequence[str], share: float = 0.8) -> bool:
    """Return whether more than a share of the first filled cells fit."""
    sample = filled(cells)[:40]
    return sum(bool(fits(cell)) for cell in sample) > share * len(sample)


def are_dates(cells: Sequence[str]) -> bool:
    """Return whether most cells are dates, in words that they share: "Reviewed in India on 5 May 2024"."""
    wording = {word for cell in cells[:40] for word in words(cell[:600])}
    is_formula = len(wording) <= _DATE_WORDS + 2 * len(set(cells[:40]))
    return is_formula and mostly(lambda cell: looks_like_date(cell, _DATE_WORDS), cells)


def word_count(cell: str) -> float:
    """Count the words at the start of a cell. Two characters of a script without spaces count as one."""
    start = cell[:600]
    spaced = sum(_LETTER.search(piece) is not None for piece in start.split())
    return max(spaced, len(_UNSPACED.findall(start)) / 2)


def prose_amount(cells: Sequence[str]) -> float:
    """Return the words a row, not counting repeats, and 0 for codes, numbers, dates or single words."""
    distinct = list(dict.fromkeys(filled(cells)))
    counts = [word_count(cell) for cell in distinct[:60]]
    if not counts or sum(counts) < 1.5 * len(counts) or are_dates(distinct):
        return 0
    return sum(counts) / len(counts) * len(distinct) / len(cells)


def sentence_words(cells: Sequence[str]) -> float:
    """Return the mean length of the cells that occur once, and 0 if most values recur, as categories do.

    Of a cell in parts, which may list several labels, the longest part counts.
    """
    counts = Counter(filled(cells))
    once = [cell[:600] for cell, count in counts.items() if count == 1]
    lengths = [max(map(word_count, re.split("[,;|>#/]", cell))) for cell in once[:60]]
    return sum(lengths) / len(lengths) if 2 * len(once) > len(counts) else 0


def are_languages_of(cells: Sequence[str], texts: Sequence[str]) -> bool:
    """Return whether the cells are languages and the texts agree, as `IT` and `HR` may mean other things."""
    pairs = [(cell, text) for cell, text in zip(cells, texts, strict=True) if not is_placeholder(cell)]
    if not pairs or not all(len(cell) < 40 and language_code(cell) for cell, _ in pairs):
        return False
    pairs = pairs[:: 1 + len(pairs) // 60]
    detected, _ = assign_languages([text for _, text in pairs], [""] * len(pairs))
    agreed = [code == language_code(cell) for (cell, _), code in zip(pairs, detected, strict=True) if code]
    return sum(agreed) > 0.7 * len(agreed)
