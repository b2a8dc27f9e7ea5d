"""Which rows of parallel text no encoder trains on."""

import zlib

import numpy as np
import pandas as pd

HELD_OUT_KEPT = 512  # of the held-out rows, those with the lowest draws are kept to measure on
_ONE_IN = 64


def draw_rows(table: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """Which rows are held out, and each row's draw.

    Sentences recur across files, so a row is drawn by its text: the English one if there is one.
    """
    codes = sorted((name for name in table.columns if name != "doc"), key=lambda code: (code != "en", code))
    pivots = (next(filter(None, row), "") for row in zip(*(table[c].tolist() for c in codes), strict=True))
    draws = np.array([zlib.crc32(text.strip().encode(errors="replace")) for text in pivots], dtype=np.int64)
    return draws % _ONE_IN == 0, draws
