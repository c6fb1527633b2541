"""One cloud's settings, from clouds.yaml, secure.yaml, clouds-public.yaml and OS_*, by openstacksdk's rules."""

import math
import re
import warnings
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from moorage.base.errors import InputError, Position, listing, refusal, suggest
from moorage.base.scalars import as_boolean, is_null, resolve
from moorage.base.values import Secret
from moorage.cloud.errors import CloudWarning
from moorage.cloud.settings import config_files as files
from moorage.cloud.settings import keywords
from moorage.cloud.settings.config_files import Document, Entry, Key, Layer

_DEFAULTS = {"interface": "public", "api_timeout": "60"}
_SELECTORS = {"OS_CLOUD", "OS_REGION_NAME", "OS_CLOUD_NAME", "OS_CLIENT_CONFIG_FILE", "OS_CLIENT_SECURE_FILE"}
_SCOPE = [f"{what}_{by}" for what in ("project", "domain", "user_domain", "project_domain") for by in ("id", "name")]
_EITHER = [{"user_id", "username"}, *({*pair} for pair in zip(_SCOPE[::2], _SCOPE[1::2], strict=True))]
_CHOICES = dict.fromkeys(("floating_ip_source", "secgroup_source"), ("neutron", "nova", "none"))
_FLAG = re.compile(r"private|force_ipv4|requires_floating_ip|image_api_use_tasks|use_external_network|has_\w+")
_NUMBER = re.compile(r"\w*(rate_limit|concurrency|connect_retries|status_code_retries)")
_QUOTED = re.compile("[\"'\u201c\u2018].*[\"'\u201d\u2019]")
_SECRET = re.compile(r"pass|secret|token$|code$|_key$|credentials?$|arguments", re.I)
# Under `auth` a misspelt key may hold a secret, so only what is known to be harmless is shown.
_HARMLESS = re.compile(r"(_id|name|_url|_uri|endpoint|scope|_type|protocol|provider|methods)$")


class Setting(NamedTuple):
    """A setting in force, and where it came from. A secret one's value is a `Secret`."""

    key: str
    value: Any
    source: str


class NetworkRole(NamedTuple):
    """An entry of `networks:`."""

    name: str
    routes_ipv4_externally: bool = False
    routes_ipv6_externally: bool = False
    default_interface: bool = False
    nat_destination: bool = False
    nat_source: bool = False


class Config:
    def __init__(self, name: str, layer: Layer, regions: Iterable[str] = ()) -> None:
        self.name = name
        self._layer = layer
        self.region = self.text("region_name")
        self.regions = tuple(regions) or tuple(filter(None, [self.region]))
        self.networks = _network_roles(self)
        self._check()

    def _check(self) -> None:
        """Check every value now, so that a bad one is not found half way through the work that first needs it."""
        for key in self._layer:
            if key[0] in _CHOICES and len(key) == 1:
                self.choice(key[0])
            elif _FLAG.fullmatch(key[0]):
                self.flag(*key)
            elif _NUMBER.fullmatch(key[0]) or key[:2] in (("cache", "expiration"), ("cache", "expiration_time")):
                self.number(*key, least=-1 if key[0] == "cache" else 0)

    def __repr__(self) -> str:
        return f"<settings of cloud {self.name}>"

    def entry(self, *key: str) -> Entry | None:
        return self._layer.get(key)

    def under(self, *above: str) -> dict[str, Entry]:
        return {key[-1]: entry for key, entry in self._layer.items() if key[:-1] == above}

    def arguments(self) -> set[str]:
        """The top-level keys that the caller gave, and no file."""
        return {key[0] for key, entry in self._layer.items() if entry.at.file == "argument"}

    def wrong(self, key: Key, wanted: str) -> InputError:
        return refusal(f"'{'.'.join(key)}' has a value that makes no sense", f"give {wanted}", self._layer[key].at)

    def text(self, *key: str) -> str:
        entry = self._layer.get(key)
        if entry and isinstance(entry.value, list):
            raise self.wrong(key, "one value, not a list")
        return str(entry.value) if entry else ""

    def flag(self, *key: str) -> bool | None:
        if not (text := self.text(*key)):
            return None
        if (value := as_boolean(text)) is None:
            raise self.wrong(key, "true or false")
        return value

    def number(self, *key: str, least: float = 0) -> float | None:
        if not (text := self.text(*key)):
            return None
        try:
            if least <= (value := float(text)) < math.inf:
                return value
        except ValueError:
            pass
        raise self.wrong(key, f"a number, {least:g} or more")

    def choice(self, key: str) -> str:
        allowed = _CHOICES[key]
        if (value := self.text(key).lower()) and value not in allowed:
            raise self.wrong((key,), f"one of {listing(allowed)}")
        return value

    def with_auth(self, auth: Mapping[str, Any]) -> "Config":
        """These settings with other keys of `auth`. An id takes the place of the same thing's name, and conversely."""
        replaced = {name for pair in _EITHER if auth.keys() & pair for name in pair}
        kept = {key: entry for key, entry in self._layer.items() if key[-1] not in replaced}
        return Config(self.name, kept | files.flatten({"auth": auth}, "argument"), self.regions)

    def settings(self) -> list[Setting]:
        return [Setting(".".join(key), _shown(key, value), str(at)) for key, (value, at) in sorted(self._layer.items())]


