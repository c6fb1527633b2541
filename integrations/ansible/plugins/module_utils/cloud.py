"""What every cloud module runs. A module says how its options become the library's arguments, and nothing else.

An option that a module does not take out goes to the library, which refuses what it does not know. So none is ignored.
"""

from __future__ import annotations

import contextlib
import dataclasses
import fnmatch
import hashlib
import json
import os
import re
import time
import warnings
from collections.abc import Callable, Iterator, Mapping
from types import ModuleType
from typing import Any, ClassVar

from ansible.module_utils.basic import missing_required_lib

from .cloud_keys import keys_of
from .cloud_options import DiscreetModule, Options
from .cloud_results import Data, agrees, in_library_words, in_result_words, in_service_words, shown

try:
    import moorage.cloud
    from moorage.cloud import Change, CloudError, Failed, Forbidden, NotFound, NotOffered, Result, plain
    from moorage.cloud.native import Native
except ImportError:
    # Modules take these names from here, so that they get as far as saying what is missing.
    moorage = Change = CloudError = Failed = Forbidden = Native = NotFound = NotOffered = plain = None
    Result = Any

# The id of what check mode would have made. A later task that is given it is told that it would change too.
NOT_MADE = "not-made-in-check-mode"
_SETTINGS = {
    "region_name": "region", "validate_certs": "verify", "ca_cert": "cacert", "client_cert": "cert",
    "client_key": "key", "mark_owner": "owner",
}  # fmt: skip
# Neutron and glance show an administrator every project's, and so do openstack.cloud's modules.
_LISTED_ACROSS_PROJECTS = (
    "floating_ips", "images", "networks", "ports", "rbac_policies", "routers", "security_group_rules",
    "security_groups", "subnets",
)  # fmt: skip


class Refused(Exception):
    def __init__(self, option: str, reason: str) -> None:
        super().__init__(f"cannot honour '{option}': {reason}")


