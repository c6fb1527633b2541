"""Past a limit there is a clear refusal, in little time and memory. The kernel enforces both, in CPU seconds."""

import json
import random
import re
import resource
import subprocess
import sys

import pytest

from moorage import InputError
from moorage.views.language.links import compile_link
from moorage.views.language.scope import MAX_STEPS, LinkError, Scope

MEMORY, SECONDS = 2 << 30, 30
BIG = "{% set big = 'x' * 8000000 %}"
WIDE = "{% set big = '\U0001f600' * 8000000 %}"
SHARED = "{% set ns = namespace(a=[1], b=[1]) %}{% for i in range(60) %}{% set ns.a = [ns.a, ns.a] %}"
SHARED += "{% set ns.b = [ns.b, ns.b] %}{% endfor %}"


def often(body):
    return "{% for i in range(100000) %}{% for j in range(10) %}" + body + "{% endfor %}{% endfor %}"


QUICK_LINKS = {
    "a power": "{{ (2 ** 4000) ** 4000 }}",
    "a long text": "{{ 'x' * 10 ** 10 }}",
    "a large filter in a loop": BIG + often("{{ big | upper | length }}"),
    "a large method in a loop": BIG + often("{{ big.count('y') }}"),
    "a large comparison in a loop": BIG + "{% set two = big ~ '' ~ '' %}" + often("{{ big == two }}"),
    "a large search in a loop": BIG + often("{{ 'y' in big }}"),
    "a large slice in a loop": BIG + often("{% set part = big[1:] %}"),
    "a large capture in a loop": BIG + often("{% set two %}{{ big }}.{% endset %}"),
    "many large texts joined": BIG + "{{ big" + " ~ big" * 500 + " }}",
    "many large variables": WIDE + "".join(f"{{% set v{n} = big ~ {n} %}}" for n in range(500)),
    "many texts kept": "{% set ns = namespace(l=[], t='x' * 900000) %}" + often("{% set ns.l = [ns.l, ns.t ~ i] %}"),
    "a filter on many large texts": BIG + "{{ ([0] * 9999) | map('d', big, true) | map('upper') | list }}",
    "a format that repeats": BIG + "{{ '%(a)s' * 9999 % {'a': big} }}",
    "a wide format": "{{ ('%(a)9999s' * 999999) | format(a=1) }}",
    "a separator": BIG + "{{ big.join(['a'] * 9999) }}",
    "a replacement": BIG + "{{ big | replace(new=big, old='x') }}",
    "an indent": "{{ ('a\\n' * 4000000) | indent(4000) }}",
    "a long word wrapped": "{{ ('x' * 3000000) | wordwrap(1) }}",
    "a strip": BIG + "{{ big.strip('y' * 8000000 ~ 'x') }}",
    "each character": WIDE + "{{ (big ~ big) | batch(1) | length }}",
    "a sum of lists": "{{ range(100000) | batch(1) | sum(start=[]) | sum(start=[]) }}",
    "a search of lists": "{{ range(100000) | select('in', range(100000)) | list }}",
}
LINKS = QUICK_LINKS | {
    "loops": "{% for k in range(100000) %}" + often("") + "{% endfor %}",
    "a long body": often("{{ '' if i }}" * 5000),
    "macros": "{% macro f(n) %}{{ f(n - 1) ~ f(n - 1) if n }}{% endmacro %}{{ f(40) }}",
    "shared lists written": SHARED + "{{ ns.a }}",
    "shared lists filtered": SHARED + "{{ ns.a | upper }}",
    "shared lists compared": SHARED + "{{ ns.a == ns.b }}",
    "shared lists tested": SHARED + "{{ ns.a is eq(ns.b) }}",
    "shared lists searched": SHARED + "{{ [ns.a].index(ns.b) }}",
    "shared lists as a key": SHARED + "{{ {'a': 1}[ns.a] }}",
    "many words": "{{ [" + "1," * 5_000_000 + "] }}",
    "many paths": "{{ site.name }}\n" * 1_000_000,
}


def setting(definition, placement=""):
    return f"components:\n  a:\n    {placement}\n    settings:\n      x: {definition}\n"


def link(text, placement=""):
    return setting("\n        link: |-\n          " + text.replace("\n", "\n          "), placement)


def aliases(levels, width):
    lists = (f"&a{n + 1} [{', '.join([f'*a{n}'] * width)}]" for n in range(levels))
    return f"[&a0 x, {', '.join(lists)}]"


