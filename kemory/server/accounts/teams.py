"""Teams: the members of an organisation who share the records of `team` visibility."""

import uuid

from kemory.errors import Conflict, NotFound, UsageError
from kemory.server.accounts import members, names, orgs
from kemory.server.accounts.members import Member
from kemory.vault.database import Database
from kemory.vault.interface import Json


def add(database: Database, name: str, org: str | None = None) -> Json:
    team, name = str(uuid.uuid4()), names.name(name)
    with database:
        if org is None and len(orgs.every(database)) > 1:
            raise UsageError("There are several organisations. Name one with --org.")
        org_id = orgs.default(database) if org is None else orgs.find(database, org)
        if not database.run(
            "INSERT INTO teams (id, org_id, name) VALUES (?, ?, ?) "
            "ON CONFLICT DO NOTHING RETURNING id",
            (team, org_id, name),
        ):
            raise Conflict(f"There is a team {name} already. Choose another name.")
    return {"team_id": team, "name": name, "org_id": org_id}


def remove(database: Database, name: str, org: str | None = None) -> Json:
    with database:
        team, _ = _find(database, name, org)
        if database.value("SELECT 1 FROM records WHERE team_id = ? LIMIT 1", (team,)):
            raise Conflict(
                f"{name} still holds memories, which nobody could reach again. "
                "Remove its members instead, or purge them first."
            )
        database.run("DELETE FROM teams WHERE id = ?", (team,))
    return {"team_id": team, "status": "removed"}


def add_member(
    database: Database, name: str, email: str, *, can_write: bool, org: str | None = None
) -> Json:
    """Or change their role."""
    with database:
        team, org_id = _find(database, name, org)
        member = members.find(database, email, org_id)
        database.run(
            "INSERT INTO team_members (team_id, org_id, user_id, can_write) VALUES (?, ?, ?, ?) "
            "ON CONFLICT (team_id, user_id) DO UPDATE SET can_write = excluded.can_write",
            (team, member.org, member.user, int(can_write)),
        )
    return {"team_id": team, "email": names.email(email), **_role(can_write)}


def remove_member(database: Database, name: str, email: str, org: str | None = None) -> Json:
    with database:
        team, _ = _find(database, name, org)
        if not database.run(
            "DELETE FROM team_members WHERE team_id = ? AND user_id = ? RETURNING team_id",
            (team, members.user_with(database, email)),
        ):
            raise NotFound(f"{email} is not in {name}. `kemory server teams` lists who is.")
    return {"team_id": team, "email": names.email(email), "status": "removed"}


def of(database: Database, member: Member) -> list[Json]:
    rows = database.run(
        "SELECT t.id, t.name, m.can_write FROM team_members m JOIN teams t ON t.id = m.team_id "
        "WHERE m.org_id = ? AND m.user_id = ? ORDER BY t.name",
        (member.org, member.user),
    )
    return [{"team_id": row["id"], "name": row["name"], **_role(row["can_write"])} for row in rows]


def every(database: Database) -> list[Json]:
    rows = database.run(
        "SELECT t.id, t.name, o.name AS org_name FROM teams t JOIN orgs o ON o.id = t.org_id "
        "ORDER BY o.name, t.name"
    )
    return [
        {
            "team_id": row["id"],
            "name": row["name"],
            "org_name": row["org_name"],
            "members": _members(database, row["id"]),
        }
        for row in rows
    ]


def _members(database: Database, team: str) -> list[Json]:
    rows = database.run(
        "SELECT u.email, m.can_write FROM team_members m JOIN users u ON u.id = m.user_id "
        "WHERE m.team_id = ? ORDER BY u.email",
        (team,),
    )
    return [{"email": row["email"], **_role(row["can_write"])} for row in rows]


def _role(can_write: int) -> Json:
    return {"role": "writer" if can_write else "reader", "can_write": bool(can_write)}


def _find(database: Database, name: str, org: str | None) -> tuple[str, str]:
    """The ids of the team and of its organisation."""
    name = names.name(name)
    rows = database.run(
        "SELECT id, org_id FROM teams WHERE id = ? OR lower(name) = lower(?)", (name, name)
    )
    if org is not None:
        wanted = orgs.find(database, org)
        rows = [row for row in rows if row["org_id"] == wanted]
    if not rows:
        raise NotFound(f"There is no team {name}. `kemory server teams` lists them.")
    if len(rows) > 1:
        raise UsageError(f"Several organisations have a team {name}. Name one with --org.")
    return rows[0]["id"], rows[0]["org_id"]
