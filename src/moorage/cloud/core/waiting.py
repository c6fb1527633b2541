"""Waiting until a cloud has finished its work on a resource."""

import builtins
from collections.abc import Callable, Mapping

from moorage.cloud.core.base_cloud import BaseCloud
from moorage.cloud.core.poll import Poll
from moorage.cloud.core.readable import Readable
from moorage.cloud.core.records import R, Raw
from moorage.cloud.errors import CloudError, Failed
from moorage.cloud.events import Progress


class Waitable(Readable[R]):
    """The resources of one type, with one poll for all the threads that wait on them."""

    def __init__(self, cloud: BaseCloud) -> None:
        super().__init__(cloud)
        self._poll = Poll(self._look, cloud._poll_interval)

    def _is_idle(self, record: R) -> bool:
        api = self._api
        return not api.ready or getattr(record, "status", "") in f"{api.ready} {api.failed}".split()

    def _is_settled(self, record: R) -> bool:
        if getattr(record, "status", "") in self._api.failed.split():
            raise self._failure(record)
        return self._is_idle(record)

    def _failure(self, record: R) -> CloudError:
        reason = getattr(record, "fault", "")
        state = f"{self._api.called(record)} is in state {getattr(record, 'status', '')}"
        return Failed(f"cloud {self._cloud.name}: {state}" + (f": {reason}" if reason else ""))

    def _settled(self, record: R) -> R:
        return record if self._is_settled(record) else self._until(record, self._is_settled, "to be ready")

    def _until(self, record: R, done: Callable[[R], bool], goal: str) -> R:
        last = self._watch(record, lambda now: now is None or self._api.is_gone(now) or done(now), goal)
        if last is None or self._api.is_gone(last):
            raise Failed(f"{self._about(record)} disappeared while we waited for it {goal}")
        return last

    def _watch(self, record: R, done: Callable[[R | None], bool], goal: str) -> R | None:
        latest = record

        def seen(now: R | None) -> bool:
            nonlocal latest
            latest = now or latest
            return done(now)

        def what() -> str:
            status = getattr(latest, "status", "")
            text = f"{self._api.called(record)} {goal}" + (f" (it is {status})" if status else "")
            self._cloud._report(Progress(f"waiting for {text}"))
            return text

        try:
            return self._poll.wait(record.id, seen, what)
        finally:
            self._forget()

    def _look(self, ids: builtins.list[str], waited: float) -> Mapping[str, R]:
        """The current records of the resources that are being waited for.

        One list serves many waiters. What it leaves out is asked for by id before it counts as gone.
        """
        listed = self._pages(self._recent(waited)) if len(ids) > 2 else []
        key = self._api.wire.get("id", "id")
        raws = {raw[key]: raw for raw in listed if raw.get(key) in ids}
        missing = [raw for identifier in ids if identifier not in raws and (raw := self._raw(identifier))]
        return {record.id: record for record in self._quick_records([*raws.values(), *missing])}

    def _recent(self, waited: float) -> Raw:
        return {}

    def _quick_records(self, raws: builtins.list[Raw]) -> builtins.list[R]:
        """Records for a poll, without the fields that would cost further requests."""
        return self._records(raws)