HOSTS = "hosts: {" + ", ".join(f"node{number}: {{}}" for number in range(10_000)) + "}\n"
EVERYWHERE = "placement: {host_pattern: '*'}"
RUNAWAY = "{{ host.name }}" + QUICK_LINKS["a large filter in a loop"]
TASK = f'{{name: t, file: {{path: /x, content: "{RUNAWAY}"}}}}'
FILES = {
    "size": (lambda: "#" * (65 << 20), "is larger than 64 MiB"),
    "nesting": (lambda: setting("{default: " + "[" * 100 + "]" * 100 + "}"), "more than 64 levels"),
    "aliases": (lambda: setting(f"{{default: {aliases(30, 9)}}}"), "aliases expand to more than"),
    "a link on many hosts": (lambda: HOSTS + link(RUNAWAY, EVERYWHERE), "more than 2,000,000 steps"),
    "a task on many hosts": (
        lambda: f"{HOSTS}components: {{a: {{{EVERYWHERE}, tasks: [{TASK}]}}}}",
        "more than 2,000,000 steps",
    ),
    "a source": (lambda: setting("{from: {command: ['yes']}}"), "more than 16 MiB"),
}
SLOW_FILES = {
    "values": (lambda: setting("{default: [" + "{}," * 20_000_000 + "]}"), "more than 2,000,000 values"),
    "documents": (lambda: "---\n" * 16_000_000, "more than 2,000,000 values"),
    "anchors in anchors": (
        lambda: setting(
            "{default: " + "".join(f"&b{n} [" for n in range(50)) + aliases(6, 12) + "]" * 50 + ", x-b: *b0}"
        ),
        "aliases expand to more than",
    ),
    "faults": (
        lambda: (
            HOSTS
            + setting("{default: 1}", EVERYWHERE)
            + "values:\n"
            + "".join(f"- {{host: mode{number}, set: {{a.x: 1}}}}\n" for number in range(10_000))
        ),
        "no more are looked for",
    ),
}


def capped(command, seconds=SECONDS):
    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (MEMORY, MEMORY))
        resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))

    return subprocess.run(command, capture_output=True, text=True, preexec_fn=cap, timeout=1000)


def refusal_of(box, text):
    (box.path / "site.yaml").write_text(text)
    ran = capped(box.command("commit"))
    assert ran.returncode == 2, ran.stderr[-2000:]
    assert "site.yaml" in ran.stderr
    assert "memory" not in ran.stderr
    assert not (box.path / ".moorage").exists()
    return ran.stderr


@pytest.mark.parametrize("name", FILES)
def test_a_file_past_a_limit(box, name):
    make, message = FILES[name]
    assert message in refusal_of(box, make())


@pytest.mark.parametrize(
    ("limit", "message"),
    [("yamldoc.MAX_NODES", "holds more than 20 values"), ("errors.MAX_FAULTS", "more than 20 faults")],
)
def test_a_count_that_is_lowered_to_be_reached_quickly(box, monkeypatch, limit, message):
    monkeypatch.setattr(f"moorage.base.{limit}", 20)
    faults = box.write("".join(f"unknown{number}: 1\n" for number in range(30))).faults()
    assert (message in faults[-1], len(faults) <= 21) == (True, True)


def schema(**keys):
    return setting(json.dumps(keys))


def noise(length):
    return "".join(random.Random(1).choices("ab", k=length))


NEARLY = "a" * 60 + "-"
CHAIN = {f"d{number}": {"allOf": [{"$ref": f"#/$defs/d{number + 1}"}] * 2} for number in range(20_000)}
CHAIN["d20000"] = {"type": "integer"}
REGEX = {"pattern": "(a+)+$", "pattern_type": "regex"}
PATTERNS_AND_SCHEMAS = {
    "a pattern that looks ahead": lambda: schema(pattern="(?=.*b)a", default="a" * 1_000_000),
    "a wide pattern": lambda: schema(pattern="[ab]*a[ab]{2000}c", default=noise(4_000_000)),
    "a pattern of keys": lambda: schema(patternProperties={"(a+)+$": {}}, default={NEARLY: 1}),
    "many branches for many items": lambda: schema(allOf=[{"items": {"minimum": 0}}] * 9999, default=[0] * 99_999),
    "a chain of references": lambda: schema(**{"$defs": CHAIN, "$ref": "#/$defs/d0", "default": 1}),
    "a pattern on many hosts": lambda: (
        HOSTS + setting("{pattern: '(?=.*b)a', link: \"{{ host.name ~ 'a' * 100000 }}\"}", EVERYWHERE)
    ),
    "a pattern of hosts": lambda: (
        f"hosts: {{{NEARLY}b: {{}}}}\nceph: {{public_network: 192.0.2.0/24}}\n---\n"
        + json.dumps({"service_type": "mon", "placement": {"host_pattern": REGEX}})
    ),
}


