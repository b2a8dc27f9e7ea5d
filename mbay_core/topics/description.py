"""What is said of themes and topics: their sizes, names, words, quotes and stability.

Each result is worked out when it is first asked for, and then kept in the topics' one cache.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import wraps
from itertools import starmap
from typing import TYPE_CHECKING, Any, TypeVar, cast

import numpy as np
import pandas as pd

from mbay_core.errors import listing
from mbay_core.io.corpus import label_key
from mbay_core.model.posteriors import unit
from mbay_core.text.clauses import length
from mbay_core.text.packed import runs
from mbay_core.threads import one_thread
from mbay_core.topics import verdicts
from mbay_core.topics.assignment import unit_topics
from mbay_core.topics.codebook import NO_TOPIC, Group, Level
from mbay_core.topics.coding import evidence_of, latest_rule, priors
from mbay_core.topics.joining import Joiner
from mbay_core.topics.keywords import Keywords, score_keywords
from mbay_core.topics.naming import choose_names
from mbay_core.topics.passages import topics_at
from mbay_core.topics.quoting import Quote, choose_quotes
from mbay_core.topics.rules import CUT
from mbay_core.topics.space import fitting_rows
from mbay_core.topics.stability import NO_STRUCTURE, doubt_about, overlap_with, reruns
from mbay_core.topics.terms import choose_terms
from mbay_core.topics.tokens import by_language
from mbay_core.topics.usage import Usage, word_sample
from mbay_core.topics.words import checked_language, rank_words

if TYPE_CHECKING:
    from mbay_core.topics.topics import Topics

_NAMED_FROM = 1000  # units of a group that is no topic
_QUOTABLE = 40  # letters; a passage of one to three times as many makes a good quote
# The results that say what a topic is about. No correction changes them.
_DESCRIPTIONS = {"qualities", "generality", "terms", "words", "centres", "usage_of", "_counted_topics"}
_DESCRIPTIONS |= {"_automatic_names", "_keywords", "_filler", "_doubt", "_words_in_use"}
_Function = TypeVar("_Function", bound=Callable[..., Any])


def remembered(function: _Function) -> _Function:
    """Keep the results of a function of some topics and a few plain values in `topics.cache`."""

    @wraps(function)
    def recall(topics: Topics, *arguments: object) -> Any:
        key = " ".join(map(str, (function.__name__, *arguments)))
        if key not in topics.cache:
            topics.cache[key] = function(topics, *arguments)
        return topics.cache[key]

    return cast(_Function, recall)


def descriptions(topics: Topics) -> dict[str, Any]:
    """Return the part of the cache that still holds after the topics have learned."""
    return {key: own for key, own in list(topics.cache.items()) if str(key).split()[0] in _DESCRIPTIONS}


def reader_code(topics: Topics, language: str | None) -> str:
    """Return the code of the language asked for, by default the corpus's main one."""
    return checked_language(topics.model, language or topics.units.main_language)


def sizes(topics: Topics, level: Level) -> dict[int, int]:
    """Return how many documents each topic or theme has."""
    counts = topics.assigned[level].value_counts()
    return {number: int(counts.get(number, 0)) for number in topics.codebook.groups(level)}


def summary(topics: Topics, level: Level, language: str | None) -> pd.DataFrame:
    """Return one row a topic or theme: its number, name, documents, share, stability and filler."""
    size = pd.Series(sizes(topics, level))
    table = {
        "name": names(topics, level, language),
        "documents": size,
        "share": size / max(np.count_nonzero(topics.assignment >= NO_TOPIC), 1),
    }
    return pd.DataFrame(table).join(qualities(topics, level)).reset_index(names=level)


@remembered
def qualities(topics: Topics, level: Level) -> pd.DataFrame:
    """Return each number's `stability` from 0 to 1, and whether it is `filler`, without a subject.

    Codes from keywords have no stability.
    """
    stability = np.full(len(is_found := _is_found(topics, level)), np.nan)
    if is_found.any():
        stability[is_found] = 0.0 if doubt(topics) else _stability(topics, level)[is_found]
    table = {"stability": stability, "filler": _filler(topics, level)}
    return pd.DataFrame(table, index=list(topics.codebook.groups(level)))


@remembered
def generality(topics: Topics, level: Level) -> pd.DataFrame:
    """Return whether each number is `general`: about nothing in particular, and not named by the user."""
    general = verdicts.find_general(
        usage_of(topics, level), _keywords(topics, level, topics.units.main_language)
    )
    numbers = list(topics.codebook.groups(level))
    named = np.isin(numbers, list(topics.codebook.given_names(level)))
    return pd.DataFrame({"general": (general | _filler(topics, level)) & ~named}, index=numbers)


