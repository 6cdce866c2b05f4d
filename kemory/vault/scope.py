"""Which records a read may see. Every listing, search and brief starts from here."""

from kemory import clock
from kemory.vault.database import slots
from kemory.vault.records import AUDIENCE_CHANGED, PERSONAL, UNLISTED_KINDS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from kemory.project import Project
    from kemory.vault.database import Database
    from kemory.vault.interface import Search

IS_LISTED = f"kind NOT IN {UNLISTED_KINDS!r}"
_IS_LIVE = "status = 'active' AND (expires_at IS NULL OR expires_at > ?)"


class Scope:
    """A condition on the `records` table, with its values.

    `facets` repeat parts of it for the search index: a record has one of each list.
    """

    def __init__(self, sql: str, *values: object, facets: tuple[list[str], ...] = ()) -> None:
        self.sql = sql
        self.values = values
        self.facets = facets

    def where(self, sql: str, *values: object, facet: list[str] | None = None) -> Scope:
        facets = (*self.facets, facet) if facet else self.facets
        return Scope(f"{self.sql} AND {sql}", *self.values, *values, facets=facets)

    def among(self, column: str, values: list[str]) -> Scope:
        """`column` is one of the index's facet columns."""
        facet = [f"{column.lstrip('+')} {value}" for value in values]
        return self.where(f"{column} IN ({slots(values)})", *values, facet=facet)


def visible(database: Database) -> Scope:
    """The one place where a server's visibility is enforced."""
    everything = Scope("TRUE")
    return (
        everything.among("+audience", database.viewer.audiences) if database.viewer else everything
    )


def of_organisation(database: Database) -> Scope:
    """For upkeep, never for a read: it includes colleagues' private records."""
    if not database.viewer:
        return Scope("TRUE")
    org = database.viewer.org  # An owner is the organisation, a space and the user.
    return Scope("owner >= ? AND owner < ?", f"{org} ", f"{org}!")


def of_history(database: Database) -> Scope:
    """On `history` with its row of `records`. Sharing a record does not share its past."""
    if not database.viewer:
        return Scope("TRUE")
    return Scope(
        "NOT EXISTS (SELECT 1 FROM history AS later"
        " WHERE later.record = history.record AND later.seq >= history.seq"
        " AND later.event_type = 'updated' AND later.reason LIKE ?"
        " AND NOT (records.owner = ? AND later.reason IN (?, ?)))",
        f"{AUDIENCE_CHANGED}%",
        database.owner,
        AUDIENCE_CHANGED,
        f"{AUDIENCE_CHANGED} by {database.viewer.agent}",
    )


def live(database: Database) -> Scope:
    """What recall and listings find."""
    return visible(database).where(f"{_IS_LIVE} AND {IS_LISTED}", clock.now())


def live_entries(database: Database, kinds: list[str]) -> Scope:
    return visible(database).where(_IS_LIVE, clock.now()).among("kind", kinds)


def live_in(database: Database, namespaces: list[str]) -> Scope:
    """With no namespaces, in any."""
    return live(database).among("+namespace", namespaces) if namespaces else live(database)


def seen_from(project: Project, scope: Scope) -> Scope:
    if project.key == PERSONAL:  # A server's caller that names no project sees them all.
        return scope
    # The plus stops SQLite from reading all of a project's rows to find the newest few.
    return scope.among("+project", [PERSONAL, *project.keys])


def for_search(database: Database, search: Search, project: Project) -> Scope:
    forgotten = visible(database).where("status = 'forgotten'")
    scope = forgotten if search.get("forgotten") else live(database)
    namespace = search.get("namespace", "")
    names_another_project = namespace.startswith("project:") and namespace != project.namespace
    if not (search.get("all_projects") or names_another_project):
        scope = seen_from(project, scope)
    if namespace:
        scope = scope.among("namespace", [namespace])
    if content_type := search.get("content_type"):
        scope = scope.among("content_type", [content_type])
    for tag in search.get("tags", []):
        is_tagged = "? IN (SELECT value FROM json_each(metadata, '$.tags'))"
        scope = scope.where(is_tagged, tag, facet=[f"tag {tag}"])
    return scope
