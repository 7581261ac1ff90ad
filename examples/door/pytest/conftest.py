"""Connects the door to the tests of `--template pytest`. `obscov.run` and the pytest plugin take the same class."""

import pytest
from door import CODE, CodeDoor


class System:
    """Each edge of the GraphWalker model is an input, and the vertex that it leads to is the output."""

    def __init__(self) -> None:
        self.door = CodeDoor()

    def vertex(self) -> str:
        return f"v_{self.door.state}"

    def v_Closed(self) -> None:
        """The walk starts at this vertex."""
        assert self.vertex() == "v_Closed"

    def e_Open(self) -> str:
        self.door.open()
        return self.vertex()

    def e_Close(self) -> str:
        self.door.close()
        return self.vertex()

    def e_Lock(self) -> str:
        self.door.lock()
        return self.vertex()

    def e_RightCode(self) -> str:
        self.door.enter(CODE)
        return self.vertex()

    def e_WrongCode(self) -> str:
        self.door.enter("0000")
        return self.vertex()


@pytest.fixture
def system() -> type[System]:
    return System
