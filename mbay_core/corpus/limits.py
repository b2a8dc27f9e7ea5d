"""How much the reader accepts. The same figures stand in docs/files.md."""

from mbay_core.errors import MBayError

MEGABYTE = 2**20

UPLOAD_BYTES = 500 * MEGABYTE
UNPACKED_BYTES = 2048 * MEGABYTE
ARCHIVE_FILES = 200_000
WHOLE_FILE_BYTES = 256 * MEGABYTE  # formats that cannot be read piece by piece
WORKBOOK_MEMORY = 1792 * MEGABYTE
DOCUMENT_CHARACTERS = 10_000_000
JSON_DEPTH = 64
COLUMNS = 2_000

CHUNK_ROWS = 20_000
CHUNK_CHARACTERS = 32_000_000


def megabytes(size: int) -> str:
    return f"{size // MEGABYTE:,} MB"


def too_long(what: str) -> MBayError:
    return MBayError(
        f"{what} is longer than the limit for one document, {DOCUMENT_CHARACTERS:,} characters. "
        "Split it into parts."
    )


def too_much_unpacked() -> MBayError:
    return MBayError(
        f"It unpacks to more than the limit of {megabytes(UNPACKED_BYTES)}. "
        "Unpack it yourself and give the files inside."
    )


def check_width(columns: int) -> None:
    if columns > COLUMNS:
        raise MBayError(f"It has more than the limit of {COLUMNS:,} columns. Remove those you do not need.")
