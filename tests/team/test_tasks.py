import json

import pytest

from kemory.errors import Conflict, RateLimited, UsageError
from kemory.toolsets.team.tools import toolset


def test_claims_go_by_priority_assignee_and_board(member):
    ada, bo = member("ada"), member("bo", "opencode")
    ada.post("first", "second", {"title": "now", "priority": "urgent"})
    [theirs] = ada.post({"title": "theirs", "assignee": "OpenCode", "priority": "urgent"})
    ada.post("elsewhere", board="docs")
    assert [ada.work("claim")["title"] for _ in range(3)] == ["now", "first", "second"]
    assert ada.work("claim") is None
    with pytest.raises(Conflict, match="assigned to opencode"):
        ada.work("claim", theirs)
    assert bo.work("claim")["title"] == "theirs"
    assert bo.work("claim", board="docs")["title"] == "elsewhere"


def test_only_the_holder_finishes_and_a_lease_runs_out(member, skip_ahead):
    ada, bo = member("ada"), member("bo")
    [id] = ada.post("job")
    ada.work("claim", lease_seconds=60)
    for action in ("claim", "done", "fail", "extend", "release", "cancel"):
        with pytest.raises(Conflict, match="held by ada"):
            bo.work(action, id)
    ada.work("extend", id[:8], lease_seconds=600)
    skip_ahead(300)
    assert bo.work("claim") is None
    skip_ahead(700)
    assert ada.states() == {"job": "ready"}
    assert bo.work("claim")["holder"] == "bo"
    with pytest.raises(Conflict, match="held by bo"):
        ada.work("done", id)
    skip_ahead(400 * 86_400)
    assert bo.work("done", id, note="Shipped")["result"] == "Shipped"


def test_a_failed_dependency_blocks_until_it_is_redone(member):
    ada = member("ada")
    a, _ = ada.post({"title": "a", "ref": "a"}, {"title": "b", "depends_on": ["a"]})
    ada.work("claim")
    ada.work("fail", a)
    assert ada.states() == {"a": "failed", "b": "blocked"}
    assert ada.work("claim") is None
    ada.work("reopen", a)
    assert ada.states() == {"a": "ready", "b": "waiting"}
    ada.work("done", ada.work("claim")["id"])
    assert ada.states() == {"a": "done", "b": "ready"}


def test_a_flow_shows_its_stages_and_closes_with_a_summary(member):
    ada, bo = member("ada"), member("bo")
    [gate] = ada.post("gate")
    [flow] = ada.post({"title": "release", "depends_on": [gate]})
    steps = [{"title": name, "ref": name, "parent": flow} for name in ("api", "ui", "ship")]
    steps[2]["depends_on"] = ["api", "ui"]
    ada.post(*steps)
    stages = ada.call("list_tasks", id=flow)["stages"]
    assert [[step["title"] for step in stage] for stage in stages] == [["api", "ui"], ["ship"]]
    assert ada.states()["api"] == "waiting"
    for who in (ada, ada, bo, bo):
        who.work("done", who.work("claim")["id"], note="ok")
    assert set(ada.states().values()) == {"done"}
    assert "3 of 3 steps done, by ada, bo." in bo.heard
    assert "ui: done by bo: ok" in bo.heard


def test_cancelling_a_flow_cancels_its_steps(member):
    ada = member("ada")
    step = {"title": "b", "parent": "f", "depends_on": ["a"]}
    flow, *_ = ada.post({"title": "f", "ref": "f"}, {"title": "a", "ref": "a", "parent": "f"}, step)
    assert "0 of 2 steps" in ada.work("cancel", flow)["result"]
    assert set(ada.states().values()) == {"cancelled"}


def test_a_bad_batch_posts_nothing(member):
    ada = member("ada")
    flow, later = ada.post({"title": "flow", "ref": "f"}, {"title": "later", "depends_on": ["f"]})
    for batch in (
        [{"ref": "a", "depends_on": ["b"]}, {"ref": "b", "depends_on": ["a"]}],
        [{"ref": "a", "parent": "a"}],
        [{"parent": flow, "depends_on": [later]}],
    ):
        with pytest.raises(UsageError, match="wait for each other"):
            ada.post("fine", *({"title": "t"} | task for task in batch))
    for task in ({"title": 3}, {"title": "x" * 201}, {"title": "t", "priority": [1]}, {"who": 1}):
        with pytest.raises(UsageError):
            ada.post("fine", task)
    assert ada.states().keys() == {"flow", "later"}


def test_a_claim_reads_little_of_a_full_board(member, monkeypatch):
    ada = member("ada")
    for _ in range(10):
        ada.post(*["job"] * 100)
    with pytest.raises(RateLimited):
        ada.post("one more")
    store, rows = type(ada.vault.entries), []
    of_row = store.of_row
    monkeypatch.setattr(store, "of_row", lambda *given: rows.append(1) or of_row(*given))
    assert ada.work("claim")
    assert 0 < len(rows) < 25


def test_the_tools_fit_their_budget():
    described = [tool.describe() for tool in toolset.tools]
    assert len(described) == 6
    assert len(json.dumps(described, separators=(",", ":"))) <= 4200


def test_a_person_works_the_board_with_the_tools_off(kemory):
    batch = '\ufeff[{"title": "[red]Fix\\u001b[2J login"}]'
    [task] = kemory.json("team", "post", "--batch", "-", stdin=batch)["tasks"]
    assert kemory.json("team", "claim")["task"]["holder"] == "human"
    drawn = kemory("board", env={"COLUMNS": "80"}).stdout
    assert "Claimed 1" in drawn
    assert "[red]Fix" in drawn
    assert "\x1b" not in drawn
    kemory("team", "finish", task["id"], "--as", "bot", status=7)
    assert "It works" in kemory("team", "finish", task["id"][:8], "It works").stdout
