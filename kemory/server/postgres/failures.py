"""PostgreSQL's errors in our own words: its messages may quote a memory or part of the URL."""

import psycopg
from psycopg import errors

from kemory.errors import KemoryError, Unavailable, UsageError

_CONNECTION_CAUSES = {
    "authentication failed": "it refused the user or the password",
    "no password supplied": "it wants a password",
    "does not exist": "the database or the user does not exist",
    "pg_hba.conf": "its pg_hba.conf does not admit this server",
    "too many clients": "it has too many connections",
    "resolve host": "its host name is unknown",
    "certificate": "its certificate was not accepted",
    "does not support SSL": "it does not offer TLS",
}


def explain(error: psycopg.Error) -> KemoryError:
    name = type(error).__name__
    if isinstance(error, errors.LockNotAvailable | errors.DeadlockDetected):
        return Unavailable("Another write keeps the database busy. Try again.")
    if isinstance(error, errors.ProgramLimitExceeded):
        return UsageError("A value is too long for PostgreSQL to index. Send a shorter one.")
    if isinstance(error, psycopg.DataError):
        return UsageError("PostgreSQL cannot take a NUL character or so large a number. Omit it.")
    if isinstance(error, errors.InsufficientPrivilege):
        return KemoryError("The PostgreSQL user lacks a privilege. Make it the database's owner.")
    if isinstance(error, psycopg.OperationalError | errors.ReadOnlySqlTransaction):
        known = (ours for theirs, ours in _CONNECTION_CAUSES.items() if theirs in str(error))
        cause = name if error.sqlstate else next(known, "it does not answer")
        return Unavailable(f"Cannot use PostgreSQL: {cause}. Try again, or check --database.")
    return KemoryError(f"PostgreSQL refused a statement ({name}). Its own log says why.")
