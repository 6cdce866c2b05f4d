"""Which user a provider's subject is, and who gets in on a first sign-in.

Whoever has no account is signed out, not forbidden, so that `kemory login` keeps no sign-in.
"""

from collections.abc import Collection

from kemory.errors import SignedOut, UsageError
from kemory.server.accounts import members, names, orgs, users
from kemory.server.accounts.members import Member
from kemory.vault.database import Database


def user_of(database: Database, issuer: str, subject: str) -> str | None:
    user: str | None = database.value(
        "SELECT user_id FROM identities WHERE issuer = ? AND subject = ?", (issuer, subject)
    )
    return user


def link(
    database: Database, issuer: str, subject: str, verified_email: str, domains: Collection[str]
) -> str:
    """Tie a new subject to the user with its address. One is made if the domain is let in."""
    try:
        email = names.email(verified_email)
    except UsageError:
        raise SignedOut(
            f"{issuer} vouches for no email address of yours. Verify yours there and sign in "
            "again, or ask the server's operator for an API key."
        ) from None
    with database:
        is_welcome = names.ANY_DOMAIN in domains or email.partition("@")[2] in domains
        if is_welcome and (newcomer := users.insert(database, email)):
            members.join(database, Member(orgs.default(database), newcomer))
        database.run(
            "INSERT INTO identities (issuer, subject, user_id) "
            "SELECT ?, ?, id FROM users WHERE email = ? AND id IN (SELECT user_id FROM members) "
            "ON CONFLICT DO NOTHING",
            (issuer, subject, email),
        )
        if user := user_of(database, issuer, subject):
            return user
        if database.value("SELECT 1 FROM users WHERE email = ?", (email,)):
            # An address that was handed on must not open its last holder's memories.
            raise SignedOut(
                f"{email} belongs to a removed user, or to another account of {issuer}. "
                "Ask the server's operator to add you anew, or to restore your user."
            )
        raise SignedOut(
            f"{email} has no account here. Ask the server's operator to run "
            "`kemory server add-user` for you, or to let your domain in with --email-domain."
        )
