"""Starts the short-lived threads of requests and releases."""

import threading
from collections.abc import Callable


def start_or_run(name: str, job: Callable[[], None]) -> threading.Thread | None:
    """Start a job on a thread that keeps no process alive. If there is none to be had, do the job here and now.

    Python 3.12 starts no thread in an atexit handler, and its first releases none once the main thread has ended.
    A process can also be at its limit. Neither should cost a seat, or leave one taken.
    """
    thread = threading.Thread(target=job, name=name, daemon=True)
    try:
        thread.start()
    except RuntimeError:
        job()
        return None
    return thread
