"""Every point at which the tasks of tests/crashes/tasks.py can be cut off."""

import pytest

from tests.crashes.harness import HELPER, at_each_point, disturbed, in_a_chain
from tests.crashes.tasks import ACTS, note_restarts_too_late, repeated_points, scenario


@pytest.mark.parametrize("act", ACTS)
def test_killed_before_and_after_each_side_effect(tmp_path, act):
    repeated = repeated_points(tmp_path, act)
    struck = at_each_point(scenario(tmp_path, act), lambda point: point not in repeated)
    print(f"{act}: {len(struck)} points, and {len(repeated)} that repeat one")


@pytest.mark.parametrize("act", ["make", "change", "destroy"])
def test_a_disk_that_is_full_at_each_write(tmp_path, act):
    def writes(point):
        verbs = {"create", "fsync", "mkdir", "replace", "symlink"}
        return point[:2] == (HELPER, "before") and not verbs.isdisjoint(point.effect.split()[1:2])

    print(f"{act}: {len(at_each_point(scenario(tmp_path, act), writes, blow='full'))} points")


UNDER_SYSTEMD = """
include: [%s]
components:
  app:
    placement: {hosts: [h1]}
    settings: {n: {default: 1}}
    tasks:
      - {name: conf, file: {path: /etc/app/conf, content: "{{ app.n }}"}}
      - {name: a, service: {run: [sh, -c, 'N=$(cat /etc/app/conf) exec sleep 601'], restart_on: [conf]}}
      - {name: b, service: {run: [sleep, "602"], env: {N: "{{ app.n }}"}}}
"""
SEEN = r"""
for pid in $(pgrep -xf 'sleep 60[12]'); do tr '\0' '\n' < /proc/$pid/environ | grep ^N=; done
systemctl list-units --all --plain --no-legend 'moorage*' | cut -d' ' -f1
find /etc/app /etc/systemd/system /var/lib/moorage -path '*moorage?*' -o -path '/etc/app*' 2>/dev/null |
    grep -v /running | sort
"""


def chain_ends_as_in_peace(lab, box, likeness):
    def life(live):
        box.write(UNDER_SYSTEMD % lab.hosts_file)
        for n, action in ((1, box.apply), (2, box.apply), (2, box.destroy)):
            box.write(f"values: [{{set: {{app.n: {n}}}}}]", "n.yaml")
            live(action)
            yield lab.ssh("h1", SEEN).stdout

    expected, struck = list(life(disturbed)), []
    assert [text.count("N=2") for text in expected] == [0, 2, 0]
    found = list(life(lambda action: struck.extend(in_a_chain(action, likeness)[0])))
    assert found == expected, f"the chain ended with {found}"
    print(len(struck), "crashes")


@pytest.mark.parametrize("when", ["before", "after"])
def test_a_chain_of_crashes_over_ssh_and_under_systemd(lab, box, when):
    chain_ends_as_in_peace(lab, box, lambda it: it if it.when == when and "_check_claim" not in it.effect else None)


def test_the_checker_finds_a_restart_under_systemd_that_is_noted_too_late(lab, box, monkeypatch):
    note_restarts_too_late(monkeypatch)
    with pytest.raises(AssertionError, match=r"the chain ended with .*'N=1\\nN=2"):
        chain_ends_as_in_peace(lab, box, lambda it: it if it.when == "after" and "replace .conf" in it.effect else None)
