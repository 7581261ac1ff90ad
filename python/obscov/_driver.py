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
# A kind, such as "list", and what it is made of.
Type = Sequence[Any]
Parameters = Mapping[str, Type]
# The model's "inputs" and "outputs", by their names.
Signatures = Mapping[str, Mapping[str, Parameters]]

MAX_OUTPUTS = 10_000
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


class WrongType(Exception):
    """A value has none of the forms of its type in the model."""


class Values:
    """Turns Python's values into JSON's, by their types in the model. An `id` gets a name, and comes back for that name."""

    def __init__(self, signatures: Signatures) -> None:
        self.inputs, self.parameters_of_outputs = signatures["inputs"], signatures["outputs"]
        self.objects: dict[str, object] = {}
        self.names: dict[object, str | int] = {}
        self.unhashable: list[tuple[object, str | int]] = []

    def plain(self, value: Any, of_type: Type) -> Any:
        # The commonest forms come first, as each test for an abstract class takes longer than a whole step of a model.
        kind, parts = of_type
        if kind == "int":
            if type(value) is int and value in WHOLE_NUMBERS:
                return value
            if isinstance(value, numbers.Number) and not isinstance(value, bool):
                with contextlib.suppress(TypeError, ValueError, ArithmeticError):
                    whole = int(value)  # type: ignore[call-overload]
                    if whole == value and whole in WHOLE_NUMBERS:
                        return whole
        elif kind == "enum":
            if (text := value if type(value) is str else literal(value)) in parts:
                return text
        elif kind == "bool":
            if type(value) is bool:
                return value
        elif kind == "optional":
            return None if value is None else self.plain(value, parts)
        elif kind == "id":
            if value is not None:
                return self.name_of(value)
        elif kind == "struct":
            if (fields := fields_of(value)) is not None:
                return {name: self.plain(fields.get(spelling(name, fields)), own) for name, own in parts.items()}
        elif isinstance(value, (list, tuple, deque, AbstractSet)):
            return [self.plain(part, parts) for part in value]
        raise WrongType(f"{reprlib.repr(value)} is no {'value of the enum' if kind == 'enum' else kind}")

    def action(self, name: str, args: Mapping[Any, Any], parameters: Parameters) -> tuple[str, Arguments]:
        """With a value of the wrong type it gets a name that no model has, so that its test does not pass and shows why."""
        plain = {}
        for key, value in args.items():
            if key not in parameters:
                key = next((own for own in parameters if key == identifier(own)), literal(key) or str(key))
            try:
                plain[key] = self.plain(value, parameters[key]) if key in parameters else unchecked(value)
            except WrongType as error:
                return f"{name} with a wrong `{key}` ({error})", {}
        return name, plain

    def output(self, name: str, args: Mapping[Any, Any]) -> tuple[str, Arguments]:
        parameters = self.parameters_of_outputs.get(name)
        if parameters is None:
            # A log may have spaces around a name, and a system may not.
            return self.action(name if name == name.strip() else repr(name), args, {})
        given, plain = self.action(name, args, parameters)
        if given is name and not plain.keys() >= parameters.keys():
            return f"{name} without `{next(key for key in parameters if key not in plain)}`", {}
        return given, plain

    def name_of(self, value: object) -> str | int:
        """Equal values have one name, and others never do. Where it can, a string or a number is its own name."""
        try:
            name = self.names.get(value)
            if name is None:
                name = self.names[value] = self.new_name(value)
        except TypeError:
            name = next((own for known, own in self.unhashable if known is value or (known == value) is True), None)
            if name is None:
                name = self.new_name(value)
                self.unhashable.append((value, name))
        self.objects[str(name)] = value
        return name

    def new_name(self, value: object) -> str | int:
        name: str | int
        if type(value) is int and value in WHOLE_NUMBERS:
            name = value
        elif isinstance(value, str) and value and value.isprintable() and value == value.strip():
            name = str.__str__(value)
        else:
            name = f"{reprlib.repr(value).strip()}#{len(self.objects) + 1}"
        while str(name) in self.objects:
            name = f"{name}#{len(self.objects) + 1}"
        return name

    def restored(self, value: Any, of_type: Type) -> Any:
        kind, parts = of_type
        if kind == "id":
            return self.objects.get(str(value), value)
        if kind == "struct":
            return {name: self.restored(part, parts[name]) for name, part in value.items()}
        if kind == "optional":
            return None if value is None else self.restored(value, parts)
        return [self.restored(part, parts) for part in value] if kind in ("list", "set") else value

    def outputs(self, returned: Any, source: str) -> Outputs:
        if (
            isinstance(returned, tuple)
            and len(returned) == 2
            and type(returned[0]) is str
            and type(returned[1]) is dict
        ):
            return [self.output(*returned)]
        match returned:
            case None:
                return []
            case str() | enum.Enum():
                return [self.output(returned if type(returned) is str else str(literal(returned)), {})]
            case tuple((str() | enum.Enum() as name, Mapping() as args)):
                return [self.output(name if type(name) is str else str(literal(name)), args)]
            case list() | tuple() | Iterator():
                outputs: Outputs = []
                for count, part in enumerate(returned, 1):
                    outputs += self.outputs(part, source)
                    refuse_babbling(max(count, len(outputs)), source)
                return outputs
        raise AdapterError(
            f"`{source}` returned {reprlib.repr(returned)}, which is no output: "
            "return a name, a name with a dict of arguments, a list of those, or None"
        )


