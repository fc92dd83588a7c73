import http.client
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from urllib.parse import urlsplit

import pytest

from fakecloud.gateway import http as serving_side
from fakecloud.gateway import upstream
from fakecloud.gateway.calls import Fault, FaultKind, Operation, Response, Scope
from fakecloud.gateway.server import Gateway
from fakecloud.gateway.upstream import api_at
from tests.fakecloud.local import QuietHandler, serving

STATUSES = {FaultKind.REFUSED: 403, FaultKind.THROTTLED: 429, FaultKind.SERVER_ERROR: 500}


class Dialect:
    def describe(self, request):
        name, _, query = request.path[1:].partition("?")
        return Operation(name, writes=request.method == "POST", later_page="page" in query)

    def error(self, request, kind):
        return Response(STATUSES[kind], kind.encode(), {"X-Injected": "yes"})


class Api(QuietHandler):
    def do_POST(self):  # noqa: N802
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        self.server.seen.append((self.command, self.path, self.headers, body))
        if self.path == "/die":
            return
        self.send_response(404 if self.path == "/absent" else 200)
        self.send_header("X-Api", "one")
        self.send_header("X-Api", "two")
        if self.path == "/chunks":
            self.send_header("Transfer-Encoding", "chunked")
        else:
            self.send_header("Content-Length", "6")
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(b"3\r\nans\r\n3\r\nwer\r\n0\r\n\r\n" if self.path == "/chunks" else b"answer")

    do_GET = do_HEAD = do_POST  # noqa: N815


@pytest.fixture
def api():
    with serving(Api) as server:
        yield server


@pytest.fixture
def guard():
    with closing(Gateway()) as gateway:
        yield gateway


@pytest.fixture
def gateway(guard, api):
    guard.front(api_at(api.url), Dialect())
    return guard


def connect(gateway):
    return closing(http.client.HTTPConnection(urlsplit(gateway.url).netloc, timeout=60))


def ask(gateway, method, path, body=None, headers=None):
    with connect(gateway) as connection:
        connection.request(method, path, body, headers or {})
        reply = connection.getresponse()
        return Response(reply.status, reply.read(), reply.headers)


def send_raw(gateway, data):
    """Sends the bytes and no more, and returns the status."""
    with socket.create_connection(("127.0.0.1", urlsplit(gateway.url).port), timeout=60) as connection:
        connection.sendall(data)
        connection.shutdown(socket.SHUT_WR)
        with connection.makefile("rb") as reply:
            return int(reply.read().split()[1])


def test_a_call_and_its_answer_pass_through_unchanged(gateway, api):
    reply = ask(gateway, "POST", "/launch?a=%2F", b"\x00\xff", {"Authorization": "signed"})
    ((method, path, headers, body),) = api.seen
    assert (method, path, headers["authorization"], body) == ("POST", "/launch?a=%2F", "signed", b"\x00\xff")
    assert headers["host"] == urlsplit(gateway.url).netloc
    assert (reply.status, reply.body) == (200, b"answer")


def test_a_repeated_header_keeps_every_value(gateway, api):
    assert send_raw(gateway, b"GET /list HTTP/1.1\r\nX-Tag: a\r\nx-tag: b\r\n\r\n") == 200
    assert api.seen[0][2]["x-tag"] == "a,b"
    assert ask(gateway, "GET", "/list").headers["x-api"] == "one,two"


def test_head_gives_the_size_without_the_body(gateway):
    assert ask(gateway, "HEAD", "/list").headers.get_all("content-length") == ["6"]


def test_chunked_bodies_arrive_whole_and_leave_the_connection_usable(gateway, api):
    with connect(gateway) as connection:
        for _ in range(2):
            connection.request("POST", "/chunks", iter([b"one\r\n", b"x" * 70_000]))
            assert connection.getresponse().read() == b"answer"
    assert [body for *_, body in api.seen] == [b"one\r\n" + b"x" * 70_000] * 2


