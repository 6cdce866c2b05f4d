"""Starting the workers, and stopping them gracefully."""

import os
import signal
import socket
import sys
import tempfile
from contextlib import closing

import uvicorn

from kemory.errors import KemoryError
from kemory.server import logs
from kemory.server.options import Options
from kemory.server.store import open_store

GRACE_SECONDS = 20


def free_port(host: str, port: int) -> int:
    """`port`, or any free one for 0. Asked first, so that the error can name the next step."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        with socket.create_server((host, port), family=family) as listener:
            return int(listener.getsockname()[1])
    except OSError as error:
        cause = (error.strerror or str(error)).partition(" (")[0]
        raise KemoryError(
            f"Cannot listen on {host}, port {port}: {cause}. Choose another --host or --port."
        ) from None


def has_users(options: Options) -> bool:
    """Also brings the database up to date, and fails here if it cannot be used."""
    with closing(open_store(options.database)) as store, store.database() as database:
        return bool(database.value("SELECT count(*) FROM users"))


def serve(options: Options) -> None:
    options.hand_to_workers()
    # uvicorn raises the signal again once it has drained, which would skip the clean-up.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    with tempfile.TemporaryDirectory(prefix="kemory-", ignore_cleanup_errors=True) as figures:
        os.environ["PROMETHEUS_MULTIPROC_DIR"] = figures
        uvicorn.run(
            "kemory.server.app:create",
            factory=True,
            host=options.host,
            port=options.port,
            workers=options.workers,
            forwarded_allow_ips=options.proxies,
            ws="none",
            log_config=logs.CONFIG,
            access_log=False,
            server_header=False,
            timeout_graceful_shutdown=GRACE_SECONDS,
            timeout_worker_healthcheck=30,
        )
