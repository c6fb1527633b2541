"""A component in Ansible's dialect keeps Moorage's guarantees."""

import shutil

import pytest

from moorage.tasks.dialect.worker.crypt import password_hash

FILE = "- {name: conf, file: {path: out, template: conf.j2}}"
SECRET = "{password: {type: string, secret: true, default: hunter2-hunter2}, port: {default: 80}}"
TWO_HOSTS = """
    hosts:
      here: {connection: local}
      db: {address: 127.0.0.9, labels: [db]}
    components:
      vars:
        placement: {host_pattern: "*"}
        settings: {port: {default: 5432}}
      app:
        dialect: ansible
        placement: {hosts: [here]}
        tasks: [{name: conf, file: {path: out, template: conf.j2}}]
"""


def app(box, template, settings="{}", tasks=FILE, more=""):
    return box.tasks(tasks, settings, f"dialect: ansible\n{more}").write(template, "conf.j2")


def planned(box):
    return box.plan()["steps"][0]["diff"].splitlines()[1:]


def test_every_unknown_filter_and_test_is_named_at_once_with_the_near_name(box):
    template = "{{ 1 | to_jsn }}\n{% if false %}{{ [] | map('basenam') | select('mach') }}{% endif %}\n"
    expected = [
        "conf.j2:1: task app.conf: there is no filter 'to_jsn'; did you mean 'to_json'?",
        "conf.j2:2: task app.conf: there is no filter 'basenam'; did you mean 'basename'?",
        "conf.j2:2: task app.conf: there is no test 'mach'; did you mean 'match'?",
    ]
    assert sorted(app(box, template).faults()) == expected
    assert sorted(box.tasks(FILE).faults()) == expected


def test_undefined_variables_are_named_together_even_while_facts_are_pending(box):
    app(box, "#jinja2: trim_blocks: True\n{{ ansible_hostname }}\n{{ prot }}\n{{ user }}{{ x | d(1) }}", SECRET)
    assert box.faults() == ["conf.j2:3: task app.conf: prot is undefined, as is user (on here); did you mean 'port'?"]


def test_a_fault_in_an_included_file_names_that_file(box):
    app(box, "{% include 'part.j2' %}", SECRET).write("a\n{{ password }}\n{{ {'key': 1}.kye }}", "part.j2")
    assert box.faults() == ["part.j2:3: task app.conf: there is no key 'kye' (on here); did you mean 'key'?"]


@pytest.mark.parametrize(
    ("expression", "cure"),
    [
        ("lookup('file', '/etc/hostname')", "from: {file: PATH}"),
        ("lookup('ansible.builtin.env', 'HOME')", "from: {env: NAME}"),
        ("query('pipe', 'true')", "from: {command: […]}"),
        ("lookup('template', '/etc/hostname')", "name a file of the site"),
        ("10 | random", "give it a seed"),
        ("'a' | password_hash('sha512')", "give it a salt"),
        ("'%Y' | strftime", "leave the time out"),
        ("now()", "leave the time out"),
        ("ansible_date_time.iso8601 | default('')", "declare a setting ansible_date_time"),
        ("ansible_facts['virtualization_type'] is defined", "declare a setting ansible_virtualization_type"),
        ("playbook_dir", "declare a setting playbook_dir"),
        ("'/etc' is exists", "give the result as a setting"),
    ],
)
def test_what_cannot_be_matched_is_refused_even_in_a_branch_that_is_not_taken(box, expression, cure):
    [fault] = app(box, f"a\n{{% if false %}}{{{{ {expression} }}}}{{% endif %}}").faults()
    assert fault.startswith("conf.j2:2: ")
    assert cure in fault


def test_a_setting_stands_in_for_a_fact_that_is_not_gathered(box):
    template = "{{ ansible_virtualization_type }} {{ ansible_facts.virtualization_type }} {{ ansible_managed }}"
    app(box, template, "{ansible_virtualization_type: {default: kvm}, ansible_managed: {default: ours}}").converge()
    assert box.read("out") == "kvm kvm ours"


def test_a_variable_with_an_underscore_is_a_setting_with_a_v_and_never_a_private_one(box):
    template = "{{ _port }} {{ _facts is defined }} {{ host.facts is defined }} {{ ansible_system }}"
    tasks = (
        f"{FILE}\n- {{name: other, file: {{path: other, content: '{{{{ host.facts.system }}}}'}}, when: host.facts}}"
    )
    app(box, template, "{v_port: {default: 80}}", tasks).converge()
    assert box.read("out") == "80 False False Linux"


