"""Dates and times as people write them, into whole numbers on a spec's clock."""

import re
from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import Any

from solver.model.clock import Clock, moment_text
from solver.spec.documents.nodes import DocNode
from solver.spec.errors import SpecError
from solver.spec.expressions.placing import errors_at

# These are compiled when they are first used, since most specs have no dates.
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_TIME = r"\d\d?(?::\d\d(?::\d\d(?:\.\d+)?)?(?: ?[ap]m)?| ?[ap]m)(?: ?(?:z|utc|[-+]\d\d(?::?\d\d)?))?"
# The parser would make a date of almost anything, such as 'May' or '3-4', so only these shapes reach it.
_DATE = (
    r"(?ai)(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
    r"(?:(?P<iso>\d{4})[-/.]\d\d?[-/.]\d\d?"
    r"|(?P<first>\d\d?)[-/.](?P<second>\d\d?)[-/.](?:\d{4}|(?P<short>\d\d))"
    rf"|(?:\d\d?(?:st|nd|rd|th|\.)?[- ]{_MONTH}|{_MONTH} \d\d?(?:st|nd|rd|th)?),?[- ](?:\d{{4}}|(?P<brief>\d\d)))"
    rf"(?:(?:t|,? | at ){_TIME})?"
)
_TIME_ALONE = f"(?ai){_TIME}"
_DURATION = r"(?a)(-?\d{1,6}) days? \+?(\d\d):(\d\d):(\d\d(?:\.\d+)?)"  # as pandas writes one
# A date with no year, or in another language.
_NEARLY_A_DATE = (
    rf"(?i)(?:[^\W\d]+\.?,? )?(?:\d\d?\W{{1,2}}\w+\W{{1,2}}20\d\d|20\d\d\D\d\d?\D\d\d?|\d\d?\.\d\d?\."
    rf"|\d\d?\.?[- ]{_MONTH}|{_MONTH} \d\d?)(?:[\WtT日].*)?"
)
_EXCEL_EPOCH, _UNIX_EPOCH, _MARGIN = datetime(1899, 12, 30), datetime(1970, 1, 1), timedelta(days=31)
_UNIT = r"(?:([1-9]\d{0,5}) *)?(second|minute|hour|day|week)s?"
_SOME_DAY = datetime(2000, 1, 1)
_ROUND_IT = "Round it, or give 'time' a smaller unit."
AS_ISO = "Write it year first, like 2027-03-01, or list its column under 'text'."


def read_clock(section: DocNode) -> tuple[Clock, range]:
    """The clock of a `time` section, and its domain."""
    first, last, unit = (section.value[key][1] for key in ("from", "to", "unit"))
    if not (match := re.fullmatch(_UNIT, unit.text.lower())):
        raise unit.error(f"there is no unit '{unit.text}'", "Write minute, hour, day, or a number like 15 minutes.")
    with errors_at(first):
        has_dates = not re.fullmatch(_TIME_ALONE, first.text)
        if (origin := _parse(first.text, has_dates, None, None)) is None:
            raise SpecError(f"'{first.text}' is not a date or a time", "Write it like 2027-03-01 06:00.")
    clock = Clock(origin, timedelta(**{f"{match[2]}s": int(match[1] or 1)}), has_dates)
    with errors_at(last):
        if not is_moment(clock, last.text) or (end := number_of(clock, last.text) or 0) < 0:
            raise SpecError(f"'{last.text}' is not a moment at or after '{first.text}'", "Write both in the same way.")
    return clock._replace(last=end), range(end + 1)


def is_day_first(texts: Iterable[str]) -> bool | None:
    """The order of day and month in one file; None if its dates show neither order, or both."""
    matches = (match for text in texts if (match := re.fullmatch(_DATE, _tidy(text))) and match["first"])
    seen = {int(m["first"]) > 12 for m in matches if max(int(m["first"]), int(m["second"])) > 12}
    return seen.pop() if len(seen) == 1 else None


def is_moment(clock: Clock, value: Any) -> bool:
    return isinstance(value, str) and bool(re.fullmatch(_DATE if clock.has_dates else _TIME_ALONE, _tidy(value)))


def resembles_date(clock: Clock, text: str) -> bool:
    """Whether a cell could be a date with no year, in another language, or in the numbers that programs keep."""
    if not clock.has_dates:
        return False
    if not re.fullmatch(r"\d{5,13}(?:\.\d+)?", text, re.A):
        return bool(re.fullmatch(_NEARLY_A_DATE, text))
    first = clock.origin.replace(tzinfo=None)
    lows, highs = _timestamps(first - _MARGIN), _timestamps(first + clock.last * clock.unit + _MARGIN)
    return any(clock.last < low <= float(text) <= high for low, high in zip(lows, highs))


def _timestamps(moment: datetime) -> tuple[float, ...]:
    """A moment as a spreadsheet's serial day, as YYYYMMDD, and as Unix time in seconds and milliseconds."""
    seconds = (moment - _UNIX_EPOCH).total_seconds()
    return (moment - _EXCEL_EPOCH).days, int(f"{moment:%Y%m%d}"), seconds, 1000 * seconds


def _tidy(text: str) -> str:
    return " ".join(text.split())


def number_of(clock: Clock, text: str, day_first: bool | None = None) -> int | None:
    """The units from the clock's origin to a date, or in a duration; None if the text is neither."""
    if match := re.fullmatch(_DURATION, text):
        days, hours, minutes, seconds = map(float, match.groups())
        number, rest = divmod(timedelta(days, seconds, minutes=minutes, hours=hours), clock.unit)
        if rest:
            raise SpecError(f"'{text}' is not a whole number of the time's unit", _ROUND_IT)
        return number
    if (moment := _parse(text, clock.has_dates, day_first, clock.origin.year)) is None:
        return None
    if (moment.tzinfo is None) != (clock.origin.tzinfo is None):
        raise SpecError(f"only one of '{text}' and the time's 'from' has a time zone", "Give both one, or neither.")
    number, rest = divmod(moment - clock.origin, clock.unit)
    if rest:
        before, after = (moment_text(clock.moment(n)) for n in (number, number + 1))
        raise SpecError(f"'{text}' falls between {before} and {after}", _ROUND_IT)
    return number


def _parse(written: str, has_dates: bool, day_first: bool | None, near_year: int | None) -> datetime | None:
    text = _tidy(written)
    if not (match := re.fullmatch(_DATE if has_dates else _TIME_ALONE, text)):
        return None
    from dateutil.parser import parse

    parts = match.groupdict()
    if parts.get("first"):
        first, second = int(parts["first"]), int(parts["second"])
        if day_first is None and first != second and max(first, second) <= 12:
            raise SpecError(f"'{written}' could be day-first or month-first", AS_ISO)
    try:
        moment = parse(text, default=_SOME_DAY, dayfirst=bool(day_first and parts.get("first")))
    except (ValueError, OverflowError):
        raise SpecError(f"'{written}' is not a date that exists", AS_ISO) from None
    short = parts.get("short") or parts.get("brief")
    if short and (near_year is None or abs(moment.year - near_year) > 1 or moment.year % 100 != int(short)):
        raise SpecError(f"the year of '{written}' is not clear", AS_ISO)
    return moment
