"""After `import ansible`, links and templates in the dialect give what the real ansible-core gives."""

import json
import random

import pytest

from tests.importing.support import Import
from tests.readers.support import BIN, run

TEXT = (
    "{{ groups | to_json }} {{ linked | to_json }} {{ ansible_play_hosts | join }} {{ ansible_host }} {{ raw }} "
    "{{ errs[404] | default('none') }} {{ 404 in errs }} {{ errs.get(500).get(1) }} {{ texts['80'] }} {{ 80 in texts }}"
    " {{ modes[true] | default('none') }} {{ modes[1.5][false] }} {{ modes['1.10'] }} {{ words['True'] }}"
)
VARIABLES = """
    ansible_connection: local
    linked: "{{ groups }}"
    errs: {404: gone, 500: {1: deep}}
    texts: {"80": http}
    modes: {yes: strict, 1.5: {false: deep}, "1.10": text}
    words: {"True": word}
    raw: !unsafe "{{ kept }}"
"""
APP = """
    components:
      app:
        dialect: ansible
        placement: {label: g0}
        tasks: [{name: conf, file: {path: "{{ inventory_hostname }}.out", template: conf.j2}}]
"""


def inventory(seed):
    chance = random.Random(seed)
    text = "lone\n"
    for index in chance.sample(range(6), 6):
        text += f"[g{index}]\n" + "".join(f"h{it}\n" for it in chance.sample(range(9), 3))
        below = [f"g{it}\n" for it in chance.sample(range(6), 6) if it > index and chance.random() < 0.4]
        text += f"[g{index}:children]\n" + "".join(below)
    return text


def assert_as_ansible(found, monkeypatch):
    monkeypatch.setenv("MOORAGE_IDENTITY", str(found.key))
    found.site.converge()
    play = [{"hosts": "g0", "gather_facts": False, "tasks": [{"debug": {"msg": f"<<{TEXT}>>"}}]}]
    found.write({"play.yml": json.dumps(play)})
    printed = run([BIN / "ansible-playbook", "-i", "hosts", "play.yml"], cwd=found.folder)
    theirs = [json.loads(line.partition(": ")[2])[2:-2] for line in printed.splitlines() if '"msg"' in line]
    assert theirs
    assert sorted(path.read_text() for path in found.site.path.glob("*.out")) == sorted(theirs)


@pytest.mark.parametrize("seed", [1, 2])
def test_there_is_one_order_and_it_follows_a_new_host_and_a_new_label(tmp_path, monkeypatch, seed):
    files = {"hosts": inventory(seed), "group_vars/all.yml": VARIABLES}
    found = Import(tmp_path, files).done("ansible", "-i", "hosts")
    assert "frozen" not in {note["kind"] for note in found.result["notes"]}
    found.site.write(APP, "app.yaml").write(TEXT, "conf.j2")
    assert_as_ansible(found, monkeypatch)

    found.write({"hosts": files["hosts"] + "[g3]\nadded\n[new]\nlast\n[g0:children]\nnew\n"})
    hosts = "  added: {labels: [g3], connection: local}\n  last: {labels: [new], connection: local}\n"
    text = found.site.read("hosts.yaml").replace("\nlabels:", f"\n{hosts}labels:")
    found.site.write(text + "  new: {implies: [g0]}\n", "hosts.yaml")
    assert_as_ansible(found, monkeypatch)


def test_a_boolean_key_beside_a_text_like_it_is_listed_as_not_carried(tmp_path):
    files = {"hosts": "a", "group_vars/all.yml": "mixed: [{true: 1}, {'False': 2}]"}
    notes = Import(tmp_path, files).done("ansible", "-i", "hosts").notes("mixed")
    assert any(note.startswith("group_vars/all.yml:1: changed: its boolean keys are not carried") for note in notes)
