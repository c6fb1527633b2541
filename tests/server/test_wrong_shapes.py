"""Bodies that pass the API's schema and have the right keys, with anything at all under them."""

import os

from hypothesis import given, settings
from hypothesis import strategies as st

from tests.server.support import Served
from tests.support import Sandbox

MANY = settings(max_examples=int(os.environ.get("MOORAGE_EXAMPLES", 40)))
WORDS = ["", "a", "app", "web1", "string", "array", "object", "osd", "mon", "nfs", "rgw", "host", "*", "(", "\0", "1"]
WORDS += [
    "{{ db.port }}",
    "{{",
    "{{ self.a }}",
    "{{ members(1) }}",
    "password",
    "deep",
    "#/x",
    "1G:",
    "/dev/x",
    "9" * 40,
]
LEAVES = st.sampled_from([None, True, 0, -1, 3, 2**63, 2**70, 0.5, 1e300, *WORDS])


def shapes(*keys):
    def holders(inner):
        return st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from([*keys, "a", ""]), inner, max_size=3)

    return st.recursive(LEAVES, holders, max_leaves=6)


def having(*keys, inner):
    return st.dictionaries(st.sampled_from(keys), inner, max_size=3)


INNER = shapes("type", "kind", "length", "scope", "hosts", "label", "count", "host_pattern", "from", "rename", "drop")
SETTING = having(
    *("type", "default", "link", "secret", "generate", "merge", "enum", "pattern", "items", "properties", "$ref"),
    inner=INNER,
)
DEFINITION = st.builds(
    lambda top, settings: {"settings": settings} | top,
    st.just({}) | having("version", "description", "placement", "migrations", "settings", inner=INNER),
    having("a", "b", "_c", "d.e", "", inner=SETTING),
)
SPEC_PART = shapes("hosts", "count", "label", "data_devices", "all", "size", "paths", "port", "pool", "images", "limit")
SPEC = st.builds(
    lambda kind, rest: {"service_type": kind} | rest,
    LEAVES,
    having("service_id", "placement", "spec", "config", "hostname", "labels", "location", "record", inner=SPEC_PART),
)


@MANY
@given(definition=DEFINITION)
def test_a_registration(served, definition):
    assert served.call("PUT", "/v1/components/new", "owner:new", {"definition": definition}).status < 500


@MANY
@given(values=having("db.port", "app.motto", "db.password", "app", "", ".", "app.dsn", "app._x", inner=INNER))
def test_values(served, values):
    typed = {key: value for key, value in values.items() if isinstance(value, str)}
    for body in ({"set": values}, {"typed": typed}, {"unset": list(values)}):
        assert served.call("POST", "/v1/values", "operator", body).status < 500


def test_specs(tmp_path):
    """This site has no host, and an operator can add none."""
    site = Sandbox(tmp_path / "site").write("host_defaults: {connection: local}")
    site.commit()
    with Served(site, "--no-reconcile") as served:

        @MANY
        @given(spec=SPEC)
        def send(spec):
            assert served.call("POST", "/v1/orchestrator/apply", "operator", {"specs": [spec]}).status < 500
            body = {"drive_group": spec.get("spec") if isinstance(spec.get("spec"), dict) else spec}
            assert served.call("POST", "/v1/orchestrator/create_osds", "operator", body).status < 500

        send()
