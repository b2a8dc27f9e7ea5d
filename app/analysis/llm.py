"""The user's own language model, reached by the OpenAI chat protocol. Needs the extra `llm`."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any
from urllib.parse import urlsplit

from mbay_core.errors import MBayError

from ..addresses import is_loopback

KEY_VARIABLE, _KEYRING = "MBAY_LLM_KEY", "mbay"
_TIMEOUT = 180  # seconds; a laptop may first have to load the model
_REAL_KEY = 8  # characters; a shorter one is a placeholder, which any answer may contain
_MOST_TOKENS = 1500  # some models think aloud before they answer
_CAUSES = {
    401: f"it wants a key, or another one. Set {KEY_VARIABLE}, or store one in the keyring",
    403: "the key is not allowed to use it",
    404: "it has no such model, or the address is wrong. Most addresses end in /v1",
    429: "there were too many requests, or the quota is used up",
}


@dataclass(frozen=True)
class Endpoint:
    address: str
    model: str

    @classmethod
    def of(cls, address: str, model: str) -> "Endpoint":
        """Check what the user typed. Messages do not repeat the address, which might hold a key."""
        if not (find_spec("openai") and find_spec("keyring")):
            raise MBayError('This needs the extra `llm`. In the folder of mbay, run pip install ".[llm]".')
        try:
            parts = urlsplit(address.strip())
            is_web = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            is_web = False
        if not is_web:
            raise MBayError("Give the language model's whole address, such as http://localhost:11434/v1.")
        if "@" in parts.netloc or parts.query or parts.fragment:
            raise MBayError(
                f"The address must hold no password or key. Put the key in {KEY_VARIABLE} or the keyring."
            )
        if not model.strip():
            raise MBayError("Give the model's name as its server knows it, such as llama3.2.")
        path = parts.path.rstrip("/").removesuffix("/chat/completions") or "/v1"
        return cls(parts._replace(path=path).geturl(), model.strip())

    def store_key(self, key: str) -> None:
        import keyring

        try:
            keyring.set_password(_KEYRING, self.address, key.strip())
        except keyring.errors.KeyringError:
            raise MBayError(
                f"This machine's keyring did not take the key. Set {KEY_VARIABLE}, and start mbay again."
            ) from None

    @contextmanager
    def chat(self) -> Iterator[Callable[[str], str]]:
        """Yield a function from a prompt to its answer. That raises an `MBayError` if the server fails."""
        import openai

        key = self._key()
        # The variables of OpenAI's own service are not meant for this address, nor the texts for a redirect.
        headers: dict[str, Any] = dict.fromkeys(("OpenAI-Organization", "OpenAI-Project"), openai.omit)
        # A company's proxy must not get what is meant for this machine.
        is_remote = not is_loopback(urlsplit(self.address).hostname or "")
        try:
            connection = openai.DefaultHttpxClient(follow_redirects=False, trust_env=is_remote)
        except (ImportError, ValueError, OSError):
            raise MBayError(
                "This machine's proxy or certificate settings cannot be used to ask it."
            ) from None
        client = openai.OpenAI(
            base_url=self.address,
            api_key=key or "none",
            default_headers=headers | {"Authorization": f"Bearer {key or 'none'}"},
            timeout=_TIMEOUT,
            max_retries=1,
            http_client=connection,
        )

        def answer(prompt: str) -> str:
            try:
                reply = client.chat.completions.create(
                    model=self.model,
                    messages=[{"role": "user", "content": prompt}],
                    max_completion_tokens=_MOST_TOKENS,
                )
                text = reply.choices[0].message.content or ""
                return "" if len(key) >= _REAL_KEY and key in text else text.rpartition("</think>")[2]
            except openai.APIStatusError as error:  # its own words may repeat the key
                cause = _CAUSES.get(error.status_code, f"it answered with status {error.status_code}")
            except openai.APITimeoutError:
                cause = f"it gave no answer in {_TIMEOUT} seconds"
            except openai.APIConnectionError:
                cause = "it cannot be reached. Check that it is running"
            except (openai.OpenAIError, ValueError, TypeError, AttributeError, LookupError):
                cause = "its answer does not follow the OpenAI chat protocol"
            raise MBayError(f"The language model at {self.address} failed: {cause}.")

        with client:
            yield answer

    def _key(self) -> str:
        import keyring

        key = os.environ.get(KEY_VARIABLE, "").strip()
        with suppress(keyring.errors.KeyringError):
            key = key or keyring.get_password(_KEYRING, self.address) or ""
        if not (key.isascii() and key.isprintable()):
            raise MBayError("The key has a character that no key has. Copy it again.")
        return key
