import json

import pytest

from tests.bridge.client import Bridge


@pytest.fixture
def fill(kemory):
    """Import texts, or rows with more than a text."""

    def add(*rows, **how):
        rows = [row if isinstance(row, dict) else {"content": row} for row in rows]
        kemory("import", "-", stdin=json.dumps(rows), **how)

    return add


@pytest.fixture
def bridge():
    with Bridge() as bridge:
        yield bridge


@pytest.fixture
def found(bridge):
    def search(query, **filters):
        page = bridge.data("recall_memory", query=query, **filters)
        return [memory["content"] for memory in page["items"]]

    return search
