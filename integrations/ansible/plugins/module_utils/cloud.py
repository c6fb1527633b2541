"""What every cloud module runs. A module says how its options become the library's arguments, and nothing else.

An option that a module does not take out goes to the library, which refuses what it does not know. So none is ignored.
"""

from __future__ import annotations

import fnmatch
import hashlib
import json
import os
import re
import warnings
from collections.abc import Callable, Mapping
from types import ModuleType
from typing import Any, ClassVar

from ansible.module_utils.basic import missing_required_lib

from .cloud_options import DiscreetModule, Options
from .cloud_results import RECORDS, Data, in_library_words, shown

try:
    import moorage.cloud
    from moorage.cloud import Change, CloudError, NotFound, NotOffered, Result, plain
except ImportError:
    # Modules take these names from here, so that they get as far as saying what is missing.
    moorage = Change = CloudError = NotFound = NotOffered = plain = None
    Result = Any

# The id of what check mode would have made. A later task that is given it is told that it would change too.
NOT_MADE = "not-made-in-check-mode"
_SETTINGS = {
    "region_name": "region", "validate_certs": "verify", "ca_cert": "cacert", "client_cert": "cert",
    "client_key": "key", "mark_owner": "owner",
}  # fmt: skip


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
    always_waits = False

    def __init__(self, cloud: Any, options: Data, check: bool, wait: bool) -> None:
        self.cloud, self.options, self.check, self.wait = cloud, options, check, wait
        self.items = getattr(cloud, self.collection, None)
        self.absent = options.get("state") == "absent"
        self.extra: Data = {}

    @classmethod
    def main(cls, documentation: str) -> None:
        if moorage is None:
            # Without it there may be no YAML parser either, and so no argument spec.
            print(json.dumps({"failed": True, "msg": missing_required_lib("moorage, with its cloud extra")}))
            raise SystemExit(1)
        module = DiscreetModule(options := Options(documentation, cls.hidden, cls.exclusive))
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
                    raise Refused("wait", "this module always waits; give the task `async` to go on meanwhile")
                with _connect(connection) as cloud:
                    outcome = cls(cloud, options, check, wait).answer()
            except (moorage.MoorageError, Refused) as error:
                request = {"request_id": error.request_id} if getattr(error, "request_id", "") else {}
                outcome = {"failed": True, "msg": str(error), "error": type(error).__name__, **request}
        if told := [str(each.message) for each in caught if issubclass(each.category, moorage.cloud.CloudWarning)]:
            outcome["warnings"] = told
        return {key: value for key, value in outcome.items() if diff or key != "diff"}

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
        warnings.warn(
            f"{error} (unless an earlier task makes it, a real run fails here)", moorage.cloud.CloudWarning, 1
        )
        named = {name: value for name, value in self.options.items() if name not in ("state", *self.hidden.split())}
        return [creation(None, named)]

    @property
    def name(self) -> str:
        return self.options.get("name", "")

    @property
    def record_class(self) -> Any:
        return getattr(moorage.cloud, RECORDS[self.collection][0])

    def show(self, record: Any, collection: str = "") -> Data:
        # The only secrets in a record are those that the cloud tells once, such as a new private key.
        collection = collection or self.collection
        return shown(collection, plain(record, reveal=collection in ("keypairs", "application_credentials")))

    def fields(self, options: Data) -> Data:
        """The library's arguments. `options` is a copy, without `state`."""
        return in_library_words(self.collection, {self.renamed.get(key, key): each for key, each in options.items()})

    def wanted(self) -> Data:
        return self.fields({name: value for name, value in self.options.items() if name != "state"})

    def project_id(self, project: str) -> str:
        """A member may not read projects, and needs no look-up to use an id."""
        return project if re.fullmatch("[0-9a-f]{32}", project) else self.cloud.projects.get(project).id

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


