"""Whether the source of this copy has something newer."""

from collections.abc import Iterator

from kemory.connect import origin, updates
from kemory.connect.doctor.findings import Context, Finding, failed


def up_to_date(_: Context) -> Iterator[Finding]:
    check, update = "cli up-to-date", updates.check(origin.find())
    if update.available:
        yield failed(check, update.detail, "Run `kemory upgrade`, which says how.")
    else:
        yield Finding(check, "skip" if update.available is None else "pass", update.detail)
