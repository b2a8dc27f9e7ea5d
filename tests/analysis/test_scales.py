"""How a column's cells become ratings: locales, codes for no answer, two scales, words and value labels."""

import numpy as np
import pandas as pd
import pytest

from mbay_app.analysis.ratings import Scale, as_rating, blank_scale, survey_weights
from mbay_app.analysis.trends import by_value
from mbay_core import Corpus, MBayError, read_corpus
from mbay_core.io import concatenate
from tests.io.samples import statistics

nan = np.nan
STARS = dict(zip(range(1, 6), [40, 30, 50, 130, 250], strict=True))
NPS = dict(zip(range(11), [30, 8, 10, 12, 12, 45, 25, 50, 85, 70, 150], strict=True))


def spread(counts):
    return [str(value) for value, count in counts.items() for _ in range(count)]


def rating_of(cells, scale=None, **others):
    return as_rating(pd.DataFrame({"x": cells, **others}), "x", scale and Scale.parse(scale))


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        ("1.234; 980; 2.500", [1234, 980, 2500]),
        ("1,234; 980; 2,500", [1234, 980, 2500]),
        ("1.234; 980; 2.5", [1.234, 980, 2.5]),
        ("1.234; 980; 2,5", [1234, 980, 2.5]),
        ("1.234; 0.980; 2.500", [1.234, 0.98, 2.5]),
        ("4.125; 4; 3.375", [4.125, 4, 3.375]),
        ("1.234.567; 1.200; -3.000", [1234567, 1200, -3000]),
        ("４．５; ٣; 2", [4.5, 3, 2]),
        ("4.5; 3.25; 4,5", [4.5, 3.25, 4.5]),
        ("1 234,50 €; 980 €; 12\u202f000,00 €", [1234.5, 980, 12000]),
        ("$45,000; $52,500; -$1,000", [45000, 52500, -1000]),
        ("1'234.50; 12; −20.5", [1234.5, 12, -20.5]),
        ("1,23,456; 2,500; 1e3", [123456, 2500, 1000]),
        ("4.0 out of 5 stars; 5 von 5; 3星; 2*", [4, 5, 3, 2]),
        ("5 - very satisfied; 1 = poor; Good (4); 6 - Don't know", [5, 1, 4, nan]),
    ],
)
def test_a_columns_numbers_are_read_in_one_locale(cells, values):
    np.testing.assert_array_equal(rating_of(cells.split("; ")).values, values)


@pytest.mark.parametrize("cells", ["1.234; 2.500; 3.750", "1.234; 4,5; 3.5", "1.234; 2; 2.500"])
def test_a_column_that_could_be_read_in_two_ways_is_refused(cells):
    with pytest.raises(MBayError, match=r"'x', '1.234' can mean 1.234 or 1234"):
        rating_of(cells.split("; "))


def test_typed_numbers_are_what_they_are():
    np.testing.assert_array_equal(rating_of([1.234, 980, 2.125]).values, [1.234, 980, 2.125])


def test_weights_and_ranges_read_numbers_alike():
    table = pd.DataFrame({"id": [*"abc"], "w": ["1.234", "980", "2.500"], "v": ["1,250", "1,125", "2,500"]})
    assert survey_weights(table, "w").tolist() == [1234, 980, 2500]
    assert survey_weights(table, "v").tolist() == [1.25, 1.125, 2.5]  # only their ratios matter
    assert by_value(table["w"]).categories.tolist() == ["980", "1.234", "2.500"]
    amounts = pd.Series([f"{n:,}".replace(",", ".") for n in range(100, 2100, 100)])
    assert by_value(amounts).categories[[0, 2, 4]].tolist() == [
        "100 to 400",
        "900 to 1.200",
        "1.700 to 2.000",
    ]


AMOUNTS = dict.fromkeys(range(0, 3000, 7), 1)


@pytest.mark.parametrize(
    ("answers", "codes", "stated"),
    [
        (STARS, [-99], "is 1 to 5"),
        (STARS, [-1, -2, 99], "is 1 to 5"),
        (STARS, [7, 8, 9], "is 1 to 5"),
        (STARS, ["don't know", "N/A", "weiß nicht", "-"], "is 1 to 5"),
        (NPS, [98, 99], "is 0 to 10"),
        (NPS, [-1, 77, 88, 999], "is 0 to 10"),
        (NPS, [-9], "is 0 to 10"),
        (dict.fromkeys(range(-2, 3), 20), [-99, -9, 9], "is −2 to 2"),
        (dict.fromkeys(range(101), 3), [-1, 999], "is 0 to 100"),
        (dict.fromkeys(range(18, 80), 3), [99], "run from 18 to 79"),
        (AMOUNTS, [-99, 9999], "run from 0 to 2,996"),
    ],
)
def test_codes_for_no_answer_are_left_out_and_counted(answers, codes, stated):
    rating = rating_of(spread(answers | dict.fromkeys(codes, 40)))
    assert np.nanmean(rating.values) == pytest.approx(
        np.average(list(answers), weights=list(answers.values()))
    )
    assert f"{stated}. Documents left out: {40 * len(codes)} with no answer" in rating.describe()
    assert "left out" not in rating.describe(np.arange(10))


