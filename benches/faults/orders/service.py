"""A shop that sells one article to one customer, with an adapter for `obscov run`."""

import json
import sys
from dataclasses import dataclass, field

PRICE, POSTAGE, FREE_POSTAGE_FROM = 10, 4, 30
COUPON_CODE, DISCOUNT, COUPON_MINIMUM = 2, 5, 20
SHELF_SIZE, CART_LIMIT, CARD_ATTEMPTS, PAYMENT_DAYS, RETURN_DAYS = 6, 4, 3, 2, 3

Reply = tuple[str, dict[str, int | str]]


class RefusedError(Exception):
    """The request cannot be granted, and the message says why."""


def ensure(condition: bool, reason: str) -> None:
    if not condition:
        raise RefusedError(reason)


@dataclass
class Order:
    status: str = "cart"
    units: int = 0
    discount: int = 0
    declines: int = 0
    days_left: int = 0

    def total(self) -> int:
        goods = self.units * PRICE - self.discount
        return goods if goods >= FREE_POSTAGE_FROM else goods + POSTAGE


@dataclass
class Shop:
    on_hand: int = 4
    reserved: int = 0
    coupon_spent: bool = False
    order: Order = field(default_factory=Order)

    def _order_in(self, *statuses: str) -> Order:
        ensure(self.order.status in statuses, "wrong_status")
        return self.order

    def _abandon(self) -> None:
        self.reserved -= self.order.units
        self.order = Order()

    def add(self, count: int) -> Reply:
        cart = self._order_in("cart")
        ensure(cart.units + count <= CART_LIMIT, "too_many")
        cart.units += count
        return "basket", {"units": cart.units}

    def remove(self, count: int) -> Reply:
        cart = self._order_in("cart")
        cart.units = max(cart.units - count, 0)
        if cart.units * PRICE < COUPON_MINIMUM:
            cart.discount = 0
        return "basket", {"units": cart.units}

    def redeem(self, code: int) -> Reply:
        cart = self._order_in("cart")
        ensure(code == COUPON_CODE and not self.coupon_spent, "bad_coupon")
        ensure(cart.units * PRICE >= COUPON_MINIMUM, "too_few")
        cart.discount = DISCOUNT
        return "ok", {}

    def checkout(self) -> Reply:
        cart = self._order_in("cart")
        ensure(cart.units > 0, "too_few")
        ensure(cart.units <= self.on_hand - self.reserved, "sold_out")
        self.reserved += cart.units
        cart.status, cart.days_left = "placed", PAYMENT_DAYS
        return "invoice", {"amount": cart.total()}

    def pay(self, approved: bool) -> Reply:
        order = self._order_in("placed")
        if not approved:
            order.declines += 1
            if order.declines >= CARD_ATTEMPTS:
                self._abandon()
            return "declined", {"attempts_left": CARD_ATTEMPTS - order.declines}
        order.status = "paid"
        if order.discount:
            self.coupon_spent = True
        return "charged", {"amount": order.total()}

    def cancel(self) -> Reply:
        order = self._order_in("placed", "paid")
        self._abandon()
        if order.status == "placed":
            return "ok", {}
        if order.discount:
            self.coupon_spent = False
        return "refund", {"amount": order.total()}

    def ship(self) -> Reply:
        order = self._order_in("paid")
        self.on_hand -= order.units
        self.reserved -= order.units
        order.status, order.days_left = "shipped", RETURN_DAYS
        return "parcel", {"units": order.units}

    def send_back(self, count: int) -> Reply:
        order = self._order_in("shipped")
        ensure(count <= order.units, "too_many")
        order.units -= count
        # Returns that do not fit on the shelf go back to the supplier.
        self.on_hand = min(self.on_hand + count, SHELF_SIZE)
        amount = count * PRICE
        if order.units == 0:
            # The discount comes off the last refund, so that it is deducted only once.
            amount -= order.discount
            self.order = Order()
        return "refund", {"amount": amount}

    def restock(self, count: int) -> Reply:
        ensure(self.on_hand + count <= SHELF_SIZE, "too_many")
        self.on_hand += count
        return self.availability()

    def availability(self) -> Reply:
        return "available", {"units": self.on_hand - self.reserved}

    def next_day(self) -> Reply:
        if self.order.status in ("placed", "shipped"):
            self.order.days_left -= 1
            if self.order.days_left == 0:
                if self.order.status == "placed":
                    self._abandon()
                    return "expired", {}
                self.order = Order()
                return "closed", {}
        return "ok", {}


def handle(shop: Shop, request: str, args: dict[str, int]) -> Reply:
    try:
        reply: Reply = getattr(shop, request)(**args)
    except RefusedError as error:
        return "refused", {"why": str(error)}
    return reply


if __name__ == "__main__":
    shop = Shop()
    for line in sys.stdin:
        message = json.loads(line)
        if message.get("reset"):
            shop = Shop()
        else:
            output, values = handle(shop, message["input"], message.get("args", {}))
            print(json.dumps({"output": output, "args": values}))
        print(json.dumps({"quiet": True}), flush=True)
