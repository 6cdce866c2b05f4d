"""What `kemory server run` was told. Light to import, since the command's help shows it."""

import json
import os
from dataclasses import asdict, dataclass, field

MEBIBYTE = 1024 * 1024
_VARIABLE = "KEMORY_SERVER_OPTIONS"


@dataclass(frozen=True)
class Options:
    host: str = "127.0.0.1"
    port: int = 8100  # Where the `local` environment looks.
    workers: int = 1
    database: str | None = None
    issuer: str | None = None
    audience: str | None = None
    client_id: str = "kemory-cli"
    email_domains: list[str] = field(default_factory=list)
    public_url: str | None = None
    origins: list[str] = field(default_factory=list)
    toolsets: list[str] = field(default_factory=list)  # Beside memory.
    proxies: str = "127.0.0.1"
    max_body: int = 2 * MEBIBYTE  # The longest memory fits, with every character escaped.
    max_import: int = 64 * MEBIBYTE
    rate: int = 6000
    failure_rate: int = 120

    def hand_to_workers(self) -> None:
        os.environ[_VARIABLE] = json.dumps(asdict(self))


def handed_over() -> Options:
    return Options(**json.loads(os.environ[_VARIABLE]))
