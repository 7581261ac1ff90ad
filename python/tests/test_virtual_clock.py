"""Systems that are told the time."""

import subprocess
import sys
from pathlib import Path

import obscov
import pytest

MODEL = """
initial = "out"
variables.idle = "clock"
inputs.visit = {}
outputs = { hello = {}, page = {}, bye = {} }
location.inside.invariant = "idle <= 3600"
edge = [
    { from = "out", to = "inside", input = "visit", update = "idle = 0", output = "hello" },
    { from = "inside", input = "visit", guard = "idle > 1", update = "idle = 0", output = "page" },
    { from = "inside", input = "visit", guard = "idle <= 1" },
    { from = "inside", to = "out", guard = "idle >= 3600", output = "bye" },
]
"""


@pytest.fixture(autouse=True)
def model(tmp_path):
    (tmp_path / "session.toml").write_text(MODEL)


class Session:
    """Takes a clock, and knows nothing of obscov."""

    def __init__(self, timer, timeout=3600):
        self.timer, self.timeout, self.seen = timer, timeout, None

    def visit(self):
        if self.seen is not None and self.timer() - self.seen <= 1:
            return None
        answer, self.seen = "hello" if self.seen is None else "page", self.timer()
        return answer

    def sweep(self):
        has_expired = self.seen is not None and self.timer() - self.seen >= self.timeout
        self.seen = None if has_expired else self.seen
        return has_expired


class Polling(Session):
    def __init__(self, timeout=3600):
        super().__init__(lambda: self.time, timeout)
        self.time = 0

    def advance_to(self, now):
        self.time = now
        return "bye" if self.sweep() else None


class Queued(Polling):
    def next_due(self):
        return None if self.seen is None else self.seen + self.timeout


class Awaiting(Polling):
    async def advance_to(self, now):
        return super().advance_to(now)


class Stepping(Session):
    def __init__(self, timeout):
        super().__init__(lambda: self.time, timeout)
        self.time = 0

    def elapse(self, seconds=1):
        self.time += seconds
        return self.sweep()


class Posting(Polling):
    def advance_to(self, now):
        self.time = now

    def receive(self):
        return "bye" if self.sweep() else None


BYE = {True: "bye", False: None}
SYSTEMS = {
    "polling": lambda timeout: lambda: Polling(timeout),
    "queued": lambda timeout: lambda: Queued(timeout),
    "posting": lambda timeout: lambda: Posting(timeout),
    "async": lambda timeout: lambda: Awaiting(timeout),
    "clock": lambda timeout: obscov.adapt(
        lambda timer: Session(timer, timeout),
        clock="timer",
        advance=lambda session, _: session.sweep(),
        returns={"advance": BYE},
    ),
    "advance": lambda timeout: obscov.adapt(lambda: Stepping(timeout), advance="elapse", returns={"advance": BYE}),
}


@pytest.mark.parametrize("kind", SYSTEMS)
def test_a_timeout_of_an_hour_is_tested_to_the_second(kind):
    suite = obscov.generate("session.toml")
    assert suite.run(SYSTEMS[kind](3600), fail_under=100, jobs=2).passed
    with pytest.raises(obscov.Failure, match=r"visit\? at 0  hello!  bye! at 3599\n"):
        suite.run(SYSTEMS[kind](3599))
    with pytest.raises(obscov.Failure, match=r"visit\? at 0  hello!  quiet at 3600\n"):
        suite.run(SYSTEMS[kind](3601))


@pytest.mark.parametrize(("timeout", "passes"), [(3599, False), (3600, True), (3601, False)])
def test_a_system_that_counts_ticks_gets_one_for_each_unit(timeout, passes):
    system = obscov.adapt(lambda: Stepping(timeout), tick="elapse", returns={"tick": BYE})
    assert obscov.run("session.toml", system, criteria="edges", margin=1, check=False).passed == passes


def test_walks_have_delays_and_a_failed_one_is_replayed():
    walks = obscov.generate("session.toml", random=True, failure_rate=0.3)
    assert len({line["time"] for test in walks.tests.values() for line in test}) > 50
    assert "9 random walks passed, which supports" in str(walks.run(Polling))

    with pytest.raises(obscov.Failure) as failure:
        walks.run(lambda: Polling(3599))
    replay = next(test["replay"] for test in failure.value.report.json["tests"] if "shrunk" in test)
    assert not obscov.run("session.toml", lambda: Polling(3599), replay=replay, criteria="edges", check=False).passed
    assert obscov.run("session.toml", Polling, replay=replay, criteria="edges").passed


def test_a_system_that_cannot_keep_to_the_time_is_an_error():
    class Stuck(Polling):
        def next_due(self):
            return 0

    with pytest.raises(obscov.Error, match="next timer is due at 0"):
        obscov.run("session.toml", Stuck, criteria="edges")
    with pytest.raises(obscov.Error, match="advance_to"):
        obscov.run("session.toml", lambda: Session(lambda: 0), criteria="edges", virtual_clock=True)
    with pytest.raises(obscov.AdapterError, match="no method `wait`"):
        obscov.run("session.toml", obscov.adapt(Polling, advance="wait"), criteria="edges")


@pytest.mark.parametrize("kind", ["Polling", "Queued"])
@pytest.mark.parametrize(("timeout", "message"), [(3599, "outside its windows"), (3600, "1 passed"), (3601, "is late")])
def test_an_exported_test_tells_the_time_too(kind, timeout, message):
    obscov.generate("session.toml", template="pytest", output="test_session.py")
    fixture = f"\n@pytest.fixture\ndef system():\n    return {kind}({timeout})\n"
    Path("conftest.py").write_text(Path(__file__).read_text() + fixture)
    ran = subprocess.run(
        [sys.executable, "-m", "pytest", "test_session.py"], capture_output=True, text=True, check=False
    )
    assert (ran.returncode == 0) == (timeout == 3600) and message in ran.stdout, ran.stdout
