"""A cumulative export is recognised though its times are now on another clock."""

import pytest

from mbay_app.project.changes import compare
from tests.io.samples import delimited, read

ANSWERS = ["Good", "Fine", "Too slow"]


def export(folder, offsets, with_ids):
    rows = [
        [ANSWERS[row % 3], f"2024-03-{row + 1:02}T23:{row:02}:00{offset}", row + 1][: 2 + with_ids]
        for row, offset in enumerate(offsets)
    ]
    return read(folder, "a.csv", delimited([["text", "date", "id"][: 2 + with_ids], *rows]))


@pytest.mark.parametrize("with_ids", [True, False])
@pytest.mark.parametrize("earlier", ["one zone", "zones dropped", "on UTC"])
def test_known_rows_are_not_doubled_and_end_on_one_clock(tmp_path, earlier, with_ids):
    offsets = ["-05:00"] * 12 if earlier == "one zone" else ["-05:00", "+09:00"] * 6
    first = export(tmp_path, [""] * 12 if earlier == "zones dropped" else offsets, with_ids)
    second = export(tmp_path, [*offsets, "+09:00", "-05:00", "Z"], with_ids)
    intake = compare(first, second, ["a.csv"] * with_ids).intake()
    assert intake.added == 3
    assert intake.rows == ([] if earlier == "on UTC" else list(range(12)))
    assert intake.corpus.table["date"].tolist() == second.table["date"][-len(intake.corpus) :].tolist()
