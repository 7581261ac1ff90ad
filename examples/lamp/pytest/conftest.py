"""The lamp of efsm/lamp.toml, on a simulated clock. It is right if LAMP_TIMEOUT is from 10 to 12."""

import os

import pytest


class Lamp:
    tolerance = 0

    def __init__(self):
        self.timeout = float(os.environ.get("LAMP_TIMEOUT", "11"))
        self.clock = self.pressed = 0
        self.level = "dark"
        self.outputs = []

    def now(self):
        return self.clock

    def light(self, level):
        if level != self.level:
            self.level = level
            self.outputs.append(("light", {"level": level}))

    def press(self):
        if self.level == "dim":
            self.light("bright" if self.clock - self.pressed <= 2 else "dark")
        elif self.level == "dark":
            self.light("dim")
        self.pressed = self.clock

    def receive(self, timeout):
        if not self.outputs:
            self.clock += timeout
            if self.level != "dark" and self.clock >= self.pressed + self.timeout:
                self.clock = self.pressed + self.timeout
                self.light("dark")
        return self.outputs.pop(0) if self.outputs else None


@pytest.fixture
def system():
    return Lamp()
