"""The time that a query names: "yesterday", "last week", "in June", "3 May 2024", "2024-05-03"."""

import re
from datetime import date, timedelta

from kemory import clock
from kemory.errors import UsageError

_MONTHS = "january february march april may june july august september october november december"
_DAY = r"(\d{1,2})(?:st|nd|rd|th)?\b"
_NAMED = rf"\b(in )?(?:{_DAY} (?:of )?)?({_MONTHS.replace(' ', '|')})\b(?: {_DAY})?,? ?(\d{{4}})?"
_RELATIVE = {  # Days ago, from and to.
    "today": (0, 0),
    "yesterday": (1, 1),
    "last night": (1, 0),
    "this morning": (0, 0),
    "this week": (6, 0),
    "last week": (13, 3),
    "this month": (30, 0),
    "last month": (61, 14),
}
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_NUMBERS = ("a", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_UNITS = {"day": 1, "week": 7, "month": 30, "year": 365}
_FADE_DAYS = 14  # People speak of something for a while after it happened.


class Period:
    """With `any_year`, as for "in June", the same days of every year count."""

    def __init__(self, first: date, last: date, any_year: bool = False) -> None:
        self.first = first
        self.last = last
        self.any_year = any_year
        self.bounds = clock.parse(f"{first}T00:00"), clock.parse(f"{last}T23:59:59.999")
        self._fade = min(_FADE_DAYS, 1 + abs(clock.today() - first).days)

    def closeness(self, stamp: str) -> float:
        """1 within the period, fading to 0 around it."""
        day = date.fromisoformat(clock.local_day(stamp))
        after = (day - self.first).days
        if self.any_year:
            after = round((after + 180) % 365.25) - 180
        outside = max(-after, after - (self.last - self.first).days, 0)
        return max(0, 1 - outside / self._fade)


def named_in(query: str) -> Period | None:
    query, today = query.lower(), clock.today()
    try:
        if iso := re.search(r"\b\d{4}-\d\d-\d\d(?!\d)", query):
            return Period(date.fromisoformat(iso[0]), date.fromisoformat(iso[0]))
        if ago := re.search(r"\b(\w+) (day|week|month|year)s? ago\b", query):
            count = max(1, _NUMBERS.index(ago[1])) if ago[1] in _NUMBERS else int(ago[1])
            middle, slack = today - timedelta(count * _UNITS[ago[2]]), _UNITS[ago[2]] // 2
            return Period(middle - timedelta(slack), middle + timedelta(slack))
        for has_in, day_before, name, day_after, year in re.findall(_NAMED, query):
            day = day_before or day_after
            if name != "may" or has_in or day or year:
                month = _MONTHS.split().index(name) + 1
                latest_year = today.year - (month > today.month)
                first = date(int(year or latest_year), month, int(day or 1))
                return Period(first, first + timedelta(0 if day else 30), any_year=not year)
    except ValueError, OverflowError, UsageError:
        return None
    for number, name in enumerate(_WEEKDAYS):
        if f"last {name}" in query:
            then = today - timedelta((today.weekday() - number) % 7 or 7)
            return Period(then, then)
    for words, (start, end) in _RELATIVE.items():
        if words in query:
            return Period(today - timedelta(start), today - timedelta(end))
    return None
