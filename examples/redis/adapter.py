"""Drives a Redis server on loopback for `obscov run`: adapter.py PORT [--forget-watch]. It empties the database."""

import json
import socket
import sys
from dataclasses import dataclass
from typing import Any

Json = dict[str, Any]


@dataclass
class Status:
    """A line such as `+OK` or `-ERR`, without its mark."""

    text: str


Reply = Status | int | bytes | list["Reply"] | None


class Client:
    def __init__(self, port: int) -> None:
        self.stream = socket.create_connection(("127.0.0.1", port)).makefile("rwb")

    def call(self, *words: object) -> Reply:
        self.stream.write(" ".join(map(str, words)).encode() + b"\r\n")
        self.stream.flush()
        return self.read()

    def read(self) -> Reply:
        line = self.stream.readline()
        mark, rest = line[:1], line[1:].strip().decode()
        if mark in (b"+", b"-"):
            return Status(rest)
        if mark == b":":
            return int(rest)
        if rest == "-1":
            return None
        if mark == b"$":
            return self.stream.readline().strip()
        return [self.read() for _ in range(int(rest))]


def described(reply: Reply) -> Json:
    """The reply as a value of the model's type `Reply`."""
    match reply:
        case Status(text):
            kind = "wrong_type" if text.startswith("WRONGTYPE") else text.lower()
            return {"kind": kind, "values": []}
        case int():
            return {"kind": "integer", "values": [reply]}
        case bytes():
            return {"kind": "bulk", "values": [int(reply)]}
        case list():
            return {"kind": "array", "values": [described(item)["values"][0] for item in reply]}
    return {"kind": "nil", "values": []}


def send(client: Client, command: Json) -> Json:
    more = {"SET": [command["value"]], "RPUSH": [command["value"]], "LRANGE": [0, -1]}.get(command["op"], [])
    reply = client.call(command["op"], command["key"], *more)
    return {"output": "queued"} if reply == Status("QUEUED") else {"output": "reply", "args": {"it": described(reply)}}


def control(client: Client, name: str, args: Json) -> Json:
    reply = client.call(name, args.get("key", ""))
    if isinstance(reply, Status):
        return {"output": "done" if reply.text == "OK" else "error"}
    return {"output": "executed", "args": {"all": list(map(described, reply)) if isinstance(reply, list) else None}}


def main() -> None:
    clients = {name: Client(int(sys.argv[1])) for name in ("alice", "bob")}
    for line in sys.stdin:
        event = json.loads(line)
        name, args = event.get("input"), event.get("args", {})
        if event.get("reset"):
            for client in clients.values():
                client.call("RESET")
            clients["alice"].call("FLUSHDB")
        elif name == "send":
            print(json.dumps(send(clients[args["c"]], args["it"])))
        else:
            answer = control(clients[args["c"]], name, args)
            if name == "WATCH" and answer["output"] == "done" and "--forget-watch" in sys.argv:
                clients[args["c"]].call("UNWATCH")
            print(json.dumps(answer))
        print(json.dumps({"quiet": True}), flush=True)


if __name__ == "__main__":
    main()