@pytest.mark.parametrize(
    "rest",
    [
        b"Content-Length: 99\r\n\r\nAction=Terminate",
        b"Content-Length: -1\r\n\r\nAction=Terminate",
        b"Content-Length: many\r\n\r\n",
        b"Transfer-Encoding: chunked\r\n\r\n3\r\nabc\r\n",
        b"Transfer-Encoding: chunked\r\n\r\nzz\r\n",
    ],
)
def test_a_cut_or_malformed_request_never_reaches_the_api(gateway, api, rest):
    assert send_raw(gateway, b"POST /launch HTTP/1.1\r\n" + rest) == 400
    assert api.seen == []


def test_the_journal_has_each_calls_name_and_status(gateway):
    ask(gateway, "GET", "/list")
    between = time.monotonic()
    ask(gateway, "GET", "/absent")
    assert [(call.name, call.status, call.faulted) for call in gateway.calls()] == [
        ("list", 200, False),
        ("absent", 404, False),
    ]
    assert [call.name for call in gateway.calls(between)] == ["absent"]


def test_the_journal_loses_no_concurrent_call(gateway):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda number: ask(gateway, "GET", f"/{number}"), range(40)))
    assert sorted(int(call.name) for call in gateway.calls()) == list(range(40))


@pytest.mark.parametrize("kind", FaultKind)
def test_a_fault_lasts_until_it_is_cleared_and_keeps_calls_from_the_api(gateway, api, kind):
    gateway.fault = Fault(kind)
    for _ in range(3):
        reply = ask(gateway, "POST", "/launch", b"body")
        assert (reply.status, reply.body, reply.headers["x-injected"]) == (STATUSES[kind], kind.encode(), "yes")
    assert api.seen == []
    gateway.fault = None
    assert ask(gateway, "POST", "/launch").status == 200
    assert [call.faulted for call in gateway.calls()] == [True, True, True, False]


@pytest.mark.parametrize(
    ("scope", "call", "met"),
    [
        (Scope.EVERY_CALL, None, [True, True, True]),
        (Scope.WRITES, None, [False, False, True]),
        (Scope.LATER_PAGES, None, [False, True, False]),
        (Scope.EVERY_CALL, "list", [True, True, False]),
        (Scope.WRITES, "list", [False, False, False]),
    ],
)
def test_a_fault_meets_only_the_calls_in_its_scope(gateway, scope, call, met):
    gateway.fault = Fault(FaultKind.SERVER_ERROR, scope, call)
    calls = [("GET", "/list"), ("GET", "/list?page=2"), ("POST", "/launch")]
    assert [ask(gateway, *each).status == 500 for each in calls] == met
    assert [each.faulted for each in gateway.calls()] == met


def test_an_api_that_dies_in_mid_call_is_a_bad_gateway_and_no_injected_fault(gateway):
    assert ask(gateway, "GET", "/die").status == 502
    assert [(call.status, call.faulted) for call in gateway.calls()] == [(502, False)]


def test_an_api_that_does_not_listen_is_a_bad_gateway(guard):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        guard.front(api_at(f"http://127.0.0.1:{reserved.getsockname()[1]}"), Dialect())
        reply = ask(guard, "GET", "/list")
    assert reply.status == 502
    assert b"did not answer" in reply.body


def test_a_gateway_with_no_api_says_so(guard):
    assert ask(guard, "GET", "/list").status == 501


def test_the_guard_refuses_and_names_a_host_over_plain_http(gateway, api):
    gateway.fault = Fault(FaultKind.THROTTLED)
    reply = ask(gateway, "POST", "http://user:word@cloud.invalid:8080/launch?token=abc", b"body")
    assert (reply.status, api.seen) == (403, [])
    assert b"cloud.invalid" in reply.body
    assert [(c.name, c.refused_host, c.faulted) for c in gateway.calls()] == [
        ("POST cloud.invalid", "cloud.invalid", False)
    ]


def test_the_guard_refuses_and_names_a_host_over_connect(guard):
    with connect(guard) as connection:
        connection.set_tunnel("cloud.invalid", 443)
        with pytest.raises(OSError, match="403 Host refused by the gateway"):
            connection.connect()
    assert [call.refused_host for call in guard.calls()] == ["cloud.invalid"]


