"""E-mail messages and mailboxes, without the messages that they quote."""

import email
import email.policy
import re
from collections.abc import Iterator
from contextlib import suppress
from email.message import MIMEPart
from email.utils import parsedate_to_datetime
from functools import partial

from mbay_core.errors import MBayError, quoted
from mbay_core.io import limits
from mbay_core.io.formats.isolated.worker import parse_text
from mbay_core.io.sources import Source
from mbay_core.io.tables.grid import Broken

_REPLY = re.compile(r"(?i)\s*(?:re|aw|sv|vs|antw|odp|r|res|ynt|отв|回复|答复)(?:\[\d+\])? ?[:：]")
_FORWARD = re.compile(r"(?i)\s*(?:fwd?|wg|tr|rv|enc|i|doorst|转发) ?[:：]\s*")
_SEPARATOR = re.compile(rb"From \S+ .*\d\d:\d\d.*\d{4}|From \S+ .*\d{4}.*\d\d:\d\d")
_ANY = ".{0,200}"
_ADDRESS = r"[\w>]@\w"
# A mail program gives a time, an address, or the whole date and then a name. A writer rarely does.
_STAMP = rf"(?={_ANY}(?:\d:\d\d|{_ADDRESS}|\b\d\d?\b.{{1,12}}\d{{4}}, [A-Z]))(?!{_ANY}\b(?:your?|I)\b)"
# "On 5 March 2024 at 09:10, Ann wrote:" in any language, perhaps wrapped, then lines that start with ">".
_QUOTATION = re.compile(
    rf"(?m)(?P<author>^{_STAMP}(?:(?={_ANY}\d{{4}}){_ANY}[^.!?\n]\n)?{_ANY}[:：] *\n\s*)?(?:^ {{0,3}}>.*\n)+"
)
_WROTE = re.compile(  # that line before unmarked text
    rf"(?m)^(?={_ANY}\d{{4}}){_STAMP}{_ANY}"
    r"(?:wrote|schrieb.{0,80}|a écrit ?|escribió|scritto|escreveu|schreef.{0,80}): *\n(?!\s*[\"“„«])"
)
# Outlook's "From: … Sent: …". A journey or a contact form has such lines too.
_FROM = "From|Von|De|Da|Van|Från|Fra|Od|От|Kimden|Lähettäjä|من|发件人|寄件者|差出人|보낸 사람"
_FIELDS = re.compile(
    r"(?m)^(?P<rule>(?:_{20,}|-{3,} ?[^\W\d][^\n-]{3,40}-{3,}|Begin forwarded message:) *\n\s*)?"
    rf"(?P<fields>\*?(?:{_FROM}) ?[:：].+\n(?:\*?[^\W\d][\w -]{{0,20}}[:：].*\n){{2,}})"
)
_OF_A_MAIL = re.compile(
    rf"(?m){_ADDRESS}|^\*?(?:Sent|Subject|Betreff|Objet|Asunto|Oggetto|Assunto|Onderwerp|Ämne|Emne|Temat|Тема"
    r"|Konu|Aihe|الموضوع|主题|主旨|件名|제목) ?[:：]"
)
_ORIGINAL = re.compile(r"(?i)or[iy]gin|urspr|oorspr|исходн|原始|元の|원본")
_FORWARDED = re.compile(
    r"(?i)forward|weitergel|transféré|reenviado|inoltrato|encaminhad|doorgest|пересл|转发|転送"
)
_SIGNATURE = re.compile(r"(?m)^-- \n(?:.{1,80}\n){1,8}")


