"""Gets one seat and keeps it: which request comes next, when, and what ends the seat."""

import math
import threading
from collections.abc import Callable, Mapping

from . import _errors as errors
from ._addresses import TRY_TIMEOUT, Route
from ._errors import Error
from ._http import Service
from ._leases import Checkout, Lease, Leases
from ._records import Claims, State, Status
from ._releases import Releases
from ._timing import MIN_PAUSE, Countdown, Deadline, Moment, RetryLimit, now, renewal_pause, retry_pause, uniform

_CLOCK_INTERVAL = 0.5  # Timers stop while a laptop sleeps, so one long timer would fire too late.
_MAX_QUEUE_FAILURES = 3  # After this many tries at one service's queue, a waiter looks at every service again.


class _Ended(Exception):
    """Carries the reason for a seat's end past the code that retries an Error."""

    def __init__(self, reason: Error) -> None:
        self.reason = reason


class Keeper:
    """Only the thread in `run` changes this, apart from `closing` and `last_use`, so it needs no lock."""

    def __init__(
        self, leases: Leases, features: Mapping[str, int], wait: bool, limit: RetryLimit, grace: float
    ) -> None:
        self.closing = threading.Event()
        self.last_use: Moment | None = None
        self.deadline: Deadline | None = None  # This is None until the first lease is granted.

        self._leases, self._features, self._wait, self._limit, self._grace = leases, features, wait, limit, grace
        self._releases = Releases(leases)
        self._publish: Callable[[Status], None] = lambda _: None
        self._claims: Claims | None = None
        self._lease: Lease | None = None  # This is None when a checkout is needed.
        self._checkout: Checkout | None = None
        self._queue_at: Service | None = None  # Of several services, this is the one whose queue is to be joined.
        self._grace_period: Countdown | None = None
        self._reported_use: Moment | None = None
        self._error: Error | None = None
        self._failures = 0

    def run(self, publish: Callable[[Status], None]) -> None:
        """Hold the seat until it ends, and then release it."""
        self._publish = publish
        reason: Error = errors.Unavailable("the thread that renews the seat has failed")
        try:
            while True:
                pause = Deadline(now(), self._make_request())
                self._check()
                while not pause.passed():
                    self.closing.wait(min(pause.left(), _CLOCK_INTERVAL))
                    self._check()
        except _Ended as ended:
            reason = ended.reason
        finally:
            publish(Status(state=State.ENDED, error=reason, claims=self._claims))
            if self._lease:
                self._releases.release(self._lease)
            if self._checkout:
                self._releases.undo(self._checkout)
            self._releases.join()

    def _check(self) -> None:
        """Look at the clocks, and publish the status or end the seat. This also runs while a request is in flight."""
        if self.closing.is_set():
            raise _Ended(errors.Closed("the seat was closed"))
        if self.deadline is None:
            if self._limit.left() <= 0:
                raise _Ended(self._error or errors.Unavailable("the license service did not answer in time"))
            if self._error:
                position = self._lease.position if self._lease else None
                self._publish(Status(state=State.WAITING, error=self._error, position=position))
            return
        self._notice_lapse()
        if self._grace_period and self._grace_period.left() <= 0:
            lapsed = errors.Lapsed(f"the seat lapsed: {self._error or 'the license service did not answer in time'}")
            lapsed.__cause__ = self._error
            raise _Ended(lapsed)
        state = State.LAPSED if self._grace_period else State.TROUBLED if self._error else State.HELD
        self._publish(Status(state=state, error=self._error, claims=self._claims))

    def _notice_lapse(self) -> None:
        # The grace period runs from now and not from the deadline, or a laptop would wake with it spent.
        if self.deadline and self.deadline.passed() and not self._grace_period:
            self._grace_period = Countdown(self._grace)

    def _make_request(self) -> float:
        """Renew or check out, and return the pause before the next request."""
        try:
            # It renews even past the deadline, when the old lease could still take the seat that a checkout needs.
            lease = self._renew_or_move(self._lease) if self._lease else self._check_out(self._next_checkout())
        except Error as error:
            self._error = error
            self._limit.note(error)
            return self._after_failure(error)
        return self._after_success(lease)

    def _next_checkout(self) -> Checkout:
        # A lapsed seat does not queue, and a waiter looks for a free seat at every service before it does.
        looks_first = self._leases.addresses.may_be_several() and not self._queue_at
        wait = self._wait and not self.deadline and not looks_first
        if self._checkout and self._checkout.unanswered:
            wait = self._checkout.wait  # A changed request would take a second seat.
        if wait:
            return self._checkout_by(Route(self._queue_at, only=self._queue_at is not None), wait=True)
        return self._checkout_by(Route(passes_on=errors.refused_only_here), wait=False)

    def _checkout_by(self, route: Route, wait: bool) -> Checkout:
        """Keep the checkout, and so its idempotency key, for as long as the request stays the same."""
        if not self._checkout or self._checkout.wait != wait:
            self._drop_checkout()
            self._checkout = Checkout(route, self._features, wait)
        self._checkout.route = route
        return self._checkout

    def _drop_checkout(self, keep: Lease | None = None) -> None:
        if self._checkout:
            self._releases.release_untrusted(self._checkout, keep)
        self._checkout = None

    def _check_out(self, checkout: Checkout) -> Lease:
        checkout.unanswered = True  # It stays so if the seat ends while the request is in flight.
        try:
            return self._leases.check_out(checkout, self._check)
        except Error as error:
            checkout.unanswered = isinstance(error, errors.Unavailable)
            if isinstance(error, errors.LeaseLost | errors.LeaseIdle):
                self._drop_checkout()
            raise

    def _renew_or_move(self, lease: Lease) -> Lease:
        left = lease.deadline.left()
        timeout = min(max(left / 3, 1), TRY_TIMEOUT) if lease.claims and left > 0 else TRY_TIMEOUT
        try:
            return self._leases.renew(lease, self._features, self._idle_seconds(), timeout, self._check)
        except Error as error:
            given_up = errors.site_stopped(error) or (isinstance(error, errors.TRANSIENT) and lease.deadline.passed())
            if not given_up or not self._leases.addresses.knows_other_than(lease.service):
                raise
            failure = error
        if not lease.claims:
            self._releases.release(lease)
            raise errors.LeaseLost(f"the place in the queue was lost: {failure}")
        try:
            elsewhere = Route(avoid=lease.service, passes_on=errors.refused_only_here)
            moved = self._check_out(self._checkout_by(elsewhere, wait=False))
        except Error as refusal:
            # Another service's refusal ends nothing, since the first may come back within the grace period.
            unmoved = errors.Unavailable(f"{failure}; and no other address gave a seat: {refusal}")
            asked_elsewhere = refusal._retry_after if isinstance(refusal, errors.Unavailable) else 0
            unmoved._retry_after = max(failure._retry_after, asked_elsewhere)
            raise unmoved from failure
        self._releases.release(lease)
        return moved

    def _idle_seconds(self) -> int:
        last_use = self.last_use
        # After a failure the service may have acted on an older report, so a use since that one is still news.
        if self._error is None:
            self._reported_use = last_use
        return int(last_use.age()) if last_use else 0

    def _after_success(self, lease: Lease) -> float:
        scatter = self._lease is None or self._error is not None
        self._drop_checkout(keep=lease)
        self._lease, self._leases.latest_service, self._failures = lease, lease.service, 0
        if lease.claims is None:
            self._error = errors.NoSeats(f"every seat is taken, and this request is number {lease.position} in line")
            return max(MIN_PAUSE, min(max(lease.poll_after, 1) * uniform(1, 1.2), lease.deadline.left() / 2))
        self._claims, self.deadline, self._error = lease.claims, lease.deadline, None
        if not lease.deadline.passed():
            self._grace_period = None
        return renewal_pause(lease.deadline, scatter)

    def _after_failure(self, error: Error) -> float:
        if isinstance(error, errors.LeaseIdle) and self._lease and self.last_use is self._reported_use:
            raise _Ended(error)
        if isinstance(error, errors.LeaseLost | errors.LeaseIdle):
            was_renewal = self._lease is not None
            self._lease = self._queue_at = None
            self.deadline = self.deadline and Deadline(now(), 0)
            return 0 if was_renewal else MIN_PAUSE
        if isinstance(error, errors.FULL):
            self._leases.latest_service = error._service
        if self._wait and not self.deadline and not self._lease and (pause := self._choose_queue(error)) is not None:
            return pause
        if not self._is_worth_retrying(error):
            raise _Ended(error)
        self._failures += 1
        return self._retry_pause(error)

    def _choose_queue(self, error: Error) -> float | None:
        """Follow a waiter's failed checkout. Return the pause before the next, or None if the usual rules apply."""
        full = isinstance(error, errors.FULL)
        if full:
            self._failures = 0
        if full and self._checkout and not self._checkout.wait:
            self._queue_at = error._service
            return 0
        if self._queue_at and (not isinstance(error, errors.Unavailable) or self._failures >= _MAX_QUEUE_FAILURES - 1):
            self._queue_at = None
            self._drop_checkout()
            if errors.refused_only_here(error) and not full:
                return 1
        return max(error._retry_after, 1) * uniform(1, 1.5) if full else None

    def _is_worth_retrying(self, error: Error) -> bool:
        if not self.deadline:
            return isinstance(error, errors.Unavailable)
        # A good token has shown that the keys are right, so a bad one now says nothing about the license.
        return not isinstance(error, errors.FINAL) if self._lease else isinstance(error, errors.TRANSIENT)

    def _retry_pause(self, error: Error) -> float:
        self._notice_lapse()
        until_deadline = until_lost = math.inf
        if self._grace_period and self._claims:
            _end_if_expired(self._claims)
            until_deadline = until_lost = self._grace_period.left()
        elif self._lease and not self._lease.deadline.passed():
            until_deadline = self._lease.deadline.left()
            until_lost = until_deadline + self._grace if self.deadline else math.inf
        lifetime = math.inf
        if self._claims:
            lifetime = self._claims.expires_at - self._claims.issued_at
        elif self._lease:
            lifetime = self._lease.deadline.length
        return retry_pause(
            self._failures, error._retry_after, lifetime=lifetime, until_deadline=until_deadline, until_lost=until_lost
        )


def _end_if_expired(claims: Claims) -> None:
    """Give no grace to a lease that ran out because its license or a feature did. Rounding can part them by 1 s."""
    if claims.license_expires_at and claims.license_expires_at - claims.expires_at <= 1:
        raise _Ended(errors.LicenseExpired("the license has expired"))
    if claims.features_expire_at and claims.features_expire_at - claims.expires_at <= 1:
        raise _Ended(errors.FeatureNotLicensed("a feature of this seat has expired"))
