"""Organisations. Nothing is shared between two of them."""

import uuid

from kemory import clock
from kemory.errors import Conflict, NotFound
from kemory.server.accounts import names
from kemory.vault.database import Database
from kemory.vault.interface import Json

_DEFAULT_NAME = "default"


def add(database: Database, name: str) -> Json:
    with database:
        if not _insert(database, name):
            raise Conflict(f"There is an organisation {name} already. Choose another name.")
        return {"org_id": find(database, name), "name": names.name(name)}


def default(database: Database) -> str:
    """The oldest organisation, which is made if there is none."""
    oldest = database.value("SELECT id FROM orgs ORDER BY created_at, id LIMIT 1")
    return str(oldest or find_or_add(database, _DEFAULT_NAME))


def find(database: Database, name: str) -> str:
    if org := _id_of(database, name):
        return org
    raise NotFound(f"There is no organisation {name}. `kemory server orgs` lists them.")


def find_or_add(database: Database, name: str) -> str:
    if not _id_of(database, name):
        _insert(database, name)
    return find(database, name)


def every(database: Database) -> list[Json]:
    rows = database.run(
        "SELECT id, name, (SELECT count(*) FROM members WHERE org_id = orgs.id) AS members "
        "FROM orgs ORDER BY created_at, id"
    )
    return [{"org_id": row["id"], "name": row["name"], "members": row["members"]} for row in rows]


def rename(database: Database, name: str, new_name: str) -> Json:
    new_name = names.name(new_name)
    with database:
        org = find(database, name)
        if _id_of(database, new_name) not in (None, org):
            raise Conflict(f"There is an organisation {new_name} already. Choose another name.")
        database.run("UPDATE orgs SET name = ? WHERE id = ?", (new_name, org))
    return {"org_id": org, "name": new_name}


def remove(database: Database, name: str) -> Json:
    with database:
        org = find(database, name)
        if database.value("SELECT 1 FROM members WHERE org_id = ? LIMIT 1", (org,)):
            raise Conflict(
                f"{name} still has members. Remove each with "
                "`kemory server remove-user EMAIL --org NAME`."
            )
        if database.value("SELECT 1 FROM records WHERE owner LIKE ? LIMIT 1", (f"{org} %",)):
            raise Conflict(
                f"{name} still holds memories, which nobody could reach again. "
                "Leave it without members, or purge them first."
            )
        database.run("DELETE FROM orgs WHERE id = ?", (org,))
    return {"org_id": org, "status": "removed"}


def _id_of(database: Database, name: str) -> str | None:
    name = names.name(name)
    org: str | None = database.value(
        "SELECT id FROM orgs WHERE id = ? OR lower(name) = lower(?)", (name, name)
    )
    return org


def _insert(database: Database, name: str) -> bool:
    last = database.value("SELECT max(created_at) FROM orgs")
    inserted = database.run(
        "INSERT INTO orgs (id, name, created_at) VALUES (?, ?, ?) "
        "ON CONFLICT DO NOTHING RETURNING id",
        (str(uuid.uuid4()), names.name(name), clock.after(last)),
    )
    return bool(inserted)
