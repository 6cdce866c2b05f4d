"""A user within one organisation. Keys, teams and records all belong to such a pair."""

from dataclasses import dataclass

from kemory import clock
from kemory.errors import NotFound, UsageError
from kemory.server.accounts import names, orgs
from kemory.vault.database import Database
from kemory.vault.interface import Json

SIGN_IN = "sign-in"  # The agent of whoever comes with a token, not a key.


@dataclass(frozen=True)
class Member:
    org: str
    user: str


def join(database: Database, member: Member) -> bool:
    """False if they were a member already."""
    last = database.value("SELECT max(created_at) FROM members WHERE user_id = ?", (member.user,))
    joined = database.run(
        "INSERT INTO members (org_id, user_id, role, created_at) VALUES (?, ?, 'member', ?) "
        "ON CONFLICT DO NOTHING RETURNING role",
        (member.org, member.user, clock.after(last)),
    )
    return bool(joined)


def role_of(database: Database, member: Member) -> str | None:
    role: str | None = database.value(
        "SELECT role FROM members WHERE org_id = ? AND user_id = ?", (member.org, member.user)
    )
    return role


def set_role(database: Database, member: Member, role: str) -> None:
    database.run(
        "UPDATE members SET role = ? WHERE org_id = ? AND user_id = ?",
        (role, member.org, member.user),
    )


def organisations_of(database: Database, user: str) -> list[Json]:
    """The first one joined, which is the user's default, comes first."""
    rows = database.run(
        "SELECT o.id, o.name, m.role FROM members m JOIN orgs o ON o.id = m.org_id "
        "WHERE m.user_id = ? ORDER BY m.created_at, o.id",
        (user,),
    )
    return [{"org_id": row["id"], "name": row["name"], "role": row["role"]} for row in rows]


def user_with(database: Database, email: str) -> str:
    address = names.email(email)
    user: str | None = database.value("SELECT id FROM users WHERE email = ?", (address,))
    if not user:
        raise NotFound(f"There is no user {address}. `kemory server users` lists them.")
    return user


def find(database: Database, email: str, org: str | None) -> Member:
    """`org` may be left out for a user who is in only one."""
    user = user_with(database, email)
    joined = [row["org_id"] for row in organisations_of(database, user)]
    if org is not None:
        wanted = orgs.find(database, org)
        joined = [one for one in joined if one == wanted]
    if not joined:
        where = org or "any organisation"
        raise NotFound(f"{email} is not in {where}. `kemory server add-user` adds them.")
    if len(joined) > 1:
        raise UsageError(f"{email} is in several organisations. Name one with --org.")
    return Member(joined[0], user)
