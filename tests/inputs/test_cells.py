import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from reportgen.errors import DataError
from reportgen.inputs.cells.dates import years_of
from reportgen.inputs.cells.numbers import (
    MISSING_MARKS,
    MISSING_TO_PANDAS,
    MISSING_WORDS,
    numbers_of,
)
from reportgen.inputs.digest import content_sha256, printable_path
from reportgen.inputs.features import typed
from reportgen.inputs.table import cells_of

MOMENTS = pd.Series(pd.to_datetime(["2024-01-02", "2023-11-30", None, "1999-12-05"]))


def cells(values):
    return cells_of(values, "x", "X")


@pytest.mark.parametrize(
    ("spelled", "meant"),
    [
        (["1,234.5", "12", "1,000"], [1234.5, 12, 1000]),
        (["1.234,5", "12", "1.000"], [1234.5, 12, 1000]),
        (["1 234,5", "1\u202f234\u202f567", "1'234"], [1234.5, 1234567, 1234]),
        (["12,34,567", "0.5"], [1234567, 0.5]),
        (["(3.5)", "3.5-", "−3.5", "▲3.5", "+3.5"], [-3.5, -3.5, -3.5, -3.5, 3.5]),
        (["$5", "-$5", "5 €", "1,200円"], [5, -5, 5, 1200]),
        (["12.3%", "100 %"], [0.123, 1]),
        (["１２．５", "1E-3", ".5", "-inf"], [12.5, 0.001, 0.5, -np.inf]),
        (["1", "?", " ", "NA", "#DIV/0!", "-", None], [1, *[np.nan] * 6]),
        (["TRUE", "false", ""], [1, 0, np.nan]),
    ],
)
def test_numbers_are_read_exactly(spelled, meant):
    np.testing.assert_array_equal(numbers_of(cells(spelled)), meant)


@pytest.mark.parametrize("stray", ["1,5", "12 kg", "1.2.3", "yes", "0x10", "1 2"])
def test_what_is_not_a_number_is_never_read_as_one(stray):
    with pytest.raises(DataError, match="row 3, column 'x'"):
        numbers_of(cells(["1.5", "2.25", stray]))


@pytest.mark.parametrize(
    "spelling",
    [
        "%Y-%m-%d",
        "%Y/%m/%d",
        "%d/%m/%Y",
        "%m/%d/%y",
        "%d.%m.%Y",
        "%d-%b-%y",
        "%B %d, %Y",
        "%Y年%m月%d日",
        "%Y-%m-%dT09:00:00+09:00",
        "%m/%d/%Y 12:00 AM",
    ],
)
def test_a_date_is_the_same_number_however_it_is_spelled(spelling):
    years = years_of(cells(MOMENTS.dt.strftime(spelling)))
    np.testing.assert_array_equal(years, years_of(cells(MOMENTS)))
    np.testing.assert_allclose(years, [2024.003, 2023.912, np.nan, 1999.926], atol=0.003)


@pytest.mark.parametrize("dtype", [str, "datetime64[us]"])
def test_the_first_and_last_dates_of_a_database_are_read(dtype):
    days = np.array(["0001-01-01", "2024-02-29", "9999-12-31"], dtype=dtype)
    np.testing.assert_allclose(years_of(cells(days)), [1, 2024.16, 10_000], atol=0.01)


def test_the_hour_24_is_the_next_midnight():
    assert years_of(cells(["2024-02-28 24:00"])) == years_of(cells(["2024-02-29"]))


def test_the_cells_that_pandas_reads_as_missing_are_known():
    words = sorted(MISSING_TO_PANDAS | MISSING_MARKS | MISSING_WORDS)
    read = pd.read_csv(io.StringIO("".join(f"{word},1\n" for word in words)), header=None)
    assert set(np.array(words)[read[0].isna()]) == MISSING_TO_PANDAS


def test_arrow_timestamps_are_dates():
    years = years_of(cells(MOMENTS.astype("timestamp[ns][pyarrow]")))
    np.testing.assert_array_equal(years, years_of(cells(MOMENTS)))


@pytest.mark.parametrize("day", ["2023-02-29", "2023-13-01", "2023-00-10", "2023-01-00"])
def test_a_day_that_does_not_exist_is_refused(day):
    with pytest.raises(DataError, match="is not a date like the others"):
        years_of(cells(["2024-01-31"] * 20 + [day]))


def test_a_short_year_that_may_come_first_is_refused():
    with pytest.raises(DataError, match="'24/01/31' could have the year first"):
        years_of(cells(["24/01/31", "24/02/05", "23/12/17"]))
    assert years_of(cells(["31/01/24", "05/02/24", "17/12/23"])).round().tolist() == [2024] * 3


def test_dates_that_leave_the_month_open_are_refused():
    with pytest.raises(DataError, match=r"row 2.*'01/02/2024' could have the day or the month"):
        years_of(cells(["01/01/2024", "01/02/2024"]))


@pytest.mark.parametrize(
    ("values", "kind"),
    [
        (["0", "1", "2", "3+"] * 20, "category"),
        (["007", "120"], "category"),
        (["1.2.10", "1.3.11"], "category"),
        (["10-20-30", "40-50-60"], "category"),
        (["Yes", "No"], "category"),
        (["True", "False"], "number"),
        (["0", "0.5", "10"], "number"),
    ],
)
def test_a_column_is_typed_by_what_it_holds(values, kind):
    assert typed(cells(values), ())[0] == kind


def test_the_content_hash_ignores_how_values_are_stored():
    first = pd.DataFrame({"a b": [0.0, np.nan], "c": pd.Categorical(["x", "y"], ["y", "z", "x"])})
    second = pd.DataFrame({"C": pd.Categorical(["x", "y"]), "A_B": [-0.0, -np.nan]})
    assert content_sha256(first, {}) == content_sha256(second, {})


def test_a_path_never_shows_where_the_user_lives(tmp_path):
    assert printable_path("../data/a.csv", tmp_path) == "../data/a.csv"
    assert printable_path(str(tmp_path / "data" / "a.csv"), tmp_path) == "data/a.csv"
    for private in ("~/secret/a.csv", str(Path.home() / "a.csv"), "../../home/ada/a.csv"):
        assert printable_path(private, tmp_path) == "a.csv"
    assert printable_path(str(Path.home() / "a.csv"), Path.home().parent) == "a.csv"
