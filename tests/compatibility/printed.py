"""The results that each command prints with `--json`."""

from dataclasses import dataclass
from typing import Any, get_type_hints

from moorage.importing.cloud import ImportedCloud
from moorage.importing.writing import Imported
from moorage.loader.modules.describing import ModuleDescription
from moorage.loader.modules.updating import PinChange
from moorage.orchestrator import ServiceDescription
from moorage.results import commands, secrets
from moorage.results.disks import OsdPreview
from moorage.results.interface import SiteInterface
from moorage.results.views import Versioned
from moorage.server.app import routes

# The commands that print what a method of `Site` returns.
METHODS = {
    **{name: name for name in ("render", "commit", "set", "unset", "rotate", "overrule", "explain", "history")},
    **{name: name for name in ("diff", "revert", "watch", "export", "inventory", "plan", "apply", "status", "destroy")},
    **{f"store {name}": name for name in ("backup", "copy", "prune", "restore")},
    "reboot": "reboot",
    "recover": "recover",
    "reconciler status": "reconciler",
    "reconciler pause": "pause_reconciler",
    "reconciler resume": "resume_reconciler",
    "token create": "create_token",
    "token ls": "tokens",
    "token revoke": "revoke_token",
}
# Those that print the result of one of the orchestrator's reads.
READS = {
    "orch status": "get_status",
    "orch device ls": "get_inventory",
    "orch host ok-to-stop": "host_ok_to_stop",
    "orch ls": "list_services",
    "orch osd rm status": "remove_osds_status",
    "orch upgrade check": "upgrade_check",
    "orch upgrade ls": "upgrade_available",
    "orch upgrade status": "upgrade_status",
}


@dataclass
class NamedDaemon(ServiceDescription):
    name: str = ""


# Those that have a result of their own, or a tuple of several. Some print it only with an option.
OWN = {
    "init": commands.WrittenFiles,
    "check": commands.CheckReport,
    "get": Versioned,
    "export": commands.WrittenFiles,
    "inventory": commands.WrittenFiles,
    "serve": commands.Listening,
    "doctor": commands.DoctorsReport,
    "completion": commands.CompletionScript,
    "integration": commands.IntegrationPath,
    "schema": dict[str, Any],
    "import ansible": Imported,
    "import cloud": ImportedCloud,
    "import hiera": Imported,
    "module ls": list[ModuleDescription],
    "module show": ModuleDescription,
    "module update": list[PinChange],
    "secret keygen": secrets.MadeKey,
    "secret encrypt": (secrets.EncryptedValue, secrets.EncryptedFile),
    "secret decrypt": secrets.Decrypted,
    "secret reencrypt": secrets.Reencrypted,
    "orch adopt": commands.Adopted,
    "orch host ls": list[commands.OrchestratorHost],
    "orch preview": OsdPreview,
    "orch ps": list[NamedDaemon],
}


def _read(name):
    (route,) = (each for each in routes() if each.path == f"/v1/orchestrator/{name}")
    return get_type_hints(route.answers[200])["result"]


def shapes_of(command, options):
    """The results that a command with these options may print."""
    own = OWN.get(command, ())
    shapes = list(own) if isinstance(own, tuple) else [own]
    if command in METHODS:
        shapes.append(get_type_hints(getattr(SiteInterface, METHODS[command]))["return"])
    if command in READS:
        shapes.append(_read(READS[command]))
    if command.startswith("orch ") and "--no-wait" in options:
        shapes += [commands.WriteOutcome, _read("plan")]
    return shapes
