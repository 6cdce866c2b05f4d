"""Logs that cannot hold what users sent: an exception's or a library's message may quote it."""

import logging
import time
import traceback

log = logging.getLogger("kemory.server")

_TRUSTED = ("kemory", "uvicorn.error")

CONFIG = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"discreet": {"()": f"{__name__}.Discreet"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "discreet"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {"kemory": {"level": "INFO"}},
}


class Discreet(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        when = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(record.created))
        is_trusted = record.name.startswith(_TRUSTED)
        said = record.getMessage() if is_trusted else f"{record.pathname}:{record.lineno}"
        error = record.exc_info[1] if record.exc_info else None
        return "\n".join([f"{when} {record.levelname} {said.strip()}", *_trace(error)])


def _trace(error: BaseException | None) -> list[str]:
    """The type and place of an exception and of its causes."""
    lines: list[str] = []
    seen: set[int] = set()
    while error and id(error) not in seen:
        seen.add(id(error))
        lines.append(f"  {type(error).__module__}.{type(error).__qualname__}")
        for frame, line in traceback.walk_tb(error.__traceback__):
            lines.append(f"    {frame.f_code.co_filename}:{line} in {frame.f_code.co_name}")
        grouped = error.exceptions[0] if isinstance(error, BaseExceptionGroup) else None
        error = grouped or error.__cause__ or error.__context__
    return lines