def doubt(topics: Topics) -> str:
    """Say why the corpus cannot have themes at all, or return ""."""
    return str(_doubt(topics).iat[0, 0])


def lacks_structure(topics: Topics) -> bool:
    return doubt(topics) == NO_STRUCTURE


def names(topics: Topics, level: Level, language: str | None) -> dict[int, str]:
    codebook, code = topics.codebook, reader_code(topics, language)
    automatic = _automatic_names(topics, level, code)["name"].to_dict()
    return automatic | codebook.generated_names(level, code) | codebook.given_names(level)


def wording(topics: Topics, level: Level, language: str | None) -> pd.DataFrame:
    """Return each number's `terms` in one text.

    If a language model has written of any, `generated_name` says which names are its, and its
    `generated_summary` follows.
    """
    codebook, code = topics.codebook, reader_code(topics, language)
    table = pd.DataFrame(index=list(codebook.groups(level)))
    table["terms"] = terms(topics, level, code).groupby(level)["term"].agg(", ".join)
    named, summaries = codebook.generated_names(level, code), codebook.answers.texts("summary", level, code)
    if named or summaries:
        table = table.assign(
            generated_name=table.index.isin(named), generated_summary=pd.Series(summaries, dtype=object)
        )
    return table.fillna("").astype({"terms": "str"})


@remembered
def _automatic_names(topics: Topics, level: Level, code: str) -> pd.DataFrame:
    numbers, described = (
        list(topics.codebook.groups(level)),
        (_keywords(topics, level, code), _filler(topics, level)),
    )
    found = choose_names(usage_of(topics, level), *described, code, [f"{level.title()} {n}" for n in numbers])
    return pd.DataFrame({"name": found}, index=numbers)


def listed(topics: Topics, groups: Iterable[Group]) -> str:
    """Name some themes and topics in a message."""
    return listing([f"{level} {number} ({topics.names(level=level)[number]})" for level, number in groups])


def code_names(topics: Topics, language: str | None) -> dict[int, str]:
    """Return the topics' names, with its number behind one that another has, as a codebook needs them."""
    given = names(topics, "topic", language)
    repeated = pd.Series(given).map(label_key).duplicated()
    return {number: name + f" ({number})" * bool(repeated[number]) for number, name in given.items()}


@remembered
def terms(topics: Topics, level: Level, code: str) -> pd.DataFrame:
    found = choose_terms(
        usage_of(topics, level), _keywords(topics, level, code), _filler(topics, level), code
    )
    numbered = zip(topics.codebook.groups(level), found, strict=True)
    rows = [(number, *term) for number, own in numbered for term in own]
    return pd.DataFrame(rows, columns=[level, "term", "documents", "among", "language", "suggested_from"])


@remembered
def words(topics: Topics, level: Level, code: str, top: int, relevance: float) -> pd.DataFrame:
    rankings = rank_words(usage_of(topics, level), code, top, relevance)
    sizes, pairs = np.array([len(own) for own in rankings]), [pair for own in rankings for pair in own]
    table = {
        level: np.repeat(list(topics.codebook.groups(level)), sizes),
        "language": pd.array([code] * len(pairs), "str"),
        "rank": runs(np.ones_like(sizes), sizes),
        "word": pd.array([word for word, _ in pairs], "str"),
        "weight": np.array([weight for _, weight in pairs]).round(4),
    }
    return pd.DataFrame(table)


def quotes(
    topics: Topics, level: Level, number: int, code: str, top: int, among: np.ndarray | None = None
) -> list[Quote]:
    """Return sentences that say what a topic or theme is about. `among` is a mask of documents to quote."""
    inside = topics.assigned[level].to_numpy() == number
    if among is not None and not among[inside].all():
        return _translated(topics, _choose_quotes(topics, level, number, code, top, inside & among), code)
    found = _quotes_of_all(topics, level, number, code, top).itertuples(index=False)
    return _translated(topics, starmap(Quote, found), code)


def passage_quotes(
    topics: Topics, level: Level, number: int, code: str, top: int, passages: pd.DataFrame
) -> list[Quote]:
    """Return the best of some passages on a topic or theme. They have row, start, end and a `weight`."""
    passages = passages[topics.units.embedded_documents[passages["row"]]]
    index, rows = list(topics.codebook.groups(level)).index(number), passages["row"].to_numpy()
    texts = topics.corpus.own_texts.iloc[rows].tolist()
    sizes = [length(text[a:b]) for text, a, b in zip(texts, passages["start"], passages["end"], strict=True)]
    # Only the first few are read, and the surest passages tend to be the shortest.
    ratio = np.maximum(sizes, 1) / _QUOTABLE
    fit = passages["weight"] * np.minimum(ratio, 3 / ratio).clip(max=1)
    table = passages.assign(language=topics.units.document_languages[rows], fit=fit).set_index("row")
    keywords, columns = _keywords(topics, level, code), ["language", "fit", "start", "end"]
    found = choose_quotes(usage_of(topics, level), index, keywords, table[columns], topics.corpus, code, top)
    return _translated(topics, found, code)


