"""The four corpora of feedback on which the figures that a client would quote are checked."""

from pathlib import Path

import pandas as pd

from tests.benchmarks._data import labelled, read_tsv


def reviews(data: Path) -> dict[str, pd.DataFrame]:
    """Each has the columns text and language, beside its own. Edits and translations are left out."""
    cebab = read_tsv(data / "tone" / "cebab.tsv.gz")
    tables = {
        "lounges": read_tsv(data / "tone" / "lounges.tsv.gz").assign(language="en"),
        "CEBaB": cebab.sort_values("id").drop_duplicates("original").assign(language="en"),
        "banking77": labelled(data, "banking77").query("split == 'test'"),
        "phones": labelled(data, "phones").query("pick == '1'"),
    }
    return {name: table.reset_index(drop=True) for name, table in tables.items()}
