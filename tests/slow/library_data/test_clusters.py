"""The library's MariaDB and RabbitMQ on three hosts."""

import json
import threading
from contextlib import contextmanager

import pytest

from tests.ceph.live import eventually
from tests.slow.library_data.clients import ADDRESSES, Mariadb, Rabbitmq, listeners

HOSTS = ("h1", "h2", "h3")
SITE = """
include: [{hosts}]
components:
  it: {{use: "moorage:{kind.name}", placement: {{hosts: [{placed}]}}}}
  tools: {{placement: {{hosts: [h1, h2, h3]}}, tasks: [{{name: amqp, package: {{names: [amqp-tools]}}}}]}}
values:
  - link: {{it.listen: "{{{{ host.address }}}}"}}
    set:
      it.{kind.stores}: {{shop: {{}}}}
      it.users: {{shop: {{}}}}
"""


def place(box, lab, kind, *hosts):
    box.write(SITE.format(hosts=lab.hosts_file, kind=kind, placed=", ".join(hosts)))


def clients(box, lab, kind):
    password = box.get("it.passwords", host="h2", reveal=True)["shop"]
    return {host: kind(lab, host, host, "shop", password) for host in HOSTS}


@contextmanager
def writing(writers):
    """Writes words meanwhile, each through the first host that takes it. Gives those that were taken, and the rest."""
    taken, refused, done = [], [], threading.Event()

    def write():
        while not done.wait(0.5):
            word = f"word{len(taken) + len(refused)}"
            accepted = next((f"{word}-{host}" for host, each in writers.items() if each.add(f"{word}-{host}")), None)
            (taken if accepted else refused).append(accepted or word)

    thread = threading.Thread(target=write)
    thread.start()
    try:
        yield taken, refused
    finally:
        done.set()
        thread.join()


def assert_restarted_one_at_a_time(lab, unit):
    """The hosts share one clock."""
    show = f"systemctl show {unit} --value --timestamp=us+utc -p ActiveExitTimestamp -p ActiveEnterTimestamp"
    away = sorted(sorted(line[4:] for line in lab.ssh(host, show).stdout.splitlines()) for host in HOSTS)
    assert all(left for left, _ in away)
    assert away[0][1] < away[1][0] and away[1][1] < away[2][0]


def galera_size(lab, host):
    return lab.ssh(host, "mariadb -Ne \"SHOW STATUS LIKE 'wsrep_cluster_size'\"", check=False).stdout.split()[1:]


def wait_for_galera(on):
    for client in on.values():
        eventually(lambda client=client: client.words() is not None, 120)


@pytest.mark.timeout(900)
def test_a_galera_cluster_forms_restarts_and_outlives_power_cuts(lab, box, subtests):
    lab.fresh(ceph=False)
    place(box, lab, Mariadb, *HOSTS)
    box.converge()
    assert [galera_size(lab, host) for host in HOSTS] == [["3"]] * 3
    assert {address for address, _ in listeners(lab, "h2", "mariadbd|python")} == {ADDRESSES["h2"]}
    on = clients(box, lab, Mariadb)
    on["h1"].prepare()
    assert box.converge() == []

    box.set({"it.options": {"max_connections": 77}})
    with writing(on) as (words, refused):
        box.converge()
    with subtests.test("a change restarts one at a time, and some host always takes a write"):
        assert_restarted_one_at_a_time(lab, "mariadb")
        assert words and not refused

    # The host that is first by name misses a write, and so must not be the one that starts the cluster.
    lab.control("cut", "h1")
    eventually(lambda: on["h2"].add("late") or "late" in (on["h2"].words() or ()), 60)
    lab.control("cut", "h2", "h3")
    lab.control("boot", *HOSTS)
    wait_for_galera(on)
    assert all(client.words() >= {*words, "late"} for client in on.values())
    assert [galera_size(lab, host) for host in HOSTS] == [["3"]] * 3

    # One host outlives the others, and is left without a quorum.
    lab.control("cut", "h2", "h3")
    eventually(lambda: on["h1"].words() is None, 60)
    lab.control("boot", "h2", "h3")
    wait_for_galera(on)

    for host in HOSTS:
        lab.ssh(host, "systemctl stop mariadb")
    assert box.converge() == ["it.server"] * 3
    assert on["h1"].words() >= {*words, "late"}


