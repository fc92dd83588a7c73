"""EC2's and the Price List's wire protocols, under an SDK's names. The provider starts often, so this loads no SDK."""

import json
from collections.abc import Iterator
from http.client import HTTPException
from typing import Any
from urllib.parse import urlencode
from xml.etree import ElementTree

from conformance.bridge.server import GoError
from conformance.suites.karpenter.reference.go import Object
from fakecloud.plain import post_to_aws

_SENT_AS = {"Resources": "ResourceId"}
"""Any other list is sent under its singular."""
_READ_AS = {"instancesSet": "Instances", "instanceState": "State", "spotPriceHistorySet": "SpotPriceHistory"}
"""Otherwise subnetId is SubnetId, and subnetSet is Subnets."""
_NUMBERS = {"availableInstanceCount", "count", "defaultVCpus", "sizeInMiB"}


class ApiError(GoError):
    package = "github.com/aws/smithy-go"
    type_name = "GenericAPIError"

    @property
    def code(self) -> str:
        return str(self.fields["Code"])


def ec2(region: str, action: str, params: Object) -> Any:
    form = urlencode({"Action": action, "Version": "2016-11-15", **dict(_flatten("", params))})
    status, body = _post(region, "ec2", action, form, {"Content-Type": "application/x-www-form-urlencoded"})
    try:
        root = ElementTree.fromstring(body)
    except ElementTree.ParseError:
        raise _failure(action, "", f"HTTP {status}, {body.decode()}") from None
    if status != 200:
        raise _failure(action, root.findtext(".//{*}Code", ""), root.findtext(".//{*}Message", ""))
    return _structure(root)


def pricing(region: str, action: str, params: Object) -> Any:
    headers = {"Content-Type": "application/x-amz-json-1.1", "X-Amz-Target": f"AWSPriceListService.{action}"}
    status, body = _post(region, "pricing", action, json.dumps(params), headers)
    try:
        answer = json.loads(body)
    except ValueError:
        raise _failure(action, "", f"HTTP {status}, {body.decode()}") from None
    if status != 200:
        raise _failure(action, answer.get("__type", ""), answer.get("message", ""))
    return answer


def _post(region: str, service: str, action: str, body: str, headers: dict[str, str]) -> tuple[int, bytes]:
    """Once, since Karpenter does the retrying."""
    try:
        return post_to_aws(region, service, body, headers)
    except (OSError, HTTPException) as error:
        raise _failure(action, "", str(error)) from None


def _failure(action: str, code: str, message: str) -> ApiError:
    return ApiError(": ".join(filter(None, [f"calling {action}", code, message])), Code=code)


def _flatten(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict):
        for key, item in value.items():
            sent = _SENT_AS.get(key, key.removesuffix("s")) if isinstance(item, list) else key
            yield from _flatten(f"{name}.{sent}" if name else sent, item)
    elif isinstance(value, list):
        for number, item in enumerate(value, 1):
            yield from _flatten(f"{name}.{number}", item)
    else:
        yield name, value


def _structure(element: ElementTree.Element) -> Object:
    """Without its empty fields, unless they are sets."""
    fields = {}
    for child in element:
        tag = _tag(child)
        if (value := _value(child)) != "":
            name = tag.removesuffix("Set") + "s" if tag.endswith("Set") else tag
            fields[_READ_AS.get(tag, name[0].upper() + name[1:])] = value
    return fields


def _value(element: ElementTree.Element) -> Any:
    if _tag(element).endswith("Set") or (len(element) and _tag(element[0]) == "item"):
        return [_value(item) for item in element]
    if len(element):
        return _structure(element)
    text = element.text or ""
    return int(text) if text and _tag(element) in _NUMBERS else text


def _tag(element: ElementTree.Element) -> str:
    return element.tag.rpartition("}")[2]
