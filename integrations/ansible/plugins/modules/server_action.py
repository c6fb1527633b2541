DOCUMENTATION = r"""
module: server_action
short_description: Start, stop, restart, rebuild, resize or lock a server
description:
  - A reboot and a rebuild happen every time. The other actions do nothing to a server that is in that state.
extends_documentation_fragment: [moorage.moorage.cloud]
options:
  name: {description: Its name or id., type: str, required: true, aliases: [server]}
  action:
    description: What to do. A rebuild replaces its disk's content.
    type: str
    required: true
    choices: [start, stop, pause, unpause, suspend, resume, shelve, shelve_offload, unshelve, reboot_soft, reboot_hard,
      rebuild, resize, lock, unlock]
  image: {description: The image of a rebuild., type: str}
  flavor: {description: The flavor of a resize., type: str}
  admin_password: {description: The password that a rebuild gives the server., type: str}
  all_projects: {description: Look for it in every project. This takes an administrator., type: bool, default: false}
"""

EXAMPLES = r"""
- moorage.moorage.server_action: {name: web1, action: reboot_soft}
"""

RETURN = r"""
server: {description: Its record., type: dict, returned: unless it is absent}
"""


from typing import Any

from ..module_utils.cloud import Change, Failed, Refused, Result, Task

_OFFLOADED = "SHELVED_OFFLOADED"
_UNDOES = {"unpause": "PAUSED", "resume": "SUSPENDED", "unshelve": "SHELVED"}


class ServerActionModule(Task):
    collection = "servers"
    returns = "server"
    hidden = "admin_password"
    required_if = (("action", "rebuild", ("image",)), ("action", "resize", ("flavor",)))
    always_waits = True

    def work(self) -> list[Result]:
        action, servers = self.options["action"], self.items
        for option, user in (("image", "rebuild"), ("admin_password", "rebuild"), ("flavor", "resize")):
            if option in self.options and action != user:
                raise Refused(option, f"only a {user} takes it")
        server = self._server()
        if action == "shelve_offload":
            return self._offload(server)
        if action.startswith("reboot"):
            return [self.act(server, "rebooted", lambda: servers.reboot(server, hard=action == "reboot_hard"))]
        if action == "rebuild":
            image = self.cloud.images.get(self.options["image"])
            if password := self.options.get("admin_password"):
                beside = {"rebuild": {"adminPass": password}}
                servers = self.native.amended(servers, {}, beside, also=lambda method, body: "rebuild" in body)
            return [self.act(server, "rebuilt", lambda: servers.rebuild(server, image))]
        if action == "resize":
            return [servers.resize(server, self.options["flavor"], dry_run=self.check)]
        if action in ("lock", "unlock"):
            return [(servers.lock if action == "lock" else servers.unlock)(server, dry_run=self.check)]
        if action in _UNDOES and not server.status.startswith((_UNDOES[action], "ACTIVE")):
            raise Refused("action", f"server '{server.name}' is {server.status}; use start")
        verb = {"stop": servers.stop, "pause": servers.pause, "suspend": servers.suspend, "shelve": servers.shelve}
        return [verb.get(action, servers.start)(server, dry_run=self.check)]

    def _server(self) -> Any:
        found = self.items.list(all_projects=True, name=self.name) if self.options["all_projects"] else []
        if len(found) > 1:
            raise Refused("name", f"several servers have it: {', '.join(each.id for each in found)}; give an id")
        return found[0] if found else self.items.get(self.name)

    def _offload(self, server: Any) -> list[Result]:
        server = self.items.wait(server)
        if server.status == _OFFLOADED:
            return [Result("unchanged", server)]
        if server.status != "SHELVED":
            raise Refused("action", f"server '{server.name}' is {server.status}; shelve it first")
        if not self.check:
            self.native.act(self.items, server, "shelveOffload", None, lambda now: now.task or now.status == _OFFLOADED)
            if (server := self.items.wait(server)).status != _OFFLOADED:
                raise Failed(f"server '{server.name}' was not taken off its hypervisor; see its event list")
        return [Result("updated", server, {"status": Change("SHELVED", _OFFLOADED)})]


if __name__ == "__main__":
    ServerActionModule.main(DOCUMENTATION)