@pytest.mark.parametrize("name", ["a pattern that looks ahead", "a pattern of keys", "a pattern of hosts"])
def test_a_pattern_that_would_run_away(box, monkeypatch, name):
    monkeypatch.setattr("moorage.base.bounded.CPU_SECONDS", 0.2)
    [fault] = box.write(PATTERNS_AND_SCHEMAS[name]()).faults()
    assert re.match(r"site.yaml:\d+: .* takes more than 0.2 s", fault)


def test_what_is_checked_in_the_bounded_process_means_the_same(box):
    strong = {"pattern": r"^(?=.*\d)\w+$", "default": "a1"}
    ports = {"$defs": {"p": {"type": "integer"}}, "patternProperties": {"^p": {"$ref": "#/$defs/p"}}}
    settings = {"word": strong, "ports": ports | {"default": {"p1": "80", "q": "80"}}}
    box.write(json.dumps({"components": {"a": {"settings": settings}}})).commit()
    assert box.get("a") == {"word": "a1", "ports": {"p1": 80, "q": "80"}}
    for values, message in [({"a.word": "aa"}, "does not match"), ({"a.ports": {"p": "x"}}, "at 'p', .* not of type")]:
        with pytest.raises(InputError, match=message):
            box.set(values)


def test_a_number_in_another_script_is_a_fault():
    with pytest.raises(LinkError, match="other digits than 0 to 9"):
        compile_link("{{ \u06631e9 }}")


def test_links_that_would_run_away(box):
    """In one process, so that the cap holds for all together."""
    settings = {f"s{number}": {"link": text + "{{ site.name }}"} for number, text in enumerate(QUICK_LINKS.values())}
    faults = refusal_of(box, json.dumps({"components": {"a": {"settings": settings}}}, ensure_ascii=False))
    refused = re.findall(r"a\.(s\d+): (?:the result is too large|this takes more than)", faults)
    assert set(refused) == set(settings), faults


def test_the_cap_catches_a_link_that_is_not_charged():
    script = "import sys; from moorage.views.language import links, scope; scope.MAX_STEPS = 1e99\n"
    script += "links.compile_link(sys.argv[1]).evaluate(scope.Scope())"
    assert capped([sys.executable, "-c", script, QUICK_LINKS["a large filter in a loop"]], seconds=1).returncode < 0


@pytest.mark.parametrize(
    "body",
    [
        "{% for i in range(10000) %}{% set ns.text = ns.text ~ 'server node' ~ i ~ ' 192.0.2.1:80\\n' %}{% endfor %}",
        "{% for i in range(10000) %}{% set ns.all = ns.all + [{'name': 'n' ~ i}] %}{% endfor %}{{ ns.all | tojson }}",
        "{% for i in range(10000) %}{% if i not in ns.all %}{% set ns.all = ns.all + [i] %}{% endif %}{% endfor %}",
        "{{ range(10000) | map('string') | map('upper') | reject('eq', '7') | unique | sort | join(',') | indent(8) }}",
        "{% for i in range(10000) %}{{ '%s:%d' % ('node', i) }}{% endfor %}",
    ],
)
def test_the_usual_idioms_pass_at_ten_thousand_hosts(body):
    scope = Scope()
    compile_link("{% set ns = namespace(text='', all=[]) %}" + body).evaluate(scope)
    assert 0 < scope.steps < MAX_STEPS / 2


def test_a_command_that_prints_without_end(box):
    run = "[head, -c, 2100M, /dev/zero]"
    box.tasks(f"- {{name: t, command: {{run: {run}}}}}", "{x: {output: {task: t}}}")
    ran = capped(box.command("apply", "--yes"))
    assert (ran.returncode, "printed more than 1 MiB" in ran.stdout + ran.stderr) == (1, True)