def mail_row(content: bytes, source: Source) -> dict[str, str]:
    """Read a message. Its text is the body, under the subject if the message begins a thread."""
    try:
        message = email.message_from_bytes(
            content.removeprefix(b"\xef\xbb\xbf").lstrip(), policy=email.policy.default
        )
        subject, sender, sent = (str(message.get(name, "")) for name in ("Subject", "From", "Date"))
        body = re.sub(r"\r*\n|\r", "\n", _body(message)) + "\n"
    except MBayError:
        raise
    except (ValueError, LookupError, AttributeError, TypeError, RecursionError) as error:
        raise MBayError("It is a damaged e-mail. Open it and save it again.") from error
    if not (subject or sender or sent):
        raise MBayError("It is no e-mail: it has no sender, subject or date. Save it again as .eml.")
    date = ""
    with suppress(ValueError, OverflowError):
        date = parsedate_to_datetime(sent).isoformat(" ")
    is_reply = bool(_REPLY.match(subject) or "In-Reply-To" in message)
    forwarded = _FORWARD.match(subject)
    if forwarded or not (own := _own_words(body, is_reply)).strip():
        own = _passed_on(body)
    elif own != body:
        kept = set(own.split("\n"))
        dropped = " ".join(line for line in body.split("\n") if line not in kept)
        example = f"such as {quoted(dropped)} in {source.name}"
        source.log.warn(f"Quoted messages and signatures were left out of e-mails, {example}.", once="quoted")
    title = subject[forwarded.end() :] if forwarded else "" if _REPLY.match(subject) else subject
    text = f"{title}\n{own.strip()}"
    row = {"text": text.strip(), "date": date, "subject": subject, "sender": sender}
    return {name: value.encode(errors="replace").decode() for name, value in row.items()}


def mailbox_rows(source: Source) -> Iterator[dict[str, str] | Broken]:
    for content in _messages(source):
        try:
            yield mail_row(content, source)
        except MBayError as error:
            source.warn("Some messages cannot be read. They are kept, with a note.")
            yield Broken(error)


def _messages(source: Source) -> Iterator[bytes]:
    source.check_unpacked_size()
    content = bytearray()
    with source.open() as stream:
        for line in iter(partial(stream.readline, limits.MEGABYTE), b""):
            if _SEPARATOR.match(line[:200].removeprefix(b"\xef\xbb\xbf")):
                if content.strip():
                    yield bytes(content)
                content.clear()
            elif len(content) < limits.WHOLE_FILE_BYTES:  # what lies beyond is attachments
                content += line[1:] if line.startswith(b">From ") else line
    if content.strip():
        yield bytes(content)


def _body(part: MIMEPart) -> str:
    """Return the text of all parts: a picture may cut it in two, and a forwarded message be attached."""
    if part.is_multipart():
        parts: list = list(part.get_payload())
        if part.get_content_subtype() != "alternative":
            return "\n".join(filter(None, map(_body, parts)))
        parts.sort(key=lambda each: each.get_content_type() != "text/plain")
        return next(filter(str.strip, map(_body, parts)), "")
    if part.get_content_type() not in ("text/plain", "text/html") or part.is_attachment():
        return ""
    content = part.get_payload(decode=True)
    assert isinstance(content, bytes)
    text = content.decode(part.get_content_charset("utf-8"), "replace")
    is_html = part.get_content_subtype() == "html"
    return parse_text("mail", text.encode(errors="replace"))[0] if is_html else text


def _own_words(body: str, is_reply: bool) -> str:
    """Return what the sender wrote, without quotations and the signature. In doubt, keep."""
    if len(body) > limits.DOCUMENT_CHARACTERS:
        return body  # to be refused
    own = _QUOTATION.sub(lambda found: "" if is_reply or found["author"] else found[0], body)
    return _SIGNATURE.sub("", own[: _earlier_message(own, is_reply)])


def _passed_on(body: str) -> str:
    """What is forwarded, or quoted without a word, is the message. Only its marks and fields go."""
    text = re.sub(r"(?m)^ {0,3}>[> ]*", "", body)
    return _FIELDS.sub(lambda found: "" if found["rule"] or _OF_A_MAIL.search(found[0]) else found[0], text)


def _earlier_message(text: str, is_reply: bool) -> int:
    """Return where an earlier message begins that has no ">", or else the end. It takes two signs."""
    wrote = _WROTE.search(text) if is_reply else None
    end = wrote.start() if wrote else len(text)
    for found in _FIELDS.finditer(text, 0, end):
        if _FORWARDED.search(rule := found["rule"] or ""):
            return len(text)
        if is_reply + bool(_ORIGINAL.search(rule)) + bool(_OF_A_MAIL.search(found["fields"])) >= 2:
            return found.start()
    return end