class Task:
    """One run of a module. `work` returns what the library did, and `extra` holds further keys of the result."""

    collection = ""
    # The keys under which the record is returned.
    returns = ""
    # Options whose field in the library has another name, where the record does not say so.
    renamed: ClassVar[Mapping[str, str]] = {}
    # Options that may hold a secret.
    hidden = ""
    # Options that exclude each other, as words in a string.
    exclusive: tuple[str, ...] = ()
    # As in Ansible's argument specs: an option, a value, and the options that this value needs.
    required_if: tuple[tuple[str, Any, tuple[str, ...]], ...] = ()
    always_waits = False

    def __init__(self, cloud: Any, options: Data, check: bool, wait: bool) -> None:
        self.cloud, self.options, self.check, self.wait = cloud, options, check, wait
        self.native = cloud and Native(cloud)
        self.items = self.native.collection(self.collection) if self.collection else None
        self.absent = options.get("state") == "absent"
        self.extra: Data = {}

    @classmethod
    def main(cls, documentation: str) -> None:
        if moorage is None:
            # Without it there may be no YAML parser either, and so no argument spec.
            print(json.dumps({"failed": True, "msg": missing_required_lib("moorage, with its cloud extra")}))
            raise SystemExit(1)
        module = DiscreetModule(options := Options(documentation, cls))
        outcome = cls.perform(*options.given(module.params), module.check_mode, module._diff)
        for warning in outcome.pop("warnings", ()):
            module.warn(warning)
        (module.fail_json if outcome.pop("failed", False) else module.exit_json)(**outcome)

    @classmethod
    def perform(cls, connection: Data, options: Data, check: bool, diff: bool) -> Data:
        with warnings.catch_warnings(record=True) as caught:
            try:
                wait = connection.pop("wait")
                if cls.always_waits and not wait:
                    warn("this module waits in spite of `wait: false`; give the task `async` to go on meanwhile")
                with cls.connected(connection) as cloud:
                    outcome = cls(cloud, options, check, wait).answer()
            except (moorage.MoorageError, Refused) as error:
                request = {"request_id": error.request_id} if getattr(error, "request_id", "") else {}
                outcome = {"failed": True, "msg": str(error), "error": type(error).__name__, **request}
        if told := [str(each.message) for each in caught if issubclass(each.category, moorage.cloud.CloudWarning)]:
            outcome["warnings"] = told
        return {key: value for key, value in outcome.items() if diff or key != "diff"}

    @classmethod
    @contextlib.contextmanager
    def connected(cls, connection: Data) -> Iterator[Any]:
        log = _request_log(connection.pop("sdk_log_path", None), connection.pop("sdk_log_level"))
        with log as on_request, _connect(connection | on_request) as cloud:
            yield cloud

    def work(self) -> list[Result]:
        raise NotImplementedError

    def answer(self) -> Data:
        try:
            results = self.work()
        except NotFound as error:
            if not self.check:
                raise
            results = self.without_its_needs(error)
        changed = [each for each in results if each.changed]
        outcome = {"changed": bool(changed), **({"diff": _diff(changed)} if changed else {})}
        if self.returns and results and results[0].action != "deleted":
            latest = [each.resource for each in results if isinstance(each.resource, self.record_class)]
            if latest or results[0].action == "created":
                record = self.show(latest[-1] if latest else self.record_class(id=NOT_MADE, name=self.name))
                outcome |= {"id": record["id"], **dict.fromkeys(self.returns.split(), record)}
        return outcome | self.extra

    def without_its_needs(self, error: Exception) -> list[Result]:
        """In check mode, what an earlier task would have made is not there."""
        warn(f"{error} (unless an earlier task makes it, a real run fails here)")
        named = {name: value for name, value in self.options.items() if name not in ("state", *self.hidden.split())}
        return [creation(None, named)]

    @property
    def name(self) -> str:
        return self.options.get("name", "")

    @property
    def record_class(self) -> Any:
        return self.native.record_class(self.items)

    def show(self, record: Any, collection: str = "") -> Data:
        # The only secrets in a record are those that the cloud tells once, such as a new private key.
        collection = collection or self.collection
        fields = plain(record, reveal=collection in ("keypairs", "application_credentials"))
        return shown(collection, fields, self.native.json_of(record))

    def fields(self, options: Data) -> Data:
        """The library's arguments. `options` is a copy, without `state`."""
        return in_library_words(self.collection, {self.renamed.get(key, key): each for key, each in options.items()})

    def wanted(self) -> Data:
        return self.fields({name: value for name, value in self.options.items() if name != "state"})

    def project_id(self, project: str) -> str:
        """A member may not read projects, and needs no look-up to use an id."""
        return project if re.fullmatch("[0-9a-f]{32}", project) else self.cloud.projects.get(project).id

    def in_domain(self, kind: str, name: str, domain: str) -> Any:
        """The user, group, role or project of that domain, and never a namesake in another."""
        for each in getattr(self.cloud, f"{kind}s").list(domain=domain):
            if name in (each.name, each.id):
                return each
        raise NotFound(f"domain '{domain}' has no {kind} '{name}'")

    def network(self, name: Any) -> Any:
        """What names a network for the library. An administrator may name another project's, if no other fits."""
        if not (isinstance(name, str) and self.native.is_admin) or "project" in self.options:
            return name
        if usual := self.cloud.networks.find(name):
            return usual
        theirs = self.cloud.networks.list(all_projects=True, name=name)
        return theirs[0] if len(theirs) == 1 else name

    def own_image(self) -> Any:
        """The project's image of this name, even one that has no data yet, which `match` passes over."""
        return self.cloud.images.delete(self.name, dry_run=True).resource

    def object_name(self, container: str) -> str:
        if "/" in container:
            raise Refused("container", "its name cannot hold a slash; put that part in `name`")
        return f"{container}/{self.name}"

    def act(self, record: Any, what: str, action: Callable[[], Any]) -> Result:
        """For a verb that changes something every time, and so has no dry run."""
        return Result("updated", record if self.check else action(), {what: Change(False, True)})


@dataclasses.dataclass
class Further:
    """What a task gives that the library has no field for, under the service's own keys."""

    editable: Data = dataclasses.field(default_factory=dict)
    # These cannot change, so a resource that exists must have them.
    fixed: Data = dataclasses.field(default_factory=dict)
    # These are sent when it is made, and the service does not show them as they were sent.
    unseen: Data = dataclasses.field(default_factory=dict)
    # The rest is as for `Native.amended`.
    beside: Data = dataclasses.field(default_factory=dict)
    optional: tuple[str, ...] = ()
    also: Callable[[str, Any], bool] = lambda method, body: False


