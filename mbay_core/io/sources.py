"""The files behind paths and uploads, as bytes and as text. No name inside a zip is ever written to disk."""

import bz2
import gzip
import io
import lzma
import os
import re
import zipfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import IO, Any

import chardet

from mbay_core.errors import MBayError, quoted
from mbay_core.io import limits
from mbay_core.io.corpus import Layout, Log, Question, plain_errors
from mbay_core.io.options import ENCODINGS, ReadOptions

_UNPACKERS: dict[bytes, Callable[..., Any]] = {
    b"\x1f\x8b\x08": gzip.open,
    b"\xfd7zXZ\x00": lzma.open,
    **{b"BZh%d1AY&SY" % level: bz2.open for level in range(1, 10)},
}
_SYSTEM_FILE = re.compile(r"\.(?!\.?$).*|~\$.*|__MACOSX|Thumbs\.db|desktop\.ini")
_SAMPLE_LINES = 500
_CANDIDATES = ["ascii", *ENCODINGS, "utf-8-sig", "utf-16-le", "utf-16-be", "utf-32"]


@dataclass(frozen=True)
class Upload:
    """A file in memory. Its name may start with folders, parted by "/"."""

    name: str
    content: bytes


Paths = str | Path | Upload | Sequence[str | Path | Upload]


@dataclass
class Source:
    """One file, with the options for it and the log of the reading. It can be opened any number of times."""

    name: str
    open_packed: Callable[[], IO[bytes]]
    log: Log
    folders: tuple[str, ...] = ()  # from the given folder or zip downward; none for a file given by itself
    options: ReadOptions = field(default_factory=ReadOptions)
    is_one_of_many: bool = False  # documents, so that plain text is not cut into lines or paragraphs

    @property
    def plain_name(self) -> str:
        """The file's own name, without folders and without the suffix of a compressor."""
        return re.sub(r"(?i)\.(gz|bz2|xz)$", "", PurePosixPath(self.name).name)

    @property
    def suffix(self) -> str:
        return PurePosixPath(self.plain_name).suffix.lower()

    def warn(self, message: str) -> None:
        self.log.warn(message, self.name)

    def begin(self, format: str, encoding: str = "", delimiter: str = "") -> Layout:
        """Log a layout before it is complete, so that it can be corrected if the reading fails."""
        self.log.layouts.append(layout := Layout(self.name, self.log, format, encoding, delimiter))
        return layout

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        with self.open_packed() as stream:
            start = stream.read(10)
            stream.seek(0)
            unpack = next((way for magic, way in _UNPACKERS.items() if start.startswith(magic)), nullcontext)
            with unpack(stream) as unpacked:
                yield unpacked

    def head(self, size: int) -> bytes:
        with self.open() as stream:
            return stream.read(size)

    def check_unpacked_size(self) -> None:
        """Refuse a compressed file that is past the limit before any of it is kept in memory."""
        with self.open() as stream:
            while isinstance(stream, gzip.GzipFile | bz2.BZ2File | lzma.LZMAFile) and stream.read(
                limits.MEGABYTE
            ):
                limits.check_unpacked(stream.tell())

    def whole(self) -> bytes:
        content = self.head(limits.WHOLE_FILE_BYTES + 1)
        if len(content) > limits.WHOLE_FILE_BYTES:
            raise MBayError(
                f"It is larger than the limit for its format, {limits.megabytes(limits.WHOLE_FILE_BYTES)}. "
                "Split it, or save it as CSV, JSON Lines or Parquet."
            )
        return content

    @cached_property
    def encoding(self) -> str:
        """The encoding that the user gave, or else the one that chardet detects."""
        self.check_unpacked_size()
        if self.options.encoding:
            return self.options.encoding
        with self.open() as stream:
            # Lines of plain ASCII say nothing about an encoding, and would outweigh those that do.
            # UTF-16 (NULs) and ISO-2022 (escapes) can pass for ASCII.
            lines = iter(partial(stream.readline, 2**16), b"")
            telling = (line for line in lines if not line.isascii() or line.count(0) > 1 or b"\x1b$" in line)
            sample = b"".join(islice(telling, _SAMPLE_LINES))
        if not (
            name := chardet.detect(sample, include_encodings=_CANDIDATES, compat_names=False)["encoding"]
        ):
            raise MBayError(
                "It holds binary data, not text. Give it its format's suffix, or export it as CSV."
            )
        name = "utf-8" if name in ("ascii", "utf-8-sig") else name
        if name not in ("utf-8", "utf-16", "utf-32"):  # the last two have a byte-order mark
            example = re.search(r"\w{0,20}[^\0-\x7f].*", sample.decode(name, "replace"))
            shown = quoted(example[0].strip() if example else "…")
            self.warn(
                f"It is not UTF-8 and was read as {name}. If {shown} looks wrong, set another (--encoding)."
            )
        return name

    def decoded(self, stream: IO[bytes], newline: str | None = None) -> IO[str]:
        """Wrap a stream of this file. A stray byte is an error only if the user gave the encoding."""
        try:
            return io.TextIOWrapper(
                stream, self.encoding, None if self.options.encoding else "replace", newline
            )
        except LookupError as error:
            message = f"There is no encoding {self.encoding!r}. Try utf-8, cp1252, shift_jis or gb18030."
            raise Question(message, "encoding") from error

    def start(self, characters: int) -> str:
        """Return at most so many characters from the start, with all line ends made alike."""
        with self.open() as stream:
            return self.decoded(stream).read(characters).lstrip("\ufeff")

    def text(self) -> str:
        if len(text := self.start(limits.BUNDLE_CHARACTERS + 2)) > limits.BUNDLE_CHARACTERS:
            raise limits.too_long("Its text")
        return text

    def lines(self) -> Iterator[str]:
        """Yield the lines with their ends. A lone carriage return ends one only if it ends the first."""
        newline = "" if re.match(rb"[^\r\n]*\r+\0?[^\r\n\0]", self.head(limits.MEGABYTE)) else "\n"
        with self.open() as stream:
            text = self.decoded(stream, newline)
            for number, line in enumerate(iter(partial(text.readline, limits.BUNDLE_CHARACTERS), ""), 1):
                if len(line) == limits.BUNDLE_CHARACTERS:
                    raise limits.too_long(f"Line {number:,}")
                yield line.lstrip("\ufeff")  # files that were joined end to end keep their marks


