"""Parallel text, tokenised once into a scratch file and read back in shuffled blocks.

Memory holds the distinct words and one pool of rows, whatever the size of the corpus.
"""

import hashlib
import zlib
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import combinations, count
from tempfile import TemporaryFile, gettempdir

import numpy as np
import pandas as pd
from scipy import sparse

from mbay_core.errors import MBayError, Progress, silent
from mbay_core.text.bulk import count_pieces
from mbay_core.text.tokens import words_in
from mbay_core.text.vocabulary import Numbering, number_rows, tally_spellings

_BLOCK = 32  # rows that stay together, so that neighbouring sentences can be joined
_BLOCKS_A_POOL = 2048

HELD_OUT_KEPT = 512  # of the held-out rows, those with the lowest draws are kept to measure on
_ONE_IN = 64


@dataclass(frozen=True, eq=False)
class Pool:
    counts: sparse.csr_matrix  # (rows, spellings of all languages)
    continues: np.ndarray  # whether a row may be joined to the one before it

    def joined(self, passage: float, random: np.random.Generator) -> sparse.csr_matrix:
        """Sum neighbouring rows into passages of `passage` rows on average."""
        starts = np.flatnonzero(~self.continues | (random.random(len(self.continues)) * passage < 1))
        ends = self.counts.indptr[np.append(starts, len(self.continues))]
        shape = (len(starts), self.counts.shape[1])
        return sparse.csr_matrix((self.counts.data, self.counts.indices, ends), shape=shape)


