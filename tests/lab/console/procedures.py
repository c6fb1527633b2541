"""What an operator does to a cluster in the console: as it should go, with a step that fails, and with a dead host.

The same procedures run on the simulation and on real Ceph.
"""

import re
import time
from contextlib import contextmanager

from playwright.sync_api import expect

from tests.lab.console.test_failures import state_of_host

_AGREEING = 120
_UPGRADING = 600_000
_SERVING = ("running", "stopping", "restarting", "being removed", "being replaced")


class Shift:
    """An operator at the page of the host that the test harms."""

    def __init__(self, console, served, cluster):
        self.console, self.cluster, self.host, self._served = console, cluster, cluster.host, served
        self.osd = cluster.osd()
        self.address = f"#/hosts/{self.host}"
        console.open(self.address)

    def go_to(self, address):
        """Unlike `open`, it does not wait for a look at the hosts, which each retry of a failing step outdates."""
        self.console.page.goto(f"{self.console.url}/{address}")
        title = "Overview" if address == "#/" else address.rpartition("/")[2]
        expect(self.console.page.locator("main h1")).to_have_text(title, ignore_case=True)
        expect(self.console.page.locator("main .loading")).to_have_count(0)

    def host_is(self, *states):
        expect(state_of_host(self.console).locator(".badge")).to_have_text(list(states))

    def osd_is(self, state):
        expect(self.console.row(self.osd).locator(".badge")).to_have_text(state)

    def request_is(self, title, state, **options):
        expect(self.console.request(title).locator(".badge")).to_have_text(state, **options)

    def offers(self, *buttons):
        expect(self.console.card(re.compile("^Host$")).get_by_role("button")).to_have_text(list(buttons))

    def sees_failure(self, title, words, **options):
        """Both where it was ordered, and on the overview."""
        failure = self.console.card("Failures").get_by_role("listitem").filter(has_text=title)
        for address in (self.address, "#/"):
            self.go_to(address)
            expect(failure).to_contain_text(words, **options)
        self.go_to(self.address)

    def try_again(self):
        """The reconciler may have come first, and the button gone."""
        self.console.button("Try again now").evaluate_all("(all) => all[0]?.click()")

    def mend(self):
        self.cluster.mend()
        self.try_again()

    def boot(self):
        self.cluster.boot()
        self.try_again()
        self.console.look_again()

    @contextmanager
    def just_before_the_host_dies(self):
        """What is ordered within is taken, and none of its steps is."""
        self._served.ok("POST", "/v1/reconciler/pause")
        yield
        self.cluster.cut()
        self._served.ok("POST", "/v1/reconciler/resume")

    def compare(self, name, holds):
        """Wait until `holds` is true of what Ceph says, and the overview and the host's page say the same as Ceph."""
        deadline = time.monotonic() + _AGREEING
        said, shown = self.cluster.says(), None
        while not (holds(said) and (shown := self._shown()) == _as_shown(said, self.host)):
            assert time.monotonic() < deadline, (name, said, shown)
            time.sleep(0.5)
            said = self.cluster.says()
        self.go_to(self.address)
        self.console.picture(f"{type(self.cluster).__name__}-{name}")

    def _shown(self):
        console = self.console
        self.go_to("#/")
        console.look_again()
        # Only the next status tells the page that a look has begun.
        console.page.reload()
        console.settle()
        card = console.card(re.compile("^Ceph$"))
        summary = [
            *card.locator(".badge, .gauge").all_inner_texts(),
            *sorted(card.locator("li .hint").all_inner_texts()),
        ]
        self.go_to(f"#/hosts/{self.host}")
        table = console.page.get_by_role("table", name="Daemons and tasks")
        rows = [row.split("\t") for row in table.get_by_role("row").all_inner_texts()]
        return summary, {cells[0]: _is_up(cells) for cells in rows if _is_mapped(cells)}

    def is_whole(self, name):
        self.compare(name, lambda said: self.osd in said.osds and _is_well(said))
        self.go_to(f"#/hosts/{self.host}")
        self.host_is("as declared")
        expect(self.console.card("Failures")).to_have_count(0)


def _is_mapped(cells):
    return cells[0].startswith(("osd.", "mon.")) and not re.search("waits for a disk|has left the", "".join(cells))


def _is_up(cells):
    text = "".join(cells)
    return "it is down" not in text and (cells[2].strip() in _SERVING or "Ceph says that it is up" in text)


