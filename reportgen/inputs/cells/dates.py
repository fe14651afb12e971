"""Dates and durations as people write them."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from reportgen.inputs.cells.numbers import lowered
from reportgen.inputs.table import Cells, mask_of
from reportgen.rows import Floats

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = rf"(?:{'|'.join(_MONTHS)})[a-z]*"
_DATE = (
    r"^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
    rf"(?P<first>\d{{4}}|\d\d?|{_MONTH})(?:st|nd|rd|th)?(?P<mark>[-/. 年]) ?"
    rf"(?P<second>\d\d?|{_MONTH})(?:st|nd|rd|th)?[-/., 月]+"
    r"(?P<third>\d{4}|\d\d?)日?"
    r"(?:[t, ]+(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<seconds>\d\d(?:\.\d+)?))? ?(?P<half>[ap]m)?"
    r" ?(?:z|utc|gmt)?(?:(?P<sign>[+-])(?P<zone_hours>\d\d):?(?P<zone_minutes>\d\d)?)?)?$"
)
# As pandas, Python and spreadsheets write them: 1 days 02:30:00, "1 day, 2:30:00", 26:30:00.
_DURATION = (
    r"^(?:(?P<days>-?\d{1,9}) days?,? ?\+?)?"
    r"(?:(?P<sign>-?)(?P<hour>\d{1,9}):(?P<minute>[0-5]\d):(?P<seconds>[0-5]\d(?:\.\d+)?))?$"
)
_PERIOD = (
    r"^(?P<year>(?:19|20)\d\d)(?:年|[-/ ]?q(?P<quarter>[1-4])"
    r"|[-/.年m]?(?P<month>\d\d?)月?|(?P<packed>\d{4}))?$"
)
_SAMPLE_ROWS = 1000
_SECONDS_IN_A_YEAR = 365.2425 * 86_400
_MOSTLY = 0.9  # of the cells, for the rest to be mistakes in a column of dates


def years_of(cells: Cells) -> Floats | None:
    """Dates and times in years, such as 2024.5; None if the column holds something else."""
    if cells.values.dtype.kind == "M":
        return _years(_seconds(pd.to_datetime(cells.values, utc=True)))
    text = lowered(cells)
    if not _are_dates(pc.unique(text.drop_null()[:_SAMPLE_ROWS])):
        return None
    encoded = pc.dictionary_encode(text)
    rows = encoded.indices.fill_null(-1).to_numpy()
    readings = [np.append(seconds, np.nan)[rows] for seconds in _readings(encoded.dictionary)]
    seconds, other = sorted(readings, key=lambda reading: np.isnan(reading).sum())
    unread = np.isnan(seconds) & (rows >= 0)
    if unread.sum() > (1 - _MOSTLY) * (rows >= 0).sum():
        return None
    if unread.any():
        row = int(unread.argmax())
        raise cells.fault(
            row,
            f"{cells.shown(row)} is not a date like the others in this column. "
            "Correct the cell, or list the column in data.exclude or data.categorical.",
        )
    differs = (seconds != other) & (rows >= 0)
    if differs.any() and not np.isnan(other[rows >= 0]).any():
        row = int(differs.argmax())
        raise cells.fault(
            row,
            f"{cells.shown(row)} could have the day or the month first, and no date in the "
            "column tells. Save dates as 2024-01-31, or list the column in data.exclude.",
        )
    if _fits_year_first(encoded.dictionary, seconds):
        row = int((rows >= 0).argmax())
        raise cells.fault(
            row,
            f"{cells.shown(row)} could have the year first or last. "
            "Save dates as 2024-01-31, or list the column in data.exclude.",
        )
    return _years(seconds)


def years_of_periods(cells: Cells) -> Floats:
    """When 2024, 2024-03, 2024Q1, Mar 2024 or 20240131 starts; NaN for anything else."""
    encoded = pc.dictionary_encode(lowered(cells))
    text = pc.utf8_normalize(encoded.dictionary, "NFKC")
    parts = pc.extract_regex(text, _PERIOD)
    quarter, month, packed = (_number(parts, name) for name in ("quarter", "month", "packed"))
    days = pd.DataFrame({"year": _number(parts, "year"), "day": np.nan_to_num(packed % 100, nan=1)})
    days["month"] = np.nan_to_num(np.fmax.reduce([3 * quarter - 2, month, packed // 100]), nan=1)
    starts = pd.to_datetime(days, errors="coerce")
    for form in ("%m/%Y", "%b %Y", "%B %Y", "%b-%Y", "%b-%y"):
        starts = starts.fillna(pd.to_datetime(pd.Series(text), format=form, errors="coerce"))
    return _years(np.append(_seconds(starts), np.nan)[encoded.indices.fill_null(-1).to_numpy()])


def moments_of(years: Floats) -> np.ndarray:
    """The dates that such years stand for, to the millisecond."""
    return np.round((years - 1970) * _SECONDS_IN_A_YEAR * 1000).astype("M8[ms]")


def days_of(cells: Cells) -> Floats | None:
    """Durations and times of day in days; None if the column holds something else."""
    if cells.values.dtype.kind == "m":
        return (cells.values / pd.Timedelta(1, "s")).to_numpy(np.float64, na_value=np.nan) / 86_400
    text = lowered(cells)
    for some in (text.drop_null()[:_SAMPLE_ROWS], text):
        if not pc.all(pc.match_substring_regex(some, _DURATION)).as_py():
            return None
    parts = pc.extract_regex(text, _DURATION)
    days, hour, minute, seconds = _amounts(parts, "days", "hour", "minute", "seconds")
    clock = np.where(_has(parts, "sign", "-"), -1, 1) * (hour * 3600 + minute * 60 + seconds)
    return np.where(mask_of(text.is_valid()), days * 86_400 + clock, np.nan) / 86_400


def _fits_year_first(text: pa.Array, seconds: Floats) -> bool:
    """Whether dates such as 24/01/31 lie closer together as 2024-01-31 than as they were read."""
    short = r"^(\d\d[-/.]\d\d?[-/.]\d\d?\b)"
    if not mask_of(pc.match_substring_regex(text, short)).all():
        return False
    year_first, _ = _readings(pc.replace_substring_regex(text, short, r"20\1"))
    return bool(np.ptp(year_first) < np.nanmax(seconds) - np.nanmin(seconds))


def years_of_serials(serials: Floats) -> Floats:
    """The same for a spreadsheet's day numbers, in which 1 January 1970 is 25,569."""
    return _years((serials - 25_569) * 86_400)


