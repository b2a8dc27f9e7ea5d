"""What a user can tell the reader. Whatever is left out is worked out from the files."""

from dataclasses import dataclass
from typing import Literal, get_args

from mbay_core.errors import MBayError

DateOrder = Literal["dmy", "mdy", "ymd"]
FolderRole = Literal["auto", "label", "language", "ignore"]
Quotes = Literal["auto", "wrap", "text"]
TextFiles = Literal["auto", "whole", "cut"]  # one document or many, unless a `TextUnit` is given
TextUnit = Literal["auto", "file", "paragraph", "line"]

DELIMITERS = {"tab": "\t", "comma": ",", "semicolon": ";", "pipe": "|", "none": "\n"}
# What Windows, Excel and old Macs write. A short list keeps short files from being taken for exotic ones.
ENCODINGS = {
    "utf-8": "UTF-8",
    "utf-16": "UTF-16",
    "cp1252": "Western (Windows)",
    "cp1250": "Central European (Windows)",
    "cp1251": "Cyrillic (Windows)",
    "cp1253": "Greek",
    "cp1254": "Turkish",
    "cp1255": "Hebrew",
    "cp1256": "Arabic",
    "cp1257": "Baltic",
    "cp874": "Thai",
    "cp932": "Japanese (Shift-JIS)",
    "euc_jis_2004": "Japanese (EUC)",
    "gb18030": "Chinese (GB18030)",
    "big5hkscs": "Chinese (Big5)",
    "cp949": "Korean",
    "iso8859-2": "Central European (ISO)",
    "iso8859-5": "Cyrillic (ISO)",
    "koi8-r": "Cyrillic (KOI8)",
    "cp866": "Cyrillic (DOS)",
    "cp850": "Western (DOS)",
    "mac_roman": "Western (Mac)",
}


@dataclass(frozen=True)
class ReadOptions:
    """How files are to be read. `read_corpus` explains the fields."""

    text_columns: tuple[str, ...] = ()
    keep_apart: bool = False
    questions_apart: bool = False  # all of a survey's open questions are read, and kept apart
    id_column: str | None = None
    language_column: str | None = None
    label_column: str | None = None
    date_column: str | None = None
    split_column: str | None = None
    language: str | None = None
    sheets: tuple[str, ...] = ()
    encoding: str | None = None
    delimiter: str | None = None
    quotes: Quotes = "auto"
    header_row: int | None = None
    date_order: DateOrder | None = None
    folders: FolderRole = "auto"
    text_unit: TextUnit = "auto"
    separator: str | None = None
    drop_footers: bool = True
    take_back: tuple[str, ...] = ()
    other_columns: tuple[str, ...] = ()  # those of a command's `--by` and the like, which keep their names

    def __post_init__(self) -> None:
        if self.separator is not None and not self.separator.strip():
            raise MBayError(
                "The separator is empty. Give the text that stands between documents, such as '-----'."
            )
        choices = {"quotes": Quotes, "date_order": DateOrder, "folders": FolderRole, "text_unit": TextUnit}
        for name, allowed in choices.items():
            if (value := getattr(self, name)) not in (None, *get_args(allowed)):
                raise MBayError(f"{name} must be one of {', '.join(get_args(allowed))}, not {value!r}.")
