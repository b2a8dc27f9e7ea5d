"""The worker's side: files on standard input, and for each some lines of JSON, then `!` and any refusal."""

import json
import os
import sys
from contextlib import suppress
from importlib import import_module
from typing import IO

from mbay_core.errors import MBayError

# The module and function that parse each format, and what users call it.
_PARSERS = {
    "pdf": ("pdf", "pdf_pages", "a PDF"),
    "html": ("markup", "html_lines", "HTML"),
    "mail": ("markup", "mail_lines", "HTML"),
    "markdown": ("markup", "markdown_lines", "Markdown"),
    "docx": ("office", "word_parts", "a Word file"),
    "pptx": ("office", "powerpoint_parts", "a PowerPoint file"),
    "odt": ("office", "open_document_parts", "an OpenDocument file"),
    "rtf": ("office", "rtf_parts", "RTF"),
    "workbook": ("sheets", "workbook_rows", "a workbook"),
    "spss": ("sheets", "statistics_rows", "an SPSS file"),
    "stata": ("sheets", "statistics_rows", "a Stata file"),
}


def _answer(format: str, content: bytes, answers: IO[str]) -> str:
    module, function, name = _PARSERS[format]
    try:
        for value in getattr(import_module(f"{__package__}.{module}"), function)(content):
            print(json.dumps(value), file=answers)
    except MBayError as error:
        return str(error)
    except MemoryError:
        raise
    except ImportError as error:
        return f"A library that reads it cannot be loaded ({error}). Install mbay again."
    except BaseException:  # a panic in Rust is no Exception
        return f"It is not {name}, or it is damaged or cut short. Open it and save it again."
    return ""


def _limit_memory(size: int) -> None:
    if sys.platform != "win32":
        import resource  # Windows has none

        with suppress(ValueError, OSError):  # a lower limit is already set, or the system has none
            resource.setrlimit(resource.RLIMIT_AS, (size, size))


def _serve() -> None:
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # what a library prints must not pass for an answer
    while request := sys.stdin.buffer.readline():
        format, size = request.decode().split()
        refusal = _answer(format, sys.stdin.buffer.read(int(size)), answers)
        print(f"!{json.dumps(refusal)}", file=answers, flush=True)


if __name__ == "__main__":
    _limit_memory(int(sys.argv[1]))
    _serve()
