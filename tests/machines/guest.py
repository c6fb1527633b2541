"""What is on a simulated server: its users' keys and its host key. Each method is the remote function of its name."""


def key_of(line):
    return line.split()[1]


class Guest:
    """`barred` are the users whom its sshd turns away."""

    def __init__(self, host_key, user, lines):
        self.host_key, self.prepared = host_key, ""
        self.keys, self.ours = {user: set(map(key_of, lines))}, {user: list(lines)}
        self.site_key, self.first_user, self.sudoers, self.barred = key_of(lines[0]), user, {"root"}, set()

    def refusal(self, host):
        user = host.ssh.user
        if self.host_key not in host.ssh.host_key.splitlines():
            return "Host key verification failed"
        if self.site_key not in self.keys.get(user, ()) or user in self.barred:
            return "Permission denied"
        return "" if host.sudo == (user != "root") and user in (self.first_user, *self.sudoers) else "no sudo"

    def logins_look(self, user):
        return {
            name: {"exists": name in self.keys, "sudo": name in self.sudoers}
            | {"keys": sorted(self.keys.get(name, ())), "ours": self.ours.get(name, [])}
            for name in (user, *self.ours)
        }

    def logins_admit(self, user, lines, make):
        self.ours.setdefault(user, []).extend(lines)
        self.keys.setdefault(user, set()).update(map(key_of, lines))
        if make:
            self.sudoers.add(user)

    def logins_revoke(self, keys):
        for user, lines in self.ours.items():
            self.keys[user] -= set(keys).intersection(map(key_of, lines))
            self.ours[user] = [line for line in lines if key_of(line) not in keys]

    def logins_retire(self, user, successor):
        self.keys[user] -= set(map(key_of, self.ours.pop(user)))
        self.sudoers -= {user} - {"root"}

    def host_key_look(self):
        return {"in_use": self.host_key, "prepared": self.prepared}

    def host_key_prepare(self):
        self.prepared = f"own {self.host_key}"

    def host_key_install(self, old, new):
        assert (old, new) == (self.host_key, self.prepared)
        self.host_key, self.prepared = new, ""
