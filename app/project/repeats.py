"""Recognising the rows of a file as documents that came in before.

Nothing names a document reliably: ids restart, dates and statuses are updated, texts are edited, and "Good"
from two respondents is two answers. So whatever might name it, a *mark*, is believed only as far as the texts
bear it out. An id is believed if rows with the same id have the same text far more often than rows with
different ids do. Without such a mark, texts that occur once on each side anchor the rows around them, as in
a diff.
"""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property, lru_cache
from itertools import product

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mbay_core.io import OFFSET, STOCK, as_timedelta

from .batches import is_unread, is_whole_file

Rows = NDArray[np.intp]
Codes = NDArray[np.uint64]  # one a row: equal for equal cells, and 0 for an empty cell
Pairs = tuple[Rows, Rows]  # earlier rows, and the file's

NEW = -1
TELLING_BYTES = 30  # of text; two people seldom write so much alike
_BELIEVED = 0.5  # the part of the way from chance to full agreement, which is Cohen's kappa
_NEARLY_ALL = 0.95
_SAMPLE = 150  # pairs of texts, by which a mark is judged
_COMPARED = 1_000  # characters of a text
_AROUND = 3  # anchors on each side of a row, of which one shows that the file holds that stretch
_MIXER = np.uint64(0x9E3779B97F4A7C15)


class Cells:
    """Earlier and incoming documents in one table, with each column as codes."""

    def __init__(self, table: pd.DataFrame, batches: NDArray) -> None:
        self.texts, self.dates = table["text"].array, table["date"].to_numpy()
        # One export may be on UTC and the next not, so rows are recognised by their times as written.
        self.written = self.dates + as_timedelta(table[OFFSET]).to_numpy() if OFFSET in table else self.dates
        self.whole, self.unread = is_whole_file(table).to_numpy(), is_unread(table).to_numpy()
        starts = table["text"].str[:TELLING_BYTES].tolist()
        self.sizes = np.minimum([len(start.encode(errors="replace")) for start in starts], TELLING_BYTES)
        compared = table.columns.drop(["source", "note", "date", STOCK], errors="ignore")
        self.codes = {name: _codes(table[name]) for name in compared}
        # Excel drops an id's leading zeros or rounds it to 1.2E+17, and pandas gives it a decimal point.
        ids = table["id"].str.replace(r"^0*([0-9]+)(\.0)?$", r"\1", regex=True)
        self.codes["id"] = _codes(ids.mask(ids.str.fullmatch(r"\d[.,]\d+[Ee]\+\d+"), ""))
        self.files = _together([_codes(table["source"]), batches.astype(np.uint64) + 1])
        self.lines = pd.Series(self.files).groupby(self.files).cumcount().to_numpy(np.uint64) + 1


def recognise(cells: Cells, earlier: Rows, file: Rows, with_ids: bool) -> tuple[Rows, Rows]:
    """Return, for each row of a `file`, the `earlier` row that is the same document, or `NEW`.

    The second array has, for new rows, an earlier one that merely shares their id or their long text.
    """
    linking = _Linking(cells, earlier, file, with_ids)
    believed = [mark for mark in linking.marks() if linking.is_borne_out(mark)]
    for mark in believed:
        linking.link_unchanged_texts(mark)
    linking.link_anchors()
    linking.link_by_surroundings()
    for mark in believed:
        linking.link_edited_texts(mark)
    linking.link_edited_texts(linking.gaps())
    sure = linking.partner[file]
    linking.link_doubtful()
    return sure, np.where(sure == NEW, linking.partner[file], NEW)


def same_dates(times: NDArray[np.datetime64], earlier: Rows, file: Rows) -> Codes:
    """Return the dates as codes, as coarse as either side has them: Excel drops seconds, or the time."""
    for unit in ("D", "m", "s"):
        dates = times.astype(f"datetime64[{unit}]")
        is_empty = np.isnat(dates)
        if any(((dates[rows] == times[rows]) | is_empty[rows]).all() for rows in (earlier, file)):
            break
    return np.where(is_empty, 0, dates.view(np.int64) + 2**62).astype(np.uint64)


