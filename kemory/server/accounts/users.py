"""Users. A removed one keeps their row, without any organisation, so that they stay out.

Once their address goes to somebody else, their `email` is that address, a space and their id.
"""

import uuid

from kemory import clock
from kemory.errors import Conflict, NotFound
from kemory.server.accounts import keys, members, names, orgs, teams
from kemory.server.accounts.members import Member
from kemory.vault.access import Viewer
from kemory.vault.database import Database
from kemory.vault.interface import Json

FIRST_KEY = "default"


def add_user(
    database: Database,
    email: str,
    org: str | None = None,
    *,
    admin: bool = False,
    restore: str | None = None,
) -> Json:
    """Put a user in an organisation, new or not, and make their key for it.

    Addresses get reused, so only `restore`, a user's id, gives back what a removal shut.
    """
    email = names.email(email)
    with database:
        set_aside = _free_address(database, email)
        if restore is not None:
            _give_address(database, names.name(restore), email)
        insert(database, email)
        user = members.user_with(database, email)
        org_id = orgs.default(database) if org is None else orgs.find_or_add(database, org)
        member = Member(org_id, user)
        if not members.join(database, member):
            raise Conflict(
                f"{email} is a member already. `kemory server new-key {email}` replaces their key."
            )
        if restore is None and _has_records(database, member):
            raise Conflict(
                f"{email} was removed from this organisation, and is still in another. For the "
                f"same person, add `--restore {user}`. For a new one, first run "
                f"`kemory server remove-user {email}`."
            )
        # No key of an earlier membership comes back, even one made during the removal.
        keys.revoke_all(database, member)
        if admin:
            members.set_role(database, member, "admin")
        earlier = {"earlier_user_id": set_aside if restore is None else None}
        return _with_new_key(database, member, FIRST_KEY) | earlier


def insert(database: Database, email: str) -> str | None:
    """The new user's id, or None if the address has a user."""
    user: str | None = database.value(
        "INSERT INTO users (id, email, created_at) VALUES (?, ?, ?) "
        "ON CONFLICT DO NOTHING RETURNING id",
        (str(uuid.uuid4()), email, clock.now()),
    )
    return user


def new_key(
    database: Database, email: str, org: str | None, name: str, *, revoke_others: bool = False
) -> Json:
    with database:
        member = members.find(database, email, org)
        if revoke_others:
            keys.revoke_all(database, member)
        return _with_new_key(database, member, name)


def set_role(database: Database, email: str, role: str, org: str | None = None) -> Json:
    with database:
        member = members.find(database, email, org)
        members.set_role(database, member, role)
        return describe(database, member)


def remove(database: Database, email: str, org: str | None = None) -> Json:
    """From one organisation or from all. Their keys and places in teams go; records stay."""
    with database:
        user = members.user_with(database, email)
        left = members.organisations_of(database, user)
        if org is not None:
            only = members.find(database, email, org).org
            left = [row for row in left if row["org_id"] == only]
        for row in left:
            member = Member(row["org_id"], user)
            keys.revoke_all(database, member)
            database.run(
                "DELETE FROM members WHERE org_id = ? AND user_id = ?", (member.org, member.user)
            )
    return {"user_id": user, "email": names.email(email), "removed_from": left}


def every(database: Database) -> list[Json]:
    listed = []
    for row in database.run("SELECT id, email FROM users ORDER BY email"):
        joined = members.organisations_of(database, row["id"])
        status = "active" if joined else "removed"
        email = row["email"].partition(" ")[0]
        listed.append({"user_id": row["id"], "email": email, "status": status, "orgs": joined})
    return listed


def email_of(database: Database, user: str) -> str:
    return str(database.value("SELECT email FROM users WHERE id = ?", (user,)))


def describe(database: Database, member: Member) -> Json:
    role = members.role_of(database, member)
    return {
        "email": email_of(database, member.user),
        "user_id": member.user,
        "org_id": member.org,
        "org_name": database.value("SELECT name FROM orgs WHERE id = ?", (member.org,)),
        "org_role": role,
        "roles": [role],
        "teams": teams.of(database, member),
    }


def reachable_organisations(database: Database, viewer: Viewer) -> list[Json]:
    """A sign-in reaches all of the user's. A key reaches its own, and learns of no other."""
    return [
        row | {"org_type": "organisation", "active": row["org_id"] == viewer.org}
        for row in members.organisations_of(database, viewer.user)
        if viewer.agent == members.SIGN_IN or row["org_id"] == viewer.org
    ]


def telemetry(database: Database, user: str, opted_in: bool | None = None) -> Json:
    """The user's choice, after changing it if one is given. The server sends nothing anyway."""
    if opted_in is not None:
        with database:
            database.run("UPDATE users SET telemetry = ? WHERE id = ?", (int(opted_in), user))
    return {"opted_in": bool(database.value("SELECT telemetry FROM users WHERE id = ?", (user,)))}


def _free_address(database: Database, email: str) -> str | None:
    """Take it from the removed user who has it, if one does, and return their id."""
    user: str | None = database.value(
        "UPDATE users SET email = email || ' ' || id"
        " WHERE email = ? AND id NOT IN (SELECT user_id FROM members) RETURNING id",
        (email,),
    )
    return user


def _give_address(database: Database, user: str, email: str) -> None:
    holder = database.value("SELECT id FROM users WHERE email = ?", (email,))
    if holder == user:
        return
    if not database.value("SELECT 1 FROM users WHERE id = ?", (user,)):
        raise NotFound("No user has that id. `kemory server users` lists them.")
    if holder:
        raise Conflict(f"Another user has {email}. Remove them first, or give another address.")
    if members.organisations_of(database, user):
        raise Conflict(f"That user is still here, as {email_of(database, user)}. Use that address.")
    database.run("UPDATE users SET email = ? WHERE id = ?", (email, user))
    # The provider may know a returning user by another subject.
    database.run("DELETE FROM identities WHERE user_id = ?", (user,))


def _has_records(database: Database, member: Member) -> bool:
    owner = Viewer(member.org, member.user, "").owner
    return bool(database.value("SELECT 1 FROM records WHERE owner = ? LIMIT 1", (owner,)))


def _with_new_key(database: Database, member: Member, name: str) -> Json:
    return describe(database, member) | keys.reissue(database, member, name)