class Resource(Task):
    """`state: present` is the library's `ensure`, and `state: absent` its `delete`."""

    # The fields that tell which one is meant.
    key = "name project domain"
    # The field that names what it belongs to, where a namesake may belong to another.
    parent = ""
    # Options that the library has no field for. They go to the service, as `editable` and `fixed` of `Further`.
    editable = ""
    fixed = ""
    # The option that is a mapping of any further keys.
    passed_on = ""
    # The mapping whose other keys are removed, if it is given.
    whole = ""

    def work(self) -> list[Result]:
        if not self.absent:
            return self.ensure(self.wanted())
        try:
            record = self.find()
        except NotFound:
            # What it would belong to is gone.
            return []
        if record is None:
            self._warn_of_namesakes()
        return self.delete(record) if record and self.is_under_its_parent(record) else []

    def _warn_of_namesakes(self) -> None:
        """openstack.cloud would have deleted another project's."""
        if self.collection not in _LISTED_ACROSS_PROJECTS or self.options.keys() & {"project", "owner"}:
            return
        if self.name and self.native.is_admin and (others := self.items.list(all_projects=True, name=self.name)):
            warn(f"'{self.name}' of project {others[0].project_id} stays; to delete it, give that project or its id")

    def wanted(self) -> Data:
        others = {"state", self.passed_on, *self.editable.split(), *self.fixed.split()}
        return self.fields({name: value for name, value in self.options.items() if name not in others})

    def further(self) -> Further:
        def given(names: str) -> Data:
            return {name: self.options[name] for name in names.split() if name in self.options}

        passed_on = self.options.get(self.passed_on, {})
        for name in passed_on.keys() & self.options.keys():
            raise Refused(f"{self.passed_on}.{name}", "it is given as an option too; keep one")
        editable, fixed = given(self.editable) | passed_on, given(self.fixed)
        return Further(in_service_words(self.collection, editable), in_service_words(self.collection, fixed))

    def find(self) -> Any:
        return self.items.match(**{name: value for name, value in self.wanted().items() if name in self.key.split()})

    def is_under_its_parent(self, record: Any) -> bool:
        if not (named := self.options.get(self.parent)):
            return True
        parents, held_by = getattr(self.cloud, f"{self.parent}s"), getattr(record, f"{self.parent}_id")
        if asked := parents.find(self.network(named) if self.parent == "network" else named):
            return asked.id == held_by
        # A backup outlives its volume.
        return not (held_by and parents.find(held_by))

    def ensure(self, fields: Data) -> list[Result]:
        further = self.further()
        if further.fixed:
            self.check_fixed(self.find(), further.fixed)
        inside = further.editable | further.fixed | further.unseen
        items = self.items
        if inside or further.beside or further.optional:
            items = self.native.amended(items, inside, further.beside, optional=further.optional, also=further.also)
        result = items.ensure(wait=self.wait, dry_run=self.check, **fields)
        if result.action == "created":
            return [Result("created", result.resource, {**result.diff, **creation(None, inside).diff})]
        results = [result, *self._without_other_keys(result.resource, fields)]
        return results + self.set_keys(results[-1].resource, further.editable)

    def check_fixed(self, record: Any, fixed: Data) -> None:
        stored = self.native.json_of(record) if record else fixed
        for key, value in fixed.items():
            if not agrees(stored.get(key), value):
                (option,) = in_result_words(self.collection, {key: value})
                reason = f"'{record.name or record.id}' has {stored.get(key)}, which cannot be changed to {value}"
                raise Refused(option, f"{reason}; delete it first, or use another name")

    def set_keys(self, record: Any, wanted: Data) -> list[Result]:
        stored = self.native.json_of(record)
        if not (changes := {key: value for key, value in wanted.items() if not agrees(stored.get(key), value)}):
            return []
        diff = {key: Change(stored.get(key), value) for key, value in changes.items()}
        return [Result("updated", record if self.check else self.update(record, changes), diff)]

    def update(self, record: Any, changes: Data) -> Any:
        return self.native.update(self.items, record, changes, wait=self.wait)

    def _without_other_keys(self, record: Any, fields: Data) -> list[Result]:
        if self.whole not in fields:
            return []
        stored = getattr(record, self.whole)
        listed = {str(key): value for key, value in fields[self.whole].items()}
        if not (others := dict.fromkeys(stored.keys() - listed.keys())):
            return []
        diff = {self.whole: Change(stored, {key: value for key, value in listed.items() if value is not None})}
        return [Result("updated", record if self.check else self.items.update(record, **{self.whole: others}), diff)]

    def create(self, fields: Data) -> Result:
        """For where the module has found that there is none, and `ensure` would take another for it."""
        return creation(None if self.check else self.items.create(wait=self.wait, **fields), fields)

    def delete(self, record: Any) -> list[Result]:
        return [self.items.delete(record, wait=self.wait, dry_run=self.check)]


