"""A remote vault on loopback that speaks the hosted protocol, or the community server's."""

import json
import re
import uuid
from datetime import UTC, datetime
from urllib.parse import unquote

from tests.remote import mock_mcp
from tests.remote.mock_server import MockServer, Reply

TOKEN = "test-access-token"
API_KEY = "kemory_test_key"
ORG = "11111111-1111-4111-8111-111111111111"
OTHER_ORG = "22222222-2222-4222-8222-222222222222"
USER = "33333333-3333-4333-8333-333333333333"
EMAIL = "ada@example.com"
BOTH, HOSTED, COMMUNITY = "both", "hosted", "community"
_routes = []


def route(method, pattern, edition=BOTH):
    def register(handler):
        full = pattern if pattern.startswith("/") else f"/api/v1/{pattern}"
        _routes.append((method, re.compile(full.replace("*", "([^/]+)")), edition, handler))
        return handler

    return register


def org_of(request):
    return request.headers.get("X-Organization-ID") or ORG


def invalid(name, message, given):
    problem = {"type": "value_error", "loc": ["body", name], "msg": message, "input": given}
    return Reply(422, {"detail": [problem]})


class MockVault(MockServer):
    def __init__(self, community=False):
        super().__init__()
        self.community = community
        self.sse = False  # Answer /mcp/v1 with an event stream.
        self.dedup = True
        self.tokens, self.keys = {TOKEN}, {API_KEY}
        self.memories = {}  # By id, oldest first. Each has the `org_id` that it was sent for.
        self.agents = {}
        self.summaries = {}  # By namespace.
        self.redirects = {}  # Namespace asked for -> where the write lands, or None for a 409.
        self.opted_in = True

    def contents(self):
        return [memory["content"] for memory in self.memories.values()]

    def add(self, content, namespace="user:notes", **fields):
        now = datetime.now(UTC).isoformat()
        memory = {
            "memory_id": str(uuid.uuid4()),
            "user_id": USER,
            "org_id": ORG,
            "namespace": namespace,
            "content": content,
            "content_type": "text",
            "metadata": None,
            "version": 1,
            "created_at": now,
            "updated_at": now,
            "dedup": None,
            "redirected_from": None,
            "decay_score": 1.0,
        } | fields
        self.memories[memory["memory_id"]] = memory
        return memory

    def _run(self, request):
        editions = (BOTH, COMMUNITY if self.community else HOSTED)
        for method, pattern, edition, handler in _routes:
            match = pattern.fullmatch(request.path)
            if match and method == request.method and edition in editions:
                try:
                    with self._lock:
                        if request.path != "/health/live":
                            self._authenticate(request)
                        answer = handler(self, request, *map(unquote, match.groups()))
                except Reply as refusal:
                    return refusal
                return answer if isinstance(answer, Reply) else Reply(200, answer)
        return Reply(404, {"detail": "Not Found"})

    def _authenticate(self, request):
        bearer = request.headers.get("Authorization", "").removeprefix("Bearer ")
        if bearer and self.community:
            raise Reply(401, {"error": "jwt_requires_hosted_kemory", "upgrade_url": ""})
        if bearer not in self.tokens | self.keys and request.headers["X-API-Key"] not in self.keys:
            raise Reply(401, {"detail": "Invalid or expired credentials"})

    def _visible(self, request):
        return [memory for memory in self.memories.values() if memory["org_id"] == org_of(request)]

    def _memory(self, memory_id):
        if not re.fullmatch(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", memory_id):
            raise invalid("memory_id", "Input should be a valid UUID", memory_id)
        if memory_id not in self.memories:
            raise Reply(404, {"detail": "Memory not found"})
        return self.memories[memory_id]

    def _agent(self, agent_id):
        if agent_id not in self.agents:
            raise Reply(404, {"detail": "Agent not found"})
        return self.agents[agent_id]

    def _counts(self, request):
        names = [memory["namespace"] for memory in self._visible(request)]
        return {name: names.count(name) for name in dict.fromkeys([*names, *self.summaries])}

    @route("GET", "/health/live")
    def _live(self, request):
        return {"status": "ok"}

    @route("GET", "me")
    def _me(self, request):
        if org_of(request) not in (ORG, OTHER_ORG):
            raise Reply(403, {"detail": "Not a member of this organisation"})
        me = {"user_id": USER, "org_id": org_of(request), "roles": [], "teams": []}
        if self.community:
            return me | {"email": "", "org_name": ORG, "org_role": None}
        name = "Acme" if org_of(request) == ORG else "Personal"
        return me | {"email": EMAIL, "org_name": name, "org_role": "owner"}

    @route("GET", "me/orgs")
    def _orgs(self, request):
        if self.community:
            return [{"org_id": ORG, "name": ORG, "role": None, "active": True}]
        orgs = [(ORG, "Acme", "organisation"), (OTHER_ORG, "Personal", "personal")]
        return [
            {
                "org_id": org,
                "name": name,
                "org_type": kind,
                "role": "owner",
                "active": org == org_of(request),
            }
            for org, name, kind in orgs
        ]

    @route("GET", "residency/cell", HOSTED)
    def _cell(self, request):
        return {"is_home_cell": True, "cell_hosts": {"api": self.url}}

    @route("GET", "community/settings", COMMUNITY)
    def _settings(self, request):
        return {"edition": "community"}

    @route("POST", "memories")
    def _create(self, request):
        return Reply(201, self._store(request, request.body))

    def _store(self, request, draft):
        content, namespace = draft.get("content", ""), draft.get("namespace")
        if not 1 <= len(content) <= 100_000:
            raise invalid("content", "String should have 1 to 100000 characters", content)
        if self.community and not namespace:
            raise invalid("namespace", "Field required", draft)
        namespace, notes = namespace or "shared", {}
        if namespace in self.redirects and not draft.get("allow_duplicate"):
            if self.redirects[namespace] is None:
                similar = [{"namespace": namespace.rpartition("-")[0], "similarity": 0.87}]
                detail = {"error": "related_namespace", "message": "A related namespace exists."}
                raise Reply(
                    409, {"detail": detail | {"requested": namespace, "suggested": similar}}
                )
            notes, namespace = {"redirected_from": namespace}, self.redirects[namespace]
        for known in self._visible(request) if self.dedup else ():
            if (known["content"], known["namespace"]) == (content, namespace):
                repeat = {"deduplicated": True, "kind": "exact_hash", "similarity": 1.0}
                return known | notes | {"dedup": repeat}
        kept = ["content_type", "metadata", "ttl_seconds", "session_id", "visibility", "team_id"]
        kept += [] if self.community else ["occurred_at", "namespace_tag"]
        fields = {name: draft[name] for name in kept if name in draft}
        return self.add(content, namespace, org_id=org_of(request), **fields) | notes

    @route("POST", "memories/search")
    def _search(self, request):
        return self._find(request, request.body)

    def _find(self, request, search):
        limit, offset = search.get("limit", 20), search.get("offset", 0)
        if not 1 <= limit <= 100:
            raise invalid("limit", "Input should be from 1 to 100", limit)
        words = set(search.get("query", "").lower().split())
        if self.community and not words and search.get("search_mode") in ("fts", "dense"):
            raise invalid("query", "query is required for fts", search)
        found = self._visible(request)[::-1]
        for name in ("namespace", "content_type"):
            found = [memory for memory in found if search.get(name) in (None, memory[name])]
        if words:
            shares = (len(words & set(m["content"].lower().split())) / len(words) for m in found)
            found = [m | {"similarity_score": s} for m, s in zip(found, shares, strict=True)]
            found.sort(key=lambda memory: -memory["similarity_score"])
            if not (self.community and search.get("search_mode") == "hybrid"):
                floor = 0 if self.community else search.get("min_relevance", 0)
                found = [m for m in found if m["similarity_score"] >= max(floor, 0.001)]
        if not self.community:
            tags = set(search.get("tags", []))
            found = [m for m in found if tags <= set((m["metadata"] or {}).get("tags", []))]
        page = {"items": found[offset : offset + limit], "total": len(found)}
        if words and not self.community:
            page |= {"total": len(page["items"]), "total_mode": "page"}
        return page | {"limit": limit, "offset": offset}

    @route("GET", "memories/export", HOSTED)
    def _export(self, request):
        return self._visible(request)

    @route("GET", "community/export", COMMUNITY)
    def _community_export(self, request):
        kept = ("namespace", "content", "content_type", "metadata", "created_at", "updated_at")
        rows = [{name: memory[name] for name in kept} for memory in self._visible(request)]
        return {"schema_version": 1, "edition": "community", "memories": rows}

    @route("GET", "memories/*")
    def _get(self, request, memory_id):
        return self._memory(memory_id)

    @route("PUT", "memories/*")
    def _update(self, request, memory_id):
        memory = self._memory(memory_id)
        for name in request.body.keys() & {"content", "content_type", "metadata", "ttl_seconds"}:
            memory[name] = request.body[name]
        memory["version"] += 1
        return memory

    @route("DELETE", "memories/*")
    def _delete(self, request, memory_id):
        del self.memories[self._memory(memory_id)["memory_id"]]
        return Reply(204, b"")

    @route("GET", "memories/*/history")
    def _history(self, request, memory_id):
        when = self._memory(memory_id)["created_at"]
        events = [{"created_at": when, "event_type": "created", "actor_id": USER, "reason": None}]
        return events if self.community else {"items": events}

    @route("GET", "memories/*/similar", HOSTED)
    def _similar(self, request, memory_id):
        found = self._find(request, {"query": self._memory(memory_id)["content"]})["items"]
        return [memory for memory in found if memory["memory_id"] != memory_id]

    @route("POST", "ask", HOSTED)
    def _ask(self, request):
        items = [
            {"type": "memory", "title": None, "namespace": m["namespace"], "snippet": m["content"]}
            | {"captured_at": m["created_at"]}
            for m in self._find(request, request.body)["items"]
        ]
        synthesized = bool(items) and request.body.get("synthesize", True)
        answer = f"In short: {items[0]['snippet']}" if synthesized else None
        return {"synthesized": synthesized, "answer": answer, "items": items}

    @route("GET", "namespaces")
    def _namespaces(self, request):
        counts = {} if self.community else self._counts(request)
        return [{"namespace": n, "count": c, "chat_count": 0} for n, c in counts.items()]

    @route("GET", "namespaces/*/summary")
    def _summary(self, request, namespace):
        if self.community:
            raise Reply(403, {"detail": "Access denied: no read rule"})
        if namespace not in self._counts(request):
            raise Reply(404, {"detail": "Namespace not found"})
        return {"namespace": namespace, "consolidated_summary": self.summaries.get(namespace)}

    @route("GET", "user/context")
    def _context(self, request):
        rows = [
            {"namespace": name, "summary": self.summaries.get(name)}
            | ({"memory_count": count} if self.community else {})
            for name, count in self._counts(request).items()
        ]
        return {"namespaces": rows}

    @route("GET", "analytics/recall/summary", HOSTED)
    def _usage(self, request):
        recalls = len(self.sent("/search"))
        return {"window_days": int(request.query["days"]), "recalls": recalls, "by_namespace": []}

    @route("GET", "analytics/recall/memories", HOSTED)
    def _usage_by_memory(self, request):
        rows = [
            {"memory_id": m["memory_id"], "namespace": m["namespace"], "preview": m["content"]}
            | {"recalls": 0, "last_recalled_at": None, "age_days": 0}
            for m in self._visible(request)
        ]
        totals = {"total_memories": len(rows), "never_recalled": len(rows)}
        window = {"window_days": int(request.query["days"]), "covers_full_window": False}
        return totals | window | {"rows": rows}

    @route("GET", "agents")
    def _agents(self, request):
        return [{k: v for k, v in a.items() if k != "api_key"} for a in self.agents.values()]

    @route("POST", "agents")
    def _create_agent(self, request):
        if not request.body.get("agent_description"):
            raise invalid("agent_description", "Field required", request.body)
        agent_id = str(uuid.uuid4())
        self.agents[agent_id] = request.body | {"agent_id": agent_id, "status": "pending_approval"}
        return Reply(201, self._rotate(request, agent_id))

    @route("POST", "agents/*/rotate-key")
    def _rotate(self, request, agent_id):
        agent = self._agent(agent_id)
        self.keys.discard(agent.get("api_key"))
        agent["api_key"] = f"kemory_{uuid.uuid4().hex}"
        if agent["status"] == "active" and not self.community:
            self.keys.add(agent["api_key"])
        return {name: agent[name] for name in ("agent_id", "api_key", "status")}

    @route("POST", "agents/*/approve")
    def _approve(self, request, agent_id):
        agent = self._agent(agent_id)
        if agent["status"] != "pending_approval":
            raise Reply(400, {"detail": f"Cannot approve an agent that is {agent['status']}"})
        agent["status"] = "active"
        if not self.community:
            self.keys.add(agent["api_key"])
        return {"agent_id": agent_id, "status": "active"}

    @route("POST", "agents/*/revoke")
    def _revoke(self, request, agent_id):
        self._agent(agent_id)["status"] = "revoked"
        self.keys.discard(self.agents[agent_id]["api_key"])
        return {"agent_id": agent_id, "status": "revoked"}

    @route("DELETE", "agents/*")
    def _delete_agent(self, request, agent_id):
        if self._agent(agent_id)["status"] != "revoked":
            raise Reply(400, {"detail": "Only revoked agents can be deleted"})
        del self.agents[agent_id]
        return Reply(204, b"")

    @route("GET", "user/telemetry-preference", HOSTED)
    @route("PUT", "user/telemetry-preference", HOSTED)
    def _telemetry(self, request):
        self.opted_in = (request.body or {}).get("opted_in", self.opted_in)
        return {"opted_in": self.opted_in}

    @route("POST", "/mcp/v1", HOSTED)
    def _mcp(self, request):
        if "id" not in request.body:
            return Reply(202, b"")
        result = mock_mcp.result(
            self, request, request.body["method"], request.body.get("params") or {}
        )
        missing = {"error": {"code": -32601, "message": "Method not found"}}
        message = {"jsonrpc": "2.0", "id": request.body["id"]}
        message |= missing if result is None else {"result": result}
        if not self.sse:
            return message
        # An event of several lines between two notifications: all of it is legal.
        notice = 'data: {"jsonrpc":"2.0","method":"notifications/message","params":{}}\n\n'
        lines = "".join(f"data: {line}\n" for line in json.dumps(message, indent=1).split("\n"))
        stream = f": hello\n\n{notice}event: message\n{lines}\n{notice}"
        return Reply(200, stream.encode(), {"Content-Type": "text/event-stream"})

    @route("POST", "/mcp/v1/(tools/list|tools/call|prompts/list|prompts/get)", COMMUNITY)
    def _community_mcp(self, request, method):
        if method == "prompts/get":
            return {"name": "kemory_brief", "version": "1", "description": "", "content": "Recall."}
        return mock_mcp.result(self, request, method, request.body or {})
