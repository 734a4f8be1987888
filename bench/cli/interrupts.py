"""Ctrl-C ends a command as KeyboardInterrupt, wherever it strikes."""

import _thread
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

_RETRY_S = 0.02


@contextmanager
def interruptible() -> Iterator[None]:
    """A library may turn the interrupt into an error of its own, and a callback or finaliser swallows it."""
    if threading.current_thread() is not threading.main_thread() or (
        signal.getsignal(signal.SIGINT) is not signal.default_int_handler
    ):
        yield
        return
    pressed, hook = threading.Event(), sys.unraisablehook
    retries: list[threading.Timer] = []

    def interrupt(*_: object) -> None:
        pressed.set()
        raise KeyboardInterrupt

    def swallowed(unraisable: Any) -> None:
        if isinstance(unraisable.exc_value, KeyboardInterrupt):
            retries.append(threading.Timer(_RETRY_S, _thread.interrupt_main))
            retries[-1].start()
        else:
            hook(unraisable)

    signal.signal(signal.SIGINT, interrupt)
    sys.unraisablehook = swallowed
    try:
        yield
    except Exception:
        if not pressed.is_set():
            raise
        raise KeyboardInterrupt from None
    finally:
        for retry in retries:
            retry.cancel()
        signal.signal(signal.SIGINT, signal.default_int_handler)
        sys.unraisablehook = hook
