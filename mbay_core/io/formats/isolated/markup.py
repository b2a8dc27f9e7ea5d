"""The visible text of HTML and Markdown, and XML that is safe to parse."""

import re
from collections.abc import Iterator
from typing import IO

from lxml import etree
from markdown_it import MarkdownIt

from mbay_core.errors import MBayError

_UNSEEN_TAGS = "script style noscript template svg nav select rt"
_INLINE_TAGS = "a abbr b bdi cite code em font i ins mark q ruby s small span strong sub time u wbr"
_UNSEEN_IN_MAIL = "//title | //*[contains(@class, 'gmail_signature') and string-length() < 300]"
# A blockquote without its border is text that the writer has indented.
_QUOTED_IN_MAIL = (
    "(//blockquote[not(contains(@style, 'none'))] | //*[contains(@class, 'gmail_attr') "
    "or contains(@class, 'moz-cite-prefix') or contains(@class, 'yahoo_quoted')])//text()[normalize-space()]"
)
_FRONT_MATTER = re.compile(r"---\n(?:[\w-]+:.*\n)(?:.*\n){0,100}?---\n")


def html_page(content: bytes) -> etree._Element:
    """Parse a page in UTF-8. With the inline tags gone, each piece of text is a block of its own."""
    if b'class="message default' in content and b'class="history"' in content:
        raise MBayError("It is a Telegram chat in HTML. Export the chat again, with JSON as the format.")
    parser = etree.HTMLParser(encoding="utf-8", huge_tree=True, remove_comments=True, remove_pis=True)
    # Like a browser, read on after the end tags: saved pages are often joined end to end.
    page = etree.fromstring(re.sub(rb"(?i)</(?:body|html)>", b"<br>", content) + b"<br>", parser)
    if parser.error_log.filter_from_fatals():
        raise MBayError("Its HTML is damaged. Open it in a browser and save it as text.")
    if page is None:
        return etree.Element("html")
    drop(page, _UNSEEN_TAGS)
    etree.strip_tags(page, *_INLINE_TAGS.split())
    return page


def visible_text(element: etree._Element) -> str:
    return "\n".join(filter(None, (" ".join(piece.split()) for piece in element.itertext())))


def html_lines(content: bytes) -> Iterator[str]:
    yield visible_text(html_page(content))


def mail_lines(content: bytes) -> Iterator[str]:
    """Yield a message's text with ">" before the lines that it quotes, as in plain mail."""
    page = html_page(content)
    for element in page.xpath(_UNSEEN_IN_MAIL):
        element.clear(keep_tail=True)
    for piece in page.xpath(_QUOTED_IN_MAIL):
        setattr(piece.getparent(), "tail" if piece.is_tail else "text", f"> {piece}")
    yield visible_text(page)


def markdown_lines(content: bytes) -> Iterator[str]:
    text = content.decode()
    front = _FRONT_MATTER.match(text)
    page = MarkdownIt().enable(["table", "strikethrough"]).render(text[front.end() if front else 0 :])
    return html_lines(page.encode())


def xml_elements(stream: IO[bytes], name: str = "") -> Iterator[etree._Element]:
    """Yield each element of that name, in any namespace, once it is complete; without a name, the root."""
    tag = f"{{*}}{name}" if name else None
    parse = etree.iterparse(
        stream, ["end"] if name else [], tag=tag, resolve_entities=False, huge_tree=not name
    )
    try:
        for _, element in parse:
            _refuse_entities(element)
            yield element
    except etree.XMLSyntaxError as error:
        if error.code == etree.ErrorTypes.ERR_NO_MEMORY:
            raise MemoryError from error
        raise MBayError(f"It is damaged or cut short ({error.msg}). Export it again.") from error
    _refuse_entities(parse.root)
    if not name:
        yield parse.root


def drop(tree: etree._Element, names: str) -> None:
    """Remove the elements of these names, in any namespace, with all that they hold."""
    etree.strip_elements(tree, *(f"{{*}}{name}" for name in names.split()), with_tail=False)


def _refuse_entities(element: etree._Element) -> None:
    definitions = element.getroottree().docinfo.internalDTD
    if definitions is not None and definitions.entities():
        raise MBayError("Its XML defines entities, which are not read. Export it again without them.")
