"""What the package raises."""

from __future__ import annotations

from concurrent.futures import CancelledError
from contextvars import ContextVar
from threading import Event
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ._results import Report


class Error(Exception):
    """A job could not be done: a file or an option is bad, or the model has an error."""

    __module__ = "obscov"

    def __init__(self, message: str, kind: str = "usage") -> None:
        super().__init__(message)
        self.kind = kind
        """One of input, usage, model, io, system, limit, interrupted and internal."""


class Failure(AssertionError):
    """A test did not pass, or the coverage is below `fail_under`. The message has the shortest failing test."""

    __module__ = "obscov"

    def __init__(self, message: str, report: Report | None = None) -> None:
        super().__init__(message)
        self.report = report
        """The whole result. A monitor has none before it finishes."""


class SearchWarning(UserWarning):
    """A limit has cut the search for tests, so they may cover less than is feasible."""

    __module__ = "obscov"


cancellation: ContextVar[Event | None] = ContextVar("cancellation", default=None)


def raise_if_cancelled() -> None:
    """The extension calls this while it works."""
    event = cancellation.get()
    if event and event.is_set():
        raise CancelledError


def is_a_stop(error: BaseException) -> bool:
    """Whether the user wants the job to end at once. Any other exception, even pytest's skip, gives way to a failure."""
    import asyncio

    event = cancellation.get()
    return isinstance(error, (KeyboardInterrupt, asyncio.CancelledError)) or bool(event and event.is_set())