class InDomain(Resource):
    """A name that several domains have is not deleted unless the task says which."""

    def find(self) -> Any:
        unplaced = self.absent and not self.wanted().keys() & {"domain", "parent"}
        if unplaced and len(self.items.list(name=self.name)) > 1:
            raise Refused("name", f"several domains have a '{self.name}'; give its domain")
        return super().find()


class WithSpecs(Resource):
    """Its `extra_specs` are all that it has."""

    whole = "extra_specs"

    def fields(self, options: Data) -> Data:
        if specs := options.get("extra_specs"):
            options["extra_specs"] = {key: None if value is None else str(value) for key, value in specs.items()}
        return super().fields(options)


class ShowsPools(Task):
    """A pool's JSON has only its members' ids, and its record only their addresses. A result has both."""

    def members(self, pool: Any) -> list[Data]:
        sent = self.native.pages(self.items, f"{self.native.path(self.items, pool)}/members", "members")
        return [shown("members", {"port": each["protocol_port"]}, each) for each in sent]

    def show(self, record: Any, collection: str = "") -> Data:
        return super().show(record) | {"members": self.members(record) if record.members else []}


class VolumeCopy(Resource):
    """The library copies a volume that is in use, which here takes `force`."""

    parent = "volume"

    def ensure(self, fields: Data) -> list[Result]:
        unforced = not (fields.pop("force") or "snapshot" in self.options) and "volume" in fields and not self.find()
        if unforced and self.cloud.volumes.get(fields["volume"]).attachments:
            raise Refused("volume", "it is in use; detach it, or set `force`")
        return super().ensure(fields)


class ProjectAccess(Resource):
    """Lets `project` use what `name` names. That is returned too, under the key `shared`."""

    shared = ""

    def fields(self, options: Data) -> Data:
        project = options["project"]
        if domain := options.get("project_domain"):
            project = self.in_domain("project", project, domain)
        return {self.shared: self.name, "target_project": project}

    def find(self) -> Any:
        return self.items.match(**self.wanted())

    def work(self) -> list[Result]:
        if record := getattr(self.cloud, f"{self.shared}s").find(self.name):
            self.extra[self.shared] = self.show(record, f"{self.shared}s")
        return super().work()


class Link(Task):
    """A tie between two things, which is absent if either of them is."""

    def work(self) -> list[Result]:
        if not self.absent:
            return [self.tie(**self.wanted())]
        try:
            return [self.untie(**self.wanted())]
        except NotFound:
            return []

    def tie(self, **fields: Any) -> Result:
        raise NotImplementedError

    def untie(self, **fields: Any) -> Result:
        raise NotImplementedError


class Download(Task):
    def fetch(self, ref: str) -> list[Result]:
        record, dest = self.items.get(ref), self.options["dest"]
        kind = "md5" if record.md5 else "sha256"
        if (held := file_digest("dest", dest, kind)) == getattr(record, kind):
            return [Result("unchanged", record)]
        if not self.check:
            self.items.download(record, dest)
        return [Result("updated", record, {kind: Change(held, getattr(record, kind))})]


class Info(Task):
    """What is found is returned under the collection's name, unless `returns` gives others."""

    def answer(self) -> Data:
        try:
            found = self.read()
        except NotFound as error:
            if not self.check:
                raise
            self.without_its_needs(error)
            found = []
        return {"changed": False, **dict.fromkeys((self.returns or self.collection).split(), found), **self.extra}

    def fields(self, options: Data) -> Data:
        # A record is always whole, so there is nothing more or less to ask for.
        asked = {name: value for name, value in options.items() if name not in ("details", "detailed", "filters")}
        filters = options.get("filters", {})
        own = {name: filters[name] for name in filters.keys() & set(self.record_class.__struct_fields__)}
        others = in_result_words(self.collection, {name: filters[name] for name in filters.keys() - own.keys()})
        return super().fields(own | others | asked)

    def read(self) -> Any:
        filters = self.wanted()
        of_results = {name: filters.pop(name) for name in [*filters] if self.is_of_results(name, filters[name])}
        if self.collection in _LISTED_ACROSS_PROJECTS:
            filters.setdefault("all_projects", True)
        return [each for each in map(self.show, self.records(filters)) if agrees(each, of_results)]

    def is_of_results(self, name: str, value: Any) -> bool:
        """Whether a filter is for a key that the library's record lacks, or has in another form."""
        if name not in self.record_class.__struct_fields__:
            return name in keys_of(self.collection)
        return isinstance(value, Mapping) and isinstance(getattr(self.record_class(), name), str)

    def records(self, filters: Data) -> list[Any]:
        if not (name := filters.pop("name", "")):
            return self.items.list(**filters)
        if not set(name) & set("*?[") and (named := self.items.list(name=name, **filters)):
            return named
        return [each for each in self.items.list(**filters) if is_named(each, name)]

    def whole_records(self, filters: Data) -> list[Any]:
        """For the kinds whose lists leave fields out: each is fetched, and only then filtered."""
        listed = Info.records(self, {name: filters.pop(name) for name in ("name", "all_projects") if name in filters})
        for name in filters.keys() - set(self.record_class.__struct_fields__):
            raise Refused(f"filters.{name}", f"give one of {', '.join(self.record_class.__struct_fields__)}")
        whole = filter(None, map(self.items.find, listed))
        return [each for each in whole if agrees(plain(each), filters)]


