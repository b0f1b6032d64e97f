"""Makes Ctrl-C end a command at once, whatever it is doing."""

import os
import signal
import sys
import threading
from collections.abc import Callable

from axpomcp_ros.files import leftovers

SHOW_CURSOR = "\x1b[?25h"  # a progress bar hides it
WATCH = 0.1  # seconds; a signal that lands on another thread does not end the main thread's wait


def run_interruptibly(command: Callable[[], None]) -> None:
    """Python takes a signal only in the main thread, and only between its own steps.

    A solver or a compiler may hold that up for minutes, or swallow the exception. So the command has its own thread.
    """
    raised: list[BaseException] = []

    def work() -> None:
        try:
            command()
        except BaseException as error:  # an exit status, too
            raised.append(error)

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, _end)
    worker = threading.Thread(target=work)
    worker.start()
    while worker.is_alive():
        worker.join(WATCH)
    if raised:
        raise raised[0]


def _end(number: int, _: object) -> None:
    """Outputs are replaced in one step, so each is either the old one or the new one."""
    if multiprocessing := sys.modules.get("multiprocessing"):
        for child in multiprocessing.active_children():
            child.terminate()
    leftovers.remove_all()
    os.write(2, f"{SHOW_CURSOR if os.isatty(2) else ''}\nStopped.\n".encode())
    os._exit(128 + number)
