"""The stand-in that `Monitor.watch` gives, which turns the calls that go through it into events."""

import contextlib
import functools
import inspect
import itertools
import queue
from collections import deque
from collections.abc import Awaitable, Callable, Iterator, Sequence
from typing import Any

from ._adapt import Adapted
from ._driver import AdapterError, Arguments, Driver, identifier, refuse_babbling
from ._host import crash_message

__tracebackhide__ = True

# Python looks these up on an object's class, so `__getattr__` never sees them.
_SPECIAL_METHODS = (
    *("__enter__", "__exit__", "__aenter__", "__aexit__", "__iter__", "__next__", "__aiter__", "__anext__"),
    *("__len__", "__bool__", "__contains__", "__reversed__", "__getitem__", "__setitem__", "__delitem__"),
    *("__call__", "__eq__", "__hash__", "__lt__", "__le__", "__gt__", "__ge__", "__repr__", "__str__"),
)


class Recorder:
    """Calls an instance's methods for the caller, and gives `push` the keys of each event."""

    def __init__(self, driver: Driver, mapping: Adapted, push: Callable[[Arguments], None]) -> None:
        self.instance, self.values, self.mapping, self.push = driver.system, driver.values, mapping, push
        self.inputs = {mapping.inputs.get(name, identifier(name)): name for name in driver.inputs}
        self.has_send = driver.general is not None
        self.receiver = driver.receiver if driver.receiver and _needs_no_arguments(driver.receiver) else None
        self.has_async_receiver = inspect.iscoroutinefunction(self.receiver)
        # An answer is judged whole, so what `receive` has is taken at once, and kept until the caller asks for it.
        self.received: deque[object] = deque()
        self.has_begun = False

    def attribute(self, attribute: str) -> Any:
        value = getattr(self.instance, attribute)
        if attribute == "send" and self.has_send:
            return functools.partial(self.send, value)
        if attribute in self.inputs:
            return functools.partial(self.call, value, self.inputs[attribute])
        if attribute == "receive" and self.receiver:
            return self.receive_later if self.has_async_receiver else self.receive
        return value

    def send(self, method: Callable[..., Any], /, name: str, args: Arguments) -> Any:
        work = functools.partial(method, name, args)
        return self.exchange(name, args, work) if name in self.values.inputs else work()

    def call(self, method: Callable[..., Any], name: str, /, *args: Any, **keywords: Any) -> Any:
        arguments = _arguments(method, name, list(self.values.inputs[name]), args, keywords)
        return self.exchange(name, arguments, lambda: method(*args, **keywords))

    def exchange(self, name: str, arguments: Arguments, work: Callable[[], Any]) -> Any:
        if not self.has_begun:
            self.has_begun = True
            self.listen()
        shown, plain = self.values.action(name, arguments, self.values.inputs[name])
        self.push({"input": shown, "args": plain})
        try:
            value = work()
        except Exception as error:
            self.note_exception(name, error)
            self.end_answer()
            raise
        if inspect.isawaitable(value):
            return self.answer_later(name, value)
        value = self.note_value(name, value)
        self.end_answer()
        return value

    async def answer_later(self, name: str, awaitable: Awaitable[Any]) -> Any:
        try:
            value = await awaitable
        except Exception as error:
            self.note_exception(name, error)
            await self.end_answer_later()
            raise
        value = self.note_value(name, value)
        await self.end_answer_later()
        return value

    @contextlib.contextmanager
    def noting_crashes(self) -> Iterator[None]:
        try:
            yield
        except (AdapterError, queue.Empty):
            raise
        except Exception as error:
            self.push({"crash": crash_message(error)})
            raise

    def note(self, returned: object, source: str) -> bool:
        """Tells whether there was any output."""
        # A generator's code runs only now.
        with self.noting_crashes():
            outputs = self.values.outputs(returned, source)
        for name, args in outputs:
            self.push({"output": name, "args": args})
        return bool(outputs)

    def note_value(self, name: str, value: Any) -> Any:
        """Gives the value for the caller, who must still find all items in a generator."""
        if inspect.isgenerator(value) or (isinstance(value, Iterator) and not self.mapping.has_rule_for(name, value)):
            ours, theirs = itertools.tee(value)
            self.note(self.mapping.outputs_of_value(name, ours), name)
            is_untouched = inspect.isgenerator(value) and inspect.getgeneratorstate(value) == inspect.GEN_CREATED
            return value if is_untouched else (item for item in theirs)
        self.note(self.mapping.outputs_of_value(name, value), name)
        return value

    def note_exception(self, name: str, error: Exception) -> None:
        if isinstance(error, self.mapping.exceptions):
            self.note(self.mapping.outputs_of_exception(error), name)
        else:
            self.push({"crash": crash_message(error)})

    def note_received(self, value: Any) -> bool:
        """Keeps `value` for the caller if it has outputs, and tells whether it has."""
        value, kept = itertools.tee(value) if isinstance(value, Iterator) else (value, value)
        has_outputs = self.note(value, "receive")
        if has_outputs:
            self.received.append(kept)
        return has_outputs

    def listen(self) -> None:
        if self.receiver and not self.has_async_receiver:
            with contextlib.suppress(queue.Empty):
                for count in itertools.count():
                    refuse_babbling(count, "receive")
                    with self.noting_crashes():
                        value = self.receiver()
                    if not self.note_received(value):
                        break

    def end_answer(self) -> None:
        self.listen()
        # A plain method cannot await `receive`, so it cannot know that nothing more is to come.
        if not self.has_async_receiver:
            self.push({"quiet": True})

    async def end_answer_later(self) -> None:
        if self.receiver and self.has_async_receiver:
            with contextlib.suppress(queue.Empty):
                for count in itertools.count():
                    refuse_babbling(count, "receive")
                    with self.noting_crashes():
                        value = await self.receiver()
                    if not self.note_received(value):
                        break
        self.listen()
        self.push({"quiet": True})

    def receive(self, *args: Any, **keywords: Any) -> Any:
        if not self.received and not self.note_received(value := self.instance.receive(*args, **keywords)):
            return value
        return self.received.popleft()

    async def receive_later(self, *args: Any, **keywords: Any) -> Any:
        if not self.received and not self.note_received(value := await self.instance.receive(*args, **keywords)):
            return value
        return self.received.popleft()


