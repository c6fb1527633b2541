"""A database server whose disk fills. It may refuse, or stop; it must lose nothing."""

import random

import pytest

from moorage.store.driver import StoreError
from tests.lab.stores.conftest import running  # noqa: F401
from tests.lab.stores.servers import KINDS
from tests.lab.stores.test_full_disk import disk, fill, site_on  # noqa: F401


@pytest.mark.parametrize("scheme", KINDS)
def test_what_was_acknowledged_survives(running, scheme, disk, tmp_path):  # noqa: F811
    (disk / "server").mkdir()
    server = KINDS[scheme](running("etcd", False).programs, disk / "server")
    server.start()
    try:
        box = site_on(server.url(), tmp_path)
        fill(disk)
        written = {2: "second"}
        with pytest.raises(StoreError, match=r"^cannot use the store .*$") as caught:
            for seed in range(100):
                word = random.Random(seed).randbytes(1 << 20).hex()
                written[box.set({"app.word": word})["revision"]] = word
        print(caught.value)
        (disk / "filler").unlink()
        server.stop()
        server.start()
        assert all(box.get("app.word", host="here", at=number) == word for number, word in written.items())
        box.set({"app.word": "third"})
        assert (box.converge(), box.read("out")) == (["app.f"], "third")
    finally:
        server.stop()
