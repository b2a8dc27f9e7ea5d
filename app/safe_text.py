"""Users' text made safe to show.

Labels, alerts, captions, headings, tooltips and `st.table` parse Markdown, where an image link would load a
remote address. `st.text`, `st.dataframe` and the options of select boxes do not.
"""

import re

_PUNCTUATION = re.compile(r"[!-/:-@\[-`{-~]")
# Emoji codes, icons, arrows and bare links are replaced after escapes are resolved, so each is broken up by
# an invisible word joiner.
_REPLACED = re.compile(r"(:(?=\S)|@|www(?=\.)|[-<](?=[->])|[<>~](?==))", re.IGNORECASE)


def literal(text: object) -> str:
    """Return one line of Markdown that shows as `text`."""
    line = _REPLACED.sub("\\1\u2060", " ".join(str(text).split()))
    return _PUNCTUATION.sub(r"\\\g<0>", line)


def shorten(text: str, limit: int) -> str:
    """Return `text` as one line of at most `limit` characters."""
    line = " ".join(text[: 4 * limit].split())
    return line if len(line) <= limit and len(text) <= 4 * limit else line[: limit - 1].rstrip() + "…"
