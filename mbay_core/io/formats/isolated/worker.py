"""The process that runs the parsers, and the functions that hand it a file.

It takes a line with the format and size, then the file. It gives lines of JSON, then `!` and any refusal.
"""

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import IO

from mbay_core.errors import MBayError
from mbay_core.io import limits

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
    "web_workbook": ("sheets", "web_workbook_rows", "a workbook"),
    "spss": ("sheets", "statistics_rows", "an SPSS file"),
    "stata": ("sheets", "statistics_rows", "a Stata file"),
}

# A worker is kept for the next file, as starting one takes longer than reading most. After a large file it
# is stopped, which gives its memory back. An idle one ends by itself when its standard input closes.
_idle: list[subprocess.Popen[bytes]] = []
_LARGE_FILE = 4 * limits.MEGABYTE


def parse(format: str, content: bytes, way_out: str = "Split it into parts.") -> Iterator[bytes]:
    """Yield a line of JSON for each value of the format's parser. `way_out` is for a lack of memory."""
    worker, reusable = _worker(), False
    assert worker.stdin and worker.stdout
    try:
        with suppress(OSError):  # it has died, as the missing answer will show
            worker.stdin.writelines([f"{format} {len(content)}\n".encode(), content])
            worker.stdin.flush()
        for line in worker.stdout:
            if not line.endswith(b"\n"):
                break
            if line.startswith(b"!"):
                reusable = len(content) < _LARGE_FILE
                if refusal := json.loads(line[1:]):
                    raise MBayError(refusal)
                return
            yield line
        limit = limits.megabytes(limits.PARSER_MEMORY)
        raise MBayError(f"It needs more than the limit of {limit} of memory, or it is damaged. {way_out}")
    finally:
        if reusable:
            _idle.append(worker)
        else:
            _stop(worker)


def parse_text(format: str, content: bytes) -> tuple[str, list[str]]:
    """Return a document's text, and the warnings about it."""
    pieces, warnings, size = [], [], 0
    for value in map(json.loads, parse(format, content)):
        if isinstance(value, dict):
            warnings.append(value["warning"])
        else:
            pieces.append(value)
            size += len(value)
            if size > limits.BUNDLE_CHARACTERS:
                raise limits.too_long("Its text")
    return "\n".join(pieces).encode(errors="replace").decode(), warnings


def _worker() -> subprocess.Popen[bytes]:
    with suppress(IndexError):
        while (worker := _idle.pop()).poll() is not None:
            _stop(worker)
        return worker
    # The limit is on address space, of which each of NumPy's threads would reserve plenty.
    settings = {"OPENBLAS_NUM_THREADS": "1", "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
    return subprocess.Popen(
        [sys.executable, "-P", "-m", __name__, str(limits.PARSER_MEMORY)],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=os.environ | settings,
        cwd=Path(sys.executable).parent,  # Windows cannot delete a folder that a process stands in
    )


def _stop(worker: subprocess.Popen[bytes]) -> None:
    with suppress(OSError), worker:
        worker.kill()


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


def _serve(memory: int) -> None:
    if sys.platform != "win32":
        import resource  # Windows has none

        with suppress(ValueError, OSError):  # a lower limit is already set, or the system has none
            resource.setrlimit(resource.RLIMIT_AS, (memory, memory))
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # what a library prints must not pass for an answer
    while request := sys.stdin.buffer.readline():
        format, size = request.decode().split()
        refusal = _answer(format, sys.stdin.buffer.read(int(size)), answers)
        print(f"!{json.dumps(refusal)}", file=answers, flush=True)


if __name__ == "__main__":
    _serve(int(sys.argv[1]))
