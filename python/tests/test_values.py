"""Which of Python's values stand for the model's, in a run, under a monitor and in exported tests."""

import collections
import dataclasses
import decimal
import enum
import runpy
from pathlib import Path

import obscov
import pytest

Colour = enum.Enum("Colour", "red green")
Pair = dataclasses.make_dataclass("Pair", ["a", "c"])
Handle = dataclasses.make_dataclass("Handle", ["number"])

TYPES = """
types = { Colour = ["red", "green"], Pair = "struct { int[0,2] a; optional Colour c; }" }
inputs.get = {}
outputs.got = { n = "0..3", b = "bool", e = "Colour", l = "list[2] of 0..1", s = "set of 0..3", p = "Pair", o = "optional 0..1" }
edge = [{ input = "get", output = "got(2, true, red, [0, 1], {1, 3}, {1, null}, 1)" }]
"""
RIGHT = {"n": 2, "b": True, "e": "red", "l": [0, 1], "s": [1, 3], "p": {"a": 1, "c": None}, "o": 1}
OTHER_FORMS = [
    {},
    {"n": decimal.Decimal(2), "e": Colour.red, "l": collections.deque([0, 1]), "s": {3, 1}, "p": Pair(1, None)},
    {"s": (3, 1), "p": {"a": 1, "more": 2}, "more": object()},
]
WRONG = [
    *({name: None} for name in "nbelsp"),
    *({"n": "2"}, {"b": "True"}, {"b": 1}, {"e": "red "}, {"o": "1"}, {"o": True}, {"s": "1,3"}),
    *({"l": "[0, 1]"}, {"l": "0;1"}, {"l": [False, True]}, {"p": (1, None)}, {"p": {"a": "1"}}),
]


def run(system):
    obscov.run("m.toml", system, criteria="edges")


def watch(system):
    obscov.Monitor("m.toml").watch(system()).get()


def feed(system):
    test = obscov.Monitor("m.toml").test()
    test.input("get")
    test.output("got", **system().get().args)


def export(system):
    obscov.generate("m.toml", template="pytest", output="exported.py")
    exported = runpy.run_path("exported.py")
    driver = exported["Driver"](system, exported["TYPES"])
    driver.open()
    exported["test_t1"](exported["Connection"](driver))


@pytest.mark.parametrize("route", [run, watch, feed, export])
def test_only_the_documented_forms_pass(route):
    def giving(changes):
        return type("Giver", (), {"get": lambda self: obscov.output("got", **RIGHT | changes)})

    Path("m.toml").write_text(TYPES)
    for changes in OTHER_FORMS:
        route(giving(changes))
    for changes in WRONG:
        with pytest.raises(AssertionError, match=None if route is export else f"wrong `{next(iter(changes))}`"):
            route(giving(changes))


IDS = """
types.Key = "id[2]"
variables.live = "set of Key"
inputs = { open = {}, close = { key = "Key" } }
outputs = { opened = { key = "Key" }, ok = {}, no = {} }
edge = [
    { input = "open", select = { new = "Key" }, guard = "!(new in live)", update = "live |= {new}", output = "opened(new)" },
    { input = "close", guard = "key in live", update = "live -= {key}", output = "ok" },
    { input = "close", guard = "!(key in live)", output = "no" },
]
"""


@pytest.mark.parametrize(
    ("key", "passes"),
    [
        (lambda n: (n, 1), True),
        (lambda n: [n], True),
        (lambda n: {"n": n}, True),
        (Handle, True),
        (lambda n: "k" + " " * n, True),
        (lambda n: n // 2 if n % 2 else str(n // 2), True),
        (lambda n: chr(0xDC80 + n), True),
        (lambda n: Handle(1), False),
        (lambda n: n or None, False),
    ],
)
def test_an_id_may_be_any_object_but_none(key, passes):
    class Sessions:
        def __init__(self):
            self.live, self.count = [], 0

        def open(self):
            self.live.append(key(self.count))
            self.count += 1
            return obscov.output("opened", key=self.live[-1])

        def close(self, key):
            if key not in self.live:
                return "no"
            self.live.remove(key)
            return "ok"

    Path("m.toml").write_text(IDS)
    assert obscov.run("m.toml", Sessions, criteria="edge-pairs", check=False).passed == passes
