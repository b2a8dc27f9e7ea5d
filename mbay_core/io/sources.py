"""The files behind paths and uploads. Zips are read in place: no name inside one is ever written."""

import bz2
import gzip
import io
import lzma
import os
import re
import zipfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Any

from mbay_core.errors import MBayError
from mbay_core.io import limits
from mbay_core.io.archives import natural_order, open_member, open_zip
from mbay_core.io.corpus import Log, plain_errors

_UNPACKERS: dict[bytes, Callable[..., Any]] = {
    b"\x1f\x8b\x08": gzip.open,
    b"\xfd7zXZ\x00": lzma.open,
    **{b"BZh%d1AY&SY" % level: bz2.open for level in range(1, 10)},
}
_SYSTEM_FILE = re.compile(r"\.(?!\.?$).*|~\$.*|__MACOSX|Thumbs\.db|desktop\.ini")


@dataclass(frozen=True)
class Upload:
    """A file in memory. Its name may start with folders, parted by "/"."""

    name: str
    content: bytes


Paths = str | Path | Upload | Sequence[str | Path | Upload]


@dataclass(frozen=True)
class Source:
    """One file, which can be opened any number of times."""

    name: str
    open_packed: Callable[[], IO[bytes]]
    folders: tuple[str, ...] = ()  # from the given folder or zip downward; none for a file given by itself

    @property
    def plain_name(self) -> str:
        """The file's own name, without folders and without the suffix of a compressor."""
        return re.sub(r"(?i)\.(gz|bz2|xz)$", "", PurePosixPath(self.name).name)

    @property
    def suffix(self) -> str:
        return PurePosixPath(self.plain_name).suffix.lower()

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


def find_sources(paths: Paths, log: Log, opened: ExitStack) -> list[Source]:
    """Return the files in the order given, those of a folder or zip by name. `opened` closes the zips."""
    given = [paths] if isinstance(paths, str | Path | Upload) else list(paths)
    roots = [item if isinstance(item, Upload) else Path(os.path.expanduser(item)) for item in given]  # noqa: PTH111
    if not roots:
        raise MBayError("No file was given.")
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
            if file.suffix != ".zip":
                sources.append(file)
                continue
            try:
                with plain_errors():
                    sources += _members(file, f"{file.name}/" if file.folders else prefix, opened)
            except MBayError as error:
                sources.append(replace(file, open_packed=partial(_fail, str(error))))
    if not sources:
        raise MBayError("The folder holds no files.")
    return sources


def _files_of(root: Path | Upload, name: str, prefix: str, log: Log) -> list[Source]:
    if isinstance(root, Upload):
        if len(root.content) > limits.UPLOAD_BYTES:
            limit = limits.megabytes(limits.UPLOAD_BYTES)
            raise MBayError(f"It is larger than the limit for an upload, {limit}. Give its path instead.")
        *folders, _ = parts = name.split("/")
        if folders and any(map(_SYSTEM_FILE.fullmatch, parts)):
            return []
        return [Source(name, partial(io.BytesIO, root.content), tuple(folders))]
    if root.is_dir():
        files = list(_walk(root, (_printable(root.resolve().name),), prefix, set(), log))
        if not files:
            raise MBayError("The folder holds no files.")
        return files
    if not root.exists():
        raise MBayError("There is no such file or folder. Check the spelling.")
    if root.is_file():
        return [Source(name, partial(_open_file, root))]
    # A pipe can be read only once.
    with root.open("rb") as pipe:
        content = pipe.read(limits.UPLOAD_BYTES + 1)
    return _files_of(Upload(name, content), name, prefix, log)


def _walk(folder: Path, folders: tuple[str, ...], prefix: str, seen: set[Path], log: Log) -> Iterator[Source]:
    if folder.resolve() in seen:
        return
    seen.add(folder.resolve())
    for path in sorted(folder.iterdir(), key=lambda path: natural_order(path.name)):
        name = _printable(path.name)
        if _SYSTEM_FILE.fullmatch(name):
            continue
        if path.is_file():
            yield Source(prefix + name, partial(_open_file, path), folders)
        elif not path.is_dir():
            log.skip(prefix + name, "it is a broken link, or not an ordinary file.")
        else:
            try:
                yield from _walk(path, (*folders, name), f"{prefix}{name}/", seen, log)
            except OSError as error:
                log.skip(prefix + name, f"the folder cannot be read ({error.strerror}).")


def _members(file: Source, prefix: str, opened: ExitStack) -> list[Source]:
    archive = open_zip(opened.enter_context(file.open_packed()))
    sources = []
    for member in archive.infolist():
        parts = [part for part in re.split(r"[/\\]", _member_name(member)) if part not in ("", ".", "..")]
        if parts and not member.is_dir() and not any(map(_SYSTEM_FILE.fullmatch, parts)):
            folders = (*file.folders, PurePosixPath(file.name).stem, *parts[:-1])
            sources.append(Source(prefix + "/".join(parts), partial(open_member, archive, member), folders))
    if not sources:
        raise MBayError("The zip holds no files.")
    return sorted(sources, key=lambda source: [natural_order(part) for part in source.name.split("/")])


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