@pytest.mark.parametrize(
    "counts",
    [
        NPS,
        dict(zip(range(11), [300, 100, 80, 70, 50, 110, 30, 30, 40, 20, 50], strict=True)),  # angry customers
        dict(zip(range(1, 11), [50, 120, 260, 300, 230, 90, 25, 6, 2, 1], strict=True)),
        dict(zip(range(1, 11), [900, 200, 90, 50, 160, 20, 25, 40, 60, 400], strict=True)),
        dict.fromkeys(range(1, 10), 20),
        dict.fromkeys(range(100), 3),
        dict.fromkeys(range(0, 101, 5), 20),
        dict.fromkeys(range(-100, 101), 2),
        dict.fromkeys(range(-5, 6), 20),
        {-1: 10, 0: 30, 1: 60},
        {-1: 10, 1: 60},
        {1: 2, 2: 1, 3: 2, 5: 1, 8: 1, 9: 1},
        {9: 50, 19: 30, 49: 20, 99: 10},
        {199: 50, 299: 40, 499: 30, 599: 20, 799: 20, 999: 10},
        {1: 200, 2: 150, 3: 90, 4: 40, 5: 20, 7: 25},  # nights
        AMOUNTS | {99: 5, 999: 5},
    ],
)
def test_real_scales_and_amounts_lose_nothing(counts):
    rating = rating_of(cells := spread(counts))
    assert (rating.values.tolist(), rating.notice) == (list(map(float, cells)), "")


def test_a_slip_among_stars_is_left_out():
    assert "2 not on the scale ('45', '7')" in rating_of(spread(STARS | {45: 1, 7: 1})).describe()
    assert np.nanmean(rating_of(spread({3: 10, 4: 10, 5: 10, -99: 5, -375: 1})).values) == 4


TO_TEN = dict(zip(range(1, 11), [6, 4, 3, 4, 5, 5, 8, 12, 13, 10], strict=True))
MIXED = spread(STARS) + spread(TO_TEN)


@pytest.mark.parametrize(
    ("others", "where"),
    [
        ({"date": pd.to_datetime(["2024-01-05"] * 500 + ["2024-06-09"] * 70)}, "dated from 2024-06-09"),
        ({"date": pd.to_datetime(["2024-01-05"] * 500 + ["2020-03-01"] * 70)}, "dated up to 2020-03-01"),
        ({"site": [*"ab"] * 250 + ["c"] * 70}, "whose site is 'c'"),
    ],
)
def test_a_second_scale_is_left_out_whole_where_a_date_or_column_shows_it(others, where):
    rating = rating_of(MIXED, **others)
    np.testing.assert_array_equal(rating.values, [*map(float, spread(STARS)), *[nan] * 70])
    assert f"two scales, to 5 and to 10. Documents {where} are on the one to 10" in rating.notice
    assert rating.describe() == "The scale of 'x' is 1 to 5. Documents left out: 70 on another scale."
    assert np.isfinite(rating_of(MIXED, "1,10", **others).values).all()


def test_the_commoner_scale_is_kept():
    rating = rating_of(spread(STARS) + spread(TO_TEN) * 20, site=["a"] * 500 + ["b"] * 1400)
    assert np.isfinite(rating.values).tolist() == [False] * 500 + [True] * 1400
    assert "is 1 to 10" in rating.describe()


def test_a_column_that_follows_from_the_rating_shows_no_second_scale():
    cells = spread(NPS)
    assert rating_of(cells, band=[int(cell) > 5 for cell in cells]).notice == ""


def test_two_scales_that_nothing_tells_apart_give_no_mean_until_the_scale_is_set():
    with pytest.raises(
        MBayError, match=r"two scales, to 5 and to 10: 522 values stop at 5, and 48 lie above"
    ):
        rating_of(MIXED, site=[*"ab"] * 285)
    assert "48 not on the scale" in rating_of(MIXED, "1,5").describe()


def test_scales_that_are_spelled_out_are_told_apart():
    rating = rating_of(["4/5", "8/10", "2/5", "3/10", "5 out of 5"])
    np.testing.assert_array_equal(rating.values, [4, nan, 2, nan, 5])
    assert "two scales, to 5 and to 10" in rating.notice


