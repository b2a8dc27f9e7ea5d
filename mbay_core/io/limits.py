"""How much the reader accepts, and what holds it to that. The same figures stand in the manual."""

import re
import zipfile
from collections.abc import Callable, Iterable, Iterator
from typing import IO, TypeVar

from mbay_core.errors import MBayError

T = TypeVar("T")

MEGABYTE = 2**20

UPLOAD_BYTES = 500 * MEGABYTE
UNPACKED_BYTES = 2048 * MEGABYTE
ARCHIVE_FILES = 200_000
WHOLE_FILE_BYTES = 256 * MEGABYTE  # for formats that cannot be read piece by piece
PARSER_MEMORY = 1792 * MEGABYTE  # for the formats in formats/isolated/
DOCUMENT_CHARACTERS = 10_000_000
BUNDLE_CHARACTERS = 50_000_000  # of a file that is cut into articles, a line, or a quoted cell
COLUMNS = 2_000

CHUNK_ROWS = 20_000
CHUNK_CHARACTERS = 32_000_000


def batches(rows: Iterable[T], characters: Callable[[T], int]) -> Iterator[list[T]]:
    """Cut rows into lists that are within both limits for a chunk."""
    batch, size = [], 0
    for row in rows:
        batch.append(row)
        size += characters(row)
        if len(batch) == CHUNK_ROWS or size > CHUNK_CHARACTERS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def megabytes(size: int) -> str:
    return f"{size // MEGABYTE:,} MB"


def too_long(what: str) -> MBayError:
    return MBayError(f"{what} is {over_long()}. Split it into parts.")


def over_long() -> str:
    """Return the note of a row that is too long."""
    return f"longer than the limit for one document, {DOCUMENT_CHARACTERS:,} characters"


def check_unpacked(size: int) -> None:
    if size > UNPACKED_BYTES:
        raise MBayError(
            f"It unpacks to more than the limit of {megabytes(UNPACKED_BYTES)}. "
            "Unpack it yourself and give the files inside."
        )


def check_width(columns: int) -> None:
    if columns > COLUMNS:
        raise MBayError(f"It has more than the limit of {COLUMNS:,} columns. Remove those you do not need.")


def open_zip(stream: IO[bytes]) -> zipfile.ZipFile:
    """Open a zip that is within the limits. Python never unpacks more of a member than it declares."""
    try:
        archive = zipfile.ZipFile(stream)
    except ValueError as error:
        raise zipfile.BadZipFile(error) from error
    members = archive.infolist()
    if len(members) > ARCHIVE_FILES:
        raise MBayError(
            f"It holds {len(members):,} files, and the limit for an archive is {ARCHIVE_FILES:,}. "
            "Unpack it yourself and give the folder."
        )
    check_unpacked(sum(member.file_size for member in members))
    return archive


def open_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> IO[bytes]:
    if member.flag_bits & 1:
        raise MBayError("It is protected by a password. Unpack the zip yourself and give the folder.")
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise MBayError("Its zip uses an unusual compression. Unpack it yourself and give the folder.")
    try:
        return archive.open(member)
    except ValueError as error:
        raise zipfile.BadZipFile(error) from error


def natural_order(name: str) -> list[str | int]:
    """Return a sort key that puts 2.txt before 10.txt."""
    return [int(part) if odd % 2 else part for odd, part in enumerate(re.split(r"([0-9]{1,18})", name))]
