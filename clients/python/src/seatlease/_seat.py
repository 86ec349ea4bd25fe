"""The application's side of a seat."""

from __future__ import annotations

import logging
import os
import threading
from collections.abc import Callable
from dataclasses import replace
from queue import SimpleQueue

from ._errors import Closed, Error
from ._input import require_seconds
from ._keeper import Keeper
from ._records import Claims, State, Status
from ._releases import RELEASE_TIMEOUT
from ._timing import now

Listener = Callable[[Status], object]


class Seat:
    """A seat from `Client.acquire`, which is renewed in the background until it is lost or closed.

    Any thread may use it. In a forked child it has ended, and the child neither renews nor releases it.
    """

    def __init__(self, keeper: Keeper, listener: Listener | None) -> None:
        self._keeper, self._listener = keeper, listener
        self._pid = os.getpid()
        self._status = Status(state=State.WAITING)
        self._changes: SimpleQueue[Status] = SimpleQueue()
        self._settled, self._ended = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=keeper.run, args=[self._publish], name="seatlease-seat", daemon=True)

    @property
    def held(self) -> bool:
        """Whether the application may work, which is so until the seat has ended."""
        return self.state is not State.ENDED

    @property
    def state(self) -> State:
        return self._current().state

    @property
    def error(self) -> Error | None:
        """Why the seat has ended, or else the latest failure. It is None while all is well."""
        return self._current().error

    @property
    def claims(self) -> Claims:
        """What the latest verified token says, even after the seat has ended."""
        claims = self._status.claims
        assert claims, "acquire returns no seat without a lease"
        return claims

    def in_use(self) -> None:
        """Say that someone is using the application now, or raise the error that has ended the seat.

        It makes no request, so it can be called at every keystroke.
        """
        self._keeper.last_use = now()
        self._raise_if_ended()

    def wait_for_end(self, timeout: float | None = None) -> bool:
        """Block until the seat has ended or `timeout` seconds have passed, and tell whether it has ended."""
        if timeout is not None:
            require_seconds("timeout", timeout)
            timeout = min(timeout, threading.TIMEOUT_MAX)  # A lock cannot wait for math.inf.
        return self._is_inherited() or self._ended.wait(timeout)

    def close(self) -> None:
        """End the seat and release it, within 4 s. If that fails, its lease lapses by itself."""
        if not self._is_inherited():
            self._keeper.closing.set()
            if self._thread.is_alive():
                self._thread.join(RELEASE_TIMEOUT)

    def __enter__(self) -> Seat:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<seatlease.Seat {self.state.value}>"

    def _acquire(self) -> None:
        try:
            if self._listener:
                threading.Thread(target=self._notify, args=[self._listener], name="seatlease-news", daemon=True).start()
            self._thread.start()
            while not self._settled.wait(0.5):
                pass  # On Windows, Ctrl-C cannot interrupt a wait that has no timeout.
            self._raise_if_ended()
        except BaseException:
            self.close()
            raise

    def _is_inherited(self) -> bool:
        """Tell whether this is a forked child, where the threads are gone and their locks may be held for ever."""
        return os.getpid() != self._pid

    def _current(self) -> Status:
        status, deadline = self._status, self._keeper.deadline
        if self._is_inherited():
            return replace(status, state=State.ENDED, error=Closed("the seat belongs to the parent of this process"))
        if status.state is not State.ENDED and deadline and deadline.passed():
            return replace(status, state=State.LAPSED)  # The keeper may not have noticed yet.
        return status

    def _raise_if_ended(self) -> None:
        status = self._current()
        if status.state is State.ENDED and status.error:
            raise status.error.with_traceback(None)  # Its traceback would otherwise grow with each call.

    def _publish(self, status: Status) -> None:
        previous, self._status = self._status, status
        if self._listener and _shown(status) != _shown(previous):
            self._changes.put(status)
        if status.state is State.ENDED:
            self._ended.set()
        if status.state is not State.WAITING:
            self._settled.set()

    def _notify(self, listener: Listener) -> None:
        while True:
            status = self._changes.get()
            try:
                listener(status)
            except BaseException:  # sys.exit would end only this thread, and without a word.
                logging.getLogger("seatlease").exception("on_change raised an exception")
            if status.state is State.ENDED:
                return


def _shown(status: Status) -> object:
    """Return the parts of a status whose change the listener hears of."""
    waits_for = status.error.kind if status.error and status.state is State.WAITING else None
    return status.state, status.position, waits_for, status.claims and status.claims.entitlements
