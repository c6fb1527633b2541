import base64
import stat

import pytest

from moorage.base.values import Secret
from moorage.store.driver import StoreError
from moorage.store.keys import key_path
from tests.store.support import commit, views_of

PASSWORD = "correct-horse-battery"


def reveal(store):
    return views_of(store.revision())["a"].reveal()


def test_the_key_is_made_once_when_first_needed_with_a_notice(connect):
    notices = []
    store = connect("one.db", notify=notices.append)
    commit(store, a="plain")
    assert not key_path().exists()
    commit(store, a=Secret(PASSWORD))
    commit(connect("two.db", notify=notices.append), a=Secret(PASSWORD))
    assert len(notices) == 1
    assert f"{key_path()}. Back it up" in notices[0]
    assert stat.S_IMODE(key_path().stat().st_mode) == 0o600
    assert reveal(connect("one.db")) == PASSWORD


def test_no_file_of_the_store_holds_the_secret_or_the_key(store, tmp_path):
    commit(store, a=Secret(PASSWORD), b="in the open")
    content = b"".join(path.read_bytes() for path in (tmp_path / "site").iterdir())
    assert b"in the open" in content
    for hidden in (PASSWORD.encode(), key_path().read_bytes().strip(), base64.b64decode(key_path().read_bytes())):
        assert hidden not in content


def test_an_unchanged_secret_gives_an_unchanged_blob(store):
    commit(store, a=Secret(PASSWORD), b=Secret(PASSWORD), c=Secret("other"))
    views = store.revision().views
    assert views["a"].digest == views["b"].digest != views["c"].digest


@pytest.mark.parametrize(
    ("content", "message"),
    [(None, "is missing"), (base64.b64encode(bytes(64)), "is not the key of this store"), (b"junk!", "is not a key")],
)
def test_without_the_right_key_only_secrets_fail(connect, store_url, content, message):
    commit(connect(store_url), a=Secret(PASSWORD))
    right = key_path().read_bytes()
    key_path().unlink()
    if content:
        key_path().write_bytes(content)
    store = connect(store_url)
    commit(store, b="plain")
    for use in (reveal, lambda store: commit(store, c=Secret("new"))):
        with pytest.raises(StoreError, match=f"{message}.*MOORAGE_KEY_FILE"):
            use(store)
    assert key_path().exists() == bool(content)
    key_path().write_bytes(right)
    assert reveal(store) == PASSWORD
