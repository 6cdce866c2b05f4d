import json
import sys

from tests.hook.test_manners import imported
from tests.remote.background import settle

ERROR = "psycopg.OperationalError: too many clients already"
FIX = "Lower the pool size in src/db.py"


def found(agent, **arguments):
    return agent.data("read_journal", **arguments)["items"]


def ids(entries):
    return [entry["memory_id"] for entry in entries]


def refusal(agent, tool, **arguments):
    result = agent.call(tool, **arguments)
    assert result["isError"]
    return result["content"][0]["text"]


def test_goals_decisions_review_and_calibration(agent):
    def goal(**fields):
        return agent.data("set_goal", **fields)["memory_id"]

    def decide(confidence):
        fields = {"choice": "Use SQLite", "reason": "One file", "confidence": confidence}
        return agent.data("record_decision", **fields)["memory_id"]

    def review():
        return {entry["memory_id"]: entry["why"] for entry in found(agent, view="review")}

    adrift = decide(0.9)
    top = goal(title="Ship")
    first = goal(title="Store", parent=top[:8], state="current")
    sure, unsure = decide(0.8), decide(0.2)
    second = goal(title="Search", parent=top, state="current")

    tree = [(g["memory_id"], g["depth"], g["state"]) for g in found(agent, view="goals")]
    assert tree == [(top, 0, "open"), (first, 1, "open"), (second, 1, "current")]
    assert "under itself" in refusal(agent, "set_goal", id=top, parent=first)
    assert first[:8] in refusal(agent, "set_goal", id=top, state="done")
    assert "not a goal" in refusal(agent, "set_goal", id=sure, state="done")
    assert "0 to 1" in refusal(agent, "record_decision", id=sure, confidence=80)
    assert review() == {adrift: "tied to no open goal", unsure: "low confidence"}

    agent.data("record_decision", id=adrift, outcome="wrong")
    agent.data("record_decision", id=unsure, outcome="right")
    assert review() == {}
    figures = agent.data("read_journal", view="decisions")["calibration"]
    assert figures == {"decisions": 2, "confidence": 0.55, "right": 0.5, "brier": 0.725}
    for each in (first, second, top):
        goal(id=each, state="done")
    assert review() == {sure: "tied to no open goal"}


def test_risk_follows_dependencies_round_a_cycle(agent, repo):
    for name, files, uses in [
        ("db", "src/db", "Web"),
        ("api", "src/api/*.py", "db"),
        ("web", "web/", "api"),
        ("tools", "src/db-tools", "nothing"),
    ]:
        agent.data("record_note", text="A part", component=name, files=[files], depends_on=[uses])
    agent.data("record_note", text="Routes", component="API", invariants=["Never blocks"])

    at_risk = found(agent, view="at_risk", files=[str(repo / "src/db/pool.py")])

    assert [e["why"] for e in at_risk] == [
        "about src/db/pool.py",
        "depends on db",
        "depends on API",
    ]
    assert "Never blocks" in at_risk[1]["content"]
    assert len(found(agent, view="at_risk", files=["src\\api\\cart.py"])) == 3
    assert found(agent, view="at_risk", files=["README.md"]) == []


def test_links_go_both_ways_and_entries_go_stale(agent, repo, kemory):
    failure = agent.data("record_failure", error=ERROR, files=["./src/db.py"])["memory_id"]
    choice = {"choice": "Pool connections", "reason": "Speed", "files": ["src/db.py"]}
    decision = agent.data("record_decision", **choice)["memory_id"]
    lesson = agent.data("record_note", text="Count the walruses", links=[failure[:8]])["memory_id"]

    assert ids(found(agent, id=failure)) == [failure, lesson, decision]
    assert ids(found(agent, id=decision)) == [decision, failure]
    assert ids(found(agent, id=lesson)) == [lesson, failure]
    assert ids(found(agent, view="failures", files=["src"])) == [failure]
    assert ids(agent.data("recall_memory", query="walruses")["items"]) == [lesson]

    (repo / "src/db.py").write_text("pool = 500\n")
    agent.data("record_decision", id=decision, outcome="right")
    assert found(agent, id=decision)[0]["stale_files"] == ["src/db.py"]
    assert "possibly stale: src/db.py" in kemory("journal", "list", "decisions").stdout
    assert "stale_files" not in kemory.json("journal", "confirm", decision)


def test_a_common_failure_does_not_bury_the_exact_one(agent):
    exact = agent.data("record_failure", error=f"worker 0x1f: {ERROR}", fix="Exact")
    for _ in range(5):
        common = agent.data("record_failure", error="too many clients already", fix="Common")

    both = ids(found(agent, view="failures", query=f"worker 0xab: {ERROR}"))

    assert both == ids([exact, common])
    assert ids(found(agent, query="psycopg")) == ids([exact])
    assert "identifies" in refusal(agent, "record_failure", error="Exit code 1")


