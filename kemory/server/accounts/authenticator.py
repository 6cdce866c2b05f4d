"""From a request's secret to its viewer.

Accounts are read anew for each request, so that a removal holds at once on every replica.
"""

from collections.abc import Iterable

from kemory.errors import Forbidden, SignedOut
from kemory.server.accounts import identities, keys, members, teams
from kemory.server.accounts.members import Member
from kemory.server.accounts.provider import Provider
from kemory.server.store import Store
from kemory.vault.access import Viewer
from kemory.vault.database import Database

_REMOVED = "Your account was removed. Ask the server's operator."


class Authenticator:
    def __init__(
        self,
        store: Store,
        issuer: str | None = None,
        audience: str | None = None,
        client_id: str = "kemory-cli",
        email_domains: Iterable[str] = (),
    ) -> None:
        self._store = store
        self._provider = Provider(issuer, audience, client_id) if issuer else None
        self._domains = set(email_domains)

    def authenticate(self, secret: str, org: str | None) -> Viewer:
        """Raises SignedOut, Forbidden, or Unavailable if the provider or the database is down."""
        if self._provider and secret and not secret.startswith(keys.PREFIX):
            return self._by_token(self._provider, secret, org)
        return self._by_key(secret, org)

    def _by_key(self, secret: str, org: str | None) -> Viewer:
        with self._store.database() as database:
            key = keys.use(database, secret)
            if org and org != key["org_id"]:
                raise Forbidden(
                    "An API key works only in the organisation that it was made in. "
                    "Run `kemory use --clear`, or use a key of the other one."
                )
            member = Member(key["org_id"], key["user_id"])
            return _viewer(database, member, key["id"], may_write=bool(key["may_write"]))

    def _by_token(self, provider: Provider, token: str, org: str | None) -> Viewer:
        user = self._user_of(provider, token)
        with self._store.database() as database:
            joined = [row["org_id"] for row in members.organisations_of(database, user)]
            if not joined:
                raise SignedOut(_REMOVED)
            if org and org not in joined:
                raise Forbidden("You are not in that organisation. `kemory orgs` lists yours.")
            member = Member(org or joined[0], user)
            return _viewer(database, member, members.SIGN_IN, may_write=True)

    def _user_of(self, provider: Provider, token: str) -> str:
        claims = provider.verify(token)
        with self._store.database() as database:
            if user := identities.user_of(database, provider.url, claims["sub"]):
                return user
        email = provider.verified_email(token, claims)  # No connection is held while it asks.
        with self._store.database() as database:
            return identities.link(database, provider.url, claims["sub"], email, self._domains)


def _viewer(database: Database, member: Member, agent: str, *, may_write: bool) -> Viewer:
    role = members.role_of(database, member)
    if not role:
        raise SignedOut(_REMOVED)
    joined = teams.of(database, member)
    writable = {team["team_id"]: team["can_write"] for team in joined}
    ids = {team["name"]: team["team_id"] for team in joined}
    return Viewer(member.org, member.user, agent, may_write, role == "admin", writable, ids)
