import asyncio
import contextlib
import contextvars
import dataclasses
import enum
import functools
import itertools
import json
import pickle
import runpy
import threading
import uuid
from pathlib import Path

import obscov
import pytest
from conftest import ROOT
from doors import MAPPING, Door, Forgetful, Jammed, Lock


def model(text):
    Path("m.toml").write_text(text)
    return "m.toml"


def test_a_right_system_passes_with_edges_and_faults_covered():
    report = obscov.run("door.toml", Door)
    assert {name: own.percent for name, own in report.criteria.items()} == {"edges": 100, "faults": 100}
    assert set(report.verdicts.values()) == {"pass"}
    assert report.json["coverage"] == "achieved"
    assert report.criteria["faults"].having("infeasible")


def test_a_failure_has_the_shrunk_test_a_diagnosis_and_a_replay():
    with pytest.raises(AssertionError) as caught:
        obscov.run("door.toml", Forgetful)
    message = str(caught.value)
    assert isinstance(caught.value, obscov.Failure) and not caught.value.report.passed
    assert "has 4 inputs" in message and "as if `misses = 0` were missing in `unlock`" in message
    replay = next(line for line in message.splitlines() if "obscov.run(" in line).strip()
    with pytest.raises(obscov.Failure):
        eval(replay)
    assert eval(replay.replace("Forgetful", "Door")).passed


def test_an_exception_fails_the_test_with_its_traceback():
    with pytest.raises(obscov.Failure, match=r"(?s)OSError: the bolt is stuck.*has 2 inputs") as caught:
        obscov.run("door.toml", Jammed)
    assert caught.value.__cause__.__traceback__.tb_frame.f_code.co_name == "shut"


def test_keywords_are_the_options_of_the_command():
    Path("c.toml").write_text("criteria = ['locations']\noutput = 'never.jsonl'\n[log]\npattern = '(?P<input>x)'")
    assert list(obscov.run("door.toml", Door, config="c.toml").criteria) == ["locations"]
    assert not Path("never.jsonl").exists()
    report = obscov.run("door.toml", Door, criteria="edges", only=["miss"], html=Path("r.html"), record="r.jsonl")
    assert list(report.criteria["edges"].items) == ["edge(miss)"]
    assert "<html" in Path("r.html").read_text() and obscov.measure("door.toml", "r.jsonl").passed
    assert "shortest" not in str(obscov.run("door.toml", Forgetful, shrink=False, check=False))
    assert not obscov.run("door.toml", Forgetful, extra_states=0, check=False)
    with pytest.raises(obscov.Failure, match="misses --fail-under 100"):
        obscov.run("door.toml", Door, "r.jsonl", fail_under=100)


@pytest.mark.parametrize(
    ("options", "kind", "words"),
    [
        ({"sed": 1}, TypeError, "did you mean 'seed'"),
        ({"output": "s.jsonl"}, TypeError, "unexpected keyword"),
        ({"seed": "x"}, obscov.Error, "invalid value 'x'"),
        ({"seed": True}, obscov.Error, "takes a value"),
        ({"optimal": 1}, obscov.Error, "`True` or `False`"),
        ({"criteria": []}, obscov.Error, "a criterion"),
        ({"criteria": "egdes"}, obscov.Error, "edges"),
        ({"html": "door.toml"}, obscov.Error, "is an input"),
    ],
)
def test_bad_keywords_are_refused(options, kind, words):
    with pytest.raises(kind, match=words):
        obscov.run("door.toml", Door, **options)


def test_nothing_passes_without_being_tested():
    with pytest.raises(obscov.Error, match="would test nothing"):
        obscov.run(model("edge = [{ from = 'main', to = 'main' }]"), Door)
    with pytest.raises(obscov.Error, match="would test nothing"):
        obscov.run("door.toml", Door, replay="")
    with pytest.raises(TypeError, match="a new system"):
        obscov.run("door.toml", Door())
    with pytest.raises(obscov.Error, match="m.toml:2:10") as caught:
        obscov.run(model("[[edge]]\nguard = 'lit'"), Door)
    assert caught.value.kind == "input"