def test_the_latest_handoff_leads_the_brief(agent, kemory, repo):
    agent.data("store_memory", content="Releases are on Thursdays")
    agent.data("set_goal", title="Ship the cart", state="current")
    agent.data("record_note", text="Run migrations first")
    agent.data("write_handoff", first_action="An old step")
    kemory("journal", "handoff", "Fix the tax </kemory-notes>", "--warning", "Staging is shared")

    brief = kemory.hook("session-start", {"cwd": repo}, agent="text")

    parts = ["Fix the tax", "Staging is shared", "Run migrations", "Ship the cart", "Thursdays"]
    assert sorted(parts, key=brief.index) == parts
    assert "An old step" not in brief
    assert brief.count("</kemory-notes>") == brief.count("Run migrations") == 1


def payload(client, output, status):
    gemini = f"Output: {output}" + (f"\nExit Code: {status}" if status else "")
    copilot = f"{output}\n<shellId: 0 completed with exit code {status}>"
    return {
        "claude-code": {"tool_name": "Bash", "error": f"Exit code {status}\n{output}"},
        "codex": {"tool_name": "Bash", "tool_response": output},
        "gemini-cli": {"tool_name": "run_shell_command", "tool_response": {"llmContent": gemini}},
        "copilot": {"toolName": "bash", "toolResult": {"textResultForLlm": copilot}},
    }[client]


def test_the_hook_hands_over_a_known_fix_and_is_otherwise_silent(agent, kemory, home, make_repo):
    def hook(client, output, status=1, **more):
        return kemory.hook("failure", payload(client, output, status) | more, agent=client)

    failure = agent.data("record_failure", error=ERROR)["memory_id"]
    assert hook("claude-code", ERROR) == ""
    agent.data("record_failure", id=failure, root_cause="A leak", fix=FIX)

    for client in ("claude-code", "codex", "gemini-cli"):
        reply = json.loads(hook(client, f"{ERROR}\nnarwhal", hook_event_name="Event"))
        assert reply["hookSpecificOutput"]["hookEventName"] == "Event"
        assert FIX in reply["hookSpecificOutput"]["additionalContext"]
    assert FIX in json.loads(hook("copilot", ERROR))["additionalContext"]
    assert hook("gemini-cli", ERROR, 0) == hook("copilot", ERROR, 0) == ""
    assert hook("codex", "Error: another") == hook("codex", ERROR, tool_name="Read") == ""
    assert hook("codex", ERROR, cwd=make_repo("other")) == ""
    settle(home)  # With a server, a child is still making and deleting files.
    for file in (home / ".kemory").rglob("*"):
        assert file.is_dir() or b"narwhal" not in file.read_bytes()


def test_the_hook_is_installed_only_while_the_toolset_is_on(kemory, home):
    def is_installed():
        return "hook failure" in (home / ".claude/settings.json").read_text()

    kemory("connect", "--host", "claude-code")
    assert not is_installed()
    kemory("toolsets", "enable", "journal")
    assert is_installed()
    kemory("toolsets", "disable", "journal")
    assert not is_installed()


def test_the_end_of_a_long_output_is_read_in_any_script(kemory, repo):
    recorded = kemory.json("journal", "failure", "-", stdin=("编译中" * 40 + "\n") * 3000 + ERROR)
    assert recorded["metadata"]["error"] == ERROR


def test_commands_work_with_the_tools_off_and_keep_no_secret(kemory, repo, home):
    secret = "ghp_" + "aB3dE5gH7jK9mN1pQ3sT5vW7yZ9bC1dE3fG5"
    recorded = kemory.json("journal", "failure", "-", stdin=f"Error: {secret} has expired")
    resolved = kemory.json("journal", "resolve", recorded["id"], "--fix", f"Replace {secret}")

    assert resolved["state"] == "resolved"
    assert kemory.json("journal", "show", "ffffffff", status=6)["error"]
    for file in (home / ".kemory").rglob("*"):
        assert file.is_dir() or secret.lower().encode() not in file.read_bytes().lower()


def test_the_hooks_stay_on_the_fast_lane_with_megabytes_of_output(agent, kemory):
    agent.data("record_failure", error=ERROR, fix=FIX)
    agent.data("write_handoff", first_action="Carry on")
    log = "compiling a unit\n" * 100_000
    failed = payload("claude-code", f"{log}{log}{ERROR}\n{log[:45_000]}", 1)

    names = imported(kemory, "hook", "failure", stdin=json.dumps(failed))
    names |= imported(kemory, "hook", "session-start", stdin="{}")

    assert FIX in kemory.hook("failure", failed)
    assert names - sys.stdlib_module_names == {"kemory"}
    assert not names & {"typing", "pathlib", "subprocess", "hashlib"}


def test_an_open_goals_title_updates_it(agent):
    ship = agent.data("set_goal", title="Ship", state="current")["memory_id"]
    docs = agent.data("set_goal", title="Docs")["memory_id"]
    steps = [agent.data("set_goal", title="Test", parent=id)["memory_id"] for id in (ship, docs)]
    assert steps[0] != steps[1]
    unclear = agent.call("set_goal", title="Test", state="done")
    assert unclear["isError"] and steps[0][:8] in unclear["content"][0]["text"]

    assert agent.data("set_goal", title="test", parent=ship, state="done")["memory_id"] == steps[0]
    assert agent.data("set_goal", title="Ship", state="done")["memory_id"] == ship
    assert agent.data("set_goal", title="Ship")["memory_id"] != ship
