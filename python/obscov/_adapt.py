"""Outputs, and the mapping of an existing class's return values and exceptions to them."""

import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from ._driver import AdapterError


class Output(NamedTuple):
    """What a system answers. A plain tuple of the same form will do too."""

    name: str
    args: dict[str, Any]


def output(name: str, /, **args: Any) -> Output:
    """The model's output `name`, with its arguments."""
    return Output(name, args)


Rule = str | Mapping[Any, str | Output | None] | Callable[[Any], object] | Output | None

_FORM = re.compile(r"(.+?)\(([\w\s,]*)\)")


@dataclass(frozen=True)
class Adapted:
    """A system, with the mapping that `adapt` was given."""

    system: Any
    returns: Mapping[str, Rule]
    raises: Mapping[type[Exception], Rule]
    inputs: Mapping[str, str | Callable[..., object]]
    clock: str | None = None
    advance: str | Callable[..., object] | None = None
    tick: str | Callable[..., object] | None = None

    @property
    def keeps_time(self) -> bool:
        return bool(self.clock or self.advance or self.tick)

    @property
    def exceptions(self) -> tuple[type[Exception], ...]:
        return tuple(self.raises)

    def refuse_other_names(self, inputs: Collection[str]) -> None:
        others = {"*", "advance_to", *(role for role in ("advance", "tick") if getattr(self, role))}
        for keyword, names in [("returns", self.returns.keys() - others), ("inputs", self.inputs.keys())]:
            for name in names:
                if name not in inputs:
                    raise AdapterError(f"`{keyword}` names {name!r}, but the model's inputs are {', '.join(inputs)}")

    def has_rule_for(self, name: str, value: object) -> bool:
        if name in self.returns or "*" not in self.returns:
            return name in self.returns
        # A default that dropped a value would leave it unchecked, and nobody would have asked for that.
        rule = self.returns["*"]
        return value is None or not isinstance(rule, str) or bool(_FORM.fullmatch(rule))

    def outputs_of_value(self, name: str, value: object) -> object:
        if not self.has_rule_for(name, value):
            return value
        return _apply(self.returns[name if name in self.returns else "*"], value)

    def outputs_of_exception(self, error: Exception) -> object:
        rule = next(self.raises[kind] for kind in type(error).__mro__ if kind in self.raises)
        return _apply(rule, error)


def adapt(
    system: Any,
    *,
    returns: Mapping[str, Rule] | None = None,
    raises: Mapping[type[Exception], Rule] | None = None,
    inputs: Mapping[str, str | Callable[..., object]] | None = None,
    clock: str | None = None,
    advance: str | Callable[..., object] | None = None,
    tick: str | Callable[..., object] | None = None,
) -> Adapted:
    """Makes a system of an existing class, or of a function that makes its instances.

    `returns` says, for each input, which output its method's value stands for; `"*"` is for the other methods.
    `raises` says the same for each type of exception. A rule is a form such as `"total(amount)"`, a dict from values
    to outputs, a function of the value, or `None` for no output. `inputs` has the method for an input of another
    name: that method's name, or a function of the instance and the arguments.

    Each of the other keywords puts the system on a virtual clock. `clock` names the parameter of `system` that takes a
    function for the time. `advance` is the method that takes the time that has passed, and `tick` the one to call once
    for each unit. What they return has its rule in `returns` under "advance" or "tick".
    """
    if advance and tick:
        raise TypeError("time would pass twice, so give `advance` or `tick`, but not both")
    return Adapted(system, returns or {}, raises or {}, inputs or {}, clock, advance, tick)


def _apply(rule: Rule, value: object) -> object:
    if isinstance(rule, Mapping):
        for key, mapped in rule.items():
            if key == value:
                return mapped
        # The model has no such output, so the test fails and shows the value.
        return output(f"unmapped value {value!r}")
    if callable(rule):
        return rule(value)
    form = _FORM.fullmatch(rule) if isinstance(rule, str) else None
    return Output(form[1], _arguments(re.findall(r"\w+", form[2]), value)) if form else rule


def _arguments(names: list[str], value: object) -> dict[str, object]:
    """One name stands for the whole value, and several for its parts. An exception always has parts."""
    if isinstance(value, BaseException):
        has_all = all(hasattr(value, name) for name in names)
        parts = [getattr(value, name) for name in names] if has_all else list(value.args[: len(names)])
    elif len(names) <= 1:
        parts = [value] * len(names)
    elif isinstance(value, Mapping):
        parts = [value[name] for name in names]
    elif isinstance(value, (tuple, list)) and not all(name in getattr(value, "_fields", ()) for name in names):
        parts = list(value)
    else:
        parts = [getattr(value, name) for name in names]
    if len(parts) != len(names):
        raise AdapterError(f"{value!r} has no value for each of {', '.join(names)}")
    return dict(zip(names, parts, strict=True))
