"""Which columns hold what the customer wrote: not the company's reply, and both the pros and the cons."""

import math
import re
from collections.abc import Sequence
from itertools import pairwise
from operator import contains

import pandas as pd

from mbay_core.errors import MBayError, listing, quoted
from mbay_core.io.corpus import Layout
from mbay_core.io.tables.cells import (
    Columns,
    hinted_role,
    is_figure,
    mostly,
    name_words,
    named_role,
    names_text,
    prose_amount,
    sentence_words,
    spelled,
)

_SAMPLE_ROWS = 400
_SENTENCE = 4  # words
_FEW_VALUES = 5  # a column that repeats no more than these holds categories, whatever its name
_NAME_WORDS = 6  # a longer name is a survey's question, whatever words it has
_ASKS = re.compile("[?？؟]")
_CAPITALISED = 0.25  # the weight of a column Written Like This, as names and addresses are


def _naming(listed: str, *patterns: str) -> re.Pattern[str]:
    """Match these words in a `spelled` name. Long ones, and those of other scripts, also in compounds."""
    words = ["".join(name_words(word)) for word in listed.split()]
    words = [rf"\b{word}\b" if word.isascii() and len(word) < 5 else word for word in words]
    return re.compile("|".join([*words, *patterns]))


# Words in the names of columns, model-written. A survey has answers too, but no replies.
_REPLY = _naming("reply replie resolution solution resolución lösung решение 回复 回覆 返信 답글")
_ANSWER = _naming(
    """respons answer antwort notiz répons respuesta risposta resposta antwoord reactie svar
    odpow odpov yanıt cevap balasan ответ відповід απάντηση رد الرد ตอบ 回答 回应 答复 답변""",
    "follow ?up|action taken| notes?$|stellungnahme|phan hoi|tra loi",
)
_STAFF = _naming("agent owner developer admin moderator internal seller merchant bot inhaber 商家")
_COMPANY = _naming("company business hotel property host manage staff support store shop vendor brand")
_CUSTOMER = _naming("customer consumer client guest user buyer respondent participant open kunde 客户 用户")
_ANSWERED = _naming("review complaint ticket inquiry enquiry request")
_WRITING = _naming("comment komment message text remark")
_NO_MESSAGE = ("name", "title", "address", "product")
_QUESTION = _naming("question prompt frage pregunta pergunta domanda вопрос")
_PROS = _naming(
    """pro pros positiv positif like liked likes plus advantage vorteil avantage ventaja vantag voordel
    zalety достоинства плюсы 优点 良い点 良かった 장점"""
)
_CONS = _naming(
    """con cons negativ négatif dislike minus moins disadvantage nachteil inconvénient desventaja desvantag
    svantag nadel wady недостатки минусы 缺点 悪い点 悪かった 단점""",
    r"\bcontr[ao]s?\b|\b(not|t|least) (\w+ )?like|like.* least",
)


def are_questions(names: Sequence[str]) -> bool:
    return len(names) > 1 and all(map(_ASKS.search, names))