def test_a_plan_masks_what_was_made_from_a_secret_and_shows_the_rest(box):
    template = """
        port {{ port }}
        {% if password is defined %}
        auth user:{{ password | b64encode }}@db
        {% endif %}
        {% set words = [] %}
        {% for word in password.split('-') %}{{ words.append(word) }}{% endfor %}
        words {{ words | join(' ') }}
        {% if password | length > 4 %}{% set strength = 'long' %}{% endif %}
        strength {{ strength | default('short') }}
        {% macro quoted(text) %}"{{ text }}"{% endmacro %}
        quoted {{ quoted(password) | upper }}
        end
    """
    shown = [
        "port 80",
        "auth user:<secret>@db",
        "<secret>words <secret>",
        "strength <secret>",
        "quoted <secret>",
        "end",
    ]
    assert planned(app(box, template, SECRET)) == [f"+{line}" for line in shown]
    box.converge()
    assert "words hunter2 hunter2\nstrength long\n" in box.read("out")
    assert (box.path / "out").stat().st_mode & 0o077 == 0
    assert b"hunter2" not in box.stored_bytes()


def test_a_plan_does_not_show_a_line_that_a_secret_has_changed_unseen(box):
    template = "{% set found = [] %}{% set add = found.append %}\n{% set _ = add(password) %}\na\nb {{ found }}\nc\n"
    assert planned(app(box, template, SECRET)) == ["+a", "+<secret>", "+c"]


def test_a_secret_in_a_branch_that_is_not_taken_makes_no_secret(box):
    app(box, "{% if port > 80 %}{{ password }}{% endif %}open\n", SECRET).converge()
    assert (box.path / "out").stat().st_mode & 0o044


@pytest.mark.parametrize("expression", ["{}[password]", "password | human_to_bytes", "lookup('vars', password)"])
def test_an_error_does_not_give_a_secret_away(box, expression):
    [fault] = app(box, f"a\n{{{{ {expression} }}}}", SECRET).faults()
    assert fault.startswith("conf.j2:2: task app.conf: this fails on a secret value")
    assert "hunter2" not in fault


def test_an_included_private_key_is_a_secret(box):
    app(box, "a\n{% include 'key.pem' %}").write("-----BEGIN PRIVATE KEY-----\nhunter2\n", "key.pem")
    assert planned(box) == ["+a", "+<secret>"]
    box.converge()
    assert "hunter2" in box.read("out")
    assert b"hunter2" not in box.stored_bytes()


def test_a_pending_value_defers_the_task_until_it_is_known(box):
    tasks = f"- {{name: make, command: {{run: [echo, made]}}}}\n{FILE}"
    app(box, "id {{ id }}\n", "{id: {type: string, output: {task: make}}}", tasks)
    assert [step["state"] for step in box.plan()["steps"]] == ["ready", "deferred"]
    box.converge()
    assert box.read("out") == "id made\n"
    assert box.converge() == []


def test_a_revision_is_applied_without_its_files(box):
    app(box, "{% include kind ~ '.j2' %}", "{kind: {default: a}}", more="filters: [plugins]")
    box.write("A", "a.j2").write("{{ 'b' | shout }}", "b.j2")
    plugin = "class FilterModule:\n    def filters(self):\n        return {'shout': str.upper}\n"
    box.write(plugin, "plugins/shout.py").converge()
    for name in ("conf.j2", "a.j2", "b.j2"):
        (box.path / name).unlink()
    shutil.rmtree(box.path / "plugins")
    revision = box.set({"app.kind": "b"})["revision"]
    box.converge(revision=revision)
    assert box.read("out") == "B"


def test_a_change_on_another_host_reaches_the_template_that_reads_it(box):
    box.write(TWO_HOSTS).write("{{ 1000 // hostvars[groups.db[0]].port }} {{ port }}", "conf.j2")
    with box.open() as site:
        site.apply()
        site.set({"vars.port": 10}, host="db")
        site.apply()
    assert box.read("out") == "100 5432"
    [fault] = box.faults("set", {"vars.port": 0}, host="db")
    assert "by zero (on here)" in fault


def test_explain_names_the_template_that_reads_a_variable_of_the_inventory(box):
    box.write(TWO_HOSTS).write("{{ port }}", "conf.j2").commit()
    assert "app.conf" in box.run("explain", "vars.port", "--host", "here").stdout