def find_sources(paths: Paths, log: Log, opened: ExitStack) -> list[Source]:
    """Return the files in the order given, those of a folder or zip by name. `opened` closes the zips."""
    given = [paths] if isinstance(paths, str | Path | Upload) else list(paths)
    roots = [item if isinstance(item, Upload) else Path(os.path.expanduser(item)) for item in given]  # noqa: PTH111
    distinct = len({root.name for root in roots}) == len(roots)
    sources: list[Source] = []
    for root in roots:
        name = _printable(root.name if distinct or isinstance(root, Upload) else root.as_posix())
        prefix = f"{name}/" if len(roots) > 1 else ""
        try:
            with plain_errors():
                files = _files_of(root, name, prefix, log)
        except MBayError as error:
            raise MBayError(f"{root.name if isinstance(root, Upload) else root}: {error}") from error
        for file in files:
            inside = f"{file.name}/" if file.folders else prefix
            try:
                with plain_errors():
                    sources += _members(file, inside, opened) if file.suffix == ".zip" else [file]
            except MBayError as error:
                sources.append(replace(file, open_packed=partial(_fail, str(error))))
    if not sources:
        raise MBayError("No file was given, or the folder holds none.")
    return sources


def _files_of(root: Path | Upload, name: str, prefix: str, log: Log) -> list[Source]:
    if isinstance(root, Upload):
        if len(root.content) > limits.UPLOAD_BYTES:
            limit = limits.megabytes(limits.UPLOAD_BYTES)
            raise MBayError(f"It is larger than the limit for an upload, {limit}. Give its path instead.")
        *folders, _ = parts = name.split("/")
        if folders and any(map(_SYSTEM_FILE.fullmatch, parts)):
            return []
        return [Source(name, partial(io.BytesIO, root.content), log, tuple(folders))]
    if root.is_dir():
        if files := list(_walk(root, (_printable(root.resolve().name),), prefix, set(), log)):
            return files
        raise MBayError("The folder holds no files.")
    if not root.exists():
        raise MBayError("There is no such file or folder. Check the spelling.")
    if root.is_file():
        return [Source(name, partial(_open_file, root), log)]
    # A pipe can be read only once.
    with root.open("rb") as pipe:
        return _files_of(Upload(name, pipe.read(limits.UPLOAD_BYTES + 1)), name, prefix, log)


def _walk(folder: Path, folders: tuple[str, ...], prefix: str, seen: set[Path], log: Log) -> Iterator[Source]:
    seen.add(folder.resolve())  # a link may lead back to it
    for path in sorted(folder.iterdir(), key=lambda path: limits.natural_order(path.name)):
        if _SYSTEM_FILE.fullmatch(name := _printable(path.name)):
            continue
        if path.is_file():
            yield Source(prefix + name, partial(_open_file, path), log, folders)
        elif not (path.is_dir() and os.access(path, os.R_OK | os.X_OK)):
            cause = "It is a broken link, a folder that you may not open, or no ordinary file."
            yield Source(prefix + name, partial(_fail, cause), log, folders)
        elif path.resolve() not in seen:
            yield from _walk(path, (*folders, name), f"{prefix}{name}/", seen, log)


def _members(file: Source, prefix: str, opened: ExitStack) -> list[Source]:
    archive = limits.open_zip(opened.enter_context(file.open_packed()))
    sources = []
    for member in archive.infolist():
        parts = [part for part in re.split(r"[/\\]", _member_name(member)) if part not in ("", ".", "..")]
        if parts and not member.is_dir() and not any(map(_SYSTEM_FILE.fullmatch, parts)):
            folders = (*file.folders, PurePosixPath(file.name).stem, *parts[:-1])
            opener = partial(limits.open_member, archive, member)
            sources.append(Source(prefix + "/".join(parts), opener, file.log, folders))
    if not sources:
        raise MBayError("The zip holds no files.")
    return sorted(sources, key=lambda source: list(map(limits.natural_order, source.name.split("/"))))


def _member_name(member: zipfile.ZipInfo) -> str:
    # macOS writes names in UTF-8 without saying so, and Python then takes them for cp437.
    if not member.flag_bits & 0x800:
        with suppress(UnicodeError):
            return member.filename.encode("cp437").decode()
    return member.filename


def _printable(name: str) -> str:
    return name.encode(errors="surrogateescape").decode(errors="replace")


def _open_file(path: Path) -> IO[bytes]:
    return path.open("rb")


def _fail(message: str) -> IO[bytes]:
    raise MBayError(message)
