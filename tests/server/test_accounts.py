"""Users, teams and keys: the operator's commands against a running server."""

import json
from uuid import uuid4

import pytest
from typer.testing import CliRunner

from kemory.cli import output, server_admin
from kemory.errors import Conflict, NotFound, UsageError
from kemory.redaction import redact

AGENTS = "/api/v1/agents"
ME = "/api/v1/me"


@pytest.fixture
def admin(server, monkeypatch):
    """The operator's commands, in this process for speed."""
    monkeypatch.setattr(output.options, "json", True)

    def run(*arguments):
        env = {"KEMORY_DATABASE_URL": server.database}
        done = CliRunner().invoke(server_admin.app, arguments, env=env, catch_exceptions=False)
        assert done.exit_code == 0, done.output
        return json.loads(done.stdout)

    return run


@pytest.fixture
def org():
    return f"org-{uuid4().hex}"


@pytest.fixture
def join(server, admin, org):
    def add(name, *flags, to=org):
        made = admin("add-user", f"{name}@{org}.example", "--org", to, *flags)
        client = server.client(made["api_key"])
        client.email, client.key = made["email"], made
        return client

    return add


def mint(client, name, *scopes):
    declared = [{"scope": f"memory:{scope}", "reason": "test"} for scope in scopes]
    return client.post(AGENTS, json={"agent_name": name, "declared_scopes": declared})


def store(client, **fields):
    return client.post("/api/v1/memories", json={"content": f"note {uuid4().hex[:8]}", **fields})


def sees(client, stored):
    return client.get(f"/api/v1/memories/{stored.json()['memory_id']}").status_code == 200


def test_add_user_needs_no_other_step_and_stores_no_key(kemory, home):
    made = kemory.json("server", "add-user", "Ada@Example.com")
    assert (made["email"], made["org_name"]) == ("ada@example.com", "default")
    assert redact(f"see {made['api_key']} here") == "see [REDACTED] here"
    kept = b"".join(path.read_bytes() for path in home.rglob("*") if path.is_file())
    assert b"ada@example.com" in kept and made["api_key"][7:].encode() not in kept


def test_our_commands(server, join, admin, kemory, org):
    ada = join("ada", "--admin")
    team = admin("teams", "add", "ops", "--org", org)["team_id"]
    admin("teams", "add-member", team, ada.email)
    env = {"KEMORY_URL": server.url, "KEMORY_API_KEY": ada.key["api_key"]}
    kemory("login", "--local", env=env)
    me = kemory.json("use", org)
    assert (me["email"], me["org_role"]) == (ada.email, "admin")
    assert f"ops ({team})" in kemory("whoami").stdout
    assert kemory.json("telemetry", "on")["opted_in"] is True
    made = kemory.json("keys", "create", "--name", "ci")
    assert "Revoke" in kemory("keys", "delete", made["agent_id"], status=7).stderr


def test_a_keys_life(server, join):
    ada = join("ada")
    made = mint(ada, "ci", "read", "write").json()
    path, old = f"{AGENTS}/{made['agent_id']}", server.client(made["api_key"])
    private = store(old, visibility="agent-private")
    assert mint(ada, "ci").status_code == 409
    assert ada.post(f"{path}/approve").json()["status"] == "active"
    listed = ada.get(AGENTS)
    assert listed.json()[1]["last_active_at"] and "kemory_" not in listed.text

    new = server.client(ada.post(f"{path}/rotate-key").json()["api_key"])
    assert old.get(ME).status_code == 401
    assert sees(new, private) and not sees(ada, private)

    assert ada.delete(path).status_code == 400
    assert ada.post(f"{path}/revoke").json()["status"] == "revoked"
    assert [ada.post(f"{path}/{verb}").status_code for verb in ("approve", "rotate-key")] == [
        409
    ] * 2
    assert new.get(ME).status_code == 401
    assert ada.delete(path).status_code == 204
    assert [key["agent_name"] for key in ada.get(AGENTS).json()] == ["default"]


