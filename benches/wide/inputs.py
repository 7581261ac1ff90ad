"""The files that jobs name. Each is made when it is first needed, from a seed and a size of 1 or 10."""

import gzip
import json
import math
import re
import shutil
import subprocess
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from random import Random
from typing import Any

from . import models
from .system import Device

ROOT = Path(__file__).resolve().parents[2]
Event = dict[str, Any]


@dataclass
class Inputs:
    obscov: str
    folder: Path
    seed: int
    size: int
    made: set[str] = field(default_factory=set)

    @property
    def random(self) -> Random:
        """A new generator each time, so that no file depends on which others were made."""
        return Random(self.seed)

    def path(self, name: str) -> Path:
        path = self.folder / name
        if name not in self.made:
            self.folder.mkdir(parents=True, exist_ok=True)
            recipe = RECIPES[name]
            content = recipe if isinstance(recipe, str) else recipe(self)
            path.write_bytes(content.encode() if isinstance(content, str) else content)
            self.made.add(name)
        return path

    def words(self, line: str, folder: Path) -> list[str]:
        """Splits a command line, and puts the files that it names into the folder."""
        line = line.format(rate=0.05 / self.size)
        for name in RECIPES.keys() & re.split("[ =]", line):
            if self.path(name).parent != folder:
                shutil.copy(self.path(name), folder)
        return line.split()

    def output(self, line: str) -> str:
        command = [self.obscov, *self.words(line, self.folder)]
        return subprocess.run(command, cwd=self.folder, capture_output=True, text=True, check=True, timeout=60).stdout

    def device(self, states: int) -> list[models.Arrow]:
        return models.device(self.random, states * self.size)

    def log(self) -> Iterator[Event]:
        """Random walks as a server would log them: without pins, and with twenty sessions at a time."""
        sessions: dict[str, list[Event]] = {}
        for event in map(json.loads, self.path("walks.jsonl").read_text().splitlines()):
            sessions.setdefault(event["test"], []).append(event)
        random, waiting = self.random, list(enumerate(sessions.values()))
        while waiting:
            index = -random.randint(1, min(20, len(waiting)))
            number, events = waiting[index]
            event = {key: value for key, value in events.pop(0).items() if key in ("input", "output", "args")}
            yield {"test": f"s{number}", **event}
            if not events:
                del waiting[index]


def lines(events: Iterator[Event]) -> str:
    return "".join(json.dumps(event) + "\n" for event in events)


def shaped(inputs: Inputs, line: str, argument: str = "{}={}") -> str:
    """The shop's log with each event in the given form. No action of the shop has more than one argument."""
    text = []
    for event in inputs.log():
        fields = {"input": "", "output": "", "action": event.get("input") or event["output"], **event}
        text.append(line.format(argument="".join(argument.format(*a) for a in event.get("args", {}).items()), **fields))
    return "\n".join(text) + "\n"


def table(inputs: Inputs) -> str:
    columns = ["test", "input", "output", "pin", "item", "amount", "n", "left", "sum"]
    rows = ([str({**event, **event.get("args", {})}.get(key, "")) for key in columns] for event in inputs.log())
    return "".join(";".join(row) + "\r\n" for row in [columns, *rows])


def access_log(inputs: Inputs) -> str:
    random, text, present = inputs.random, "", set[int]()
    for _ in range(5000 * inputs.size):
        method, file = random.choice(["GET", "GET", "HEAD", "PUT", "DELETE"]), random.randrange(300 * inputs.size)
        status = 200 if file in present else 201 if method == "PUT" else 404
        if status == 201 or (status, method) == (200, "DELETE"):
            present ^= {file}
        text += f'10.0.0.7 - - [05/Mar/2026:09:20:00 +0100] "{method} /f/{file} HTTP/1.1" {status} 17 "-" "curl/8.5"\n'
    return text


def queue_log(inputs: Inputs, jobs: int, ports: bool) -> Iterator[Event]:
    """One long test, in which nothing shows when a job leaves the queue."""
    random, waiting = inputs.random, list[int]()
    for left in reversed(range(jobs * inputs.size)):
        waiting.append(random.randrange(4))
        client = {"port": f"client{random.randrange(3)}"} if ports else {}
        yield {"input": "submit", "args": {"job": waiting[-1]}, **client}
        yield {"output": "queued", **client}
        while len(waiting) > min(random.randint(0, 12), 5, left):
            yield {"output": "done", "args": {"id": waiting.pop(0)}, **({"port": "worker"} if ports else {})}


def system(inputs: Inputs, states: int, is_timed: bool = False, has_bug: bool = False) -> str:
    """The table that `system.py` and the library's side play as the system under test."""
    arrows = inputs.device(states)
    moves = {f"{a} {message}": (reply, b) for a, message, reply, b in arrows}
    if has_bug:
        moves[f"{arrows[-1][0]} close"] = ("reply0", 1)
    return json.dumps([moves, models.timeouts(inputs.random, arrows) if is_timed else {}])


def timed_log(inputs: Inputs) -> Iterator[Event]:
    """Sessions with pauses, each of which is logged until its last timeout."""
    random, table = inputs.random, json.loads(inputs.path("timed.table").read_text())
    for session in range(100 * inputs.size):
        device, now = Device(*table), 0.0
        for message in [*random.choices(models.MESSAGES, k=20), None]:
            now = round(now + random.expovariate(0.1), 3) if message else math.inf
            due = device.next_due()
            yield from ({"test": f"s{session}", "time": due, "output": name} for name in device.advance_to(now))
            if message:
                yield {"test": f"s{session}", "time": now, "input": message, "output": device.send(message, {})[0]}