def _shown(key: Key, value: Any) -> Any:
    harmless = _HARMLESS.search(key[-1]) if key[0] == "auth" else not any(map(_SECRET.search, key))
    if not harmless or re.search(r"://[^/]*@|PRIVATE KEY-----", str(value)):
        return Secret(resolve(value) if isinstance(value, list) else str(value))
    return resolve(value) if isinstance(value, list) else str(value)


def names(environ: Mapping[str, str]) -> list[str]:
    environ = _tidied(environ)
    return list(_clouds(*_documents(environ), environ))


def _documents(environ: Mapping[str, str]) -> tuple[Document, Document]:
    public = files.find("clouds", "OS_CLIENT_CONFIG_FILE", environ)
    return public, files.find("secure", "OS_CLIENT_SECURE_FILE", environ)


def load(name: str | None, region: str | None, arguments: Mapping[str, Any], environ: Mapping[str, str]) -> Config:
    environ = _tidied(environ)
    public, secure = _documents(environ)
    clouds = _clouds(public, secure, environ)
    given = files.flatten(arguments, "argument")
    logs_in = any(key[0] in ("auth", "auth_url", "auth_type") for key in given)
    # OS_REGION_NAME goes with the cloud that the variables choose, and with no other.
    variable = environ.get("OS_REGION_NAME", "") if not name or name == environ.get("OS_CLOUD") else ""
    name = name or ("arguments" if logs_in else _default_name(clouds, public, environ))
    if name not in clouds and not (logs_in and name == "arguments"):
        where = f"in {public.file}" if public.file else "(no clouds.yaml was found)"
        raise refusal(f"there is no cloud '{name}' {where}", suggest(name, clouds))
    own = clouds.get(name, {})
    if region:
        given["region_name",] = Entry(region, Position("argument"))

    profile = _profile(given.get(("profile",)) or own.get(("profile",)), environ)
    regions = _regions(own) or _regions(profile)
    layer = _shared(public, secure, environ)
    for stronger in (profile, own):
        layer = _over(layer, stronger)
    layer.pop(("regions",), None)
    layer = _over(layer, _region(name, regions, given.get(("region_name",)), variable))
    layer = _over(_without_misspelt(layer), given)
    return Config(name, _expanded(_scoped(layer)), regions)


def _without_misspelt(layer: Layer) -> Layer:
    """The layer without its misspelt keys.

    A file may hold other tools' settings, so only a near miss is taken for a mistake.
    """
    misspelt = set()
    for name, at in {key[0]: entry.at for key, entry in layer.items()}.items():
        if near := keywords.meant(name):
            warnings.warn(f"{at}: a cloud has no setting '{name}'; did you mean '{near}'?", CloudWarning, 4)
            misspelt.add(name)
    return {key: entry for key, entry in layer.items() if key[0] not in misspelt}


def _tidied(environ: Mapping[str, str]) -> Mapping[str, str]:
    """The `OS_*` variables, cleaned and checked.

    An openrc file with Windows line ends leaves one on every value, and `--env-file` leaves the quotes.
    """
    variables = {name: value.removesuffix("\r") for name, value in environ.items() if name.startswith("OS_")}
    for name, value in variables.items():
        if _QUOTED.fullmatch(value) and not _SECRET.search(name):
            cure = "remove them from the file that sets it, or use straight ones in a file that a shell reads"
            raise refusal("the quotes are a part of this value", cure, Position(name))
    return {**environ, **variables}


