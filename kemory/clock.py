"""Times as stored: UTC, ISO 8601, in one width so that they sort as text."""

from datetime import UTC, datetime, timedelta

from kemory.errors import UsageError


def now(plus_seconds: float = 0) -> str:
    return _stamp(datetime.now(UTC) + timedelta(seconds=plus_seconds))


def parse(text: str) -> str:
    """The stored form of an ISO 8601 time. One without a zone is local."""
    try:
        return _stamp(datetime.fromisoformat(text.strip()).astimezone(UTC))
    except (ValueError, OverflowError, OSError):
        raise UsageError(f"{text!r} is not an ISO 8601 time, such as 2027-01-31T09:30Z.") from None


def local_day(stamp: str) -> str:
    return datetime.fromisoformat(stamp).astimezone().date().isoformat()


def _stamp(moment: datetime) -> str:
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")
