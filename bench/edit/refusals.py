"""Errors that the page puts into the user's language."""

import errno
import sqlite3
import traceback

from inkmend.core.errors import BadInput, InkmendError, MethodFailed, WeightsUnavailable
from inkmend.core.progress import note
from inkmend.core.user_files import describe_error

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class Refusal(BadInput):
    """`code` names one of the page's sentences. `detail` is shown after it, as it is."""

    def __init__(self, code: str, detail: str = "") -> None:
        super().__init__(detail or code)
        self.code, self.detail = code, detail


def as_refusal(error: BaseException) -> Refusal:
    """Any error. One that nobody foresaw also leaves its traceback in the terminal."""
    if isinstance(error, Refusal):
        return error
    cause = error.__cause__ if type(error) is BadInput else error  # as `together` reports a failed write
    if isinstance(cause, OSError):
        return Refusal("disk-full") if cause.errno in _NO_ROOM else Refusal("cannot-write", str(error))
    if isinstance(error, sqlite3.OperationalError):
        full = error.sqlite_errorcode == sqlite3.SQLITE_FULL
        return Refusal("disk-full") if full else Refusal("cannot-write", str(error))
    kinds = {
        MemoryError: "memory",
        MethodFailed: "method-failed",
        WeightsUnavailable: "no-weights",
        InkmendError: "refused",
    }
    for kind, code in kinds.items():
        if isinstance(error, kind):
            return Refusal(code, str(error))
    note("".join(traceback.format_exception(error)))
    return Refusal("unexpected", describe_error(error))
