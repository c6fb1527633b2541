import pytest


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    """A failure shows what the servers have logged."""
    try:
        return (yield)
    except BaseException:
        units = "-u mariadb -u rabbitmq-server -u 'epmd*' -u 'postgresql*' -u 'moorage-*'"
        command = f"journalctl -o short {units} | cut -c8-260 | tail -n 400; tail -qn 30 /var/log/rabbitmq/rabbit@*.log"
        for host in ("h1", "h2", "h3"):
            print(f"=== {host}\n{item.funcargs['lab'].ssh(host, command, check=False).stdout}")
        raise


@pytest.fixture
def box(tmp_path):
    """A site that is not destroyed at the end, since its hosts are thrown away."""
    from tests.support import Sandbox

    return Sandbox(tmp_path / "site")
