"""Real clients of the library's servers, run on lab hosts. Each keeps a list of words in the store `shop`."""

import shlex
from urllib.parse import quote

ADDRESSES = {"h1": "10.213.0.11", "h2": "10.213.0.12", "h3": "10.213.0.13", "h4": "10.213.0.14"}


class Client:
    """`host` runs the client, and `server` is the host that it connects to."""

    def __init__(self, lab, host, server, user, password):
        self.lab, self.host, self.address, self.user, self.password = lab, host, ADDRESSES[server], user, password

    def output(self, command):
        """What it printed, or None if it failed. `error` then says why."""
        ran = self.lab.ssh(self.host, command, check=False)
        self.error = ran.stderr
        return ran.stdout if ran.returncode == 0 else None


class SqlClient(Client):
    def logs_in(self, store="shop"):
        return self.sql("SELECT 1", store) is not None

    def prepare(self):
        assert self.sql("CREATE TABLE words (word VARCHAR(40) PRIMARY KEY)") is not None, self.error

    def add(self, word):
        return self.sql(f"INSERT INTO words VALUES ('{word}')") is not None

    def words(self):
        printed = self.sql("SELECT word FROM words")
        return None if printed is None else set(printed.split())


class Postgresql(SqlClient):
    name, stores, ports, unit = "postgresql", "databases", {5432}, "postgresql@*"
    processes = "postgres"
    default_logins = (("postgres", "postgres"), ("postgres", ""))
    read_only = "read"
    options = '{work_mem: 7MB, application_name: "it\'s a \\\\ name"}'
    drop = "cd / && runuser -u postgres -- psql -c 'DROP DATABASE shop_2' -c 'DROP USER idle'"
    start = "pg_ctlcluster $(ls /etc/postgresql) main start"
    look = "cd / && runuser -u postgres -- psql shop -Atc 'SELECT word FROM words'"

    def sql(self, text, store="shop"):
        login = f"PGPASSWORD={shlex.quote(self.password)} psql -w -h {self.address} -U {self.user} {store}"
        return self.output(f"{login} -Atc {shlex.quote(text)}")

    def has_the_options(self):
        return self.sql("SHOW work_mem") == "7MB\n"


class Mariadb(SqlClient):
    name, stores, ports, unit = "mariadb", "databases", {3306}, "mariadb"
    processes = "mariadbd"
    default_logins = (("root", "root"), ("root", ""), ("mysql", ""))
    read_only = "read"
    options = """{max_connections: 77, skip_name_resolve: true, report_host: 'a "b" \\ #c'}"""
    drop = "mariadb -e 'DROP DATABASE shop_2; DROP USER idle'"
    start = "systemctl start mariadb"
    look = "mariadb shop -Ne 'SELECT word FROM words'"

    def sql(self, text, store="shop"):
        login = f"MYSQL_PWD={shlex.quote(self.password)} mariadb --connect-timeout 5 -h {self.address} -u {self.user}"
        return self.output(f"{login} {store} -Nre {shlex.quote(f'SET wsrep_sync_wait = 1; {text}')}")

    def has_the_options(self):
        return self.sql("SELECT @@max_connections, @@report_host") == '77\ta "b" \\ #c\n'


class Rabbitmq(Client):
    name, stores, ports, unit = "rabbitmq", "vhosts", {5672}, "rabbitmq-server"
    processes = 'beam.smp|epmd|systemd"'
    default_logins = (("guest", "guest"),)
    read_only = "{read: '.*'}"
    options = "{heartbeat: 77, log.file.level: info}"
    drop = "rabbitmqctl delete_vhost shop_2 && rabbitmqctl delete_user idle"
    start = "systemctl start rabbitmq-server"
    look = "rabbitmqctl -q list_queues -p shop --no-table-headers messages | sed 's/^1$/ahoy/'"

    def amqp(self, program, arguments, store="shop"):
        url = f"amqp://{self.user}:{quote(self.password, safe='')}@{self.address}/{store}"
        return self.output(f"timeout 20 amqp-{program} --url={shlex.quote(url)} {arguments}")

    def logs_in(self, store="shop"):
        self.amqp("get", "--queue=none", store)
        return "NOT_FOUND" in self.error

    def prepare(self):
        assert self.amqp("declare-queue", "--durable --queue=words") is not None, self.error

    def add(self, word):
        return self.amqp("publish", f"--persistent --routing-key=words --body={word}") is not None

    def words(self):
        """It reads the first message, and leaves it in the queue."""
        self.lab.ssh(self.host, "rm -f /tmp/word")
        self.amqp("consume", "--queue=words --count=1 -- sh -c 'cat > /tmp/word; exit 1'")
        printed = self.output("cat /tmp/word")
        return None if printed is None else {printed}

    def has_the_options(self):
        server = next(host for host, address in ADDRESSES.items() if address == self.address)
        return self.lab.ssh(server, "rabbitmqctl eval 'application:get_env(rabbit, heartbeat).'").stdout == "{ok,77}\n"


def listeners(lab, host, processes):
    """The addresses and ports on which processes of these names listen. The SSH server's socket does not count."""
    lines = lab.ssh(host, f"ss -Hltnp | grep -E {shlex.quote(processes)}", check=False).stdout.splitlines()
    found = (line.split()[3].rpartition(":") for line in lines)
    return {(address, int(port)) for address, _, port in found if port != "22"}


def logs(lab, host):
    """All that the host has logged."""
    return lab.ssh(
        host, "journalctl -o cat; find /var/log -type f ! -path '*/journal/*' | xargs cat | tr -cd ' -~\\n'"
    ).stdout
