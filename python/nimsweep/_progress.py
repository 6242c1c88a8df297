"""A progress line on standard error, overwritten in place in a terminal or notebook."""

import sys
import time

#: Delay before the first output, so that short calls print nothing.
INITIAL_DELAY_SECONDS = 1.0
#: Update intervals when standard error is interactive, and when it is redirected to a log.
REDRAW_INTERVAL_SECONDS = 0.4
LOG_INTERVAL_SECONDS = 60.0


class ProgressLine:
    """Progress callback that prints each line. As a context manager, it clears the line on exit."""

    def __init__(self, enabled: bool) -> None:
        self._next_update_time = (
            time.monotonic() + INITIAL_DELAY_SECONDS if enabled else float("inf")
        )
        self._width = 0

    def __enter__(self) -> "ProgressLine":
        return self

    def __exit__(self, *_: object) -> None:
        if self._width:
            print("\r" + " " * self._width, end="\r", file=sys.stderr, flush=True)

    def __call__(self, line: str) -> None:
        now = time.monotonic()
        if now < self._next_update_time:
            return
        if "ipykernel" in sys.modules or sys.stderr.isatty():
            print("\r" + line.ljust(self._width), end="", file=sys.stderr, flush=True)
            self._next_update_time, self._width = now + REDRAW_INTERVAL_SECONDS, len(line)
        else:
            print(line, file=sys.stderr, flush=True)
            self._next_update_time = now + LOG_INTERVAL_SECONDS