@pytest.mark.parametrize("template", ["{{ inventory_hostname }}", "{% include 'other.j2' %}"])
def test_a_component_without_the_dialect_is_pointed_to_it(box, template):
    [fault] = box.tasks(FILE).write(template, "conf.j2").faults()
    assert fault.endswith("'dialect: ansible'")


@pytest.mark.parametrize(
    ("expression", "cure"),
    [("self.port", "write port"), ("app.port", "without the component's name"), ("item", "give the task an 'each'")],
)
def test_a_name_from_moorages_own_dialect_has_its_cure(box, expression, cure):
    [fault] = app(box, f"a {{{{ {expression} }}}}", SECRET).faults()
    assert fault.endswith(cure)


def test_a_default_that_hides_a_variable_of_the_inventory_is_warned_of(box):
    box.write(TWO_HOSTS + "        settings: {port: {default: 1}}").write("{{ port }}", "conf.j2")
    assert "read its own 'port', and not vars.port" in box.run("check").stderr


def test_a_change_that_ansible_no_longer_makes_is_warned_of(box):
    app(box, "{% set _ = {}.__setitem__('a', 1) %}\n{% macro add(to) %}{{ to.append(1) }}{% endmacro %}")
    warnings = box.run("check").stderr
    assert "conf.j2:1: task app.conf: __setitem__ cannot be called" in warnings
    assert "conf.j2:2: task app.conf: the macro 'add' changes 'to'" in warnings


def test_do_and_break_need_no_configuration(box):
    template = "{% set l = [] %}{% for n in [port, password] %}{% do l.append(n) %}{% break %}{% endfor %}= {{ l }}"
    app(box, template, SECRET).converge()
    assert box.read("out") == "= [80]"


def test_one_hosts_changes_to_a_list_do_not_reach_the_next(box):
    template = "{% import 'kept.j2' as m %}{% for l in m.kept, ports, groups.all %}"
    template += "{{ l.append(1) }}{{ l | length }}{% endfor %}{{ item }}"
    tasks = '- {name: conf, each: [a, b], file: {path: "{{ item }}", template: conf.j2}}'
    app(box, template, "{ports: {default: [80]}}", tasks).write("{% set kept = [] %}", "kept.j2").converge()
    assert (box.read("a"), box.read("b")) == ("122a", "122b")


def test_a_tasks_other_keys_see_ansibles_variables_and_a_content_sees_moorages_too(box):
    tasks = """
        - name: conf
          when: ansible_system == 'Linux' and 'ungrouped' in group_names
          file:
            path: "{{ inventory_hostname }}.{{ port }}"
            content: |-
              {% if true %}
              {{ self.port }} {{ app.port }} {{ host.name }} {{ host.facts.memory.mib > 0 }}{% endif %}
    """
    app(box, "", SECRET, tasks).converge()
    assert box.read("here.80") == "80 80 here True"


@pytest.mark.parametrize(
    ("template", "message"),
    [
        ("{% for i in range(10 ** 12) %}{% endfor %}", "this takes more than"),
        ("{{ 9 ** (9 ** 9) }}", "this takes more than"),
        ("{{ ('a' * 2 ** 31) | length }}", "more than 1 GiB of memory"),
        ("{{ 'a' * 2 ** 25 }}", "the result is too large"),
        ("{% include 'conf.j2' %}", "too deeply"),
        ("a {{ {}.items }}", "'items' is a function"),
    ],
)
def test_a_template_that_would_run_away_is_stopped(box, monkeypatch, template, message):
    monkeypatch.setattr("moorage.tasks.dialect.rendering.CPU_SECONDS", 0.3)
    [fault] = app(box, template).faults()
    assert message in fault


def test_password_hashes_are_those_of_the_c_library():
    assert (
        password_hash("é word", "sha256", "salt", rounds=5000) == "$5$salt$2mTy5XhUEe8NjRdfwPpAXEQAVUylOoRl45RYFwwXiw/"
    )
    assert password_hash("long" * 20, "sha512", "salt", rounds=1000) == (
        "$6$rounds=1000$salt$fE98bdZjjUINY7UMVqi4j7p0TVORxWCL5/CPsBYZ157qmlOhaYI9tNSlqbYAF8gKvgj56synpFKo21YSJJ6n61"
    )
