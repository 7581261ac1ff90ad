import asyncio
import contextlib

import obscov
import pytest
from doors import MAPPING, Door, Forgetful, Jammed, Lock, WrongCodeError


def test_events_are_judged_as_they_come():
    with pytest.raises(obscov.Failure, match="does not allow the output click"), obscov.Monitor("door.toml") as monitor:
        first, second = monitor.test("first"), monitor.test("second")
        first.input("enter", code=7)
        second.input("enter", code=1)
        first.output("click")
        second.output("click")
    assert monitor.report.verdicts == {"first": "pass", "second": "fail"}


def test_a_watched_instance_behaves_as_before_and_feeds_the_monitor(page_data):
    with obscov.Monitor("door.toml", criteria="faults", html="report.html") as monitor:
        lock = monitor.watch(Lock(), **MAPPING)
        with pytest.raises(WrongCodeError):
            lock.try_code(1)
        assert lock.try_code(digits=7) is True and lock.door.is_open
        monitor.watch(Lock(), **MAPPING).try_code(7)
    assert list(monitor.report.verdicts.values()) == ["pass", "pass"]
    assert "unlock: misses = 0 dropped" in monitor.report.criteria["faults"].having("uncovered")
    assert all("trace" in test for test in page_data("report.html")["tests"])


def test_a_wrong_answer_a_missing_one_and_a_crash_fail_at_once():
    monitor = obscov.Monitor("door.toml")
    door = monitor.watch(Forgetful())
    door.enter(1), door.enter(7), door.shut()
    with pytest.raises(obscov.Failure, match=r"buzz\(1\)"):
        door.enter(1)
    with pytest.raises(obscov.Failure):
        monitor.watch(type("Mute", (Door,), {"shut": lambda self: None})()).shut()
    door = monitor.watch(Jammed())
    door.enter(7)
    with pytest.raises(obscov.Failure, match="the bolt is stuck"):
        door.shut()
    with pytest.raises(obscov.Failure, match="3 failed"):
        monitor.finish()


def test_async_methods_are_watched():
    class Slow(Door):
        async def enter(self, code):
            return "click"

    door = obscov.Monitor("door.toml").watch(Slow())
    with pytest.raises(obscov.Failure):
        asyncio.run(door.enter(1))


def test_a_gate_and_a_malformed_event_do_not_pass():
    with pytest.raises(obscov.Failure, match="edge.lock"), obscov.Monitor("door.toml", fail_under=100) as monitor:
        monitor.watch(Door()).enter(7)
    with pytest.raises(obscov.Error, match="coed"):
        obscov.Monitor("door.toml").test().input("enter", coed=7)


def test_a_monitor_that_saw_nothing_misses_only_a_gate():
    with obscov.Monitor("door.toml") as monitor:
        assert not monitor.watch(Door()).is_open
    assert monitor.report.criteria["edges"].percent == 0 and "no test was seen" in str(monitor.report)
    with pytest.raises(obscov.Failure, match="covered to 0%"), obscov.Monitor("door.toml", fail_under=1):
        pass


@pytest.mark.parametrize(("code", "answer"), [(None, "click"), ("7", "click"), (1, "buzz")])
def test_a_missing_or_mistyped_argument_does_not_pass(code, answer):
    with pytest.raises(obscov.Failure), obscov.Monitor("door.toml") as monitor:
        monitor.watch(type("Lax", (Door,), {"enter": lambda self, code: answer})()).enter(code)
    assert monitor.report.criteria["edges"].percent == 0


def test_the_caller_gets_all_that_a_generator_yields():
    class Yielding(Door):
        def enter(self, code):
            yield super().enter(code)

    with obscov.Monitor("door.toml") as monitor:
        assert list(monitor.watch(Yielding()).enter(7)) == ["click"]
        assert list(monitor.watch(Yielding(), returns={"enter": next}).enter(7)) == ["click"]
    assert list(monitor.report.verdicts.values()) == ["pass", "pass"]


class Queued:
    def __init__(self, door):
        self.door, self.answers = door, []

    def send(self, name, args):
        self.answers += filter(None, [getattr(self.door, name)(**args)])

    def receive(self):
        return self.answers.pop(0) if self.answers else None


def test_send_and_receive_are_watched():
    with obscov.Monitor("door.toml") as monitor:
        door = monitor.watch(Queued(Door()))
        door.send("enter", {"code": 7}), door.send("enter", {"code": 7})
        assert [door.receive(), door.receive(), door.receive()] == ["click", "beep", None]
    assert list(monitor.report.verdicts.values()) == ["pass"]
    with pytest.raises(obscov.Failure):
        obscov.Monitor("door.toml").watch(Queued(type("Mute", (Door,), {"shut": lambda self: None})())).send("shut", {})


def test_an_async_receive_is_watched():
    class Slow(Queued):
        async def send(self, name, args):
            super().send(name, args)

        async def receive(self):
            return super().receive()

    async def main():
        door = monitor.watch(Slow(Door()))
        await door.send("enter", {"code": 7})
        return [await door.receive(), await door.receive()]

    with obscov.Monitor("door.toml") as monitor:
        assert asyncio.run(main()) == ["click", None]
    assert "edge(unlock)" in monitor.report.criteria["edges"].having("covered")


def test_the_stand_in_has_the_special_methods_of_its_instance():
    class Managed(Forgetful, contextlib.AbstractContextManager):
        def __exit__(self, *_):
            self.is_closed = True

        def __len__(self):
            return self.misses

    with pytest.raises(obscov.Failure, match="buzz"), obscov.Monitor("door.toml").watch(Managed()) as door:
        assert isinstance(door, Managed) and not door
        door.enter(1), door.enter(7), door.shut(), door.enter(1)
    assert door.is_closed and len(door) == 2
