"""A request for every route and MCP tool, aimed at one record. A new one gets its line here."""

from dataclasses import dataclass

from kemory.toolsets.team import agents, mailbox, tasks

API, OWN = "/api/v1", "/api/v1/own"
WORD = "lighthouse"  # In the text of every record, so that each search would find them all.
PUBLIC = {
    "GET /openapi.json",
    "GET /health/live",
    "GET /health/ready",
    f"GET {API}/server",
    "GET /.well-known/oauth-protected-resource{resource:path}",
}
# The state that an entry of each kind starts in.
ENTRIES = {
    **dict.fromkeys(("decision", "goal", "failure"), "open"),
    "task": tasks.READY,
    **dict.fromkeys(("lesson", "component", "handoff"), ""),
    "rule": "proposed",
    "message": mailbox.STATES[0],
    "agent": agents.STATE,
}
JOURNAL_VIEWS = ("failures", "decisions", "goals", "lessons", "components", "handoffs", "review")
ME = {"me": "probe-1"}
MCP = {"/mcp", "/mcp/v1"}


@dataclass
class Probe:
    name: str  # A route's method and pattern, or a tool's name.
    body: object = None
    query: str = ""
    writes: bool = False


def untargeted():
    """Those that name no record."""
    everywhere = {"all_projects": True, "limit": 100}
    parts = {"digests": {"briefing": "", "memories": "", "entries": ""}}
    return [
        *(Probe(f"GET {path}") for path in ("/metrics", f"{API}/me", f"{API}/me/orgs")),
        Probe(f"GET {API}/residency/cell"),
        Probe(f"GET {API}/user/telemetry-preference"),
        Probe(f"PUT {API}/user/telemetry-preference", {"opted_in": False}, writes=True),
        Probe(f"GET {API}/agents"),
        Probe(f"POST {API}/agents", {"agent_name": "probe"}, writes=True),
        Probe(f"POST {API}/memories", {"content": f"A {WORD} of my own"}, writes=True),
        Probe(f"POST {API}/memories/search", everywhere),
        Probe(f"POST {API}/memories/search", everywhere | {"query": WORD}),
        Probe(f"POST {API}/memories/search", everywhere | {"forgotten": True}),
        Probe(f"GET {API}/memories/export"),
        Probe(f"GET {API}/memories/export", query="everything=true"),
        Probe(f"POST {API}/ask", {"query": WORD, "limit": 100}),
        Probe(f"GET {API}/namespaces", query="all_projects=true"),
        Probe(f"GET {API}/user/context", query="depth=l4"),
        Probe(f"GET {API}/analytics/recall/summary"),
        Probe(f"GET {API}/analytics/recall/memories", query="limit=200"),
        Probe(f"POST {OWN}/project", parts),
        Probe(f"GET {OWN}/import"),
        Probe("kemory_store_memory", {"content": f"Another {WORD}"}, writes=True),
        Probe("kemory_recall_memory", everywhere | {"query": WORD}),
        Probe("kemory_get_context", {}),
        Probe("kemory_get_context", {"topic": WORD, "max_results": 100}),
        Probe("kemory_list_namespaces", {}),
        Probe(f"GET {OWN}/leaks"),
        Probe(f"POST {OWN}/leaks/redact", writes=True),
        Probe("GET /events"),
        Probe(f"POST {OWN}/entries/read", {"kinds": list(ENTRIES)}),
        Probe("kemory_list_rules", {}),
        Probe("kemory_list_tasks", {}),
        Probe("kemory_read_journal", {"query": WORD}),
        *(Probe("kemory_read_journal", {"view": view}) for view in JOURNAL_VIEWS),
        Probe("kemory_propose_rule", {"text": "Be brief"}, writes=True),
        Probe("kemory_record_note", {"text": "Mine", "component": WORD}, writes=True),
        Probe("kemory_write_handoff", {"first_action": "Go on"}, writes=True),
        Probe("kemory_join_team", ME, writes=True),
        Probe("kemory_read_messages", ME | {"after": 0}, writes=True),
        Probe("kemory_post_tasks", ME | {"tasks": [{"title": "Mine"}]}, writes=True),
    ]