def _translated(topics: Topics, found: Iterable[Quote], code: str) -> list[Quote]:
    translations = topics.codebook.answers.translations(code)
    return [quote._replace(translation=translations.get(quote.text, "")) for quote in found]


def name_documents(topics: Topics, groups: Sequence[np.ndarray], language: str | None = None) -> list[str]:
    """Return a name for each set of documents, against the corpus as it was fitted.

    The sets share no document.
    """
    return name_units(
        topics, [topics.units.of_documents(np.asarray(own, np.intp)) for own in groups], language
    )


def name_units(topics: Topics, groups: Sequence[np.ndarray], language: str | None) -> list[str]:
    if not len(groups):
        return []
    units, space, seen = topics.units, topics.codebook.space, topics.codebook.seen
    group, centroids = np.full(len(units.spans), -1), np.zeros((len(groups), topics.model.dim), np.float32)
    for index, own in enumerate(groups):
        own = units.drawn(own[units.usable[own]], _NAMED_FROM, seed=0)
        group[own], centroids[index] = index, unit(space.points(units, own).plain.sum(axis=0))
    sampled = list(word_sample(units, seen, seen).values())
    missing = np.setdiff1d(np.flatnonzero(group >= 0), np.concatenate([[], *(own.rows for own in sampled)]))
    tokens = by_language([*sampled, *units.tokens_of(missing).values()])
    usage = Usage.of(topics.model, tokens, units.usable, units, topics.corpus).regrouped(group, centroids)
    code = reader_code(topics, language)
    fallbacks = [f"Group {number + 1}" for number in range(len(groups))]
    return choose_names(usage, score_keywords(usage, code), np.zeros(len(groups), bool), code, fallbacks)


@remembered
def centres(topics: Topics, level: Level) -> tuple[np.ndarray, np.ndarray]:
    """Return each group's direction in the space of the topics, and in the model's.

    Larger topics count for more.
    """
    own = list(topics.codebook.topics.values())
    size = [max(np.count_nonzero(topics.found.assignment[: t.seen] == t.number), 1) for t in own]
    inside = [[t.number in group for t in own] for group in topics.codebook.groups(level).values()]
    weights = (np.array(inside) * size).astype(np.float32)
    return unit(weights @ [t.centre for t in own]), unit(weights @ [t.centroid for t in own])


@remembered
def usage_of(topics: Topics, level: Level) -> Usage:
    """Return the words of the groups, in a sample of the units that there were when each topic was made."""
    codebook, units = topics.codebook, topics.units
    seen = max(topic.seen for topic in codebook.topics.values())
    centroids = centres(topics, level)[1]
    if len(centroids) == 1:  # a centroid says how a group differs from the corpus, which a lone one does not
        centroids = codebook.space.offsets.centre[None]
    family = list(codebook.groups(level))
    if level == "topic":  # the children of a split are siblings of each other alone
        parents = codebook.parents
        family = [-parents[n].number if n in parents else t.theme for n, t in codebook.topics.items()]
    main = topics.found.assignment
    main = np.where((np.arange(len(main)) < seen) & np.isin(main, topics.numbers), main, NO_TOPIC)
    are_clauses = units.preparation.tidying.clauses
    documents = (units.document, _indices(topics, level, main)[units.document]) if are_clauses else None
    groups = _indices(topics, level, _counted_topics(topics))
    return _words_in_use(topics).regrouped(groups, centroids, np.array(family), documents)


@remembered
def _words_in_use(topics: Topics) -> Usage:
    """Return what the usages of themes and of topics have in common."""
    codebook, units = topics.codebook, topics.units
    tokens = word_sample(units, codebook.seen, max(topic.seen for topic in codebook.topics.values()))
    counted = (units.usable & (units.document < codebook.seen)) | (_counted_topics(topics) > NO_TOPIC)
    return Usage.of(topics.model, tokens, counted, units, topics.corpus)


