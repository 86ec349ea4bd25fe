"""Deadlines, and how long to wait before the next request. All times are in seconds."""

import math
import time
from dataclasses import dataclass
from random import SystemRandom

from ._errors import Error
from ._input import clean_seconds

MIN_PAUSE = 0.2

# The shared generator would disturb an application that seeds it, and would give all its copies the same pauses.
uniform = SystemRandom().uniform


@dataclass(frozen=True)
class Moment:
    """A reading of both clocks. The monotonic one can stop while a laptop sleeps, and the wall one can be set back."""

    monotonic: float
    wall: float

    def age(self) -> float:
        return max(time.monotonic() - self.monotonic, time.time() - self.wall)


def now() -> Moment:
    return Moment(time.monotonic(), time.time())


@dataclass(frozen=True)
class Deadline:
    start: Moment
    length: float

    def left(self) -> float:
        return self.length - self.start.age()

    def passed(self) -> bool:
        return self.left() <= 0


class Countdown:
    """A period on the monotonic clock alone, which sleep must not use up."""

    def __init__(self, length: float) -> None:
        self._end = time.monotonic() + length

    def left(self) -> float:
        return self._end - time.monotonic()


class RetryLimit:
    """How long an acquire or a charge goes on trying."""

    def __init__(self, timeout: float | None, wait: bool = False) -> None:
        if timeout is not None and clean_seconds("timeout", timeout) == 0:
            raise ValueError("timeout is 0, which leaves no time for a request")
        self._usual = Countdown(timeout or (math.inf if wait else 10))
        self._if_overloaded = Countdown(timeout or (math.inf if wait else 120))
        self._overloaded = False

    def note(self, error: Error) -> None:
        self._overloaded |= error._overloaded

    def left(self) -> float:
        return (self._if_overloaded if self._overloaded else self._usual).left()


def renewal_pause(lease: Deadline, scatter: bool) -> float:
    """Return the time until the next heartbeat. Scattering keeps a crowd that started together from staying so."""
    due = lease.length / 3 * (uniform(0.1, 1) if scatter else uniform(0.9, 1.1))
    return max(MIN_PAUSE, due - lease.start.age())


def retry_pause(
    failures: int,
    retry_after: float,
    *,
    lifetime: float = math.inf,
    until_deadline: float = math.inf,
    until_lost: float = math.inf,
) -> float:
    """Return the back-off, cut short where a lease, a place in the queue or the seat would be lost by it."""
    backoff = 1 + uniform(0, min(30, 2 ** min(failures, 5)))
    pause = retry_after + max(MIN_PAUSE, min(backoff, until_deadline * uniform(1 / 6, 1 / 3), lifetime * 2 / 3))
    return pause if pause < until_lost else max(MIN_PAUSE, until_lost * 2 / 3)
