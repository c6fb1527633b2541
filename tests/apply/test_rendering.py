"""What a task's links and paths mean."""

import jinja2
import pytest

from tests.support import HERE, Sandbox

SETTINGS = "{port: {type: integer, default: 8443}, host: {default: db1}, limits: {default: {soft: 1}}}"


def rendering(box, text):
    return box.write(text, "t.j2").tasks("- {name: f, file: {path: f, template: t.j2}}", SETTINGS)


@pytest.mark.parametrize(
    ("text", "rendered"),
    [
        ("{{ port | default(80) }}", "8443"),
        ("{{ limits.soft }} {{ limits.hard | default(2) }}", "1 2"),
        ("{{ port is defined }} {{ host.name }} {{ self.host }}", "True here db1"),
        ("{% for port in [1] %}{{ port }}{% endfor %} {{ port }}", "1 8443"),
        ("{% if port < 0 %}{% set x = 1 %}{% endif %}{{ x | default(2) }}", "2"),
    ],
)
def test_an_own_setting_needs_no_prefix(box, text, rendered):
    rendering(box, text).converge()
    assert box.read("f") == rendered


def test_explain_knows_a_task_that_reads_a_bare_name(box):
    rendering(box, "{{ port }}").commit()
    assert "app.f" in box.run("explain", "app.port", "--host", "here").stdout


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("{{ prot | default(80) }}", "did you mean 'port'?"),
        ("{{ dbb.port | default(5432) }}", "not 'dbb'"),
        ("{% if self.prot is defined %}{{ self.prot }}{% endif %}", "app.prot does not exist"),
        ("{{ host.adress | default('') }}", "did you mean 'address'?"),
        ("{{ port.http | default(80) }}", "app.port is not a mapping"),
        ("{{ item | default('') }}", "exists only in a task that has 'each'"),
        ("{{ host | default('x') }}", "could mean the host, or the setting app.host"),
        ("#jinja2: trim_block: True\n", "t.j2:1: task app.f: its #jinja2 line has the unknown option 'trim_block'"),
        ("#jinja2: trim_blocks: True\n{% if port %}\n\n{%- endif %}\n{{ prot }}", "t.j2:5: "),
    ],
)
def test_what_can_never_resolve_is_refused_however_it_is_guarded(box, text, said):
    assert said in rendering(box, text).faults()[0]


def test_in_the_condition_of_an_inner_loop_the_position_is_the_outer_ones(box):
    inner = "{% for b in [1, 2, 3] if b != loop.index %}{{ b }}{{ loop.index }} {% endfor %}"
    text = "{% for a in [1, 2] %}" + inner + "{% endfor %}"
    rendering(box, text).converge()
    assert box.read("f") == jinja2.Template(text).render()


@pytest.mark.parametrize(
    ("options", "body"),
    [
        ({"trim_blocks": True, "lstrip_blocks": True}, "a\n  {% if port %}\n b {# c #}\n  {% endif %}\n{{- port }}\n"),
        ({"trim_blocks": True}, "{% raw %}\n{{ x }}{% endraw %}\n{{ {'a': {'b': 1}}.a.b }}{%+ if 1 +%}\n{% endif %}"),
        ({"variable_start_string": "[%", "variable_end_string": "%]"}, "{{ x }} {[% port %]}\n"),
        ({"block_start_string": "<%", "block_end_string": "%>"}, "<% for n in [1, 2] -%>\n {% {{ n }}<% endfor %>"),
        ({"line_statement_prefix": "%%", "line_comment_prefix": "##"}, "%% if port\nyes ## c\n%% endif\n"),
        ({"newline_sequence": "\r\n"}, "a\n{{ port }}\n"),
    ],
)
def test_a_jinja2_header_is_honoured(box, options, body):
    header = ", ".join(f"{name}: {value!r}" for name, value in options.items())
    rendering(box, f"#jinja2: {header}\n{body}").converge()
    expected = jinja2.Environment(keep_trailing_newline=True, **options).from_string(body).render(port=8443)
    assert (box.path / "f").read_bytes().decode() == expected


SHARED = """
placement: {hosts: [here]}
tasks:
  - {name: f, file: {path: out/f, template: t.j2}}
  - {name: c, command: {run: [touch, made], creates: made}}
"""


@pytest.mark.parametrize("use", ["../common/app.yaml", "linked/app.yaml"])
def test_the_paths_of_a_shared_file_start_at_each_site(tmp_path, use):
    common = Sandbox(tmp_path / "common").write(SHARED, "app.yaml").write("text", "t.j2")
    for name in ("one", "two"):
        site = Sandbox(tmp_path / name).write(f"{HERE}components: {{app: {{use: {use}}}}}")
        (site.path / "linked").symlink_to(common.path)
        assert site.converge() == ["app.f", "app.c"]
        assert site.read("out/f") == "text" and (site.path / "made").exists()
    assert sorted(path.name for path in common.path.iterdir()) == ["app.yaml", "t.j2"]
