"""How much the reader accepts. The same figures stand in the manual."""

from mbay_core.errors import MBayError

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
