"""Entry point of the `nimsweep` command."""

import signal
import sys

from . import _native


def main() -> int:
    # Restore the default SIGINT action: Python's handler cannot run during the native call.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _native.main(["nimsweep", *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
