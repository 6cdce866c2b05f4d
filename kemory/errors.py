"""Every failure that a user can act on, with the exit status it ends in."""

import errno

MEND = "Correct it, or run `kemory doctor --fix` to keep what can be read."
FREE_SPACE = "Free some space on the disk, then try again."
MAKE_WRITABLE = "Make the folder writable, or set KEMORY_HOME to one that is."
_NEXT_STEPS = {
    **dict.fromkeys((errno.ENOSPC, errno.EDQUOT, errno.EFBIG), FREE_SPACE),
    errno.EROFS: "Make it writable. KEMORY_HOME moves kemory's own folder.",
    errno.EACCES: "Check its owner and permissions.",
}


def explain(error: OSError) -> str:
    place = f"{error.filename}: " if error.filename else ""
    return f"{place}{error.strerror or error}. {_NEXT_STEPS.get(error.errno or 0, '')}".rstrip()


class KemoryError(Exception):
    """The message names the cause and the next step."""

    code = "error"
    exit_code = 1


class UsageError(KemoryError):
    code = "usage"
    exit_code = 2


class SignedOut(KemoryError):
    code = "signed_out"
    exit_code = 3


class Unreachable(KemoryError):
    code = "unreachable"
    exit_code = 4


class Forbidden(KemoryError):
    code = "forbidden"
    exit_code = 5


class NotFound(KemoryError):
    code = "not_found"
    exit_code = 6


class Conflict(KemoryError):
    code = "conflict"
    exit_code = 7


class RateLimited(KemoryError):
    code = "rate_limited"
    exit_code = 8


class Unavailable(KemoryError):
    code = "unavailable"
    exit_code = 9


class Cancelled(KemoryError):
    code = "cancelled"


class MissingExtra(KemoryError):
    """The fronts add the command that installs it, which only `connect.origin` knows."""

    def __init__(self, extra: str, feature: str) -> None:
        super().__init__(f"{feature} needs the {extra} extra.")
        self.extra = extra
        self.feature = feature
