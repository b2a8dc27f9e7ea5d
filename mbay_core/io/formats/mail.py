"""E-mail messages and mailboxes, without the messages that they quote."""

import email
import email.policy
import re
from collections.abc import Iterator
from contextlib import suppress
from email.message import EmailMessage
from email.utils import parsedate_to_datetime
from functools import partial

from mbay_core.errors import MBayError
from mbay_core.io import limits
from mbay_core.io.formats.isolated.worker import parse_text
from mbay_core.io.sources import Source
from mbay_core.io.tables.grid import Broken

_REPLY = re.compile(r"(?i)\s*(?:re|aw|sv|vs|antw|odp|r|res|ynt|отв|回复|答复)(?:\[\d+\])? ?[:：]")
_FORWARD = re.compile(r"(?i)\s*(?:fwd?|wg|tr|rv|enc|i|doorst|转发) ?[:：]\s*")
_SEPARATOR = re.compile(rb"From \S+ .*\d\d:\d\d.*\d{4}|From \S+ .*\d{4}.*\d\d:\d\d")
_ANY = ".{0,200}"
# "On 5 March 2024 at 09:10, Ann wrote:" in any language, perhaps wrapped, then lines that start with ">".
_QUOTATION = re.compile(
    rf"(?m)(?:^(?:(?={_ANY}\d{{4}})(?={_ANY}\d:\d\d){_ANY}[^.!?\n]\n)?{_ANY}[:：] *\n\s*)?(?:^ {{0,3}}>.*\n)+"
)
# Where the earlier message follows unmarked: that line, Outlook's "From: … Sent: …", a signature's dashes.
_WROTE = r"(?:wrote|schrieb.{0,80}|a écrit ?|escribió|scritto|escreveu|schreef.{0,80}):"
_FROM = "From|Von|De|Da|Van|Från|Fra|Od|От|Kimden|Lähettäjä|من|发件人|寄件者|差出人|보낸 사람"
_RULE = r"(?:_{20,}|-{3,} ?[^\W\d][^\n-]{3,40}-{3,})"
_EARLIER_HEADER = re.compile(
    rf"(?m)^(?:{_RULE} *\n\s*)?\*?(?:{_FROM}) ?[:：].+\n(?:\*?[^\W\d][\w ]{{0,20}}[:：].*\n){{2,}}"
)
_END_OF_OWN_WORDS = re.compile(rf"(?m)^-- +$|^(?={_ANY}\d{{4}}){_ANY}{_WROTE}")


def mail_row(content: bytes) -> dict[str, str]:
    """Read a message. Its text is the body, under the subject if the message begins a thread."""
    try:
        message = email.message_from_bytes(
            content.removeprefix(b"\xef\xbb\xbf").lstrip(), policy=email.policy.default
        )
        subject, sender, sent = (str(message.get(name, "")) for name in ("Subject", "From", "Date"))
        body = _body(message)
    except MBayError:
        raise
    except (ValueError, LookupError, AttributeError, TypeError, RecursionError) as error:
        raise MBayError("It is a damaged e-mail. Open it and save it again.") from error
    if not (subject or sender or sent):
        raise MBayError("It is no e-mail: it has no sender, subject or date. Save it again as .eml.")
    date = ""
    with suppress(ValueError, OverflowError):
        date = parsedate_to_datetime(sent).replace(tzinfo=None).isoformat(" ")
    if forwarded := _FORWARD.match(subject):
        text = f"{subject[forwarded.end() :]}\n{_EARLIER_HEADER.sub('', body).strip()}"
    else:
        text = f"{'' if _REPLY.match(subject) else subject}\n{_own_words(body)}"
    row = {"text": text.strip(), "date": date, "subject": subject, "sender": sender}
    return {name: value.encode(errors="replace").decode() for name, value in row.items()}


def mailbox_rows(source: Source) -> Iterator[dict[str, str] | Broken]:
    for content in _messages(source):
        try:
            yield mail_row(content)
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


def _body(message: EmailMessage) -> str:
    text = ""
    for kind in ("plain", "html"):
        if not text.strip() and (part := message.get_body((kind,))) is not None:
            content = part.get_payload(decode=True)
            assert isinstance(content, bytes)
            text = content.decode(part.get_content_charset("utf-8"), "replace")
            if kind == "html":
                text = parse_text("mail", text.encode(errors="replace"))[0]
    return re.sub(r"\r*\n|\r", "\n", text) + "\n"


def _own_words(body: str) -> str:
    if len(body) > limits.DOCUMENT_CHARACTERS:
        return body  # to be refused
    own = _EARLIER_HEADER.split(_QUOTATION.sub("", body), maxsplit=1)[0]
    return _END_OF_OWN_WORDS.split(own, maxsplit=1)[0].strip()
