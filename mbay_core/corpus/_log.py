"""What the reader understood, and what it has to tell the user."""

from __future__ import annotations

import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import islice

from mbay_core._errors import MBayError


class Question(MBayError):
    """A choice that only the user can make. It stops the reading, where a broken file would be skipped."""

    def __init__(self, message: str, option: str = "") -> None:
        super().__init__(message)
        self.option = option  # the field of ReadOptions that answers it


@dataclass
class Layout:
    """How one file or sheet was understood."""

    source: str
    format: str
    encoding: str = ""
    delimiter: str = ""
    header_row: int | None = None
    sheet: str = ""
    sheets: tuple[str, ...] = ()
    columns: list[str] = field(default_factory=list)
    roles: dict[str, tuple[str, ...]] = field(default_factory=dict)


@dataclass
class Log:
    listener: Callable[[str], None] | None = None
    warnings: list[str] = field(default_factory=list)
    layouts: list[Layout] = field(default_factory=list)
    has_subfolders: bool = False
    _seen: set[str] = field(default_factory=set)

    def begin(self, layout: Layout) -> Layout:
        """Note a layout before it is complete, so that it can be corrected if the reading fails."""
        self.layouts.append(layout)
        return layout

    def warn(self, source: str, message: str) -> None:
        warning = f"{source}: {message}" if source else message
        if warning not in self._seen:
            self._seen.add(warning)
            self.warnings.append(warning)
            if self.listener:
                self.listener(warning)


class Tally:
    """Oddities of one file, told once each with their count and first places."""

    def __init__(self, unit: str) -> None:
        self._unit = unit
        self._places: dict[str, list[int]] = {}

    def add(self, oddity: str, place: int) -> None:
        self._places.setdefault(oddity, []).append(place)

    def tell(self, log: Log, source: str) -> None:
        for oddity, places in self._places.items():
            unit = self._unit if len(places) == 1 else f"{self._unit}s"
            log.warn(source, f"{oddity} ({unit} {listing(places)}).")


def listing(items: Iterable[object], most: int = 5) -> str:
    """The first few items, and the number of the rest."""
    rest = iter(items)
    shown = ", ".join(str(item) for item in islice(rest, most))
    more = sum(1 for _ in rest)
    return f"{shown} and {more:,} more" if more else shown


def quoted(text: str) -> str:
    return repr(text if len(text) <= 60 else text[:57] + "...")


@contextmanager
def plain_errors() -> Iterator[None]:
    """Turn the ways in which a file fails to open or unpack into our own error."""
    try:
        yield
    except MemoryError as error:
        raise Question("It does not fit into this computer's memory. Split it into parts.") from error
    except (EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, NotImplementedError) as error:
        raise MBayError(f"It is damaged or cut short ({error}). Get a new copy.") from error
    except OSError as error:
        raise MBayError(
            f"It cannot be read ({error.strerror or error}). Check it, or get a new copy."
        ) from error
