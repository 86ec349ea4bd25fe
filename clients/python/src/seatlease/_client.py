"""The entry point: one license, used on behalf of one holder."""

import inspect
import re
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from datetime import date
from functools import partial
from typing import TypeVar
from urllib.parse import quote

from . import _input
from ._addresses import TRY_TIMEOUT, Addresses, Route, Send
from ._errors import Error, InvalidCredentials, NotFound, Unavailable
from ._http import Request, Service
from ._json import Fields
from ._keeper import Keeper
from ._leases import Leases, random_text
from ._records import Balance, Pool, Receipt, Status, read_balance, read_pool, read_receipt
from ._seat import Seat
from ._timing import MIN_PAUSE, RetryLimit, retry_pause
from ._tokens import Verifier

T = TypeVar("T")


class Client:
    """Uses one license. Making a client sends nothing, and any thread may use it.

    Args:
        urls: The service's addresses, in order of preference.
        public_keys: The PEM that `seatlease keys --pem` prints. Build it into the application.
        product: The product that the license must be for.
        key: The license key, however the user typed it. A malformed one raises InvalidCredentials.
        holder: The name that teammates and administrators see. The default is user@host.
        grace: For how many seconds a seat whose lease has run out may try to get another.
        build_date: When the application was built, to be compared with the license's maintenance.
        on_change: Hears of each change of a seat's state, place or entitlements, in order, on a thread of its own.
    """

    def __init__(
        self,
        *,
        urls: Sequence[str],
        public_keys: str | bytes,
        product: str,
        key: str,
        holder: str | None = None,
        grace: float = 30,
        build_date: date | str | None = None,
        on_change: Callable[[Status], object] | None = None,
    ) -> None:
        if on_change is not None and not callable(on_change):
            raise TypeError(f"on_change must be a function, not {type(on_change).__name__}")
        if inspect.iscoroutinefunction(on_change):
            raise TypeError("on_change cannot be async, since nothing would await it; use loop.call_soon_threadsafe")
        built = _input.clean_date(build_date) if build_date else None
        verifier = Verifier(public_keys, _input.clean_name("product", product), built)
        holder = _input.clean_name("holder", holder or _input.default_holder())
        self._key = _input.clean_key(key)
        self._addresses = Addresses(_input.clean_urls(urls), self._key)
        self._leases = Leases(self._addresses, verifier, self._key, holder)
        self._grace = _input.clean_seconds("grace", grace)
        self._on_change = on_change

    def acquire(
        self, *, features: Mapping[str, int] | None = None, wait: bool = False, timeout: float | None = None
    ) -> Seat:
        """Take a new seat, or raise the reason why not.

        Args:
            features: The seats to draw, by feature: all or nothing. The default is one of the license's own.
            wait: Whether to queue for a full pool, rather than raise NoSeats or HolderLimit.
            timeout: For how many seconds to try. The default is 10, or 120 if the service is busy, or for ever
                with `wait`. Giving up takes up to 4 s more, to release what may have been granted.
        """
        drawn = _input.clean_features({} if features is None else features)
        seat = Seat(Keeper(self._leases, drawn, wait, RetryLimit(timeout, wait), self._grace), self._on_change)
        seat._acquire()
        return seat

    def pool(self) -> Pool:
        """Return the license's figures, and who holds and waits. It does not retry."""

        def read_page(cursor: str, send: Send) -> tuple[Pool, str, Service]:
            answer = send(Request("GET", f"/v1/pool?limit=1000&cursor={quote(cursor, safe='')}", self._key))
            return read_pool(answer.body), answer.body.get("next_cursor", str, ""), answer.service

        route = Route(self._leases.latest_service, passes_on=lambda error: isinstance(error, InvalidCredentials))
        pool, cursor, service = self._addresses.call(route, partial(read_page, ""))
        holders = list(pool.holders)
        while cursor:
            # A cursor means nothing to another service.
            page, cursor, _ = self._addresses.call(Route(service, only=True), partial(read_page, cursor))
            holders += page.holders
        return replace(pool, holders=tuple(sorted(holders, key=lambda teammate: teammate.since)))

    def balance(self, meter: str) -> Balance:
        """Return a meter's credits. It does not retry."""
        return self._ask_meter(Request("GET", _meter_path(meter), self._key), read_balance, TRY_TIMEOUT)

    def charge(
        self,
        meter: str,
        amount: int,
        *,
        dedupe_key: str | None = None,
        cost_micros: int | None = None,
        idempotency_key: str | None = None,
        timeout: float | None = None,
    ) -> Receipt:
        """Spend credits, all or nothing, or raise InsufficientCredits. It retries as `acquire` does, and counts once.

        Args:
            dedupe_key: Names the work. The same work again within the meter's window is not charged.
            cost_micros: What the work cost the vendor, for the meter's totals.
            idempotency_key: Random text of your own, with which to repeat a charge that raised Unavailable.
        """
        _input.require("amount", amount, int)
        _input.require("cost_micros", cost_micros or 0, int)
        _input.require("dedupe_key", dedupe_key or "", str)
        _input.require("idempotency_key", "" if idempotency_key is None else idempotency_key, str)
        if idempotency_key is not None and not re.fullmatch("[!-~]{16,255}", idempotency_key):
            raise ValueError("idempotency_key must be 16 to 255 ASCII characters, without spaces")
        dedupe_key = _input.valid_unicode(dedupe_key) if dedupe_key else None
        body = {"amount": amount, "dedupe_key": dedupe_key, "cost_micros": cost_micros}
        request = Request("POST", _meter_path(meter) + "/usage", self._key, body, idempotency_key or random_text())
        limit, failures = RetryLimit(timeout), 0
        while True:
            try:
                return self._ask_meter(request, read_receipt, min(max(limit.left(), MIN_PAUSE), TRY_TIMEOUT))
            except Unavailable as error:
                limit.note(error)
                failures += 1
                pause = retry_pause(failures, error._retry_after)
                if pause >= limit.left():
                    raise
            time.sleep(pause)

    def _ask_meter(self, request: Request, read: Callable[[Fields], T], timeout: float) -> T:
        return self._addresses.call(Route(passes_on=_lacks_meters, timeout=timeout), lambda s: read(s(request).body))


def _meter_path(meter: str) -> str:
    return "/v1/meters/" + quote(_input.clean_name("meter", meter), safe="")


def _lacks_meters(error: Error) -> bool:
    """Tell a site, which has no meters, from a vendor that has none of that name."""
    return isinstance(error, InvalidCredentials) or (isinstance(error, NotFound) and bool(error.site))
