"""What people call their columns."""

import re
import unicodedata
from functools import lru_cache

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
        tweetid articleid postid messageid ticketid indexid nr nummer kennung identifiant
        идентификатор 编号 番号""",
    "language": """language lang languagecode langcode locale lng sprache langue idioma lingua taal
        język dil språk язык мова اللغة भाषा 语言 語言 言語 언어""",
    "label": """labelname labeltext label labels category class topic theme tag kategorie klasse thema rubrik
        catégorie étiquette classe thème categoría categoria etiqueta etichetta tema categorie
        kategoria kategori категория метка тема 标签 类别 分类 ラベル カテゴリ カテゴリー 카테고리""",
    "date": """date datetime timestamp published publishedat pubdate created createdat createdutc
        time day datum zeitstempel fecha data dato tarih дата التاريخ दिनांक 日期 时间 日付 日時 날짜""",
    "split": "split partition subset fold set",
}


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


def column_language(name: str) -> str | None:
    """The language that heads a column of parallel text: `de`, `German`, `text_de`, `translation.de`."""
    from mbay_core.text._languages import language_code

    if len(name) > 40:
        return None
    return language_code(name) or language_code(_AROUND_LANGUAGE.sub("", name).strip(" ._-:()"))
