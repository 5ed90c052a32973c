"""A proxy that fails before the tunnel is up has carried nothing to PLG."""

import contextlib
import select
import socket
import socketserver
import ssl
import threading
from urllib.parse import urlsplit

import pytest
import trustme

from plg_crawler_assets_tests.support.plg import HANG_UP, FakePlg, Reply

ESTABLISHED = b"HTTP/1.1 200 Connection established\r\n\r\n"


class Proxy(socketserver.BaseRequestHandler):
    """Tunnels to the test's PLG, unless the server has a `fault`: its bytes, and if it stalls."""

    def handle(self):
        self.request.recv(4096)
        if self.server.fault:
            answer, stalls = self.server.fault
            self.request.sendall(answer)
            while stalls and self.request.recv(4096):
                pass
            return
        with socket.create_connection(self.server.upstream) as plg, contextlib.suppress(OSError):
            self.request.sendall(ESTABLISHED)
            other = {plg: self.request, self.request: plg}
            while data := (ready := select.select(other, [], [])[0][0]).recv(65536):
                other[ready].sendall(data)


@pytest.fixture
def plg(monkeypatch, tmp_path):
    authority, tls = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    with FakePlg(tls) as server:
        yield server


@pytest.fixture
def proxy(plg, monkeypatch):
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Proxy) as server:
        server.daemon_threads, server.fault, server.upstream = (
            True,
            None,
            ("127.0.0.1", urlsplit(plg.url).port),
        )
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("HTTPS_PROXY", f"http://127.0.0.1:{server.server_address[1]}")
        yield server
        server.shutdown()


@pytest.mark.parametrize(
    "fault",
    [
        pytest.param((b"", True), id="stalls", marks=pytest.mark.slow),
        pytest.param((ESTABLISHED, True), id="stalls in TLS", marks=pytest.mark.slow),
        pytest.param((b"", False), id="hangs up"),
        pytest.param((b"HTTP/1.1 503 No route\r\nContent-Length: 0\r\n\r\n", False), id="503"),
    ],
)
def test_a_proxy_that_fails_the_connect_parks_nothing(small_world, plg, proxy, fault):
    world = small_world
    world.configure(PLG_UNKNOWN_CREATE="hold", PLG_TIMEOUT_SECONDS=1)
    world.add_many([1, 2, 3])

    def fail_after_the_read_only_call(call):
        proxy.fault = fault
        return Reply(200, plg.answer(call).body, {"Connection": "close"})

    plg.next_calls(fail_after_the_read_only_call)
    report = world.create()

    assert (report.unsent, report.parked, plg.batches) == (3, 0, [])
    assert "no connection could be made" in report.problem

    proxy.fault = None
    world.configure(PLG_TIMEOUT_SECONDS=30)
    assert len(world.sync()) == 3
    world.assert_promise()


def test_a_request_that_is_lost_inside_the_tunnel_is_parked(small_world, plg, proxy):
    small_world.configure(PLG_UNKNOWN_CREATE="hold")
    small_world.add(1)
    plg.next_calls(None, plg.stores_then(HANG_UP))

    assert small_world.create().parked == 1