def rules(*steps: str, head: str = "") -> str:
    """An observer that waits for each of these conditions in turn."""
    names = ["start", *(f"seen{n}" for n in range(len(steps)))]
    text = "".join(models.edge(names[n], names[n + 1], "rule", when=step) for n, step in enumerate(steps))
    return f'{head}\naccepting = ["{names[-1]}"]\n{text}'


PURPOSE = 'kind = "purpose"'
RECIPES: dict[str, str | Callable[[Inputs], str | bytes]] = {
    "shop.toml": lambda i: models.shop(i.random, 8 * i.size),
    "kiosk.toml": lambda i: models.shop(i.random, i.size, forms=4),
    "mall.toml": lambda i: models.shop(i.random, 100 * i.size),
    "fixed.toml": lambda i: models.shop(i.random, 12),
    "slipped.toml": lambda i: i.path("fixed.toml").read_text().replace("tries < 2)", "tries < 1)", 1),
    "changed.toml": lambda i: i.path("shop.toml").read_text().replace("pin == 1", "pin == 0"),
    "refined.toml": lambda i: models.refined(models.shop(i.random, 8 * i.size)),
    "bank.toml": lambda i: models.bank(i.random, i.size),
    "plant.toml": lambda i: models.plant(7, 20 * i.size - 1),
    "factory.toml": lambda i: models.plant(12, 4 * i.size - 1),
    "queue.toml": models.QUEUE,
    "timed.toml": lambda i: models.timed(i.device(8), models.timeouts(i.random, i.device(8))),
    "device.dot": lambda i: models.dot(i.device(100)),
    "sensor.dot": lambda i: models.dot(i.device(6)),
    "device.aut": lambda i: models.aut(i.device(100)),
    "app.json": lambda i: models.graphwalker(i.device(30)),
    "app.graphml": lambda i: models.graphml(i.device(100)),
    "control.xml": lambda i: models.uppaal(i.random, 12 * i.size, is_xml=True),
    "control.xta": lambda i: models.uppaal(i.random, 12 * i.size, is_xml=False),
    "Approval.mch": lambda i: models.b_machine(i.random, 6 * i.size),
    "Short.mch": lambda i: models.b_machine(i.random, i.size),
    "alarms.lus": lambda i: models.lustre(i.random, 2 * i.size),
    "resource.toml": (ROOT / "efsm/resource.toml").read_text(),
    "device.table": lambda i: system(i, 100),
    "sensor.table": lambda i: system(i, 6),
    "faulty.table": lambda i: system(i, 6, has_bug=True),
    "timed.table": lambda i: system(i, 8, is_timed=True),
    "buy.toml": lambda i: rules("input(add)", f"at(page{8 * i.size - 1})", "input(pay) && due == 0", head=PURPOSE),
    "expire.toml": lambda i: rules(f"at(s{8 * i.size - 1})", "output(expired)", head=PURPOSE),
    "reach.toml": lambda i: rules(f"at(s{100 * i.size - 1})", "output(alert)", head=PURPOSE),
    "retry.toml": rules("output(denied)", "input(login)", "input(next)"),
    "slow.toml": rules("input(ping)", "age > 20 && input(read)", head='clocks = ["age"]').replace(
        '"input(ping)"', '"input(ping)"\nreset = ["age"]'
    ),
    "scenario.toml": lambda i: f'scenario = "next{{1,{2 * i.size}}} . $OP . (add | pay)"',
    "suite.jsonl": lambda i: i.output("generate shop.toml --output=-"),
    "sensor.jsonl": lambda i: i.output("generate sensor.dot --extra-states=0 --output=-"),
    "timed.jsonl": lambda i: i.output("generate timed.toml --output=-"),
    "case.json": lambda i: i.output("synthesize shop.toml buy.toml --format=json --output=-"),
    "result.json": lambda i: i.output("measure shop.toml suite.jsonl --criterion=states --json"),
    "other.json": lambda i: i.output("measure shop.toml two.jsonl --criterion=states --json --time-limit=30"),
    "walks.jsonl": lambda i: i.output(f"generate fixed.toml --random --failure-rate={0.005 / i.size} --output=-"),
    "log.jsonl": lambda i: lines(i.log()),
    "timed-log.jsonl": lambda i: lines(timed_log(i)),
    "log.jsonl.gz": lambda i: gzip.compress(i.path("log.jsonl").read_bytes(), 1),
    "log.jsonl.1": lambda i: "".join(i.path("log.jsonl").read_text().splitlines(True)[:9000]),
    "rest.jsonl": lambda i: "".join(i.path("log.jsonl").read_text().splitlines(True)[9000:]),
    "log.csv": table,
    "app.log": lambda i: shaped(i, "2026-03-05 09:20:00 INFO [{test}] {action} {argument}"),
    "text.toml": "[log]\npattern = '\\[(?<test>\\w+)\\] (?<action>\\w+) (?:"
    + "|".join(f"{key}=(?<{key}>\\w+)" for key in ["pin", "item", "amount", "n", "left", "sum"])
    + ")?'",
    "nested.jsonl": lambda i: shaped(
        i, '{{"level":"info","session":"{test}","event":{{"name":"{action}","data":{{{argument}}}}}}}', '"{}":"{}"'
    ),
    "nested.toml": (ROOT / "configs/nested-json.toml").read_text(),
    "access.log": access_log,
    "nginx.toml": (ROOT / "configs/nginx.toml").read_text(),
    "queue.jsonl": lambda i: lines(queue_log(i, 1000, ports=False)),
    "ports.jsonl": lambda i: lines(queue_log(i, 10, ports=True)),
    "two.jsonl": '{"input":"next"}\n{"output":"page","args":{"n":1}}\n',
    "load.jsonl": '{"input":"load"}\n{"input":"load"}\n',
    "typed.txt": lambda i: "next\n" * 100 * i.size,
}
