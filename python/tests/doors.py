"""Systems for the door of `obscov init`."""


class Door:
    def __init__(self):
        self.is_open, self.misses = False, 0

    def enter(self, code):
        if self.is_open:
            return "beep"
        if code == 7 and self.misses < 3:
            self.unlock()
            return "click"
        self.misses = min(self.misses + 1, 3)
        return "buzz", {"tries_left": 3 - self.misses}

    def unlock(self):
        self.is_open, self.misses = True, 0

    def shut(self):
        was_open, self.is_open = self.is_open, False
        return None if was_open else "beep"


class Forgetful(Door):
    def unlock(self):
        self.is_open = True


class Jammed(Door):
    def shut(self):
        if self.is_open:
            raise OSError("the bolt is stuck")
        return "beep"


class WrongCodeError(Exception):
    def __init__(self, tries_left):
        super().__init__("wrong code")
        self.tries_left = tries_left


class Lock:
    """Knows nothing of outputs, and has names of its own."""

    def __init__(self):
        self.door = Door()

    def try_code(self, digits):
        answer = self.door.enter(digits)
        if isinstance(answer, tuple):
            raise WrongCodeError(**answer[1])
        return answer == "click"

    def shut(self):
        if self.door.shut():
            raise ValueError("it is shut")


MAPPING = {
    "inputs": {"enter": "try_code"},
    "returns": {"enter": {True: "click", False: "beep"}},
    "raises": {WrongCodeError: "buzz(tries_left)", ValueError: "beep"},
}
