"""Certificates for the tests that give one."""

import json
from typing import NamedTuple

from moorage.tasks.authority import issue
from moorage.views.generate import generate
from moorage.views.model import Generate


class Issued(NamedTuple):
    certificate: str
    key: str
    ca: str
    """The certificate of the authority that signed it."""


def public_part(pem):
    return pem[pem.index("-----BEGIN CERTIFICATE") :]


def issued(*names):
    """By an authority of its own."""
    authority = generate(Generate("authority"))
    key = json.loads(issue({"part": "privatekey_path"}, ""))
    request = {"part": "path", "authority": authority, "days": 2, "subject_alt_name": names}
    return Issued(json.loads(issue(request, key["public_key"]))["pem"], key["pem"], public_part(authority))
