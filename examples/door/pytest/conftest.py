"""Connects the tests of `--template pytest` to the door."""

from collections.abc import Callable

import pytest
from door import CODE, CodeDoor

Arguments = dict[str, object]


class System:
    def __init__(self) -> None:
        self.door = CodeDoor()
        self.edges: dict[str, Callable[[], None]] = {
            "e_Open": self.door.open,
            "e_Close": self.door.close,
            "e_Lock": self.door.lock,
            "e_RightCode": lambda: self.door.enter(CODE),
            "e_WrongCode": lambda: self.door.enter("0000"),
        }

    def send(self, name: str, args: Arguments) -> None:
        if name in self.edges:
            self.edges[name]()
        else:
            # The walk starts at this vertex.
            assert self.receive() == (name, args)

    def receive(self) -> tuple[str, Arguments]:
        return f"v_{self.door.state}", {}


@pytest.fixture
def system() -> System:
    return System()
