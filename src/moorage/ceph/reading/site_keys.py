"""The `ceph` key and cephadm's documents in a site's files, and their schema for editors."""

from moorage.base.editor_schema import described
from moorage.base.host import Host
from moorage.ceph.model import CLUSTER, COMPONENT
from moorage.ceph.reading import cluster, documents
from moorage.engine.kind import EditorSchema, SiteFiles


def read(files: SiteFiles) -> None:
    if fields := files.only(COMPONENT):
        declared = cluster.read_cluster(cluster.ClusterKeys.of(fields), files.folder.blaming(fields.faults))
        files.declare(CLUSTER, COMPONENT, declared, fields)
    for document in files.documents_of(COMPONENT):
        if found := documents.read_document(document):
            declaration, name, value = found
            value = value.over(files.host_defaults) if isinstance(value, Host) else value
            files.declare(declaration, name, value, document)


def editor_schema() -> EditorSchema:
    meaning = "The Ceph cluster: networks, options, pools, file systems and clients"
    by_type = [
        {
            "if": {"required": ["service_type"], "properties": {"service_type": {"const": kind}}},
            "then": documents.document_schema(kind),
        }
        for kind in documents.TYPES
    ]
    # A document that gives its type only in `service_name` gets help with the common keys.
    document = {"properties": documents.SpecKeys.properties(), "allOf": by_type}
    return EditorSchema(keys={COMPONENT: described(meaning, cluster.ClusterKeys.schema())}, document=document)
