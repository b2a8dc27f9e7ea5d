from dataclasses import replace
from datetime import date

import numpy as np
import pandas as pd
import pytest

from mbay_app.analysis.overview import (
    Filters,
    document_report,
    filter_choices,
    language_report,
)
from mbay_core import Posteriors
from mbay_core.io.corpus import Corpus

CORPUS = Corpus.from_table(
    pd.DataFrame(
        {
            "text": ["Größe (a+b)", "two", "three", "four"],
            "language": ["Deutsch", "", "", "sv"],
            "date": ["2024-03-05 23:30", "2024-03-06", None, "2024-03-01"],
            "shop": ["a", "a", "b", ""],
            "receipt": ["1", "2", "3", "4"],
        }
    )
)
POSTERIORS = replace(
    Posteriors.from_arrays([[1], [1], [1], [np.nan]], language=["de", "de", "en", "sv"]),
    language_confidence=np.array([1, 0.5, 0.9, 1]),
    tokens=np.array([3, 1, 1, 0]),
    coverage=np.array([0.4, 0.8, 1, 0]),
    note=np.array(["", "", "", "the model lacks Swedish (sv)"], dtype=object),
)


@pytest.mark.parametrize(
    ("filters", "rows"),
    [
        (Filters(), [0, 1, 2, 3]),
        (Filters(values=(("language", ("de",)),)), [0, 1]),
        (Filters(values=(("language", ("de", "sv")), ("shop", ("", "b")))), [3]),
        (Filters(days=(date(2024, 3, 2), date(2024, 3, 5))), [0]),
        (Filters(phrase="GRÖßE (A+"), [0]),
    ],
)
def test_filters_keep_the_documents_that_meet_every_condition(filters, rows):
    assert np.flatnonzero(filters.mask(CORPUS, POSTERIORS)).tolist() == rows


def test_only_columns_that_form_groups_are_offered():
    assert list(filter_choices(CORPUS, POSTERIORS)) == ["language", "shop"]


def test_confidence_counts_detected_documents_only_and_coverage_counted_ones():
    documents = document_report(CORPUS, POSTERIORS)
    languages = language_report(documents).set_index("language")

    german = languages.loc["German"]
    assert (german["documents"], german["detected"], german["confidence"], german["unsure"]) == (2, 1, 0.5, 1)
    assert (german["coverage"], german["poorly_covered"]) == (pytest.approx(0.6), 1)
    assert np.isnan(languages.loc["Swedish", "coverage"])
    assert documents.loc[~documents["embedded"], "note"].tolist() == ["the model lacks Swedish (sv)"]