def _as_shown(said, host):
    clean = sum(count for state, count in said.groups.items() if state.startswith("active+clean"))
    summary = [
        said.health,
        f"{len(said.quorum)} of {len(said.monitors)} in quorum",
        f"{sum(osd.up for osd in said.osds.values())} of {len(said.osds)} up",
        f"{clean} of {sum(said.groups.values())} clean",
        *sorted(said.checks),
    ]
    daemons = {name: osd.up for name, osd in said.osds.items() if osd.host == host}
    return summary, daemons | ({f"mon.{host}": host in said.quorum} if host in said.monitors else {})


def _is_well(said):
    """It need not be HEALTH_OK: a busy machine and a new release both cause warnings that last."""
    serving = all(osd.up and osd.taken_in for osd in said.osds.values()) and said.quorum == said.monitors
    clean = all(state.startswith("active+clean") for state in said.groups)
    return serving and clean and not said.noout and said.checks.isdisjoint(("OSD_DOWN", "MON_DOWN", "OSDMAP_FLAGS"))


def _is_down(shift):
    return lambda said: not said.osds[shift.osd].up


def _is_dead(shift):
    return lambda said: not said.osds[shift.osd].up and shift.host not in said.quorum


# Stopping and starting an OSD


def _stopped(shift, name):
    shift.osd_is("stopped on request")
    shift.request_is(f"Stop {shift.osd}", "done")
    shift.compare(name, _is_down(shift))
    shift.host_is("has a daemon stopped on request")


def _started(shift, name):
    shift.osd_is("running")
    shift.request_is(f"Start {shift.osd}", "done")
    shift.is_whole(name)


def stop_and_start(shift):
    shift.console.ordered(f"Stop {shift.osd}", "Stop")
    _stopped(shift, "stopped")
    shift.console.ordered(f"Start {shift.osd}", "Start")
    _started(shift, "started")


def stop_and_start_failing(shift):
    words = shift.cluster.fail("stop")
    shift.console.ordered(f"Stop {shift.osd}", "Stop")
    shift.sees_failure(f"Stop {shift.osd}", words)
    shift.compare("stop-failing", lambda said: said.osds[shift.osd].up)
    shift.mend()
    shift.osd_is("stopped on request")

    words = shift.cluster.fail("start")
    shift.console.ordered(f"Start {shift.osd}", "Start")
    shift.sees_failure(f"Start {shift.osd}", words)
    shift.osd_is("failed")
    shift.compare("start-failing", _is_down(shift))
    shift.mend()
    _started(shift, "start-mended")


def stop_and_start_dead(shift):
    with shift.just_before_the_host_dies():
        shift.console.ordered(f"Stop {shift.osd}", "Stop")
    shift.sees_failure(f"Stop {shift.osd}", shift.host)
    shift.compare("stop-dead", _is_dead(shift))
    shift.host_is("unreachable")
    shift.osd_is("down")
    shift.offers("Give up")

    shift.boot()
    _stopped(shift, "stop-revived")
    shift.console.ordered(f"Start {shift.osd}", "Start")
    _started(shift, "start-revived")


# Maintenance


def _begin_maintenance(shift):
    shift.console.ordered(f"Begin maintenance of {shift.host}", "Begin maintenance")


def _end_maintenance(shift, name):
    shift.console.ordered(f"End maintenance of {shift.host}", "End maintenance")
    shift.host_is("as declared")
    shift.request_is("End maintenance", "done")
    shift.is_whole(name)


def maintenance(shift):
    _begin_maintenance(shift)
    shift.host_is("in maintenance")
    shift.request_is("Begin maintenance", "done")
    shift.compare("maintenance", lambda said: _is_dead(shift)(said) and said.noout == {shift.host})
    shift.osd_is("out of service")
    _end_maintenance(shift, "maintenance-ended")


def maintenance_failing(shift):
    words = shift.cluster.fail("stop")
    _begin_maintenance(shift)
    shift.sees_failure("Begin maintenance", words)
    shift.host_is("failing", "entering maintenance")
    shift.compare("maintenance-failing", lambda said: said.osds[shift.osd].up and said.noout == {shift.host})
    _end_maintenance(shift, "maintenance-called-off")
    shift.request_is("Begin maintenance", "superseded")
    shift.cluster.mend()


def maintenance_dead(shift):
    console = shift.console
    _begin_maintenance(shift)
    shift.host_is("in maintenance")
    shift.cluster.cut()
    console.order(f"End maintenance of {shift.host}", "End maintenance")
    expect(console.dialog).to_contain_text(re.compile(f"Refused.*{shift.host}"))
    console.picture(f"{type(shift.cluster).__name__}-maintenance-refused")
    console.button("Cancel").click()
    console.expected("422")
    shift.compare("maintenance-dead", lambda said: _is_dead(shift)(said) and said.noout == {shift.host})
    shift.host_is("in maintenance")
    shift.offers("End maintenance", "Give up")

    shift.boot()
    _end_maintenance(shift, "maintenance-revived")