def refuse_babbling(count: int, source: str) -> None:
    if count > MAX_OUTPUTS:
        raise AdapterError(f"`{source}` gives more than {MAX_OUTPUTS:,} outputs in one answer")


def literal(value: object) -> str | None:
    """The text that a string or an `Enum` stands for."""
    if isinstance(value, enum.Enum):
        return str(value.value) if isinstance(value, int) or isinstance(value.value, str) else value.name
    return str.__str__(value) if isinstance(value, str) else None


def fields_of(value: Any) -> Mapping[Any, Any] | None:
    if isinstance(value, (dict, Mapping)):
        return {key if type(key) is str else literal(key): part for key, part in value.items()}
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    return value._asdict() if isinstance(value, tuple) and hasattr(value, "_asdict") else None


def spelling(name: str, fields: Mapping[Any, Any]) -> str:
    return name if name in fields else identifier(name)


def unchecked(value: object) -> object:
    """An argument that the model lacks is only ever shown."""
    return None if value is None else reprlib.repr(value)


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
    """One system, from its making to its clean-up."""

    def __init__(self, system: Any, signatures: Signatures, loop: Any = None) -> None:
        # This is what `obscov.adapt` gives.
        self.mapping = system if hasattr(type(system), "outputs_of_exception") else None
        self.system = self.mapping.system if self.mapping else system
        self.inputs, self.values = signatures["inputs"], Values(signatures)
        self.callers: dict[str, Callable[[Arguments], Any]] = {}
        self.leave: Callable[..., Any] | None = None
        self.general: Callable[..., Any] | None = None
        self.receiver: Callable[..., Any] | None = None
        self.task = Task(loop) if loop else None
        # What the system has been told, on a virtual clock.
        self.time: float = 0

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
            clock = {self.mapping.clock: lambda: self.time} if self.mapping and self.mapping.clock else {}
            self.system = self.enter(self.call(functools.partial(self.system, **clock)))
        if self.system is None:
            raise AdapterError("the function that makes the system returned None")
        self.find_methods()

    def find_methods(self) -> None:
        if self.mapping:
            self.mapping.refuse_other_names(self.inputs)
        else:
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
        return caller(method, name, list(self.inputs[name]))

    def send(self, name: str, args: Arguments) -> Outputs:
        if name not in self.callers:
            self.callers[name] = self.caller_for(name)
        args = self.values.restored(args, ("struct", self.inputs[name])) if self.values.objects else args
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

        # A system that is told the time has no use for a timeout.
        if timeout and self.receiver and self.is_told_the_time() and not self.takes_a_timeout():
            timeout = ()
        try:
            return self.values.outputs(self.call(self.receiver, *timeout), "receive") if self.receiver else []
        except queue.Empty:
            return []

    def own_method(self, name: str) -> Callable[..., Any] | None:
        """The system's method of this name, unless it stands for an input."""
        method = getattr(self.system, name, None)
        return method if callable(method) and name not in self.inputs else None

    def is_told_the_time(self) -> bool:
        if self.mapping and self.mapping.keeps_time:
            return True
        # A system that keeps the time itself may have an `advance_to` for its own use.
        return bool(self.own_method("advance_to")) and not (self.own_method("now") and self.takes_a_timeout())

    def takes_a_timeout(self) -> bool:
        return bool(self.receiver and signature_of(self.receiver).parameters)

    def advance_to(self, now: float) -> Outputs:
        """Sets a virtual clock, and gives what has fallen due."""
        outputs: Outputs = []
        if self.mapping and self.mapping.tick:
            while self.time // 1 + 1 <= now:
                self.time = int(self.time) + 1
                outputs += self.pass_time("tick", self.mapping.tick)
        before, self.time = self.time, whole_if_possible(now)
        if self.mapping and self.mapping.advance:
            outputs += self.pass_time("advance", self.mapping.advance, whole_if_possible(now - before))
        elif self.own_method("advance_to"):
            outputs += self.pass_time("advance_to", "advance_to", self.time)
        return outputs + self.receive(0)

    def pass_time(self, role: str, method: str | Callable[..., Any], *args: float) -> Outputs:
        bound = functools.partial(method, self.system) if callable(method) else getattr(self.system, method, None)
        if not bound:
            raise AdapterError(f"{type(self.system).__name__} has no method `{method}`")
        value = self.call(bound, *args)
        if self.mapping and role in self.mapping.returns:
            value = self.mapping.outputs_of_value(role, value)
        return self.values.outputs(value, role)

    def next_due(self) -> float | None:
        method = self.own_method("next_due")
        due = self.call(method) if method else None
        if due is not None and not isinstance(due, numbers.Number):
            raise AdapterError(f"`next_due` returned {reprlib.repr(due)}, which is neither a time nor None")
        return None if due is None else float(due)  # type: ignore[arg-type]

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


def whole_if_possible(time: float) -> float:
    return int(time) if time == int(time) else time


def has_coroutines(cls: type) -> bool:
    return any(inspect.iscoroutinefunction(member) for base in cls.__mro__ for member in vars(base).values())


def takes_any_input(send: Callable[..., Any]) -> bool:
    try:
        return list(signature_of(send).parameters) == ["name", "args"]
    except ValueError:
        return False