def _years(seconds: Floats) -> Floats:
    return 1970 + seconds.round(3) / _SECONDS_IN_A_YEAR


def _seconds(moments: pd.Series) -> Floats:
    naive = pd.DatetimeIndex(moments).tz_localize(None).as_unit("us").to_numpy()
    return (naive - np.datetime64(0, "us")) / np.timedelta64(1, "s")


def _are_dates(text: pa.Array) -> bool:
    dated = mask_of(pc.match_substring_regex(pc.utf8_normalize(text, "NFKC"), _DATE))
    versions = mask_of(pc.match_substring_regex(text, r"^(\d\.\d+|\d\d\.\d)\.\d\d?$"))
    return len(text) > 0 and bool((dated & ~versions).mean() >= _MOSTLY)


def _readings(text: pa.Array) -> tuple[Floats, Floats]:
    """Seconds since 1970 with the day first, and with the month first, where that is open."""
    parts = pc.extract_regex(pc.utf8_normalize(text, "NFKC"), _DATE)
    first, second, third = (_number(parts, name) for name in ("first", "second", "third"))
    year_first = _has(parts, "first", r"\d{4}")
    year = np.where(year_first, first, third)
    has_century = year_first | _has(parts, "third", r"\d{4}")
    year = np.where(has_century, year, year + np.where(year < 69, 2000, 1900))
    month_named = _has(parts, "first", "[a-z]")
    day_leads = ~month_named & (_has(parts, "second", "[a-z]") | _has(parts, "mark", r"\."))
    # Before pandas 3 time ends in 2262, and databases write 9999-12-31 for "never".
    cycles, year = np.divmod(year - 1800, 400)  # after which the calendar repeats
    rest = cycles * 146_097 * 86_400 + _clock(parts)

    def reading(month_first: np.ndarray) -> Floats:
        month = np.where(month_first & ~year_first, first, second)
        day = np.where(year_first, third, np.where(month_first, second, first))
        days = pd.DataFrame({"year": year + 1800, "month": month, "day": day.clip(max=99)})
        return _seconds(pd.to_datetime(days, errors="coerce")) + rest

    return reading(month_named), reading(~day_leads)


def _clock(parts: pa.StructArray) -> Floats:
    """By sums, since pandas refuses 24:00."""
    hour, minute, seconds = _amounts(parts, "hour", "minute", "seconds")
    hour = np.where(_has(parts, "half", "m"), hour % 12 + 12 * _has(parts, "half", "p"), hour)
    zone = np.dot([60, 1], _amounts(parts, "zone_hours", "zone_minutes"))
    return (hour * 60 + minute - np.where(_has(parts, "sign", "-"), -zone, zone)) * 60 + seconds


def _amounts(parts: pa.StructArray, *names: str) -> list[Floats]:
    return [np.nan_to_num(_number(parts, name)) for name in names]


def _has(parts: pa.StructArray, name: str, pattern: str) -> np.ndarray:
    return mask_of(pc.match_substring_regex(pc.struct_field(parts, name), pattern))


def _number(parts: pa.StructArray, name: str) -> Floats:
    text = pc.struct_field(parts, name)
    digits = pc.cast(pc.if_else(_has(parts, name, r"\d"), text, None), pa.float64())
    month = pc.add(pc.index_in(pc.utf8_slice_codeunits(text, 0, 3), pa.array(_MONTHS)), 1.0)
    return pc.coalesce(digits, month).to_numpy(zero_copy_only=False)
