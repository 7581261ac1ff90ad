"""Calls a system's methods for a model's inputs, and reads what they return as outputs.

Exported pytest tests hold a copy of all that follows this docstring, so it may use only the standard library.
"""

import contextlib
import dataclasses
import enum
import functools
import inspect
import keyword
import numbers
import re
import reprlib
import types
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from collections.abc import Set as AbstractSet
from concurrent.futures import Future
from typing import Any

Arguments = dict[str, Any]
Outputs = list[tuple[str, Arguments]]

WHOLE_NUMBERS = range(-(2**63), 2**64)


class AdapterError(TypeError):
    """The system's class does not fit the model. This says nothing about how the system behaves."""


@functools.cache
def identifier(name: str) -> str:
    """The Python name of an input or a parameter."""
    plain = re.sub(r"\W|^(?=\d)", "_", name)
    return plain + "_" if keyword.iskeyword(plain) else plain


def is_factory(system: object) -> bool:
    return inspect.isclass(system) or inspect.isroutine(system) or isinstance(system, functools.partial)


class Values:
    """Turns Python's values into JSON's. Any other object gets a name, and comes back wherever that name does."""

    def __init__(self) -> None:
        self.objects: dict[str, object] = {}

    def plain(self, value: Any) -> Any:
        # The commonest types come first, as each test for an abstract class takes longer than a whole step of a model.
        kind = type(value)
        if kind is str or (kind is int and value in WHOLE_NUMBERS):
            return value
        if kind is dict:
            return self.plain_fields(value)
        if isinstance(value, enum.Enum):
            return value.value if isinstance(value, (int, str)) or isinstance(value.value, str) else value.name
        if value is None or isinstance(value, (bool, str)):
            return value
        if isinstance(value, numbers.Number):
            with contextlib.suppress(TypeError, ValueError, ArithmeticError):
                whole = int(value)  # type: ignore[call-overload]
                if whole == value and whole in WHOLE_NUMBERS:
                    return whole
        elif dataclasses.is_dataclass(value) and not isinstance(value, type):
            return {field.name: self.plain(getattr(value, field.name)) for field in dataclasses.fields(value)}
        elif isinstance(value, tuple) and hasattr(value, "_asdict"):
            return self.plain(value._asdict())
        elif isinstance(value, Mapping):
            return self.plain_fields(value)
        elif isinstance(value, (list, tuple, deque, AbstractSet, range)):
            return [self.plain(part) for part in value]
        return self.name_of(value)

    def plain_fields(self, fields: Mapping[Any, Any]) -> Arguments:
        plain = {}
        for key, part in fields.items():
            plain[key if type(key) is str else str(self.plain(key))] = self.plain(part)
        return plain

    def name_of(self, value: object) -> str:
        for name, known in self.objects.items():
            if known is value or (type(known) is type(value) and (known == value) is True):
                return name
        name = f"{reprlib.repr(value)}#{len(self.objects) + 1}"
        self.objects[name] = value
        return name

    def restored(self, value: Any) -> Any:
        if isinstance(value, list):
            return [self.restored(part) for part in value]
        if isinstance(value, dict):
            return {key: self.restored(part) for key, part in value.items()}
        return self.objects.get(value, value) if isinstance(value, str) else value

    def outputs(self, returned: object, source: str) -> Outputs:
        if type(returned) is tuple and len(returned) == 2 and type(returned[0]) is str and type(returned[1]) is dict:
            return [(returned[0], self.plain_fields(returned[1]))]
        match returned:
            case None:
                return []
            case str() | enum.Enum():
                return [(str(self.plain(returned)), {})]
            case tuple((str() | enum.Enum() as name, Mapping() as args)):
                return [(str(self.plain(name)), self.plain(args))]
            case list() | tuple() | Iterator():
                return [output for part in returned for output in self.outputs(part, source)]
        raise AdapterError(
            f"`{source}` returned {reprlib.repr(returned)}, which is no output: "
            "return a name, a name with a dict of arguments, a list of those, or None"
        )


