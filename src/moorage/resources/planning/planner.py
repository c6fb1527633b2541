"""The plan for one component: what is made, changed, replaced and deleted, and in which order."""

import hashlib
from collections.abc import Mapping
from typing import Any

from msgspec.structs import replace

from moorage.base.errors import Fault, listing
from moorage.base.values import Secret
from moorage.cloud.declared import diffs
from moorage.cloud.declared.data import Finding, Found, Verdict, Wish
from moorage.engine.protocol import ComponentPlan, Item, Step, Target
from moorage.hosts.calls import Call, independent_call
from moorage.resources import calls
from moorage.resources.clouds import Login
from moorage.resources.model import MACHINES_OWNER, collection_of, record_output
from moorage.resources.planning import deleting, owning
from moorage.resources.planning.quotas import Shortage
from moorage.resources.snapshot import Snapshot, Tenant
from moorage.resources.state import Owned, account_key, resource_key
from moorage.resources.templates import unmade
from moorage.store.table import REMOVED
from moorage.views.model import SITE
from moorage.views.stored import LOGIN, outputs


class Planner:
    def __init__(self, snapshot: Snapshot, tenant: Tenant, shortages: Mapping[tuple[str, str], Shortage]) -> None:
        self._snapshot = snapshot
        self._tenant = tenant
        self._shortages = shortages
        self._plan = ComponentPlan(component=tenant.name, outputs_stay=True)
        self._entries: dict[str, Owned | None] = dict(tenant.owned)
        self._unready: set[str] = set()
        """The declared resources that are not as declared yet."""

    def plan(self) -> ComponentPlan:
        tenant = self._tenant
        plan = self._plan
        if tenant.wanted:
            plan.after = tuple(tenant.wanted.component.after)
        else:
            plan.before = tuple(name for name in tenant.account.after if name not in tenant.context.views.templates)
        if tenant.is_forgotten:
            self._entries = dict.fromkeys(tenant.owned)
            for address in tenant.owned:
                self._offer(address, unmade(tenant.name, address))
        else:
            if tenant.seen and tenant.wanted:
                for address in tenant.wanted.order:
                    self._declared(address)
                plan.usable = not self._unready
            for address in tenant.unwanted:
                self._unwanted(address)
            if not tenant.seen and (tenant.resources or any(self._entries.values())):
                self._unseen()
        self._remember()
        return plan

    # Declared resources.

    def _declared(self, address: str) -> None:
        tenant = self._tenant
        finding = self._finding(address)
        entry = self._entries[address] = owning.of_declared(self._snapshot, tenant, address)
        if fault := self._fault(address, finding):
            self._plan.faults.append(fault)
            self._unready.add(address)
            self._add(self._step(address, "update" if finding.found or entry else "create").blocked_by(str(fault)))
            self._list(address, "drifted", fault.message)
            return
        if finding.found and self._is_anothers(address):
            self._foreign(address, finding.found)
        if step := self._change(address, finding, entry):
            self._add(step)
            self._unready.add(address)
        if (
            finding.found
            and finding.found.busy
            and entry
            and (step or not entry.settled or "delet" in finding.found.busy)
        ):
            self._plan.waiting.append(f"{address} to be ready (it is {finding.found.busy})")
            self._unready.add(address)
        for twin in finding.twins if entry else ():
            self._twin(address, twin)
        self._publish(address, finding)

    def _finding(self, address: str) -> Finding:
        """A refusal does not count while the endpoints of the resource's service are yet to be made."""
        tenant = self._tenant
        assert tenant.wanted
        finding = tenant.finding(address)
        if finding.verdict != Verdict.REFUSED or self._unready.isdisjoint(tenant.wanted.endpoints_for(address)):
            return finding
        resource = tenant.resources[address]
        return Finding(Verdict.UNDECIDED, diff=diffs.of_new(resource.fields, resource.secret))

    def _is_anothers(self, address: str) -> bool:
        return not self._entries[address] and not self._tenant.resources[address].shape.is_setting

    def _fault(self, address: str, finding: Finding) -> Fault | None:
        tenant = self._tenant
        resource = tenant.resources[address]
        declared = resource.declared
        whole = f"{tenant.name}.{address}"
        at = declared.place(finding.field)
        for field, collection, name in resource.shape.references(resource.fields):
            if going := self._snapshot.going(tenant, collection, name):
                message = f"{whole} names {going}, which is no longer declared, and so would be deleted"
                return Fault(declared.place(field), message, "declare that again, or take it out here")
        if finding.verdict == Verdict.REFUSED:
            return Fault(at, f"{whole}: {finding.cause}", finding.cure)
        if refusal := tenant.context.refused.get((record_output(tenant.name, address), SITE)):
            return Fault(declared.at, f"a link fails on the record of {whole}: {refusal}", "correct the link")
        if (short := self._shortages.get((tenant.name, address))) and not short.passes:
            numbers = f"the plan needs {short.needed} of {short.quota}, and {short.left} can be had"
            message = f"the quota of cloud {tenant.account.key} cannot hold {whole}: {numbers}"
            return Fault(declared.at, message, "declare less, or have the quota raised")
        if finding.found and self._is_anothers(address):
            return self._foreign_fault(address, finding, finding.found)
        if declared.keep and finding.verdict in (Verdict.NEEDS_NEW, Verdict.RENEWS):
            message = f"{whole} would have to be replaced, as {finding.cause}, and is under 'keep'"
            return Fault(at, message, "undo the change, or take it out of 'keep'")
        return None

    def _foreign_fault(self, address: str, finding: Finding, found: Found) -> Fault | None:
        tenant = self._tenant
        declared = tenant.resources[address].declared
        whole = f"{tenant.name}.{address}"
        held = self._snapshot.holder(tenant, declared.collection, found.id)
        if held and (held[0] is tenant or declared.take_over or finding.verdict != Verdict.SAME):
            message = f"{whole} is the same {tenant.resources[address].shape.noun} as {held[0].name}.{held[1]}"
            return Fault(declared.at, message, "remove one of them; to pass a name on, apply one change at a time")
        if found.owner.startswith(MACHINES_OWNER) and (declared.take_over or finding.verdict != Verdict.SAME):
            message = f"{whole} was made for a site's machines, which keep it as they need it"
            return Fault(declared.at, message, "give it another name, or only use it as it is")
        if finding.twins:
            ids = listing(sorted(it.id for it in (found, *finding.twins)))
            return Fault(declared.at, f"{whole} could mean any of {ids}", "delete or rename all but one")
        if finding.verdict != Verdict.SAME and not declared.take_over:
            message = f"{whole} was there before, and differs: {', '.join(finding.diff.splitlines()[:6])}"
            cure = f"declare it as it is, or let Moorage change it with take_over: [{address}]"
            return Fault(declared.place(finding.field), message, cure)
        return None

    def _foreign(self, address: str, found: Found) -> None:
        tenant = self._tenant
        if tenant.resources[address].declared.take_over:
            call = independent_call(calls.take_over)(identifier=found.id)
            self._add(self._step(owning.taking_over(address), "take over", found.id, call))
        elif found.marked and not self._snapshot.holder(tenant, collection_of(address), found.id):
            cure = "list it under 'take_over' to own it again, or run `moorage recover` if the store was lost"
            self._plan.warnings.append(
                f"{tenant.name}.{address} was made by a site of this name, and is only used; {cure}"
            )

    def _change(self, address: str, finding: Finding, entry: Owned | None) -> Step | None:
        tenant = self._tenant
        if finding.verdict == Verdict.SAME:
            return None
        if finding.verdict == Verdict.UNDECIDED:
            exists = finding.found or tenant.resources[address].shape.is_setting
            action, summary = ("update", "if it differs") if exists else ("create", "unless it exists")
            step = self._step(address, action, summary, diff=finding.diff)
            return step.waiting_for(tenant.resources[address].awaited or self._awaited(address) or "what it names")
        if not (found := finding.found):
            return self._create(address, finding)
        if finding.unreadable and owning.step_id(tenant, address) in tenant.context.done:
            # The cloud will not show it, and this run has sent it.
            return None
        change = self._replacement if finding.verdict == Verdict.NEEDS_NEW else self._update
        step = change(address, finding, found, entry).also_waiting_for(
            "it to be taken over" if self._is_anothers(address) else ""
        )
        return step.also_waiting_for(f"the cloud to finish with it ({found.busy})" if found.busy else "")

    def _create(self, address: str, finding: Finding) -> Step:
        tenant = self._tenant
        summary = "anew, as it has vanished" if owning.has_vanished(tenant, address) else ""
        step = self._step(address, "create", summary, diff=finding.diff)
        if awaited := self._awaited(address, creating=True):
            # It uses nothing, so nothing has to stay for it.
            entry = self._entries[address]
            self._entries[address] = replace(entry, needs=()) if entry else None
            return step.waiting_for(awaited)
        failed = owning.step_id(tenant, address) in tenant.context.failed
        # Without a mark, one that appears after a failure may be anyone's.
        self._entries[address] = None if failed and not owning.is_markable(address) else owning.ordered(tenant, address)
        return replace(step, call=independent_call(calls.create)(login=self._login, wish=self._wish(address)))

    def _update(self, address: str, finding: Finding, found: Found, entry: Owned | None) -> Step:
        tenant = self._tenant
        owned = entry or Owned(found.id, found.name, taken=True, settled=True)
        renews = finding.verdict == Verdict.RENEWS
        step = self._step(
            address, "replace" if renews else "update", finding.cause and f"as {finding.cause}", diff=finding.diff
        )
        if renews:
            step = replace(step, destroys=deleting.target(tenant, address, owned, None, always=True))
        elif finding.shuts_out and owned.settled:
            removed = [line for line in finding.diff.splitlines() if line.startswith("-")]
            digest = hashlib.sha256(repr(sorted(removed)).encode()).hexdigest()[:16]
            target = Target(f"{tenant.name}.{address}", f"change {digest} of {found.id}")
            step = replace(step, summary="which takes access away", destroys=target)
        if awaited := self._awaited(address):
            return step.waiting_for(awaited)
        wish = replace(self._wish(address), id=found.id)
        call = independent_call(calls.update)(login=self._login, wish=wish, may_destroy=renews or finding.shuts_out)
        return replace(step, call=call)

    def _replacement(self, address: str, finding: Finding, found: Found, entry: Owned | None) -> Step:
        """It only deletes. The next round finds the resource absent, as a run after a crash would."""
        tenant = self._tenant
        owned = entry or Owned(found.id, found.name, taken=True)
        diff = finding.diff + deleting.losses(found)
        step = self._step(address, "replace", f"as {finding.cause}", self._delete(address, found.id), diff)
        step = replace(step, destroys=deleting.target(tenant, address, owned, found, always=True))
        is_known = address in tenant.owned and tenant.owned[address].id == found.id
        awaited = deleting.awaited_by_replacement(self._snapshot, tenant, address) if is_known else ""
        return step.also_waiting_for(awaited)

    def _twin(self, address: str, twin: Found) -> None:
        if self._snapshot.holder(self._tenant, collection_of(address), twin.id):
            return
        name = f"{address}.{twin.id[:8]}"
        summary = f"{twin.id}, a duplicate from an interrupted run"
        step = self._step(name, "delete", summary, self._delete(address, twin.id), deleting.losses(twin))
        self._add(replace(step, destroys=deleting.target(self._tenant, name, Owned(twin.id, twin.name), twin)))

    def _awaited(self, address: str, *, creating: bool = False) -> str:
        wanted = self._tenant.wanted
        assert wanted
        later = wanted.later[address]
        needs = wanted.needs[address]
        missing = [it for it in later if not self._exists(it) and (it in needs or not creating)]
        if before := [*(it for it in needs if it in self._unready and it not in later), *missing]:
            return listing(dict.fromkeys(before), 3)
        short = self._shortages.get((self._tenant.name, address))
        return f"deletes to make room in the quota {short.quota}" if short else ""

    def _exists(self, address: str) -> bool:
        finding = self._tenant.finding(address)
        return bool(finding.found) and finding.verdict != Verdict.NEEDS_NEW

    def _wish(self, address: str) -> Wish:
        """The wish with ids for its targets. Where two name each other, the first is made without those fields."""
        tenant = self._tenant
        assert tenant.wanted
        wish = tenant.wish(address)
        fields = wish.fields
        if not all(map(self._exists, tenant.wanted.later[address])):
            fields = {name: it for name, it in fields.items() if name not in tenant.resources[address].shape.later}

        def identifier(target: str) -> str:
            found = tenant.found(target)
            return found.id if found and target != address else ""

        ids = {other: {name: identifier(it) for name, it in named.items()} for other, named in wish.targets.items()}
        return Wish(wish.collection, fields, ids)

    def _publish(self, address: str, finding: Finding) -> None:
        """Offer its record to links, and list it for `status`. A record that a step will change is pending."""
        tenant = self._tenant
        assert tenant.wanted
        found = finding.found
        if address not in self._unready:
            shown = tenant.wanted.component.shown[collection_of(address)]
            self._offer(address, {name: it for name, it in finding.record.items() if name in shown})
        elif finding.verdict == Verdict.ABSENT:
            if isinstance(self._offered(address), dict):
                self._offer(address, unmade(tenant.name, address))
        elif finding.verdict != Verdict.UNDECIDED or not found:
            self._offer(address, REMOVED)
        if not found:
            self._list(address, "vanished" if owning.has_vanished(tenant, address) else "pending")
        else:
            notes = [
                found.id,
                *(["not ours"] if self._is_anothers(address) else []),
                *([found.busy] if found.busy else []),
            ]
            self._list(address, "drifted" if address in self._unready else "ok", ", ".join(notes))

    # Resources that are no longer declared.

    def _unwanted(self, address: str) -> None:
        tenant = self._tenant
        entry = self._entries[address] = owning.of_unwanted(self._snapshot, tenant, address)
        self._offer(address, unmade(tenant.name, address))
        if not entry or not entry.id or entry != tenant.owned[address] or tenant.silence:
            return
        found = tenant.seen.remains[address][0] if tenant.seen else None
        step = self._step(address, "delete", entry.id, diff=deleting.losses(found))
        step = replace(step, destroys=deleting.target(tenant, address, entry, found))
        if tenant.seen:
            step = replace(step, call=self._delete(address, entry.id))
            self._add(step.also_waiting_for(deleting.awaited(self._snapshot, tenant, address)))
        else:
            self._add(step.waiting_for(self._reason_unseen))
        self._list(address, "unwanted", entry.id)

    # A cloud that has not answered.

    @property
    def _reason_unseen(self) -> str:
        return self._tenant.awaited or f"a look at cloud {self._tenant.account.key}"

    def _unseen(self) -> None:
        tenant = self._tenant
        plan = self._plan
        plan.unknown = True
        forget = f"if cloud {tenant.account.key} is gone for good, pass --forget cloud:{tenant.account.key}"
        plan.faults += tenant.faults
        if tenant.wanted and tenant.answer and tenant.answer.unknown:
            plan.faults.append(Fault(tenant.wanted.component.login_at, tenant.answer.unknown))
        for address in tenant.resources:
            self._list(address, "unknown", "it has not been looked at")
        if plan.faults:
            self._add(self._step("cloud", "look").blocked_by("; ".join(map(str, plan.faults))))
        elif not tenant.wanted and not tenant.login:
            self._add(self._step("cloud", "look").blocked_by(f"its login is lost; declare it again, or {forget}"))
        elif tenant.silence:
            plan.warnings += [] if tenant.wanted else [f"{tenant.name} still has resources; {forget}"]
        else:
            self._foresee()

    def _foresee(self) -> None:
        tenant = self._tenant
        for address, resource in tenant.resources.items():
            if not isinstance(self._offered(address), dict):
                step = self._step(
                    address, "create", "unless it exists", diff=diffs.of_new(resource.fields, resource.secret)
                )
                self._add(step.waiting_for(self._reason_unseen))
        if not self._plan.steps:
            waits = tenant.awaited or listing(self._plan.after)
            self._plan.warnings.append(f"the resources of {tenant.name} can be compared only after {waits}")

    # The pieces of the plan.

    @property
    def _login(self) -> Login:
        assert self._tenant.login
        return self._tenant.login

    def _delete(self, address: str, identifier: str) -> Call:
        collection = collection_of(address)
        return independent_call(calls.delete)(login=self._login, collection=collection, identifier=identifier)

    def _step(self, name: str, action: str, summary: str = "", call: Call | None = None, diff: str = "") -> Step:
        tenant = self._tenant
        return Step(
            component=tenant.name,
            cloud=tenant.account.key,
            name=name,
            action=action,
            summary=summary,
            diff=diff,
            call=call,
            lane=name,
        )

    def _add(self, step: Step) -> None:
        self._plan.steps.append(step)

    def _list(self, address: str, state: str, detail: str = "") -> None:
        place = f"cloud {self._tenant.account.key}"
        self._plan.items.append(Item(self._tenant.name, SITE, address, state, ", ".join(filter(None, (place, detail)))))

    def _offer(self, address: str, record: Any) -> None:
        self._plan.outputs[record_output(self._tenant.name, address)] = {SITE: record}

    def _offered(self, address: str) -> Any:
        return outputs(self._tenant.context.views.revision, record_output(self._tenant.name, address)).get(SITE)

    def _remember(self) -> None:
        tenant = self._tenant
        plan = self._plan
        plan.owns = {resource_key(tenant.name, address): it or REMOVED for address, it in self._entries.items()}
        if not any(self._entries.values()):
            plan.owns[account_key(tenant.name)] = REMOVED
        elif seen := tenant.seen:
            plan.owns[account_key(tenant.name)] = replace(
                tenant.account, project=seen.project, found_region=seen.region
            )
            if self._login.settings:
                # It must be stored before anything is made with it.
                plan.outputs[LOGIN + tenant.name] = {SITE: Secret(self._login.settings)}
                plan.outputs_stay = False
