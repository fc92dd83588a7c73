"""The values in the user's manifests that must stay out of logs and reports."""

import base64
import binascii
from collections.abc import Iterable
from contextlib import suppress
from typing import Any


def secrets_in(manifests: Iterable[dict[str, Any]]) -> list[str]:
    found = []
    for secret in (each for each in manifests if each["kind"] == "Secret"):
        found += [str(value) for value in (secret.get("stringData") or {}).values()]
        for encoded in map(str, (secret.get("data") or {}).values()):
            found.append(encoded)
            with suppress(binascii.Error, ValueError):
                found.append(base64.b64decode(encoded).decode())
    return found
