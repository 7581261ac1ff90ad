"""A monitor that existing tests feed."""

import inspect
import itertools
import json
import os
from collections import Counter
from collections.abc import Awaitable, Callable, Mapping, Sequence
from types import TracebackType
from typing import Any, TypeVar, cast

from ._adapt import Adapted, Rule, adapt
from ._driver import AdapterError, Arguments, Values, identifier
from ._errors import Failure
from ._host import crash_message
from ._options import Option, StrPath, call
from ._results import Report, checked

__tracebackhide__ = True

T = TypeVar("T")


class Monitor:
    """Judges and measures what tests do. The keywords are the options of `obscov monitor`.

    As a context manager, it finishes at the end of the block.
    """

    __module__ = "obscov"

    def __init__(self, model: StrPath, /, *, check: bool = True, **options: Option) -> None:
        self._inner, self._check = call(model, options).monitor(), check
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
        return cast(T, _Watched(self.test(name), mapping, dict(self._inner.inputs())))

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
        self._monitor, self._values, self.name = monitor, Values(), name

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
        line = {"test": self.name, **self._values.plain(keys)} | ({} if time is None else {"time": time})
        stories = self._monitor._inner.push(json.dumps(line) + "\n")
        if stories and self._monitor._check:
            raise Failure("\n\n".join(stories))


class _Watched:
    """Passes every use of an attribute on to the instance."""

    def __init__(self, trace: Trace, mapping: Adapted, inputs: Mapping[str, Sequence[str]]) -> None:
        methods = {mapping.inputs.get(name, identifier(name)): (name, inputs[name]) for name in inputs}
        object.__setattr__(self, "_obscov", (trace, mapping, methods))

    def __getattr__(self, attribute: str) -> Any:
        trace, mapping, methods = self._obscov
        value = getattr(mapping.system, attribute)
        if attribute not in methods:
            return value
        name, parameters = methods[attribute]
        return _recording(value, name, parameters, trace, mapping)

    def __setattr__(self, attribute: str, value: object) -> None:
        setattr(self._obscov[1].system, attribute, value)


def _recording(
    method: Callable[..., Any], name: str, parameters: Sequence[str], trace: Trace, mapping: Adapted
) -> Callable[..., Any]:
    def answer(returned: object) -> None:
        for output, args in trace._values.outputs(returned, name):
            trace.event(output=output, args=args)
        trace.quiet()

    def answer_exception(error: Exception) -> None:
        if isinstance(error, mapping.exceptions):
            answer(mapping.outputs_of_exception(error))
        else:
            trace.event(crash=crash_message(error))

    async def answer_later(awaitable: Awaitable[Any]) -> Any:
        try:
            value = await awaitable
        except Exception as error:
            answer_exception(error)
            raise
        answer(mapping.outputs_of_value(name, value))
        return value

    def recorded(*args: Any, **keywords: Any) -> Any:
        trace.event(input=name, args=_arguments(method, name, parameters, args, keywords))
        try:
            value = method(*args, **keywords)
        except Exception as error:
            answer_exception(error)
            raise
        if inspect.isawaitable(value):
            return answer_later(value)
        answer(mapping.outputs_of_value(name, value))
        return value

    return recorded


def _arguments(
    method: Callable[..., Any], name: str, parameters: Sequence[str], args: Sequence[Any], keywords: Arguments
) -> Arguments:
    """Finds an input's arguments in a call: by name if the method has the model's names, and otherwise in order."""
    try:
        bound = inspect.signature(method).bind(*args, **keywords)
        bound.apply_defaults()
        named, ordered = keywords | bound.arguments, bound.args
    except ValueError:  # Some built-in methods have no signature.
        named, ordered = keywords, tuple(args)
    if all(identifier(parameter) in named for parameter in parameters):
        return {parameter: named[identifier(parameter)] for parameter in parameters}
    if len(ordered) < len(parameters):
        raise AdapterError(f"the call for `{name}` has no value for each of {', '.join(parameters)}")
    return dict(zip(parameters, ordered, strict=False))
