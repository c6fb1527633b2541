"""Tokens and the catalog, through whichever of keystoneauth's plug-ins the settings ask for."""

import threading
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

from keystoneauth1 import exceptions, loading, session

from moorage.base.errors import MoorageError, refusal, suggest
from moorage.cloud import deadline
from moorage.cloud.connection.wire import NoReply, Wire
from moorage.cloud.errors import CloudWarning, LoginFailed, Unavailable
from moorage.cloud.settings import keywords, services
from moorage.cloud.settings.config import Config

_OLD_TYPES = {"token_endpoint": "admin_token", "None": "none", "noauth": "none"}


class Identity(NamedTuple):
    """The user, project and roles of a login. They are empty for a login that needs no keystone."""

    user_id: str = ""
    project_id: str = ""
    roles: tuple[str, ...] = ()
    domain_id: str = ""
    project_name: str = ""
    domain_name: str = ""


class Login:
    def __init__(self, config: Config, wire: Wire) -> None:
        self._config = config
        self._plugin = _plugin(config)
        self.session = session.Session(
            self._plugin, session=wire, verify=wire.verify, cert=wire.cert, user_agent="moorage"
        )
        self._turn = threading.Semaphore()

    def headers(self) -> Mapping[str, str]:
        """The headers that authenticate a request. The plug-in logs in again when its token is about to expire."""
        with self._translated():
            return self._plugin.get_headers(self.session) or {}

    def forget(self, refused: Mapping[str, str] | None = None) -> bool:
        """Drop the token, and say whether a new one can be had.

        A `refused` token that another thread has replaced is left alone.
        """
        with self._translated():
            if refused is not None and refused != self._plugin.get_headers(self.session):
                return True
            return bool(self._plugin.invalidate())

    def identity(self) -> Identity:
        if (access := self._access()) is None:
            return Identity(project_id=self._config.text("auth", "project_id"))
        return Identity(
            user_id=access.user_id or "",
            project_id=access.project_id or "",
            roles=tuple(access.role_names or ()),
            domain_id=access.project_domain_id or access.domain_id or "",
            project_name=access.project_name or "",
            domain_name=access.project_domain_name or access.domain_name or "",
        )

    def catalog(self) -> list[Any]:
        access = self._access()
        return list(access.service_catalog.catalog or ()) if access else []

    def listed(self, service: str, choice: Mapping[str, str]) -> str | None:
        """The service's URL in the catalog."""
        if (access := self._access()) is None:
            return self._config.text("auth", "endpoint") or self._config.text("endpoint") or None
        catalog = access.service_catalog
        where = {
            "interface": [word.strip().removesuffix("URL") for word in choice["interface"].split(",")],
            "region_name": choice["region_name"] or None,
            "service_name": choice["service_name"] or None,
        }
        types = [choice["service_type"]] if choice["service_type"] else services.describe(service).types
        for service_type in types:
            # keystoneauth would match aliases too, but in its own order, which can put a dead version first.
            if entries := catalog.get_endpoints_data(service_type=service_type, **where).get(service_type):
                return str(entries[0].url)
        return str(self._plugin.auth_url) if service == "identity" else None

    def _access(self) -> Any:
        if not hasattr(self._plugin, "get_access"):
            return None
        with self._translated():
            return self._plugin.get_access(self.session)

    @contextmanager
    def _translated(self) -> Iterator[None]:
        failure = f"cannot log in to cloud {self._config.name}"
        try:
            with deadline.holding(self._turn, f"the login to cloud {self._config.name}"):
                yield
        except (exceptions.ConnectionError, exceptions.DiscoveryFailure) as error:
            url = _auth_option(self._config, "auth_url").rpartition("@")[2]
            cause = NoReply(error) if error.__context__ else "it does not answer as an identity service"
            raise Unavailable(f"{failure} at {url}: {cause}") from None
        except exceptions.HttpError as error:
            if error.http_status >= 500 or error.http_status == 429:
                raise Unavailable(f"{failure}: HTTP {error.http_status}", status=error.http_status) from None
            # Only the status is told: keystone's validation errors quote the request, password and all.
            cure = "check the user, its secret, the project and their domains with `moorage cloud config`"
            raise LoginFailed(f"{failure}: HTTP {error.http_status}; {cure}", status=error.http_status) from None
        except MoorageError:
            raise
        except exceptions.ClientException as error:
            raise LoginFailed(f"{failure}: {error}") from None
        except Exception as error:
            raise LoginFailed(f"{failure}: its login plug-in failed with {type(error).__name__}") from None


def _auth_option(config: Config, name: str) -> str:
    return config.text("auth", name) or config.text(name)


def _auth_type(config: Config) -> str:
    if named := config.text("auth_type"):
        return _OLD_TYPES.get(named, named)
    if _auth_option(config, "password"):
        return "password"
    if _auth_option(config, "application_credential_secret"):
        return "v3applicationcredential"
    return "token" if _auth_option(config, "token") else "password"


def _plugin(config: Config) -> Any:
    auth_type = _auth_type(config)
    try:
        loader: Any = loading.get_plugin_loader(auth_type)
    except exceptions.NoMatchingPlugin:
        entry = config.entry("auth_type")
        cure = suggest(auth_type, loading.get_available_plugin_names())
        raise refusal(f"there is no login of type '{auth_type}'", cure, entry and entry.at) from None
    options = _options(config, auth_type, loader)
    if missing := [option.dest for option in loader.get_options() if option.required and option.dest not in options]:
        raise refusal(
            f"cloud {config.name} has no '{missing[0]}'", f"a {auth_type} login needs it: add it under `auth`"
        )
    if auth_type.endswith("password") and "password" not in options:
        raise refusal(f"cloud {config.name} has no 'password'", "add it under `auth`, in clouds.yaml or secure.yaml")
    try:
        return loader.load_from_options(**options)
    except (exceptions.ClientException, TypeError, ValueError) as error:
        raise refusal(f"cloud {config.name} cannot have this {auth_type} login: {error}", "check `auth`") from None


def _options(config: Config, auth_type: str, loader: Any) -> dict[str, Any]:
    known = list(loader.get_options())
    options: dict[str, Any] = {}
    if entry := config.entry("auth", "auth_methods") or config.entry("auth_methods"):
        methods = entry.value if isinstance(entry.value, list) else str(entry.value).split(",")
        options["auth_methods"] = [str(method).strip() for method in methods]
        for method in set(options["auth_methods"]) & loading.get_available_plugin_names():
            known += loading.get_plugin_loader(method).get_options()
    accepted = set()
    for option in known:
        names = [option.dest, option.dest.replace("tenant_", "project_"), *(old.dest for old in option.deprecated)]
        accepted.update(names)
        if option.dest not in options and (values := [v for name in names if (v := _auth_option(config, name))]):
            options[option.dest] = values[0]
    keywords.check(config.arguments(), accepted)
    for name, entry in config.under("auth").items():
        if name not in accepted and not name.endswith(("_id", "_name")):
            warnings.warn(
                f"{entry.at}: a {auth_type} login has no '{name}'; {suggest(name, accepted)}", CloudWarning, 2
            )
    return options