class _Linking:
    """The earlier rows and those of one file, which are paired one to one, the surest first."""

    def __init__(self, cells: Cells, earlier: Rows, file: Rows, with_ids: bool) -> None:
        self.cells, self.earlier, self.file, self.with_ids = cells, earlier, file, with_ids
        self.partner = np.full(len(cells.dates), NEW)  # on both sides
        self.text, self.id = cells.codes["text"], cells.codes["id"]
        # Ids that mbay made up say nothing, but a file's name does.
        if not (with_ids or cells.whole[file[0]]):
            self.id = np.zeros_like(self.id)
        self.date = same_dates(cells.written, earlier, file)
        self.columns = {
            name: codes
            for name, codes in (cells.codes | {"date": self.date}).items()
            if name != "text" and (with_ids or name != "id") and codes[file].any() and codes[earlier].any()
        }
        self.is_single = np.zeros(len(self.text), dtype=bool)  # its side has its text once
        for rows in (earlier, file):
            self.is_single[rows] = ~pd.Series(self.text[rows]).duplicated(keep=False) & (self.text[rows] > 0)
        self.is_telling = self.is_single & (cells.sizes >= TELLING_BYTES)
        if np.sign(np.diff(self._anchors()[0])).sum() < 0:  # one of the two has the newest first
            self.file = file[::-1]

    def marks(self) -> list[Codes]:
        """Return what might name a row: its id, a column that tells rows apart, and its place in its file."""
        dated = [_both(self.id, self.date)] * ("date" in self.columns)
        others = [own for name, own in self.columns.items() if name != "id" and self._tells_apart(own)]
        return [*dated, self.id, *others, self.cells.lines]

    def is_borne_out(self, mark: Codes) -> bool:
        """Say whether the rows that share a mark have alike texts, against what the wrong marks give."""
        if len(self._pairs(mark, self.text, *self.columns.values())[0]) == len(self.file):
            return True  # the very same file, even if all its answers are alike
        found, rank = np.unique(mark[self.earlier], return_inverse=True)
        found, rank = (found, rank) if found[0] else (found[1:], rank - 1)
        if not len(found):
            return False
        wrong = mark.copy()
        wrong[self.earlier] = np.where(rank < 0, 0, np.roll(found, len(found) // 2)[rank])
        chance = self._agreement(wrong) if len(found) > 1 else 0
        return self._agreement(mark) > _beyond(chance)

    def link_unchanged_texts(self, mark: Codes) -> None:
        """Of several waves with the same id and answer, the one with the file's anchors comes first."""
        shared = pd.Series(self.cells.files[self._anchors()[0]]).value_counts()
        elsewhere = ~np.isin(self.cells.files[self.earlier], shared.index[2 * shared >= shared.max()])
        at_home = mark.copy()
        at_home[self.earlier[elsewhere]] = 0
        for own, also in product((at_home, mark), (self.columns.values(), [self.date], [])):
            self._link(self._pairs(own, self.text, *also))

    def link_edited_texts(self, mark: Codes) -> None:
        """Link texts that are far more alike than others. An id that has held, and its date, need no text."""
        linked = self._linked()
        names = [own for own in self._names if _holds(own, linked)]
        for also in ([self.date], []):
            pairs = old, new = self._pairs(mark, *also)
            if not len(new):
                continue
            keep = (mark is self.id and _holds(mark, linked)) & ~self._differ(self.date, pairs)
            keep[~keep] = self._likeness((old[~keep], new[~keep])) > _beyond(self._usual_likeness)
            for own in names if mark is not self.id else ():
                keep &= ~self._differ(own, pairs)
            self._link((old[keep], new[keep]))

    def link_anchors(self) -> None:
        """Link the texts that each side has once, if they come in runs, or most long ones seem the same."""
        pairs = old, new = self._anchors()
        places = pd.Index(self.file).get_indexer(new)
        runs_on = np.diff(old) == np.diff(places)
        runs_on &= self.text[old[:-1] + 1] == self.text[self.file[places[:-1] + 1]]
        in_run, telling = np.zeros(len(new), dtype=bool), self.is_telling[new]
        in_run[1:] |= runs_on
        in_run[:-1] |= runs_on
        is_sure = (self.partner[new] == old) | (in_run & (telling | ~self._differ(self.date, pairs)))
        fewest = min(self.is_telling[rows].sum() for rows in self._sides)
        backed = (is_sure | self._exceed_chance(pairs))[telling]
        if telling.sum() > max(fewest / 2, 1) or 2 * backed.sum() > telling.sum():
            others = [telling & self._differ(own, pairs) for own in self._names]
            # Another id or date marks a copy by someone else, if it is the exception.
            copies = [own for own in others if own.sum() <= max((1 - _NEARLY_ALL) * telling.sum(), 1)]
            is_sure |= telling & ~np.any(copies, axis=0)
        is_sure &= (self.partner[old] == NEW) & (self.partner[new] == NEW)
        self._link((old[is_sure], new[is_sure]))

    def link_by_surroundings(self) -> None:
        """Link equal texts by the columns that have held so far, and by the anchors around them."""
        linked, every = self._linked(), list(self.columns.values())
        held = [own for own in every if _holds(own, linked)]
        is_named = bool(held) and len(linked[0]) > 0 and self._tells_apart(_together(held))
        self._link(self._pairs((self.is_telling | is_named).astype(np.uint64), self.text, *held))
        if not len(linked[0]):
            return
        anchors = self.is_telling | (self.is_single & (self.partner != NEW))
        above, below = self._nearest(anchors, 1), self._nearest(anchors, -1)
        for places in ([_both(above, below)], [above, below], [self._stretches()]):
            for columns, place in product((every, held), places):
                self._link(self._pairs(place, self.text, *columns))
        self._link(self._pairs(self.gaps(), self.text))

    def gaps(self) -> Codes:
        """Return a mark that is the same for rows between the same two linked rows."""
        return _both(*(self._nearest(self.partner != NEW, way) for way in (1, -1)))

    def link_doubtful(self) -> None:
        self._link(self._pairs(self.is_telling.astype(np.uint64), self.text))
        if _holds(self.id, self._linked()):
            pairs = old, new = self._pairs(self.id)
            alike = ~self._differ(self.cells.codes["language"], pairs)  # translations often share their id
            self._link((old[alike], new[alike]))

    def _anchors(self) -> Pairs:
        return _pairs(self.text, *(rows[self.is_single[rows]] for rows in self._sides))

    def _exceed_chance(self, anchors: Pairs) -> NDArray[np.bool_]:
        """Mark the anchors that share a date, or lack one and far outnumber the copies within each side."""
        if self.with_ids and not np.isin(self.id[self.file], self.id[self.earlier]).any():
            return np.zeros(len(anchors[0]), dtype=bool)  # under fresh ids they are copies, such as retweets
        long = (self.text[rows[self.cells.sizes[rows] >= TELLING_BYTES]] for rows in self._sides)
        copied = sum((np.unique(texts, return_counts=True)[1] > 1).sum() for texts in long)
        are_many = self.is_telling[anchors[1]].sum() > 2 * (copied + 1)
        return ~self._differ(self.date, anchors) & ("date" in self.columns or are_many)

    def _nearest(self, anchors: NDArray[np.bool_], way: int) -> Codes:
        """Return, as an earlier row counted from 1, the nearest anchor above (1) or below (-1) each row."""
        nearest = np.zeros(len(self.text), dtype=np.uint64)
        for rows, named in ((self.earlier, self.earlier), (self.file, self.partner[self.file])):
            own = pd.Series(named + 1).where(anchors[rows])[::way]
            nearest[rows] = own.groupby(self.cells.files[rows][::way]).ffill().fillna(0)[::way]
        return nearest

    def _stretches(self) -> Codes:
        """Mark the file's rows, and the earlier ones whose stretch it holds in whatever order."""
        files, marked = self.cells.files, np.ones(len(self.text), dtype=bool)
        marked[self.earlier] = np.isin(files[self.earlier], files[self._linked()[0]])
        found = pd.Series(self.partner[self.earlier] != NEW, self.earlier)[self.is_telling[self.earlier]]
        for way in (1, -1):
            near = found[::way].rolling(_AROUND, min_periods=1).max()
            marked[self.earlier[::way]] &= near.reindex(self.earlier[::way]).ffill().ne(0).to_numpy()
        return marked.astype(np.uint64)

    @cached_property
    def _usual_likeness(self) -> float:
        """How alike two different documents are. Forms and templates make them much so."""
        old, new = (rows[:: 1 + len(rows) // _SAMPLE] for rows in self._sides)
        pairs = old, new = old[np.arange(len(new)) % len(old)][::-1], np.roll(new, len(new) // 3)
        likeness = self._likeness(pairs)[self.text[old] != self.text[new]]
        return float(np.median(likeness)) if len(likeness) > 2 else 0

    def _agreement(self, mark: Codes) -> float:
        """Return how alike the texts are that a mark pairs, from 0 to 1. Longer texts count for more."""
        old, new = _pairs(_together([mark, self.text]), *(own[mark[own] > 0] for own in self._sides))
        rest = _pairs(mark, np.setdiff1d(self.earlier, old, True), np.setdiff1d(self.file, new, True))
        step = 1 + (len(new) + len(rest[0])) // _SAMPLE
        pairs = old, new = np.r_[old, rest[0]][::step], np.r_[new, rest[1]][::step]
        likeness, weights = self._likeness(pairs), np.maximum(self.cells.sizes[old], self.cells.sizes[new])
        # On another date, only the same long text speaks for the mark. The same short one says nothing.
        redated, same = self._differ(self.date, pairs), self.text[old] == self.text[new]
        weights[
            (redated & same & ~self.is_telling[new]) | self.cells.unread[old] | self.cells.unread[new]
        ] = 0
        likeness[redated & ~same] = 0
        return float(likeness @ weights / max(weights.sum(), 1))

    def _likeness(self, pairs: Pairs) -> NDArray[np.float64]:
        """Return 1 for the same text, and less for an edited one. A translation is another document."""
        (old, new), texts = pairs, self.cells.texts
        likeness = (self.text[old] == self.text[new]).astype(float)
        for index in np.flatnonzero((likeness == 0) & ~self._differ(self.cells.codes["language"], pairs)):
            first, second = (_pieces(texts[rows[index]][:_COMPARED]) for rows in pairs)
            likeness[index] = _NEARLY_ALL * 2 * len(first & second) / max(len(first) + len(second), 1)
        return likeness

    def _tells_apart(self, codes: Codes) -> bool:
        filled = (rows[codes[rows] > 0] for rows in (self.file, self.earlier))
        return all(
            len(pd.unique(_together([self.cells.files[rows], codes[rows]]))) >= _NEARLY_ALL * len(rows)
            for rows in filled
        )

    @staticmethod
    def _differ(codes: Codes, pairs: Pairs) -> NDArray[np.bool_]:
        old, new = (codes[rows] for rows in pairs)
        return (old != new) & (old > 0) & (new > 0)

    @property
    def _names(self) -> list[Codes]:
        return [self.columns[name] for name in ("id", "date") if name in self.columns]

    @property
    def _sides(self) -> Pairs:
        return self.earlier, self.file

    def _pairs(self, mark: Codes, *also: Codes) -> Pairs:
        """Pair the rows that are not linked yet, have a `mark`, and agree in it and in `also`."""
        old, new = (rows[(self.partner[rows] == NEW) & (mark[rows] > 0)] for rows in self._sides)
        old = old[pd.Index(mark[old]).isin(mark[new])]
        keys, rows = np.zeros_like(mark), np.r_[old, new]
        keys[rows] = _together(codes[rows] for codes in (mark, *also))
        return _pairs(keys, old, new)

    def _link(self, pairs: Pairs) -> None:
        self.partner[pairs[0]], self.partner[pairs[1]] = pairs[1], pairs[0]

    def _linked(self) -> Pairs:
        new = self.file[self.partner[self.file] != NEW]
        return self.partner[new], new


def _pairs(keys: Codes, old: Rows, new: Rows) -> Pairs:
    """Pair the first old row of each key with its first new row, the second with the second, and so on."""
    old, new = old[pd.Index(keys[old]).isin(keys[new])], new[keys[new] > 0]
    if not len(old):
        return old, new[:0]
    first, second = (
        _together([keys[rows], pd.Series(rows).groupby(keys[rows]).cumcount().to_numpy(np.uint64)])
        for rows in (old, new)
    )
    found = pd.Index(first).get_indexer(pd.Index(second))
    return old[found[found >= 0]], new[found >= 0]


def _beyond(chance: float) -> float:
    return chance + _BELIEVED * (1 - chance)


def _both(first: Codes, second: Codes) -> Codes:
    return np.where((first > 0) & (second > 0), _together([first, second]), 0)


def _holds(codes: Codes, pairs: Pairs) -> bool:
    """Say whether a column is the same in nearly all of these pairs."""
    return bool((codes[pairs[0]] == codes[pairs[1]]).sum() >= _NEARLY_ALL * len(pairs[0]))


def _codes(column: pd.Series) -> Codes:
    cells = column.astype("str")
    return (pd.factorize(cells.mask(cells == ""))[0] + 1).astype(np.uint64)


def _together(columns: Iterable[Codes]) -> Codes:
    mixed, *others = columns
    for codes in others:
        mixed = pd.util.hash_array(mixed) * _MIXER + codes + np.uint64(1)
    return mixed


@lru_cache(maxsize=2 * _SAMPLE)
def _pieces(text: str) -> frozenset[str]:
    """Return the runs of four characters, which need no spaces between words."""
    text = f" {' '.join(text.casefold().split())} "
    return frozenset(text[start : start + 4] for start in range(len(text) - 3))
