"""Teams' boards and messages on a server, and its stream of events."""

import json
import re
import uuid
from contextlib import ExitStack

import pytest

from kemory.errors import Forbidden
from tests.conftest import eventually
from tests.server.running import Server
from tests.team.conftest import member, sign_up  # noqa: F401

pytestmark = pytest.mark.real


def events(reply):
    event = {}
    for line in reply.iter_lines():
        name, _, value = line.partition(": ")
        if name:
            event[name] = json.loads(value) if name == "data" else value
        elif event:
            yield event
            event = {}


def test_boards_follow_teams_and_roles(server, sign_up, member, kemory):  # noqa: F811
    name = uuid.uuid4().hex[:8]
    team = server.admin("teams", "add", name)["team_id"]

    def joining(me, *role):
        email, _ = sign_up()
        if role:
            server.admin("teams", "add-member", name, email, *role[1:])
        return member(me)

    ada, outsider = joining("ada", "member"), joining("out")
    viewer, bo = joining("vi", "member", "--read-only"), joining("bo", "member")
    [shared] = ada.post("shared", team=team)
    ada.post("private")
    ada.send("hello", to="vi", team=team)
    ada.send("people?", to="human", team=team)
    assert outsider.states() == {}
    assert viewer.states() == bo.states() == {"shared": "ready"}
    assert (viewer.unread(), viewer.unread(), outsider.unread(after=0)) == (["hello"], [], [])
    with pytest.raises(Forbidden):
        viewer.work("claim")
    with pytest.raises(Forbidden):
        viewer.post("mine", team=team)
    viewer.post({"title": "own", "priority": "low"})
    assert viewer.work("claim")["title"] == "own"
    assert [message["text"] for message in kemory.json("inbox")["messages"]] == ["people?"]
    assert re.fullmatch(r"human-\w{8}", kemory.json("team", "claim")["task"]["holder"])
    assert kemory.json("team", "finish", shared)["task"]["state"] == "done"


def test_a_hook_delivers_a_servers_message_once(sign_up, member, kemory, home):  # noqa: F811
    sign_up()
    ada = member("ada", "opencode")
    ada.send("Rebase first", to="codex")

    def told():
        payload = {"session_id": "s1", "cwd": home, "prompt": "go on"}
        return kemory.hook("prompt", payload, agent="codex", env={"KEMORY_TOOLSETS": "team"})

    eventually(lambda: "Rebase first" in told())
    assert "Rebase first" not in told()
    eventually(lambda: ada.call("read_messages", after=0)["messages"][0]["state"] == "read")
    assert "Rebase first" not in told()


def test_events_cross_replicas_resume_and_end(server, sign_up, member, tmp_path):  # noqa: F811
    sign_up()
    member("stranger").post("not yours")
    _, key = sign_up()
    ada = member("ada")
    with Server(tmp_path / "replica", server.database) as replica:
        client = replica.client(key)
        assert replica.client(None).get("/events").status_code == 401
        assert client.get("/events", headers={"Last-Event-ID": "x"}).status_code == 400
        with client.stream("GET", "/events") as reply:
            stream = events(reply)
            assert next(stream)["event"] == "ready"
            ada.post("job")
            posted = next(event for event in stream if event["event"] == "task")
            assert posted["data"]["title"] == "job"
        ada.work("claim")
        with client.stream("GET", "/events", headers={"Last-Event-ID": posted["id"]}) as reply:
            stream = events(reply)
            assert next(e for e in stream if e["event"] == "task")["data"]["holder"] == "ada"
            [own] = client.get("/api/v1/agents").json()
            assert server.client(key).post(f"/api/v1/agents/{own['agent_id']}/revoke").is_success
            assert list(stream)[-1] == {"event": "end", "data": {"code": "signed_out"}}

        client = replica.client(sign_up()[1])
        with ExitStack() as stack:
            replies = [stack.enter_context(client.stream("GET", "/events")) for _ in range(9)]
            assert [reply.status_code for reply in replies] == [200] * 8 + [429]
            replica.process.terminate()
            replica.process.wait(15)  # Less than the grace that other requests get.
    assert "Traceback" not in replica.log
