"""Python's side of a run: it makes the systems that the extension drives, and keeps their exceptions."""

import contextvars
import functools
import json
import threading
import traceback
from collections.abc import Callable
from concurrent.futures import Executor
from typing import Any, TypeVar

from . import _core
from ._adapt import Adapted
from ._driver import AdapterError, Arguments, Driver, Outputs, Signatures, is_factory
from ._errors import Failure, cancellation, is_a_stop, raise_if_cancelled
from ._results import Report

# pytest then leaves this module's frames out of a traceback.
__tracebackhide__ = True

T = TypeVar("T")
Answer = tuple[Outputs, str | None, bool]

_MAX_MESSAGE_CHARACTERS = 1_000
_MAX_TRACEBACKS = 5


def makes_systems(system: object) -> bool:
    return is_factory(system.system if isinstance(system, Adapted) else system)


def crash_message(error: BaseException) -> str:
    text = f"{type(error).__name__}: {error}" if str(error) else type(error).__name__
    return text.encode(errors="backslashreplace").decode()[:_MAX_MESSAGE_CHARACTERS].strip()


@functools.lru_cache(maxsize=16)
def _signatures(types: str) -> Signatures:
    """Each test of a model may have a host of its own."""
    signatures: Signatures = json.loads(types)
    return signatures


class Host:
    """`replay` gives the code that plays the events of a failed test again."""

    def __init__(self, plan: _core.Plan, system: object, replay: Callable[[str], str | None]) -> None:
        self.plan, self.system, self.replay = plan, system, replay
        self.loop: Any = None
        self.signatures = _signatures(plan.types())
        self.links: list[Link] = []
        self.crashes: dict[str, BaseException] = {}
        # What has ended the run after a test had failed.
        self.later_error: BaseException | None = None

    def link(self, is_parallel: bool) -> "Link":
        self.links.append(Link(self, is_parallel))
        return self.links[-1]

    def play(self, position: int | None = None, *, shrinks: bool = True) -> _core.Outcome:
        """Raises whatever has ended the run early, unless a failed test has more to say."""
        try:
            outcome, error = self.plan.play(self, position, shrinks)
        finally:
            for link in self.links:
                link.end()
        if error and (not outcome or not outcome.has_failed_test() or is_a_stop(error)):
            raise error
        self.later_error = error
        assert outcome
        return outcome

    def check(self, outcome: _core.Outcome) -> None:
        """Raises `Failure` unless `outcome` has passed. The first crash is its cause, and others are in its message."""
        if outcome.passed():
            return
        messages = (reason.partition(": ")[2] for reason in outcome.reasons())
        crashes = [self.crashes[message] for message in messages if message in self.crashes][:_MAX_TRACEBACKS]
        others = [_formatted(error) for error in crashes[1:]]
        if self.later_error:
            others.append("after that, the run was ended by:\n" + _formatted(_without_own_frames(self.later_error)))
        failure = Failure("\n\n".join([outcome.objections(), *others]), Report(outcome))
        raise failure from next(iter(crashes), None)


async def in_this_loop(make_host: Callable[[], Host], play: Callable[[Host], T]) -> T:
    """Does a run on another thread, while the running event loop serves the system's methods."""
    import asyncio

    loop, cancelled, context = asyncio.get_running_loop(), threading.Event(), contextvars.copy_context()
    hosts: list[Host] = []

    def work() -> T:
        cancellation.set(cancelled)
        hosts.append(make_host())
        hosts[0].loop = loop
        return play(hosts[0])

    running = loop.run_in_executor(None, context.run, work)
    try:
        return await asyncio.shield(running)
    except asyncio.CancelledError:
        cancelled.set()
        for link in (link for host in hosts for link in host.links):
            if link.driver and link.driver.task:
                link.driver.task.abandon_call()
        # The clean-up needs this loop.
        await asyncio.gather(running, return_exceptions=True)
        raise


def _formatted(error: BaseException) -> str:
    return "".join(traceback.format_exception(error)).rstrip()


def _without_own_frames(error: BaseException) -> BaseException:
    frames = error.__traceback__
    while frames and frames.tb_next:
        if not frames.tb_frame.f_globals.get("__name__", "").startswith(("obscov._", "concurrent.futures.")):
            break
        frames = frames.tb_next
    return error.with_traceback(frames)


class Link:
    """One job's systems, one after the other. Of several jobs, each keeps to a thread of its own."""

    def __init__(self, host: Host, is_parallel: bool) -> None:
        self.host = host
        self.driver: Driver | None = None
        self.has_crashed = False
        # The clock is read before the first test, which then takes the system that was made for that.
        self.is_fresh = False
        self.last_reading: tuple[float, float] | None = None
        self.thread: Executor | None = None
        if is_parallel:
            from concurrent.futures import ThreadPoolExecutor

            self.thread = ThreadPoolExecutor(1)

    def _on_own_thread(self, work: Callable[..., T], args: tuple[object, ...] = ()) -> T:
        raise_if_cancelled()
        return self.thread.submit(work, *args).result() if self.thread else work(*args)

    def _renew(self) -> None:
        self._close()
        self.driver, self.has_crashed = Driver(self.host.system, self.host.signatures, self.host.loop), False
        self.driver.open()

    def _close(self) -> None:
        driver, self.driver = self.driver, None
        try:
            if driver:
                driver.close()
        except BaseException as error:
            # What goes wrong after a crash follows from it.
            if not self.has_crashed or is_a_stop(error):
                raise

    def _answer(self, method: Callable[..., Outputs], args: tuple[object, ...] = ()) -> Answer:
        assert self.driver
        try:
            outputs = self._on_own_thread(method, (self.driver, *args))
        except AdapterError:
            raise
        except (Exception, SystemExit) as error:  # noqa: BLE001 - Any exception of the system fails the test.
            raise_if_cancelled()
            self.has_crashed, message = True, crash_message(error)
            self.host.crashes[message] = _without_own_frames(error)
            return [], message, False
        return outputs, None, self.driver.receiver is not None

    def reset(self) -> Answer:
        if not self.is_fresh:
            self._on_own_thread(self._renew)
        self.is_fresh = False
        return self._answer(lambda _: [])

    def send(self, name: str, args: Arguments) -> Answer:
        return self._answer(Driver.send, (name, args))

    def receive(self, timeout: float | None) -> Answer:
        return self._answer(Driver.receive, () if timeout is None else (timeout,))

    def advance_to(self, now: float) -> Answer:
        return self._answer(Driver.advance_to, (now,))

    def next_due(self) -> float | None:
        return self._on_own_thread(self._current().next_due)

    def _current(self) -> Driver:
        if not self.driver:
            self._on_own_thread(self._renew)
            self.is_fresh = True
        assert self.driver
        return self.driver

    def is_told_the_time(self) -> bool:
        return self._on_own_thread(self._current().is_told_the_time)

    def clock(self) -> tuple[float, float] | None:
        driver = self._current()
        if not self.has_crashed:
            self.last_reading = self._on_own_thread(driver.clock)
        return self.last_reading

    def close(self) -> None:
        self._on_own_thread(self._close)

    def end(self) -> None:
        """Cleans up after a run that has ended early. The error that ended it is the one to show."""
        self.has_crashed = True
        if self.thread:
            self.thread.submit(self._close)
            self.thread.shutdown()
        else:
            self._close()