class Task:
    """Does all calls in one task, as context variables and task groups need. Without a `loop` it runs one of its own."""

    def __init__(self, loop: Any = None) -> None:
        import asyncio

        self.has_own_loop = loop is None
        if self.has_own_loop and asyncio._get_running_loop():
            raise AdapterError("an event loop is running already, so use `await obscov.run_async(...)`")
        self.loop = loop or asyncio.new_event_loop()
        self.calls: asyncio.Queue[tuple[Callable[[], Any], Future[Any]] | None] = asyncio.Queue()
        self.busy: asyncio.Task[Any] | None = None
        self.serving = asyncio.run_coroutine_threadsafe(self.serve(), self.loop)

    async def serve(self) -> None:
        import asyncio

        while call := await self.calls.get():
            function, done = call
            self.busy = asyncio.current_task()
            try:
                result = function()
                done.set_result(await result if inspect.isawaitable(result) else result)
            except BaseException as error:  # noqa: BLE001 - The caller of `run` gets it.
                done.set_exception(error)
            self.busy = None

    def run(self, function: Callable[[], Any]) -> Any:
        done: Future[Any] = Future()
        self.loop.call_soon_threadsafe(self.calls.put_nowait, (function, done))
        if self.has_own_loop:
            done.add_done_callback(lambda _: self.loop.stop())
            while not done.done():
                self.loop.run_forever()
        return done.result()

    def abandon_call(self) -> None:
        """After Ctrl-C, the clean-up must not wait behind a call that hangs."""
        if self.busy:
            self.loop.call_soon_threadsafe(self.busy.cancel)

    def close(self) -> None:
        import asyncio

        self.loop.call_soon_threadsafe(self.calls.put_nowait, None)
        if self.has_own_loop:
            self.loop.run_until_complete(asyncio.sleep(0))
            tasks = asyncio.all_tasks(self.loop)
            for task in tasks:
                task.cancel()
            if tasks:
                self.loop.run_until_complete(asyncio.wait(tasks))
            self.loop.run_until_complete(self.loop.shutdown_asyncgens())
            self.loop.close()


def signature_of(method: Callable[..., Any]) -> inspect.Signature:
    """Each test has a new instance, so what can be known of a method from its class is worked out only once."""
    return method_signature(method.__func__) if inspect.ismethod(method) else inspect.signature(method)


@functools.lru_cache(maxsize=1024)
def method_signature(function: Callable[..., Any]) -> inspect.Signature:
    return inspect.signature(types.MethodType(function, object))


def caller(method: Callable[..., Any], name: str, parameters: Sequence[str]) -> Callable[[Arguments], Any]:
    """Passes an input's arguments by name if `method` has those names, and otherwise in the model's order."""
    names = [identifier(parameter) for parameter in parameters]

    def in_order(args: Arguments) -> Any:
        return method(*[args[parameter] for parameter in parameters])

    def by_name(args: Arguments) -> Any:
        return method(**{own: args[parameter] for own, parameter in zip(names, parameters, strict=True)})

    try:
        signature = signature_of(method)
    except ValueError:  # Some built-in methods have none.
        return in_order
    with contextlib.suppress(TypeError):
        signature.bind(**dict.fromkeys(names))
        return (lambda args: method(**args)) if names == list(parameters) else by_name
    with contextlib.suppress(TypeError):
        bound = signature.bind(*names).arguments
        if all(own == given for own, given in bound.items() if own in names):
            return in_order
    raise AdapterError(f"the method for `{name}` takes {signature}, but the model gives it ({', '.join(names)})")


