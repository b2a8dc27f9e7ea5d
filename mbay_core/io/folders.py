"""What the names of subfolders say about the documents in them."""

import unicodedata
from contextlib import suppress

from mbay_core.errors import MBayError, listing, quoted
from mbay_core.io.corpus import Log, plain_errors
from mbay_core.io.formats.dispatch import document_text
from mbay_core.io.formats.recognise import DOCUMENT_FORMATS, format_of
from mbay_core.io.options import ReadOptions
from mbay_core.io.sources import Source
from mbay_core.io.tables.cells import SPLITS, are_languages_of
from mbay_core.text.languages import language_code

_SAMPLE_FILES = 24


def folder_levels(sources: list[Source], options: ReadOptions, log: Log) -> dict[str, int]:
    """Return the level of folders that gives the `language`, the `split` and the `label`, where one does."""
    levels: dict[str, int] = {}
    depth = max(len(source.folders) for source in sources)
    log.has_subfolders = depth > 1
    for level in range(0 if options.folders == "ignore" else depth):
        inside = [source for source in sources if len(source.folders) > level]
        names = list(dict.fromkeys(source.folders[level] for source in inside))
        if len(names) < 2 and (options.folders == "auto" or level < depth - 1):
            continue
        if options.folders != "auto" and options.folders not in levels:
            role: str = options.folders
        elif len(names) < 2:
            continue
        elif {name.lower() for name in names} <= SPLITS:
            role = "split"
        else:
            role = "language" if _are_languages(inside, level, options) else "label"
        if role not in levels:
            levels[role] = level
            if options.folders == "auto":
                log.warn(
                    "",
                    f"The folders {listing(map(quoted, names))} give the {role} of documents that have none. "
                    "You can choose what they mean (--folders).",
                )
    return levels


def folder_values(source: Source, levels: dict[str, int]) -> dict[str, str]:
    names = {role: source.folders[level] for role, level in levels.items() if level < len(source.folders)}
    # macOS stores accents apart from their letters.
    return {
        role: name.lower() if role == "split" else unicodedata.normalize("NFC", name)
        for role, name in names.items()
    }


def _are_languages(sources: list[Source], level: int, options: ReadOptions) -> bool:
    if not all(language_code(source.folders[level]) for source in sources):
        return False
    names, texts = [], []
    for source in sources[:: 1 + len(sources) // _SAMPLE_FILES]:
        with suppress(MBayError), plain_errors():
            if (format := format_of(source)) in DOCUMENT_FORMATS:
                texts.append(document_text(source, format, options.encoding, Log()))
                names.append(source.folders[level])
    return not texts or are_languages_of(names, texts)
