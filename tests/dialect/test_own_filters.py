"""A component's own filters and tests."""

import pytest

PLUGIN = """
    from ansible.errors import AnsibleFilterError
    from jinja2 import pass_context

    from ours import words

    def port_of(name):
        if name not in words.PORTS:
            raise AnsibleFilterError(f"no port for {name}")
        return words.PORTS[name]

    @pass_context
    def address(context, host=None):
        variables = context.get("hostvars")[host or context["inventory_hostname"]]
        secure = context.environment.call_filter("bool", variables.get("secure"), context=context)
        return f"{'https' if secure else 'http'}://{variables['token']}@{variables['ansible_host']}"

    class FilterModule:
        def filters(self):
            return {"port_of": port_of, "address": address}

    class TestModule:
        def tests(self):
            return {"known": lambda name: name in words.PORTS}
"""
SETTINGS = """{
  secure: {default: "yes"}, token: {secret: true, default: hunter2}, service: {default: web},
  port: {link: "{{ self.service | port_of }}"}}"""


@pytest.fixture
def site(box):
    box.write(PLUGIN, "filter_plugins/ours_plugin.py").write("", "ours/__init__.py")
    return box.write("from .table import PORTS", "ours/words.py").write("PORTS = {'web': 80}", "ours/table.py")


def component(site, template, dialect="ansible"):
    tasks = "- {name: conf, file: {path: out, template: conf.j2}}"
    return site.tasks(tasks, SETTINGS, f"dialect: {dialect}\nfilters: filter_plugins").write(template, "conf.j2")


@pytest.mark.parametrize("dialect", ["ansible", "moorage"])
def test_links_and_templates_call_them_and_follow_their_code(site, dialect):
    component(site, "{{ port }} {{ ['web', 'x'] | select('known') | map('my.collection.port_of') | list }}", dialect)
    site.converge()
    assert site.read("out") == "80 [80]"
    site.edit("80", "81", "ours/table.py")
    site.converge()
    assert site.read("out") == "81 [81]"


def test_one_that_takes_the_context_reads_variables_and_its_secrets_are_tracked(site):
    component(site, "url {{ none | address }}\n").converge()
    assert site.read("out") == "url https://hunter2@here\n"
    site.set({"app.token": "hunter3"})
    assert site.plan()["steps"][0]["diff"] == "@@ a <secret> in it changes @@\n"
    [fault] = component(site, "{{ none | address }}", "moorage").faults()
    assert "takes a template's context" in fault


def test_a_failure_names_the_filter_and_its_line(site):
    [fault] = component(site, "{{ 'db' | port_of }}").faults()
    assert "the filter 'port_of' raised AnsibleFilterError at filter_plugins/ours_plugin.py:8: no port for db" in fault


def test_a_file_that_does_not_load_is_reported_once(site):
    site.write("import no_such_package", "ours/table.py")
    [fault] = component(site, "{{ 'web' | port_of }}").faults()
    assert "raised ModuleNotFoundError at ours/table.py:1" in fault
    assert fault.endswith("install it beside Moorage")


def test_a_near_name_may_be_one_of_them(site):
    [fault] = component(site, "{{ 'web' | portof }}").faults()
    assert fault.endswith("did you mean 'port_of'?")
