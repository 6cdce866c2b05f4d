"""Which toolsets are on, and where they keep their data."""

from collections.abc import Iterator

from kemory.auth import own_servers
from kemory.connect.doctor.findings import Context, Finding
from kemory.toolsets import catalog


def whereabouts(context: Context) -> Iterator[Finding]:
    environment = context.environment
    if not (environment and (names := catalog.enabled())):
        return
    where = f"their data is in the {environment.name} vault"
    if not (environment.is_embedded or own_servers.serves(environment)):
        where = f"their data stays on this machine, because {environment.name} cannot hold it"
    yield Finding("toolsets", "pass", f"{', '.join(names)}: {where}")