def _clouds(public: Document, secure: Document, environ: Mapping[str, str]) -> dict[str, Layer]:
    clouds: dict[str, Layer] = {}
    for document in (public, secure):
        if document.content and not document.content.keys() & {"clouds", "cache", "client", "metrics"}:
            raise refusal(
                "'clouds' is missing", "put each cloud under a top-level `clouds:`", Position(document.file, 1)
            )
        section = document.section("clouds")
        for name in section:
            entry = files.mapping(section, name, document.file)
            files.mapping(entry, "auth", document.file)
            clouds.setdefault(name, {}).update(files.flatten(entry, document.file))
    variables = {
        variable: value
        for variable, value in environ.items()
        if value and variable.startswith("OS_") and not variable.startswith(("OS_TEST", "OS_STD", "OS_LOG"))
    }
    if variables.keys() - _SELECTORS - {"OS_FORCE_IPV4"}:
        name = environ.get("OS_CLOUD_NAME") or "envvars"
        if name in clouds:
            message = f"'{name}' names both the OS_* variables and a cloud in {public.file or secure.file}"
            raise refusal(message, "rename one, the first with OS_CLOUD_NAME")
        clouds[name] = {
            (files.spelling(variable[3:].lower()),): Entry(value, Position(variable))
            for variable, value in variables.items()
            if variable not in _SELECTORS - {"OS_REGION_NAME"}
        }
    return clouds


def _default_name(clouds: Mapping[str, Layer], public: Document, environ: Mapping[str, str]) -> str:
    if chosen := environ.get("OS_CLOUD"):
        return chosen
    if (variables := environ.get("OS_CLOUD_NAME") or "envvars") in clouds:
        return variables
    if len(clouds) == 1:
        return next(iter(clouds))
    if clouds:
        raise refusal(f"{public.file} has several clouds: {listing(clouds)}", "name one, or set OS_CLOUD")
    if public.file:
        raise refusal("this file has no cloud", "add one under `clouds:`", Position(public.file))
    raise refusal("no cloud is configured", "write ~/.config/openstack/clouds.yaml, or set OS_AUTH_URL and the rest")


def _shared(public: Document, secure: Document, environ: Mapping[str, str]) -> Layer:
    """The defaults, and the top-level settings that hold for every cloud."""
    layer = files.flatten(_DEFAULTS, "default")
    for document in (public, secure):
        layer |= files.flatten(document.section("cache"), document.file, ("cache",))
        layer |= files.flatten(document.section("client"), document.file)
    if value := environ.get("OS_FORCE_IPV4"):
        layer["force_ipv4",] = Entry(value, Position("OS_FORCE_IPV4"))
    return layer


def _over(weaker: Layer, stronger: Layer) -> Layer:
    """One layer laid over another. Only `auth` and `cache` merge key by key; any other mapping is replaced whole."""
    replaced = {key[0] for key in stronger} - {"auth", "cache"}
    return {key: entry for key, entry in weaker.items() if key[0] not in replaced} | stronger


def _profile(named: Entry | None, environ: Mapping[str, str]) -> Layer:
    if named is None:
        return {}
    name = str(named.value)
    document = files.find("clouds-public", "", environ)
    if name in (known := document.section("public-clouds")):
        layer = files.flatten(files.mapping(known, name, document.file), document.file)
    elif found := _vendor_profile(name, named.at):
        layer = files.flatten(found.section("profile"), found.file)
        if (pointer := layer.pop(("profile",), None)) and (found := _vendor_profile(str(pointer.value), pointer.at)):
            layer = files.flatten(found.section("profile"), found.file)
    else:
        warnings.warn(f"{named.at}: there is no profile '{name}'; add it to clouds-public.yaml", CloudWarning, 4)
        return {}
    status, message = (str(layer.pop((key,), Entry("", named.at)).value) for key in ("status", "message"))
    if status == "shutdown":
        raise refusal(f"the cloud of profile '{name}' has shut down", message, named.at)
    if status == "deprecated":
        warnings.warn(f"{named.at}: profile '{name}' is deprecated: {message}", CloudWarning, 4)
    return layer


def _vendor_profile(name: str, at: Position) -> Document | None:
    if not name.startswith(("http://", "https://")):
        return files.sdk_profile(name)
    return files.published_profile(name.rstrip("/") + "/.well-known/openstack/api", at)


