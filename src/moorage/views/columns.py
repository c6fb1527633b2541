"""Computing one setting on many hosts at once."""

from collections.abc import Callable, Iterable
from functools import cached_property, partial
from itertools import repeat
from typing import Any

from msgspec import UNSET

from moorage.base.errors import Fault, Faults, Position
from moorage.base.values import Pending, Secret, revealed
from moorage.store.intent import FILES
from moorage.views.draft import Draft, Key
from moorage.views.language.links import Link, compile_link
from moorage.views.language.scope import BROKEN, LinkError, NoValue, Overrun, Withheld, plain
from moorage.views.link_scope import LinkScope
from moorage.views.merging import Clash, deletes, holds, merge, misspelt_deletion, refuse_unmergeable
from moorage.views.model import HOST, PLACEMENT, SITE, Check, Generate, Source, describe
from moorage.views.outside import Elsewhere, Outside, Unavailable
from moorage.views.places import in_the_site, is_borrowed, site_place, value_place
from moorage.views.precedence import Entry, Ranking, value_kind
from moorage.views.schema import read_text_value
from moorage.views.stored import ABSENT, output_kind, outputs
from moorage.views.validation import Checker

AT_COMMIT = Pending("commit")
_NO_BASE: Any = object()
"""What a merged setting starts from if it declares no value of its own."""
_OWNERS_VIEW = 16 << 20
"""For an owner that a server bounds. Links that each double the last would otherwise use up its memory."""


def _exceeds(value: Any, size: int) -> bool:
    """Whether a value is larger than this size.

    A part that is shared counts each time, as it will when it is written.
    """
    waiting = [value]
    while waiting and size >= 0:
        each = waiting.pop()
        size -= 16 + (len(each) if isinstance(each, str) else 0)
        waiting += [*each, *each.values()] if isinstance(each, dict) else each if isinstance(each, list) else []
    return size < 0


def _is_blank(answer: Any) -> bool:
    """Whether a source's answer is empty, as a CI system's variable is for a secret that it does not have."""
    return isinstance(answer, str) and not answer.strip("\r\n")


def _verdict(value: Any, secret: bool) -> Any:
    if isinstance(value, str):
        return LinkError("'that' gives text, and not true or false", "write a comparison, as in self.port > 1024")
    return bool(value)


def _names_to_generate(names: Any, secret: bool) -> Any:
    if secret:
        return LinkError("the names in 'each' come from a secret", "keep the secret in a setting of its own")
    if not isinstance(names, list | dict) or not all(isinstance(name, str) for name in names):
        return LinkError("'each' must give a mapping, or a list of texts", "correct the link")
    return tuple(names)


def _is_to_compute(entry: Entry) -> bool:
    return entry.linked and entry.value is not BROKEN