class ParallelStore:
    def __init__(self, tables: Iterable[pd.DataFrame], progress: Progress = silent) -> None:
        """`tables` have a text column for each language, "" for a gap, and maybe a column `doc`."""
        self._file = TemporaryFile()  # noqa: SIM115 (closed by `close`)
        self._block_ends, self._block_rows = array("q", [0]), array("B")
        self._held_out: list[tuple[int, np.ndarray]] = []
        self._totals = np.zeros(0, dtype=np.int64)
        self._digest = hashlib.sha256()
        self.columns: dict[str, dict[str, int]] = defaultdict(dict)  # by language and spelling
        self.links: Counter[tuple[str, str]] = Counter()  # rows that each two languages share
        self.rows = 0
        self.rows_without_translation = 0
        for table in tables:
            progress("Reading parallel text", self.rows, 0)
            self._add(table)

    @property
    def width(self) -> int:
        return sum(map(len, self.columns.values()))

    @property
    def digest(self) -> str:
        return self._digest.hexdigest()[:16]

    def close(self) -> None:
        with suppress(OSError):  # a full disk has been reported already
            self._file.close()

    def tally(self, language: str) -> tuple[Counter[str], dict[str, str]]:
        """Return the count of each folded word in the training rows, and its commonest spelling."""
        totals, columns = self._totals.tolist(), self.columns.get(language, {})
        return tally_spellings(
            {spelling: totals[column] for spelling, column in columns.items() if totals[column]}
        )

    def held_out(self) -> sparse.csr_matrix:
        rows = [row for _, row in self._held_out]
        return self._matrix(rows, np.array([len(row) for row in rows], dtype=np.int64))

    def pools(self, random: np.random.Generator) -> Iterator[Pool]:
        """Yield every training row once, in pools of equal size drawn from all over the corpus."""
        order = random.permutation(len(self._block_rows))
        for chosen in np.array_split(order, -(-len(order) // _BLOCKS_A_POOL)):
            yield self._read(np.sort(chosen).tolist())

    def _read(self, blocks: list[int]) -> Pool:
        headers, bodies = [], []
        for number in blocks:
            start, end = self._block_ends[number : number + 2]
            self._file.seek(start)
            content, rows = np.frombuffer(self._file.read(end - start), np.int32), self._block_rows[number]
            headers.append(content[: 2 * rows])
            bodies.append(content[2 * rows :])
        sizes, continues = np.concatenate(headers).reshape(-1, 2).T
        return Pool(self._matrix(bodies, sizes), continues.astype(bool))

    def _matrix(self, columns: list[np.ndarray], sizes: np.ndarray) -> sparse.csr_matrix:
        flat = np.concatenate([np.zeros(0, dtype=np.int32), *columns])
        ends = np.concatenate([[0], np.cumsum(sizes)])
        return sparse.csr_matrix((np.ones(len(flat), np.float32), flat, ends), shape=(len(sizes), self.width))

    def _add(self, table: pd.DataFrame) -> None:
        languages = [name for name in table.columns if name != "doc"]
        parts = [self._tokenised(table[code].tolist(), code) for code in languages]
        for part in parts:
            part.resize(len(table), self.width)
        present = np.stack([part.getnnz(axis=1) > 0 for part in parts], axis=1)
        usable = present.sum(axis=1) > 1
        self.rows_without_translation += int((~usable).sum())
        held, draws = draw_rows(table)
        held &= usable
        kept = np.flatnonzero(usable & ~held)
        counts = sum(parts[1:], start=parts[0])
        flat, ends = _occurrences(counts[held])
        self._held_out += zip(draws[held].tolist(), map(np.copy, np.split(flat, ends[1:-1])), strict=False)
        self._held_out = sorted(self._held_out, key=lambda entry: entry[0])[:HELD_OUT_KEPT]
        self._totals = np.pad(self._totals, (0, self.width - len(self._totals)))
        flat, ends = _occurrences(counts[kept])
        self._totals += np.bincount(flat, minlength=self.width)
        for (i, one), (j, other) in combinations(enumerate(languages), 2):
            if shared := int((present[kept, i] & present[kept, j]).sum()):
                self.links[min(one, other), max(one, other)] += shared
        continues = np.zeros(len(kept), dtype=bool)
        continues[1:] = (present[kept[1:]] == present[kept[:-1]]).all(axis=1)
        if "doc" in table.columns:
            document = table["doc"].to_numpy()[kept]
            continues[1:] &= document[1:] == document[:-1]
        continues[::_BLOCK] = False
        self._write(flat, ends, continues)

    def _tokenised(self, texts: list[str], language: str) -> sparse.csr_matrix:
        (by_piece, pieces), spelled = count_pieces(texts, language), Numbering()
        by_spelling = by_piece @ number_rows(map(words_in, pieces.to_pylist()), spelled).astype(np.float32)
        columns = self.columns[language]
        columns.update(zip([spelling for spelling in spelled if spelling not in columns], count(self.width)))
        shared = np.array([columns[spelling] for spelling in spelled], dtype=np.int32)
        self._digest.update("\n".join([language, *spelled]).encode())
        arrays = (by_spelling.data, shared[by_spelling.indices], by_spelling.indptr)
        return sparse.csr_matrix(arrays, shape=(len(texts), self.width))

    def _write(self, flat: np.ndarray, ends: np.ndarray, continues: np.ndarray) -> None:
        header = np.stack([np.diff(ends), continues], axis=1).astype(np.int32)
        for start in range(0, len(header), _BLOCK):
            stop = min(start + _BLOCK, len(header))
            content = header[start:stop].tobytes() + flat[ends[start] : ends[stop]].tobytes()
            try:
                self._file.write(content)
            except OSError as error:
                raise MBayError(
                    f"Cannot keep the tokenised text in {gettempdir()}: {error.strerror}. "
                    "Set TMPDIR to a folder with more room."
                ) from error
            self._block_ends.append(self._block_ends[-1] + len(content))
            self._block_rows.append(stop - start)
            self._digest.update(content)
        self.rows += len(header)


def _occurrences(counts: sparse.csr_matrix) -> tuple[np.ndarray, np.ndarray]:
    """Return a column for each occurrence, so that the file needs no counts, and the rows' bounds."""
    times = counts.data.astype(np.intp)
    return np.repeat(counts.indices.astype(np.int32), times), np.append(0, times.cumsum())[counts.indptr]


def draw_rows(table: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """Return which rows are held out, and each row's draw.

    Sentences recur across files, so a row is drawn by its text: the English one if there is one.
    """
    codes = sorted((name for name in table.columns if name != "doc"), key=lambda code: (code != "en", code))
    pivots = (next(filter(None, row), "") for row in zip(*(table[c].tolist() for c in codes), strict=True))
    draws = np.array([zlib.crc32(text.strip().encode(errors="replace")) for text in pivots], dtype=np.int64)
    return draws % _ONE_IN == 0, draws
