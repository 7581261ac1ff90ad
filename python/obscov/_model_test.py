"""One generated test, as the pytest plugin hands it to a test function."""

from . import _core
from ._host import Host, in_this_loop, makes_systems

__tracebackhide__ = True


class ModelTest:
    """The value of the fixture `model_test`."""

    __module__ = "obscov"

    def __init__(self, plan: _core.Plan, position: int, name: str) -> None:
        self._plan, self._position = plan, position
        self._outcomes: list[_core.Outcome] = []
        self.name = name
        """Such as `t1`."""

    def run(self, system: object) -> None:
        """Plays the test, and raises `Failure` unless it passes.

        `system` is a class or a function that makes one. It may also be a system in its initial state, such as the
        value of a fixture, but a failing test then cannot be shrunk.
        """
        self._play(self._host(system))

    async def run_async(self, system: object) -> None:
        """Like `run`, for a test that has an event loop already. The system's methods run in that loop."""
        await in_this_loop(lambda: self._host(system), self._play)

    def _host(self, system: object) -> Host:
        # pytest's own name for the test is the way to play it again.
        return Host(self._plan, system, lambda _: None)

    def _play(self, host: Host) -> None:
        self._outcomes.append(host.play(self._position, shrinks=makes_systems(host.system)))
        host.check(self._outcomes[-1])

    def __repr__(self) -> str:
        return f"<obscov.ModelTest {self.name}>"
