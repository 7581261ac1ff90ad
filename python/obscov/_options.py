"""Keywords, which are the options of the command line."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from . import _core

StrPath = str | os.PathLike[str]
Option = bool | int | float | StrPath | Iterable[StrPath] | None


def call(model: StrPath, options: Mapping[str, Option], folder: StrPath = "") -> _core.Call:
    # `with` is a keyword of Python's, so it is written `with_`.
    keywords = {name.rstrip("_"): _words(name, value) for name, value in options.items() if value is not None}
    return _core.Call(Path(model), keywords, os.fspath(folder))


def as_plain(options: Mapping[str, Option]) -> dict[str, bool | str | list[str]]:
    """The same options in a form that JSON can hold, and that can be read twice."""
    words = {name: _words(name, value) for name, value in options.items() if value is not None}
    return {name: own[0] if isinstance(own, list) and len(own) == 1 else own for name, own in words.items()}


def _words(name: str, value: object) -> bool | list[str]:
    if isinstance(value, bool):
        return value
    if isinstance(value, (int, float)):
        return [str(value)]
    if isinstance(value, (str, os.PathLike)):
        return [os.fspath(value)]
    if isinstance(value, Iterable) and not isinstance(value, (bytes, Mapping)):
        words = [os.fspath(part) for part in value]
        # A set's order changes from process to process, and the suite would too.
        return sorted(words) if isinstance(value, (set, frozenset)) else words
    raise TypeError(f"`{name}` cannot be a {type(value).__name__}")
