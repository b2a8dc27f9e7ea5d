"""The text of a file that is one document, or a run of articles."""

import re

from mbay_core.io import limits
from mbay_core.io.corpus import Log
from mbay_core.io.formats.isolated.process import parse_text
from mbay_core.io.formats.mail import mail_row
from mbay_core.io.formats.refusals import refuse_by_page
from mbay_core.io.sources import Source
from mbay_core.io.text_file import TextFile, open_text


def document_text(source: Source, format: str, encoding: str | None, log: Log) -> str:
    if format == "text":
        return whole_text(open_text(source, encoding, log))
    if format == "mail":
        return mail_row(source.whole())["text"]
    if format in ("html", "markdown"):
        refuse_by_page(markup := whole_text(open_text(source, encoding, log)))
        content = markup.encode(errors="replace")
    else:
        content = source.whole()
    text, warnings = parse_text(format, content)
    for warning in warnings:
        log.warn(source.name, warning)
    return text


def whole_text(file: TextFile) -> str:
    text = file.read(limits.BUNDLE_CHARACTERS + 2)
    if len(text) > limits.BUNDLE_CHARACTERS:
        raise limits.too_long("Its text")
    return re.sub(r"\r*\n|\r", "\n", text)
