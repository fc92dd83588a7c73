"""The gateway: a reverse proxy for one API, and a forward proxy that plays that API's hosts and refuses all others."""

import math
import sys
import time
from collections.abc import Callable, Iterable
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from fakecloud.gateway.calls import NO_ANSWER, Api, Call, Dialect, Fault, FaultKind, Form, Forms, Request, Response
from fakecloud.gateway.forms import cut_short, through
from fakecloud.gateway.http import Server
from fakecloud.gateway.https import Https
from fakecloud.gateway.silence import Silence
from fakecloud.gateway.tap import Injection, Tap

_TRUST_VARIABLES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS")


class Gateway:
    """Listens on loopback from the moment it is made. Until `front` names an API, it is only a guard."""

    def __init__(self, folder: Path | None = None) -> None:
        """If HTTPS is used, its CA's certificate goes in `folder`, or else in a scratch folder of its own."""
        self.fault: Fault | None = None
        self.tap: Tap | None = None
        self.silence: Silence | None = None
        self.listeners: list[Callable[[Call], None]] = []
        """Each is told of every call to the API, once it is in the journal and a tap has counted it."""
        self.https = Https(folder)
        self._api: tuple[Api, Dialect] | None = None
        self._forms: Forms | None = None
        self._journal: list[Call] = []
        self._server = Server(self.answer, self.https)
        self.url = self._server.url

    @property
    def https_url(self) -> str:
        """This has the same port as `url`. Once it has been asked for, `trust_environment` has the CA."""
        self.https.authority()
        return self.url.replace("http", "https", 1)

    @property
    def ca_file(self) -> Path:
        """This is the certificate, in PEM, that verifies `https_url` and the hosts of `answer_for`."""
        return self.https.authority().file

    def answer_for(self, hosts: Iterable[str]) -> None:
        """A call to one of these through the proxy variables goes to the API, whatever its scheme and port."""
        self.https.hosts.update(hosts)

    def front(self, api: Api, dialect: Dialect, forms: Forms | None = None) -> None:
        self._api = (api, dialect)
        self._forms = forms

    def has_form(self, form: Form) -> bool:
        return self._forms is not None and form in self._forms.offered

    @property
    def has_api(self) -> bool:
        return self._api is not None

    def calls(self, since: float = 0.0, until: float = math.inf) -> list[Call]:
        """Returns the journal between times on the monotonic clock. A call is in it before its caller has an answer."""
        return [call for call in self._journal.copy() if since <= call.at <= until]

    def forget_calls(self) -> None:
        self._journal.clear()

    def proxy_environment(self, allowed_hosts: Iterable[str] = ()) -> dict[str, str]:
        """Returns variables that send a program's calls to any other host here, to be answered or refused."""
        allowed_hosts = list(allowed_hosts)
        direct = ",".join(["127.0.0.1", "localhost", "::1", *allowed_hosts])
        env = {"HTTP_PROXY": self.url, "HTTPS_PROXY": self.url, "NO_PROXY": direct}
        env |= {name.lower(): value for name, value in env.items()}
        return env | self.trust_environment(real_hosts=bool(allowed_hosts))

    def trust_environment(self, *, real_hosts: bool = False) -> dict[str, str]:
        """Returns variables with which a program trusts our CA, if HTTPS is in use. `real_hosts` keeps theirs."""
        if not self.https.in_use:
            return {}
        file = self.https.authority().with_machine_roots() if real_hosts else self.ca_file
        # Without this, Go on macOS asks only the keychain, in a module whose go.mod says less than 1.27.
        godebug = {"GODEBUG": "x509sslcertoverrideplatform=1"} if sys.platform == "darwin" else {}
        return dict.fromkeys(_TRUST_VARIABLES, str(file)) | godebug

    def close(self) -> None:
        self._server.close()
        self.https.close()

    def answer(self, request: Request) -> Response:
        if request.method == "CONNECT":
            return self._refuse(request, urlsplit(f"//{request.path}").hostname)
        if not request.path.startswith("/"):
            url = urlsplit(request.path)
            if not self.https.answers_for(url.hostname or ""):
                return self._refuse(request, url.hostname)
            request = _as_its_host_gets_it(request)
        if self._api is None:
            response = Response(501, b"no API is behind this gateway\n")
            return self._record(f"{request.method} {request.path}", response)[1]
        call, response = self._pass_on(request, *self._api)
        for listener in self.listeners:
            listener(call)
        return response

    def _pass_on(self, request: Request, api: Api, dialect: Dialect) -> tuple[Call, Response]:
        operation = dialect.describe(request)
        fault = self.fault
        tap = self.tap
        if (silence := self.silence) and silence.takes(operation.name):
            nothing = Response(NO_ANSWER, b"", hold=silence.hold)
            return self._record(operation.name, nothing, writes=operation.writes, faulted=True)
        if fault and fault.applies_to(operation):
            if fault.lost_reply:
                api(request)
            error = dialect.error(request, fault.kind)
            return self._record(operation.name, error, writes=operation.writes, faulted=True)
        with tap.meeting(operation, request) if tap else nullcontext() as injection:
            faulted = injection is not None
            if injection is None:
                response, faulted = through(tap, self._forms, api, operation, request) if tap else (api(request), False)
            elif injection is Injection.HUNG:
                response = api(request)
            elif injection is Injection.CUT_SHORT:
                response = cut_short(api(request))
            elif injection in (Injection.LOST_REPLY, Injection.KILLED):
                api(request)
                response = Response(NO_ANSWER, b"")
            else:
                response = dialect.error(request, FaultKind(injection))
            answered = self._record(operation.name, response, writes=operation.writes, faulted=faulted)
        if tap and injection is Injection.HUNG:
            tap.hang()
        return answered

    def _refuse(self, request: Request, host: str | None) -> Response:
        host = host or request.path
        message = f"the conformance gateway refused a call to {host}, which is not an allowed host\n"
        return self._record(f"{request.method} {host}", Response(403, message.encode()), refused_host=host)[1]

    def _record(self, name: str, response: Response, **facts: Any) -> tuple[Call, Response]:
        self._journal.append(call := Call(time.monotonic(), name, response.status, **facts))
        return call, response


def _as_its_host_gets_it(request: Request) -> Request:
    """A proxy is asked for a whole URL."""
    url = urlsplit(request.path)
    headers = {name: value for name, value in request.headers.items() if not name.startswith("proxy-")}
    headers["host"] = url.netloc.rpartition("@")[2]
    path = (url.path or "/") + (url.query and f"?{url.query}")
    return replace(request, path=path, headers=headers, scheme=url.scheme or request.scheme)
