"""The references' client for the fake AWS. They start often, and an SDK takes a second to load."""

import json
import os
from collections.abc import Iterator
from contextlib import closing, suppress
from http.client import HTTPConnection, HTTPException
from typing import Any
from urllib.parse import urlencode, urlsplit
from xml.etree import ElementTree

from conformance.bridge.values import GoError

Object = dict[str, Any]

_SECONDS = 60


class ApiError(GoError):
    """With no answer, the status is 0 and the code is empty. The call may have been carried out all the same."""

    package = "github.com/aws/smithy-go"
    type_name = "GenericAPIError"

    def __init__(self, action: str, message: str, code: str = "", status: int = 0) -> None:
        super().__init__(": ".join(filter(None, [f"calling {action}", code, message])), Code=code)
        self.code = code
        self.status = status
        self.not_found = code.endswith("NotFound")


class Service:
    """One of AWS's query APIs. In answers, every field's name begins with a capital and every value is text."""

    name: str
    version: str
    member = ""
    """This stands between the name of a list and the number of an item."""
    first_try_seconds = 0.0
    """If set, a read that has no answer by then is sent once more."""

    def __init__(self, region: str) -> None:
        self._region = region

    def call(self, action: str, **params: Any) -> Object:
        """Tries once, since the callers of a provider do the retrying."""
        form = urlencode([("Action", action), ("Version", self.version), *self._flatten("", params)])
        status, body = self._post(action, form, {"Content-Type": "application/x-www-form-urlencoded"})
        try:
            root = ElementTree.fromstring(body)
        except ElementTree.ParseError:
            raise ApiError(action, f"HTTP {status}, {body.decode()}", status=status) from None
        if status != 200:
            raise ApiError(action, root.findtext(".//{*}Message", ""), root.findtext(".//{*}Code", ""), status)
        answer = _parse(root) or {}
        return answer.get(f"{action}Result", answer) or {}

    def pages(self, action: str, key: str, **params: Any) -> Iterator[list[Any]]:
        while True:
            page = self.call(action, **params)
            yield page.get(key) or []
            if page.get("NextToken"):
                params["NextToken"] = page["NextToken"]
            elif page.get("NextMarker"):
                params["Marker"] = page["NextMarker"]
            else:
                return

    def all(self, action: str, key: str, **params: Any) -> list[Object]:
        """Returns nothing if the cloud says "not found", and never because of any other error."""
        try:
            return [item for page in self.pages(action, key, **params) for item in page]
        except ApiError as error:
            if error.not_found:
                return []
            raise

    def _post(self, action: str, body: str, headers: dict[str, str]) -> tuple[int, bytes]:
        """The fake reads a signature's scope, and verifies nothing."""
        if not (endpoint := os.environ.get("AWS_ENDPOINT_URL")):
            raise ApiError(action, "AWS_ENDPOINT_URL is not set, and the reference knows only the fake cloud")
        scope = f"reference/20200101/{self._region}/{self.name}/aws4_request"
        signature = {"Authorization": f"AWS4-HMAC-SHA256 Credential={scope}, SignedHeaders=host, Signature=0"}

        def send(seconds: float) -> tuple[int, bytes]:
            with closing(HTTPConnection(urlsplit(endpoint).netloc, timeout=seconds)) as connection:
                connection.request("POST", "/", body.encode(), headers | signature)
                reply = connection.getresponse()
                return reply.status, reply.read()

        try:
            if self.first_try_seconds and action.startswith("Describe"):
                with suppress(TimeoutError):
                    return send(self.first_try_seconds)
            return send(_SECONDS)
        except (OSError, HTTPException) as error:
            raise ApiError(action, str(error)) from None

    def _flatten(self, prefix: str, value: Any) -> Iterator[tuple[str, str]]:
        if isinstance(value, dict):
            for key, item in value.items():
                yield from self._flatten(f"{prefix}.{key}".lstrip("."), item)
        elif isinstance(value, list):
            for number, item in enumerate(value, 1):
                yield from self._flatten(f"{prefix}{self.member}.{number}", item)
        elif value is not None:
            yield prefix, str(value)


class Ec2(Service):
    name = "ec2"
    version = "2016-11-15"


class Elb(Service):
    name = "elasticloadbalancing"
    version = "2015-12-01"
    member = ".member"


class Pricing(Service):
    """The Price List speaks JSON."""

    name = "pricing"

    def call(self, action: str, **params: Any) -> Object:
        headers = {"Content-Type": "application/x-amz-json-1.1", "X-Amz-Target": f"AWSPriceListService.{action}"}
        status, body = self._post(action, json.dumps(params), headers)
        try:
            answer: Object = json.loads(body)
        except ValueError:
            raise ApiError(action, f"HTTP {status}, {body.decode()}", status=status) from None
        if status != 200:
            raise ApiError(action, answer.get("message", ""), answer.get("__type", ""), status)
        return answer


def filters(wanted: dict[str, str]) -> list[Object]:
    return [{"Name": name, "Value": [value]} for name, value in wanted.items()]


def _parse(element: ElementTree.Element) -> Any:
    children = [(child.tag.rpartition("}")[2], _parse(child)) for child in element]
    if not children:
        return (element.text or "").strip()
    if children[0][0] in ("item", "member"):
        return [value for _, value in children]
    return {name[0].upper() + name[1:]: value for name, value in children}
