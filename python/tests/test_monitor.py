import asyncio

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


def test_a_gate_an_empty_monitor_and_a_malformed_event_do_not_pass():
    with pytest.raises(obscov.Failure, match="edge.lock"), obscov.Monitor("door.toml", fail_under=100) as monitor:
        monitor.watch(Door()).enter(7)
    with pytest.raises(obscov.Error, match="no test was seen"), obscov.Monitor("door.toml"):
        pass
    with pytest.raises(obscov.Error, match="coed"):
        obscov.Monitor("door.toml").test().input("enter", coed=7)
