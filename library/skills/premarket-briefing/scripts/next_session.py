"""Print the next New York Stock Exchange session and the one before it.

Usage: next_session.py [YYYY-MM-DDTHH:MM]   (New York time; the default is now)

It knows the regular holidays, but not early closes or one-off closures.
"""

import sys
from calendar import MONDAY, SATURDAY, SUNDAY, THURSDAY
from datetime import date, datetime, time, timedelta
from zoneinfo import ZoneInfo

DAY = timedelta(days=1)
OPEN, CLOSE = time(9, 30), time(16, 0)


def first(weekday: int, start: date) -> date:
    """Return the first such weekday on or after start."""
    return start + DAY * ((weekday - start.weekday()) % 7)


def observed(day: date) -> date:
    return day + DAY * {SATURDAY: -1, SUNDAY: 1}.get(day.weekday(), 0)


def easter(year: int) -> date:
    """Return the Sunday after the Gregorian calendar's paschal full moon."""
    golden, century = year % 19, year // 100
    moon = (century - century // 4 - (8 * century + 13) // 25 + 19 * golden + 15) % 30
    if moon == 29 or (moon == 28 and golden > 10):
        moon -= 1
    return first(SUNDAY, date(year, 3, 22) + DAY * moon)


def holidays(year: int) -> set[date]:
    return {
        # On a Saturday this falls into the year before, where it is not kept.
        observed(date(year, 1, 1)),
        first(MONDAY, date(year, 1, 15)),  # Martin Luther King Jr. Day
        first(MONDAY, date(year, 2, 15)),  # Washington's Birthday
        easter(year) - 2 * DAY,  # Good Friday
        first(MONDAY, date(year, 5, 25)),  # Memorial Day
        observed(date(year, 6, 19)),
        observed(date(year, 7, 4)),
        first(MONDAY, date(year, 9, 1)),  # Labor Day
        first(THURSDAY, date(year, 11, 22)),  # Thanksgiving
        observed(date(year, 12, 25)),
    }


def trading_day(day: date, step: timedelta) -> date:
    while day.weekday() >= SATURDAY or day in holidays(day.year):
        day += step
    return day


def main(args: list[str]) -> None:
    try:
        now = (
            datetime.fromisoformat(args[0])
            if args
            else datetime.now(ZoneInfo("America/New_York"))
        )
    except ValueError:
        sys.exit(__doc__)
    today = now.date()
    session = trading_day(today if now.time() < CLOSE else today + DAY, DAY)
    state = "already open" if session == today and now.time() >= OPEN else "opens 09:30"
    print(f"Now in New York: {now:%A %Y-%m-%d %H:%M}")
    print(f"Session: {session:%A %Y-%m-%d}, {state}")
    print(f"Last close: {trading_day(session - DAY, -DAY):%A %Y-%m-%d}")


if __name__ == "__main__":
    main(sys.argv[1:])