# Replacing a disk


def _replace(shift):
    shift.console.ordered(f"Replace {shift.osd}", "Replace", typed=shift.osd)


def _waits_for_a_disk(shift, name):
    expect(shift.console.card("Disk replacement")).to_contain_text(f"{shift.osd} waits for a disk. Pull ")
    shift.compare(name, lambda said: said.destroyed == {shift.osd})
    shift.host_is("waits for a disk")


def _put_a_new_disk_in(shift):
    new = shift.cluster.plug()
    shift.console.button("Look for the new disk").evaluate_all("(all) => all[0]?.click()")
    return new


def _replaced(shift, new, name):
    shift.osd_is("running")
    shift.is_whole(name)
    expect(shift.console.row(new)).to_contain_text(shift.osd)
    assert shift.cluster.disk() == new


def replacement(shift):
    shift.cluster.pull(shift.cluster.disk())
    shift.compare("disk-gone", _is_down(shift))
    expect(shift.console.row(shift.osd)).to_contain_text("its disk is gone")
    _replace(shift)
    _waits_for_a_disk(shift, "replacement-waiting")
    _replaced(shift, _put_a_new_disk_in(shift), "replaced")


def replacement_failing(shift):
    old = shift.cluster.disk()
    _replace(shift)
    _waits_for_a_disk(shift, "replacement-of-a-live-disk")
    shift.cluster.pull(old)
    words = shift.cluster.fail("make")
    new = _put_a_new_disk_in(shift)
    shift.sees_failure(new, words)
    shift.compare("replacement-failing", lambda said: shift.osd in said.osds and not said.osds[shift.osd].up)
    shift.osd_is("unfinished")
    shift.mend()
    _replaced(shift, new, "replacement-mended")


def replacement_dead(shift):
    console = shift.console
    shift.cluster.hold_data()
    _replace(shift)
    expect(console.card("Disk replacement")).to_contain_text(f"{shift.osd} is not ready")
    shift.compare("replacement-draining", lambda said: not said.osds[shift.osd].taken_in)
    shift.cluster.cut()
    shift.cluster.let_data_move()
    shift.compare("replacement-dead", lambda said: said.destroyed == {shift.osd} and shift.host not in said.quorum)
    shift.host_is("unreachable", "removing an OSD")
    expect(console.request(f"Remove {shift.osd}")).to_contain_text(f"waiting for: {shift.host} to answer")

    shift.boot()
    _waits_for_a_disk(shift, "replacement-revived")
    _replaced(shift, _put_a_new_disk_in(shift), "replaced-after-a-boot")


# Erasing a disk


def _erase(shift, path):
    place = f"{shift.host}:{path}"
    shift.console.ordered(f"Erase {place}", "Erase", typed=place)


def _write_on_the_spare(shift):
    shift.cluster.write_on(shift.cluster.spare)
    shift.console.look_again()
    assert not shift.cluster.is_blank(shift.cluster.spare)
    return shift.cluster.spare


def _erased(shift, path):
    expect(shift.console.row(path).get_by_role("button")).to_have_text(["Release"])
    shift.request_is(f"Erase {shift.host}:{path}", "done")
    expect(shift.console.row(path)).to_contain_text("It is held until Release")
    assert shift.cluster.is_blank(path)


def erasure(shift):
    _erase(shift, spare := _write_on_the_spare(shift))
    _erased(shift, spare)
    shift.is_whole("erased")


def erasure_failing(shift):
    words = shift.cluster.fail("erase")
    _erase(shift, spare := _write_on_the_spare(shift))
    shift.sees_failure(f"Erase {shift.host}:{spare}", re.compile(f"{words}.*It is not tried again", re.DOTALL))
    expect(shift.console.row(spare)).to_contain_text("not erased")
    shift.compare("erasure-failed", _is_well)
    assert not shift.cluster.is_blank(spare)

    shift.cluster.mend()
    _erase(shift, spare)
    _erased(shift, spare)
    shift.is_whole("erasure-mended")


def erasure_dead(shift):
    spare = _write_on_the_spare(shift)
    with shift.just_before_the_host_dies():
        _erase(shift, spare)
    shift.sees_failure(f"Erase {shift.host}:{spare}", shift.host)
    shift.compare("erasure-dead", _is_dead(shift))
    expect(shift.console.card("Disks").get_by_role("table").get_by_role("button")).to_have_count(0)

    shift.boot()
    _erased(shift, spare)
    shift.is_whole("erasure-revived")


