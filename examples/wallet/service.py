"""A prepaid wallet, and the adapter through which `obscov run` drives it."""

import json
import sys
from dataclasses import dataclass

PIN, KEY, TRIES, CAP, DAILY_LIMIT = 4, 2, 3, 6, 4

Answer = tuple[str, dict[str, int | str]]
OK: Answer = ("ok", {})


class DeniedError(Exception):
    pass


@dataclass
class Wallet:
    role: str | None = None
    balance: int = 0
    spent_today: int = 0
    failed_logins: int = 0
    frozen: bool = False

    def require(self, *roles: str | None) -> None:
        if self.role not in roles:
            raise DeniedError

    def login(self, pin: int) -> Answer:
        self.require(None)
        if self.failed_logins >= TRIES:
            raise DeniedError
        if pin != PIN:
            self.failed_logins += 1
            return "wrong", {"tries_left": TRIES - self.failed_logins}
        self.role, self.failed_logins = "user", 0
        return OK

    def admin(self, key: int) -> Answer:
        self.require(None)
        if key != KEY:
            raise DeniedError
        self.role = "admin"
        return OK

    def logout(self) -> Answer:
        self.require("user", "admin")
        self.role = None
        return OK

    def deposit(self, amount: int) -> Answer:
        self.require("user")
        if self.balance + amount > CAP:
            return "declined", {"why": "full"}
        self.balance += amount
        return OK

    def pay(self, amount: int) -> Answer:
        self.require("user")
        if self.frozen:
            return "declined", {"why": "frozen_account"}
        if amount > self.balance:
            return "declined", {"why": "no_funds"}
        if self.spent_today + amount > DAILY_LIMIT:
            return "declined", {"why": "over_limit"}
        self.balance -= amount
        self.spent_today += amount
        return OK

    def show(self) -> Answer:
        self.require("user", "admin")
        return "funds", {"amount": self.balance}

    def freeze(self) -> Answer:
        self.require("user", "admin")
        self.frozen = True
        return OK

    def release(self) -> Answer:
        self.require("admin")
        self.frozen, self.failed_logins = False, 0
        return OK

    def new_day(self) -> None:
        self.spent_today = 0


def call(wallet: Wallet, name: str, args: dict[str, int]) -> Answer | None:
    try:
        answer: Answer | None = getattr(wallet, name)(**args)
    except DeniedError:
        return "denied", {}
    return answer


def main() -> None:
    wallet = Wallet()
    for line in sys.stdin:
        event = json.loads(line)
        if event.get("reset"):
            wallet = Wallet()
        elif answer := call(wallet, event["input"], event.get("args", {})):
            print(json.dumps({"output": answer[0], "args": answer[1]}))
        print(json.dumps({"quiet": True}), flush=True)


if __name__ == "__main__":
    main()
