"""Connects obscov to the MQTT broker at a loopback port: python3 adapter.py PORT."""

import json
import socket
import sys
import uuid
from typing import Any

CONNECT, CONNACK, PUBLISH, SUBSCRIBE, SUBACK = 0x10, 0x20, 0x30, 0x82, 0x90
UNSUBSCRIBE, UNSUBACK, PINGREQ, PINGRESP, DISCONNECT = 0xA2, 0xB0, 0xC0, 0xD0, 0xE0
PACKET_ID, QOS_0, NO_KEEP_ALIVE = b"\0\1", b"\0", b"\0\0"


def say(output: str, **args: object) -> None:
    print(json.dumps({"output": output, "args": args}))


def string(text: str) -> bytes:
    return len(text).to_bytes(2, "big") + text.encode()


class Client:
    """One connection. Every packet here is under 128 bytes, so its length is one byte."""

    def __init__(self, name: str, port: int) -> None:
        self.name = name
        self.socket = socket.create_connection(("127.0.0.1", port), timeout=5)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.incoming = self.socket.makefile("rb")

    def send(self, kind: int, body: bytes = b"") -> None:
        self.socket.sendall(bytes([kind, len(body)]) + body)

    def drain(self) -> bool:
        """Reports all that comes before the answer to a ping, and tells whether the connection is still open."""
        try:
            self.send(PINGREQ)
            while header := self.incoming.read(2):
                if header[0] == PINGRESP:
                    return True
                self.report(header[0], self.incoming.read(header[1]))
        except ConnectionError:
            pass
        say("closed", client=self.name)
        return False

    def report(self, kind: int, body: bytes) -> None:
        if kind == CONNACK and body[1] == 0:
            say("connack", client=self.name, session_present=bool(body[0]))
        elif kind & 0xF0 == PUBLISH:
            payload = body[2 + int.from_bytes(body[:2], "big") :].decode() or "empty"
            say("message", client=self.name, payload=payload, retained=bool(kind & 1))
        else:
            say({SUBACK: "suback", UNSUBACK: "unsuback"}.get(kind, f"packet_{kind:x}"), client=self.name)


class Test:
    """With a topic and client ids of its own, a test meets nothing that an earlier one left in the broker."""

    def __init__(self, port: int) -> None:
        self.port = port
        self.topic = uuid.uuid4().hex[:16]
        self.clients: dict[str, Client] = {}

    def apply(self, action: str, args: dict[str, Any]) -> None:
        name, topic = args["client"], string(self.topic)
        if action == "connect":
            self.clients[name] = Client(name, self.port)
            header = string("MQTT") + bytes([4, 2 * args["clean"]]) + NO_KEEP_ALIVE
            self.clients[name].send(CONNECT, header + string(self.topic + name))
        elif action == "publish":
            payload = b"" if args["payload"] == "empty" else args["payload"].encode()
            self.clients[name].send(PUBLISH | args["retain"], topic + payload)
        elif action == "subscribe":
            self.clients[name].send(SUBSCRIBE, PACKET_ID + topic + QOS_0)
        elif action == "unsubscribe":
            self.clients[name].send(UNSUBSCRIBE, PACKET_ID + topic)
        elif action == "disconnect":
            self.clients[name].send(DISCONNECT)
        self.settle(name)

    def settle(self, sender: str) -> None:
        """Once the sender's ping is answered the broker has acted, so a ping finds all that the others were sent."""
        for name in sorted(self.clients, key=lambda name: name != sender):
            if not self.clients[name].drain():
                del self.clients[name]


def main() -> None:
    port = int(sys.argv[1])
    test = Test(port)
    for line in sys.stdin:
        event = json.loads(line)
        if event.get("reset"):
            test = Test(port)
        else:
            test.apply(event["input"], event["args"])
        print(json.dumps({"quiet": True}), flush=True)


if __name__ == "__main__":
    main()