class Driver:
    """One system, from its making to its clean-up. `inputs` has the parameters of each of the model's inputs."""

    def __init__(self, system: Any, inputs: Mapping[str, Sequence[str]], loop: Any = None) -> None:
        # This is what `obscov.adapt` gives.
        self.mapping = system if hasattr(type(system), "outputs_of_exception") else None
        self.system = self.mapping.system if self.mapping else system
        self.inputs, self.values = inputs, Values()
        self.callers: dict[str, Callable[[Arguments], Any]] = {}
        self.leave: Callable[..., Any] | None = None
        self.general: Callable[..., Any] | None = None
        self.receiver: Callable[..., Any] | None = None
        self.task = Task(loop) if loop else None

    def call(self, function: Callable[..., Any], *args: Any) -> Any:
        """Once a call has been asynchronous, all later ones run within the event loop."""
        if self.task:
            return self.task.run(lambda: function(*args))
        result = function(*args)
        if type(result) is tuple or not inspect.isawaitable(result):
            return result
        self.task = Task()
        return self.task.run(lambda: result)

    def open(self) -> None:
        if is_factory(self.system):
            if not self.task and inspect.isclass(self.system) and has_coroutines(self.system):
                self.task = Task()
            self.system = self.enter(self.call(self.system))
        if self.system is None:
            raise AdapterError("the function that makes the system returned None")
        if not self.mapping:
            send = getattr(self.system, "send", None)
            if callable(send) and (takes_any_input(send) or not all(map(self.method_for, self.inputs))):
                self.general = send if "send" not in self.inputs or takes_any_input(send) else None
            if self.general or "receive" not in self.inputs:
                self.receiver = getattr(self.system, "receive", None)

    def enter(self, made: Any) -> Any:
        if inspect.isgenerator(made):
            return self.enter(contextlib.contextmanager(lambda: made)())
        if inspect.isasyncgen(made):
            return self.enter(contextlib.asynccontextmanager(lambda: made)())
        for enter, leave in [("__aenter__", "__aexit__"), ("__enter__", "__exit__")]:
            if hasattr(type(made), enter):
                entered = self.call(getattr(made, enter))
                self.leave = getattr(made, leave)
                return made if entered is None else entered
        return made

    def method_for(self, name: str) -> Callable[..., Any] | None:
        mapped = self.mapping.inputs.get(name) if self.mapping else None
        if callable(mapped):
            return functools.partial(mapped, self.system)
        method = getattr(self.system, mapped or identifier(name), None)
        return method if callable(method) else None

    def caller_for(self, name: str) -> Callable[[Arguments], Any]:
        if self.general:
            return functools.partial(self.general, name)
        method = self.method_for(name)
        if not method:
            raise AdapterError(f"{type(self.system).__name__} has no method `{identifier(name)}` for the input {name}")
        twins = [other for other in self.inputs if other != name and identifier(other) == identifier(name)]
        if twins and not (self.mapping and name in self.mapping.inputs):
            raise AdapterError(f"the inputs {name} and {twins[0]} would share a method, so write `send(name, args)`")
        return caller(method, name, self.inputs[name])

    def send(self, name: str, args: Arguments) -> Outputs:
        if name not in self.callers:
            self.callers[name] = self.caller_for(name)
        args = self.values.restored(args) if self.values.objects else args
        if not self.mapping:
            returned = self.call(self.callers[name], args)
        else:
            try:
                value = self.call(self.callers[name], args)
            except self.mapping.exceptions as error:
                returned = self.mapping.outputs_of_exception(error)
            else:
                returned = self.mapping.outputs_of_value(name, value)
        return self.values.outputs(returned, name)

    def receive(self, *timeout: float) -> Outputs:
        """What has come later, or by itself."""
        import queue

        try:
            return self.values.outputs(self.call(self.receiver, *timeout), "receive") if self.receiver else []
        except queue.Empty:
            return []

    def clock(self) -> tuple[float, float] | None:
        """The time on the system's own clock, and its tolerance."""
        now = getattr(self.system, "now", None) if self.receiver and "now" not in self.inputs else None
        return (self.call(now), getattr(self.system, "tolerance", 0)) if now else None

    def close(self) -> None:
        leave, self.leave = self.leave, None
        try:
            if self.task:
                self.task.abandon_call()
            if leave:
                self.call(leave, None, None, None)
        finally:
            task, self.task = self.task, None
            if task:
                task.close()


def has_coroutines(cls: type) -> bool:
    return any(inspect.iscoroutinefunction(member) for base in cls.__mro__ for member in vars(base).values())


def takes_any_input(send: Callable[..., Any]) -> bool:
    try:
        return list(signature_of(send).parameters) == ["name", "args"]
    except ValueError:
        return False