@remembered
def _counted_topics(topics: Topics) -> np.ndarray:
    """Return each unit's topic if its words are counted there, and otherwise `NO_TOPIC`."""
    codebook, units = topics.codebook, topics.units
    seen = np.zeros(max(codebook.topics) + 1, dtype=np.intp)
    seen[list(codebook.topics)] = [topic.seen for topic in codebook.topics.values()]
    sampled = word_sample(units, codebook.seen, int(seen.max())).values()
    rows = np.concatenate([np.zeros(0, np.intp), *(own.rows for own in sampled)])
    rows, found = rows[units.usable[rows]], np.zeros(len(units.spans), dtype=np.intp)
    found[rows] = unit_topics(codebook, units, rows)
    if codes := [number for number in topics.numbers if number not in topics.found.numbers]:
        odds = priors(topics.found, [(number, latest_rule(topics, number)) for number in codes])
        best, free = (
            np.where(odds.max(axis=1) > CUT, np.array(codes)[odds.argmax(axis=1)], 0),
            rows[found[rows] == 0],
        )
        found[free] = topics_at(units.spans[free], evidence_of(topics).spans, best)
    return np.where(units.document < seen[found], found, NO_TOPIC)


@remembered
def _keywords(topics: Topics, level: Level, code: str) -> Keywords:
    return score_keywords(usage_of(topics, level), code)


@remembered
def _filler(topics: Topics, level: Level) -> np.ndarray:
    """Mark the topics without a subject, or the themes that have only such topics."""
    codebook = topics.codebook
    if level == "theme":
        return np.array(
            [
                _filler(topics, "topic")[np.isin(topics.numbers, own)].all()
                for own in codebook.groups(level).values()
            ]
        )
    judged = [own.is_verdict for own in codebook.topics.values()]
    if None in judged:  # against its siblings, one verdict among others would stand out by nothing
        usage = replace(usage_of(topics, level), family=np.arange(len(judged)))
        found = verdicts.find_filler(usage, score_keywords(usage, topics.units.main_language))
        judged = [now if before is None else before for before, now in zip(judged, found, strict=True)]
    return np.array(judged, bool) & _is_found(topics, level)


def _is_found(topics: Topics, level: Level) -> np.ndarray:
    """Mark the groups that are more than codes from keywords."""
    found = set(topics.found.numbers)
    return np.array([not found.isdisjoint(own) for own in topics.codebook.groups(level).values()])


@remembered
def _doubt(topics: Topics) -> pd.DataFrame:
    """It is a table, so that a project keeps it."""
    units, seen = topics.units, topics.codebook.seen
    if not _is_found(topics, "topic").any():
        return pd.DataFrame({"doubt": [""]})
    if (key := ("doubt", seen)) not in units.cache:  # no edit changes it
        units.cache[key] = doubt_about(units, seen)
    return pd.DataFrame({"doubt": [units.cache[key]]})


@one_thread()
def _stability(topics: Topics, level: Level) -> np.ndarray:
    """Return each group's mean overlap with what halves of the documents give."""
    codebook, units, start = topics.codebook, topics.units, topics.codebook.start
    rows = fitting_rows(units, start.seed, codebook.seen)
    key = (
        "reruns",
        len({topic.theme for topic in start.topics}),
        len(start.topics),
        start.suggested,
        codebook.seen,
    )
    if key not in units.cache:  # they take seconds, and no edit changes them
        units.cache[key] = list(reruns(Joiner(topics.model, topics.corpus, units), rows, start))
    unions = np.array([(level, number) in codebook.reshaped for number in codebook.groups(level)])
    groups = _indices(topics, level, unit_topics(codebook, units, rows))
    others = (themes if level == "theme" else fine for themes, fine in units.cache[key])
    return np.mean([overlap_with(groups, len(unions), other, unions) for other in others], axis=0)


@remembered
def _quotes_of_all(topics: Topics, level: Level, number: int, code: str, top: int) -> pd.DataFrame:
    found = _choose_quotes(topics, level, number, code, top, topics.assigned[level].to_numpy() == number)
    return pd.DataFrame(found, columns=list(Quote._fields))


def _choose_quotes(
    topics: Topics, level: Level, number: int, code: str, top: int, chosen: np.ndarray
) -> list[Quote]:
    units, rows, index = (
        topics.units,
        np.flatnonzero(chosen & topics.units.embedded_documents),
        list(topics.codebook.groups(level)).index(number),
    )
    own = units.of_documents(rows)
    cosines = topics.codebook.space.points(units, own).mean @ centres(topics, level)[0][index]
    documents = pd.DataFrame(
        {
            "language": units.document_languages[rows],
            "fit": units.averaging[rows][:, own] @ cosines,
        },
        rows,
    )
    keywords = _keywords(topics, level, code)
    return choose_quotes(usage_of(topics, level), index, keywords, documents, topics.corpus, code, top)


def _indices(topics: Topics, level: Level, numbers: np.ndarray) -> np.ndarray:
    """Return the index of each topic's group among all groups, or -1."""
    codebook = topics.codebook
    indices = np.searchsorted(list(codebook.groups(level)), codebook.group_of(numbers, level))
    return np.where(numbers > NO_TOPIC, indices, -1)