class Column:
    """The computation of one setting on many hosts. Equal values are computed and checked once, and shared."""

    def __init__(self, key: Key, draft: Draft, settle: Callable[[Key], bool], outside: Outside, faults: Faults):
        self.name = ".".join(key)
        self.template = draft.templates[key[0]]
        self.setting = self.template.settings[key[1]]
        self.scope = LinkScope(draft, key[0], settle)
        self.generated: dict[str, Any] = {}
        self._component, self._draft, self._settle, self._outside, self._faults = key[0], draft, settle, outside, faults
        self._checker = Checker(self.setting.schema)
        self._refused: set[int] = set()
        self._overran = False
        self._computes = False
        """Whether the values that are checked come from links by now. Those that were given are checked first."""

    def compute(self, hosts: list[str], unchecked: Callable[[Entry], bool]) -> list[Any]:
        if code := self.setting.translator:
            from moorage.views.translating.running import translate

            values = translate(code, self.scope, self._component, hosts, self._attempt)
        elif check := self.setting.check:
            return self._checked(check, hosts)
        elif self.setting.link is not UNSET:
            self._computes = True
            values = self._linked(compile_link(self.setting.link), hosts, self._admit)
        else:
            values = self._owned(hosts, unchecked)
        return self._reported(hosts, values)

    def _checked(self, check: Check, hosts: list[str]) -> list[Any]:
        """A check's link gives whether it holds. Its message and cure are computed only where it does not."""
        results = self._reported(hosts, self._linked(compile_link(self.setting.link), hosts, _verdict))
        failing = [host for host, holds in zip(hosts, results, strict=True) if holds is False]
        words = self._linked(compile_link(check.words), failing, lambda said, secret: check.words if secret else said)
        for host, said in zip(failing, self._reported(failing, words), strict=True):
            message, cure = said if type(said) is list else check.words
            at = site_place(self._subject(check, host), self._component, self._draft.templates)
            self._faults.add(at, f"{self._component}: {message}", str(cure), host=host)
        return results

    def _subject(self, check: Check, host: str) -> Position:
        """Where the site has what a check is about."""
        if check.about == HOST and host and HOST not in self.template.settings:
            return self._draft.new.revision.intent.place(FILES, HOST, host)
        if check.about == PLACEMENT and self.template.placement:
            return self.template.placement.at
        if check.about not in self.template.settings:
            return self.template.at
        if given := value_place(self._draft.new, self._component, check.about, host):
            return given
        declared = self.template.settings[check.about].at
        return declared if declared.file != self.setting.at.file else self.template.at

    def _reported(self, hosts: list[str], values: list[Any], at: Position | None = None) -> list[Any]:
        if LinkError not in map(type, values):
            return values
        for host, value in zip(hosts, values, strict=True):
            if type(value) is LinkError:
                fault = Fault(at or self.setting.at, f"{describe(self.name)}: {value.message}", value.cure)
                fault = in_the_site(fault, self._component, self._draft.templates)
                self._faults.add(*fault, host=host, setting=self.name)
        return [BROKEN if type(value) is LinkError else value for value in values]

    def _admit(self, value: Any, secret: bool = False) -> Any:
        """A value as its view holds it, or the reason why it cannot."""
        if type(value) is Pending or value is ABSENT:
            return value
        if self.template.registered:
            self._outside.check()
        if self.template.secrets is not None and _exceeds(revealed(value), _OWNERS_VIEW // len(self.template.settings)):
            cure = f"the settings of an owner's view share {_OWNERS_VIEW >> 20} MiB equally"
            return LinkError("the value is too large", cure)
        secret = secret or self.setting.secret or type(value) is Secret
        has_names = bool(self.setting.generate and self.setting.generate.each is not None)
        if misfit := self._checker.problem(revealed(value), secret=secret, names=has_names):
            if "is not of type" in misfit.message and type(value) in (str, int, float) and self._computes:
                return LinkError(misfit.message, "correct the link, which converts with | int or | string")
            usual = "correct the value" if is_borrowed(self.template) else "correct the value, or the setting's schema"
            return LinkError(misfit.message, misfit.cure or usual)
        return Secret(value) if secret and type(value) is not Secret else value

    def _admit_part(self, value: Any, secret: bool = False) -> Any:
        """A value that is to be merged. The schema is for the result of that."""
        if type(value) is not Pending:
            try:
                refuse_unmergeable(revealed(value), self.setting)
            except LinkError as error:
                return error
        return Secret(value) if secret and type(value) is not Secret else value

    def _attempt(self, link: Link, host: str, finish: Callable[[Any, bool], Any] | None = None) -> Any:
        if self._overran:
            return BROKEN
        self._outside.check()
        self.scope.host = host
        try:
            return (finish or self._admit)(link.evaluate(self.scope), self.scope.secret)
        except Withheld as withheld:
            return withheld.value
        except LinkError as error:
            if isinstance(error, NoValue) and self.setting.optional:
                return ABSENT
            self._overran = isinstance(error, Overrun)
            return LinkError(error.message, error.cure)

    def _linked(self, link: Link, hosts: list[str], finish: Callable[[Any, bool], Any]) -> list[Any]:
        known: dict[Any, Any] = {}
        values = []
        for host, inputs in zip(hosts, self._inputs(link, hosts), strict=False):
            if (value := known.get(inputs, UNSET)) is UNSET:
                value = known[inputs] = self._attempt(link, host, finish)
            values.append(value)
        return values

    def _inputs(self, link: Link, hosts: list[str]) -> Iterable[Any]:
        """For each host, a key of what the link reads there. Hosts with equal keys get the same result."""
        columns = []
        for name, setting in {(reference.name, reference.attribute) for reference in link.references}:
            component = self._component if name == "self" else name
            template = self._draft.templates.get(component)
            if name != "host" and not (template and template.placement):
                continue
            if not template or setting not in template.settings or not self._settle((component, setting)):
                return hosts
            if component != self._component and not self._draft.members(component).issuperset(hosts):
                return hosts
            columns.append([id(view[setting]) for view in self._draft.views(component, hosts)])
        return zip(*columns, strict=True) if columns else repeat(())

    def _computed(self, link: Any, hosts: list[str]) -> list[Any]:
        """The results of a link that a value may override, or that is merged with others."""
        finish = self._admit_part if self.setting.merges else self._admit
        self._computes = True
        hidden = type(link) is Secret
        return self._linked(compile_link(revealed(link)), hosts, lambda value, secret: finish(value, secret or hidden))

    def _owned(self, hosts: list[str], unchecked: Callable[[Entry], bool]) -> list[Any]:
        ranking = Ranking(self._draft.new.revision.intent, self.name)
        if self.setting.merges:
            return self._merged(ranking, hosts, unchecked)
        for entry in filter(unchecked, ranking):
            if type(entry.value) in self._checker.enough or (ranking.has_links and entry.linked):
                continue
            if type(error := self._admit(entry.value)) is LinkError:
                self._faults.add(self._place(entry), f"{self.name}: {error.message}", error.cure, setting=self.name)
                self._refused.add(id(entry))
        given = self._given(ranking, hosts, partial(self._winner, ranking))
        if unset := [host for host, value in zip(hosts, given, strict=True) if value is ABSENT]:
            bases = iter(self._bases(unset))
            given = [next(bases) if value is ABSENT else value for value in given]
        if ranking.has_links:
            results = self._results(hosts, [[value] if type(value) is Entry else [] for value in given])
            pairs = zip(hosts, given, strict=True)
            given = [results[id(value)][host] if type(value) is Entry else value for host, value in pairs]
        return given

    def _given(self, ranking: Ranking, hosts: list[str], choose: Callable[[list[Entry], str], Any]) -> list[Any]:
        """For each host, what `choose` makes of the entries that apply. Hosts that are alike share one answer."""
        if not ranking.by_label and not ranking.by_host:
            return [choose(ranking.candidates(SITE, ()), SITE)] * len(hosts)
        records = self._draft.new.hosts.some([host for host in hosts if host])
        known: dict[tuple[str, ...], Any] = {}
        values = []
        for host in hosts:
            labels = records[host].labels if host else ()
            if host in ranking.by_host:
                value = choose(ranking.candidates(host, labels), host)
            elif (value := known.get(labels, BROKEN)) is BROKEN:
                value = known[labels] = choose(ranking.candidates(SITE, labels), host)
            values.append(value)
        return values

    def _winner(self, ranking: Ranking, candidates: list[Entry], host: str) -> Any:
        """The value that counts, or its entry if that holds a link."""
        if not candidates:
            return ABSENT
        winner = candidates[-1]
        if (len(candidates) > 1 and self._disputed(ranking, candidates, host)) or id(winner) in self._refused:
            return BROKEN
        return winner if ranking.has_links and _is_to_compute(winner) else winner.value

    def _disputed(self, ranking: Ranking, candidates: list[Entry], host: str) -> bool:
        disputes = ranking.conflicts(candidates, self.setting)
        for pair in disputes:
            first, second = sorted(pair, key=self._place)
            other = f"{self._place(first)} ({first.name.split()[0]})"
            message = f"{self.name}: this value ({second.name.split()[0]}) and that of {other} disagree at equal rank"
            self._faults.add(self._place(second), message, "give one a higher priority, or remove it", host=host)
        return bool(disputes)

    def _results(self, hosts: list[str], counting: list[list[Entry]]) -> dict[int, dict[str, Any]]:
        """What each link under `values` gives on the hosts where it counts, by its entry's id and then by host."""
        reached: dict[int, tuple[Entry, list[str]]] = {}
        for host, entries in zip(hosts, counting, strict=True):
            for entry in filter(_is_to_compute, entries):
                reached.setdefault(id(entry), (entry, []))[1].append(host)
        results = {}
        for identity, (entry, some) in reached.items():
            values = self._computed(entry.value, some)
            if LinkError in map(type, values):
                values = self._reported(some, values, self._place(entry))
            results[identity] = dict(zip(some, values, strict=True))
        return results

    def _merged(self, ranking: Ranking, hosts: list[str], unchecked: Callable[[Entry], bool]) -> list[Any]:
        given = self._given(ranking, hosts, lambda candidates, host: candidates)
        results = self._results(hosts, given) if ranking.has_links else {}
        known: dict[tuple[int, ...], Any] = {}
        places: dict[tuple[int, ...], Position | None] = {}
        values = []
        bases = self._bases(hosts)
        if deleting := [entry for entry in ranking if not entry.linked and unchecked(entry) and deletes(entry.value)]:
            self._check_deletions(deleting, ranking)
        for host, base, entries in zip(hosts, bases, given, strict=True):
            inputs: tuple[int, ...] = (id(base), id(entries))
            if results:
                computed = {id(entry): results[id(entry)][host] for entry in entries if id(entry) in results}
                inputs = (*inputs, *map(id, computed.values()))
                entries = [entry._replace(value=computed.get(id(entry), entry.value)) for entry in entries]
            if inputs not in known:
                merged = self._laid_over(base, entries, ranking, host)
                known[inputs] = merged if type(merged) is LinkError else self._admit(merged)
                if type(known[inputs]) is LinkError and type(merged) is not LinkError:
                    places[inputs] = self._first_misfit(base, entries, known[inputs])
            if place := places.get(inputs):
                values += self._reported([host], [known[inputs]], place)
            else:
                values.append(known[inputs])
        return values

    def _first_misfit(self, base: Any, entries: list[Entry], error: LinkError) -> Position | None:
        """The place of the weakest value with which the merged result has this error. None for the setting's own."""
        merged = None if base is _NO_BASE else base
        for entry in (None, *entries):
            merged = merge(merged, entry.value, self.setting) if entry else merged
            if type(found := self._admit(merged)) is LinkError and found.message == error.message:
                return self._place(entry) if entry else None
        return None

    def _check_deletions(self, deleting: list[Entry], ranking: Ranking) -> None:
        """A deletion may be meant for only some hosts, so it is held against the values of all."""
        if self.setting.source or self.setting.generate:
            return
        hosts = self._draft.new.members(self._component)
        parts = [*self._bases(hosts), *(entry.value for entry in ranking if not entry.linked)]
        if ranking.has_links:
            results = self._results(hosts, self._given(ranking, hosts, lambda candidates, host: candidates))
            parts += [value for by_host in results.values() for value in by_host.values()]
        if not hosts or any(type(part) in (Pending, Secret, LinkError) for part in parts):
            return
        distinct = list({id(part): part for part in parts}.values())
        for entry in deleting:
            if error := misspelt_deletion(entry.value, distinct):
                self._faults.add(self._place(entry), f"{self.name}: {error.message}", error.cure, setting=self.name)

    def _laid_over(self, base: Any, entries: list[Entry], ranking: Ranking, host: str) -> Any:
        if not entries:
            return self._valueless() if base is _NO_BASE else base
        for part in (base, *(entry.value for entry in entries)):
            if type(part) in (LinkError, Pending) or part is ABSENT:
                return part
        if self._disputed(ranking, entries, host):
            return BROKEN
        merged = None if base is _NO_BASE else base
        for index, entry in enumerate(entries):
            try:
                merged = merge(merged, entry.value, self.setting)
            except Clash as clash:
                self._report_clash(clash, entries[:index], entry)
                return BROKEN
        return merged

    def _report_clash(self, clash: Clash, weaker: list[Entry], stronger: Entry) -> None:
        holders = [self._place(entry) for entry in weaker if holds(entry.value, clash.path)]
        error = clash.error(f"that of {holders[-1] if holders else self.setting.at}", "this value")
        self._faults.add(self._place(stronger), f"{self.name}: {error.message}", error.cure, setting=self.name)

    def _bases(self, hosts: list[str]) -> list[Any]:
        """The values where none was given. Under `merge` they are checked only after merging."""
        setting = self.setting
        admit = self._admit_part if setting.merges else self._admit
        if setting.default_link is not UNSET:
            return self._computed(setting.default_link, hosts)
        if setting.source:
            return self._fetched(setting.source, hosts, admit)
        if setting.output:
            learned = outputs(self._draft.new.revision, output_kind(self.name, generated=False)).some(hosts)
            pending = Pending(setting.output.producer)
            return [admit(learned.get(host, pending)) for host in hosts]
        if setting.generate and setting.generate.each is not None:
            return self._generate_each(setting.generate, hosts, admit)
        if setting.generate and setting.generate.per_host:
            return [admit(self._generate(host)) for host in hosts]
        if setting.generate:
            return [admit(self._generate(SITE))] * len(hosts)
        if setting.default is not UNSET:
            value = admit(setting.default)
            # A default that does not fit is reported once, whether or not it is used.
            return [BROKEN if type(value) is LinkError and not setting.merges else value] * len(hosts)
        return [_NO_BASE if setting.merges else self._valueless()] * len(hosts)

    def _valueless(self) -> Any:
        if self.setting.optional:
            return ABSENT
        if self.template.registered:
            return Pending(f"owner {self._component}")
        return LinkError("it has no value", "give it a default, or an entry under 'values'")

    def _generated_before(self, host: str) -> Any:
        if host in self.generated:
            return self.generated[host]
        return outputs(self._draft.new.revision, output_kind(self.name, generated=True)).get(host, ABSENT)

    @property
    def _may_generate(self) -> bool:
        return self._outside.generate == "all" or (self._outside.generate == "secrets" and self.setting.secret)

    def _generate(self, host: str) -> Any:
        value = self._generated_before(host)
        if value is not ABSENT and not isinstance(revealed(value), dict):
            return value
        if not self._may_generate or not self.setting.generate:
            return AT_COMMIT
        from moorage.views.generate import generate

        made = generate(self.setting.generate)
        self.generated[host] = Secret(made) if self.setting.secret else made
        return self.generated[host]

    def _generate_each(self, wanted: Generate, hosts: list[str], admit: Callable[[Any, bool], Any]) -> list[Any]:
        known: dict[tuple[str, tuple[str, ...]], Any] = {}
        values = []
        for host, names in zip(hosts, self._linked(compile_link(wanted.each), hosts, _names_to_generate), strict=True):
            key = (host if wanted.per_host else SITE, names)
            if type(names) is tuple and key not in known:
                known[key] = admit(self._mapping(wanted, *key), False)
            values.append(known[key] if type(names) is tuple else names)
        return values

    def _mapping(self, wanted: Generate, host: str, names: tuple[str, ...]) -> Any:
        """A name that has left keeps its value in the store, so that a slip loses no password."""
        before = self._generated_before(host)
        made = revealed(before) if isinstance(revealed(before), dict) else {}
        secret = self.setting.secret or (bool(made) and type(before) is Secret)
        if new := [name for name in names if name not in made]:
            if not self._may_generate:
                return AT_COMMIT
            from moorage.views.generate import generate

            made = made | {name: generate(wanted) for name in new}
            self.generated[host] = Secret(made) if secret else made
        chosen = {name: made[name] for name in names}
        if None in chosen.values():
            from moorage.views.generated import lost

            return lost(self.name)
        return Secret(chosen) if secret else chosen

    def _fetched(self, source: Source, hosts: list[str], admit: Callable[[Any, bool], Any]) -> list[Any]:
        requests = self._requests(source, hosts)
        distinct = {repr(request): request for request in requests if type(request) is tuple}
        fetch, withheld = self._outside.fetch, self.setting.secret and not self._outside.secrets
        if not fetch or withheld:
            return [Pending(f"source of {self.name}") if type(r) is tuple else r for r in requests]
        answers = fetch(source, [request for request, _ in distinct.values()])
        values = {}
        for (name, (request, secret)), answer in zip(distinct.items(), answers, strict=True):
            if secret and type(answer) is Unavailable and "env" in request:
                answer = Unavailable("the source's environment variable is not set")
            if type(answer) is Elsewhere:
                values[name] = self._kept(name, Pending(answer.producer), admit)
                continue
            values[name] = self._answered(source, answer, secret or self.setting.secret, admit)
        return [values[repr(request)] if type(request) is tuple else request for request in requests]

    def _kept(self, request: str, pending: Pending, admit: Callable[[Any, bool], Any]) -> Any:
        if (value := self._last_answers.get(request, ABSENT)) is not ABSENT:
            return admit(revealed(value), type(value) is Secret)
        message = f"{self.name} is pending, as only whoever sends the files can ask its source"
        self._faults.warn(self.setting.at, message, "run `moorage commit` or `apply` in the site's directory")
        return pending

    @cached_property
    def _last_answers(self) -> dict[str, Any]:
        """The source's last answer to each request, from the last revision's views where nothing overrode it."""
        old, name = self._draft.old, self.name.rpartition(".")[2]
        template = old.templates.get(self._component)
        was = template.settings[name].source if template and name in template.settings else None
        now = self.setting.source
        if not was or not now or (was.folder, was.json) != (now.folder, now.json):
            return {}
        past = Column((self._component, name), Draft(old, old), lambda key: True, self._outside, Faults())
        hosts = old.members(self._component)
        ranking = Ranking(old.revision.intent, self.name)
        given = past._given(ranking, hosts, lambda candidates, host: candidates)
        answers = {}
        for host, request, value in zip(hosts, past._requests(was, hosts), given, strict=True):
            answer = (old.view(self._component, host) or {}).get(name, ABSENT)
            if type(request) is tuple and not value and type(answer) is not Pending:
                answers[repr(request)] = answer
        return answers

    def _requests(self, source: Source, hosts: list[str]) -> list[Any]:
        """For each host, its request and whether that is secret, or else why there is none."""
        return self._linked(compile_link(source.request), hosts, lambda request, secret: (request, secret))

    def _answered(self, source: Source, answer: Any, secret: bool, admit: Callable[[Any, bool], Any]) -> Any:
        if type(answer) is Pending:
            return answer
        if type(answer) is Unavailable:
            said = f" ({answer.detail})" if answer.detail and not secret else ""
            return LinkError(f"{answer.cause}{said}", "mend the source, or set a value in its place")
        if self.setting.secret and _is_blank(answer) and self.setting.schema.get("minLength") != 0:
            return LinkError("the source gave an empty secret", "mend the source, or allow that with minLength: 0")
        try:
            value = plain(answer) if source.json else read_text_value(answer, self.setting.schema)
            return admit(value, secret or self.setting.hides(value))
        except LinkError as error:
            return LinkError(error.message, error.cure)

    def _place(self, entry: Entry) -> Position:
        return self._draft.new.revision.intent.place(entry.layer, value_kind(self.name), entry.name)