def test_the_proxy_variables_exempt_only_loopback_and_allowed_hosts(guard):
    env = guard.proxy_environment(["allowed.invalid"])
    assert {env[name] for name in ("HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy")} == {guard.url}
    assert env["NO_PROXY"] == env["no_proxy"] == "127.0.0.1,localhost,::1,allowed.invalid"
    assert urlsplit(guard.url).hostname == "127.0.0.1"


def test_a_lost_reply_is_an_error_for_a_call_that_was_carried_out(gateway, api):
    gateway.fault = Fault(FaultKind.SERVER_ERROR, call="launch", lost_reply=True)

    statuses = [ask(gateway, "POST", "/launch", b"one").status, ask(gateway, "GET", "/list").status]

    assert (statuses, [path for _, path, *_ in api.seen]) == ([500, 200], ["/launch", "/list"])
    assert [(call.writes, call.faulted) for call in gateway.calls()] == [(True, True), (False, False)]


@pytest.mark.parametrize(
    ("start", "for_ever", "said"),
    [
        (b"HTTP/1.0 200 OK\r\n\r\n", b"x" * (1 << 18), b"goes on past 1 MiB"),
        (b"HTTP/1.0 200 OK\r\n\r\n", b"x", b"no whole reply within"),
        (b"HTTP/1.0 200 OK\r\nX: ", b"x", b"no whole reply within"),
        (b"HTTP/1.0 200 OK\r\nContent-Length: 9\r\n\r\ncut", None, b"IncompleteRead"),
    ],
    ids=["floods", "trickles", "trickles-a-header", "is-cut"],
)
def test_a_reply_that_does_not_end_is_the_fakes_fault(guard, monkeypatch, start, for_ever, said):
    class Endless(QuietHandler):
        def do_GET(self):  # noqa: N802
            with suppress(ConnectionError):
                self.wfile.write(start)
                while for_ever:
                    self.wfile.write(for_ever)
                    time.sleep(0.01)

    monkeypatch.setattr(upstream, "LARGEST_BODY", 1 << 20)
    monkeypatch.setattr(upstream, "_UPSTREAM_SECONDS", 0.2 if for_ever == b"x" else 60)
    with serving(Endless) as api:
        guard.front(api_at(api.url), Dialect())
        reply = ask(guard, "GET", "/list")
    assert (reply.status, [call.status for call in guard.calls()]) == (502, [502])
    assert said in reply.body or (for_ever == b"x" and b"timed out" in reply.body)


@pytest.mark.parametrize(
    "rest",
    [
        b"Content-Length: 11\r\n\r\n" + b"x" * 11,
        b"Transfer-Encoding: chunked\r\n\r\n" + b"6\r\nxxxxxx\r\n" * 2 + b"0\r\n\r\n",
    ],
    ids=["whole", "chunked"],
)
def test_a_request_that_is_too_large_goes_no_further(gateway, api, monkeypatch, rest):
    monkeypatch.setattr(serving_side, "LARGEST_BODY", 10)
    assert (send_raw(gateway, b"POST /launch HTTP/1.1\r\n" + rest), api.seen) == (400, [])


def test_a_short_reply_comes_in_one_piece_and_a_long_one_to_a_post_comes_late(monkeypatch):
    """Otherwise AWS's Go SDK, on a busy machine, drops the connection between a reply's head and its body."""
    monkeypatch.setattr(serving_side, "_LATENCY_SECONDS", 0.3)
    server = serving_side.Server(lambda request: Response(200, b"x" * int(request.path[1:])))
    with closing(server), socket.create_connection(server.server_address, timeout=60) as connection:
        for _ in range(200):
            connection.sendall(b"POST /3000 HTTP/1.1\r\nContent-Length: 1\r\n\r\na")
            assert connection.recv(4096).endswith(b"\r\n\r\n" + b"x" * 3000)

        began = time.monotonic()
        connection.sendall(b"POST /5000 HTTP/1.1\r\nContent-Length: 1\r\n\r\na")
        connection.recv(1)
        assert time.monotonic() - began >= 0.3
