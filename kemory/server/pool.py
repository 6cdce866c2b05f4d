"""What the server needs of a kind of database: `sqlite/` and `postgres/` each give it."""

from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Protocol

from kemory.vault.database import Database
from kemory.vault.search.model import Model

if TYPE_CHECKING:  # It needs the `semantic` extra.
    from kemory.vault.search.vectors import Vectors


class Pool(Protocol):
    def lend(self) -> AbstractContextManager[Database]:
        """A connection without a viewer. Raises Unavailable if none comes free in time."""

    def alone(self, database: Database, job: str) -> AbstractContextManager[bool]:
        """Whether no other process is doing that job. If so, none starts meanwhile."""

    def prepare_vectors(self) -> None:
        """Raises an error that says what is missing, if the database cannot hold vectors."""

    def vectors(self, database: Database, model: Model) -> Vectors: ...

    def rewrite(self) -> None:
        """Copy the rows into new files, without deleted text. Requests wait meanwhile."""

    def close(self) -> None: ...
