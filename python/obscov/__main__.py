"""The `obscov` command."""

import signal
import sys

from . import _core


def main() -> int:
    # The command handles Ctrl-C itself, or is ended by it.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _core.main(["obscov" if __name__ == "__main__" else sys.argv[0], *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
