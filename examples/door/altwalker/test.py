"""Test code as any AltWalker project has it: a class for the model, and a method for each element."""

from door import CODE, CodeDoor


class Door:
    def setUpModel(self) -> None:
        self.door = CodeDoor()

    def e_Open(self) -> None:
        self.door.open()

    def e_Close(self) -> None:
        self.door.close()

    def e_Lock(self) -> None:
        self.door.lock()

    def e_RightCode(self) -> None:
        self.door.enter(CODE)

    def e_WrongCode(self) -> None:
        self.door.enter("0000")

    def v_Closed(self) -> None:
        assert self.door.state == "Closed"

    def v_Open(self) -> None:
        assert self.door.state == "Open"

    def v_Locked(self) -> None:
        assert self.door.state == "Locked"

    def v_Alarm(self) -> None:
        assert self.door.state == "Alarm"
