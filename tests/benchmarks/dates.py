"""How many locales' dates are read right, left unread, or read wrong.

The formats come from CLDR through Babel. The reader has its names from CLDR too, through ICU, so this shows
how they are put together, and not how people type. `tests/io/test_read_dates.py` has typed forms.
"""

import argparse
import random
from collections import Counter
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pandas as pd
from babel.dates import format_datetime

from mbay_core.errors import MBayError
from mbay_core.io.corpus import Log
from mbay_core.io.options import ReadOptions
from mbay_core.io.read import read_all
from mbay_core.io.sources import Upload

_LOCALES = """en en_GB en_IN en_AU en_CA de de_AT de_CH fr fr_CA es es_MX es_AR it pt pt_PT nl sv da nb fi
    pl cs sk sl hr sr bg ro hu el tr ru uk lt lv et ca eu he ar ar_EG ar_LB fa ur hi bn ta te mr th vi id ms
    fil sw am ja ko zh zh_TW"""
_OTHERS = """af az be bs cy ga gl gu hy is ka kk km kn lo mk ml my ne pa si so sq sr_Latn uz zu en_US en_ZA
    en_NZ en_SG de_LU fr_CH fr_BE es_CO es_CL es_US nl_BE it_CH zh_HK ar_MA"""
_ROWS = 24


def _outcome(cells: list[str], times: list[datetime], unit: str) -> str:
    table = pd.DataFrame({"text": [f"The parcel number {n} came late" for n in range(_ROWS)], "Q1": cells})
    try:
        corpus = read_all(Upload("a.csv", table.to_csv(index=False).encode()), ReadOptions(), Log())
    except MBayError:
        return "asked"
    dates = corpus.table["date"]
    if (dates.notna() & (dates != pd.Series(times).dt.floor(unit))).any():
        return "wrong"
    return "right" if dates.notna().all() else "unread"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--locales", default=_LOCALES)
    parser.add_argument("--others", dest="locales", action="store_const", const=_OTHERS, help="40 more")
    arguments = parser.parse_args()
    chance, zone, misses = random.Random(arguments.seed), ZoneInfo("Europe/Berlin"), []
    print("| Format | Right | Asked | Unread | Wrong |\n|---|---|---|---|---|")
    for form in ("short", "medium", "long", "full"):
        counts: Counter[str] = Counter()
        for locale in arguments.locales.split():
            times = [
                datetime(2024, 1, 1) + timedelta(seconds=chance.randrange(5 * 10**7)) for _ in range(_ROWS)
            ]
            cells = [format_datetime(time.replace(tzinfo=zone), form, locale=locale) for time in times]
            counts[outcome := _outcome(cells, times, "min" if form == "short" else "s")] += 1
            misses += [f"{outcome}: {locale} {cells[0]}"] * (outcome != "right")
        print(f"| {form} |", *(f"{counts[own]} |" for own in ("right", "asked", "unread", "wrong")))
    print("", *misses, sep="\n")


if __name__ == "__main__":
    main()