class Resource(Task):
    """`state: present` is the library's `ensure`, and `state: absent` its `delete`."""

    # The fields that tell which one is meant.
    key = "name project domain"
    # The field that names what it belongs to, where a namesake may belong to another.
    parent = ""

    def work(self) -> list[Result]:
        if not self.absent:
            return self.ensure(self.wanted())
        try:
            record = self.find()
        except NotFound:
            # What it would belong to is gone.
            return []
        return self.delete(record) if record and self.is_under_its_parent(record) else []

    def find(self) -> Any:
        return self.items.match(**{name: value for name, value in self.wanted().items() if name in self.key.split()})

    def is_under_its_parent(self, record: Any) -> bool:
        if not (named := self.options.get(self.parent)):
            return True
        parents, held_by = getattr(self.cloud, f"{self.parent}s"), getattr(record, f"{self.parent}_id")
        if asked := parents.find(named):
            return asked.id == held_by
        # A backup outlives its volume.
        return not (held_by and parents.find(held_by))

    def ensure(self, fields: Data) -> list[Result]:
        return [self.items.ensure(wait=self.wait, dry_run=self.check, **fields)]

    def create(self, fields: Data) -> Result:
        """For where the module has found that there is none, and `ensure` would take another for it."""
        return creation(None if self.check else self.items.create(wait=self.wait, **fields), fields)

    def delete(self, record: Any) -> list[Result]:
        return [self.items.delete(record, wait=self.wait, dry_run=self.check)]


class VolumeCopy(Resource):
    """The library copies a volume that is in use, which here takes `force`."""

    parent = "volume"

    def ensure(self, fields: Data) -> list[Result]:
        unforced = not fields.pop("force") and "volume" in fields and not self.find()
        if unforced and self.cloud.volumes.get(fields["volume"]).attachments:
            raise Refused("volume", "it is in use; detach it, or set `force`")
        return super().ensure(fields)


class ProjectAccess(Resource):
    """Lets `project` use what `name` names. That is returned too, under the key `shared`."""

    shared = ""

    def fields(self, options: Data) -> Data:
        project = options["project"]
        if domain := options.get("project_domain"):
            # A namesake in another domain must not get the access.
            if not (
                found := [each for each in self.cloud.projects.list(domain=domain) if project in (each.name, each.id)]
            ):
                raise NotFound(f"domain '{domain}' has no project '{project}'")
            project = found[0]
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
        if (held := _digest(dest, kind)) == getattr(record, kind):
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
        return super().fields({**options.get("filters", {}), **asked})

    def read(self) -> Any:
        return [self.show(record) for record in self.records(self.wanted())]

    def records(self, filters: Data) -> list[Any]:
        if not (name := filters.pop("name", "")):
            return self.items.list(**filters)
        if not set(name) & set("*?[") and (named := self.items.list(name=name, **filters)):
            return named
        listed = self.items.list(**filters)
        return [each for each in listed if name in (each.id, each.name) or fnmatch.fnmatchcase(each.name, name)]

    def whole_records(self, filters: Data) -> list[Any]:
        """For the kinds whose lists leave fields out: each is fetched, and only then filtered."""
        listed = Info.records(self, {name: filters.pop(name) for name in ("name", "all_projects") if name in filters})
        for name in filters.keys() - set(self.record_class.__struct_fields__):
            raise Refused(f"filters.{name}", f"give one of {', '.join(self.record_class.__struct_fields__)}")
        whole = filter(None, map(self.items.find, listed))
        return [each for each in whole if all(_holds(plain(getattr(each, name)), filters[name]) for name in filters)]


def _holds(stored: Any, wanted: Any) -> bool:
    return (
        stored.items() >= wanted.items() if isinstance(stored, dict) and isinstance(wanted, dict) else stored == wanted
    )


def task_of(module: ModuleType) -> type[Task]:
    (task,) = (each for each in vars(module).values() if isinstance(each, type) and each.__module__ == module.__name__)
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


def _digest(path: str, kind: str) -> str | None:
    try:
        if not os.path.lexists(path):
            return None
        with open(path, "rb") as file:
            return hashlib.file_digest(file, lambda: hashlib.new(kind, usedforsecurity=False)).hexdigest()
    except OSError as error:
        raise Refused("dest", f"{path}: {error.strerror}; name a file") from None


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
        for name, (old, new) in result.diff.items():
            before |= {} if result.action == "created" else {name: plain(old)}
            after[name] = plain(new)
    return {"before": before, "after": after}
