"""One download, with progress, and a plain message for each way in which it can fail."""

import io
from typing import BinaryIO
from urllib.parse import urlsplit

import requests

from mbay_core._errors import MBayError
from mbay_core._progress import Progress

_TIMEOUT_SECONDS = 30
_BLOCK_BYTES = 2**16


def download(url: str, what: str, progress: Progress) -> bytes:
    content = io.BytesIO()
    download_into(content, url, what, progress)
    return content.getvalue()


def download_into(target: BinaryIO, url: str, what: str, progress: Progress) -> None:
    """`what` names the file in progress and in errors, as in "SIB-200 in German"."""
    stage = f"Downloading {what}"
    progress(stage, 0, 0)
    with _connect(url, what) as response:
        length = response.headers.get("Content-Length", "")
        total = int(length) if length.isdecimal() else 0
        try:
            for block in response.iter_content(_BLOCK_BYTES):
                target.write(block)
                # The length counts bytes as sent, which may be compressed.
                progress(stage, response.raw.tell(), total)
        except requests.RequestException as error:
            raise MBayError(
                f"The download of {what} was cut off. Run the command again: finished files are kept."
            ) from error


def unexpected(url: str, cause: str) -> MBayError:
    return MBayError(
        f"{url} is not what it should be: {cause}. If your network has a sign-in page, sign in and try "
        "again; otherwise the source may have changed, and you can download it by hand."
    )


def _connect(url: str, what: str) -> requests.Response:
    try:
        response = requests.get(url, stream=True, timeout=_TIMEOUT_SECONDS)
    except requests.exceptions.SSLError as error:
        raise MBayError(
            f"Cannot set up a secure connection to {urlsplit(url).hostname}. If your network inspects "
            "traffic, set REQUESTS_CA_BUNDLE to the file with its certificate."
        ) from error
    except (requests.ConnectionError, requests.Timeout) as error:
        raise MBayError(
            f"Cannot reach {urlsplit(url).hostname}: you are offline, or the server is down. "
            "Check your connection and try again. Behind a proxy, set HTTPS_PROXY."
        ) from error
    except (requests.RequestException, ValueError) as error:
        raise MBayError(f"Cannot download from {url}. Check that it is a whole web address.") from error
    if response.status_code == 200:
        return response
    response.close()
    if response.status_code == 404:
        raise MBayError(
            f"The server has no {what} at {url}. The corpus may lack that language, or its files have moved: "
            "look at the corpus's own page."
        )
    raise MBayError(f"The server refused {what} (HTTP {response.status_code} for {url}). Try again later.")
