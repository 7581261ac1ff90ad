"""The jobs of the command line, as functions."""

import json
import os
import warnings
from collections.abc import Callable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

from . import _core
from ._adapt import Adapted
from ._errors import Error, SearchWarning
from ._host import Host, in_this_loop, makes_systems
from ._options import Option, StrPath, as_plain, call
from ._results import Report, checked

__tracebackhide__ = True

System = Callable[[], object] | Adapted
"""A class, or a function that makes a system."""

# These bear on how one test goes. A replay leaves the others out, so that it writes no file.
_OPTIONS_OF_A_TEST = (
    "with_",
    "start_at",
    "node",
    "external",
    "outputs",
    "system",
    "time_unit",
    "tolerance",
    "virtual_clock",
    "quiet_after",
    "set_size",
    "maxint",
    "minint",
    "max_members",
)


def run(
    model: StrPath, system: System, /, suite: StrPath | None = None, *, check: bool = True, **options: Option
) -> Report:
    """Plays each test of `suite`, or of a suite that it generates, on a new `system`.

    The keywords are the options of `obscov run`, and those of `obscov generate` that choose tests. The default
    criteria are `edges` and `faults`. Unless `check` is false, it raises `Failure` if a test does not pass.
    """
    return _play(_host(model, system, suite, as_plain(options)), check)


async def run_async(
    model: StrPath, system: System, /, suite: StrPath | None = None, *, check: bool = True, **options: Option
) -> Report:
    """Like `run`, for a test that has an event loop already. The system's methods run in that loop."""
    return await in_this_loop(lambda: _host(model, system, suite, as_plain(options)), lambda host: _play(host, check))


def _host(model: StrPath, system: System, suite: StrPath | None, options: Mapping[str, Option]) -> Host:
    _refuse_instance(system)
    plan = call(model, options).plan(None if suite is None else Path(suite), None, is_for_a_page=False)
    return Host(plan, system, _replayer(model, system, options))


def _play(host: Host, check: bool) -> Report:
    outcome = host.play()
    if check:
        host.check(outcome)
    if stopped := outcome.stopped():
        warnings.warn(f"the search {stopped}, so the tests may not cover all that is feasible", SearchWarning, 3)
    return Report(outcome)


def _refuse_instance(system: object) -> None:
    if not makes_systems(system):
        raise TypeError("each test needs a new system, so give its class or a function that makes one")


def _replayer(model: StrPath, system: object, options: Mapping[str, Option]) -> Callable[[str], str]:
    name = getattr(system, "__name__", "")
    words = [repr(os.fspath(model)), name if name.isidentifier() else "system"]
    words += [f"{key}={options[key]!r}" for key in _OPTIONS_OF_A_TEST if key in options]
    return lambda events: f"obscov.run({', '.join(words)}, replay={events!r})"


class Suite:
    """Generated tests, and what they cover."""

    __module__ = "obscov"

    def __init__(self, model: StrPath, options: Mapping[str, Option], generated: _core.Generated, check: bool) -> None:
        self._model, self._options, self._generated = model, options, generated
        self._plan: _core.Plan | None = None
        self.report = checked(generated.outcome(), check)
        """The coverage that the tests plan."""

    @cached_property
    def tests(self) -> dict[str, list[dict[str, Any]]]:
        """The lines of each test, as a suite's file has them."""
        events = self._generated.events()
        if events is None:
            raise Error("the tests of an updated suite are in its file")
        tests: dict[str, list[dict[str, Any]]] = {}
        for event in json.loads(events):
            tests.setdefault(event["test"], []).append(event)
        return tests

    def run(self, system: System, /, *, check: bool = True, **options: Option) -> Report:
        """Plays the tests as `obscov.run` does, with no new search. So no keyword may change the model or its items."""
        _refuse_instance(system)
        plan = None if options else self._plan
        if not plan:
            inherited = {key: self._options[key] for key in ("config", "profile") if key in self._options}
            plan = self._generated.plan(call(self._model, inherited | options))
            self._plan = self._plan if options else plan
        return _play(Host(plan, system, _replayer(self._model, system, self._options)), check)


def generate(model: StrPath, /, *, check: bool = True, **options: Option) -> Suite:
    """A short suite that covers all that is feasible. The keywords are the options of `obscov generate`."""
    plain = as_plain(options)
    return Suite(model, plain, call(model, plain).generate(), check)


def measure(model: StrPath, trace: StrPath, /, *traces: StrPath, check: bool = True, **options: Option) -> Report:
    """The verdicts and the coverage of suites and logs. The keywords are the options of `obscov measure`.

    Unless `check` is false, it raises `Failure` if a test does not pass or `fail_under` is missed.
    """
    return checked(call(model, options).measure([Path(path) for path in (trace, *traces)]), check)


def check(model: StrPath, /, **options: Option) -> dict[str, Any]:
    """Explores a model, and gives what `obscov check --json` prints. A model error raises `Error`."""
    result: dict[str, Any] = json.loads(call(model, options).check())
    return result
