"""What a column's name and a sample of its cells say about it."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from statistics import median

from mbay_core.io.tables.dates import looks_like_date

ROLES = ("text", "id", "language", "label", "date", "split")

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
        텍스트 내용 본문""",
    "id": """id docid documentid textid uuid guid identifier key rowid recordid responseid commentid reviewid
        respondentid idstr tweetid articleid postid messageid ticketid indexid nr nummer kennung identifiant
        идентификатор 编号 番号""",
    "language": """language lang languagecode langcode locale lng userlanguage startlanguage sprache langue
        idioma lingua taal język dil språk язык мова اللغة भाषा 语言 語言 言語 언어""",
    "label": """labelname labeltext label labels category class cats topic theme tag kategorie klasse thema
        rubrik catégorie étiquette classe thème categoría categoria etiqueta etichetta tema categorie
        kategoria kategori категория метка тема 标签 类别 分类 ラベル カテゴリ カテゴリー 카테고리""",
    "date": """date datetime timestamp published publishedat pubdate created createdat createdutc timestampms
        time day datum zeitstempel fecha data dato tarih дата التاريخ दिनांक
        日期 时间 日付 日時 날짜""",
    "split": "split partition subset fold set",
}

SPLITS = {"train", "training", "test", "testing", "dev", "val", "valid", "validation", "eval"}

_NUMBER = re.compile(r"[-+−]?\d[\d.,' ]*%?|[-+]?\.\d+")
_LETTER = re.compile(r"[^\W\d_]")
_UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]")


@lru_cache(maxsize=4096)
def name_words(name: str) -> tuple[str, ...]:
    """The words of a name, without case and accents: `reviewText`, `Review text` and `REVIEW_TEXT` agree."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z][a-z]|ID)", " ", unicodedata.normalize("NFKD", name))
    bare = "".join(letter for letter in spaced.casefold() if unicodedata.category(letter)[0] != "M")
    return tuple(re.findall(r"[^\W_]+", bare))


_RANKS = {
    "".join(name_words(name)): (role, rank)
    for role, names in _NAMES.items()
    for rank, name in enumerate(names.split())
}


def named_role(name: str) -> tuple[str, int] | None:
    """The role that a name stands for, and the name's rank among those of that role."""
    return _RANKS.get("".join(name_words(name))) if len(name) < 40 else None


def hinted_role(name: str) -> str | None:
    """The role that one word of a longer name points to, as in `Customer comment` or `data.lang`."""
    words = name_words(name) if len(name) < 60 else ()
    found = [_RANKS[word][0] for word in words if word in _RANKS] if len(words) <= 4 else []
    return found[-1] if found else None


@lru_cache(maxsize=4096)
def names_text(name: str) -> bool:
    """Whether a field is named like a text, at whatever depth it lies: `body`, `tweet.full_text`."""
    role = named_role(name.rpartition(".")[2])
    return role is not None and role[0] == "text"


def names_fuller_text(name: str) -> bool:
    return names_text(name) and not {"full", "extended", "note", "retweeted"}.isdisjoint(name_words(name))


def column_language(name: str) -> str | None:
    """The language that heads a column of parallel text: `de`, `German`, `text_de`, `translation.de`."""
    from mbay_core.text.languages import language_code

    if len(name) > 40:
        return None
    return language_code(name) or language_code(_AROUND_LANGUAGE.sub("", name).strip(" ._-:()"))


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
    from mbay_core.text.languages import is_placeholder, language_code

    pairs = [(cell, text) for cell, text in zip(cells, texts, strict=True) if not is_placeholder(cell)]
    if not pairs or not all(len(cell) < 40 and language_code(cell) for cell, _ in pairs):
        return False
    from mbay_core.text.detection import assign_languages

    pairs = pairs[:: 1 + len(pairs) // 60]
    detected, _ = assign_languages([text for _, text in pairs], [""] * len(pairs))
    agreed = [code == language_code(cell) for (cell, _), code in zip(pairs, detected, strict=True) if code]
    return sum(agreed) > 0.7 * len(agreed)
