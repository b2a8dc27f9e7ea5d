"""Asking a language model for names, summaries and translations, and keeping only those that make sense."""

import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np
import regex

from mbay_core.errors import MBayError, Progress, counted
from mbay_core.io import label_key
from mbay_core.model import unit
from mbay_core.text import language_name, sentence_spans, tokenize
from mbay_core.topics import Answer, Quote, Topics, centres, wording

from .breakdown import Breakdown
from .llm import Endpoint

_QUOTES, _LONGEST_QUOTE = 5, 400
_NAME_WORDS, _LONGEST = 8, {"name": 60, "summary": 500}  # the second in characters
_LEAST_COSINE = 0.12  # with what it is about; an answer on something else has about 0
_TRANSLATES = 0.3  # the same for a translation and its quote
_NOT_PROSE = regex.compile(r"[{}<>|`\p{Cc}\p{Cs}]|://")
_LABEL = regex.compile(r"(?i)^(?:topic )?(?:name|title|heading|summary|translation):")
_WITH_DIGITS = regex.compile(r"[a-z]*\d[a-z\d]*|[%％]")
_NUMBER_WORDS = {"two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "twenty", "thirty"}
_NUMBER_WORDS |= {"forty", "fifty", "hundred", "hundreds", "thousand", "thousands", "dozen", "dozens"}
_NUMBER_WORDS |= {"half", "thirds", "quarters", "majority", "percent"}
_GROUP = "Here is a group of texts on one topic.\n\nIts words: {terms}\n{quotes}\n"
_PROMPTS = {
    "name": _GROUP + "Give the topic a heading for a slide, of two to five words, in {language}. "
    "Answer with the heading alone.",
    "summary": _GROUP + "Say what the texts are about in two sentences, in {language}. "
    "Give no numbers, and do not say how many of them say a thing. Answer with the sentences alone.",
    "translation": "Translate this text into {language}. Answer with the translation alone.\n\n{source}",
}


@dataclass(frozen=True)
class Question:
    answer: Answer  # without its text
    prompt: str  # all that is sent
    terms: str
    source_language: str = ""


def questions(
    breakdowns: Sequence[Breakdown], with_quotes: bool = True, again: bool = False
) -> list[Question]:
    """List what has no answer yet or, with `again`, all that the user has not edited."""
    stored = breakdowns[0].topics.codebook.answers.answers
    known = {own.key for own in stored if own.edited or not again}
    found = {own.answer.key: own for breakdown in breakdowns for own in _questions(breakdown, with_quotes)}
    return [own for key, own in found.items() if key not in known]


def preview(asked: Sequence[Question]) -> str:
    return "\n\n".join(
        f"--- Request {at} of {len(asked)} ---\n{own.prompt}" for at, own in enumerate(asked, start=1)
    )


def ask(
    topics: Topics,
    endpoint: Endpoint,
    asked: Sequence[Question],
    progress: Progress,
    stops: tuple[type[BaseException], ...] = (KeyboardInterrupt,),
) -> tuple[Topics, str]:
    """Return the topics with the answers that make sense, and what to tell the user of the others.

    One of the `stops` ends the asking, and the answers so far are kept.
    """
    answers, refused, failure = list[Answer](), Counter[str](), ""
    try:
        with endpoint.chat() as chat:
            for done, question in enumerate(asked):
                progress("Asking the language model", done, len(asked))
                answer = question.answer._replace(text=_tidied(question, chat(question.prompt)))
                if _makes_sense(topics, question, answer.text) and not _is_taken(topics, answers, answer):
                    answers.append(answer)
                else:
                    refused[answer.task] += 1
    except MBayError as error:
        failure = str(error)
    except stops:
        failure = "Stopped."
    problems = [failure] * bool(failure)
    if refused:
        kinds = ", ".join(f"{task} {size}" for task, size in refused.items())
        problems.append(
            f"Left out {counted(refused.total(), 'answer')} that did not fit, or gave a number ({kinds})."
        )
    if problems:
        problems.append(
            f"{len(answers)} of {len(asked)} answers were kept. Other names and glosses stay as they were."
        )
    return with_answers(topics, answers), " ".join(problems)


def with_answers(topics: Topics, answers: Sequence[Answer]) -> Topics:
    return topics.after(topics.codebook.answers.with_those(answers)) if answers else topics


def _questions(breakdown: Breakdown, with_quotes: bool) -> Iterator[Question]:
    topics, level, code = breakdown.topics, breakdown.level, breakdown.language
    terms, words = wording(topics, level, code)["terms"], topics.words(code, level=level)
    named = [*topics.codebook.given_names(level), *breakdown.without_subject]
    for number in breakdown.numbers:
        listed = ", ".join(
            dict.fromkeys([*filter(None, terms[number].split(", ")), *words["word"][words[level] == number]])
        )
        shown = (
            [quote for quote, _ in breakdown.card_quotes(number)] + breakdown.quotes(number, 2)
            if with_quotes
            else []
        )
        quotes: list[Quote] = [
            *{own.text: own for own in shown + breakdown.quotes(number, _QUOTES)}.values()
        ][:_QUOTES] * with_quotes
        examples = "".join(f"- {quote.text[:_LONGEST_QUOTE]}\n" for quote in quotes)
        fields = {
            "terms": listed,
            "quotes": examples and f"\nSome of its texts:\n{examples}",
            "language": language_name(code),
        }
        rows = [int(quote.row) for quote in quotes]
        if listed and number not in named:
            yield Question(
                Answer("name", level, number, code, rows), _PROMPTS["name"].format(**fields), listed
            )
        if quotes:
            yield Question(
                Answer("summary", level, number, code, rows), _PROMPTS["summary"].format(**fields), listed
            )
        for quote in shown:
            if quote.language != code:
                prompt = _PROMPTS["translation"].format(**fields, source=quote.text)
                yield Question(
                    Answer("translation", level, number, code, [int(quote.row)], quote.text),
                    prompt,
                    quote.text,
                    quote.language,
                )


def _tidied(question: Question, text: str) -> str:
    """Take off what models put around an answer."""
    text = _LABEL.sub("", " ".join(text.replace("**", "").split()).lstrip("# ")).strip(' "“”„«»')
    if question.answer.task == "summary":
        return text[: max((end for _, end in islice(sentence_spans(text), 2)), default=0)]
    return text.rstrip('.。"”') if question.answer.task == "name" else text


def _makes_sense(topics: Topics, question: Question, text: str) -> bool:
    """An answer is short prose on its subject, without a number of its own."""
    answer = question.answer
    longest = 8 * len(answer.source) + 40 if answer.source else _LONGEST[answer.task]
    is_short = len(text) <= longest and (answer.task != "name" or len(text.split()) <= _NAME_WORDS)
    is_prose = any(map(str.isalpha, text)) and set(_NOT_PROSE.findall(text)) <= set(answer.source)
    if not (is_short and is_prose) or text == answer.source or _has_own_number(topics, question, text):
        return False
    if not topics.model.lexicon or label_key(text) in label_key(question.terms):
        return True

    def direction(own: str, code: str) -> np.ndarray:
        posterior = topics.model.infer([own], code, drop_footers=False)
        return unit(np.nan_to_num(topics.codebook.space.offsets.apply(posterior).mean[0]))

    meaning = direction(text, answer.language)
    if answer.source:
        return bool(meaning @ direction(answer.source, question.source_language) >= _TRANSLATES)
    index = list(topics.codebook.groups(answer.level)).index(answer.number)
    return bool(meaning @ centres(topics, answer.level)[1][index] >= _LEAST_COSINE)


def _has_own_number(topics: Topics, question: Question, text: str) -> bool:
    """A translation may have its quote's numbers, and the others a term such as 5G."""
    if source := question.answer.source:
        return not _digits(text) <= _digits(source)
    lexicon, code = topics.model.lexicon, question.answer.language
    words = [word for word in tokenize(text, code) if word not in tokenize(question.terms, code)]
    if code != "en" and lexicon and "en" in lexicon.languages:
        words += lexicon.glosses(words, code, "en")
    has_digits = not set(_WITH_DIGITS.findall(text.lower())) <= set(
        _WITH_DIGITS.findall(question.terms.lower())
    )
    return has_digits or not _NUMBER_WORDS.isdisjoint(words)


def _digits(text: str) -> set[str]:
    """Return the numbers in any script, without their marks."""
    found = regex.findall(r"\d+(?:[.,]\d+)*", text)
    return {"".join(str(unicodedata.digit(digit)) for digit in own if digit.isdigit()) for own in found}


def _is_taken(topics: Topics, earlier: list[Answer], answer: Answer) -> bool:
    """Return whether another group has this name, or would if its own answer were left out."""
    if answer.task != "name":
        return False
    others = [(own.number, own.text) for own in earlier if own[:2] == answer[:2]]
    others += topics.names(answer.language, level=answer.level).items()
    return any(
        number != answer.number and label_key(name) == label_key(answer.text) for number, name in others
    )
