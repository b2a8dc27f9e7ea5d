"""The multilingual sentence encoders whose word vectors become rows of T. Needs the extra `teacher`."""

import json
import os
import sqlite3
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing, suppress
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

import numpy as np

from mbay_core.errors import MBayError, Progress, silent
from mbay_core.text.tokens import is_unspaced

LABSE = "sentence-transformers/LaBSE"
MINILM = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
# LaBSE was trained on these, so `add_languages` takes them.
TEACHER_LANGUAGES = frozenset(
    "af am ar as az be bg bn bo bs ca ceb co cs cy da de el en eo es et eu fa fi fr fy ga gd gl gu ha "  # noqa: SIM905
    "haw he hi hmn hr ht hu hy id ig is it ja jv ka kk km kn ko ku ky la lb lo lt lv mg mi mk ml mn mr ms "
    "mt my ne nl no ny or pa pl pt ro ru rw si sk sl sm sn so sq sr st su sv sw ta te tg th tk tl tr tt ug "
    "uk ur uz vi wo xh yi yo zh zu".split()
)
PATIENCE = 60.0  # the seconds without a new byte after which a download is given up

_MEGABYTES = {LABSE: 1900, MINILM: 490}
_WEIGHTS = "model.safetensors"
# The weights come last, so that a teacher is whole once they are there.
_FETCH = f"""
import sys
from huggingface_hub import hf_hub_download, snapshot_download
snapshot_download(sys.argv[1], allow_patterns=["*.json", "*.txt", "*.model", "[0-9]_*/{_WEIGHTS}"])
hf_hub_download(sys.argv[1], "{_WEIGHTS}")
"""
_TOKENS_A_BATCH = 1024
_EXTRA = ("sentence_transformers", "wordfreq")


def has_extra(modules: Sequence[str] = _EXTRA) -> bool:
    return all(map(find_spec, modules))


def require_extra(modules: Sequence[str] = _EXTRA) -> None:
    if not has_extra(modules):
        raise MBayError(
            "This needs the extra `teacher`. In mbay's folder, run `python run_app.py --extra teacher`, "
            'or `pip install ".[teacher]"` in an environment of your own.'
        )


def download_needed(name: str = LABSE) -> int | None:
    """Return the megabytes that a teacher's first use will download, or None if it is here already."""
    return None if _folder_of(name) else _MEGABYTES.get(name, 0)


def _folder_of(name: str) -> Path | None:
    """The network is not asked: on a poor connection that can take minutes."""
    if Path(name).is_dir():
        return Path(name)
    if not has_extra(["huggingface_hub"]):
        return None
    from huggingface_hub import try_to_load_from_cache

    weights = try_to_load_from_cache(name, _WEIGHTS)
    return Path(weights).parent if isinstance(weights, str) else None


