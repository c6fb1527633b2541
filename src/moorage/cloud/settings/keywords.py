"""Which keywords `connect` takes. A file may hold other tools' settings, but an unknown argument is a mistake."""

import difflib
import re
from collections.abc import Iterable, Mapping
from typing import Any

from moorage.base.errors import refusal, suggest
from moorage.cloud.settings import services

_OWN = "name region config_file owner timeout poll_interval on_request on_progress"
_GENERAL = (
    "auth auth_type auth_methods profile region_name regions cacert cert key verify insecure api_timeout cache "
    "floating_ip_source secgroup_source requires_floating_ip private use_external_network force_ipv4 networks "
    "external_network internal_network image_format image_api_use_tasks disable_vendor_agent"
)
# `api_version` is in nearly every cloud's entry. We speak one version of each API, so it changes nothing.
_BY_SERVICE = (
    "endpoint_override endpoint interface region_name service_name service_type default_microversion "
    "connect_retries status_code_retries rate_limit concurrency api_version"
)
_FOR_A_SERVICE = re.compile(rf"has_(\w+)|(\w+?)_(?:{_BY_SERVICE.replace(' ', '|')})")


# What a file may hold beside those: a login's options, and settings of openstacksdk's that look like ours.
_ELSEWHERE = (
    "auth_url username user_id user_name password project_id project_name domain_id domain_name user_domain_id "
    "user_domain_name project_domain_id project_domain_name default_domain_id default_domain_name token passcode "
    "auth_version use_internal_network"
)


def meant(key: str) -> str | None:
    """The setting that a key of a file is a misspelling of, if it is one."""
    known = f"{_GENERAL} {_BY_SERVICE} {_ELSEWHERE}".split()
    if key in known or _FOR_A_SERVICE.fullmatch(key):
        return None
    aliases = [alias for name in services.SERVICES for alias in services.prefixes(name) if key.startswith(alias)]
    known += [f"{alias}_{name}" for alias in aliases for name in _BY_SERVICE.split()]
    return "region_name" if key == "region" else next(iter(difflib.get_close_matches(key, known, 1, 0.85)), None)


def taken(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Those of another tool's settings that `connect` takes."""
    names = f"{_GENERAL} {_BY_SERVICE}".split()
    return {key: value for key, value in settings.items() if key in names or _FOR_A_SERVICE.fullmatch(key)}


def check(given: Iterable[str], login_options: Iterable[str]) -> None:
    known = {*f"{_GENERAL} {_BY_SERVICE}".split(), *login_options}
    for key in sorted(set(given) - known):
        aliases = [alias for name in services.SERVICES for alias in services.prefixes(name)]
        match = _FOR_A_SERVICE.fullmatch(key)
        service = match and (match[1] or match[2])
        # `request` can call a service that we do not know, so only a near miss is refused.
        if service and (service in aliases or not difflib.get_close_matches(service, aliases, cutoff=0.8)):
            continue
        spelt = {form for a in aliases for form in (f"has_{a}", *(f"{a}_{name}" for name in _BY_SERVICE.split()))}
        raise refusal(f"a cloud has no setting '{key}'", suggest(key, known | spelt | set(_OWN.split())))
