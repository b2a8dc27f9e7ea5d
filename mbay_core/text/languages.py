"""One code for each language, however it is spelled."""

import re
import unicodedata
from collections.abc import Collection
from functools import cache, lru_cache

from langcodes import Language, LanguageTagError
from language_data.names import load_trie, normalize_name
from language_data.population_data import LANGUAGE_SPEAKING_POPULATION
from language_data.util import data_filename
from marisa_trie import BytesTrie

# What exports write for "not known". `na` and `nan` are codes too, but hardly ever meant as such.
_PLACEHOLDERS = {"", "-", "--", "?", "auto", "mis", "mul", "n/a", "na", "nan", "none", "null", "und", "zxx"}
_PLACEHOLDERS |= {"<na>", "#n/a", "other", "undefined", "undetermined", "unk", "unknown", "xx"}

_SAME_LANGUAGE = {"nb": "no", "fil": "tl", "gom": "kok"}

# Countries' codes that are no language's, and names as typed on an English keyboard.
_INFORMAL = {"cn": "zh", "cz": "cs", "dk": "da", "gr": "el", "jp": "ja", "ua": "uk", "vn": "vi"}
_INFORMAL |= {"castellano": "es", "cestina": "cs", "espanol": "es", "francais": "fr", "portugues": "pt"}
_INFORMAL |= {"romana": "ro", "turkce": "tr"}

# Codes and names of languages, somewhere in the world, that a table uses for something else.
_COLUMN_NAMES = {"src", "new", "min", "bin", "man", "sum", "tag", "age", "day", "key", "ref", "raw", "male"}

# Languages that detection can name or LaBSE knows, though CLDR counts few speakers for them or none.
_SELDOM_COUNTED = {"gcf", "gcr", "grc", "guw", "haw", "hbo", "hmn", "uzs"}

_MANY_SPEAKERS = 100_000

# Languages that share most written words with others, the nearest first.
_NEIGHBOURS = {
    "bs": ("hr", "sr"),
    "hbo": ("he",),  # Ancient Hebrew
    "hr": ("bs", "sr"),
    "id": ("ms",),
    "ltg": ("lv",),  # Latgalian
    "ms": ("id",),
    "nn": ("no",),
    "oc": ("ca",),
}

# A locale's encoding, or how a survey addresses its respondents.
_LOCALE_SUFFIX = re.compile(r"[.@](utf-?8|iso[\d-]+|euro|latin)$|[-_]((in)?formal|easy)$")

_QUALIFIER = re.compile(r"\s*[(（,;].*")


def is_placeholder(spelling: str) -> bool:
    """Return whether a cell of a language column says that the language is not known."""
    return spelling.strip().casefold() in _PLACEHOLDERS


@lru_cache(maxsize=4096)
def language_code(spelling: str) -> str | None:
    """Return a language's code: that of ISO 639-1 where there is one, without region and script.

    `spelling` is a tag (`deu`, `de-AT`, `eng_Latn`) or a name in any language. Anything else gives None.
    """
    spelling = unicodedata.normalize("NFKC", spelling.encode(errors="replace").decode()).strip().casefold()
    if is_placeholder(spelling) or spelling in _COLUMN_NAMES:
        return None
    if spelling in _INFORMAL:
        return _INFORMAL[spelling]
    return _from_tag(spelling) or _from_name(spelling) or _from_name(_QUALIFIER.sub("", spelling))


@lru_cache(maxsize=4096)
def language_name(code: str) -> str:
    """Return the English name. What is not a language comes back as it is."""
    known = language_code(code)
    return Language.make(known).language_name() if known else code


def embedding_language(code: str, available: Collection[str]) -> str:
    """Return the language in which to embed a text: its own, or a close one if only that is available."""
    return next((each for each in (code, *_NEIGHBOURS.get(code, ())) if each in available), code)


def stand_in_languages(available: Collection[str]) -> set[str]:
    """Return those of the available languages that embed a neighbour's documents too."""
    return {host for code in _NEIGHBOURS if (host := embedding_language(code, available)) != code}


def speakers(code: str) -> int:
    """Return how many people speak the language, by CLDR's estimate, or 0 if it has none."""
    aliases = [alias for alias, same in _SAME_LANGUAGE.items() if same == code]
    return max(LANGUAGE_SPEAKING_POPULATION.get(each, 0) for each in [code, *aliases])


def _from_tag(spelling: str) -> str | None:
    try:
        tag = Language.get(_LOCALE_SUFFIX.sub("", spelling))
    except LanguageTagError:
        return None
    if not tag.language or not tag.is_valid() or tag.language.startswith("x-"):
        return None
    code = _canonical(tag.language)
    # Nearly half of all three-letter strings are some language's code, `doc` among them.
    return code if tag.script or _is_well_known(code) else None


def _from_name(spelling: str) -> str | None:
    # Exact names only: `langcodes.find` also matches by prefix, and takes "label" for a language.
    found = _names().get(normalize_name(spelling))
    if not found:
        return None
    code = _canonical(found[0].decode().split("-")[0])
    return code if _is_well_known(code) else None


def _canonical(subtag: str) -> str:
    code = Language.get(subtag).prefer_macrolanguage().language or subtag
    return _SAME_LANGUAGE.get(code, code)


def _is_well_known(code: str) -> bool:
    return len(code) == 2 or code in _SELDOM_COUNTED or speakers(code) >= _MANY_SPEAKERS


@cache
def _names() -> BytesTrie:
    """Load the names of all languages in all languages."""
    return load_trie(data_filename("trie/und/name_to_language.marisa"))
