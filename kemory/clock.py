"""Times as stored: UTC, ISO 8601, in one width so that they sort as text."""

from contextvars import ContextVar
from datetime import UTC, date, datetime, timedelta, tzinfo

from kemory.errors import UsageError

# What local means: this machine's zone, or on a server the caller's.
zone: ContextVar[tzinfo | None] = ContextVar("zone", default=None)
# A clock may be years ahead for a while. So nothing is deleted for its age until this many later
# rows agree on the time.
WITNESSES = 500


def now(plus_seconds: float = 0) -> str:
    return _stamp(datetime.now(UTC) + timedelta(seconds=plus_seconds))


def shifted(stamp: str, seconds: float) -> str:
    return _stamp(datetime.fromisoformat(stamp) + timedelta(seconds=seconds))


def after(stamp: str | None) -> str:
    """Now, but later than `stamp` even within its millisecond, or if the clock has gone back."""
    return max(now(), shifted(stamp, 0.001)) if stamp else now()


def parse(text: str) -> str:
    """The stored form of an ISO 8601 time. One without a zone is local."""
    try:
        moment = datetime.fromisoformat(text.strip())
        return _stamp(moment.replace(tzinfo=moment.tzinfo or zone.get()).astimezone(UTC))
    except ValueError, OverflowError, OSError:
        raise UsageError(f"{text!r} is not an ISO 8601 time, such as 2027-01-31T09:30Z.") from None


def local_day(stamp: str) -> str:
    return datetime.fromisoformat(stamp).astimezone(zone.get()).date().isoformat()


def today() -> date:
    return datetime.now(zone.get()).date()


def _stamp(moment: datetime) -> str:
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")