# Draining a host


def _drain(shift, **options):
    shift.console.ordered(f"Drain {shift.host}", "Drain", typed=shift.host, **options)


def _has_left(shift):
    return lambda said: shift.osd not in said.osds and shift.host not in said.monitors


def _drained(shift, name):
    shift.host_is("drained")
    shift.request_is(f"Drain {shift.host}", "done")
    shift.compare(name, _has_left(shift))


def _fill_again(shift, disk, name):
    shift.console.ordered(f"Release {shift.host}:{disk}", "Release")
    shift.console.ordered(f"Stop draining {shift.host}", "Stop draining")
    shift.osd_is("running")
    shift.is_whole(name)


def drain(shift):
    disk = shift.cluster.disk()
    shift.cluster.hold_data()
    _drain(shift, tick="Erase its")
    shift.osd_is("being removed")
    shift.compare("draining", lambda said: said.osds[shift.osd].up)
    shift.host_is("draining")

    shift.cluster.let_data_move()
    _drained(shift, "drained")
    expect(shift.console.row(disk)).to_contain_text("It is held until Release")
    assert shift.cluster.is_blank(disk)
    _fill_again(shift, disk, "drain-undone")


def drain_failing(shift):
    disk = shift.cluster.disk()
    words = shift.cluster.fail("stop")
    _drain(shift)
    shift.sees_failure(f"Drain {shift.host}", words)
    shift.compare("drain-failing", lambda said: said.osds[shift.osd].up)
    shift.host_is("failing", "draining")

    shift.mend()
    _drained(shift, "drain-mended")
    assert not shift.cluster.is_blank(disk)
    _erase(shift, disk)
    _erased(shift, disk)
    _fill_again(shift, disk, "drain-erased-and-undone")


def drain_dead(shift):
    console = shift.console
    shift.cluster.hold_data()
    with shift.just_before_the_host_dies():
        _drain(shift)
    expect(console.request(f"Drain {shift.host}")).to_contain_text(f"waiting for: {shift.host} to answer")
    shift.compare("drain-dead", _is_dead(shift))
    shift.host_is("unreachable", "draining")
    expect(console.row(shift.osd).get_by_role("link")).to_have_text(shift.cluster.drive_group)

    shift.cluster.let_data_move()
    shift.compare("drain-dead-and-empty", _has_left(shift))
    console.ordered(f"Give up {shift.host}", "Give up", typed=shift.host)
    expect(console.page.get_by_text("It is not in the site")).to_be_visible()
    shift.request_is(f"Give up the host {shift.host}", "done")
    shift.compare("given-up", lambda said: _has_left(shift)(said) and _is_well(said))
    console.open("#/")
    expect(console.page.get_by_text("None has failed to answer")).to_be_visible()
    expect(console.card("Failures")).to_have_count(0)
    console.expected("404")


REPEATABLE = [
    *(stop_and_start, stop_and_start_failing, stop_and_start_dead),
    *(maintenance, maintenance_failing, maintenance_dead),
    *(erasure, erasure_failing, erasure_dead),
    *(replacement, replacement_failing, replacement_dead),
    *(drain, drain_failing),
]
"""Each leaves the cluster whole."""


def upgrade(shift, version):
    """An upgrade cannot be undone, so one meets all three: a failing install, a dead host, and its end."""
    console, cluster = shift.console, shift.cluster
    title = f"Upgrade to {version}"
    (old,) = cluster.says().versions
    progress = console.card(title)
    shift.address = "#/services"
    console.open(shift.address)

    words = cluster.fail("install")
    console.ordered("Upgrade Ceph", "Upgrade")
    shift.sees_failure(title, words, timeout=_UPGRADING)
    expect(progress.locator(".badge")).to_have_text("failing")
    shift.compare("upgrade-failing", lambda said: old in said.versions)
    daemons = re.search(r"of \d+ daemons", progress.inner_text())[0]

    cluster.cut()
    shift.compare("upgrade-dead", _is_dead(shift))
    expect(progress).to_contain_text(f"Waiting for {shift.host} to answer")
    expect(progress).to_contain_text(daemons)
    expect(progress.locator(".tag", has_text="osd")).to_have_count(0)

    cluster.boot()
    cluster.mend()
    shift.request_is(title, "done", timeout=_UPGRADING)
    expect(progress).to_have_count(0)
    shift.compare("upgraded", lambda said: [it.startswith(version) for it in said.versions] == [True])
    for service in ("mon", "mgr", cluster.drive_group):
        expect(console.row(service).locator(".tag")).to_have_text([version])
    shift.is_whole("upgraded-host")
