import os
import uuid
from functools import partial
from unittest.mock import patch

import pytest

from kemory.auth import environments
from kemory.toolsets.team.tools import toolset
from kemory.vault import open_vault
from tests.remote.background import kill_children


class Member:
    """An agent that calls the tools, in this process."""

    def __init__(self, me, client="codex"):
        self.me = me
        self.key = os.environ.get("KEMORY_API_KEY", "")
        self.vault = open_vault(environments.choose(None), author=client)

    def call(self, name, /, **arguments):
        [tool] = (tool for tool in toolset.tools if tool.name == f"kemory_{name}")
        me = {"me": self.me} if "me" in tool.properties else {}
        with patch.dict(os.environ, KEMORY_API_KEY=self.key):  # It is read for each request.
            result = tool.call(self.vault, me | arguments)
        self.heard = result["content"][0]["text"]
        return result["structuredContent"]

    def post(self, *tasks, **more):
        tasks = [{"title": task} if isinstance(task, str) else task for task in tasks]
        return [task["id"] for task in self.call("post_tasks", tasks=tasks, **more)["tasks"]]

    def work(self, action, id=None, **more):
        return self.call("work_on_task", action=action, id=id, **more)["task"]

    def states(self):
        return {task["title"]: task["state"] for task in self.call("list_tasks")["tasks"]}

    def send(self, text, **more):
        return self.call("send_message", text=text, **more)

    def unread(self, **more):
        return [message["text"] for message in self.call("read_messages", **more)["messages"]]


@pytest.fixture
def member():
    made = []
    yield lambda *who: made.append(Member(*who)) or made[-1]
    for each in made:
        each.vault.close()


@pytest.fixture
def skip_ahead(monkeypatch):
    from kemory import clock

    now = clock.now

    def later(seconds, plus_seconds=0):
        return now(seconds + plus_seconds)

    return lambda seconds: monkeypatch.setattr(clock, "now", partial(later, seconds))


@pytest.fixture
def sign_up(server, home, monkeypatch):
    def add():
        email = f"{uuid.uuid4().hex}@example.com"
        key = server.add_user(email)
        monkeypatch.setenv("KEMORY_URL", server.url)
        monkeypatch.setenv("KEMORY_API_KEY", key)
        return email, key

    yield add
    kill_children(home)
