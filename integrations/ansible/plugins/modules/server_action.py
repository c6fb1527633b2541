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
    choices: [start, stop, pause, unpause, suspend, resume, shelve, unshelve, reboot_soft, reboot_hard, rebuild, resize,
      lock, unlock]
  image: {description: The image of a rebuild., type: str}
  flavor: {description: The flavor of a resize., type: str}
notes:
  - Of C(openstack.cloud)'s options it refuses C(admin_password), C(all_projects).
"""

EXAMPLES = r"""
- moorage.moorage.server_action: {name: web1, action: reboot_soft}
"""

RETURN = r"""
server: {description: Its record., type: dict, returned: unless it is absent}
"""


from ..module_utils.cloud import Refused, Result, Task

_UNDOES = {"unpause": "PAUSED", "resume": "SUSPENDED", "unshelve": "SHELVED"}


class ServerActionModule(Task):
    collection = "servers"
    returns = "server"
    always_waits = True

    def work(self) -> list[Result]:
        action, servers = self.options["action"], self.items
        for option, user in (("image", "rebuild"), ("flavor", "resize")):
            if (option in self.options) != (action == user):
                raise Refused(option, f"a {user} needs it, and no other action takes it")
        server = servers.get(self.name)
        if action.startswith("reboot"):
            return [self.act(server, "rebooted", lambda: servers.reboot(server, hard=action == "reboot_hard"))]
        if action == "rebuild":
            image = self.cloud.images.get(self.options["image"])
            return [self.act(server, "rebuilt", lambda: servers.rebuild(server, image))]
        if action == "resize":
            return [servers.resize(server, self.options["flavor"], dry_run=self.check)]
        if action in ("lock", "unlock"):
            return [(servers.lock if action == "lock" else servers.unlock)(server, dry_run=self.check)]
        if action in _UNDOES and not server.status.startswith((_UNDOES[action], "ACTIVE")):
            raise Refused("action", f"server '{server.name}' is {server.status}; use start")
        verb = {"stop": servers.stop, "pause": servers.pause, "suspend": servers.suspend, "shelve": servers.shelve}
        return [verb.get(action, servers.start)(server, dry_run=self.check)]


if __name__ == "__main__":
    ServerActionModule.main(DOCUMENTATION)