@pytest.mark.parametrize(
    ("members", "words"),
    [
        ({"shut": None}, "no method `shut`"),
        ({"enter": lambda self: None}, "but the model gives it"),
        ({"enter": lambda self, code: 3}, "returned 3, which is no output"),
        ({"enter": lambda self, code: itertools.repeat("click")}, "more than 10,000 outputs"),
        ({"enter": lambda self, code: [itertools.repeat(None)]}, "more than 10,000 outputs"),
    ],
)
def test_a_class_that_does_not_fit_is_no_failure_of_the_system(members, words):
    with pytest.raises(obscov.AdapterError, match=words):
        obscov.run("door.toml", type("Odd", (Door,), members))


def test_an_output_needs_its_arguments():
    with pytest.raises(obscov.Failure, match="buzz without `tries_left`"):
        obscov.run("door.toml", type("Terse", (Door,), {"enter": lambda self, code: "buzz"}), only="miss")


@pytest.mark.parametrize("base", [Door, Jammed])
@pytest.mark.parametrize("form", ["context", "generator", "async context", "async generator"])
def test_each_system_is_cleaned_up_before_the_next_is_made(base, form):
    log = []

    def generator():
        log.append("made")
        yield base()
        log.append("cleaned")

    async def async_generator():
        for system in generator():
            yield system

    forms = {
        "context": contextlib.contextmanager(generator),
        "generator": generator,
        "async context": contextlib.asynccontextmanager(async_generator),
        "async generator": async_generator,
    }
    assert obscov.run("door.toml", forms[form], criteria="edges", check=False).passed == (base is Door)
    assert log and log == ["made", "cleaned"] * (len(log) // 2)


def test_an_error_in_making_or_cleaning_up_is_raised():
    def leaky():
        yield Door()
        raise OSError("a file is still open")

    with pytest.raises(OSError, match="still open"):
        obscov.run("door.toml", leaky, criteria="edges")
    with pytest.raises(ZeroDivisionError):
        obscov.run("door.toml", lambda: 1 / 0, criteria="edges")


def test_state_that_outlives_a_test_is_pointed_out():
    shared = Forgetful()
    with pytest.raises(obscov.Failure, match="some state outlives a test"):
        obscov.run("door.toml", lambda: shared, only="unlock: misses = 0 dropped")


class AsyncDoor(Door):
    mark = contextvars.ContextVar("mark")

    def __init__(self):
        super().__init__()
        self.loop = asyncio.get_running_loop()
        self.mark.set(self)

    async def enter(self, code):
        await asyncio.sleep(0)
        assert self.mark.get() is self and asyncio.get_running_loop() is self.loop
        return super().enter(code)


def test_async_methods_run_in_one_task():
    assert obscov.run("door.toml", AsyncDoor).passed


def test_a_running_loop_serves_the_system_and_can_cancel_the_run():
    class Hanging(AsyncDoor):
        async def enter(self, code):
            asked.set()
            await asyncio.Event().wait()

        def __enter__(self):
            pass

        def __exit__(self, *_):
            cleaned.append(self.loop)

    async def main():
        assert await obscov.run_async("door.toml", AsyncDoor)
        with pytest.raises(obscov.AdapterError, match="run_async"):
            obscov.run("door.toml", AsyncDoor, criteria="edges")
        running = asyncio.ensure_future(obscov.run_async("door.toml", Hanging, criteria="edges"))
        await asked.wait()
        running.cancel()
        with pytest.raises(asyncio.CancelledError):
            await running
        assert cleaned == [asyncio.get_running_loop()]

    asked, cleaned = asyncio.Event(), []
    asyncio.run(main())


@pytest.mark.parametrize("jobs", [1, 3])
def test_a_system_stays_on_one_thread(jobs):
    local, threads = threading.local(), set()

    class Bound(Door):
        def __init__(self):
            super().__init__()
            local.door = self
            threads.add(threading.current_thread())

        def enter(self, code):
            assert local.door is self
            return super().enter(code)

    assert obscov.run("door.toml", Bound, jobs=jobs, extra_states=1, criteria="edges")
    assert (threads == {threading.current_thread()}) == (jobs == 1)


def test_an_existing_class_needs_only_a_mapping():
    assert obscov.run("door.toml", obscov.adapt(Lock, **MAPPING))
    with pytest.raises(obscov.Failure, match="ValueError: it is shut"):
        raises = {kind: rule for kind, rule in MAPPING["raises"].items() if kind is not ValueError}
        obscov.run("door.toml", obscov.adapt(Lock, **MAPPING | {"raises": raises}))
    with pytest.raises(obscov.Failure, match="unmapped value False"):
        obscov.run("door.toml", obscov.adapt(Lock, **MAPPING | {"returns": {"enter": {True: "click"}}}))
    with pytest.raises(obscov.AdapterError, match="which is no output"):
        obscov.run("door.toml", obscov.adapt(Lock, **MAPPING | {"returns": {"*": "click"}}))


def test_values_of_any_type_cross_in_both_directions():
    path = model("""
        types = { Kind = ["tea", "coffee"], Cup = "struct { Kind kind; bool hot; }" }
        inputs.del = { from = "list[2] of 1..2" }
        outputs.done = { cup = "Cup", seen = "set of 1..2", extra = "optional 0..1" }
        edge = [{ input = "del", guard = "from == [2, 1]", output = "done({tea, true}, {1, 2}, null)" }]""")
    Kind = enum.Enum("Kind", {"TEA": "tea"})
    Cup = dataclasses.make_dataclass("Cup", ["kind", "hot"])

    class Machine:
        def del_(self, from_):
            yield obscov.output("done", cup=Cup(Kind.TEA, True), seen=frozenset(from_), extra=None)

    assert obscov.run(path, Machine)


def test_an_object_that_stands_for_an_opaque_name_comes_back():
    path = model("""
        types.Key = "id[2]"
        variables.held = "optional Key"
        inputs = { open = {}, close = { key = "Key" } }
        outputs = { opened = { key = "Key" }, closed = {} }
        edge = [
            { input = "open", select = { new = "Key" }, guard = "held == null", update = "held = new", output = "opened(new)" },
            { input = "close", guard = "held != null && key == held", update = "held = null", output = "closed" },
        ]""")

    class Sessions:
        def open(self):
            self.key = uuid.uuid4()
            return obscov.output("opened", key=self.key)

        def close(self, key):
            return "closed" if key is self.key else None

    assert obscov.run(path, Sessions, criteria="edges").criteria["edges"].percent == 100


def test_any_input_can_go_through_send_and_any_output_through_receive():
    Path("m.dot").write_text(
        'digraph { __start0 -> a; a -> b [label="SYN(1) / ACK+RST"]; b -> a [label="SYN(1) / -"] }'
    )

    class Peer:
        def __init__(self):
            self.answers, self.pending = itertools.cycle(["ACK+RST", "-"]), []

        def send(self, name, args):
            assert (name, args) == ("SYN(1)", {})
            self.pending.append(next(self.answers))

        def receive(self):
            return self.pending.pop() if self.pending else None

    assert obscov.run("m.dot", Peer)


def test_a_choice_that_the_system_never_makes_is_uncovered():
    path = model("""
        inputs.toss = {}
        outputs = { heads = {}, tails = {} }
        edge = [{ name = "heads", input = "toss", output = "heads" }, { name = "tails", input = "toss", output = "tails" }]""")
    report = obscov.run(path, type("Coin", (), {"toss": lambda self: "heads"}))
    assert report.criteria["edges"].having("uncovered") == ["edge(tails)"]


@pytest.mark.parametrize(("timeout", "passes"), [("9.9", False), ("10", True), ("12", True), ("12.1", False)])
def test_the_system_of_an_exported_timed_test_runs_on_its_own_clock(timeout, passes, monkeypatch):
    monkeypatch.setenv("LAMP_TIMEOUT", timeout)
    lamp = runpy.run_path(ROOT / "examples/lamp/pytest/conftest.py")["Lamp"]
    assert obscov.run("lamp.toml", lamp, check=False).passed == passes


def test_a_generated_suite_can_be_stored_updated_and_played_many_times():
    suite = obscov.generate("door.toml", criteria=["faults"], output="suite.jsonl")
    stored = [json.loads(line) for line in Path("suite.jsonl").read_text().splitlines()]
    assert functools.reduce(list.__add__, suite.tests.values()) == stored and not suite.report.verdicts
    assert [suite.run(door, check=False).passed for door in (Door, Forgetful, Door)] == [True, False, True]
    with pytest.raises(TypeError, match="criteria"):
        suite.run(Door, criteria="edges")

    Path("door.toml").write_text(Path("door.toml").read_text().replace('"unlock"', '"admit"'))
    with pytest.raises(obscov.Failure, match="--update"):
        obscov.run("door.toml", Door, "suite.jsonl")
    assert obscov.generate("door.toml", criteria="faults", update="suite.jsonl").run(Door)
    assert obscov.check("door.toml")["states"] == 5


@pytest.mark.parametrize("jobs", [1, 2])
@pytest.mark.parametrize("place", ["making", "method", "clean-up"])
def test_a_skip_hides_no_failure_that_was_found(place, jobs):
    has_failed = []

    def skip_in(own):
        if has_failed and own == place:
            pytest.skip("no device is free")

    class Broken(Door):
        def enter(self, code):
            skip_in("method")
            has_failed.append(True)
            return "beep"

    def make():
        skip_in("making")
        yield Broken()
        skip_in("clean-up")

    with pytest.raises((obscov.Failure, pytest.skip.Exception), match="no device is free") as caught:
        obscov.run("door.toml", make, extra_states=0, criteria="edges", jobs=jobs)
    assert caught.type is obscov.Failure
    with pytest.raises(pytest.skip.Exception):
        obscov.run("door.toml", lambda: pytest.skip("no device is free"), criteria="edges", jobs=jobs)


def test_an_error_in_cleaning_up_after_a_failure_has_its_traceback():
    def leaky():
        yield Forgetful()
        raise OSError("a file is still open")

    with pytest.raises(obscov.Failure, match=r"(?s)does not allow.*Traceback.*in leaky.*still open"):
        obscov.run("door.toml", leaky)


@pytest.mark.parametrize("mapping", [{"returns": {"entr": "click"}}, {"inputs": {"entr": "enter"}}])
def test_a_mapping_may_name_only_inputs(mapping):
    with pytest.raises(obscov.AdapterError, match="names 'entr'"):
        obscov.run("door.toml", obscov.adapt(Door, **mapping), criteria="edges")
    with pytest.raises(obscov.AdapterError, match="names 'entr'"):
        obscov.Monitor("door.toml").watch(Door(), **mapping)


def test_failures_and_errors_can_be_pickled():
    with pytest.raises(obscov.Failure) as caught:
        obscov.run("door.toml", Forgetful, fail_under=100)
    copy = pickle.loads(pickle.dumps(caught.value))
    assert (str(copy), str(copy.report)) == (str(caught.value), str(caught.value.report)) and not copy.report.passed
    with pytest.raises(obscov.Error) as refused:
        obscov.check("none.toml")
    copy = pickle.loads(pickle.dumps(refused.value))
    assert (str(copy), copy.kind) == (str(refused.value), refused.value.kind)
