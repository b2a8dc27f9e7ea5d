"""What a user can tell the reader. Whatever is left out is worked out from the files."""

from dataclasses import dataclass
from typing import Literal

DateOrder = Literal["dmy", "mdy", "ymd"]
FolderRole = Literal["auto", "label", "language", "ignore"]
TextUnit = Literal["auto", "file", "paragraph", "line"]


@dataclass(frozen=True)
class ReadOptions:
    """A column is given by its name or its number from 1; "" means that there is none."""

    text_columns: tuple[str, ...] = ()
    keep_apart: bool = False  # several text columns: a document each, in place of one joined text
    id_column: str | None = None
    language_column: str | None = None
    label_column: str | None = None
    date_column: str | None = None
    split_column: str | None = None
    language: str | None = None  # of every document
    sheets: tuple[str, ...] = ()
    encoding: str | None = None
    delimiter: str | None = None
    header_row: int | None = None  # from 1; 0 for a table without a header
    date_order: DateOrder | None = None
    folders: FolderRole = "auto"
    text_unit: TextUnit = "auto"  # what one document is in a plain text file
