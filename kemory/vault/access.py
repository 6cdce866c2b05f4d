"""Who may see and change a record on a server. The embedded vault has one user, and no viewer.

A record has one audience, fixed when it is written; `scope.visible` admits a viewer's audiences.
"""

from dataclasses import dataclass, field

from kemory.errors import Forbidden
from kemory.vault import records

TYPE_CHECKING = False
if TYPE_CHECKING:
    from kemory.vault.database import Row
    from kemory.vault.interface import Json


@dataclass(frozen=True)
class Viewer:
    """A user within one organisation, by way of one agent: an API key, or a sign-in."""

    org: str
    user: str
    agent: str
    may_write: bool = True
    is_admin: bool = False
    teams: dict[str, bool] = field(default_factory=dict)  # By id: whether they may write there.
    team_ids: dict[str, str] = field(default_factory=dict)  # By name.

    @property
    def owner(self) -> str:
        return f"{self.org} {self.user}"

    @property
    def audiences(self) -> list[str]:
        return [*self._audiences().values(), *(f"team {team}" for team in self.teams)]

    def placing(self, record: Json) -> Json:
        """The columns that say who sees a record that this viewer writes."""
        self.require_writing()
        visibility, team = record["visibility"], record.get("team_id")
        if record["kind"] == records.PROMPTS and visibility != "agent-private":
            visibility = "user-private"
        if visibility != "team":
            audience = self._audiences()[visibility]
            return {"visibility": visibility, "team_id": None, "audience": audience}
        team = self._team_id(team or "")
        if not self.teams.get(team):
            raise Forbidden("You are not a writer in that team, or there is no such team.")
        return {"visibility": visibility, "team_id": team, "audience": f"team {team}"}

    def require_writing(self) -> None:
        if not self.may_write:
            raise Forbidden("This key can only read. `kemory keys create --write` makes another.")

    def require_rating(self, row: Row) -> None:
        """Like the next two, of a record that the viewer sees."""
        self.require_writing()
        if row["visibility"] == "team" and not self.teams.get(row["team_id"]):
            raise Forbidden("You can only read in that team.")

    def require_changing(self, row: Row) -> None:
        self.require_rating(row)
        if row["visibility"] == "org-public":
            self.require_owning(row)

    def require_owning(self, row: Row) -> None:
        self.require_writing()
        if row["owner"] != self.owner and not self.is_admin:
            raise Forbidden("Only its author or an administrator can do that.")

    def _team_id(self, given: str) -> str:
        """From its id, or its name in any case."""
        if given in self.teams:
            return given
        alike = [team for name, team in self.team_ids.items() if name.lower() == given.lower()]
        return self.team_ids.get(given) or (alike[0] if len(alike) == 1 else given)

    def _audiences(self) -> dict[str, str]:
        return {
            "agent-private": f"agent {self.owner} {self.agent}",
            "user-private": f"user {self.owner}",
            "org-public": f"org {self.org}",
        }
