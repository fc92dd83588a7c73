import socket
from contextlib import closing
from http.client import HTTPConnection, RemoteDisconnected
from urllib.parse import urlsplit

import pytest

from conformance.core.waiting import Deadline, attempts
from fakecloud.gateway.calls import NO_ANSWER, Operation, Response
from fakecloud.gateway.server import Gateway
from fakecloud.gateway.silence import Silence


class Dialect:
    def describe(self, request):
        return Operation(request.path[1:])


@pytest.fixture
def gateway():
    with closing(Gateway()) as gateway:
        gateway.front(lambda _: Response(200, b"answer"), Dialect())
        gateway.silence = Silence()
        yield gateway
        gateway.silence.end()


def calling(gateway, name):
    connection = HTTPConnection(urlsplit(gateway.url).netloc, timeout=10)
    connection.request("GET", f"/{name}")
    return closing(connection)


def soon(holds):
    return any(holds() for _ in attempts(Deadline("test", 10)))


def test_only_the_first_call_waits_and_its_caller_is_seen_to_hang_up(gateway):
    with calling(gateway, "first") as first:
        assert soon(gateway.calls)
        with calling(gateway, "second") as second:
            assert second.getresponse().read() == b"answer"
        first.sock.settimeout(0.2)
        with pytest.raises(TimeoutError):
            first.sock.recv(1, socket.MSG_PEEK)
        assert gateway.silence.waited is None

    assert soon(lambda: gateway.silence.waited)
    assert [(each.name, each.status) for each in gateway.calls()] == [("first", NO_ANSWER), ("second", 200)]


def test_a_caller_that_we_cut_off_has_not_hung_up(gateway):
    with calling(gateway, "first") as first:
        assert soon(gateway.calls)

        gateway.silence.end()

        with pytest.raises(RemoteDisconnected):
            first.getresponse()
    assert gateway.silence.waited is None


def test_a_silence_that_has_ended_takes_no_call(gateway):
    gateway.silence.end()

    with calling(gateway, "first") as first:
        assert first.getresponse().status == 200
