"""Takes input as people type it, and refuses what cannot be meant."""

import getpass
import re
import socket
import unicodedata
from collections.abc import Iterable, Mapping
from datetime import date
from urllib.parse import urlsplit

from ._errors import InvalidCredentials

# Unicode counts these as dashes, but files them under other categories.
_OTHER_DASHES = "\u2053\u207b\u208b\u2212"


def require(name: str, value: object, kind: type) -> None:
    if not isinstance(value, kind) or isinstance(value, bool):
        raise TypeError(f"{name} must be of type {kind.__name__}, not {type(value).__name__}")


def clean_key(typed: str) -> str:
    require("key", typed, str)
    kept = (c for c in typed if not (c.isspace() or c in _OTHER_DASHES or unicodedata.category(c) in ("Pd", "Cf")))
    key = "".join(kept).lower().translate(str.maketrans("oil", "011"))
    if not re.fullmatch("[0-9a-hjkmnp-tv-z]+", key):
        raise InvalidCredentials("the license key is empty, or has a character that no key has")
    return key


def clean_name(what: str, typed: str) -> str:
    require(what, typed, str)
    if not typed.strip():
        raise ValueError(f"{what} is empty")
    return valid_unicode(typed.strip())


def valid_unicode(text: str) -> str:
    """Escape the lone surrogates by which Python keeps undecodable bytes, since the service refuses them."""
    return text.encode(errors="backslashreplace").decode()


def clean_urls(typed: Iterable[str]) -> list[str]:
    if not isinstance(typed, Iterable):
        raise TypeError(f"urls must be a list of addresses, not {type(typed).__name__}")
    urls = [clean_name("an address", url).rstrip("/") for url in ([typed] if isinstance(typed, str) else typed)]
    if not urls:
        raise ValueError("urls is empty")
    for number, url in enumerate(urls, 1):
        if re.search(r",\s*https?://", url):
            raise ValueError(f"address {number} of urls is several addresses; pass them as a list")
        if not _is_address(url):
            # The address is not quoted, because it may have a password in it.
            raise ValueError(
                f"address {number} of urls must be like https://host:port/path, in ASCII, without a password or query"
            )
    return urls


def _is_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        reachable = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
    return reachable and not re.search("[^!-~]|[@?#]", url)


def clean_features(typed: Mapping[str, int]) -> dict[str, int]:
    require("features", typed, Mapping)
    features: dict[str, int] = {}
    for typed_name, seats in typed.items():
        name = clean_name("a feature's name", typed_name).lower()
        require(f"the seats of {name!r}", seats, int)
        if seats < 1:
            raise ValueError(f"features asks for {seats} seats of {name!r}; leave out a feature that is not needed")
        if name in features:
            raise ValueError(f"features names {name!r} twice; letter case makes no difference")
        features[name] = seats
    return features


def clean_date(typed: date | str) -> str:
    try:
        return (typed if isinstance(typed, date) else date.fromisoformat(typed.strip())).strftime("%Y-%m-%d")
    except (ValueError, AttributeError):
        raise ValueError(f"build_date is {typed!r}, and must be a date such as 2026-03-01") from None


def require_seconds(name: str, seconds: float) -> None:
    if not isinstance(seconds, int | float):
        raise TypeError(f"{name} must be a number of seconds, not {type(seconds).__name__}")


def clean_seconds(name: str, seconds: float) -> float:
    require_seconds(name, seconds)
    if not seconds >= 0:  # Written this way, it refuses NaN too.
        raise ValueError(f"{name} is {seconds}, and must be 0 seconds or more")
    return seconds


def default_holder() -> str:
    try:
        user = getpass.getuser()
    except (ImportError, KeyError, OSError):
        user = "unknown"  # A container's user may have no name.
    return f"{user}@{socket.gethostname()}"