def _fetch(name: str, megabytes: int, progress: Progress) -> None:
    """Download in a process of its own, which can be ended when the server stalls. A thread cannot."""
    from huggingface_hub.constants import HF_HUB_CACHE

    folder = Path(HF_HUB_CACHE, "models--" + name.replace("/", "--"), "blobs")
    # Plain HTTP writes to the disk as it goes, and the growth of the files is how the download is watched.
    environment = os.environ | {"HF_HUB_CACHE": HF_HUB_CACHE, "HF_HUB_DISABLE_XET": "1"}
    with TemporaryFile() as errors:
        command = [sys.executable, "-c", _FETCH, name]
        child = subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL, stderr=errors)
        try:
            size, grew = _bytes_in(folder), time.monotonic()
            while child.poll() is None and time.monotonic() - grew < PATIENCE:
                progress(f"Downloading {name}, in MB", size // 10**6, megabytes)
                time.sleep(0.25)
                if size != (size := _bytes_in(folder)):
                    grew = time.monotonic()
            stalled = child.poll() is None
        finally:
            child.kill()
            child.wait()
        if stalled or child.returncode:
            errors.seek(0)
            cause = f"nothing came for {PATIENCE:.0f} seconds" if stalled else "the download failed"
            raise MBayError(
                f"Cannot get {name} ({megabytes:,} MB) from huggingface.co: {cause}. "
                "Check the connection and the free disk space, and try again."
            ) from OSError(errors.read().decode(errors="replace")[-2000:])


def _bytes_in(folder: Path) -> int:
    total = 0
    for path in folder.glob("*"):
        with suppress(FileNotFoundError):  # a finished file is renamed
            total += path.stat().st_size
    return total


class Teacher:
    """Encodes words and sentences. With a `cache` file, each text is encoded once across runs."""

    def __init__(self, name: str = MINILM, device: str = "cpu", cache: Path | None = None) -> None:
        self.name = name
        self._device = device
        self._cache = cache

    def fetch(self, progress: Progress = silent) -> Path:
        """Return its folder. The first use downloads it."""
        require_extra()
        if (megabytes := download_needed(self.name)) is not None:
            _fetch(self.name, megabytes, progress)
        if (folder := _folder_of(self.name)) is None:
            raise MBayError(f"{self.name} has no {_WEIGHTS}, so it cannot be a teacher.")
        return folder

    @cached_property
    def encoder(self) -> Any:
        return self._load()

    def _load(self) -> Any:
        folder = self.fetch()
        from sentence_transformers import SentenceTransformer

        try:
            return SentenceTransformer(str(folder), device=self._device, local_files_only=True).eval()
        except Exception as error:  # each kind of file has its own error
            raise MBayError(f"The copy of {self.name} is damaged. Delete {folder}, and try again.") from error

    @cached_property
    def tokeniser(self) -> Any:
        from tokenizers import Tokenizer

        tokeniser = Tokenizer.from_file(str(self.fetch() / "tokenizer.json"))
        tokeniser.no_padding()
        return tokeniser

    @cached_property
    def piece_scores(self) -> dict[str, float]:
        """The tokeniser's pieces with their log probabilities, the commonest first."""
        model = json.loads(self.tokeniser.to_str())["model"]
        if model["type"] == "Unigram":
            return dict(sorted(model["vocab"], key=lambda entry: -entry[1]))
        # WordPiece keeps no probabilities, but numbers its pieces by frequency: Zipf's law stands in.
        ranked = sorted(model["vocab"], key=model["vocab"].get)
        return dict(zip(ranked, (-np.log(10.0 * np.arange(1, len(ranked) + 1))).tolist(), strict=True))

    @cached_property
    def whole_words(self) -> list[str]:
        """The pieces that can begin a word, the commonest first. In scripts without spaces, all can."""
        marked = any(piece.startswith("▁") for piece in self.piece_scores)
        return [
            piece.lstrip("▁#")
            for piece in self.piece_scores
            if is_unspaced(piece) or (piece.startswith("▁") if marked else not piece.startswith("##"))
        ]

    def plausibility(self, spellings: Sequence[str]) -> list[float]:
        """Return log probabilities under the teacher's tokeniser, which was fitted to real, cased text."""
        encodings = self.tokeniser.encode_batch(list(spellings), add_special_tokens=False)
        return [sum(self.piece_scores.get(token, -20.0) for token in e.tokens) for e in encodings]

    def encode(
        self, texts: Sequence[str], progress: Progress = silent, stage: str = "Encoding"
    ) -> np.ndarray:
        """Return one vector a text, shape (texts, width), rounded to half precision whether cached or not."""
        with closing(sqlite3.connect(self._cache or ":memory:", timeout=60)) as store:
            store.execute(
                "CREATE TABLE IF NOT EXISTS vectors (teacher, text, vector, PRIMARY KEY (teacher, text))"
            )
            query = "SELECT vector FROM vectors WHERE teacher = ? AND text = ?"
            found = {
                text: row[0] for text in texts if (row := store.execute(query, (self.name, text)).fetchone())
            }
            wanted = dict.fromkeys(texts)
            missing = [text for text in wanted if text not in found]
            if missing:
                self.fetch(progress)
            for batch in self._batches(missing, self.encoder.tokenizer) if missing else ():
                progress(stage, len(found), len(wanted))
                vectors = self.encoder.encode(batch, batch_size=len(batch), show_progress_bar=False)
                fresh = {t: v.astype(np.float16).tobytes() for t, v in zip(batch, vectors, strict=True)}
                with store:
                    rows = [(self.name, text, vector) for text, vector in fresh.items()]
                    store.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?, ?)", rows)
                found |= fresh
        packed = np.frombuffer(b"".join(found[text] for text in texts), dtype=np.float16)
        return packed.reshape(len(texts), -1).astype(np.float32)

    @staticmethod
    def _batches(texts: list[str], tokenizer: Any) -> list[list[str]]:
        """Return texts of equal length in tokens, so that no time goes to padding."""
        by_length = defaultdict(list)
        for text, ids in zip(texts, tokenizer(texts, truncation=True)["input_ids"], strict=True):
            by_length[len(ids)].append(text)
        batches = []
        for length, group in by_length.items():
            size = max(1, _TOKENS_A_BATCH // length)
            batches += [group[start : start + size] for start in range(0, len(group), size)]
        return batches
