"""Turns the signals that ask a process to end into an interruption, which cancels queries and removes files."""

import os
import signal
import socket
import threading
import time
from contextlib import suppress

_ENDING = ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGUSR1", "SIGUSR2", "SIGALRM", "SIGXCPU", "SIGBREAK")
_FORCE_EXIT_S = 8
received = threading.Event()


def interrupt_on_signals() -> None:
    """The first such signal raises KeyboardInterrupt. Later ones are ignored, or they would cut the clean-up short."""
    for number in filter(None, (getattr(signal, name, None) for name in _ENDING)):
        if signal.getsignal(number) is not signal.SIG_IGN:  # as under nohup
            signal.signal(number, _interrupt)
    # Python runs a handler only once the main thread is out of a driver's call, but it writes to this socket at once.
    reader, writer = socket.socketpair()
    writer.setblocking(False)
    signal.set_wakeup_fd(writer.fileno(), warn_on_full_buffer=False)
    threading.Thread(target=_force_exit, args=(reader, writer), daemon=True).start()


def _interrupt(number: int, frame: object) -> None:
    if not received.is_set():
        received.set()
        raise KeyboardInterrupt


def _force_exit(reader: socket.socket, writer: socket.socket) -> None:
    """End the process if it is still running some seconds after a signal."""
    with reader, writer:
        while signal.getsignal(reader.recv(1)[0]) is not _interrupt:
            pass
        time.sleep(_FORCE_EXIT_S)
    with suppress(OSError):
        os.write(2, b"Could not judge: interrupted.\n")
    os._exit(2)
