"""The program in which a user's method runs. `process` starts it, and is its only caller."""

import ctypes
import os
import pickle
import signal
import sys
import threading
from contextlib import suppress
from typing import BinaryIO

import psutil

from inkmend.core.errors import InkmendError
from inkmend.core.networks.pretrained import offline
from inkmend.core.system.devices import Machine
from inkmend.methods.restorer import load_restorer

_PR_SET_PDEATHSIG = 1


def _die_with(parent: int) -> None:
    """Even in a call that never returns. Linux sees to it when the parent's thread that started it ends."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
        return

    def watch() -> None:
        with suppress(psutil.NoSuchProcess):
            psutil.Process(parent).wait()
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _take_pipes() -> tuple[BinaryIO, BinaryIO]:
    """The method's code, in Python or not, then reads nothing from stdin, and prints to stderr."""
    requests, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(nowhere := os.open(os.devnull, os.O_RDWR), 0)
    os.dup2(2, 1)
    if sys.platform != "win32":  # a forked helper that held the pipe open would hide a crash
        os.register_at_fork(after_in_child=lambda: os.dup2(nowhere, answers.fileno()))
    return requests, answers


def _serve(requests: BinaryIO, answers: BinaryIO) -> None:
    def send(answer: object) -> None:
        pickle.dump(answer, answers, pickle.HIGHEST_PROTOCOL)
        answers.flush()

    spec, device, is_offline, callers_path = pickle.load(requests)
    sys.path += [folder for folder in callers_path if folder not in sys.path]
    with offline(is_offline):
        try:
            restorer = load_restorer(spec, Machine(device).device)
        except InkmendError as error:
            send(error)
            return
        send((restorer.tracks, restorer.weights_sha256, restorer.card))
        while True:
            name, problems = pickle.load(requests)
            try:
                send(getattr(restorer, name)(problems))
            except InkmendError as error:
                send(error)


if __name__ == "__main__":
    _die_with(int(sys.argv[1]))
    with suppress(EOFError, BrokenPipeError, KeyboardInterrupt):
        _serve(*_take_pipes())
