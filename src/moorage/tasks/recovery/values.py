"""The generated values that tasks have left on hosts: in files, in edited lines, and in programs' environments."""

import hashlib
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from moorage.tasks.jobs import Jobs
from moorage.tasks.recovery.matching import Matcher
from moorage.tasks.remote.declaration import Args, TaskDriver
from moorage.tasks.remote.scripts import variables
from moorage.tasks.removal import Marks
from moorage.views.generated import Generated


class Use(NamedTuple):
    """An item whose text on a host holds a generated value."""

    key: str
    """The key of its mark."""
    owner: tuple[str, str]
    """Its component, as marks name it, and its task."""
    driver: TaskDriver
    expected: str

    @property
    def is_edit(self) -> bool:
        return self.driver.disturbed is not None


def uses_on(jobs: Jobs, host: str, matcher: Matcher) -> Iterator[Use]:
    for component in (name for name, members in jobs.members.items() if host in members):
        for rendered in jobs.on(component, host):
            driver = rendered.task.declaration
            for item in rendered.items:
                if matcher.has_stand_in(expected := _text_of(driver, item.args)):
                    owner = jobs.names[component], rendered.task.name
                    yield Use(jobs.key(component, rendered, item), owner, driver, expected)


def _text_of(driver: TaskDriver, args: Args) -> str:
    """What an item leaves on its host. A command leaves nothing."""
    if driver.one_off:
        return ""
    if (content := driver.shown_content(args)) is not None:
        return content
    given = variables(args["input"]) if driver.view_as_input and isinstance(args.get("input"), dict) else {}
    return "".join(f"{name}={value}\n" for name, value in (given | args.get("env", {})).items())


def was_changed(use: Use, marks: Marks, texts: Mapping[str, str]) -> bool:
    """Whether it is a file that somebody else has written to."""
    mark = marks.get(use.key, {})
    if not use.driver.writes_file or not mark.get("sha256"):
        return False
    return hashlib.sha256(texts.get(use.key, "").encode()).hexdigest() not in (mark["sha256"], mark.get("coming"))


def values_on(
    uses: list[Use], marks: Marks, texts: Mapping[str, str], matcher: Matcher
) -> Iterator[dict[Generated, str]]:
    """The values that each use shows on one host."""
    for use in uses:
        if not use.is_edit:
            yield matcher.values(use.expected, texts.get(use.key, ""))
        elif use.key in marks:
            yield matcher.values(use.expected, _edited(use.driver, marks[use.key]))
        else:
            # A line with no `regexp` names its mark itself, so with a stand-in it has another key.
            own = (mark for mark in marks.values() if (mark["component"], mark["task"]) == use.owner)
            yield matcher.values(use.expected, "".join(_edited(use.driver, mark) for mark in own))


def _edited(driver: TaskDriver, mark: dict[str, Any]) -> str:
    """The lines that an edit was last given."""
    return (driver.shown_content(mark["args"]) or "") if "args" in mark else ""


def agreed(sightings: Iterator[dict[Generated, str]]) -> tuple[dict[Generated, str], list[str]]:
    """The values that are the same wherever they were seen, and the keys of those that are not."""
    seen: dict[Generated, set[str]] = {}
    for each, value in (pair for sighting in sightings for pair in sighting.items()):
        seen.setdefault(each, set()).add(value)
    disputed = sorted({each.key for each, values in seen.items() if len(values) > 1})
    return {each: min(values) for each, values in seen.items() if len(values) == 1}, disputed
