"""Ansible's names: those that have a meaning here, and those that are refused, each with its cure."""

import re

from moorage.views.language.scope import LinkError

VARS = "vars"
"""The component that holds the inventory's variables, and also the variable that holds all the others."""

SELF = "_self"
"""What `self` is renamed to in a `content`. In Jinja, that name means the template's blocks."""

PLAY_HOSTS = ("ansible_play_hosts", "ansible_play_hosts_all", "ansible_play_batch", "play_hosts")
SHARED = frozenset(("hostvars", "groups", *PLAY_HOSTS))
"""The variables that are the same on every host, and tell of other hosts."""
OF_THE_INVENTORY = frozenset(("inventory_hostname", "inventory_hostname_short", "group_names", VARS, *SHARED))
"""No setting can take the place of one of these."""
CONSTANTS = {"ansible_managed": "Ansible managed", "ansible_check_mode": False}
OF_THE_ROLE = ("role_name", "ansible_role_name")
FACT_PREFIX = "ansible_"
LOOKUPS = ("dict", "indexed_items", "items", "list", "nested", "template", "together", "varnames", "vars")

_NO_FACTS = re.compile(
    r"ansible_(host|port|user|connection|managed|check_mode|role_name|python_interpreter"
    r"|play_\w+|become\w*|password|private_key_file|ssh_(?!host_key)\w+)"
)
_OF_THE_RUN = re.compile(
    r"(playbook|inventory)_dir|inventory_file|role_(path|names|uuid)|template_(host|uid|fullpath|destpath|mtime|run_date)"
    r"|ansible_(version|config_file|playbook_python|search_path|inventory_sources|forks|verbosity|diff_mode|limit"
    r"|(run|skip)_tags|play_name|loop|(play_|parent_|dependent_)?role_(names|paths))"
)
_CHANGING_FACTS = re.compile(r"date_time|uptime_seconds|(mem|swap)free_mb|memory_mb|loadavg|mounts|env")
_OTHER_FACTS = re.compile(
    r"(bios|board|chassis|product|virtualization|user|userspace|effective|real|distribution_file|ssh_host_key)_\w+"
    r"|apparmor|(proc_)?cmdline|device_links|devices|fibre_channel_wwn|fips|flags|form_factor|hostnqn|is_chroot"
    r"|iscsi_iqn|local|locally_reachable_ips|lsb|lvm|processor|python|selinux\w*|system_(capabilities\w*|vendor)"
    r"|systemd|packages|services"
)

_FROM_A_FILE = "declare a setting with from: {file: PATH}, and read that"
_TIME = "leave the time out, or give it as a setting"
_LOOKUP_CURES = {
    "env": "declare a setting with from: {env: NAME}, and read that",
    "password": "declare a setting with 'generate', and read that",
    "sequence": "use range(…)",
    "inventory_hostnames": "read groups['LABEL']",
    "random_choice": "use | random(seed=inventory_hostname)",
    **dict.fromkeys(("file", "ini", "csvfile", "unvault"), _FROM_A_FILE),
    **dict.fromkeys(("pipe", "lines"), "declare a setting with from: {command: […]}, and read that"),
    **dict.fromkeys(("fileglob", "first_found"), "list the files in a setting, or use {% include [A, B] %}"),
}
_THE_CONTROLLER = "depends on the machine that runs Moorage", "give the result as a setting"
_FILE_TESTS = "directory exists file is_dir is_file is_link is_mount is_same_file link link_exists mount same_file"
REFUSED = {
    "filter": {
        **dict.fromkeys(("expanduser", "expandvars", "fileglob", "realpath"), _THE_CONTROLLER),
        **dict.fromkeys(("vault", "unvault"), ("needs Ansible's vault", "declare a setting with 'secret: true'")),
    },
    "test": dict.fromkeys((*_FILE_TESTS.split(), "vaulted_file"), _THE_CONTROLLER),
    "function": {
        "now": ("would give another file on every run", _TIME),
        "lipsum": ("would give another file on every run", "write the text out"),
    },
}


def refused(kind: str, name: str) -> LinkError:
    reason, cure = REFUSED[kind][name]
    return LinkError(f"the {kind} '{name}' {reason}", cure)


def refused_lookup(name: str) -> LinkError:
    cure = _LOOKUP_CURES.get(name, "declare a setting, with 'from' if its value comes from outside, and read that")
    return LinkError(f"lookup('{name}') is not supported, as a template reads only what the revision holds", cure)


def refused_fact(fact: str) -> LinkError | None:
    if _CHANGING_FACTS.fullmatch(fact):
        return _not_given(FACT_PREFIX + fact, "changes from run to run")
    return not_gathered(fact) if _OTHER_FACTS.fullmatch(fact) else None


def not_gathered(fact: str) -> LinkError:
    return _not_given(FACT_PREFIX + fact, "is not gathered")


def refused_variable(name: str) -> LinkError | None:
    """To call one of these undefined would silently take another branch than Ansible takes."""
    if _OF_THE_RUN.fullmatch(name):
        return _not_given(name, "tells of a run of Ansible")
    return refused_fact(name.removeprefix(FACT_PREFIX)) if name.startswith(FACT_PREFIX) else None


def _not_given(name: str, reason: str) -> LinkError:
    return LinkError(
        f"{name} {reason}, so it has no value here", f"declare a setting {name.partition('.')[0]}, with a value"
    )


def setting_for(variable: str) -> str:
    """No setting starts with an underscore. `import ansible` names them in the same way."""
    return f"v{variable}" if variable.startswith("_") else variable


def may_be_a_fact(name: str) -> bool:
    return name.startswith(FACT_PREFIX) and not _NO_FACTS.fullmatch(name) and not refused_variable(name)


def is_ansibles(name: str) -> bool:
    """Whether a variable may have a meaning without any setting."""
    return name in OF_THE_INVENTORY or name in OF_THE_ROLE or name.startswith(FACT_PREFIX)
