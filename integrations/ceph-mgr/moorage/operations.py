"""Fitting the module's methods to the interface of whichever release calls them."""

from __future__ import annotations

import functools
import inspect
from typing import Any, Callable

from orchestrator import Orchestrator, OrchResult, handle_orch_error

from .errors import unsupported

_PACKAGES = "Ceph runs from packages, so leave it out; an upgrade takes --ceph-version"
_WHOLE_UPGRADE = "an upgrade takes every daemon, and can be paused"
_WHOLE_OSD = "replace the whole OSD with `ceph orch osd rm --replace`"
_LEAVING = "leave it out, or if the host is dead use `ceph orch host rm --offline --force`"
_CURES = {
    **dict.fromkeys(("image", "tags"), _PACKAGES),
    **dict.fromkeys(("daemon_types", "hosts", "services", "limit"), _WHOLE_UPGRADE),
    **dict.fromkeys(("replace_block", "replace_db", "replace_wal"), _WHOLE_OSD),
    **dict.fromkeys(("force", "offline"), _LEAVING),
    "keep_conf_keyring": "give the host the label _admin instead",
    "show_all_versions": "leave it out: only the versions that the cluster can go to are listed",
    "skip_validation": "an OSD needs a blank disk, so use `ceph orch device zap` first",
}
# Ceph drops what these return, so only an exception can refuse them.
_RESULT_IGNORED = ("cancel_completions", "blink_device_light")


def operation(method: Callable[..., Any]) -> Callable[..., OrchResult]:
    """Decorate a method, which names the arguments that it honours. Any other that is in use is refused by name."""
    honoured = inspect.signature(method).parameters
    offered = inspect.signature(getattr(Orchestrator, method.__name__, method)).parameters
    defaults = {name: parameter.default for name, parameter in offered.items()}

    @handle_orch_error
    @functools.wraps(method)
    def fitted(*positional: Any, **named: Any) -> Any:
        if len(positional) > len(offered):
            cure = "its caller does not follow Ceph's own interface, so use `ceph orch`"
            raise unsupported(f"{method.__name__} with {len(positional) - 1} arguments", cure)
        given = {**dict(zip(offered, positional)), **named}
        for name, value in given.items():
            if name not in honoured and _asks(value, defaults.get(name)):
                raise unsupported(f"--{name.replace('_', '-')} here", _CURES.get(name, "leave it out"))
        return method(**{name: value for name, value in given.items() if name in honoured})

    return fitted


def _asks(value: Any, default: Any) -> bool:
    if default not in (inspect.Parameter.empty, None, False):
        return bool(value != default)
    return value is not False and value not in (None, "", [])


def refusing_the_rest(module: type) -> type:
    """Make each unimplemented operation return an error. If it raised one, Ceph would record a crash of the module."""

    def refuse(*_: Any, **__: Any) -> OrchResult:
        return OrchResult(None, NotImplementedError("Moorage does not support this operation"))

    # Only an instance can be asked for its features, and only the manager can make one of a module.
    public = {name: member for name, member in vars(module).items() if not name.startswith("_")}
    features = type("StandIn", (Orchestrator,), public)().get_feature_set()
    for name, feature in features.items():
        if not feature["available"] and name not in _RESULT_IGNORED:
            setattr(module, name, refuse)
    module.get_feature_set = lambda self: features
    return module
