"""XML as a stream of events, in constant memory."""

from collections.abc import Iterable, Iterator
from xml.parsers import expat

from mbay_core._errors import MBayError

Event = tuple[str, str, dict[str, str]]  # ("start", tag, attributes), ("end", tag, {}) or ("text", text, {})


def xml_events(blocks: Iterable[bytes]) -> Iterator[Event]:
    """Tags come without their prefix."""
    events: list[Event] = []

    def refuse_entity(*_: object) -> None:
        raise MBayError("Its XML defines entities, which are not read. Export it again without them.")

    parser = expat.ParserCreate()
    parser.buffer_text = True
    parser.StartElementHandler = lambda tag, attributes: events.append(("start", _local(tag), attributes))
    parser.EndElementHandler = lambda tag: events.append(("end", _local(tag), {}))
    parser.CharacterDataHandler = lambda text: events.append(("text", text, {}))
    parser.EntityDeclHandler = refuse_entity
    try:
        for block in blocks:
            parser.Parse(block)
            yield from events
            events.clear()
        parser.Parse(b"", True)
        yield from events
    except MBayError:
        raise
    except (expat.ExpatError, LookupError, ValueError) as error:
        raise MBayError(f"It is damaged or cut short ({error}). Export it again.") from error


def _local(tag: str) -> str:
    return tag.rpartition(":")[2]
