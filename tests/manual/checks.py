"""What can be checked of a page without running it."""

import ast
import re
import shlex
import tempfile
from pathlib import Path

import click
import yaml

from moorage import InputError
from moorage.site import Site
from tests.manual.pages import ROOT, anchors, prose
from tests.support import parse_command

_SITE_KEYS = {"site", "hosts", "host_defaults", "components", "values", "machines", "ceph", "service_type"}
_SURROUNDINGS = {
    "hosts": {"web1": {"labels": ["eu"]}, "web2": {"labels": ["eu"]}}
    | {f"node{number}": {"address": f"192.0.2.3{number}", "labels": ["storage"]} for number in (1, 2, 3)},
    "components": {"app": {"placement": {"host_pattern": "*"}, "settings": {"workers": {"default": 4}}}},
}
"""What an example may take for granted, if it has no such key itself."""
_OSDS = "service_type: osd\nservice_id: a\nplacement: {label: storage}\nspec: {data_devices: {all: true}}"
_SOURCE = re.compile(r"`((?:[\w.-]+/)+(?:\w+\.py)?|(?:tests|bench|lab|examples|integrations)/[\w./-]+)[` ]")
_SOURCE_ROOTS = (ROOT, ROOT / "src/moorage", ROOT / "tests")


def unrun(block):
    """The faults of a block that a page's reader does not run. It may make files in the current directory."""
    try:
        if block.language == "sh":
            _shell(block.text)
        elif block.language == "python":
            imports = [node for node in ast.parse(block.text).body if isinstance(node, ast.Import | ast.ImportFrom)]
            exec(compile(ast.Module(imports, []), block.at, "exec"), {})
        elif block.language == "yaml":
            documents = list(yaml.safe_load_all(block.text))
            if not block.file:
                _site(block.text, documents)
    except click.ClickException as error:
        yield f"{block.at}: {error.format_message()}"
    except (AssertionError, ImportError, InputError, SyntaxError, yaml.YAMLError) as error:
        yield f"{block.at}: {error}"


def _shell(text):
    for line in text.replace("\\\n", " ").splitlines():
        for command in re.findall(r"(?:^|&& |\$\()moorage ([^#&|<>)]*)", line):
            if (words := shlex.split(command)) != ["--version"]:
                parse_command(words)
        for target in re.findall(r"^(?:sudo )?make ([\w-]+)", line):
            assert f"\n{target}:" in (ROOT / "Makefile").read_text(), f"make has no target {target}"


def _site(text, documents):
    """An example with no site's key in it is the body of a component."""
    keys = {key for document in documents for key in document}
    if not keys & _SITE_KEYS:
        text, keys = yaml.safe_dump({"components": {"app": documents[0]}}), {"components"}
    folder = Path(tempfile.mkdtemp(dir="."))
    (folder / "example.yaml").write_text(text)
    (folder / "more.yaml").write_text(yaml.safe_dump({key: _SURROUNDINGS[key] for key in _SURROUNDINGS.keys() - keys}))
    if "ceph" in keys:
        (folder / "osds.yaml").write_text(_OSDS)
    with Site(folder, "store.db") as site:
        warnings = site.check(secrets=False)
    assert not warnings, warnings


def links(page):
    for target in re.findall(r"\]\(([^)\s]+)\)", prose(page)):
        path, _, anchor = target.partition("#")
        if "://" not in path:
            yield ((page.parent / path).resolve() if path else page), anchor


def broken_links(page):
    for path, anchor in links(page):
        if not path.exists() or (anchor and anchor not in anchors(path)):
            yield f"{path.name}#{anchor}"


def missing_paths(page):
    """A path may start at the repository, the package or the tests."""
    for path in _SOURCE.findall(prose(page)):
        if not path.startswith(".") and not any((root / path).exists() for root in _SOURCE_ROOTS):
            yield path
