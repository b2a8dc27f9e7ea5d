"""Zip files within the limits."""

import re
import zipfile
from typing import IO

from mbay_core.errors import MBayError
from mbay_core.io import limits


def open_zip(stream: IO[bytes]) -> zipfile.ZipFile:
    """Open a zip that is within the limits. Python never unpacks more of a member than it declares."""
    try:
        archive = zipfile.ZipFile(stream)
    except ValueError as error:
        raise zipfile.BadZipFile(error) from error
    members = archive.infolist()
    if len(members) > limits.ARCHIVE_FILES:
        raise MBayError(
            f"It holds {len(members):,} files, and the limit for an archive is {limits.ARCHIVE_FILES:,}. "
            "Unpack it yourself and give the folder."
        )
    limits.check_unpacked(sum(member.file_size for member in members))
    return archive


def open_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> IO[bytes]:
    if member.flag_bits & 1:
        raise MBayError("It is protected by a password. Unpack the zip yourself and give the folder.")
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise MBayError("Its zip uses an unusual compression. Unpack it yourself and give the folder.")
    try:
        return archive.open(member)
    except ValueError as error:
        raise zipfile.BadZipFile(error) from error


def natural_order(name: str) -> list[str | int]:
    """Return a sort key that puts 2.txt before 10.txt."""
    return [int(part) if odd % 2 else part for odd, part in enumerate(re.split(r"([0-9]{1,18})", name))]
