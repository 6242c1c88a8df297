"""SIGTERM handling that lets a sweep save its progress before the process ends."""

from collections.abc import Iterator
from contextlib import contextmanager


class _TerminationRequest(BaseException):
    """Raised by the SIGTERM handler. Like KeyboardInterrupt, it makes a sweep save and return."""


def _raise_termination_request(*_: object) -> None:
    raise _TerminationRequest


@contextmanager
def defer_termination() -> Iterator[None]:
    """Delays the default action of SIGTERM until the native call in the block has returned.

    Does nothing if the program has its own handler, or outside the main thread, which is the only
    thread that can handle signals.
    """
    import signal
    import threading

    is_main_thread = threading.current_thread() is threading.main_thread()
    if not is_main_thread or signal.getsignal(signal.SIGTERM) != signal.SIG_DFL:
        yield
        return
    signal.signal(signal.SIGTERM, _raise_termination_request)
    try:
        yield
    except _TerminationRequest:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        signal.raise_signal(signal.SIGTERM)
        # The default action has no effect on process 1, as in a container.
        raise SystemExit(128 + signal.SIGTERM) from None
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