class ServiceInfo(Info):
    """The processes of one of the cloud's services."""

    service = ""

    def read(self) -> Any:
        listed = self.native.request(self.service, "GET", "/os-services", query=self.options).json()["services"]
        return [shown(self.returns, {}, each) for each in listed]


def is_named(record: Any, name: str) -> bool:
    return name in (record.id, record.name) or fnmatch.fnmatchcase(record.name, name)


def warn(message: str) -> None:
    warnings.warn(message, moorage.cloud.CloudWarning, 2)


def task_of(module: ModuleType) -> type[Task]:
    classes = (each for each in vars(module).values() if isinstance(each, type) and each.__module__ == module.__name__)
    (task,) = (each for each in classes if issubclass(each, Task))
    return task


def creation(record: Any, fields: Data) -> Result:
    return Result("created", record, {name: Change(None, value) for name, value in fields.items()})


def pairs(option: str, value: Any) -> Data:
    """A mapping, or the text `a=1,b=2`."""
    if isinstance(value, Mapping):
        return dict(value)
    parts = [each.partition("=") for each in str(value).split(",") if each.strip()]
    if not isinstance(value, str) or not all(sign for _, sign, _ in parts):
        raise Refused(option, "give a mapping, or KEY=VALUE with commas between")
    return {key.strip(): each.strip() for key, _, each in parts}


def file_digest(option: str, path: str, kind: str) -> str | None:
    try:
        if not os.path.lexists(path):
            return None
        with open(path, "rb") as file:
            return hashlib.file_digest(file, lambda: hashlib.new(kind, usedforsecurity=False)).hexdigest()
    except OSError as error:
        raise Refused(option, f"{path}: {error.strerror}; name a file") from None


@contextlib.contextmanager
def _request_log(path: str | None, level: str) -> Iterator[Data]:
    """The argument of `connect` that logs each request, if there is to be a log."""
    if path is None:
        yield {}
        return
    try:
        descriptor = os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
    except OSError as error:
        raise Refused("sdk_log_path", f"{path}: {error.strerror}") from None

    def write(request: Any) -> None:
        if level == "DEBUG" or request.method not in ("GET", "HEAD") or not 0 < (request.status or 0) < 400:
            words = (time.strftime("%FT%T%z"), request.service, request.method, request.path, request.status)
            print(*words, f"{request.seconds:.3f}s", request.request_id, file=log, flush=True)

    with open(descriptor, "a") as log:
        yield {"on_request": write}


def _connect(connection: Data) -> Any:
    cloud = connection.pop("cloud", None)
    settings = {_SETTINGS.get(name, name): value for name, value in connection.items()}
    if isinstance(cloud, Mapping):
        cloud, settings = None, {**cloud, **settings}
    # A person is waiting, and there is one waiter.
    return moorage.cloud.connect(str(cloud) if cloud else None, **{"poll_interval": 2, **settings})


def _diff(results: list[Result]) -> Data:
    before: Data = {}
    after: Data = {}
    for result in results:
        if result.action == "deleted":
            before |= {name: value for name, value in plain(result.resource).items() if value and name not in before}
            # A dry run also lists the parts that go with it.
            before |= {name: plain(change.old) for name, change in result.diff.items()}
            continue
        for name, (old, new) in result.diff.items():
            if result.action != "created":
                before.setdefault(name, plain(old))
            after[name] = plain(new)
    return {"before": before, "after": after}
