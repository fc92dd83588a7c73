"""The two EC2 calls that a provisioner makes. Both are safe to repeat."""

import os
from urllib.parse import urlencode
from xml.etree import ElementTree

from conformance.suites.volumes.reference.reconciler import Refused
from fakecloud.plain import post_to_aws


def create_volume(zone: str, gibibytes: int, token: str) -> str:
    """A call that repeats `token` gets the first one's volume."""
    return _call("CreateVolume", AvailabilityZone=zone, Size=gibibytes, ClientToken=token).findtext("{*}volumeId", "")


def delete_volume(volume_id: str) -> None:
    try:
        _call("DeleteVolume", VolumeId=volume_id)
    except Refused as error:
        if "InvalidVolume.NotFound" not in str(error):
            raise


def _call(action: str, **params: object) -> ElementTree.Element:
    form = urlencode({"Action": action, "Version": "2016-11-15", **params})
    headers = {"Content-Type": "application/x-www-form-urlencoded"}
    status, body = post_to_aws(os.environ.get("AWS_REGION", ""), "ec2", form, headers)
    if status != 200:
        raise Refused(f"{action}: HTTP {status}, {body.decode()}")
    return ElementTree.fromstring(body)