def find_text(cells: pd.DataFrame, layout: Layout, all_questions: bool) -> tuple[tuple[str, ...], list[str]]:
    """Return the columns of the text, and those about a reply to it, such as the reply's date."""
    sample, words, scores = {}, {}, {}
    for name, column in cells.items():
        # Only filled cells are sampled, as most people skip a survey's open question.
        answers = column[column != ""]
        sample[name] = answers.iloc[:: 1 + len(answers) // _SAMPLE_ROWS].tolist()
        words[name] = prose_amount(sample[name])
        weight = _own_wording(sample[name]) if words[name] else 0
        amount = words[name] * weight * math.sqrt(len(answers) / len(cells))
        if role := named_role(name):  # "Topic" can head a column of text, but only of plainly long ones
            scores[name] = 5 * amount + 0.001 if role[0] == "text" else amount / 2 * (words[name] >= 4)
        else:
            scores[name] = amount * (3 if hinted_role(name) == "text" else 1) + 0.0005 * names_text(name)

    def likeliest(names: list[str]) -> str:
        return max(names, key=lambda name: (named_role(name) == ("text", 0), scores[name]), default="")

    best = likeliest(list(scores))
    if not scores.get(best) and (len(layout.columns) > 1 or named_role(best) or not scores):
        raise MBayError(
            f"No column seems to hold text. Its columns are {listing(map(quoted, layout.columns), 30)}. "
            "Choose the text column (--text-column), or check the delimiter (--delimiter)."
        )
    replies = [name for name in words if words[name] and _answered_by(name, sample, layout)]
    best = likeliest(_answered_by(best, sample, layout) or [best])
    prose = [name for name in words if words[name] >= 1 or (words[name] and _are_sentences(sample[name]))]
    taken = _with_both_sides(best, [name for name in prose if name not in replies], cells)
    # The short answers to a question count, where those of a column such as "author" do not.
    asked = [name for name in words if name.endswith(("?", "？")) or names_text(name)]
    others = [name for name in words if name not in taken and words[name] >= (1.5 if name in asked else 3)]
    is_open = [name for name in words if _ASKS.search(name) and (name in taken or _is_open(sample[name]))]
    if set(taken) <= set(is_open) and are_questions(is_open):
        layout.questions = tuple(is_open)
        if all_questions:
            taken, others = layout.questions, [name for name in others if name not in is_open]
    if others or taken[1:]:
        warn_of_guess(layout, "text", taken, others)
    stems = {word[:4] for name in replies for word in name_words(name) if _names_reply(word)}
    return taken, [name for name in words if any(word[:4] in stems for word in name_words(name))]


def warn_of_guess(layout: Layout, role: str, taken: Sequence[str], others: Sequence[str] = ()) -> None:
    which = ("columns {} were" if taken[1:] else "column {} was").format(listing(map(quoted, taken)))
    rest = f", not {listing(map(quoted, others))}" if others else ""
    choice = "choose one or several" if role == "text" else "choose"
    layout.warn(f"The {which} taken for the {role}{rest}. You can {choice} (--{role}-column).")


def _is_open(answers: list[str]) -> bool:
    """A closed question repeats a few answers, and one for a name or a town has capitals."""
    different = list(dict.fromkeys(answers))
    is_varied = len(different) > min(len(answers) / 2, _FEW_VALUES * 4)
    return is_varied and prose_amount(answers) >= 1.5 and not mostly(_is_capitalised, different)


def _own_wording(cells: list[str]) -> float:
    """Return how far the cells are in their writers' own words, where canned ones repeat pairs of words."""
    texts = [cell[:600].split() for cell in list(dict.fromkeys(cells))[:20]]
    pairs = [pair for words in texts for pair in pairwise(words)]
    share = len(set(pairs)) / len(pairs) if pairs else 1
    return share * (_CAPITALISED if mostly(_is_capitalised, cells) else 1)


def _is_capitalised(cell: str) -> bool:
    words = cell[:600].split()
    return len(words) < 20 and 2 * sum(map(str.istitle, words[1:])) > len(words[1:])


def _names_reply(name: str) -> bool:
    title = spelled(name)
    if _CUSTOMER.search(title.partition(" to ")[0]) or len(name_words(name)) > _NAME_WORDS or "?" in name:
        return False
    is_signed = (_STAFF.search(title) or _COMPANY.search(title)) and not _ANSWERED.search(title)
    return bool(_REPLY.search(title) or _ANSWER.search(title) or (is_signed and _WRITING.search(title)))


def _are_sentences(cells: list[str]) -> bool:
    return sentence_words(list(dict.fromkeys(cells))) >= _SENTENCE and not mostly(_is_capitalised, cells)


def _answered_by(reply: str, sample: Columns, layout: Layout) -> list[str]:
    """Return the messages to which a column is the reply. Without any it is a text itself, as in a survey."""
    # A list of messages inside a record of JSON is the thread under that record's own text.
    is_thread = any(reply.rpartition(".")[2] in route.split(".")[:-1] for route in layout.nested)
    if not (is_thread or _names_reply(reply)):
        return []
    own, names = spelled(reply), list(sample)
    is_answer = _ANSWER.search(own)
    is_certain = is_thread or _STAFF.search(own) or _REPLY.search(own) or (is_answer and _COMPANY.search(own))

    def is_answered(name: str) -> bool:
        title, cells = spelled(name), sample[name]
        is_named = names_text(name) or names_text(title.rpartition(" ")[2])
        if not prose_amount(cells):  # all may have left only stars, or single words
            return bool(is_named and is_certain) and not mostly(is_figure, cells)
        is_message = is_named or (_are_sentences(cells) and not title.endswith(_NO_MESSAGE))
        # A mere "Response" answers what stands before it, unless that is a survey's question.
        is_question = _QUESTION.search(title) or mostly(lambda cell: cell.endswith(("?", "？")), cells)
        is_before = names.index(name) < names.index(reply) and not is_question
        # "Hotel comments" may be a guest's own, and so answer only a column that is plainly the text.
        is_customers = _CUSTOMER.search(title) or _ANSWERED.search(title)
        is_meant = is_certain or is_customers or (is_before and (is_answer or names_text(name)))
        varies = len(set(cells)) > _FEW_VALUES or sentence_words(cells) > 0
        return bool(is_message and varies and is_meant)

    return [name for name in names if name != reply and not _names_reply(name) and is_answered(name)]


def _with_both_sides(best: str, prose: list[str], cells: pd.DataFrame) -> tuple[str, ...]:
    """Return the text's column with those of a review's pros and cons, unless it has their words already."""
    cons = [name for name in prose if _CONS.search(spelled(name))]
    pros = [name for name in prose if _PROS.search(spelled(name)) and name not in cons]
    top = cells.head(_SAMPLE_ROWS)
    if not (pros and cons) or all(all(map(contains, top[best], top[name])) for name in pros + cons):
        return (best,)
    return tuple(name for name in cells if name in (best, *pros, *cons, *filter(names_text, prose)))