def _regions(layer: Layer) -> dict[str, Layer]:
    """Each region, the default first, with the settings that it brings."""
    if (entry := layer.get(("regions",)) or layer.get(("region_name",))) is None:
        return {}
    items = entry.value if isinstance(entry.value, list | tuple) else str(entry.value).split(",")
    regions = {}
    for index, item in enumerate(items):
        at = files.place(items, index, entry.at.file) if hasattr(items, "lines") else entry.at
        item = item if isinstance(item, Mapping) else {"name": item}
        if not isinstance(item.get("name"), str) or item.keys() - {"name", "values"}:
            raise refusal("this is not a region", "give a name, or `name` and `values`", at)
        if name := item["name"].strip():
            values = files.flatten(files.mapping(item, "values", at.file), at.file)
            regions[name] = {**values, ("region_name",): Entry(name, at)}
    return regions


def _region(cloud: str, regions: Mapping[str, Layer], chosen: Entry | None, variable: str) -> Layer:
    if chosen is None and not regions and variable:
        chosen = Entry(variable, Position("OS_REGION_NAME"))
    if chosen is None:
        return next(iter(regions.values()), {})
    if regions and chosen.value not in regions:
        raise refusal(f"cloud {cloud} has no region '{chosen.value}'", suggest(str(chosen.value), regions))
    return {**regions.get(chosen.value, {}), ("region_name",): chosen}


def _scoped(layer: Layer) -> Layer:
    """Move what says who logs in, and where, under `auth`."""
    for name in (*_SCOPE, "token", "passcode"):
        if entry := layer.pop((name,), None):
            layer["auth", name] = entry
    if ("auth", "project_id") in layer or ("auth", "project_name") in layer:
        for name in ("domain_id", "domain_name"):
            if entry := layer.pop(("auth", name), None):
                layer.setdefault(("auth", f"user_{name}"), entry)
                layer.setdefault(("auth", f"project_{name}"), entry)
    return layer


def _expanded(layer: Layer) -> Layer:
    """Fill in fields such as `{region_name}`."""

    def field(match: re.Match[str]) -> str:
        entry = layer.get((match[1],)) or layer.get(("auth", match[1]))
        return str(entry.value) if entry and isinstance(_shown((match[1],), entry.value), str) else match[0]

    for key, (value, at) in list(layer.items()):
        open_to_it = key == ("auth", "auth_url") or (len(key) == 1 and not _SECRET.search(key[0]))
        if open_to_it and isinstance(value, str) and "{" in value:
            layer[key] = Entry(re.sub(r"\{(\w+)\}", field, value), at)
    return layer


def _network_roles(config: Config) -> tuple[NetworkRole, ...]:
    external = config.text("external_network")
    internal = config.text("internal_network")
    entry = config.entry("networks")
    if entry is None:
        if stray := config.under("networks"):
            raise refusal("'networks' must be a list", "start each entry with `- name:`", next(iter(stray.values())).at)
        old = NetworkRole(external, True, True, default_interface=True), NetworkRole(internal, nat_destination=True)
        return tuple(role for role in old if role.name)
    if external or internal:
        raise refusal("'networks' is given beside 'external_network' or 'internal_network'", "keep the list", entry.at)
    if not isinstance(entry.value, list):
        raise config.wrong(("networks",), "a list of entries, each with a `name`")
    roles: list[NetworkRole] = []
    for index, item in enumerate(entry.value):
        at = files.place(entry.value, index, entry.at.file)
        roles.append(_network_role(item, at))
        for flag in ("default_interface", "nat_destination"):
            if len(flagged := [role.name for role in roles if getattr(role, flag)]) > 1:
                raise refusal(f"both {' and '.join(flagged)} have '{flag}'", "keep it on one", at)
    return tuple(roles)


def _network_role(item: Any, at: Position) -> NetworkRole:
    if not isinstance(item, Mapping) or is_null(item.get("name")):
        raise refusal("this network has no 'name'", "write `- name: NETWORK`", at)
    flags = Config("", files.flatten(item, at.file))
    for key, entry in flags.under().items():
        if key not in (known := (*NetworkRole._fields, "routes_externally")):
            warnings.warn(f"{entry.at}: a network has no '{key}'; {suggest(key, known)}", CloudWarning, 2)
    both = bool(flags.flag("routes_externally"))
    v4, v6 = (both if (own := flags.flag(f"routes_ipv{n}_externally")) is None else own for n in (4, 6))
    return NetworkRole(flags.text("name"), v4, v6, *(bool(flags.flag(name)) for name in NetworkRole._fields[3:]))
