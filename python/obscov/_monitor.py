"""A monitor that existing tests feed."""

import itertools
import json
import os
from collections import Counter
from collections.abc import Mapping
from types import TracebackType
from typing import Any, TypeVar, cast

from ._adapt import Rule, adapt
from ._driver import Arguments, Driver, Signatures, Values, literal
from ._errors import Failure
from ._options import Option, StrPath, call
from ._results import Report, checked
from ._watch import Recorder, stand_in

__tracebackhide__ = True

T = TypeVar("T")


class Monitor:
    """Judges and measures what tests do. The keywords are the options of `obscov monitor`.

    As a context manager, it finishes at the end of the block.
    """

    __module__ = "obscov"

    def __init__(self, model: StrPath, /, *, check: bool = True, **options: Option) -> None:
        self._inner, self._check = call(model, options).monitor(), check
        self._signatures: Signatures = json.loads(self._inner.types())
        self._names: Counter[str] = Counter()
        self._numbers = itertools.count(1)
        self.report: Report | None = None
        """The result, once it has finished."""

    def test(self, name: str | None = None) -> "Trace":
        """Begins a test in the model's initial state. Under pytest, its default name is that of the running test."""
        name = name or os.environ.get("PYTEST_CURRENT_TEST", "").rpartition(" ")[0] or f"t{next(self._numbers)}"
        self._names[name] += 1
        return Trace(self, name if self._names[name] == 1 else f"{name} #{self._names[name]}")

    def watch(
        self,
        instance: T,
        *,
        name: str | None = None,
        returns: Mapping[str, Rule] | None = None,
        raises: Mapping[type[Exception], Rule] | None = None,
        inputs: Mapping[str, str] | None = None,
    ) -> T:
        """Begins a test, and gives a stand-in for `instance` that feeds it each call for an input. See `adapt`."""
        mapping = adapt(instance, returns=returns, raises=raises, inputs=inputs)
        driver = Driver(mapping if returns or raises or inputs else instance, self._signatures)
        driver.find_methods()
        return cast(T, stand_in(Recorder(driver, mapping, self.test(name)._push)))

    def finish(self) -> Report:
        """Ends all tests, and writes the report files. Unless `check` was false, a result that did not pass raises."""
        outcome = self._inner.finish()
        self.report = Report(outcome)
        return checked(outcome, self._check)

    def __enter__(self) -> "Monitor":  # noqa: PYI034 - Python 3.10 has no `Self`.
        return self

    def __exit__(self, kind: type[BaseException] | None, error: BaseException | None, _: TracebackType | None) -> None:
        if self.report is None and error is None:
            self.finish()
        elif self.report is None and isinstance(error, Failure):
            # The reports are of most use now, and the failure is on its way already.
            self.report = Report(self._inner.finish())


class Trace:
    """The events of one test. Unless the monitor's `check` was false, one that the model forbids raises `Failure`."""

    __module__ = "obscov"

    def __init__(self, monitor: Monitor, name: str) -> None:
        self._monitor, self._values, self.name = monitor, Values(monitor._signatures), name

    def input(self, name: str, /, **args: Any) -> None:
        """The system was given this input."""
        self.event(input=name, args=args)

    def output(self, name: str, /, **args: Any) -> None:
        """The system gave this output."""
        self.event(output=name, args=args)

    def quiet(self) -> None:
        """The system was seen to have no more outputs."""
        self.event(quiet=True)

    def end(self) -> None:
        """Ends the test, and frees its memory."""
        self.event(end=True)

    def event(self, *, time: float | None = None, **keys: Any) -> None:
        """Any line of a trace, by its keys, such as `port`."""
        keys = {key: literal(value) or value for key, value in keys.items()}
        named = [key for key in ("input", "action", "output") if key in keys]
        if named and isinstance(keys.get("args"), Mapping):
            # An input and its output may share a line, and with it their arguments.
            inputs, outputs = self._monitor._signatures["inputs"], self._monitor._signatures["outputs"]
            action = keys.get("action", "")
            parameters = {**inputs.get(keys.get("input", action), {}), **outputs.get(keys.get("output", action), {})}
            keys[named[-1]], keys["args"] = self._values.action(keys[named[-1]], keys["args"], parameters)
        self._push(keys | ({} if time is None else {"time": time}))

    def _push(self, keys: Arguments) -> None:
        stories = self._monitor._inner.push(json.dumps({"test": self.name} | keys, default=str) + "\n")
        if stories and self._monitor._check:
            raise Failure("\n\n".join(stories))