def test_only_its_users_writing_keys_manage_a_key(server, join, org):
    ada, bo, ada_elsewhere = join("ada"), join("bo", "--admin"), join("ada", to=f"{org}-2")
    reader = server.client(mint(ada, "reader", "read").json()["api_key"])
    path = f"{AGENTS}/{ada.key['agent_id']}"
    for client, status in ((reader, 403), (bo, 404), (ada_elsewhere, 404)):
        replies = [client.post(f"{path}/{verb}") for verb in ("rotate-key", "approve", "revoke")]
        assert {reply.status_code for reply in [*replies, client.delete(path)]} == {status}
    assert mint(reader, "more", "read").status_code == 403
    assert (
        reader.put("/api/v1/user/telemetry-preference", json={"opted_in": True}).status_code == 403
    )
    assert [len(client.get(AGENTS).json()) for client in (ada, bo, ada_elsewhere)] == [2, 1, 1]


def test_a_key_stays_in_its_organisation(join, org):
    ada, elsewhere = join("ada"), join("ada", to=f"{org}-2")
    for key, status in ((ada.key, 200), (elsewhere.key, 403)):
        assert ada.get(ME, headers={"X-Organization-ID": key["org_id"]}).status_code == status
    assert [row["name"] for row in ada.get(f"{ME}/orgs").json()] == [org]


def test_a_keys_labels_are_checked_and_redacted(join):
    ada = join("ada")
    for name in (" ", "a\0b", "\x1b[2J", "x" * 101):
        assert mint(ada, name).status_code in (400, 422)
    assert mint(ada, "odd", "admin").status_code == 422
    secret = ada.key["api_key"]
    made = ada.post(AGENTS, json={"agent_name": secret, "agent_description": f"\0 {secret}"})
    assert made.status_code == 201 and secret not in ada.get(AGENTS).text


def test_a_lost_key_is_replaced(server, join, admin):
    ada = join("ada")
    private = store(ada, visibility="agent-private")
    other = server.client(mint(ada, "other").json()["api_key"])
    new = server.client(admin("new-key", ada.email)["api_key"])
    assert sees(new, private)
    assert [client.get(ME).status_code for client in (ada, other)] == [401, 200]
    newest = server.client(admin("new-key", ada.email, "--revoke-others")["api_key"])
    assert [client.get(ME).status_code for client in (new, other, newest)] == [401, 401, 200]


def test_removal_shuts_out_and_keeps_the_records(server, join, admin, org):
    ada, bo, elsewhere = join("ada"), join("bo", "--admin"), join("ada", to=f"{org}-2")
    private, shared = store(ada), store(ada, visibility="org-public")
    other = server.client(mint(ada, "other").json()["api_key"])
    admin("teams", "add", "ops", "--org", org)
    admin("teams", "add-member", "ops", ada.email, "--org", org)

    admin("remove-user", ada.email, "--org", org)
    assert [client.get(ME).status_code for client in (ada, other, elsewhere)] == [401, 401, 200]
    assert sees(bo, shared) and not sees(bo, private)
    admin("remove-user", ada.email)
    assert elsewhere.get(ME).status_code == 401
    assert {one["email"]: one["status"] for one in admin("users")["items"]}[ada.email] == "removed"
    with pytest.raises(NotFound):
        admin("new-key", ada.email)

    back = join("ada", "--restore", ada.key["user_id"])
    assert sees(back, private) and back.get(ME).json()["teams"] == []
    assert [client.get(ME).status_code for client in (ada, other)] == [401, 401]


