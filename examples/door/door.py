"""The system under test: a door with a code lock. With DOOR_FAULT set, its alarm comes one wrong code late."""

import os

CODE = "4711"


class CodeDoor:
    def __init__(self) -> None:
        self.state = "Closed"
        self.wrong_codes = 0
        self.tolerated = 3 if os.environ.get("DOOR_FAULT") else 2

    def open(self) -> None:
        self._move("Closed", "Open")

    def close(self) -> None:
        self._move("Open", "Closed")

    def lock(self) -> None:
        self._move("Closed", "Locked")

    def enter(self, code: str) -> None:
        self.wrong_codes = 0 if code == CODE else self.wrong_codes + 1
        if code == CODE:
            self._move("Locked", "Closed")
        elif self.wrong_codes > self.tolerated:
            self._move("Locked", "Alarm")

    def _move(self, source: str, target: str) -> None:
        if self.state == source:
            self.state = target