def on_entries(ids):
    """`ids` has an entry's id for each kind."""
    step = {"title": "A step", "depends_on": [ids["task"]]}
    changes = {
        "kemory_record_decision": {"id": ids["decision"], "outcome": "wrong"},
        "kemory_record_failure": {"id": ids["failure"], "fix": "Retry"},
        "kemory_set_goal": {"id": ids["goal"], "state": "done"},
        "kemory_record_note": {"text": "Linked", "links": [ids["lesson"]]},
        "kemory_send_message": ME | {"text": "No", "reply_to": ids["message"]},
        "kemory_read_messages": ME | {"acknowledge": [ids["message"]]},
        "kemory_post_tasks": ME | {"tasks": [step]},
        "kemory_work_on_task": ME | {"action": "claim", "id": ids["task"]},
        f"POST {OWN}/entries": {"writes": [{"id": ids["rule"], "state": "verified"}]},
    }
    return [
        Probe(f"POST {OWN}/entries/read", {"kinds": list(ENTRIES), "ids": list(ids.values())}),
        Probe("kemory_read_journal", {"id": ids["decision"]}),
        Probe("kemory_list_tasks", {"id": ids["task"]}),
        *(Probe(name, body, writes=True) for name, body in changes.items()),
    ]


def on_memory(id, namespace):
    """In an order in which all of them work for its author."""
    memory = f"{API}/memories/{{memory_id}}"
    recall = {"entry_point": "hook", "matched": True, "tokens": {id: 5}}
    captured = {"memory_id": id, "content": "Typed", "metadata": {"capture": "auto"}}
    replacement = {"content": "Replaced", "supersedes": id}
    return [
        Probe(f"GET {memory}", query="forgotten=true"),
        Probe(f"GET {memory}/history"),
        Probe(f"GET {memory}/similar"),
        Probe(f"GET {API}/namespaces/{{namespace:path}}/summary"),
        Probe(f"POST {API}/memories/search", {"namespace": namespace}),
        Probe(f"POST {OWN}/recalls", {"recalls": [recall]}),
        Probe("kemory_get_history", {"memory_id": id}),
        Probe(f"PUT {memory}", {"content": "Edited"}, writes=True),
        Probe(f"PUT {memory}", {"visibility": "agent-private"}, writes=True),
        Probe(f"POST {API}/memories", replacement, writes=True),
        Probe("kemory_store_memory", replacement, writes=True),
        Probe(f"POST {OWN}/memories/{{memory_id}}/rate", {"rating": "down"}, writes=True),
        Probe("kemory_rate_memory", {"target_id": id, "rating": "down"}, writes=True),
        Probe("kemory_delete_memory", {"memory_id": id}, writes=True),
        Probe(f"POST {OWN}/memories/{{memory_id}}/restore", writes=True),
        Probe(f"DELETE {memory}", writes=True),
        Probe(f"DELETE {memory}", query="purge=true", writes=True),
        Probe(f"POST {OWN}/prompts", captured, writes=True),
        Probe(f"POST {OWN}/import", [{"memory_id": id, "content": "Imported"}], writes=True),
    ]


def on_key():
    key = f"{API}/agents/{{agent_id}}"
    changes = [f"POST {key}/{action}" for action in ("approve", "rotate-key", "revoke")]
    return [Probe(name, writes=True) for name in (*changes, f"DELETE {key}")]


def send(client, probe, **place):
    """The status and the text. A tool's error counts as 400."""
    if probe.name.startswith("kemory_"):
        params = {"name": probe.name, "arguments": probe.body}
        call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
        reply = client.post("/mcp/v1", json=call)
        failed = reply.is_success and reply.json()["result"]["isError"]
        return 400 if failed else reply.status_code, reply.text
    if probe.name == "GET /events":  # It never ends, so what it sends has a test of its own.
        with client.stream("GET", "/events") as reply:
            return reply.status_code, ""
    method, path = probe.name.replace(":path}", "}").split()
    reply = client.request(method, f"{path.format(**place)}?{probe.query}", json=probe.body)
    return reply.status_code, reply.text
