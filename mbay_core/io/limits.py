"""How much the reader accepts. The same figures stand in docs/files.md."""

from mbay_core.errors import MBayError

MEGABYTE = 2**20

UPLOAD_BYTES = 500 * MEGABYTE
UNPACKED_BYTES = 2048 * MEGABYTE
ARCHIVE_FILES = 200_000
WHOLE_FILE_BYTES = 256 * MEGABYTE  # formats that cannot be read piece by piece
PARSER_MEMORY = 1792 * MEGABYTE  # for the formats in formats/isolated/
DOCUMENT_CHARACTERS = 10_000_000
BUNDLE_CHARACTERS = 50_000_000  # of a file that is cut into articles, and of a quoted cell
JSON_DEPTH = 64
COLUMNS = 2_000

CUT_MARK = "\ufdd0\ufdd1"  # stands for the middle of a line that is too long; no text has these

CHUNK_ROWS = 20_000
CHUNK_CHARACTERS = 32_000_000


def megabytes(size: int) -> str:
    return f"{size // MEGABYTE:,} MB"


def too_long(what: str) -> MBayError:
    return MBayError(f"{what} is {over_long()}. Split it into parts.")


def over_long() -> str:
    """The note of a row that is too long."""
    return f"longer than the limit for one document, {DOCUMENT_CHARACTERS:,} characters"


def too_deep() -> MBayError:
    return MBayError(f"It is nested deeper than the limit of {JSON_DEPTH} levels. Export flat records.")


def too_much_unpacked() -> MBayError:
    return MBayError(
        f"It unpacks to more than the limit of {megabytes(UNPACKED_BYTES)}. "
        "Unpack it yourself and give the files inside."
    )


def check_width(columns: int) -> None:
    if columns > COLUMNS:
        raise MBayError(f"It has more than the limit of {COLUMNS:,} columns. Remove those you do not need.")
