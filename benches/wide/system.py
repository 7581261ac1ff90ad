"""A system under test that plays a table. As a program, it is an adapter for that system."""

import json
import sys
from pathlib import Path


class Device:
    def __init__(self, moves: dict[str, tuple[str, int]], waits: dict[str, int]) -> None:
        self.moves, self.waits, self.state, self.time, self.since = moves, waits, 0, 0.0, 0.0

    def send(self, name: str, args: object) -> list[str]:
        (reply, self.state), self.since = self.moves[f"{self.state} {name}"], self.time
        return [reply]

    def next_due(self) -> float | None:
        wait = self.waits.get(str(self.state))
        return None if wait is None else round(self.since + wait, 6)

    def advance_to(self, now: float) -> list[str]:
        self.time, due = now, self.next_due()
        if due is None or now < due:
            return []
        self.state = 0
        return ["expired"]


if __name__ == "__main__":
    table = json.loads(Path(sys.argv[1]).read_text())
    for event in map(json.loads, sys.stdin):
        if "reset" in event:
            device, replies = Device(*table), []
        else:
            replies = device.send(event["input"], {}) if "input" in event else device.advance_to(event["advance_to"])
        clock = {"time": device.time, "next_due": device.next_due()} if device.waits else {}
        print(
            *map(json.dumps, [*({"output": name} for name in replies), {"quiet": True, **clock}]), sep="\n", flush=True
        )