@pytest.mark.timeout(900)
def test_one_mariadb_grows_into_a_cluster_and_shrinks_again(lab, box):
    lab.fresh(ceph=False)
    place(box, lab, Mariadb, "h2")
    box.converge()
    on = clients(box, lab, Mariadb)
    on["h2"].prepare()
    assert on["h2"].add("ahoy")

    place(box, lab, Mariadb, *HOSTS)
    box.converge()
    assert [client.words() for client in on.values()] == [{"ahoy"}] * 3

    place(box, lab, Mariadb, "h2")
    assert "stop MariaDB on the others" in json.dumps(box.apply(allow_destroy=["it"]))
    for host in ("h1", "h3"):
        lab.ssh(host, "systemctl stop mariadb")
    box.converge(allow_destroy=["it"])
    assert on["h2"].add("alone")

    # The others' old copies must not win over what it has written since.
    place(box, lab, Mariadb, *HOSTS)
    assert "have unrelated databases" in json.dumps(box.apply())
    assert on["h2"].words() == {"ahoy", "alone"}


def rabbits(lab, host):
    printed = lab.ssh(host, "rabbitmqctl -q cluster_status --formatter=json", check=False).stdout
    return len(json.loads(printed)["running_nodes"]) if printed.startswith("{") else 0


def quorum_queue(lab, host):
    """How many messages it has, and how many copies of it there are."""
    command = "rabbitmqctl -q list_queues -p shop --formatter=json messages members"
    printed = lab.ssh(host, command, check=False).stdout.strip()
    queues = json.loads(printed) if printed.startswith("[") and printed.endswith("]") else []
    return next(((each.get("messages"), len(each.get("members") or ())) for each in queues), None)


def messages(lab, host):
    count, _ = quorum_queue(lab, host) or (0, 0)
    return count if isinstance(count, int) else 0


def declare_quorum_queue(lab, host):
    queue = {"name": "words", "vhost": "shop", "durable": True, "auto_delete": False}
    definitions = json.dumps({"queues": [queue | {"arguments": {"x-queue-type": "quorum"}}]})
    lab.ssh(host, f"echo '{definitions}' > /tmp/queue.json && rabbitmqctl import_definitions /tmp/queue.json")
    eventually(lambda: quorum_queue(lab, host), 60)


@pytest.mark.timeout(900)
def test_a_rabbitmq_cluster_forms_restarts_and_outlives_power_cuts(lab, box, subtests):
    lab.fresh(ceph=False)
    place(box, lab, Rabbitmq, *HOSTS)
    box.converge()
    assert rabbits(lab, "h3") == 3
    assert {address for address, _ in listeners(lab, "h2", Rabbitmq.processes)} == {ADDRESSES["h2"], "127.0.0.1"}
    on = clients(box, lab, Rabbitmq)
    declare_quorum_queue(lab, "h1")
    assert on["h1"].add("ahoy")
    assert box.converge() == []

    box.set({"it.options": {"heartbeat": 77}})
    box.converge()
    with subtests.test("a change restarts one at a time"):
        assert_restarted_one_at_a_time(lab, "rabbitmq-server")

    lab.control("cut", "h1")
    # The client asks for no confirmation, so a message counts as taken once the queue has it.
    eventually(lambda: on["h2"].add("late") and messages(lab, "h2") >= 2, 120)
    taken = messages(lab, "h2")
    lab.control("cut", "h2", "h3")
    lab.control("boot", *HOSTS)
    eventually(lambda: rabbits(lab, "h1") == 3, 180)
    eventually(lambda: messages(lab, "h1") >= taken, 60)
    assert on["h1"].words() == {"ahoy"}


@pytest.mark.timeout(900)
def test_one_rabbitmq_grows_into_a_cluster_and_shrinks_again(lab, box):
    lab.fresh(ceph=False)
    place(box, lab, Rabbitmq, "h2")
    box.converge()
    on = clients(box, lab, Rabbitmq)
    declare_quorum_queue(lab, "h2")
    assert on["h2"].add("ahoy")

    place(box, lab, Rabbitmq, *HOSTS)
    box.converge()
    eventually(lambda: quorum_queue(lab, "h1") == (1, 3), 60)

    place(box, lab, Rabbitmq, "h2")
    assert "it.departed" in {step.get("destroys") for step in box.plan()["steps"]}
    box.converge(allow_destroy=["it.departed"])
    assert rabbits(lab, "h2") == 1
    assert on["h2"].words() == {"ahoy"}
