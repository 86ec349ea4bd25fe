import socket
import ssl

import pytest

from conftest import KEY
from seatlease._http import Request, _Exchange


def test_giving_a_request_up_does_not_turn_tls_off(monkeypatch: pytest.MonkeyPatch) -> None:
    ours, theirs = socket.socketpair()
    tls = ssl.create_default_context().wrap_socket(ours, server_hostname="localhost", do_handshake_on_connect=False)
    exchange = _Exchange("https://localhost", Request("GET", "/v1/pool", KEY), 0)
    exchange._socket = tls
    with tls, theirs:
        exchange._abandon()
        assert theirs.recv(1) == b""
        # The request's thread may be just about to send, and must not find a plain socket.
        monkeypatch.setattr(socket.socket, "sendall", lambda *_: pytest.fail("the key was sent in the clear"))
        with pytest.raises((ssl.SSLError, BrokenPipeError)):
            tls.sendall(KEY.encode())
