"""What every vault can do. Data has the shapes of the hosted service's protocol."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, Literal, NotRequired, Protocol, TypedDict

from kemory.project import Project

Json = dict[str, Any]
Memory = Json  # Open, because a remote vault's own fields pass through. See `records.as_memory`.

ContentType = Literal[
    "text", "fact", "preference", "skill", "structured", "conversation", "embedding"
]
Visibility = Literal["agent-private", "user-private", "team", "org-public"]
SearchMode = Literal["hybrid", "fts", "dense"]
UsageOrder = Literal["recalls", "rating", "age"]
Progress = Callable[[str, int, int | None], object]  # The stage, how many are done, of how many.


class Draft(TypedDict, total=False):
    """A memory to store or, with only some fields, the changes to make to one."""

    content: str
    content_type: str
    namespace: str
    namespace_tag: str
    metadata: Json
    ttl_seconds: int
    visibility: str
    team_id: str
    session_id: str
    occurred_at: str
    allow_duplicate: bool
    pinned: bool
    supersedes: str


class Search(TypedDict):
    limit: int
    offset: int
    search_mode: str
    query: NotRequired[str]
    namespace: NotRequired[str]
    content_type: NotRequired[str]
    tags: NotRequired[list[str]]
    min_relevance: NotRequired[float]
    all_projects: NotRequired[bool]
    forgotten: NotRequired[bool]


class Question(TypedDict):
    query: str
    limit: NotRequired[int]
    types: NotRequired[list[str]]
    synthesize: NotRequired[bool]


class UsageQuery(TypedDict):
    days: int
    limit: int
    never_recalled: bool
    rated_down: bool
    sort: UsageOrder


class Briefing(TypedDict):
    """What a brief is made from, the most important of each list first."""

    personal: list[Memory]
    project: list[Memory]
    sessions: list[Memory]
    age_seconds: NotRequired[float]  # Set when a remote vault could not be asked just now.


class Write(TypedDict, total=False):
    """An entry to add (`kind`), or a change to one (`id`)."""

    kind: str
    new_id: str  # So that the entries of one batch can refer to each other.
    unique: bool  # A conflict if a live entry of this kind and project has this topic.
    personal: bool  # Of no project.
    id: str
    if_version: int  # A conflict unless the entry still has this version.
    quiet: bool  # Leave no history.
    content: str  # What people and recall read.
    metadata: Json  # The structured fields, replaced whole.
    state: str
    topic: str  # A key to look it up or sort it by.
    visibility: str
    team_id: str
    ttl_seconds: int


class EntryQuery(TypedDict):
    kinds: list[str]
    ids: NotRequired[list[str]]
    states: NotRequired[list[str]]
    topics: NotRequired[list[str]]
    after: NotRequired[int]  # A `seq`.
    order: NotRequired[Literal["newest", "oldest", "topic"]]
    limit: NotRequired[int]
    offset: NotRequired[int]


class EntryPage(TypedDict):
    items: list[Memory]  # Each also has `state`, `topic`, `seq` and `is_own`.
    now: str  # By the clock that set their `updated_at`.


class EntryStore(Protocol):
    """The toolsets' live entries of one project, and the personal ones."""

    def read(self, query: EntryQuery) -> EntryPage: ...

    def write(self, writes: list[Write]) -> list[Memory]:
        """All of them or none. Every text is checked and redacted."""


class Vault(Protocol):
    """A vault as one author sees it from one project. An id may be a unique prefix."""

    project: Project
    author: str

    @property
    def entries(self) -> EntryStore: ...

    def store(self, draft: Draft) -> Memory: ...

    def search(self, search: Search) -> Json:
        """A page of `items` with its `total`: best first for a query, else newest first.

        The limit may be of any size.
        """

    def ask(self, question: Question) -> Json:
        """The `items` that bear on a question and, if the vault can write one, an `answer`."""

    def get(self, memory_id: str, *, forgotten: bool = False) -> Memory: ...

    def history(self, memory_id: str) -> list[Json]: ...

    def similar(self, memory_id: str) -> list[Memory]: ...

    def edit(self, memory_id: str, changes: Draft) -> Memory: ...

    def rate(self, memory_id: str, rating: str, reason: str) -> None: ...

    def forget(self, memory_id: str) -> None: ...

    def restore(self, memory_id: str) -> Memory: ...

    def purge(self, memory_id: str) -> None:
        """Erase a memory and its history from the disk."""

    def namespaces(self, *, all_projects: bool) -> list[Json]: ...

    def namespace_summary(self, namespace: str) -> Json: ...

    def briefing(self, namespaces: list[str]) -> Briefing: ...

    def export(self) -> Iterator[Memory]: ...

    def add_all(self, batches: Iterable[list[Json]], total: int, progress: Progress) -> Json:
        """Store checked records, in order, and count those `added` and `already_there`."""

    def note_recall(self, entry_point: str, memories: list[Memory], *, matched: bool) -> None:
        """Count that these memories were handed out, for `stats`."""

    def stats(self, days: int) -> Json: ...

    def memory_stats(self, query: UsageQuery) -> Json:
        """`rows` that say how much each memory was used and how it was rated, with totals."""

    def prove_round_trip(self) -> None:
        """Raise unless the vault really answers, and leave nothing in it."""

    def close(self) -> None: ...
