"""Prometheus figures, summed over the workers by way of files in a folder that run.py makes."""

from prometheus_client import CollectorRegistry, Counter, Histogram, generate_latest
from prometheus_client.multiprocess import MultiProcessCollector

_requests = Counter("kemory_requests", "HTTP requests.", ["method", "route", "status"])
_seconds = Histogram("kemory_request_seconds", "Time to answer.", ["method", "route"])
tool_calls = Counter("kemory_tool_calls", "MCP tool calls.", ["tool", "outcome"])


def note_request(method: str, route: str, status: int, seconds: float) -> None:
    _requests.labels(method, route, status).inc()
    _seconds.labels(method, route).observe(seconds)


def report() -> bytes:
    registry = CollectorRegistry()
    MultiProcessCollector(registry)  # type: ignore[no-untyped-call]
    return generate_latest(registry)
