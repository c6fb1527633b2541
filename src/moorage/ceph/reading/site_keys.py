"""The `ceph` key and cephadm's documents in a site's files, and their schema for editors."""

from moorage.base.editor_schema import described, mapping, named, record
from moorage.base.host import Host
from moorage.ceph.model import CLUSTER, COMPONENT
from moorage.ceph.reading import cluster, documents
from moorage.ceph.reading.packages import REPOSITORY_KEYS
from moorage.engine.kind import EditorSchema, SiteFiles

_PLACEMENT_KEYS = ("hosts", "label", "host_pattern", "count")


def read(files: SiteFiles) -> None:
    if fields := files.only(COMPONENT):
        files.declare(CLUSTER, COMPONENT, cluster.read_cluster(fields, files.folder.blaming(fields.faults)), fields)
    for document in files.documents_of(COMPONENT):
        if found := documents.read_document(document):
            declaration, name, value = found
            value = value.over(files.host_defaults) if isinstance(value, Host) else value
            files.declare(declaration, name, value, document)


def editor_schema() -> EditorSchema:
    """Cephadm's documents may hold more, which `check` takes or refuses by name."""
    inner = {
        "pools": named(mapping(cluster.POOL_KEYS)),
        "clients": named(mapping(cluster.CLIENT_KEYS)),
        "repository": mapping(REPOSITORY_KEYS, required=["url", "key_file"]),
    }
    meaning = "The Ceph cluster: networks, options, pools, file systems and clients"
    spec_keys = [key for kind in documents.TYPES for key in documents.own_keys(kind)]
    service = {
        "service_type": {"enum": list(documents.TYPES)},
        "spec": record(spec_keys, additionalProperties=True),
        "placement": described("Which hosts it is on", record(_PLACEMENT_KEYS, additionalProperties=True)),
    }
    return EditorSchema(
        keys={COMPONENT: described(meaning, mapping(cluster.KEYS, inner))},
        document=mapping(documents.COMMON_KEYS, service, additionalProperties=True),
    )