class _StandIn:
    """Passes every use of an attribute on to the instance."""

    _obscov: Recorder

    def __getattr__(self, attribute: str) -> Any:
        return self._obscov.attribute(attribute)

    def __setattr__(self, attribute: str, value: object) -> None:
        setattr(self._obscov.instance, attribute, value)

    def __delattr__(self, attribute: str) -> None:
        delattr(self._obscov.instance, attribute)


def stand_in(recorder: Recorder) -> object:
    kind = type(recorder.instance)
    members: dict[str, object] = {
        name: _passing_on(name) for name in _SPECIAL_METHODS if getattr(recorder.instance, name, None)
    }
    # With `__class__`, `isinstance` takes the stand-in for the instance.
    return type(kind.__name__, (_StandIn,), members | {"_obscov": recorder, "__class__": property(lambda _: kind)})()


def _passing_on(name: str) -> Callable[..., Any]:
    """Where the instance gives itself, as in `with ... as door`, the caller must get the stand-in."""

    def method(self: _StandIn, /, *args: Any, **keywords: Any) -> Any:
        instance = self._obscov.instance
        value = self._obscov.attribute(name)(*(instance if own is self else own for own in args), **keywords)
        return self if value is instance else value

    async def enter_later(self: _StandIn) -> Any:
        value = await method(self)
        return self if value is self._obscov.instance else value

    return enter_later if name == "__aenter__" else method


def _needs_no_arguments(method: Callable[..., Any]) -> bool:
    try:
        inspect.signature(method).bind()
    except (TypeError, ValueError):
        return False
    return True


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
