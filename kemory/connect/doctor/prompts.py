"""The user's own prompt files."""

from collections.abc import Iterator

from kemory.connect.doctor.findings import Context, Finding, failed
from kemory.toolsets.prompts import library


def readable(_context: Context) -> Iterator[Finding]:
    prompts, faults = library.users()
    for path, fault in faults.items():
        yield failed("prompts", f"{path} is left out. {fault}", "Correct or remove it.")
    if prompts:
        yield Finding("prompts", "pass", f"your own: {', '.join(prompts)}")