def test_a_reused_address_is_a_new_person_and_nobody_loses_a_memory(join, admin):
    ada = join("ada")
    hers = [store(ada), store(ada, visibility="agent-private")]
    admin("remove-user", ada.email)
    successor = join("ada")
    assert not any(sees(successor, one) for one in hers)
    assert successor.key["earlier_user_id"] == ada.key["user_id"]
    theirs = store(successor)
    listed = {one["user_id"]: (one["email"], one["status"]) for one in admin("users")["items"]}
    assert listed[ada.key["user_id"]] == (ada.email, "removed")

    with pytest.raises(Conflict, match="Another user has"):
        join("ada", "--restore", ada.key["user_id"])
    with pytest.raises(Conflict, match="still here"):
        join("other", "--restore", successor.key["user_id"])
    with pytest.raises(NotFound, match="that id"):
        join("other", "--restore", "nobody")

    admin("remove-user", ada.email)
    back = join("ada", "--restore", ada.key["user_id"])
    moved = join("ada2", "--restore", successor.key["user_id"])
    assert [sees(back, one) for one in (*hers, theirs)] == [True, True, False]
    assert [sees(moved, one) for one in (*hers, theirs)] == [False, False, True]


def test_rejoining_one_of_two_organisations_is_deliberate_too(join, admin, org):
    ada = join("ada")
    join("ada", to=f"{org}-2")
    private = store(ada)
    admin("remove-user", ada.email, "--org", org)
    with pytest.raises(Conflict, match=f"--restore {ada.key['user_id']}"):
        join("ada")
    assert sees(join("ada", "--restore", ada.key["user_id"]), private)


def test_teams(join, admin, org):
    ada, bo, stranger = join("ada"), join("bo"), join("cy", to=f"{org}-2")
    name = f"team-{org}"
    team = {"visibility": "team", "team_id": admin("teams", "add", name, "--org", org)["team_id"]}
    admin("teams", "add-member", name, ada.email)
    stored = store(ada, **team)
    assert not sees(bo, stored)
    admin("teams", "add-member", name.upper(), bo.email, "--read-only")
    assert sees(bo, stored) and store(bo, **team).status_code == 403
    admin("teams", "add-member", name, bo.email)
    assert store(bo, **team).is_success
    admin("teams", "remove-member", name, bo.email)
    assert not sees(bo, stored)
    listed = next(one for one in admin("teams")["items"] if one["name"] == name)
    assert listed["members"] == [{"email": ada.email, "role": "writer", "can_write": True}]
    with pytest.raises(NotFound, match="is not in"):
        admin("teams", "add-member", name, stranger.email)
    with pytest.raises(Conflict, match="holds memories"):
        admin("teams", "remove", name)
    admin("teams", "remove", admin("teams", "add", "empty", "--org", org)["team_id"])


def test_organisations_and_roles(join, admin, org):
    ada = join("ada")
    admin("orgs", "rename", org, f"{org}-new")
    admin("set-role", ada.email, "admin")
    me = ada.get(ME).json()
    assert (me["org_name"], me["org_role"]) == (f"{org}-new", "admin")
    store(ada)
    with pytest.raises(Conflict, match="has members"):
        admin("orgs", "remove", f"{org}-new")
    admin("remove-user", ada.email)
    with pytest.raises(Conflict, match="holds memories"):
        admin("orgs", "remove", f"{org}-new")
    admin("orgs", "add", org)
    with pytest.raises(Conflict):
        admin("orgs", "add", org.upper())
    admin("orgs", "remove", org)
    assert org not in [one["name"] for one in admin("orgs")["items"]]


def test_mistakes_name_the_next_step(join, admin, org):
    ada = join("ada")
    with pytest.raises(Conflict, match="new-key"):
        join("ADA")
    assert ada.get(ME).status_code == 200
    join("ada", to=f"{org}-2")
    for ambiguous in (["new-key", ada.email], ["teams", "add", "ops"]):
        with pytest.raises(UsageError, match="--org"):
            admin(*ambiguous)
    with pytest.raises(UsageError, match="not an email address"):
        admin("add-user", "ada")


def test_a_given_database_is_never_ignored(admin, org, tmp_path):
    other = str(tmp_path / "other.db")
    with pytest.raises(UsageError, match="after `add`"):
        admin("orgs", "--database", other, "add", org)
    admin("orgs", "add", org, "--database", other)
    assert [one["name"] for one in admin("orgs", "--database", other)["items"]] == [org]
