"""What the routes take and give. The OpenAPI document is made from these."""

from typing import Annotated, Any, Literal

from fastapi import Path
from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from kemory import clock
from kemory.errors import UsageError
from kemory.toolsets import memory
from kemory.vault import drafts
from kemory.vault.interface import ContentType, Json, SearchMode, Visibility

_ID = r"^[0-9a-fA-F-]{1,36}$"


def _time(given: str) -> str:
    try:
        return clock.parse(given)
    except UsageError:
        raise ValueError("not an ISO 8601 time, such as 2027-01-31T09:30Z") from None


MemoryId = Annotated[str, Path(pattern=_ID, description="The id, or a unique prefix of it.")]
Content = Annotated[str, Field(min_length=1, max_length=drafts.MAX_CONTENT)]
Name = Annotated[str, Field(max_length=100)]
Label = Annotated[str, Field(max_length=200)]
Limit = Annotated[int, Field(ge=1, le=memory.MAX_PAGE)]


class Body(BaseModel):
    # An ignored filter would give a wrong answer, and an ignored field would be lost.
    model_config = ConfigDict(extra="forbid")

    def given(self) -> Json:
        return {name: value for name, value in self if value is not None}


class Changes(Body):
    content: Content | None = None
    content_type: ContentType | None = None
    namespace: Name | None = None
    namespace_tag: Label | None = None
    metadata: Json | None = None
    ttl_seconds: int | None = Field(None, ge=0, le=drafts.MAX_TTL, description="0, or from 60.")
    visibility: Visibility | None = None
    team_id: Label | None = None
    session_id: Label | None = None
    occurred_at: Annotated[Label, AfterValidator(_time)] | None = None
    pinned: bool | None = None
    redact: bool = True


class NewMemory(Changes):
    content: Content
    allow_duplicate: bool | None = None
    supersedes: Annotated[str, Field(pattern=_ID)] | None = None


class Search(Body):
    query: Annotated[str, Field(max_length=memory.MAX_QUERY)] | None = None
    limit: Limit = 10
    offset: int = Field(0, ge=0, le=memory.MAX_RESULTS)
    search_mode: SearchMode = "hybrid"
    namespace: Name | None = None
    content_type: ContentType | None = None
    tags: list[str] | None = Field(None, max_length=100)
    min_relevance: float | None = Field(None, ge=0, le=1)
    all_projects: bool = False
    forgotten: bool = False


class Question(Body):
    query: str = Field(min_length=1, max_length=memory.MAX_QUERY)
    limit: Limit | None = None
    types: list[Literal["memory", "chat", "file"]] | None = None
    synthesize: bool = True


class Reply(BaseModel):
    """The fields that a client can count on. There may be more."""

    model_config = ConfigDict(extra="allow")


class Memory(Reply):
    memory_id: str
    namespace: str
    content: str
    metadata: Json
    status: Literal["active", "expired", "superseded", "forgotten", "gone"]


class Page(Reply):
    items: list[Memory]
    total: int
    total_mode: Literal["exact", "page"]


class Event(Reply):
    created_at: str
    event_type: str
    actor_id: str | None
    reason: str | None
    previous_content: str | None


class Removal(Reply):
    memory_id: str
    status: Literal["forgotten", "purged"]


class Evidence(Reply):
    memory_id: str
    namespace: str
    snippet: str


class Answer(Reply):
    synthesized: bool
    answer: str | None
    items: list[Evidence]


class Namespace(Reply):
    namespace: str
    count: int


class Summary(Reply):
    namespace: str
    summary: str | None


class UserContext(Reply):
    namespaces: list[Summary]


class Problem(Reply):
    type: str
    loc: list[str | int]
    msg: str


class Refusal(Reply):
    detail: str | list[Problem] | Json


REFUSALS: dict[int | str, dict[str, Any]] = {
    422: {"model": Refusal, "description": "A field is missing or out of range."},
    "4XX": {"model": Refusal, "description": "Refused. 429 comes with Retry-After."},
    503: {"model": Refusal, "description": "Try again after Retry-After."},
}