@pytest.mark.parametrize(
    "scale",
    [
        "Very dissatisfied; Dissatisfied; Neither satisfied nor dissatisfied; Satisfied; Very satisfied",
        "Strongly disagree; Disagree; Somewhat disagree; Neutral; Somewhat agree; Agree; Strongly agree",
        "Poor; Fair; Good; Very good; Excellent",
        "very_poor; poor; satisfactory; good; VeryGood",
        "Never; Monthly; Weekly; Daily",
        "Terrible; Poor; Average; Good; Excellent",
        "Far below average; Below average; Average; Above average; Far above average",
        "Never; Rarely; Sometimes; Often; Almost always; Always",
        "Not at all likely; Slightly likely; Moderately likely; Very likely; Extremely likely",
        "Not at all clean; Not very clean; Somewhat clean; Very clean",
        "Definitely not; Probably not; Might or might not; Probably yes; Definitely yes",
        "stimme überhaupt nicht zu; stimme eher nicht zu; teils/teils; stimme eher zu; stimme voll zu",
        "Sehr unzufrieden; Unzufrieden; Weder noch; Zufrieden; Sehr zufrieden",
        "Pas du tout d’accord; Plutôt pas d’accord; Plutôt d’accord; Tout à fait d’accord",
        "Totalmente en desacuerdo; En desacuerdo; Ni de acuerdo ni en desacuerdo; De acuerdo; Muy de acuerdo",
        "Per niente soddisfatto; Poco soddisfatto; Abbastanza soddisfatto; Molto soddisfatto",
        "Péssimo; Ruim; Regular; Bom; Ótimo",
        "Очень плохо; Плохо; Нормально; Хорошо; Отлично",
        "非常不满意; 不满意; 一般; 满意; 非常满意",
        "不満; やや不満; どちらともいえない; やや満足; 満足",
        "★☆☆☆☆; ★★☆☆☆; ★★★☆☆; ★★★★☆; ★★★★★",
        "⭐; ⭐️⭐️; ⭐⭐⭐",
        "😡; 🙁; 😐; 🙂; 😀",
    ],
)
def test_a_scale_in_words_is_put_in_order_and_the_order_is_stated(scale):
    steps = scale.split("; ")
    rating = rating_of(["Don't know", *reversed(steps)])
    np.testing.assert_array_equal(rating.values, [nan, *range(len(steps), 0, -1)])
    assert f"is {steps[0]!r} = 1, {steps[1]!r} = 2" in rating.describe()


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        ("Dissatisfied; Neutral; Satisfied; Very satisfied", [2, 3, 4, 5]),
        ("very bad; sehr schlecht; bad; gut; GOOD; très bien", [1, 1, 2, 3, 3, 4]),
        ("Not at all likely; 1; 2; 3; 4; Neutral; 6; 7; 8; 9; Extremely likely", range(11)),
        ("poor;  poor; fair;  fair; good;  good", [1, 1, 2, 2, 3, 3]),
        ("yes; no; don't know; no", [1, 0, nan, 0]),
    ],
)
def test_words_keep_their_places(cells, values):
    np.testing.assert_array_equal(rating_of(cells.split("; ")).values, values)


@pytest.mark.parametrize("cells", [["Poor", "Fair", "Good", "Stellar"], ["Soha", *"123456789", "Biztosan"]])
def test_a_step_that_is_not_understood_is_not_dropped(cells):
    with pytest.raises(MBayError, match=f"where on it to put '{cells[-1]}'"):
        rating_of(cells)


def test_the_user_can_give_any_words_an_order():
    cells = ["gold", "Bronze", "silver", "tin"]
    assert rating_of(cells) is None
    assert set(blank_scale(pd.DataFrame({"x": cells}), "x").words) == set(cells)
    np.testing.assert_array_equal(rating_of(cells, "bronze, silver, gold").values, [3, 1, 2, nan])
    assert rating_of(["Soha", *"1239", "Igen", "99"], "Soha=0,Igen=10").values[:6].tolist() == [
        0,
        1,
        2,
        3,
        9,
        10,
    ]


@pytest.mark.parametrize("suffix", ["sav", "dta"])
def test_spss_and_stata_scores_keep_their_labelled_ends_and_their_order(tmp_path, suffix):
    scores, grades = [*range(11), 10, 99], [1, 2, 3, 4] * 3 + [9]
    labels = {
        "nps": {0: "Soha", 10: "Biztosan", 99: "Nem tudom"},
        "grade": {1: "Tin", 2: "Bronze", 3: "Silver", 4: "Gold", 9: "Refused"},
    }
    columns = {"text": [f"The room {n} was fine" for n in scores], "nps": scores, "grade": grades}
    (path := tmp_path / f"a.{suffix}").write_bytes(statistics(suffix, columns, variable_value_labels=labels))
    read_corpus(path).table.to_parquet(tmp_path / "stored")  # as a project keeps it
    later = Corpus.from_table(pd.DataFrame({"text": ["More"], "nps": "4", "grade": "Gold"}))
    table = concatenate([Corpus(pd.read_parquet(tmp_path / "stored")), later]).table
    assert table["nps"][[0, 1, 10]].tolist() == ["0 - Soha", "1", "10 - Biztosan"]
    np.testing.assert_array_equal(as_rating(table, "nps").values, [*scores[:-1], nan, 4])
    np.testing.assert_array_equal(as_rating(table, "grade").values, [*grades[:-1], nan, 4])
    assert "is 0 to 10" in as_rating(table, "nps").describe()


def test_spss_values_that_are_declared_missing_are_left_out(tmp_path):
    columns = {"text": ["The room was fine"] * 4, "score": [1, 5, 6, 3]}
    (path := tmp_path / "a.sav").write_bytes(statistics("sav", columns, missing_ranges={"score": [6]}))
    assert "1 without a value" in as_rating(read_corpus(path).table, "score").describe()
