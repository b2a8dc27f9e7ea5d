"""What a user can tell the reader. Whatever is left out is worked out from the files."""

from dataclasses import dataclass
from typing import Literal, get_args

from mbay_core.errors import MBayError

DateOrder = Literal["dmy", "mdy", "ymd"]
FolderRole = Literal["auto", "label", "language", "ignore"]
Quotes = Literal["auto", "wrap", "text"]
TextUnit = Literal["auto", "file", "paragraph", "line"]

DELIMITERS = {"tab": "\t", "comma": ",", "semicolon": ";", "pipe": "|", "none": "\n"}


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
    quotes: Quotes = "auto"  # whether quotation marks wrap cells or are ordinary text
    header_row: int | None = None  # from 1; 0 for a table without a header
    date_order: DateOrder | None = None
    folders: FolderRole = "auto"
    text_unit: TextUnit = "auto"  # what one document is in a plain text file

    def __post_init__(self) -> None:
        choices = {"quotes": Quotes, "date_order": DateOrder, "folders": FolderRole, "text_unit": TextUnit}
        for name, allowed in choices.items():
            if (value := getattr(self, name)) not in (None, *get_args(allowed)):
                raise MBayError(f"{name} must be one of {', '.join(get_args(allowed))}, not {value!r}.")
