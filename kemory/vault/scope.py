"""Which records a read may see. Every listing, search and brief starts from here."""

from __future__ import annotations

from kemory import clock
from kemory.vault.database import slots
from kemory.vault.records import PERSONAL

TYPE_CHECKING = False
if TYPE_CHECKING:
    from kemory.project import Project
    from kemory.vault.interface import Search


class Scope:
    """A condition on the `records` table, with its values."""

    def __init__(self, sql: str, *values: object) -> None:
        self.sql = sql
        self.values = values

    def where(self, sql: str, *values: object) -> Scope:
        return Scope(f"{self.sql} AND {sql}", *self.values, *values)

    def among(self, column: str, values: list[str]) -> Scope:
        return self.where(f"{column} IN ({slots(values)})", *values)


def live() -> Scope:
    return Scope("status = 'active' AND (expires_at IS NULL OR expires_at > ?)", clock.now())


def seen_from(project: Project, scope: Scope | None = None) -> Scope:
    # The plus stops SQLite from reading all of a project's rows to find the newest few.
    return (scope or live()).among("+project", [PERSONAL, *project.keys])


def for_search(search: Search, project: Project) -> Scope:
    scope = Scope("status = 'forgotten'") if search.get("forgotten") else live()
    namespace = search.get("namespace", "")
    names_another_project = namespace.startswith("project:") and namespace != project.namespace
    if not (search.get("all_projects") or names_another_project):
        scope = seen_from(project, scope)
    if namespace:
        scope = scope.where("namespace = ?", namespace)
    if content_type := search.get("content_type"):
        scope = scope.where("content_type = ?", content_type)
    for tag in search.get("tags", []):
        scope = scope.where("? IN (SELECT value FROM json_each(metadata, '$.tags'))", tag)
    return scope
