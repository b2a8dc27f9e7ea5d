"""The visible text of HTML and of Word's XML, and XML that is safe to parse."""

import re
from collections.abc import Iterator
from typing import IO

from lxml import etree

from mbay_core.errors import MBayError

_UNSEEN_TAGS = ("script", "style", "noscript", "template", "svg", "nav", "select", "rt")
_INLINE_TAGS = "a|abbr|b|code|em|font|i|mark|ruby|s|small|span|strong|u|wbr"
_WORD_MARKS = {"p": "\n", "br": "\n", "cr": "\n", "tab": "\t", "noBreakHyphen": "-"}


def html_text(markup: str) -> str:
    """A line for each block."""
    parser = etree.HTMLParser(encoding="utf-8", huge_tree=True, remove_comments=True, remove_pis=True)
    # Like a browser, read on after the end tags: saved pages are often joined end to end.
    markup = re.sub(r"(?i)</(?:body|html)>", "<br>", markup)
    page = etree.fromstring(f"{markup}<br>".encode(errors="replace"), parser)
    if parser.error_log.filter_from_fatals():
        raise MBayError("Its HTML is damaged. Open it in a browser and save it as text.")
    if page is None:
        return ""
    etree.strip_elements(page, *_UNSEEN_TAGS, with_tail=False)
    etree.strip_tags(page, *_INLINE_TAGS.split("|"))
    # With the inline tags gone, each piece of text is a block of its own.
    return "\n".join(filter(None, (" ".join(piece.split()) for piece in page.itertext())))


def xml_elements(stream: IO[bytes], name: str) -> Iterator[etree._Element]:
    """Each element of that name, in any namespace, once it is complete."""
    parse = etree.iterparse(stream, tag=f"{{*}}{name}", resolve_entities=False)
    try:
        for _, element in parse:
            _refuse_entities(element)
            yield element
    except etree.XMLSyntaxError as error:
        raise MBayError(f"It is damaged or cut short ({error.msg}). Export it again.") from error
    _refuse_entities(parse.root)


def _refuse_entities(element: etree._Element) -> None:
    definitions = element.getroottree().docinfo.internalDTD
    if definitions is not None and definitions.entities():
        raise MBayError("Its XML defines entities, which are not read. Export it again without them.")


def word_text(part: etree._Element) -> str:
    """As it reads with tracked changes accepted."""
    etree.strip_elements(part, "{*}Fallback", "{*}moveFrom", "{*}pPr")  # second copies of text, and tab stops
    pieces = part.iter("{*}t", *(f"{{*}}{name}" for name in _WORD_MARKS))
    return "".join(_WORD_MARKS.get(etree.QName(piece).localname) or piece.text or "" for piece in pieces)
